//! Translates the permission rules of Claude Code's settings.

use std::path::Path;

use crate::config::{Rule, tool_aliased};
use crate::kernel::Verdict;

/// What the paths in one file's rules start from.
pub struct Anchor<'a> {
    /// The folder that a path with one leading slash is in, as a prefix for a rule of ours.
    root: String,
    /// The same for a relative path.
    relative: &'a str,
}

impl Anchor<'_> {
    pub fn of_user(claude_folder: &Path) -> Self {
        Self { root: glob::Pattern::escape(&claude_folder.to_string_lossy()), relative: "." }
    }
}

impl<'a> Anchor<'a> {
    /// `folder` starts with a dot, which is the workspace.
    pub fn of_project(folder: &'a str) -> Self {
        Self { root: folder.to_owned(), relative: folder }
    }
}

/// Our rules that mean what theirs does, or why there are none.
pub fn translate(written: &str, verdict: Verdict, anchor: &Anchor<'_>) -> Result<Vec<Rule>, String> {
    let written = written.trim();
    let (tool, inside) = match written.split_once('(') {
        Some((tool, rest)) => (tool.trim(), Some(rest.strip_suffix(')').ok_or("its bracket is not closed")?.trim())),
        None => (written, None),
    };
    let inside = inside.filter(|inside| !inside.is_empty() && *inside != "*");
    let tightens = verdict != Verdict::Allow;

    let texts = match (tool.to_lowercase().as_str(), inside) {
        ("bash", Some(command)) => vec![format!("run_shell({})", command_pattern(command, tightens)?)],
        ("read" | "grep" | "glob", Some(path)) => vec![format!("read_file({})", path_pattern(path, tightens, anchor))],
        ("edit" | "write" | "multiedit" | "notebookedit", Some(path)) => {
            vec![format!("write_file({})", path_pattern(path, tightens, anchor))]
        }
        ("webfetch", Some(host)) => vec![format!("web_fetch({host})")],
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
fn path_pattern(path: &str, tightens: bool, anchor: &Anchor<'_>) -> String {
    // To gitignore, two stars that are not a whole segment are one star.
    let segment = |segment: &str| if segment == "**" { segment.to_owned() } else { segment.replace("**", "*") };
    let path = path.trim_end_matches('/').split('/').map(segment).collect::<Vec<_>>().join("/");
    if let Some(absolute) = path.strip_prefix("//") {
        return format!("/{absolute}");
    }
    if path.starts_with('/') {
        return format!("{}{path}", anchor.root);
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
    format!("{}/{path}", anchor.relative)
}
