//! Turns Codex's `apply_patch` into calls of `edit_file` and `write_file`, one for each file.

use serde_json::{Value, json};

use super::aliases;
use crate::kernel::ToolCall;
use crate::system::text::headline;

const NAME: &str = "apply_patch";

/// The patch in a call, which may be an argument, a word of a shell command, or all of the call's text.
pub fn inside(call: &ToolCall) -> Option<String> {
    if !call.arguments.contains("*** Begin Patch") {
        return None;
    }
    let is_named = aliases::bare(&call.name) == NAME;
    if is_named && call.arguments.trim_start().starts_with("***") {
        return Some(call.arguments.clone());
    }
    let arguments = super::json::arguments(&call.arguments).ok().filter(|arguments| arguments.len() == 1)?;
    match arguments.into_values().next()? {
        Value::String(patch) if is_named => Some(patch),
        Value::Array(words) if words.len() == 2 && words[0] == NAME => words[1].as_str().map(str::to_owned),
        _ => None,
    }
}

/// An `Err` is text for the model.
pub fn calls(patch: &str) -> Result<Vec<ToolCall>, String> {
    parse(patch).map_err(|why| format!("The patch was not applied: {why}."))
}

fn parse(patch: &str) -> Result<Vec<ToolCall>, String> {
    let body = patch.trim().strip_prefix("*** Begin Patch").and_then(|rest| rest.strip_suffix("*** End Patch"));
    let body = body.ok_or("it lacks its first or last line")?;

    let mut files: Vec<(&str, Vec<&str>)> = Vec::new();
    for line in body.trim_matches(['\r', '\n']).lines() {
        match (line.strip_prefix("*** "), files.last_mut()) {
            (Some("End of File"), _) => {}
            (Some(header), _) => files.push((header, Vec::new())),
            (None, Some((_, lines))) => lines.push(line),
            (None, None) => return Err("it names no file".to_owned()),
        }
    }
    if files.is_empty() {
        return Err("it names no file".to_owned());
    }

    files.iter().map(|(header, lines)| call_for_file(header, lines)).collect()
}

fn call_for_file(header: &str, lines: &[&str]) -> Result<ToolCall, String> {
    let (name, arguments) = match header.split_once(": ") {
        Some(("Add File", path)) => ("write_file", json!({"path": path.trim(), "content": side(lines, '+')?})),
        Some(("Update File", path)) => ("edit_file", json!({"path": path.trim(), "edits": edits(lines)?})),
        _ => return Err(format!("use run_shell for \"{}\"", headline(header, 200))),
    };
    Ok(ToolCall { name: name.to_owned(), arguments: arguments.to_string(), ..ToolCall::default() })
}

/// An edit for each hunk. The line `@@ TEXT` before a hunk names a line of the file below which it lies.
fn edits(lines: &[&str]) -> Result<Vec<Value>, String> {
    let mut edits = Vec::new();
    let mut anchor = None;
    for group in lines.chunk_by(|a, b| a.starts_with("@@") == b.starts_with("@@")) {
        if let Some(header) = group.last().and_then(|line| line.strip_prefix("@@")) {
            // The header of a unified diff starts with line numbers, which models rarely get right.
            let text = header.rsplit("@@").next().unwrap_or_default().trim();
            anchor = Some(text).filter(|text| !text.is_empty() && !text.starts_with('-'));
            continue;
        }
        let mut edit = json!({"old_text": side(group, '-')?, "new_text": side(group, '+')?, "whole_lines": true});
        if let Some(text) = anchor {
            edit["below"] = text.into();
        }
        edits.push(edit);
    }
    Ok(edits)
}

/// The text before a hunk, for the sign `-`, or after it, for `+`.
fn side(hunk: &[&str], sign: char) -> Result<String, String> {
    let mut text = String::new();
    for line in hunk {
        match line.chars().next().unwrap_or(' ') {
            first if first == sign || first == ' ' => text.extend([line.get(1..).unwrap_or_default(), "\n"]),
            '+' | '-' => {}
            _ => return Err(format!("\"{}\" starts with no +, - or space", headline(line, 80))),
        }
    }
    Ok(text)
}
