//! `/agents`: the tree of sub-agents, the conversation of one, and cancelling one.

use crate::agent::AgentState;
use crate::agent::children::tree;
use crate::conversation::{Output, first_word};
use crate::kernel::{Block, ChildState, History, Message};
use crate::system::text::{clip, headline};

const LISTED: usize = 40;
const SHOWN_BYTES: usize = 4000;

pub fn agents(state: &AgentState, argument: &str) -> Vec<Output> {
    let words = state.words;
    let registry = &state.resources.children;
    let (verb, name) = match first_word(argument) {
        (verb @ ("open" | "cancel"), name) if !name.is_empty() => (verb, name),
        _ => ("open", argument),
    };
    let children = registry.all();
    let text = match registry.named(name) {
        None if children.is_empty() => words.get("agents.none").to_owned(),
        None => {
            let latest = &children[children.len().saturating_sub(LISTED)..];
            format!("{}\n{}", tree(latest, words).join("\n"), words.get("agents.hint"))
        }
        Some(child) if verb == "cancel" && !child.has_ended() => {
            registry.cancel(child.id);
            words.fill("agents.cancelled", &[&child.id, &child.name])
        }
        Some(child) => return conversation_of(&child, state),
    };
    vec![Output::Text(text)]
}

fn conversation_of(child: &ChildState, state: &AgentState) -> Vec<Output> {
    let entries = state.store.read(&child.session_id).map(|log| log.entries).unwrap_or_default();
    let heading = format!("{} · {}", tree(std::slice::from_ref(child), state.words).concat(), child.session_id);
    let mut outputs = vec![Output::Text(heading)];
    // A call that is still running has no entry for its result.
    for (_, message) in History::new(&entries).transcript().filter(|(seq, _)| *seq > 0) {
        match &**message {
            Message::Tool(result) => {
                outputs.push(Output::Text(format!("  {}", headline(result.details.text_for_user(&result.text), 200))));
            }
            Message::User { .. } => {
                outputs.push(Output::Text(format!("{}: {}", message.speaker(), clip(&message.plain(), SHOWN_BYTES))));
            }
            Message::Assistant { blocks } => {
                let spoken = Block::text_of(blocks);
                if !spoken.trim().is_empty() {
                    outputs.push(Output::Markdown(clip(&spoken, SHOWN_BYTES).to_owned()));
                }
                let calls =
                    Block::calls(blocks).map(|call| format!("• {} {}", call.name, headline(&call.arguments, 200)));
                outputs.extend(calls.map(Output::Text));
            }
        }
    }
    outputs
}
