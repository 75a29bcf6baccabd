//! Shows a thread to pages: a snapshot of what is stored, and then a feed of the live events.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde::Serialize;
use serde_json::{Value, json};
use tokio::sync::watch;

use super::feed::{Cursor, Feed};
use super::wire::{self, ThreadEvent, ThreadState};
use crate::conversation::threads::{self, ThreadView};
use crate::conversation::{Conversation, Event, Listener, replay};
use crate::kernel::{self, EventKind};

pub type Threads = threads::Threads<WebView>;
pub type ApiState = axum::extract::State<Arc<Threads>>;
pub type Thread = threads::Thread<WebView>;

#[derive(Default)]
pub struct WebView {
    /// Changes with each event.
    pub news: watch::Sender<()>,
    shown: Mutex<Shown>,
}

#[derive(Default)]
struct Shown {
    feed: Feed,
    /// Where the log ended when a reader last saw its end.
    next_seq: Option<u64>,
}

/// A thread as it is now. The feed goes on from `cursor`.
#[derive(Serialize)]
pub struct Snapshot {
    id: kernel::SessionId,
    state: ThreadState,
    /// How many events come before `events`.
    earlier: usize,
    events: Vec<Value>,
    cursor: String,
}

impl WebView {
    fn shown(&self) -> MutexGuard<'_, Shown> {
        self.shown.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn push(&self, event: &impl Serialize) {
        self.shown().feed.push(serde_json::to_string(event).unwrap_or_default());
        self.news.send_replace(());
    }

    fn push_state(&self, conversation: &Conversation) {
        let state = ThreadState::from(&*conversation.state());
        self.push(&ThreadEvent::State(state));
    }

    /// `None` if the reader has to start again from a snapshot.
    pub fn events_after(&self, cursor: Cursor) -> Option<Vec<(Cursor, Arc<str>)>> {
        self.shown().feed.after(cursor)
    }
}

impl Listener for WebView {
    fn on_event(&self, conversation: &Conversation, event: Event) {
        match event {
            Event::Started { next_seq } => {
                // A terminal has added turns, which the readers lack.
                if self.shown().next_seq.is_some_and(|shown| shown != next_seq) {
                    self.push(&ThreadEvent::Resync {});
                }
                self.shown().feed.settle(Some(next_seq));
                self.push_state(conversation);
            }
            Event::Finished { next_seq, .. } => {
                self.push_state(conversation);
                let mut shown = self.shown();
                shown.next_seq = next_seq;
                shown.feed.settle(None);
            }
            Event::StateChanged => {
                self.push_state(conversation);
                // A reader who comes later gets this state in the snapshot, and needs no event for it.
                if !conversation.state().is_busy() {
                    self.shown().feed.settle(None);
                }
            }
            event => {
                if let Event::Run(kernel::Event { kind: EventKind::TurnStart { next_seq }, .. }) = event {
                    self.shown().feed.settle(Some(next_seq));
                }
                wire::encode(event).iter().for_each(|value| self.push(value));
            }
        }
    }
}

impl ThreadView for WebView {
    fn on_question(&self, board_id: &str, event: &kernel::Event) {
        let mut value = json!(event);
        value["payload"]["id"] = board_id.into();
        self.push(&value);
    }

    fn is_watched(&self) -> bool {
        self.news.receiver_count() > 0
    }
}

/// The thread's state, and the last `limit` events of what it has stored.
pub async fn snapshot(threads: &Threads, thread: &Thread, limit: usize) -> anyhow::Result<Snapshot> {
    let view = &thread.view;
    thread.conversation.current_choices()?;
    loop {
        // Read later, the state could say that a run has ended whose end is not among the events.
        let state = ThreadState::from(&*thread.conversation.state());
        let mark = view.shown().feed.mark;
        let (store, id) = (threads.store.clone(), thread.id.clone());
        let read = move || {
            let mut entries = store.borrow(&id)?.1.entries;
            entries.retain(|entry| mark.next_seq.is_none_or(|end| entry.seq < end));
            anyhow::Ok((stored_events(&entries), entries.last().map_or(1, |last| last.seq + 1)))
        };
        let (mut events, next_seq) = tokio::task::spawn_blocking(read).await??;
        // Without a bound on the entries, a run that has begun meanwhile would be shown twice.
        if mark.next_seq.is_none() && view.shown().feed.mark != mark {
            continue;
        }
        let seen_before = view.shown().next_seq.replace(next_seq);
        // A terminal has added turns, which earlier readers lack.
        if mark.next_seq.is_none() && seen_before.is_some_and(|seen| seen != next_seq) {
            view.push(&ThreadEvent::Resync {});
            view.shown().feed.settle(None);
            continue;
        }
        let earlier = events.drain(..events.len().saturating_sub(limit)).count();
        return Ok(Snapshot { id: thread.id.clone(), state, earlier, events, cursor: mark.cursor.to_string() });
    }
}

fn stored_events(entries: &[kernel::Entry]) -> Vec<Value> {
    // A page takes the whole text from `llm.response`, so the same text as a delta would only double the size.
    let is_delta =
        |event: &Event| matches!(event, Event::Run(kernel::Event { kind: EventKind::ContentDelta { .. }, .. }));
    replay::events(entries).into_iter().filter(|event| !is_delta(event)).flat_map(wire::encode).collect()
}
