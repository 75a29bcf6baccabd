//! Takes an agent's events into its thread's feed, and its questions to the board.

use std::sync::{Arc, Mutex, PoisonError};

use serde_json::json;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::{Thread, Threads, story};
use crate::conversation::commands::{Line, retell};
use crate::kernel::{Command, Event, EventKind, EventSink, Question, Reply};
use crate::system::text::headline;

pub struct Sink {
    threads: Arc<Threads>,
    thread: Arc<Thread>,
    /// The question that is on the board, until this is dropped.
    asking: Mutex<Option<(u64, DropGuard)>>,
}

impl EventSink for Sink {
    fn emit(&self, event: &Event) {
        let (thread, mut asking) = (&self.thread, self.asking.lock().unwrap_or_else(PoisonError::into_inner));
        asking.take_if(|(id, _)| !thread.control.is_asking(*id));
        match &event.kind {
            EventKind::Question { id, question } => return *asking = self.ask(*id, question, event),
            EventKind::Warning { text } => {
                let text = retell::notice(text, self.threads.config.words());
                self.threads.listener.iter().for_each(|listener| listener.say(&thread.id, &text));
                let kind = EventKind::Warning { text };
                return thread.tell(&Event { kind, ..event.clone() });
            }
            EventKind::TurnStart { next_seq } => thread.state().feed.settle(Some(*next_seq)),
            EventKind::Usage(spend) => thread.state().summary.iter_mut().for_each(|summary| summary.count(spend)),
            EventKind::CheckEnd { text, .. }
                if matches!(thread.current_line().as_deref().map(Line::parse), Some(Line::Shell(_))) =>
            {
                self.threads.listener.iter().for_each(|listener| listener.say(&thread.id, text))
            }
            _ => {}
        }
        thread.tell(event);
        if matches!(event.kind, EventKind::Usage(_)) {
            thread.tell_state();
        }
        if matches!(event.kind, EventKind::UserMessage { .. }) {
            let (unheard, mut state) = (thread.control.steering().len(), thread.state());
            let heard = state.steering.len().saturating_sub(unheard);
            state.steering.drain(..heard).for_each(|job| self.threads.queue.finish(&job));
            drop(state);
            thread.tell_state();
            self.threads.changed.send_replace(());
        }
    }
}

impl Sink {
    pub fn new(threads: Arc<Threads>, thread: Arc<Thread>) -> Self {
        Self { threads, thread, asking: Mutex::default() }
    }

    fn ask(&self, id: u64, question: &Question, event: &Event) -> Option<(u64, DropGuard)> {
        let (threads, thread) = (self.threads.clone(), self.thread.clone());
        let title = headline(&thread.current_line().unwrap_or_default(), 80);
        let pending = threads.board.post(&thread.id, &title, question.clone()).inspect_err(|error| {
            thread.tell(&story::event("warning", json!({"text": format!("cannot put a question to you: {error}")})));
            thread.control.send(Command::Answer { id, reply: Reply::Nobody });
        });
        let (pending, mut shown, withdrawn) = (pending.ok()?, json!(event), CancellationToken::new());
        shown["payload"]["id"] = pending.id.as_str().into();
        thread.tell(&shown);
        threads.changed.send_replace(());
        let guard = withdrawn.clone().drop_guard();
        tokio::spawn(async move {
            if let Some(reply) = withdrawn.run_until_cancelled(pending.reply()).await {
                thread.control.send(Command::Answer { id, reply });
            }
            drop(pending);
            threads.changed.send_replace(());
        });
        Some((id, guard))
    }
}
