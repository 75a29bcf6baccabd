//! Looks up an agent's tools. A listed tool costs tokens in every request, and a change to the list loses the
//! provider's cache. So rare tools, and those that appear later, are reached through `find_tools` and `call_tool`.

use std::borrow::Cow;
use std::iter::Chain;
use std::slice::Iter;
use std::sync::Arc;

use async_trait::async_trait;
use serde_json::{Map, Value, json};

use super::{
    Access, Capabilities, Intent, Offered, Param, Tool, ToolContext, ToolKind, ToolOutput, ToolSpec, ToolTraits,
    Toolset, arguments,
};
use crate::system::text::headline;

const FIND: &str = "find_tools";
const CALL: &str = "call_tool";
const MAX_FOUND: usize = 5;
const MAX_NAMES_BYTES: usize = 1500;

type AllTools<'a> = Chain<Iter<'a, (ToolSpec, Arc<dyn Tool>)>, Iter<'a, (ToolSpec, Arc<dyn Tool>)>>;

impl Toolset {
    /// The specs of `find_tools` and `call_tool`.
    pub fn lookup_specs() -> [ToolSpec; 2] {
        [
            ToolSpec::new(FIND, "Look up unlisted tools, by name or words.", [Param::string("query").required()]),
            ToolSpec::new(
                CALL,
                "Call an unlisted tool.",
                [Param::string("name").required(), Param::new("arguments", json!({"type": "object"}))],
            ),
        ]
    }

    /// Passes every tool that can be called now, listed or not, to `visit`.
    fn with_all<T>(&self, visit: impl FnOnce(&mut AllTools<'_>) -> T) -> T {
        let dynamic = self.source.as_ref().map(|source| source.tools()).unwrap_or_default();
        visit(&mut self.fixed.iter().chain(dynamic.iter()))
    }

    /// Only the tools that `keeps` names, and whose needs the capabilities meet. A fork keeps its parent's list, so
    /// that the provider's cache holds.
    pub fn narrowed(&self, capabilities: Capabilities, keeps: impl Fn(&str) -> bool, is_fork: bool) -> Self {
        let mut kept: Offered = self.with_all(|all| all.cloned().collect());
        kept.retain(|(spec, tool)| capabilities.contains(tool.traits().needs) && keeps(&spec.name));

        let has_unlisted = kept.iter().any(|(spec, _)| !self.lists(&spec.name));
        let stays_listed = |name: &str| match name {
            _ if is_fork => true,
            FIND | CALL => has_unlisted,
            _ => kept.iter().any(|(spec, _)| spec.name == name),
        };
        let listed = self.listed.iter().filter(|spec| stays_listed(&spec.name)).cloned().collect();
        Self { listed, fixed: kept.into(), source: None }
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
    pub(super) fn get(&self, name: &str) -> Result<(Cow<'_, ToolSpec>, Arc<dyn Tool>), String> {
        let is_named = |(spec, _): &&(ToolSpec, Arc<dyn Tool>)| spec.name == name;
        let fixed = self.fixed.iter().find(is_named).map(|(spec, tool)| (Cow::Borrowed(spec), tool.clone()));
        let dynamic = || self.with_all(|all| all.find(is_named).cloned()).map(|(spec, tool)| (Cow::Owned(spec), tool));
        if let Some((mut spec, tool)) = fixed.or_else(dynamic) {
            for param in tool.unlisted_params() {
                if !spec.has_param(&param) {
                    spec.to_mut().add_param(param);
                }
            }
            return Ok((spec, tool));
        }
        match name {
            FIND if self.lists(FIND) => {
                let find = FindTools(self.clone());
                Ok((Cow::Owned(find.spec()), Arc::new(find)))
            }
            CALL if self.lists(CALL) => Err(arguments::usage(&Self::lookup_specs()[1])),
            _ if self.lists(name) => Err(format!("{name} is not available to you now.")),
            _ => {
                let names = self.names();
                let hint = crate::system::text::did_you_mean(name, names.iter().map(String::as_str));
                Err(format!("There is no tool named \"{name}\".{hint} The tools are: {}.", summarise_names(&names)))
            }
        }
    }

    /// The call inside a `call_tool`, which is what the gate and the hooks must see.
    pub(super) fn inner_call(&self, name: &str, given: &Map<String, Value>) -> Option<(String, Value)> {
        if name != CALL || !self.lists(CALL) {
            return None;
        }
        let inner = given.get("name")?.as_str()?;

        let mut rest = given.clone();
        rest.shift_remove("name");
        let arguments = match rest.shift_remove("arguments") {
            Some(inside) if rest.is_empty() => inside,
            // A model may put some of the inner call's arguments beside `arguments`, so the two sets are merged.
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
        if unlisted.is_empty() {
            return None;
        }
        Some(format!("# Unlisted tools\n{}", summarise_names(&unlisted)))
    }
}

/// Joins the names. If that is too long, the tools of each MCP server are given only as a count.
fn summarise_names(names: &[String]) -> String {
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

struct FindTools(Toolset);

#[async_trait]
impl Tool for FindTools {
    fn spec(&self) -> ToolSpec {
        let [find, _] = Toolset::lookup_specs();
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
            return Ok(format!("No match. The tools are: {}.", summarise_names(&self.0.names())).into());
        }

        let (best, rest) = found.split_at(found.len().min(MAX_FOUND));
        let mut lines: Vec<String> = best.iter().map(|spec| json!(spec).to_string()).collect();
        let rest: Vec<&str> = rest.iter().take(100).map(|spec| spec.name.as_str()).collect();
        if !rest.is_empty() {
            lines.push(format!("Also: {}", rest.join(", ")));
        }
        Ok(lines.join("\n").into())
    }
}
