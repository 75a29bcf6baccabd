//! Translates the permission rules of Claude Code's settings.

use std::path::Path;

use super::folders::Folders;
use crate::config::yaml::LOOKALIKE_SPACES;
use crate::config::{Rule, tool_aliased};
use crate::kernel::Verdict;

/// The folders that the paths in one file's rules start from, each as the start of a rule of ours.
pub struct Anchor {
    /// For a path with one leading slash.
    root: String,
    /// For a relative path.
    folder: String,
    /// Claude Code starts a relative path here, so a rule that tightens does that too.
    cwd: String,
}

impl Anchor {
    pub fn of_user(folders: &Folders) -> Self {
        Self {
            root: glob::Pattern::escape(&folders.claude.to_string_lossy()),
            ..Self::of_project(&folders.workspace, folders)
        }
    }

    pub fn of_project(folder: &Path, folders: &Folders) -> Self {
        let from_workspace = |folder: &Path| {
            let relative = Path::new(".").join(folder.strip_prefix(&folders.workspace).unwrap_or(folder));
            glob::Pattern::escape(crate::system::fs::with_slashes(&relative).trim_end_matches('/'))
        };
        Self { root: from_workspace(folder), folder: from_workspace(folder), cwd: from_workspace(&folders.cwd) }
    }

    pub fn of_workspace() -> Self {
        Self { root: ".".to_owned(), folder: ".".to_owned(), cwd: ".".to_owned() }
    }
}

/// Our rules that mean what theirs does, or why there are none.
pub fn translate(written: &str, verdict: Verdict, anchor: &Anchor) -> Result<Vec<Rule>, String> {
    let written = &written.trim().replace(LOOKALIKE_SPACES, " ");
    let (tool, inside) = match written.split_once('(') {
        Some((tool, rest)) => (tool.trim(), Some(rest.strip_suffix(')').ok_or("its bracket is not closed")?.trim())),
        None => (written.as_str(), None),
    };
    let tightens = verdict != Verdict::Allow;
    let inside = inside.filter(|inside| *inside != "*" && !(inside.is_empty() && tightens));
    let for_paths = |tool: &str, path: &str| {
        let folders = [&anchor.folder].into_iter().chain(tightens.then_some(&anchor.cwd));
        let mut rules: Vec<String> =
            folders.map(|folder| format!("{tool}({})", path_pattern(path, tightens, &anchor.root, folder))).collect();
        rules.dedup();
        rules
    };

    let texts = match (tool.to_lowercase().as_str(), inside) {
        (_, Some("")) => return Err("its brackets are empty".to_owned()),
        ("bash" | "run_shell", Some(command)) => vec![format!("run_shell({})", command_pattern(command, tightens)?)],
        ("read" | "read_file" | "grep" | "glob", Some(path)) => for_paths("read_file", path),
        ("edit" | "edit_file" | "write" | "write_file" | "multiedit" | "notebookedit", Some(path)) => {
            for_paths("write_file", path)
        }
        ("webfetch" | "web_fetch", Some(host)) => vec![format!("web_fetch({host})")],
        (_, Some(_)) => return Err("kongming has no rules on that tool's arguments".to_owned()),
        ("read", None) if tightens => vec!["read_file".to_owned(), "grep".to_owned()],
        ("edit", None) => vec!["edit_file".to_owned(), "write_file".to_owned()],
        (name @ ("grep" | "glob" | "skill" | "*"), None) => vec![name.to_owned()],
        (name, None) if name.starts_with("mcp__") => vec![tool.replace(['.', ' '], "_")],
        (name, None) => vec![tool_aliased(name).ok_or("kongming has no such tool")?.to_owned()],
    };
    texts.iter().map(|text| text.parse()).collect()
}

/// A deny rule of ours takes stars anywhere, but an allow rule takes only whole words and then anything.
fn command_pattern(command: &str, tightens: bool) -> Result<String, String> {
    let prefix = [":*", " *", "*"].iter().find_map(|end| command.strip_suffix(end));
    if tightens {
        return Ok(command.to_owned());
    }
    if prefix.unwrap_or(command).contains('*') {
        return Err("an allow rule may have a star only at its end".to_owned());
    }
    Ok(prefix.map_or(command.to_owned(), |prefix| format!("{}:*", prefix.trim_end())))
}

/// Their paths are gitignore patterns, in which `//` is the root of the disk.
fn path_pattern(path: &str, tightens: bool, root: &str, folder: &str) -> String {
    // To gitignore, two stars that are not a whole segment are one star.
    let segment = |segment: &str| if segment == "**" { segment.to_owned() } else { segment.replace("**", "*") };
    let path = path.trim_end_matches('/').split('/').map(segment).collect::<Vec<_>>().join("/");
    if let Some(absolute) = path.strip_prefix("//") {
        return format!("/{absolute}");
    }
    if path.starts_with('/') {
        return format!("{root}{path}");
    }
    if path.starts_with('~') {
        return path;
    }

    let path = path.strip_prefix("./").map_or_else(
        || {
            let is_one_name = !path.contains('/');
            let is_one_folder = path.strip_suffix("/**").is_some_and(|folder| !folder.contains('/'));
            if path != "**" && (is_one_name || (is_one_folder && tightens)) {
                format!("**/{path}")
            } else {
                path.clone()
            }
        },
        str::to_owned,
    );
    format!("{folder}/{path}")
}
