//! Our tool calls as Claude Code would have made them, for its hooks.

use std::path::Path;

use serde_json::{Map, Value, json};

struct ClaudeTool {
    ours: &'static str,
    /// Its name today comes first. A matcher may also use the others.
    names: &'static [&'static str],
    /// Each argument of ours that they name differently, with their name.
    arguments: &'static [(&'static str, &'static str)],
}

const FILE: (&str, &str) = ("path", "file_path");
const TEXTS: [(&str, &str); 2] = [("old_text", "old_string"), ("new_text", "new_string")];
const TOOLS: [ClaudeTool; 12] = [
    ClaudeTool { ours: "read_file", names: &["Read"], arguments: &[FILE] },
    ClaudeTool { ours: "write_file", names: &["Write"], arguments: &[FILE] },
    ClaudeTool { ours: "edit_file", names: &["Edit", "MultiEdit"], arguments: &[FILE, TEXTS[0], TEXTS[1]] },
    ClaudeTool { ours: "run_shell", names: &["Bash"], arguments: &[("background", "run_in_background")] },
    ClaudeTool { ours: "list_dir", names: &["LS"], arguments: &[] },
    ClaudeTool { ours: "glob", names: &["Glob"], arguments: &[] },
    ClaudeTool { ours: "grep", names: &["Grep"], arguments: &[("ignore_case", "-i"), ("limit", "head_limit")] },
    ClaudeTool { ours: "web_fetch", names: &["WebFetch"], arguments: &[] },
    ClaudeTool { ours: "web_search", names: &["WebSearch"], arguments: &[] },
    ClaudeTool { ours: "spawn_subagent", names: &["Agent", "Task"], arguments: &[("role", "subagent_type")] },
    ClaudeTool { ours: "update_plan", names: &["TodoWrite"], arguments: &[("steps", "todos")] },
    ClaudeTool { ours: "skill", names: &["Skill"], arguments: &[] },
];

fn find(tool: &str) -> Option<&'static ClaudeTool> {
    TOOLS.iter().find(|known| known.ours == tool)
}

/// A tool that Claude Code lacks, and a tool of an MCP server, keep their names.
pub fn names(tool: &str) -> Vec<&str> {
    find(tool).map_or(vec![tool], |known| known.names.to_vec())
}

/// `path` is the file that the call really touches.
pub fn their_input(tool: &str, arguments: &Value, path: Option<&Path>) -> Value {
    let Some(known) = find(tool) else { return arguments.clone() };
    let mut input = arguments.clone();
    if let Some(path) = path {
        input["path"] = path.to_string_lossy().into();
    }
    if let Some(seconds) = input["timeout"].as_f64() {
        input["timeout"] = json!((seconds * 1000.0) as u64);
    }
    // A hook that searches the new text must see that of every edit.
    if let Some(edits) = arguments["edits"].as_array() {
        for (name, _) in TEXTS {
            input[name] = joined(edits, name).into();
        }
        input["edits"] = edits.iter().map(|edit| renamed(edit, TEXTS.into_iter())).collect();
    }
    renamed(&input, known.arguments.iter().copied())
}

/// The reverse, for an input that a hook has rewritten.
pub fn our_arguments(tool: &str, input: &Value) -> Value {
    let Some(known) = find(tool) else { return input.clone() };
    let reverse = |(ours, theirs): (&'static str, &'static str)| (theirs, ours);
    let mut arguments = renamed(input, known.arguments.iter().copied().map(reverse));
    if let Some(milliseconds) = input["timeout"].as_f64() {
        arguments["timeout"] = json!(milliseconds / 1000.0);
    }
    if let Some(fields) = arguments.as_object_mut() {
        fields.remove("description");
        // A hook that knows only single edits has changed the joined texts, which then make the one edit.
        let edits = input["edits"].as_array().filter(|edits| {
            TEXTS.iter().all(|(_, name)| input[name].as_str().is_none_or(|text| text == joined(edits, name)))
        });
        fields.remove("edits");
        if let Some(edits) = edits {
            fields.retain(|name, _| TEXTS.iter().all(|(ours, _)| ours != name));
            let edits = edits.iter().map(|edit| renamed(edit, TEXTS.into_iter().map(reverse)));
            fields.insert("edits".to_owned(), edits.collect());
        }
    }
    arguments
}

/// Our result in the fields in which their hooks look for one.
pub fn their_response(tool: &str, input: &Value, text: &str) -> Value {
    match tool {
        "run_shell" => json!({"stdout": text, "stderr": "", "interrupted": false, "isImage": false}),
        "read_file" => json!({"type": "text", "file": {"filePath": input["file_path"], "content": text}}),
        "write_file" | "edit_file" => json!({"filePath": input["file_path"], "success": true}),
        _ => json!([{"type": "text", "text": text}]),
    }
}

fn joined(edits: &[Value], field: &str) -> String {
    edits.iter().filter_map(|edit| edit[field].as_str()).collect::<Vec<_>>().join("\n")
}

fn renamed(object: &Value, names: impl Iterator<Item = (&'static str, &'static str)>) -> Value {
    let mut fields: Map<String, Value> = object.as_object().cloned().unwrap_or_default();
    for (from, to) in names {
        if let Some(value) = fields.remove(from) {
            fields.insert(to.to_owned(), value);
        }
    }
    fields.into()
}
