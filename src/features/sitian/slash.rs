//! `/sitian`: choose a work item, start on it, or dismiss it.

use std::collections::HashMap;

use anyhow::anyhow;

use super::observer;
use crate::agent::Agent;
use crate::config::Words;
use crate::conversation::commands::{Effect, ensure_no_typo};
use crate::conversation::{Item, Menu, first_word};
use crate::features::sitian::{Files, Scope, State, WorkItem, dismiss, summary};
use crate::kernel::Part;

const EVIDENCE: &str = include_str!("../../../config/prompts/sitian-evidence.md");

pub async fn sitian(agent: &mut Agent, argument: &str) -> anyhow::Result<Effect> {
    let files = Files::new(agent.config())?;
    let words = agent.config().words();
    ensure_no_typo("sitian", argument, &["dismiss"], words)?;

    let state = observer::scan(agent.config(), &files, Scope::All).await?.state;
    match first_word(argument) {
        ("" | "dismiss", "") if state.open().next().is_none() => Ok(Effect::text(summary(&state, words))),
        ("", _) => Ok(Effect::menu(menu(&state, words.get("sitian.pick"), ""))),
        ("dismiss", "") => Ok(Effect::menu(menu(&state, words.get("sitian.pick_dismiss"), "dismiss "))),
        ("dismiss", id) => {
            let item = dismiss(agent.config(), &files, id)?;
            Ok(Effect::text(words.fill("sitian.dismissed", &[&item.title])))
        }
        (id, instructions) => {
            let item = state.item(id).ok_or_else(|| anyhow!(words.fill("sitian.unknown", &[&id])))?;
            Ok(Effect::Ran(agent.run(start_message(item, instructions, words)).await))
        }
    }
}

/// The first part counts as the person's own words, so nothing that was observed goes into it.
fn start_message(item: &WorkItem, instructions: &str, words: Words) -> Vec<Part> {
    let asked = words.fill("sitian.start", &[&item.id, &item.next_actions.concat(), &instructions]);
    vec![Part::text(asked.trim_end()), Part::text(format!("{EVIDENCE}\n{:#}", serde_json::json!(item.finding)))]
}

fn menu(state: &State, title: &str, verb: &str) -> Menu {
    let value = |item: &WorkItem| format!("{verb}{}", item.id);
    let evidence: HashMap<String, String> =
        state.open().map(|item| (value(item), item.finding.evidence.join("\n"))).collect();
    let items = state.open().map(|item| Item {
        value: value(item),
        label: item.title.clone(),
        detail: item.next_actions.concat(),
    });
    Menu {
        title: title.to_owned(),
        command: "sitian",
        items: items.collect(),
        current: None,
        preview: Some(Box::new(move |value| evidence.get(value).cloned().unwrap_or_default())),
    }
}
