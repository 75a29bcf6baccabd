//! Executes one claimed run: its check command, the agent, and the delivery of the result.

use std::path::Path;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::agent_run::{self, ScheduledRun};
use super::claim::Claim;
use super::outbox::{Message, Pending};
use super::runs::{Run, RunStatus};
use super::store::Store;
use super::task::{Lifecycle, Retry, Task};
use super::{Budget, Result, confine, delivery, when};
use crate::agent::Attempt;
use crate::agent::proof::receipt_text;
use crate::config::{Config, ConfigError, Overrides};
use crate::features::support::background::Notifier;
use crate::kernel::{OffPeak, Outcome, Receipt, Status};
use crate::system::platform::{self, Lock};
use crate::system::process::{Ending, Input, local_time, now_ms};
use crate::system::text::{clip, expand, headline};

const PROMPT: &str = include_str!("../../../config/prompts/scheduled.md");
const SILENT: &str = "[SILENT]";
const EXCERPT_BYTES: usize = 4000;
/// How long a cancelled run gets to stop.
const STOP_TIMEOUT: Duration = Duration::from_secs(10);

struct RunResult {
    status: RunStatus,
    answer: String,
    receipt: Option<Box<Receipt>>,
    why: Option<String>,
    should_deliver: bool,
    has_session: bool,
    /// Whether it failed for a passing reason, before it had changed anything.
    may_retry: bool,
    check_output: String,
}

impl RunResult {
    fn without_answer(status: RunStatus, why: String) -> Self {
        let should_deliver = status == RunStatus::Failed;
        Self {
            status,
            answer: String::new(),
            receipt: None,
            why: Some(why),
            should_deliver,
            has_session: false,
            may_retry: false,
            check_output: String::new(),
        }
    }

    fn from_outcome(outcome: Outcome, may_be_silent: bool) -> Self {
        let answer = outcome.text.trim().to_owned();
        let status = match outcome.status {
            Status::Completed if may_be_silent && answer.starts_with(SILENT) => RunStatus::Silent,
            Status::Completed => RunStatus::Completed,
            Status::Cancelled => RunStatus::Cancelled,
            Status::Failed | Status::Blocked | Status::Limit | Status::Unproven => RunStatus::Failed,
        };
        let refusals = outcome.denied.iter().take(5).map(|denial| {
            let refused = format!("refused: {} {}", denial.tool, denial.summary);
            if denial.rules.is_empty() { refused } else { format!("{refused} (rule: {})", denial.rules.join(", ")) }
        });
        let why = outcome.error.map(|error| {
            let mut lines = vec![error];
            lines.extend(refusals);
            lines.join("\n")
        });
        let should_deliver = matches!(status, RunStatus::Completed | RunStatus::Failed);
        Self {
            status,
            answer,
            receipt: outcome.receipt,
            why,
            should_deliver,
            has_session: outcome.session_id.is_some(),
            may_retry: status == RunStatus::Failed && outcome.is_transient,
            check_output: String::new(),
        }
    }
}

pub async fn execute(
    daemon_config: &Config,
    claim: Claim,
    cancel: CancellationToken,
    notifier: Notifier,
    log: fn(&str),
) -> Result<()> {
    log(&log_line(&claim.run));
    let loaded = settings_of(daemon_config, &claim.task);
    let end = match &loaded {
        Ok(config) => within_time_limit(config, &claim, &cancel).await,
        Err(error) => RunResult::without_answer(RunStatus::Failed, error.to_string()),
    };
    let config = loaded.as_ref().unwrap_or(daemon_config);
    let Claim { task, mut run, retry, lock, stop_file, .. } = claim;

    let redactor = config.redactor();
    let answer = redactor.redact(end.answer);
    let why = end.why.map(|why| redactor.redact(why));
    run.end(&task, end.status, why.as_deref().map(excerpt));
    run.final_message_excerpt = if answer.is_empty() { None } else { Some(excerpt(&answer)) };
    if !end.has_session {
        run.session_id = None;
    }

    let mut text = [why.unwrap_or_default(), answer].join("\n");
    if let Some(receipt) = &end.receipt {
        text += &format!("\n\n{}", receipt_text(receipt, config.words()));
    }
    let (pending, posted) = {
        let store = Store::lock(&config.home)?;
        let failures = retry.map_or(0, |retry| retry.failures) + 1;
        let is_retried =
            end.may_retry && plan_retry(&store, config, &mut run, failures, end.check_output).unwrap_or(false);
        let should_deliver = end.should_deliver && !is_retried;
        // These are written first, so that whoever sees that the run has ended also finds its result.
        let posted = if should_deliver { store.add_to_inbox(&run) } else { Ok(()) };
        let message = Message { run: run.clone(), text: text.trim().to_owned() };
        let pending = if should_deliver { store.add_to_outbox(message) } else { Ok(None) };
        store.record(&run)?;
        let _ = std::fs::remove_file(stop_file);
        drop(lock);
        (pending, posted)
    };
    log(&log_line(&run));

    if let Some(pending) = pending? {
        send_result(daemon_config, pending, notifier, log).await?;
    }
    posted
}

/// Returns whether the run will be tried again. It is not if the task's next run would come as soon.
fn plan_retry(store: &Store, config: &Config, run: &mut Run, failures: u32, check_output: String) -> Result<bool> {
    let Some(mut task) = store.task(&run.task_id)? else { return Ok(false) };
    let Some(wait) = config.settings.scheduler.retry_after_seconds.get(failures as usize - 1) else { return Ok(false) };
    let at = when::now() + i64::from(*wait);
    let is_stopped = !matches!(task.lifecycle, Lifecycle::Scheduled | Lifecycle::Exhausted);
    if is_stopped || task.due().is_some_and(|next| next <= at) {
        return Ok(false);
    }

    let at = task.format_timestamp(at);
    let note = format!("It had changed nothing, and is tried again at {}.", when::readable(&at));
    task.retry = Some(Retry { at, failures, check_output });
    store.save(&task)?;
    run.error_message = Some(run.error_message.iter().chain([&note]).cloned().collect::<Vec<_>>().join("\n"));
    Ok(true)
}

/// Sends a result to the chat apps, the delivery command and the webhook, and records each of those that failed.
pub async fn send_result(daemon_config: &Config, pending: Pending, notifier: Notifier, log: fn(&str)) -> Result<()> {
    let Message { run, text } = &pending.message;
    let Some(task) = Store::lock(&daemon_config.home)?.task(&run.task_id)? else { return pending.finish() };
    let loaded = settings_of(daemon_config, &task);
    let config = loaded.as_ref().unwrap_or(daemon_config);

    let mut failures = Vec::new();
    if let Err(why) = (notifier.send)(config, &format!("{} · {}\n{}", run.name, run.status, text)) {
        failures.push(format!("it did not reach the chat apps: {why:#}"));
    }
    failures.extend(delivery::deliver(config, &task, run, text).await);
    let mut run = run.clone();
    pending.finish()?;
    if failures.is_empty() {
        return Ok(());
    }

    let errors: Vec<String> = run.error_message.take().into_iter().chain(failures).collect();
    run.error_message = Some(excerpt(&config.redactor().redact(errors.join("\n"))));
    log(&log_line(&run));
    let store = Store::lock(&config.home)?;
    store.record(&run)?;
    // The inbox has the answer already.
    run.final_message_excerpt = None;
    store.add_to_inbox(&run)
}

fn settings_of(daemon_config: &Config, task: &Task) -> Result<Config> {
    let workdir = task.folder.clone().or_else(|| Some(daemon_config.cwd.clone()));
    Config::load(&Overrides { workdir, ..daemon_config.overrides.clone() })
}

/// Formats a line for the daemon's log. The run's answer is left out, because it does not belong in a log.
fn log_line(run: &Run) -> String {
    let why = run.error_message.as_ref().map(|why| format!(": {}", headline(why, 300))).unwrap_or_default();
    format!("{} {} ({}) {}{why}", local_time(now_ms()), run.name, run.task_id, run.status)
}

fn excerpt(text: &str) -> String {
    let start = clip(text, EXCERPT_BYTES);
    if start.len() < text.len() { format!("{start}… (the rest is in the session)") } else { text.to_owned() }
}

/// The time for which a run pauses in the peak hours does not count.
async fn time_limit(mut left: Duration, cheap_hours: Option<OffPeak>) {
    const STEP: Duration = Duration::from_secs(1);
    let Some(cheap_hours) = cheap_hours else { return tokio::time::sleep(left).await };
    while !left.is_zero() {
        tokio::time::sleep(STEP).await;
        if !cheap_hours.is_peak(now_ms()) {
            left = left.saturating_sub(STEP);
        }
    }
}

async fn within_time_limit(config: &Config, claim: &Claim, cancel: &CancellationToken) -> RunResult {
    let limit = claim.task.time_limit_seconds();
    let mut work = Box::pin(attempt(config, claim, cancel));
    let timed_out = tokio::select! {
        end = &mut work => return end,
        () = time_limit(Duration::from_secs(limit), claim.task.cheap_hours(config)) => true,
        () = cancel.cancelled() => false,
    };

    cancel.cancel();
    let end = match tokio::time::timeout(STOP_TIMEOUT, work).await {
        Ok(end) => end,
        Err(_) => RunResult {
            has_session: true,
            ..RunResult::without_answer(RunStatus::Cancelled, "it had to be cut off".to_owned())
        },
    };
    if timed_out && end.status == RunStatus::Cancelled {
        let why = Some(format!("it reached its time limit of {limit}s. Give the task a longer --timeout."));
        return RunResult { status: RunStatus::Failed, why, should_deliver: true, ..end };
    }
    if end.status == RunStatus::Cancelled && !claim.stop_file.exists() {
        let why = Some("its daemon was stopped before it ended".to_owned());
        return RunResult { status: RunStatus::Abandoned, why, should_deliver: true, ..end };
    }
    end
}

async fn attempt(config: &Config, claim: &Claim, cancel: &CancellationToken) -> RunResult {
    let task = &claim.task;
    let mut config = config.clone();
    let check_output = match cancel.run_until_cancelled(prepare(&config, claim)).await {
        Some(Ok(check_output)) => check_output,
        Some(Err(end)) => return end,
        None => {
            return RunResult::without_answer(
                RunStatus::Cancelled,
                "it was stopped before the model was asked".to_owned(),
            );
        }
    };

    let attempt = match job_for_worker(&config, claim) {
        Ok(attempt) => attempt,
        Err(error) => return RunResult::without_answer(RunStatus::Failed, error.0),
    };

    confine::confine(&mut config.settings, task);
    let briefing = expand(PROMPT, |name| match name {
        "NAME" => Some(task.name.clone()),
        "DUE" => claim.run.scheduled_for.clone(),
        "FINDINGS" => Some(claim.earlier.iter().map(quote_run).collect::<String>() + &check_output),
        _ => None,
    });
    let scheduled_run = ScheduledRun {
        config,
        session: claim.session.clone(),
        title: task.name.clone(),
        prompt: task.target.input_text.clone(),
        briefing: briefing.trim_end().to_owned(),
        cancel: cancel.clone(),
        attempt,
    };
    let may_be_silent = task.policy.silent_marker_enabled != Some(false);
    RunResult { check_output, ..RunResult::from_outcome(agent_run::run(scheduled_run).await, may_be_silent) }
}

/// Records that the run goes to a worker, so that the next daemon can follow it. `None` if there is no cluster.
fn job_for_worker(config: &Config, Claim { run, .. }: &Claim) -> Result<Option<Attempt>> {
    if config.settings.workers().is_none() {
        let why =
            "its daemon died while a worker had it, and the settings name no cluster now. Run it again if need be.";
        return if run.on_worker { Err(ConfigError(why.to_owned())) } else { Ok(None) };
    }
    Store::lock(&config.home)?.record(&Run { on_worker: true, ..run.clone() })?;
    Ok(Some(Attempt { job_id: run.run_id.clone(), first_seq: 1, is_repeated: run.on_worker }))
}

fn quote_run(run: &Run) -> String {
    let (status, at) = (run.status, run.started_at.as_deref().unwrap_or_default());
    format!(
        "<earlier_run status=\"{status}\" at=\"{at}\">\n{}\n</earlier_run>\n",
        run.text().replace("</earlier_run", "<\\/earlier_run")
    )
}

/// Returns the output of the task's check. An error means that the run ends without asking the model.
async fn prepare(config: &Config, claim: &Claim) -> Result<String, RunResult> {
    if claim.run.on_worker {
        return Ok(String::new());
    }
    while claim.replaced.iter().any(|lock| is_locked(lock)) {
        tokio::time::sleep(Duration::from_millis(50)).await;
    }

    if let Some(why) = Budget::refusal(config) {
        let should_deliver = Budget::should_announce(&config.home) || claim.task.next_run_at.is_none();
        return Err(RunResult { should_deliver, ..RunResult::without_answer(RunStatus::Skipped, why) });
    }

    match (&claim.retry, &claim.task.check) {
        (Some(retry), _) => Ok(retry.check_output.clone()),
        (None, Some(line)) => run_check(config, line).await,
        (None, None) => Ok(String::new()),
    }
}

fn is_locked(path: &Path) -> bool {
    std::fs::File::open(path).is_ok_and(|file| platform::try_lock(&file, Lock::Exclusive).is_err())
}

async fn run_check(config: &Config, line: &str) -> Result<String, RunResult> {
    let failed = |why: String| RunResult::without_answer(RunStatus::Failed, format!("its check failed: {why}"));
    let job = delivery::shell(config).start(line, &config.cwd, Input::Closed, None);
    let job = job.map_err(|error| failed(error.to_string()))?;
    let ending = job.wait().await;
    let output = config.redactor().redact(job.output().take());
    match ending {
        Ending::Exited(0) if output.trim().is_empty() => Ok(String::new()),
        Ending::Exited(0) => Ok(format!("<check_output>\n{}\n</check_output>", output.trim())),
        Ending::Exited(1) => {
            Err(RunResult::without_answer(RunStatus::Skipped, "its check found nothing to do".to_owned()))
        }
        ending => Err(failed(format!("{ending}. {}", output.trim()))),
    }
}
