//! Upgrades the entries of a version 1 log as they are read. The log on disk stays as it is.
//!
//! Version 1 kept only the text that the model got, so this is the one place that reads that text to learn what
//! happened. The sentences below are those that version 1 wrote, and must not follow later changes of wording.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::Value;

use crate::kernel::{
    Attached, Block, Decider, Details, Entry, Exit, Message, Origin, Part, Record, Refusal, Report, StepState,
    ToolCall, ToolKind, ToolResult, text_digest,
};
use crate::system::text::unified_diff;

const TRUSTED_TOOLS: [&str; 5] = ["memory", "update_plan", "ask_user", "find_tools", "request_evolution_review"];

pub fn upgrade(entries: &mut [Entry]) {
    let mut calls: HashMap<String, ToolCall> = HashMap::new();
    for entry in entries.iter_mut().filter(|entry| entry.version == 1) {
        let Record::Message(message) = &mut entry.record else { continue };
        match Arc::make_mut(message) {
            Message::User { origin, parts } => {
                for part in parts {
                    mark_attachment(part, *origin);
                }
            }
            Message::Assistant { blocks } => {
                calls = Block::calls(blocks).map(|call| (call.id.clone(), call.clone())).collect();
            }
            Message::Tool(result) => {
                if let Some(call) = calls.remove(&result.call_id) {
                    result.is_trusted = TRUSTED_TOOLS.contains(&call.name.as_str());
                    *result.details = details(&call, result);
                }
            }
        }
    }
}

fn mark_attachment(part: &mut Part, origin: Origin) {
    let Part::Text { text, attached } = part else { return };
    let in_tags = text.strip_prefix("<file path=").and_then(|rest| rest.strip_suffix("\n</file>"));
    if let Some((_, content)) = in_tags.and_then(|rest| rest.split_once('\n')) {
        *attached = Some(Attached::File { sha256: Some(text_digest(content)) });
    } else if origin == Origin::Runner || text.contains("\n<stdin>\n") {
        // Some of the Runner's messages held a command's output. Counting them all only makes the gate stricter.
        *attached = Some(Attached::Output);
    }
}

fn details(call: &ToolCall, result: &ToolResult) -> Details {
    let arguments: Value = serde_json::from_str(&call.arguments).unwrap_or_default();
    let mut details = Details { kind: kind(&call.name), summary: call.guess_summary(), ..Details::default() };
    details.refusal = refusal(&result.text).filter(|_| result.is_error);
    match call.name.as_str() {
        _ if details.refusal.is_some() => {}
        "run_shell" if result.is_error => details.exit = exit_code(&result.text).map(Exit::Code),
        "run_shell" => {
            details.exit = Some(Exit::Code(0));
            details.printed_nothing = result.text == "[no output]";
        }
        "run_agent_workflow" => details.report = report(&result.text),
        _ if result.is_error => {}
        "edit_file" => details.diff = diff(&arguments),
        "update_plan" => {
            details.plan = serde_json::from_value(arguments["steps"].clone()).ok();
            if let Some(steps) = &details.plan {
                let done = steps.iter().filter(|step| step.state == StepState::Done).count();
                details.summary = format!("{done}/{}", steps.len());
            }
        }
        _ => {}
    }
    details
}

fn kind(tool: &str) -> ToolKind {
    match tool {
        "read_file" | "list_dir" | "skill" | "recall" => ToolKind::Read,
        "write_file" | "edit_file" => ToolKind::Edit,
        "glob" | "grep" | "find_tools" => ToolKind::Search,
        "run_shell" | "shell_job" => ToolKind::Execute,
        "web_fetch" | "web_search" => ToolKind::Fetch,
        "ask_user" => ToolKind::Ask,
        _ => ToolKind::Other,
    }
}

fn refusal(text: &str) -> Option<Refusal> {
    let rest = text.strip_prefix("Refused: ")?;
    let advice = [". Do not try to get the same effect another way.", ". Follow that note."];
    let reason = advice.iter().find_map(|advice| rest.strip_suffix(advice))?;
    let by = if reason.starts_with("the user said no") { Decider::Person } else { Decider::Gate };
    let note = reason.strip_prefix("the user said no: ").map(str::to_owned);
    Some(Refusal { by, reason: reason.to_owned(), note })
}

fn exit_code(text: &str) -> Option<i32> {
    text.lines().next_back()?.strip_prefix("[exit code ")?.strip_suffix(']')?.parse().ok()
}

fn report(text: &str) -> Option<Report> {
    let (head, markdown) = text.split_once('\n')?;
    Some(Report { data: serde_json::from_str(head).ok().filter(Value::is_object)?, markdown: markdown.to_owned() })
}

/// The log has the two texts of an edit, but not their place in the file, so the hunk's header names no lines.
fn diff(arguments: &Value) -> Option<String> {
    let side = |name: &str| arguments[name].as_str().map(|text| format!("{}\n", text.trim_end()));
    let numbered = unified_diff(&side("old_text")?, &side("new_text")?);
    let mut diff = String::new();
    for line in numbered.lines() {
        diff.push_str(if line.starts_with("@@") { "@@" } else { line });
        diff.push('\n');
    }
    Some(diff)
}
