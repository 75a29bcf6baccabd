//! Shows a thread to pages: a snapshot of what is stored, and then a feed of the live events.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde::Serialize;
use tokio::sync::watch;

use super::feed::{Cursor, Feed};
use super::wire::{self, HostEvent, ThreadEvent, ThreadState};
use crate::conversation::threads::{self, ThreadView};
use crate::conversation::{Conversation, Event, Listener, replay};
use crate::kernel::{self, EventKind};

pub type Threads = threads::Threads<WebView>;
pub type ApiState = axum::extract::State<Arc<Threads>>;
pub type Thread = threads::Thread<WebView>;

#[derive(Default)]
pub struct WebView {
    /// Signals each new event to the readers.
    pub changed: watch::Sender<()>,
    /// Held while a message is being taken, so that a second copy of it waits to learn whether the first was.
    pub submitting: tokio::sync::Mutex<()>,
    state: Mutex<ViewState>,
}

#[derive(Default)]
struct ViewState {
    feed: Feed,
    /// Where the log ended when a reader last saw its end.
    next_seq: Option<u64>,
}

/// A thread as it is now. The feed goes on from `cursor`.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Snapshot {
    id: kernel::SessionId,
    state: ThreadState,
    /// How many earlier events are left out of `events`.
    earlier: usize,
    events: Vec<ThreadEvent>,
    cursor: String,
}

impl WebView {
    fn lock(&self) -> MutexGuard<'_, ViewState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn push(&self, event: &impl Serialize) {
        self.lock().feed.push(serde_json::to_string(event).unwrap_or_default());
        self.changed.send_replace(());
    }

    fn push_state(&self, conversation: &Conversation) {
        let state = ThreadState::from(&*conversation.state());
        self.push(&HostEvent::State(state));
    }

    /// Returns `None` if the reader has to start again from a snapshot.
    pub fn events_after(&self, cursor: Cursor) -> Option<Vec<(Cursor, Arc<str>)>> {
        self.lock().feed.after(cursor)
    }
}

impl Listener for WebView {
    fn on_event(&self, conversation: &Conversation, event: Event) {
        match event {
            Event::Started { next_seq } => {
                // A terminal has added turns, which the readers lack.
                if self.lock().next_seq.is_some_and(|seen| seen != next_seq) {
                    self.push(&HostEvent::Resync {});
                }
                self.lock().feed.mark_stored(Some(next_seq));
                self.push_state(conversation);
            }
            Event::Finished { next_seq, .. } => {
                self.push_state(conversation);
                let mut state = self.lock();
                state.next_seq = next_seq;
                state.feed.mark_stored(None);
            }
            Event::StateChanged => {
                self.push_state(conversation);
                // A reader who comes later gets this state in the snapshot, and needs no event for it.
                if !conversation.state().is_busy() {
                    self.lock().feed.mark_stored(None);
                }
            }
            event => {
                if let Event::Run(kernel::Event { kind: EventKind::TurnStart { next_seq }, .. }) = event {
                    self.lock().feed.mark_stored(Some(next_seq));
                }
                for encoded in wire::encode(event) {
                    self.push(&encoded);
                }
            }
        }
    }
}

impl ThreadView for WebView {
    fn on_question(&self, board_id: &str, event: &kernel::Event) {
        if let Some(question) = wire::encode_question(board_id, event) {
            self.push(&question);
        }
    }

    fn is_watched(&self) -> bool {
        self.changed.receiver_count() > 0
    }
}

/// The thread's state, and the last `limit` events of what it has stored.
pub async fn snapshot(threads: &Threads, thread: &Thread, limit: usize) -> anyhow::Result<Snapshot> {
    let view = &thread.view;
    thread.conversation.current_choices()?;
    loop {
        // The state is read first. Otherwise it could say that a run has ended whose end is not among the events.
        let state = ThreadState::from(&*thread.conversation.state());
        let mark = view.lock().feed.mark;
        let store = threads.store.clone();
        let id = thread.id.clone();
        let read = move || {
            let mut entries = store.open_read_only(&id)?.1.entries;
            entries.retain(|entry| mark.next_seq.is_none_or(|end| entry.seq < end));
            // While a job runs, its own events show the calls that wait for an answer.
            let replay = if mark.next_seq.is_some() { replay::events } else { replay::all_events };
            anyhow::Ok((for_page(replay(&entries)), entries.last().map_or(1, |last| last.seq + 1)))
        };
        let (mut events, next_seq) = tokio::task::spawn_blocking(read).await??;
        // Without a bound on the entries, a run that has begun meanwhile would be shown twice.
        if mark.next_seq.is_none() && view.lock().feed.mark != mark {
            continue;
        }
        let seen_before = view.lock().next_seq.replace(next_seq);
        // A terminal has added turns, which earlier readers lack.
        if mark.next_seq.is_none() && seen_before.is_some_and(|seen| seen != next_seq) {
            view.push(&HostEvent::Resync {});
            view.lock().feed.mark_stored(None);
            continue;
        }
        let earlier = events.drain(..events.len().saturating_sub(limit)).count();
        return Ok(Snapshot { id: thread.id.clone(), state, earlier, events, cursor: mark.cursor.to_string() });
    }
}

fn for_page(replayed: Vec<Event>) -> Vec<ThreadEvent> {
    // A page takes the whole text from `llm.response`, so the same text as a delta would only double the size.
    let is_delta =
        |event: &Event| matches!(event, Event::Run(kernel::Event { kind: EventKind::ContentDelta { .. }, .. }));
    replayed.into_iter().filter(|event| !is_delta(event)).flat_map(wire::encode).collect()
}
