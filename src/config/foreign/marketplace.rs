//! A marketplace of Claude Code: a file that lists plugins, and where each comes from.

use std::path::Path;

use serde_json::Value;

use super::files::read_object;

const FILE: &str = ".claude-plugin/marketplace.json";

pub struct Marketplace {
    entries: Vec<Value>,
    /// The folder that the paths of its own plugins start from.
    plugin_root: String,
}

pub struct PluginSource {
    /// The git address and the revision. `None` if the plugin is in the marketplace's own folder.
    pub repository: Option<(String, String)>,
    /// The plugin's folder there.
    pub path: String,
    /// The marketplace's entry, which serves as the manifest of a plugin that has none.
    pub manifest: Value,
}

impl Marketplace {
    /// `None` if the folder holds no marketplace.
    pub fn open(folder: &Path) -> Result<Option<Self>, String> {
        let Some(document) = read_object(&folder.join(FILE)).map_err(|why| format!("{FILE}: {why}"))? else {
            return Ok(None);
        };
        let document = Value::from(document);
        let plugin_root = document["metadata"]["pluginRoot"].as_str().unwrap_or(".").to_owned();
        Ok(Some(Self { entries: document["plugins"].as_array().cloned().unwrap_or_default(), plugin_root }))
    }

    pub fn names(&self) -> Vec<&str> {
        self.entries.iter().filter_map(|entry| entry["name"].as_str()).collect()
    }

    /// `None` if it has no such plugin.
    pub fn source(&self, name: &str) -> Option<Result<PluginSource, String>> {
        let entry = self.entries.iter().find(|entry| entry["name"] == name)?;
        let source = &entry["source"];
        let text = |key: &str| source[key].as_str();
        let on_github = |repository: &str| format!("https://github.com/{repository}.git");
        let url = match (source.as_str(), text("source"), text("url"), text("repo")) {
            (Some(path), ..) => {
                let path = if path.starts_with('.') { path.to_owned() } else { format!("{}/{path}", self.plugin_root) };
                return Some(Ok(PluginSource { repository: None, path, manifest: entry.clone() }));
            }
            (_, Some("github"), _, Some(repository)) => on_github(repository),
            (_, Some("url" | "git-subdir"), Some(url), _) if url.contains(':') => url.to_owned(),
            (_, Some("git-subdir"), Some(repository), _) => on_github(repository),
            (_, kind, ..) => {
                let kind = kind.unwrap_or("unknown");
                return Some(Err(format!(
                    "its source is of the kind {kind}, and only folders and git addresses can be added"
                )));
            }
        };
        let revision = text("sha").or(text("ref")).unwrap_or("HEAD").to_owned();
        Some(Ok(PluginSource {
            repository: Some((url, revision)),
            path: text("path").unwrap_or(".").to_owned(),
            manifest: entry.clone(),
        }))
    }
}
