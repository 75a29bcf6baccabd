//! Makes a [`Parent`] from a run, and the Runner of a sub-agent from that.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::{Halt, Journal, ModelState, Run, Runner};
use crate::kernel::{Entry, History, Message, Origin, Parent, Part, Parts, Record, Session, SessionError};

/// A judging model reads no more than this many of the user's requests.
const MAX_REQUESTS: usize = 5;

impl Parent {
    /// A Runner whose runs count as this one's. A fork starts with the same requests, byte for byte.
    pub async fn child(
        &self,
        parts: Parts,
        session: Box<dyn Session>,
        cancel: CancellationToken,
        is_fork: bool,
    ) -> Result<Runner, SessionError> {
        let workspace = parts.system_prompt.workspace.clone();
        let child_of = Some(self.session_id.to_string());
        let mut journal = Journal { session, history: History::default() };
        journal.record(Record::Start { workspace, child_of }).await?;

        if is_fork {
            journal.record(Record::Epoch(self.epoch.clone())).await?;
            // The answer that started the child has no results yet.
            let end = self.messages.iter().rposition(|message| matches!(**message, Message::Assistant { .. }));
            for message in &self.messages[..end.unwrap_or(self.messages.len())] {
                journal.record(Record::Message(message.clone())).await?;
            }
        }

        let control = self.control.for_child(cancel);
        Ok(Runner { parts, journal, control, models: ModelState::default(), parent: Some(self.clone()) })
    }

    /// A child that has the whole conversation and a system prompt of its own, to answer the last message.
    pub async fn substitute(
        &self,
        parts: Parts,
        session: Box<dyn Session>,
        cancel: CancellationToken,
    ) -> Result<Runner, SessionError> {
        let mut runner = self.child(parts, session, cancel, false).await?;
        for message in self.messages.iter() {
            runner.journal.record(Record::Message(message.clone())).await?;
        }
        Ok(runner)
    }
}

impl Run<'_> {
    pub(super) fn as_parent(&self) -> Parent {
        let history = &self.journal.history;
        let requests = match self.parent {
            Some(parent) => parent.requests.clone(),
            None => Arc::new(latest_requests(history)),
        };
        Parent {
            session_id: self.journal.session.id().clone(),
            root_id: self.parent.map_or(self.journal.session.id(), |parent| &parent.root_id).clone(),
            parts: Arc::new(Parts { provider: self.provider(), ..self.parts.clone() }),
            depth: self.parent.map_or(0, |parent| parent.depth + 1),
            cancel: self.cancel.clone(),
            grants: self.grants.clone(),
            requests,
            control: self.control.clone(),
            epoch: history.epoch().clone(),
            messages: history.messages().into(),
            spending: self.spending.clone(),
            events: self.events.clone(),
        }
    }

    /// Stores what sub-agents have spent in this run's session.
    pub(super) async fn record_child_spending(&mut self) -> Result<(), Halt> {
        let spends = std::mem::take(&mut self.spending.account().unrecorded);
        for spend in spends {
            self.journal.record(Record::Spend(spend)).await?;
        }
        Ok(())
    }
}

/// A history that holds only the user's latest messages.
fn latest_requests(history: &History) -> History {
    let mut entries = Vec::new();
    for (seq, text) in history.prompts().rev().take(MAX_REQUESTS) {
        let message = Message::User { origin: Origin::Person, parts: vec![Part::text(text)] };
        entries.push(Entry::new(seq, 0, Record::Message(message.into())));
    }
    entries.reverse();
    History::new(&entries)
}
