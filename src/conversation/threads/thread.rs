//! One thread: the lines that wait, what its readers are told, and what a person can do to it.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::ensure;
use serde_json::{Value, json};
use tokio::sync::{Notify, watch};
use tokio_util::sync::CancellationToken;

use super::feed::{Cursor, Feed};
use super::{Choices, Threads, Unavailable, story};
use crate::agent::Summary;
use crate::config::{Config, ConfigError};
use crate::conversation::commands::{self, Line, mentions};
use crate::features::cluster::Job;
use crate::kernel::{Command, Control, History, SessionId};

const MAX_WAITING: usize = 50;

pub struct Thread {
    pub id: SessionId,
    /// Changes with each event.
    pub news: watch::Sender<()>,
    /// Fires when it is deleted, or the host stops.
    pub closed: CancellationToken,
    pub(super) control: Control,
    pub(super) has_work: Notify,
    state: Mutex<State>,
}

pub(super) struct State {
    pub feed: Feed,
    pub choices: Choices,
    pub running: Option<Job>,
    pub waiting: VecDeque<Job>,
    /// Handed to the run, which has not stored them yet.
    pub steering: VecDeque<Job>,
    pub summary: Option<Summary>,
    /// Why the last line failed.
    pub error: Option<String>,
    /// Where the log ended when a reader last saw its end.
    pub shown_seq: Option<u64>,
}

impl Thread {
    pub(super) fn new(id: SessionId, choices: Choices) -> Self {
        let state = State {
            feed: Feed::new(),
            choices,
            running: None,
            waiting: VecDeque::new(),
            steering: VecDeque::new(),
            summary: None,
            error: None,
            shown_seq: None,
        };
        let (news, closed) = (watch::Sender::new(()), CancellationToken::new());
        Self { id, news, closed, control: Control::default(), has_work: Notify::new(), state: state.into() }
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn tell(&self, event: &impl serde::Serialize) {
        self.state().feed.push(serde_json::to_string(event).unwrap_or_default());
        self.news.send_replace(());
    }

    pub(super) fn tell_state(&self) {
        self.tell(&story::event("thread.state", self.describe()));
    }

    fn describe(&self) -> Value {
        let State { choices, running, waiting, steering, summary, error, .. } = &*self.state();
        let lines: Vec<&str> = steering.iter().chain(waiting).map(|job| job.line.as_str()).collect();
        json!({
            "busy": running.is_some() || !waiting.is_empty(),
            "waiting": lines,
            "choices": choices,
            "error": error,
            "context_percent": summary.as_ref().map(Summary::context_percent),
            "cost": summary.as_ref().map(|summary| summary.spent.money()),
        })
    }

    pub fn current_line(&self) -> Option<String> {
        let state = self.state();
        state.running.iter().chain(&state.waiting).next().map(|job| job.line.clone())
    }

    /// Another host of this home may have changed them.
    pub(super) fn current_choices(&self, threads: &Threads) -> anyhow::Result<Choices> {
        let (stored, mut state) = (threads.choices(&self.id)?, self.state());
        stored.into_iter().for_each(|stored| state.choices = stored);
        Ok(state.choices.clone())
    }

    pub fn config(&self, threads: &Threads) -> Result<Config, ConfigError> {
        let choices = self.state().choices.clone();
        choices.load(&threads.config)
    }

    /// `None` if the reader has to start again from [`Self::snapshot`].
    pub fn events_after(&self, cursor: Cursor) -> Option<Vec<(Cursor, Arc<str>)>> {
        self.state().feed.after(cursor)
    }

    /// Its state, the last `limit` events of its stored story, and the cursor from which the feed goes on.
    pub async fn snapshot(&self, threads: &Threads, limit: usize) -> anyhow::Result<Value> {
        self.current_choices(threads)?;
        loop {
            // Read later, it could say that a run has ended whose end is not among the events.
            let state = self.describe();
            let (mark, store, id) = (self.state().feed.mark, threads.store.clone(), self.id.clone());
            let read = move || {
                let mut entries = store.borrow(&id)?.1.entries;
                entries.retain(|entry| mark.next_seq.is_none_or(|end| entry.seq < end));
                let history = History::new(entries);
                anyhow::Ok((story::events(&history), history.next_seq()))
            };
            let (mut events, next_seq) = tokio::task::spawn_blocking(read).await??;
            // Without a bound, a run that has begun meanwhile would be told twice.
            if mark.next_seq.is_some() || self.state().feed.mark == mark {
                let shown = self.state().shown_seq.replace(next_seq);
                // The terminal has added turns, which earlier readers lack.
                if mark.next_seq.is_none() && shown.is_some_and(|shown| shown != next_seq) {
                    self.tell(&story::event("resync", json!({})));
                    self.state().feed.settle(None);
                    continue;
                }
                let earlier = events.drain(..events.len().saturating_sub(limit)).count();
                let cursor = mark.cursor.to_string();
                return Ok(
                    json!({"id": self.id, "state": state, "earlier": earlier, "events": events, "cursor": cursor}),
                );
            }
        }
    }

    /// The mode holds at once, and the rest from the next line.
    pub fn choose(&self, threads: &Threads, new: Choices) -> anyhow::Result<()> {
        let (has_preset, choices) = (new.preset.is_some(), new.over(self.current_choices(threads)?));
        let config = choices.load(&threads.config)?;
        has_preset.then(|| config.model()).transpose()?;
        self.keep(threads, choices.clone())?;
        if let (Some(mode), Some(summary)) = (choices.approval, &self.state().summary) {
            summary.approval.set(mode);
        }
        self.tell_state();
        Some(self.state()).filter(|state| state.running.is_none()).iter_mut().for_each(|state| state.feed.settle(None));
        Ok(())
    }

    pub(super) fn keep(&self, threads: &Threads, choices: Choices) -> anyhow::Result<()> {
        threads.queue.choose(&self.id, &serde_json::to_string(&choices)?)?;
        self.state().choices = choices;
        Ok(())
    }

    /// Acts on a line now if it can, steers the run with it if it is a message, or else queues it.
    /// Once this returns, a crash cannot lose it.
    pub async fn submit(&self, threads: &Threads, line: &str) -> anyhow::Result<()> {
        let (line, words) = (threads.config.redactor().redact(line.trim_end().to_owned()), threads.config.words());
        ensure!(!line.is_empty(), ConfigError("the message is empty. Say something.".to_owned()));
        let is_message = matches!(Line::parse(&line), Line::Message);
        if is_message {
            threads.readiness().await?;
        }
        ensure!(!self.closed.is_cancelled(), Unavailable("the thread was closed meanwhile. Open it again.".to_owned()));
        let (summary, count) = {
            let state = self.state();
            (state.summary.clone().filter(|_| state.running.is_some()), state.waiting.len() + state.steering.len())
        };
        if let Some(effect) = summary.as_ref().and_then(|summary| commands::without_agent(&line, summary, words)) {
            story::effects(&effect).into_iter().for_each(|effect| self.tell(&story::event("effect", effect)));
            threads
                .listener
                .iter()
                .zip([effect])
                .for_each(|(listener, effect)| listener.say(&self.id, &effect.plain()));
            return Ok(());
        }
        ensure!(
            count < MAX_WAITING,
            Unavailable(format!("{MAX_WAITING} lines are waiting here. Let the agent catch up."))
        );
        // It must not overtake a line that waits.
        let may_steer = is_message && self.state().waiting.is_empty();
        let steers = summary.filter(|summary| may_steer && !mentions::is_slow(&summary.attacher, &line));
        let message =
            steers.map(|it| mentions::message(&it.attacher, &line, words, &Default::default())).transpose()?;
        let job = threads.queue.add(&self.id, line)?;
        match message {
            Some((message, _)) => {
                self.state().steering.push_back(job);
                self.control.send(Command::Steer(message));
            }
            None => self.enqueue(job),
        }
        self.tell_state();
        threads.changed.send_replace(());
        Ok(())
    }

    pub(super) fn enqueue(&self, job: Job) {
        self.state().waiting.push_back(job);
        self.has_work.notify_one();
    }

    /// Stops the run, and gives back the lines that were waiting.
    pub fn interrupt(&self, threads: &Threads) -> Vec<String> {
        let (unheard, mut state) = (self.control.take_steering().len(), self.state());
        let heard = state.steering.len().saturating_sub(unheard);
        let mut taken = state.steering.split_off(heard);
        taken.append(&mut state.waiting);
        if state.running.is_some() {
            self.control.send(Command::Interrupt);
        }
        drop(state);
        self.tell_state();
        taken.iter().for_each(|job| threads.queue.finish(job));
        taken.into_iter().map(|job| job.line).collect()
    }
}
