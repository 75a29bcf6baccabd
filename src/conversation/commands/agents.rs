//! `/agents`: the tree of children, one child's conversation, and cancelling one.

use super::retell::{self, tree};
use super::{Effect, first_word};
use crate::agent::Summary;
use crate::config::Words;
use crate::kernel::{Block, History, Message};
use crate::system::text::{clip, headline};

const LISTED: usize = 40;
const SHOWN_BYTES: usize = 4000;

pub fn agents(summary: &Summary, argument: &str, words: Words) -> Effect {
    let registry = &summary.extensions.registry;
    let (verb, name) = Some(first_word(argument))
        .filter(|(verb, name)| ["open", "cancel"].contains(verb) && !name.is_empty())
        .unwrap_or(("open", argument));
    let children = registry.all();
    Effect::Text(match registry.named(name) {
        None if children.is_empty() => words.get("agents.none").to_owned(),
        None => format!(
            "{}\n{}",
            tree(&children[children.len().saturating_sub(LISTED)..], words).join("\n"),
            words.get("agents.hint")
        ),
        Some(child) if verb == "cancel" && !child.has_ended() => {
            registry.cancel(child.id);
            words.fill("agents.cancelled", &[&child.id, &child.name])
        }
        Some(child) => {
            let history =
                History::new(summary.store.read(&child.session_id).map(|log| log.entries).unwrap_or_default());
            // A call that is still running has no entry for its result.
            let said = history.transcript().filter(|(seq, _)| *seq > 0).flat_map(|(_, message)| shown(message));
            let head = format!("{} · {}", tree(std::slice::from_ref(&child), words).concat(), child.session_id);
            return Effect::Several([Effect::Text(head)].into_iter().chain(said).collect());
        }
    })
}

fn shown(message: &Message) -> Vec<Effect> {
    match message {
        Message::Tool(result) => vec![Effect::Text(format!("  {}", headline(retell::result(&result.text), 200)))],
        Message::User { .. } => {
            vec![Effect::Text(format!("{}: {}", message.speaker(), clip(&message.plain(), SHOWN_BYTES)))]
        }
        Message::Assistant { blocks } => {
            let spoken = Some(Block::spoken(blocks)).filter(|text| !text.trim().is_empty());
            let calls = Block::calls(blocks).map(|call| format!("• {} {}", call.name, headline(&call.arguments, 200)));
            let spoken = spoken.map(|text| Effect::Markdown(clip(&text, SHOWN_BYTES).to_owned()));
            spoken.into_iter().chain(calls.map(Effect::Text)).collect()
        }
    }
}
