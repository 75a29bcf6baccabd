//! Chooses the messages of a session that a review reads.

use crate::kernel::{History, Message, Origin, Part};
use crate::system::text::{estimate_tokens, head_tokens};

const MAX_WINDOW_TOKENS: u64 = 12_000;
const MAX_USER_MESSAGE_TOKENS: u64 = 1000;
const MAX_OTHER_MESSAGE_TOKENS: u64 = 300;

/// The part of a session that a review reads.
pub struct Window {
    /// The oldest message comes first.
    pub messages: Vec<Excerpt>,
}

/// The start of one message.
pub struct Excerpt {
    pub seq: u64,
    pub speaker: &'static str,
    /// For a user's message, this holds only what they typed.
    pub text: String,
}

impl Window {
    /// Takes the latest messages after `seq`. If not all of them fit, the user's own have priority.
    pub fn after(history: &History, seq: u64, max_messages: u32, model_window: u64) -> Self {
        let mut messages = Vec::new();
        // Entry 0 stands in for a missing tool result, and may appear anywhere.
        for (seq, message) in history.transcript().rev().take_while(|(at, _)| *at > seq || *at == 0) {
            let text = match &**message {
                Message::User { origin: Origin::Person, parts } => {
                    head_tokens(Part::typed(parts), MAX_USER_MESSAGE_TOKENS).to_owned()
                }
                Message::User { .. } => continue,
                _ => head_tokens(&message.plain(), MAX_OTHER_MESSAGE_TOKENS).to_owned(),
            };
            messages.push(Excerpt { seq, speaker: message.speaker(), text });
        }

        messages.sort_by_key(|message| message.speaker != "user");
        messages.truncate(max_messages as usize);
        let mut tokens_left = MAX_WINDOW_TOKENS.min(model_window / 2);
        messages.retain(|message| {
            let tokens = estimate_tokens(message.text.as_bytes());
            let fits = tokens <= tokens_left;
            if fits {
                tokens_left -= tokens;
            }
            fits
        });

        messages.sort_by_key(|message| message.seq);
        Self { messages }
    }

    pub fn is_empty(&self) -> bool {
        self.messages.is_empty()
    }
}
