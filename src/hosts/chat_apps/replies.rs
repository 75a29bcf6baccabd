//! Shows a thread in the chats of those who are in it. A chat gets warnings and how each line ended, but no progress.

use std::sync::Arc;

use super::store::Store;
use crate::conversation::threads::ThreadView;
use crate::conversation::{Conversation, Event, Line, Listener};
use crate::kernel::{EventKind, SessionId, Status};

pub struct Replies {
    pub thread: SessionId,
    pub store: Arc<Store>,
    pub warn: fn(&str),
}

impl ThreadView for Replies {}

impl Listener for Replies {
    fn on_event(&self, conversation: &Conversation, event: Event) {
        match event {
            Event::Run(event) => self.show_run_event(conversation, event.kind),
            Event::Output(output) => output.plain().iter().for_each(|text| self.say(text)),
            Event::Error { text, .. } => self.say(&text),
            Event::Returned { text, notice: Some(notice) } => self.say(&format!("{text}\n{notice}")),
            Event::Moved { to } => {
                if let Err(error) = self.store.reseat(&self.thread, &to) {
                    (self.warn)(&format!("a chat stays in {}: {error:#}", self.thread));
                }
            }
            _ => {}
        }
    }
}

impl Replies {
    fn show_run_event(&self, conversation: &Conversation, event: EventKind) {
        let is_own_command = || matches!(conversation.state().running_line().map(Line::parse), Some(Line::Shell(_)));
        match event {
            EventKind::Warning { text } => self.say(&text),
            EventKind::CheckEnd { text, .. } if is_own_command() => self.say(&text),
            EventKind::RunEnd(outcome) if outcome.status == Status::Cancelled => {
                self.say(self.store.words.get("interrupted"))
            }
            EventKind::RunEnd(outcome) => {
                self.say([outcome.text, outcome.error.unwrap_or_default()].join("\n\n").trim())
            }
            _ => {}
        }
    }

    fn say(&self, text: &str) {
        let chats = self.store.chats(|person| person.thread.as_ref() == Some(&self.thread));
        if let Err(error) = chats.and_then(|chats| self.store.post(&chats, text)) {
            (self.warn)(&format!("an answer in {} did not reach its chat: {error:#}", self.thread));
        }
    }
}
