//! Where other agents define their sub-agents, and what in those files differs from a role of ours.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::files::{read_markdown, unused_keys};
use super::folders::Folders;
use crate::config::{FrontMatter, tool_list};

const USED_KEYS: &str = "name description tools allowed-tools disallowedtools disallowed-tools denied-tools model maxturns max-turns \
    reasoning-effort background backend mode permission permissions";

/// The folders of the user's own agents, or those in one folder of the project. A later one takes precedence.
pub fn role_folders(folders: &Folders, project: Option<&Path>) -> [PathBuf; 4] {
    let (codex, opencode, claude) = match project {
        Some(folder) => (folder.join(".codex"), folder.join(".opencode"), folder.join(".claude")),
        None => (folders.codex.clone(), folders.opencode.clone(), folders.claude.clone()),
    };
    [codex.join("agents"), opencode.join("agent"), opencode.join("agents"), claude.join("agents")]
}

/// The tools that an agent of opencode is denied as a whole.
pub fn denied_by_permissions(head: &FrontMatter) -> Vec<String> {
    let as_mapping = head.get("permission").as_object().into_iter().flatten();
    let as_mapping =
        as_mapping.filter(|(_, effect)| *effect == "deny" || effect["*"] == "deny").map(|(action, _)| action.as_str());
    let as_list = head.get("permissions").as_array().into_iter().flatten();
    let as_list = as_list
        .filter(|rule| rule["effect"] == "deny" && rule["resource"].as_str().is_none_or(|resource| resource == "*"));
    let actions = as_mapping.chain(as_list.filter_map(|rule| rule["action"].as_str()));
    actions.flat_map(|action| tool_list(if action == "edit" { "edit write" } else { action })).collect()
}

/// A role has a tool or lacks it, so limits on a tool's arguments are among these.
pub fn unused_role_keys(file: &Path) -> Vec<String> {
    let Ok((head, _)) = read_markdown(file) else { return Vec::new() };
    let mut unused = unused_keys(head.keys(), USED_KEYS);
    let with_arguments = head.tools("tools").into_iter().flatten().filter(|tool| tool.contains('('));
    unused.extend(with_arguments.map(|tool| format!("the brackets of {tool}")));

    let is_partial = |effect: &Value| effect != "allow" && effect != "deny" && effect["*"] != "deny";
    let as_mapping = head.get("permission").as_object().into_iter().flatten().filter(|(_, effect)| is_partial(effect));
    unused.extend(as_mapping.map(|(action, _)| format!("permission.{action}")));
    let mut as_list = head.get("permissions").as_array().into_iter().flatten();
    if as_list.any(|rule| rule["effect"] == "ask" || rule["resource"].as_str().is_some_and(|resource| resource != "*"))
    {
        unused.push("the permissions that ask, or that name a resource".to_owned());
    }
    unused
}
