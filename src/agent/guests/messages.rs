//! Picks out of our conversation what a guest needs: its session id, the new messages and a transcript of the rest.

use std::sync::Arc;

use crate::kernel::{Block, Message, Origin, Part, ToolCall};
use crate::system::text::{head_tokens, tail_tokens};

const TRANSCRIPT_TOKENS: u64 = 20_000;
const TRANSCRIBED_RESULT_TOKENS: u64 = 300;

pub fn guest_session_id(message: &Message) -> Option<&str> {
    let Message::Assistant { blocks } = message else { return None };
    blocks.iter().find_map(|block| {
        let (Block::Text { sealed, .. } | Block::Reasoning { sealed, .. } | Block::Call(ToolCall { sealed, .. })) =
            block;
        sealed["guest_session"].as_str().filter(|id| !id.is_empty())
    })
}

/// A guest learns about its environment by itself, and our notes are about tools that it does not have.
fn is_for_guests(message: &Message) -> bool {
    !matches!(
        message,
        Message::User {
            origin: Origin::Surroundings | Origin::Note | Origin::Instructions | Origin::PlanBegan | Origin::PlanEnded,
            ..
        }
    )
}

pub fn parts_for_guest(new_messages: &[Arc<Message>]) -> impl Iterator<Item = &Part> {
    new_messages.iter().flat_map(|message| match &**message {
        Message::User { parts, .. } if is_for_guests(message) => &parts[..],
        _ => &[],
    })
}

/// Renders the earlier conversation for a guest that has no session of its own to resume.
pub fn transcript(messages: &[Arc<Message>]) -> Part {
    let entries = messages.iter().filter(|message| is_for_guests(message)).map(|message| {
        let max_tokens =
            if matches!(**message, Message::Tool(_)) { TRANSCRIBED_RESULT_TOKENS } else { TRANSCRIPT_TOKENS };
        format!("{}: {}\n", message.speaker(), head_tokens(&message.plain(), max_tokens))
    });
    let whole: String = entries.collect();
    Part::text(format!("<earlier_conversation>\n{}</earlier_conversation>", tail_tokens(&whole, TRANSCRIPT_TOKENS)))
}
