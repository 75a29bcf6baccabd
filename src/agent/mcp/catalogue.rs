//! What a server offers, under names that every provider accepts.

use std::sync::{Arc, Weak};

use serde_json::{Value, json};

use super::tool::{Resources, ServerTool};
use super::{Caller, Connection, Failure, PREFIX, Respondent, Server};
use crate::config::McpServer;
use crate::kernel::{Offered, Tool, ToolSpec};
use crate::system::text::{clip, sha256};

const MAX_NAME_BYTES: usize = 64;
const MAX_SERVER_BYTES: usize = 24;
const MAX_DESCRIPTION_BYTES: usize = 3000;
const MAX_PAGES: usize = 100;

#[derive(Default)]
pub struct Catalogue {
    pub tools: Arc<Offered>,
    pub prompts: Vec<Prompt>,
    pub instructions: Option<String>,
}

#[derive(Clone)]
pub struct Prompt {
    /// The slash command.
    pub command: String,
    pub description: String,
    /// Each, and whether it is required.
    pub arguments: Vec<(String, bool)>,
    pub(super) name: String,
}

impl Connection {
    /// The server's own names of the tools that its entry lets through, with what it says of each.
    pub async fn tools(&self, entry: &McpServer) -> Result<Vec<(String, Value)>, Failure> {
        if self.info()["capabilities"]["tools"].is_null() {
            return Ok(Vec::new());
        }
        let names = |patterns: &[String], name: &str| {
            patterns
                .iter()
                .any(|pattern| pattern == name || glob::Pattern::new(pattern).is_ok_and(|glob| glob.matches(name)))
        };
        let named =
            self.list_tools().await?.into_iter().filter_map(|tool| Some((tool["name"].as_str()?.to_owned(), tool)));
        let wanted = named.filter(|(name, _)| {
            entry.enabled_tools.as_ref().is_none_or(|chosen| names(chosen, name)) && !names(&entry.disabled_tools, name)
        });
        Ok(wanted.filter(|(_, listing)| listing["execution"]["taskSupport"] != "required").collect())
    }

    /// They are read as plain JSON, so that one tool with a faulty listing does not cost the others.
    async fn list_tools(&self) -> Result<Vec<Value>, Failure> {
        let caller = Caller { cancel: &Default::default(), on_progress: &drop, respondent: Respondent::Nobody };
        let (mut tools, mut params) = (Vec::new(), json!({}));
        for _ in 0..MAX_PAGES {
            let page = self.send("tools/list", &params, caller).await?;
            tools.extend(page["tools"].as_array().into_iter().flatten().cloned());
            match page["nextCursor"].as_str().filter(|cursor| !cursor.is_empty() && params["cursor"] != *cursor) {
                Some(cursor) => params["cursor"] = cursor.into(),
                None => break,
            }
        }
        Ok(tools)
    }

    fn info(&self) -> Value {
        json!(self.peer.peer_info().as_deref())
    }

    pub(super) async fn catalogue(&self, entry: &McpServer, server: &Weak<Server>) -> Result<Catalogue, Failure> {
        let (listed, info, id) = (self.tools(entry).await?, self.info(), server_name(&entry.server_id));
        let stem = format!("{PREFIX}{id}__");
        let mut tools = Offered::new();
        for (name, listing) in &listed {
            let is_taken = |ours: &str| {
                listed.iter().any(|(other, _)| other != name && format!("{stem}{other}") == ours)
                    || tools.iter().any(|(spec, _)| spec.name == ours)
            };
            let spec = ToolSpec {
                name: valid_name(&stem, name, is_taken),
                description: clip(listing["description"].as_str().unwrap_or(name), MAX_DESCRIPTION_BYTES).to_owned(),
                parameters: object_schema(listing["inputSchema"].clone()),
            };
            let reads_only = listing["annotations"]["readOnlyHint"] == true;
            if tools.iter().all(|(other, _)| other.name != spec.name) {
                tools.push((
                    spec.clone(),
                    Arc::new(ServerTool { server: server.clone(), name: name.clone(), spec, reads_only }),
                ));
            }
        }
        if !info["capabilities"]["resources"].is_null() && entry.enabled_tools.is_none() {
            let name = valid_name(&stem, "resources", |ours| tools.iter().any(|(spec, _)| spec.name == ours));
            let tool = Resources { server: server.clone(), name };
            tools.push((tool.spec(), Arc::new(tool)));
        }
        // Some servers declare prompts and then fail to list them.
        let prompts = match info["capabilities"]["prompts"].is_null() {
            true => Vec::new(),
            false => self
                .within(self.peer.list_all_prompts_with_max_pages(MAX_PAGES))
                .await
                .map(|all| all.items)
                .unwrap_or_default(),
        };
        let prompts = prompts.into_iter().map(|prompt| Prompt {
            command: format!("{id}:{}", prompt.name.replace(|c: char| !c.is_alphanumeric() && c != '-', "_")),
            description: prompt.description.unwrap_or_default(),
            arguments: prompt
                .arguments
                .into_iter()
                .flatten()
                .map(|argument| (argument.name, argument.required == Some(true)))
                .collect(),
            name: prompt.name,
        });
        Ok(Catalogue {
            tools: tools.into(),
            prompts: prompts.collect(),
            instructions: info["instructions"].as_str().map(str::to_owned),
        })
    }
}

fn plain(name: &str) -> String {
    name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_")
}

/// Two ids never give one name, and no id can pose as another server's tools.
fn server_name(id: &str) -> String {
    match plain(id) {
        name if name == id && name.len() <= MAX_SERVER_BYTES && !name.contains("__") && !name.ends_with('_') => name,
        name => {
            let words = name.split('_').filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
            format!("{}-{}", clip(&words, MAX_SERVER_BYTES - 7), &sha256(id)[..6]).trim_start_matches('-').to_owned()
        }
    }
}

fn valid_name(stem: &str, name: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let ours = format!("{stem}{}", plain(name));
    if name.is_ascii() && ours.len() <= MAX_NAME_BYTES && !is_taken(&ours) {
        return ours;
    }
    format!("{}_{}", clip(&ours, MAX_NAME_BYTES - 7), &sha256(name)[..6])
}

/// Providers want an object with properties, and some refuse a choice at the top.
fn object_schema(schema: Value) -> Value {
    let mut schema = if let Value::Object(schema) = schema { schema } else { serde_json::Map::new() };
    crate::kernel::merge_choices(&mut schema);
    schema.shift_remove("$schema");
    schema.insert("type".to_owned(), "object".into());
    schema.into()
}
