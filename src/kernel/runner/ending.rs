//! How a run ends, whatever ended it: children stop, the receipt is written, the session is synced,
//! and `run.end` fires.

use std::time::Duration;

use serde_json::json;

use super::{Halt, Run};
use crate::kernel::{Activity, Decider, EventKind, HookEvent, Outcome, Record, Status, Tally};

const CHILDREN_GRACE_PERIOD: Duration = Duration::from_secs(10);

impl Run<'_> {
    pub(super) async fn finish(mut self, ended: Result<(), Halt>) -> Outcome {
        if let Err(Halt::Failed(error) | Halt::Limit(error)) = &ended {
            self.notify_hooks(HookEvent::Error, || json!({"error": self.parts.redactor.redact(error.clone())})).await;
        }
        self.stop_children().await;
        self.checkpoint_moved_commands().await;
        let ended = ended.and(self.add_last_reports().await);
        let ended = ended.and(self.write_receipt().await);
        self.end_checkpoints().await;
        self.record_stop(&ended).await;
        let synced = self.journal.session.sync().await.map_err(Halt::from);

        self.fill_outcome(ended.and(synced));
        self.control.reset();
        self.events.emit(EventKind::RunEnd(self.outcome.clone()));
        self.outcome
    }

    async fn stop_children(&self) {
        if self.control.awaits_work() {
            self.cancel.cancel();
            let _ = tokio::time::timeout(CHILDREN_GRACE_PERIOD, self.control.all_work_ended()).await;
        }
    }

    async fn write_receipt(&mut self) -> Result<(), Halt> {
        let Some(prover) = &self.prover else { return Ok(()) };
        let receipt = tokio::select! {
            receipt = prover.receipt() => receipt,
            () = self.grace_period_ended() => None,
        };
        let Some(mut receipt) = receipt else { return Ok(()) };
        receipt.hosts = self.spending.account().hosts.iter().cloned().collect();

        self.outcome.receipt = Some(Box::new(receipt.clone()));
        self.events.emit(EventKind::Receipt(receipt.clone()));
        Ok(self.journal.record(Record::Activity(Activity::Receipt(receipt))).await?)
    }

    /// Why the run is unproven, if it has to have a clean receipt and does not.
    fn missing_proof(&self) -> Option<&'static str> {
        self.prover.as_ref().filter(|prover| prover.is_required())?;
        match &self.outcome.receipt {
            None => Some("proof is required, and no file was changed, so there is no receipt"),
            Some(receipt) if receipt.is_clean() => None,
            Some(receipt) if receipt.warnings.is_empty() => Some("proof is required, and no check has passed"),
            Some(_) => Some("proof is required, and the tests or the check were changed in a way that needs review"),
        }
    }

    async fn end_checkpoints(&self) {
        if !self.has_own_turn() {
            return;
        }
        // The first checkpoint can be slow, so after an interrupt it gets only the grace period.
        let warning = tokio::select! {
            warning = self.parts.checkpoints.end() => warning,
            () = self.grace_period_ended() => None,
        };
        if let Some(warning) = warning {
            self.warn(warning);
        }
    }

    fn fill_outcome(&mut self, ended: Result<(), Halt>) {
        self.outcome.denied = std::mem::take(&mut self.spending.account().denied);
        let unanswered = self.outcome.denied.iter().any(|denial| denial.by == Decider::Nobody);
        let (status, error) = match ended {
            Ok(()) if unanswered => {
                (Status::Blocked, Some("a call needed approval, and nobody was there to give it".to_owned()))
            }
            Ok(()) if let Some(why) = self.missing_proof() => (Status::Unproven, Some(why.to_owned())),
            Ok(()) => (Status::Completed, None),
            Err(Halt::Failed(error)) => (Status::Failed, Some(error)),
            Err(Halt::Limit(error)) => (Status::Limit, Some(error)),
            Err(Halt::Cancelled) => (Status::Cancelled, None),
        };
        self.outcome.status = status;
        self.outcome.error = error.map(|error| self.parts.redactor.redact(error));

        let Tally { usage, cost, currency, .. } = self.spending.account().tally.clone();
        self.outcome.usage = usage;
        self.outcome.cost = cost;
        self.outcome.currency = currency;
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

    /// Stores any sub-agent's report that the model had no time to read, so that the next run gets it.
    async fn add_last_reports(&mut self) -> Result<(), Halt> {
        if self.control.has_report() { self.add_news().await } else { self.record_child_spending().await }
    }
}
