//! What a run shares with the agents that it starts.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio_util::sync::CancellationToken;

use super::journal::Journal;
use super::{Halt, Parts, Run, Runner};
use crate::kernel::event::Emitter;
use crate::kernel::{
    Control, Denial, Entry, Epoch, EventKind, History, Message, Origin, Part, Purpose, Question, Record, Reply,
    SecretFilter, Session, SessionError, SessionId, Spend, Tally,
};

/// As many as a judge reads.
const REQUESTS_KEPT: usize = 5;

/// A run, as its children see it.
#[derive(Clone)]
pub struct Parent {
    pub session_id: SessionId,
    /// The session that a person started.
    pub root_id: SessionId,
    /// A child's are made from these, and never have more.
    pub parts: Arc<Parts>,
    /// 0 for the run that a person started.
    pub depth: u32,
    /// Ends the children. Replace it with a token of its own to end only some.
    pub cancel: CancellationToken,
    pub grants: Vec<String>,
    /// What the person has asked for, and nothing that a model wrote.
    pub requests: Arc<History>,
    pub control: Control,
    epoch: Arc<Epoch>,
    messages: Arc<[Arc<Message>]>,
    spending: Spending,
    events: Emitter,
}

/// What a run and all below it have spent, and were refused.
#[derive(Clone, Default)]
pub(super) struct Spending {
    own: Arc<Mutex<Account>>,
    above: Option<Box<Spending>>,
}

#[derive(Default)]
pub(super) struct Account {
    pub tally: Tally,
    pub denied: Vec<Denial>,
    /// What children have spent, and the session does not hold yet.
    unrecorded: Vec<Spend>,
}

impl Spending {
    pub fn account(&self) -> MutexGuard<'_, Account> {
        self.own.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn upwards(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |spending| spending.above.as_deref())
    }

    pub fn add(&self, spend: &Spend) {
        self.upwards().for_each(|spending| spending.account().tally.add(spend));
        let of_child = || Spend { purpose: Purpose::Child, ..spend.clone() };
        self.upwards().skip(1).for_each(|spending| spending.account().unrecorded.push(of_child()));
    }

    pub fn deny(&self, denial: &Denial) {
        self.upwards().for_each(|spending| spending.account().denied.push(denial.clone()));
    }

    /// Of the whole tree, which has one budget.
    pub fn total(&self) -> Tally {
        self.upwards().last().unwrap_or(self).account().tally.clone()
    }
}

impl Parent {
    pub fn emit(&self, kind: EventKind) {
        self.events.emit(kind);
    }

    /// `None` if the run is interrupted before the person replies.
    pub async fn ask(&self, question: Question) -> Option<Reply> {
        self.cancel.run_until_cancelled(self.control.ask(question, &self.events)).await?
    }

    /// The files that must stay out of a model's sight.
    pub fn secret_filter(&self) -> SecretFilter {
        self.parts.approval.secret_filter(&self.session_id)
    }

    /// A Runner whose runs count as this one's. A fork starts with the same requests, byte for byte.
    pub async fn child(
        &self,
        parts: Parts,
        session: Box<dyn Session>,
        cancel: CancellationToken,
        is_fork: bool,
    ) -> Result<Runner, SessionError> {
        let (workspace, child_of) = (parts.brief.workspace.clone(), Some(self.session_id.to_string()));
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
        let (control, learned) = (self.control.of_child(cancel), super::Learned::default());
        Ok(Runner { parts, journal, control, learned, parent: Some(self.clone()) })
    }

    pub(super) fn spending_of_child(&self) -> Spending {
        Spending { own: Arc::default(), above: Some(Box::new(self.spending.clone())) }
    }
}

impl Run<'_> {
    pub(super) fn as_parent(&self) -> Parent {
        let history = &self.journal.history;
        let requests = || {
            let entry = |(seq, text): (u64, &str)| {
                let message = Message::User { origin: Origin::Person, parts: vec![Part::text(text)] };
                Entry::new(seq, 0, Record::Message(message.into()))
            };
            let latest: Vec<_> = history.prompts().rev().take(REQUESTS_KEPT).collect();
            Arc::new(History::new(&latest.into_iter().rev().map(entry).collect::<Vec<_>>()))
        };
        Parent {
            session_id: self.journal.session.id().clone(),
            root_id: self.parent.map_or(self.journal.session.id(), |parent| &parent.root_id).clone(),
            parts: Arc::new(Parts { provider: self.provider(), ..self.parts.clone() }),
            depth: self.parent.map_or(0, |parent| parent.depth + 1),
            cancel: self.cancel.clone(),
            grants: self.grants.clone(),
            requests: self.parent.map_or_else(requests, |parent| parent.requests.clone()),
            control: self.control.clone(),
            epoch: history.epoch().clone(),
            messages: history.messages().into(),
            spending: self.spending.clone(),
            events: self.events.clone(),
        }
    }

    pub(super) async fn record_children(&mut self) -> Result<(), Halt> {
        let spends = std::mem::take(&mut self.spending.account().unrecorded);
        for spend in spends {
            self.journal.record(Record::Spend(spend)).await?;
        }
        Ok(())
    }
}
