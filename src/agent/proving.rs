//! Gives an agent's runs their prover, and does `/proof`, `/bisect` and `/merge`.

use std::sync::Arc;

use super::Agent;
use super::assembly::Safeguards;
use super::options::Attempt;
use super::proof::{Finding, ProofEnvironment, Verifier};
use super::worktree::{Merged, Worktree};
use crate::config::{Config, Overrides};
use crate::kernel::{Checkpoints, Outcome, Part, Prover};

impl Agent {
    pub(super) fn proof_environment(&self) -> ProofEnvironment {
        let gate = self.runner.parts.approval.clone();
        let session_id = self.session_id().clone();
        ProofEnvironment {
            config: self.setup.config.clone(),
            recorder: self.setup.safeguards.recorder.clone(),
            commands: self.toolbox.commands.clone(),
            session_id: session_id.clone(),
            secret_filter: Arc::new(move || gate.secret_filter(&session_id)),
            until: self.goal.clone(),
        }
    }

    /// `resumed_from` is the entry at which the run first began, if it goes on after a restart.
    pub(super) fn prover(&self, is_required: bool, resumed_from: Option<u64>) -> Arc<dyn Prover> {
        let environment = self.proof_environment();
        let mut earlier_turns = Vec::new();
        if let Some(first_seq) = resumed_from {
            earlier_turns = environment.recorder.turns_of(self.session_id());
            earlier_turns.retain(|turn| turn.seq >= first_seq);
        }
        Arc::new(Verifier::new(environment, is_required, earlier_turns))
    }

    pub(super) fn resumed_from(&self, message: &[Part], attempt: Option<&Attempt>) -> Option<u64> {
        match attempt {
            Some(attempt) if self.history().prompts_from(attempt.first_seq) > 0 => Some(attempt.first_seq),
            _ if message.is_empty() => self.history().prompts().next_back().map(|(seq, _)| seq),
            _ => None,
        }
    }

    /// Runs the session's new tests on its old code. There is no finding if that fails or is interrupted.
    pub async fn test_old_code(&mut self) -> (Outcome, Option<String>) {
        let environment = self.proof_environment();
        self.runner.run_checks(|runner| Box::pin(async move { environment.test_old_code(runner).await })).await
    }

    pub async fn bisect(&mut self, command: String) -> (Outcome, Option<Finding>) {
        let environment = self.proof_environment();
        self.runner.run_checks(|runner| Box::pin(async move { environment.bisect(&command, runner).await })).await
    }
}

/// Merges a worktree as a turn of its workspace, so that `kongming undo` there restores the files.
pub async fn merge_worktree(tree: &Worktree, overrides: &Overrides) -> anyhow::Result<Merged> {
    let config =
        Config::load(&Overrides { workdir: Some(tree.workspace.clone()), worktree: None, ..overrides.clone() })?;
    let recorder = Safeguards::new(&config).recorder;
    recorder.begin(&tree.session_id, 0, Safeguards::secret_filter(&config));
    let merged = tree.merge(&*recorder).await;
    recorder.end().await;
    merged
}
