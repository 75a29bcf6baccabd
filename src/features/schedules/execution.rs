//! One claimed run, from its check to its delivery.

use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::agent_run::{self, ScheduledRun};
use super::claim::Claim;
use super::runs::{Run, RunStatus};
use super::store::Store;
use super::{Budget, Result, confine, delivery};
use crate::config::{Config, Overrides};
use crate::features::support::background::Notifier;
use crate::kernel::{Outcome, Status};
use crate::system::process::{Ending, Input, local_time, now_ms};
use crate::system::text::{clip, expand, headline};

const PROMPT: &str = include_str!("../../../config/prompts/scheduled.md");
const SILENT: &str = "[SILENT]";
const EXCERPT_BYTES: usize = 4000;
/// How long a run that was told to stop may take over it.
const PATIENCE: Duration = Duration::from_secs(10);

struct End {
    status: RunStatus,
    answer: String,
    why: Option<String>,
    is_delivered: bool,
    has_session: bool,
}

impl End {
    fn early(status: RunStatus, why: String) -> Self {
        let is_delivered = status == RunStatus::Failed;
        Self { status, answer: String::new(), why: Some(why), is_delivered, has_session: false }
    }

    fn of(outcome: Outcome, may_be_silent: bool) -> Self {
        let answer = outcome.text.trim().to_owned();
        let status = match outcome.status {
            Status::Completed if may_be_silent && answer.starts_with(SILENT) => RunStatus::Silent,
            Status::Completed => RunStatus::Completed,
            Status::Cancelled => RunStatus::Cancelled,
            Status::Failed | Status::Blocked | Status::Limit => RunStatus::Failed,
        };
        let refusals = outcome.denied.iter().take(5).map(|denial| {
            let refused = format!("refused: {} {}", denial.tool, denial.summary);
            if denial.rules.is_empty() { refused } else { format!("{refused} (rule: {})", denial.rules.join(", ")) }
        });
        let why = outcome.error.map(|error| [error].into_iter().chain(refusals).collect::<Vec<_>>().join("\n"));
        let is_delivered = matches!(status, RunStatus::Completed | RunStatus::Failed);
        Self { status, answer, why, is_delivered, has_session: outcome.session_id.is_some() }
    }
}

pub async fn execute(
    daemon: &Config,
    claim: Claim,
    cancel: CancellationToken,
    notifier: Notifier,
    log: fn(&str),
) -> Result<()> {
    log(&progress(&claim.run));
    let workdir = claim.task.folder.clone().or_else(|| Some(daemon.cwd.clone()));
    let loaded = Config::load(&Overrides { workdir, ..daemon.overrides.clone() });
    let end = match &loaded {
        Ok(config) => within_time_limit(config, &claim, &cancel).await,
        Err(error) => End::early(RunStatus::Failed, error.to_string()),
    };
    let (config, Claim { task, mut run, lock, stop_file, .. }) = (loaded.as_ref().unwrap_or(daemon), claim);
    let redactor = config.redactor();
    let (answer, why) = (redactor.redact(end.answer), end.why.map(|why| redactor.redact(why)));
    run.end(&task, end.status, why.as_deref().map(excerpt));
    run.final_message_excerpt = (!answer.is_empty()).then(|| excerpt(&answer));
    run.session_id.take_if(|_| !end.has_session);
    log(&progress(&run));
    let posted = {
        let store = Store::lock(&config.home)?;
        // The inbox first, so that whoever sees the run's end finds its result.
        let posted = if end.is_delivered { store.post(&run) } else { Ok(()) };
        store.record(&run)?;
        let _ = std::fs::remove_file(stop_file);
        drop(lock);
        posted
    };
    let text = [why.unwrap_or_default(), answer].join("\n");
    let mut failures = Vec::new();
    if end.is_delivered {
        let announced = (notifier.send)(config, &format!("{} · {}\n{}", run.name, run.status, text.trim()));
        failures.extend(announced.err().map(|why| format!("it did not reach the chat apps: {why:#}")));
        failures.extend(delivery::deliver(config, &task, &run, text.trim()).await);
    }
    if !failures.is_empty() {
        let failures = run.error_message.take().into_iter().chain(failures).collect::<Vec<_>>().join("\n");
        run.error_message = Some(excerpt(&redactor.redact(failures)));
        log(&progress(&run));
        let store = Store::lock(&config.home)?;
        store.record(&run)?;
        run.final_message_excerpt = None;
        store.post(&run)?;
    }
    posted
}

/// For the daemon's log, which is no place for an answer.
fn progress(run: &Run) -> String {
    let why = run.error_message.as_ref().map(|why| format!(": {}", headline(why, 300))).unwrap_or_default();
    format!("{} {} ({}) {}{why}", local_time(now_ms()), run.name, run.task_id, run.status)
}

fn excerpt(text: &str) -> String {
    let start = clip(text, EXCERPT_BYTES);
    if start.len() < text.len() { format!("{start}… (the rest is in the session)") } else { text.to_owned() }
}

async fn within_time_limit(config: &Config, claim: &Claim, cancel: &CancellationToken) -> End {
    let limit = claim.task.time_limit();
    let mut work = Box::pin(attempt(config, claim, cancel));
    let is_late = tokio::select! {
        end = &mut work => return end,
        () = tokio::time::sleep(Duration::from_secs(limit)) => true,
        () = cancel.cancelled() => false,
    };
    cancel.cancel();
    let stuck = |_| End { has_session: true, ..End::early(RunStatus::Cancelled, "it had to be cut off".to_owned()) };
    let end = tokio::time::timeout(PATIENCE, work).await.unwrap_or_else(stuck);
    if is_late && end.status == RunStatus::Cancelled {
        let why = Some(format!("it reached its time limit of {limit}s. Give the task a longer --timeout."));
        return End { status: RunStatus::Failed, why, is_delivered: true, ..end };
    }
    if end.status == RunStatus::Cancelled && !claim.stop_file.exists() {
        let why = Some("its daemon was stopped before it ended".to_owned());
        return End { status: RunStatus::Abandoned, why, is_delivered: true, ..end };
    }
    end
}

async fn attempt(config: &Config, claim: &Claim, cancel: &CancellationToken) -> End {
    let (task, mut config) = (&claim.task, config.clone());
    let findings = match cancel.run_until_cancelled(prepare(&config, claim)).await {
        Some(Ok(findings)) => findings,
        Some(Err(end)) => return end,
        None => return End::early(RunStatus::Cancelled, "it was stopped before the model was asked".to_owned()),
    };
    confine::confine(&mut config.settings, task);
    let briefing = expand(PROMPT, |name| match name {
        "NAME" => Some(task.name.clone()),
        "DUE" => claim.run.scheduled_for.clone(),
        "FINDINGS" => Some(findings.clone()),
        _ => None,
    });
    let order = ScheduledRun {
        config,
        session: claim.session.clone(),
        title: task.name.clone(),
        prompt: task.target.input_text.clone(),
        briefing: briefing.trim_end().to_owned(),
        cancel: cancel.clone(),
    };
    End::of(agent_run::run(order).await, task.policy.silent_marker_enabled != Some(false))
}

/// What the check found, or why the model is not to be asked.
async fn prepare(config: &Config, claim: &Claim) -> Result<String, End> {
    while claim.replaced.iter().any(|lock| std::fs::File::open(lock).is_ok_and(|lock| lock.try_lock().is_err())) {
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    if let Some(why) = Budget::refusal(config) {
        return Err(End {
            is_delivered: Budget::is_news(&config.home) || claim.task.next_run_at.is_none(),
            ..End::early(RunStatus::Skipped, why)
        });
    }
    let Some(line) = &claim.task.check else { return Ok(String::new()) };
    let failed = |why: String| End::early(RunStatus::Failed, format!("its check failed: {why}"));
    let job = delivery::shell(config).start(line, &config.cwd, Input::Closed, None);
    let job = job.map_err(|error| failed(error.to_string()))?;
    let ending = job.wait().await;
    let output = config.redactor().redact(job.output().take());
    match ending {
        Ending::Exited(0) if output.trim().is_empty() => Ok(String::new()),
        Ending::Exited(0) => Ok(format!("<check_output>\n{}\n</check_output>", output.trim())),
        Ending::Exited(1) => Err(End::early(RunStatus::Skipped, "its check found nothing to do".to_owned())),
        ending => Err(failed(format!("{ending}. {}", output.trim()))),
    }
}
