//! Has several agents try a run's task side by side, and takes the best one's answer as the run's own.

use super::prover::Check;
use super::task::Attempts;
use super::{Halt, Run};
use crate::kernel::{Block, EventKind, Message, Outcome, Status};

impl Run<'_> {
    /// The user's message is in the conversation already.
    pub(super) async fn run_attempts(
        &mut self,
        attempts: &dyn Attempts,
        until: Option<&dyn Check>,
    ) -> Result<(), Halt> {
        let mut reports = Vec::new();
        let chosen = attempts.run(&self.as_parent(), &mut reports).await;
        self.outcome.attempts = reports;
        if self.cancel.is_cancelled() {
            return Err(Halt::Cancelled);
        }

        let Outcome { status, text, turns, denied, error, .. } = chosen.map_err(Halt::Failed)?;
        // What the other attempts were refused has no bearing on the work that was taken.
        self.spending.account().denied = denied;
        self.outcome.turns = turns;
        if !text.trim().is_empty() {
            self.journal.message(Message::Assistant { blocks: vec![Block::text(&text)] }).await?;
            self.events.emit(EventKind::ContentDelta { text: text.clone() });
            self.events.emit(EventKind::Response { text: text.clone(), cut_off: false });
        }
        self.outcome.text = text;

        // The check runs again, because the workspace may differ from the worktree in which it last ran.
        let until_fails = match until {
            Some(check) => !self.run_typed_command(check).await?.0,
            None => false,
        };
        self.verify().await?;
        match (status, until) {
            (Status::Failed, _) => Err(Halt::Failed(error.unwrap_or_default())),
            (Status::Limit, _) => Err(Halt::Limit(error.unwrap_or_default())),
            (_, Some(check)) if until_fails => Err(Halt::Limit(format!(
                "`{}` passed in the chosen attempt's worktree, and fails in the workspace. Compare what is installed in the two.",
                check.command()
            ))),
            _ => Ok(()),
        }
    }
}
