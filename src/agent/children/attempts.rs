//! Runs a task several times side by side, each attempt in a worktree of its own, and merges the best one.

use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use futures_util::future::join_all;
use tokio_util::sync::CancellationToken;

use super::Role;
use super::inheritance::Relay;
use super::launcher::ChildLauncher;
use crate::agent::assembly::Setup;
use crate::agent::checkpoints::Recorder;
use crate::agent::options::{AttemptPlan, Placement};
use crate::agent::proof::{ProofEnvironment, Verifier};
use crate::agent::tools::ShellCheck;
use crate::agent::worktree::Worktree;
use crate::kernel::{
    AnswerFormat, AttemptReport, Attempts, Check, CheckPurpose, CheckReason, CheckStatus, ChildRequest, EventKind,
    Outcome, Parent, SessionId, Status, Task,
};

pub struct AttemptLauncher {
    pub(in crate::agent) setup: Arc<Setup>,
    pub plan: AttemptPlan,
    pub until: Option<String>,
    pub format: Option<Arc<dyn AnswerFormat>>,
    pub requires_proof: bool,
}

struct Finished {
    preset_id: String,
    outcome: Outcome,
    worktree: Option<Worktree>,
}

#[async_trait]
impl Attempts for AttemptLauncher {
    async fn run(&self, parent: &Parent, reports: &mut Vec<AttemptReport>) -> Result<Outcome, String> {
        let mut finished = join_all((0..self.plan.count).map(|position| self.attempt(position, parent))).await;
        let ranked = finished.iter().enumerate().min_by_key(|(_, attempt)| rank(&attempt.outcome));
        let best = ranked.map(|(position, _)| position).filter(|_| !parent.cancel.is_cancelled());
        reports.extend(finished.iter().enumerate().map(|(position, Finished { preset_id, outcome, .. })| {
            let Outcome { session_id, status, error, receipt, .. } = outcome.clone();
            AttemptReport {
                preset_id: preset_id.clone(),
                session_id,
                status,
                error,
                receipt,
                chosen: Some(position) == best,
            }
        }));

        let winner = best.map(|position| finished.swap_remove(position));
        let mut unneeded = Vec::new();
        for Finished { outcome, worktree, .. } in finished {
            match worktree {
                // After an interrupt nothing is merged, so the user may want any of them.
                Some(tree) if winner.is_none() && outcome.receipt.is_some() => self.tell_of_kept(&tree, parent),
                tree => unneeded.extend(tree),
            }
        }
        remove(unneeded).await;

        let Finished { outcome, worktree, .. } = winner.ok_or("it was interrupted")?;
        if let Some(tree) = worktree {
            let merged = tree.merge(&*parent.parts.checkpoints).await.map_err(|why| format!("{why:#}."))?;
            if merged.left.is_empty() {
                remove(vec![tree]).await;
            } else {
                parent.emit(EventKind::Warning { text: merged.describe(self.setup.config.words()) });
                self.tell_of_kept(&tree, parent);
            }
        }
        Ok(outcome)
    }
}

impl AttemptLauncher {
    async fn attempt(&self, position: usize, parent: &Parent) -> Finished {
        let launcher = ChildLauncher { setup: self.setup.clone(), placement: Placement::Here };
        let request = ChildRequest {
            name: format!("attempt {}", position + 1),
            model: self.plan.presets.iter().cycle().nth(position).cloned(),
            max_turns: Some(parent.parts.limits.max_turns),
            ..ChildRequest::default()
        };
        let worktree = OnceLock::new();
        let work = async |id: SessionId, relay: Arc<Relay>, cancel: CancellationToken| {
            let tree = launcher.create_worktree(&id, parent).await?;
            self.work(&launcher, &request, worktree.get_or_init(|| tree), &relay, cancel).await
        };
        let outcome = launcher.supervise(&request.name, parent, work).await;
        let preset_id = request.model.clone().unwrap_or_else(|| parent.parts.provider.preset_id().to_owned());
        Finished { preset_id, outcome, worktree: worktree.into_inner() }
    }

    async fn work(
        &self,
        launcher: &ChildLauncher,
        request: &ChildRequest,
        tree: &Worktree,
        relay: &Arc<Relay>,
        cancel: CancellationToken,
    ) -> Result<Outcome, String> {
        let parent = &relay.parent;
        let (inherited, commands) = launcher.in_worktree(tree, parent, Recorder::temporary)?;
        let config = inherited.setup.config.clone();
        let recorder = inherited.setup.safeguards.recorder.clone();
        let mut parts = launcher.parts(request, &Role::default(), parent, inherited)?;
        launcher.connect_to_parent(&mut parts, request, relay);

        let until = self.until.clone().map(|line| {
            Arc::new(ShellCheck::new(commands.clone(), line, config.cwd.clone(), CheckPurpose::Check)) as Arc<dyn Check>
        });
        let gate = parts.approval.clone();
        let root_id = parent.root_id.clone();
        let environment = ProofEnvironment {
            config,
            recorder: recorder.clone(),
            commands,
            session_id: tree.session_id.clone(),
            secret_filter: Arc::new(move || gate.secret_filter(&root_id)),
            until: self.until.clone(),
        };
        let prover = Arc::new(Verifier::new(environment, self.requires_proof, Vec::new()));
        let grants = parent.grants.clone();
        let task = Task { until, prover: Some(prover), format: self.format.clone(), grants, ..Task::default() };

        let (session, _) = self.setup.store.open(&tree.session_id).map_err(|error| error.to_string())?;
        let mut runner = parent.substitute(parts, session, cancel).await.map_err(|error| error.to_string())?;
        let outcome = runner.run(task).await;
        recorder.close();
        Ok(outcome)
    }

    fn tell_of_kept(&self, tree: &Worktree, parent: &Parent) {
        let config = &self.setup.config;
        let text = config.words().fill("worktree.kept", &[&config.home.show(&tree.root), &tree.session_id]);
        parent.emit(EventKind::Warning { text });
    }
}

async fn remove(trees: Vec<Worktree>) {
    let _ = tokio::task::spawn_blocking(move || trees.into_iter().for_each(Worktree::remove)).await;
}

/// What an attempt's receipt says of its work, from the best to the worst.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Standing {
    Passed,
    Unchecked,
    /// The check fails, and is not known to have passed before.
    Failing,
    OnlyProse,
    /// It ended half-way, and must not beat finished work because it was never checked.
    BrokenOff,
    NoChange,
    /// It broke tests that had passed, which is worse than doing nothing.
    Regression,
}

/// The lowest is the best. The check decides first, then the rest of the receipt, and then the size of the diff.
fn rank(outcome: &Outcome) -> impl Ord + use<> {
    let is_unfinished = matches!(outcome.status, Status::Failed | Status::Limit | Status::Cancelled);
    let Some(receipt) = &outcome.receipt else { return (Standing::NoChange, 0, 0, is_unfinished, 0) };
    let failure = receipt.check.failure.as_ref();
    let has_broken_tests = failure.is_some_and(|it| it.passed_before == Some(true) || !it.newly_failing.is_empty());
    let standing = match receipt.check.status {
        CheckStatus::Passed => Standing::Passed,
        CheckStatus::Failed if has_broken_tests => Standing::Regression,
        CheckStatus::Failed => Standing::Failing,
        _ if is_unfinished => Standing::BrokenOff,
        _ if receipt.check.reason == Some(CheckReason::OnlyProse) => Standing::OnlyProse,
        _ if receipt.warnings.is_empty() => Standing::Unchecked,
        _ => Standing::Failing,
    };
    // A failure that names no test, such as a compile error, is worse than any that does.
    let failing_tests = match failure {
        Some(failure) if !failure.tests.is_empty() => failure.tests.len(),
        _ if matches!(standing, Standing::Failing | Standing::Regression) => usize::MAX,
        _ => 0,
    };
    let (added, removed) = receipt.line_totals();
    (standing, failing_tests, receipt.warnings.len(), is_unfinished, added + removed)
}
