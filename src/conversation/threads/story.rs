//! A stored conversation, and the effects of commands, as the events that a page shows.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::config::Words;
use crate::conversation::commands::{Effect, retell};
use crate::features::workflows::readable;
use crate::kernel::{Block, History, Message, Origin, OwnWork, Part, PlanStep, Status};

const MAX_PREVIEWS: usize = 10;

pub fn event(kind: &str, payload: Value) -> Value {
    json!({"kind": kind, "payload": payload})
}

pub fn events(history: &History) -> Vec<Value> {
    let (mut events, mut calls) = (Vec::new(), HashMap::new());
    for (_, message) in history.transcript() {
        match &**message {
            Message::User { origin: Origin::Person, parts } => {
                events.push(event("user.message", json!({"text": Part::typed(parts)})))
            }
            Message::User { origin: Origin::Runner, parts } => events.extend(own_work(Part::typed(parts))),
            Message::User { .. } => {}
            Message::Assistant { blocks } => {
                calls.extend(Block::calls(blocks).map(|call| (&call.id, call)));
                events.extend(blocks.iter().filter_map(|block| match block {
                    Block::Reasoning { text, .. } => Some(event("reasoning.delta", json!({"text": text}))),
                    _ => None,
                }));
                events.push(event("llm.response", json!({"text": Block::spoken(blocks)})));
            }
            Message::Tool(result) => {
                let Some(call) = calls.remove(&result.call_id) else { continue };
                let (diff, summary) =
                    (retell::edit(&call.arguments).filter(|_| !result.is_error), retell::call(&call.arguments));
                events
                    .push(event("tool.call.start", json!({"call_id": call.id, "tool": call.name, "summary": summary})));
                let end = json!({"call_id": call.id, "tool": call.name, "text": result.text, "is_error": result.is_error, "diff": diff});
                events.push(event("tool.call.end", end));
                let plan = serde_json::from_str::<Plan>(&call.arguments).ok();
                let plan = plan.filter(|_| call.name == "update_plan" && !result.is_error);
                events.extend(plan.map(|plan| event("plan.update", json!({"steps": plan.steps}))));
            }
        }
    }
    events
}

#[derive(Deserialize)]
struct Plan {
    steps: Vec<PlanStep>,
}

fn own_work(news: &str) -> Vec<Value> {
    match OwnWork::told_in(news) {
        Some(OwnWork::Command { line, output }) => vec![
            event("check.start", json!({"command": line})),
            event("check.end", json!({"command": line, "passed": !retell::has_failed(output), "text": output})),
        ],
        Some(OwnWork::Call { result }) => vec![event("effect", json!({"type": "markdown", "text": readable(result)}))],
        None => Vec::new(),
    }
}

/// What went wrong, if the line ran and that did not end well.
pub fn failure(effect: &Effect, words: Words) -> Option<String> {
    match effect {
        Effect::Ran(outcome) if outcome.status != Status::Cancelled => {
            Some(retell::notice(outcome.error.as_ref()?, words))
        }
        _ => None,
    }
}

pub fn effects(effect: &Effect) -> Vec<Value> {
    vec![match effect {
        Effect::Ran(_) | Effect::Quit => return Vec::new(),
        Effect::Several(all) => return all.iter().flat_map(effects).collect(),
        Effect::Text(text) | Effect::Opened { notice: text, .. } => json!({"type": "text", "text": text}),
        Effect::Markdown(text) => json!({"type": "markdown", "text": text}),
        Effect::Copy(text) => json!({"type": "copy", "text": text}),
        Effect::Diffs(diffs) => json!({"type": "diffs", "diffs": diffs}),
        Effect::Draft { notice, text } => json!({"type": "draft", "text": notice, "draft": text}),
        Effect::Pick(menu) => {
            let items = menu.items.iter().enumerate().map(|(index, item)| {
                let preview = menu.preview.as_ref().filter(|_| index < MAX_PREVIEWS).map(|preview| preview(&item.value));
                json!({"line": format!("/{} {}", menu.command, item.value), "label": item.label, "detail": item.detail, "preview": preview})
            });
            json!({"type": "menu", "text": menu.title, "items": items.collect::<Vec<_>>()})
        }
    }]
}
