//! How a run ends, whatever ended it: children stop, the session is synced, and `run.end` fires.

use std::time::Duration;

use serde_json::json;

use super::Run;
use crate::kernel::{Activity, Decider, EventKind, HookEvent, Outcome, Record, SessionError, Status, Tally};

const CHILDREN_WIND_DOWN: Duration = Duration::from_secs(10);

/// Why a run ends before its work is done.
pub enum Halt {
    Failed(String),
    Limit(String),
    Cancelled,
}

impl From<SessionError> for Halt {
    fn from(error: SessionError) -> Self {
        Self::Failed(error.to_string())
    }
}

impl Run<'_> {
    pub(super) async fn finish(mut self, ended: Result<(), Halt>) -> Outcome {
        if let Err(Halt::Failed(error) | Halt::Limit(error)) = &ended {
            self.notify_hooks(HookEvent::Error, || json!({"error": self.parts.redactor.redact(error.clone())})).await;
        }
        if self.control.awaits_work() {
            self.cancel.cancel();
            let _ = tokio::time::timeout(CHILDREN_WIND_DOWN, self.control.all_work_ended()).await;
        }
        let ended = ended.and(self.add_last_reports().await);
        // After an interrupt during the slow first checkpoint there is nothing to wait for.
        if self.parent.is_none() {
            let notice = tokio::select! {
                notice = self.parts.checkpoints.end() => notice,
                () = self.wind_down() => None,
            };
            self.warn(notice);
        }
        self.record_stop(&ended).await;
        let synced = self.journal.session.sync().await.map_err(Halt::from);
        self.outcome.denied = std::mem::take(&mut self.spending.account().denied);
        let unanswered = self.outcome.denied.iter().any(|denial| denial.by == Decider::Nobody);
        let (status, error) = match ended.and(synced) {
            Ok(()) if unanswered => {
                (Status::Blocked, Some("a call needed approval, and nobody was there to give it".to_owned()))
            }
            Ok(()) => (Status::Completed, None),
            Err(Halt::Failed(error)) => (Status::Failed, Some(error)),
            Err(Halt::Limit(error)) => (Status::Limit, Some(error)),
            Err(Halt::Cancelled) => (Status::Cancelled, None),
        };
        let Tally { usage, cost, currency, .. } = self.spending.account().tally.clone();
        self.outcome = Outcome { status, usage, cost, currency, ..self.outcome };
        self.outcome.error = error.map(|error| self.parts.redactor.redact(error));
        self.control.reset();
        self.events.emit(EventKind::RunEnd(self.outcome.clone()));
        self.outcome
    }

    /// Stores why the run stopped early, so that a replay shows it.
    async fn record_stop(&mut self, ended: &Result<(), Halt>) {
        let (status, error) = match ended {
            Err(Halt::Failed(error)) => (Status::Failed, Some(error)),
            Err(Halt::Limit(error)) => (Status::Limit, Some(error)),
            Err(Halt::Cancelled) if !self.control.is_suspended() => (Status::Cancelled, None),
            _ => return,
        };
        if self.first_seq.is_some_and(|first| self.journal.history.next_seq() > first) {
            let error = error.map(|error| self.parts.redactor.redact(error.clone()));
            // The run's own error matters more than this one, and a full disk may be the cause of both.
            let _ = self.journal.record(Record::Activity(Activity::Stopped { status, error })).await;
        }
    }

    /// A report that the model had no time to read waits in this session.
    async fn add_last_reports(&mut self) -> Result<(), Halt> {
        if self.control.has_report() { self.add_news().await } else { self.record_children().await }
    }
}
