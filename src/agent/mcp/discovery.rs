//! Asks a server what it offers, and gives its tools names that every provider accepts.

use std::sync::{Arc, Weak};

use serde_json::{Value, json};

use super::catalogue::{Catalogue, Prompt};
use super::connection::Connection;
use super::failure::Failure;
use super::form::Respondent;
use super::request::Caller;
use super::server::Server;
use super::tool::{ResourcesTool, ServerTool};
use crate::config::McpServer;
use crate::kernel::{Offered, Tool, ToolSpec};
use crate::system::text::{clip, sha256};

/// The name of every tool from an MCP server starts with this.
pub const PREFIX: &str = "mcp__";
const MAX_NAME_BYTES: usize = 64;
const MAX_SERVER_BYTES: usize = 24;
const MAX_DESCRIPTION_BYTES: usize = 3000;
const MAX_PAGES: usize = 100;

impl Connection {
    /// The tools that the server's entry enables, each with the server's own name for it and its listing.
    pub async fn tools(&self, entry: &McpServer) -> Result<Vec<(String, Value)>, Failure> {
        if self.info()["capabilities"]["tools"].is_null() {
            return Ok(Vec::new());
        }
        let matches_any = |patterns: &[String], name: &str| {
            patterns
                .iter()
                .any(|pattern| pattern == name || glob::Pattern::new(pattern).is_ok_and(|glob| glob.matches(name)))
        };

        let mut tools = Vec::new();
        for listing in self.list_tools().await? {
            let Some(name) = listing["name"].as_str() else { continue };
            let is_enabled = entry.enabled_tools.as_ref().is_none_or(|enabled| matches_any(enabled, name))
                && !matches_any(&entry.disabled_tools, name);
            if is_enabled && listing["execution"]["taskSupport"] != "required" {
                tools.push((name.to_owned(), listing));
            }
        }
        Ok(tools)
    }

    /// The listings are read as plain JSON, so that one faulty listing does not make the others unusable.
    async fn list_tools(&self) -> Result<Vec<Value>, Failure> {
        let caller = Caller { cancel: &Default::default(), on_progress: &drop, respondent: Respondent::Nobody };
        let mut tools = Vec::new();
        let mut params = json!({});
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
        let listed = self.tools(entry).await?;
        let info = self.info();
        let id = server_name(&entry.server_id);
        let stem = format!("{PREFIX}{id}__");

        let mut tools = server_tools(&listed, &stem, server);
        if !info["capabilities"]["resources"].is_null() && entry.enabled_tools.is_none() {
            let name = valid_name(&stem, "resources", |candidate| tools.iter().any(|(spec, _)| spec.name == candidate));
            let tool = ResourcesTool { server: server.clone(), name };
            tools.push((tool.spec(), Arc::new(tool)));
        }
        let has_prompts = !info["capabilities"]["prompts"].is_null();
        let prompts = if has_prompts { self.prompts(&id).await } else { Vec::new() };

        Ok(Catalogue { tools: tools.into(), prompts, instructions: info["instructions"].as_str().map(str::to_owned) })
    }

    async fn prompts(&self, id: &str) -> Vec<Prompt> {
        // Some servers declare prompts and then fail to list them.
        let Ok(listed) = self.with_timeout(self.peer.list_all_prompts_with_max_pages(MAX_PAGES)).await else {
            return Vec::new();
        };
        let prompts = listed.items.into_iter().map(|prompt| Prompt {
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
        prompts.collect()
    }
}

/// Makes a tool of each listing, under a valid and unique name that starts with `stem`.
fn server_tools(listed: &[(String, Value)], stem: &str, server: &Weak<Server>) -> Offered {
    let mut tools = Offered::new();
    for (name, listing) in listed {
        let is_taken = |candidate: &str| {
            listed.iter().any(|(other, _)| other != name && format!("{stem}{other}") == candidate)
                || tools.iter().any(|(spec, _)| spec.name == candidate)
        };
        let spec = ToolSpec {
            name: valid_name(stem, name, is_taken),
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
    tools
}

fn sanitize(name: &str) -> String {
    name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_")
}

/// The server's part of a tool name. Two ids never give the same name, so no server can pose as another.
fn server_name(id: &str) -> String {
    let name = sanitize(id);
    if name == id && name.len() <= MAX_SERVER_BYTES && !name.contains("__") && !name.ends_with('_') {
        return name;
    }
    let words = name.split('_').filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
    format!("{}-{}", clip(&words, MAX_SERVER_BYTES - 7), &sha256(id)[..6]).trim_start_matches('-').to_owned()
}

fn valid_name(stem: &str, name: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let candidate = format!("{stem}{}", sanitize(name));
    if name.is_ascii() && candidate.len() <= MAX_NAME_BYTES && !is_taken(&candidate) {
        return candidate;
    }
    format!("{}_{}", clip(&candidate, MAX_NAME_BYTES - 7), &sha256(name)[..6])
}

/// Providers want an object schema with properties, and some refuse `oneOf` or `anyOf` at its top level.
fn object_schema(schema: Value) -> Value {
    let mut schema = if let Value::Object(schema) = schema { schema } else { serde_json::Map::new() };
    crate::kernel::merge_choices(&mut schema);
    schema.shift_remove("$schema");
    schema.insert("type".to_owned(), "object".into());
    schema.into()
}
