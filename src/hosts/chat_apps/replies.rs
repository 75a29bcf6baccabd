//! Shows a thread in the chats of the users who are in it. A chat gets warnings and how each line ended, but no
//! progress.

use std::sync::Arc;

use super::store::Store;
use crate::agent::proof::receipt_text;
use crate::conversation::threads::ThreadView;
use crate::conversation::{Conversation, Event, Listener};
use crate::kernel::{CheckPurpose, EventKind, SessionId, Status};

pub struct Replies {
    pub thread: SessionId,
    pub store: Arc<Store>,
    pub warn: fn(&str),
}

impl ThreadView for Replies {}

impl Listener for Replies {
    fn on_event(&self, _: &Conversation, event: Event) {
        match event {
            Event::Run(event) => self.show_run_event(event.kind),
            Event::Output(output) => {
                if let Some(text) = &output.plain() {
                    self.send_text(text);
                }
            }
            Event::Error { text, .. } => self.send_text(&text),
            Event::Returned { text, notice: Some(notice) } => self.send_text(&format!("{text}\n{notice}")),
            Event::Moved { to } => {
                if let Err(error) = self.store.move_users(&self.thread, &to) {
                    (self.warn)(&format!("a chat stays in {}: {error:#}", self.thread));
                }
            }
            _ => {}
        }
    }
}

impl Replies {
    fn show_run_event(&self, event: EventKind) {
        match event {
            EventKind::Warning { text } => self.send_text(&text),
            EventKind::CheckEnd { text, purpose: CheckPurpose::User, .. } => self.send_text(&text),
            EventKind::RunEnd(outcome) => {
                let words = self.store.words;
                let text = if outcome.status == Status::Cancelled {
                    words.get("interrupted").to_owned()
                } else {
                    outcome.text
                };
                let receipt = outcome.receipt.map(|receipt| receipt_text(&receipt, words));
                let parts: Vec<String> = [text].into_iter().chain(receipt).chain(outcome.error).collect();
                self.send_text(parts.join("\n\n").trim())
            }
            _ => {}
        }
    }

    fn send_text(&self, text: &str) {
        let chats = self.store.chats(|user| user.thread.as_ref() == Some(&self.thread));
        if let Err(error) = chats.and_then(|chats| self.store.post(&chats, text)) {
            (self.warn)(&format!("an answer in {} did not reach its chat: {error:#}", self.thread));
        }
    }
}
