//! Other agents' lists of MCP servers.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::files::{read_object, strings, unused_keys};
use super::folders::Folders;
use crate::system::fs::read_file;
use crate::system::platform;

/// Claude Code keeps much else in the file that lists its servers.
const MAX_STATE_MIB: u64 = 64;
const USED_KEYS: &str = "type command args env cwd url serverUrl httpUrl headers oauth enabled disabled enabled_tools disabled_tools \
    call_timeout_ms initialize_timeout_ms";

#[derive(Clone, Copy)]
enum Format {
    /// `mcpServers`, or VS Code's `servers`.
    Usual,
    ClaudeState,
    Codex,
    Opencode,
}

pub struct ServerList {
    pub file: PathBuf,
    format: Format,
}

#[derive(Default)]
pub struct Servers {
    /// Each server's id, and its entry in the form of `.mcp.json`.
    pub entries: Vec<(String, Value)>,
    pub unused: Vec<String>,
    /// Whether the file also has opencode's permissions, and those deny something.
    pub denies: bool,
}

impl ServerList {
    pub fn personal(folders: &Folders) -> Vec<Self> {
        let vs_code = match (platform::IS_MACOS, platform::IS_WINDOWS) {
            (true, _) => "Library/Application Support",
            (_, true) => "AppData/Roaming",
            _ => ".config",
        };
        Self::all([
            (folders.user.join(vs_code).join("Code/User/mcp.json"), Format::Usual),
            (folders.user.join(".cursor/mcp.json"), Format::Usual),
            (folders.opencode.join("opencode.json"), Format::Opencode),
            (folders.opencode.join("opencode.jsonc"), Format::Opencode),
            (folders.codex.join("config.toml"), Format::Codex),
            (folders.claude_state.clone(), Format::ClaudeState),
        ])
    }

    pub fn of_project(folder: &Path) -> Vec<Self> {
        Self::all([
            (folder.join(".vscode/mcp.json"), Format::Usual),
            (folder.join(".cursor/mcp.json"), Format::Usual),
            (folder.join("opencode.json"), Format::Opencode),
            (folder.join("opencode.jsonc"), Format::Opencode),
            (folder.join(".codex/config.toml"), Format::Codex),
        ])
    }

    fn all<const N: usize>(files: [(PathBuf, Format); N]) -> Vec<Self> {
        files.into_iter().map(|(file, format)| Self { file, format }).collect()
    }

    /// `None` if there is no such file.
    pub fn read(&self, folders: &Folders) -> Result<Option<Servers>, String> {
        let (keys, convert): (&[&str], fn(Value) -> Value) = match self.format {
            Format::ClaudeState => return read_claude_state(&self.file, folders),
            Format::Usual => (&["mcpServers", "servers"], |entry| entry),
            Format::Codex => (&["mcp_servers"], from_codex),
            Format::Opencode => (&["mcp"], from_opencode),
        };
        let Some(mut document) = read_object(&self.file)? else { return Ok(None) };
        let list = keys.iter().find_map(|key| document.shift_remove(*key)).unwrap_or_default();
        // Since its second version, opencode has the list one level deeper.
        let list = list.get("servers").filter(|inner| inner.get("type").is_none()).unwrap_or(&list);
        let mut servers = Servers::of(list, convert);
        let permissions = ["permission", "permissions"].map(|key| document.get(key));
        servers.denies = permissions.into_iter().flatten().any(|rules| rules.to_string().contains("\"deny\""));
        servers.unused.extend(unused_keys(document.keys(), "$schema"));
        Ok(Some(servers))
    }
}

impl Servers {
    pub fn of(list: &Value, convert: fn(Value) -> Value) -> Self {
        let mut servers = Self::default();
        for (id, entry) in list.as_object().into_iter().flatten().filter(|(_, entry)| entry.is_object()) {
            let entry = convert(entry.clone());
            let unused = unused_keys(entry.as_object().into_iter().flat_map(Map::keys), USED_KEYS);
            servers.unused.extend(unused.iter().map(|key| format!("{key} of the server {id}")));
            servers.entries.push((id.clone(), entry));
        }
        servers
    }
}

/// Nothing else in the file is kept, and that includes the user's account.
#[derive(Deserialize)]
struct ClaudeState {
    #[serde(default, rename = "mcpServers")]
    servers: Map<String, Value>,
    #[serde(default)]
    projects: HashMap<PathBuf, ClaudeState>,
}

fn read_claude_state(file: &Path, folders: &Folders) -> Result<Option<Servers>, String> {
    if !file.exists() {
        return Ok(None);
    }
    let bytes = read_file(file, MAX_STATE_MIB).map_err(|error| error.to_string())?;
    let mut state: ClaudeState =
        serde_json::from_slice(&bytes).map_err(|error| format!("it cannot be read, from line {}", error.line()))?;
    for folder in [&folders.workspace, &folders.cwd] {
        state.servers.extend(state.projects.remove(folder).into_iter().flat_map(|project| project.servers));
    }
    Ok(Some(Servers::of(&state.servers.into(), |entry| entry)))
}

fn take(entry: &mut Value, key: &str) -> Value {
    entry.as_object_mut().and_then(|fields| fields.shift_remove(key)).unwrap_or_default()
}

fn from_codex(mut entry: Value) -> Value {
    let mut headers = take(&mut entry, "http_headers").as_object().cloned().unwrap_or_default();
    for (name, variable) in take(&mut entry, "env_http_headers").as_object().into_iter().flatten() {
        headers.insert(name.clone(), format!("${{{}}}", variable.as_str().unwrap_or_default()).into());
    }
    if let Some(variable) = take(&mut entry, "bearer_token_env_var").as_str() {
        headers.insert("Authorization".to_owned(), format!("Bearer ${{{variable}}}").into());
    }
    entry["headers"] = headers.into();

    let mut variables = take(&mut entry, "env").as_object().cloned().unwrap_or_default();
    for name in strings(&take(&mut entry, "env_vars")) {
        variables.insert(name.to_owned(), format!("${{{name}:-}}").into());
    }
    entry["env"] = variables.into();

    for (theirs, ours) in [("startup_timeout_sec", "initialize_timeout_ms"), ("tool_timeout_sec", "call_timeout_ms")] {
        if let Some(seconds) = take(&mut entry, theirs).as_f64() {
            entry[ours] = json!((seconds * 1000.0) as u32);
        }
    }
    entry
}

fn from_opencode(entry: Value) -> Value {
    let mut entry: Value = serde_json::from_str(&entry.to_string().replace("{env:", "${")).unwrap_or(entry);
    if let [command, arguments @ ..] = &strings(&take(&mut entry, "command"))[..] {
        entry["command"] = json!(command);
        entry["args"] = json!(arguments);
    }
    entry["env"] = take(&mut entry, "environment");
    if !entry["oauth"].is_object() {
        take(&mut entry, "oauth");
    }
    entry
}
