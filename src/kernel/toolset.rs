//! The tools of an agent. Those in the epoch cost tokens in every request and cannot change without
//! losing the cached prefix, so rare and late ones sit behind a fixed pair: find one, call it.

use std::slice::Iter;
use std::sync::Arc;

use async_trait::async_trait;
use serde_json::{Map, Value, json};

use super::{
    Access, Capabilities, Intent, Offered, Param, Tool, ToolContext, ToolKind, ToolOutput, ToolSpec, ToolTraits,
    arguments,
};
use crate::system::text::headline;

const FIND: &str = "find_tools";
const CALL: &str = "call_tool";
const MAX_FOUND: usize = 5;
const MAX_NAMES_BYTES: usize = 1500;

type All<'a> = std::iter::Chain<Iter<'a, (ToolSpec, Arc<dyn Tool>)>, Iter<'a, (ToolSpec, Arc<dyn Tool>)>>;

/// Tools that come and go while an agent works.
pub trait ToolSource: Send + Sync {
    fn tools(&self) -> Arc<Offered>;
}

#[derive(Clone, Default)]
pub struct Toolset {
    /// What the model is shown.
    pub listed: Vec<ToolSpec>,
    pub fixed: Arc<Offered>,
    pub source: Option<Arc<dyn ToolSource>>,
}

impl Toolset {
    pub fn pair() -> [ToolSpec; 2] {
        [
            ToolSpec::new(FIND, "Look up unlisted tools, by name or words.", [Param::string("query").required()]),
            ToolSpec::new(
                CALL,
                "Call an unlisted tool.",
                [Param::string("name").required(), Param::new("arguments", json!({"type": "object"}))],
            ),
        ]
    }

    /// Looks at every tool that can be called now, listed or not.
    fn with_all<T>(&self, look: impl FnOnce(&mut All<'_>) -> T) -> T {
        let late = self.source.as_ref().map(|source| source.tools()).unwrap_or_default();
        look(&mut self.fixed.iter().chain(late.iter()))
    }

    /// Only the tools that `keeps` names, and whose needs the capabilities meet. A fork keeps its parent's list, so
    /// that the provider's cache holds.
    pub fn narrowed(&self, capabilities: Capabilities, keeps: impl Fn(&str) -> bool, is_fork: bool) -> Self {
        let mut kept: Offered = self.with_all(|all| all.cloned().collect());
        kept.retain(|(spec, tool)| capabilities.contains(tool.traits().needs) && keeps(&spec.name));
        let keeps = |name: &str| kept.iter().any(|(spec, _)| spec.name == name);
        let has_unlisted = kept.iter().any(|(spec, _)| !self.lists(&spec.name));
        let stays = |name: &str| is_fork || if name == FIND || name == CALL { has_unlisted } else { keeps(name) };
        Self {
            listed: self.listed.iter().filter(|spec| stays(&spec.name)).cloned().collect(),
            fixed: kept.into(),
            source: None,
        }
    }

    pub fn has(&self, name: &str) -> bool {
        self.with_all(|all| all.any(|(spec, _)| spec.name == name))
    }

    pub fn names(&self) -> Vec<String> {
        self.with_all(|all| all.map(|(spec, _)| spec.name.clone()).collect())
    }

    /// Every name that a model may call, or has been shown.
    pub(super) fn callable_names(&self) -> Vec<String> {
        let mut names = self.names();
        let only_listed = self.listed.iter().filter(|spec| !names.contains(&spec.name)).map(|spec| spec.name.clone());
        names.extend(only_listed.collect::<Vec<_>>());
        names
    }

    pub fn lists(&self, name: &str) -> bool {
        self.listed.iter().any(|spec| spec.name == name)
    }

    /// An `Err` is text for the model.
    pub(super) fn get(&self, name: &str) -> Result<(ToolSpec, Arc<dyn Tool>), String> {
        if let Some((spec, tool)) = self.with_all(|all| all.find(|(spec, _)| spec.name == name).cloned()) {
            return Ok((spec.with_params(tool.unlisted_params()), tool));
        }
        match name {
            FIND if self.lists(FIND) => {
                let find = Find(self.clone());
                Ok((find.spec(), Arc::new(find)))
            }
            CALL if self.lists(CALL) => Err(arguments::usage(&Self::pair()[1])),
            _ if self.lists(name) => Err(format!("{name} is not available to you now.")),
            _ => {
                let names = self.names();
                let hint = crate::system::text::did_you_mean(name, names.iter().map(String::as_str));
                Err(format!("There is no tool named \"{name}\".{hint} The tools are: {}.", abridge(&names)))
            }
        }
    }

    /// The call inside a `call_tool`, which is what the gate and the hooks must see.
    pub(super) fn inner_call(&self, name: &str, given: &Map<String, Value>) -> Option<(String, Value)> {
        let inner = given.get("name").filter(|_| name == CALL && self.lists(CALL))?.as_str()?;
        let mut rest = given.clone();
        rest.shift_remove("name");
        let arguments = match rest.shift_remove("arguments") {
            Some(inside) if rest.is_empty() => inside,
            // Arguments that stand beside the others count as theirs.
            Some(Value::Object(inside)) if rest.keys().all(|key| !inside.contains_key(key)) => {
                Value::Object(inside.into_iter().chain(rest).collect())
            }
            Some(_) => return None,
            None => rest.into(),
        };
        Some((headline(inner, 100), arguments))
    }

    /// Tells the model of the tools that it is not shown.
    pub(super) fn note(&self) -> Option<String> {
        let unlisted: Vec<String> = self.names().into_iter().filter(|name| !self.lists(name)).collect();
        (!unlisted.is_empty()).then(|| format!("# Unlisted tools\n{}", abridge(&unlisted)))
    }
}

/// Many names are counted by their server.
fn abridge(names: &[String]) -> String {
    if names.iter().map(|name| name.len() + 2).sum::<usize>() <= MAX_NAMES_BYTES {
        return names.join(", ");
    }
    let server = |name: &str| name.rsplit_once("__").map(|(server, _)| server.to_owned());
    let groups = names.chunk_by(|a, b| server(a).is_some() && server(a) == server(b)).map(|group| match group {
        [one] => one.clone(),
        _ => format!("{}__* ({} tools)", server(&group[0]).unwrap_or_default(), group.len()),
    });
    groups.collect::<Vec<_>>().join(", ")
}

struct Find(Toolset);

#[async_trait]
impl Tool for Find {
    fn spec(&self) -> ToolSpec {
        let [find, _] = Toolset::pair();
        find
    }

    fn traits(&self) -> ToolTraits {
        ToolTraits::new(ToolKind::Search, Capabilities::empty()).trusted()
    }

    fn intent(&self, arguments: &Value) -> Result<Intent, String> {
        Ok(Intent { access: Access::Internal, summary: arguments["query"].as_str().unwrap_or_default().to_owned() })
    }

    async fn run(&self, arguments: &Value, _: &ToolContext) -> Result<ToolOutput, String> {
        let query = arguments["query"].as_str().unwrap_or_default().trim().trim_end_matches('*');
        let specs: Vec<ToolSpec> = self.0.with_all(|all| all.map(|(spec, _)| spec.clone()).collect());
        let specs = specs.into_iter().filter(|spec| !self.0.listed.contains(spec)).collect();
        let found = crate::system::text::search(query, specs, |spec: &ToolSpec| (&spec.name, &spec.description));
        if found.is_empty() {
            return Ok(format!("No match. The tools are: {}.", abridge(&self.0.names())).into());
        }
        let (best, rest) = found.split_at(found.len().min(MAX_FOUND));
        let mut lines: Vec<String> = best.iter().map(|spec| json!(spec).to_string()).collect();
        let rest: Vec<&str> = rest.iter().take(100).map(|spec| spec.name.as_str()).collect();
        lines.extend((!rest.is_empty()).then(|| format!("Also: {}", rest.join(", "))));
        Ok(lines.join("\n").into())
    }
}
