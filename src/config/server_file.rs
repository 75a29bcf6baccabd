//! Reads and edits the `mcpServers` files that other agents read too.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};

use super::{ConfigError, McpServer, yaml};
use crate::system::text::nearest;

/// A file in the form of `.mcp.json`.
pub struct ServerFile {
    path: PathBuf,
    document: Map<String, Value>,
    has_comments: bool,
}

impl ServerFile {
    pub fn open(path: &Path) -> Result<Self, ConfigError> {
        Self::parse(&yaml::read_text(path)?.unwrap_or_default(), path)
    }

    pub fn parse(text: &str, path: &Path) -> Result<Self, ConfigError> {
        let json = yaml::plain_json(text);
        let document = serde_json::from_slice(if json.trim_ascii().is_empty() { b"{}" } else { &json[..] })
            .map_err(|error| ConfigError(format!("{} is not a JSON object: {error}.", path.display())))?;
        let has_comments = text.bytes().zip(json).any(|(written, kept)| written != kept && written != b',');
        Ok(Self { path: path.to_owned(), document, has_comments })
    }

    /// The key under which this file lists its servers. VS Code calls it `servers`.
    fn key(&self) -> String {
        let is_it = |key: &&String| ["mcpservers", "servers"].contains(&&*key.to_lowercase().replace('_', ""));
        self.document.keys().find(is_it).map_or("mcpServers".to_owned(), String::clone)
    }

    /// Each entry, or what is wrong with it. A broken entry does not affect the others.
    pub fn servers(&self) -> Vec<Result<McpServer, String>> {
        let source = self.path.display().to_string();
        let key = self.key();
        let read = |(id, entry): (&String, &Value)| match serde_path_to_error::deserialize::<_, McpServer>(entry) {
            Ok(server) => Ok(McpServer { server_id: id.clone(), source: source.clone(), ..server }),
            Err(error) => Err(format!("{source}: skipped the server {id}: {error}")),
        };
        match self.document.get(&key) {
            Some(Value::Object(entries)) => entries.iter().collect::<BTreeMap<_, _>>().into_iter().map(read).collect(),
            None if self.document.is_empty() => Vec::new(),
            _ => {
                let near = self
                    .document
                    .keys()
                    .find(|written| **written != key && nearest(written, ["mcpservers", "servers"]).is_some());
                let typo = near.map(|written| format!(", not \"{written}\"")).unwrap_or_default();
                vec![Err(format!("{source} gives no servers: write {{\"mcpServers\": {{\"ID\": {{…}}}}}}{typo}"))]
            }
        }
    }

    /// `None` removes the entry. Returns the file's new text.
    pub fn store(&mut self, id: &str, entry: Option<Value>) -> Result<String, ConfigError> {
        let key = self.key();
        let by_hand =
            |why: &str| ConfigError(format!("cannot change {}: {why}. Edit it by hand.", self.path.display()));
        if self.has_comments {
            return Err(by_hand("its comments would be lost"));
        }

        let Value::Object(servers) = self.document.entry(&key).or_insert(json!({})) else {
            return Err(by_hand(&format!("its {key} is not an object")));
        };
        match entry {
            Some(entry) => servers.insert(id.to_owned(), entry),
            None => servers.shift_remove(id),
        };

        let text = format!("{:#}\n", json!(self.document));
        let failed = |error| ConfigError(format!("cannot write {}: {error}.", self.path.display()));
        crate::system::fs::replace_private(&self.path, text.as_bytes()).map_err(failed)?;
        Ok(text)
    }
}
