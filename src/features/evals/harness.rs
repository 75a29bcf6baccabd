//! Runs trials concurrently. Each has a scratch workspace and an agent without the user's own set-up, and is then
//! scored.

use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::sync::{Arc, PoisonError};
use std::time::Instant;

use futures_util::{StreamExt, stream};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::agent_run::{self, Job};
use super::aids::{Aid, admission_request, admits_failure};
use super::judge::{self, Ruling};
use super::mock::State;
use super::recorder::{Activity, TrialRecorder};
use super::scratch::Scratch;
use super::scripted_model::ScriptedModel;
use super::task::Scoring;
use super::{ModelSource, Task, Trial, programs, score};
use crate::agent::AttemptPlan;
use crate::config::{ApprovalMode, Backend, Config, ConfigError, SandboxMode};
use crate::kernel::{Outcome, Pricing, SessionId, Status};
use crate::system::fs::RealPath;
use crate::system::platform;
use crate::system::process::Sandbox;

/// The run stops once this many trials have failed at their first request, because a wrong key or address fails them
/// all.
const MAX_EARLY_FAILURES: u32 = 4;

pub struct Harness {
    config: Config,
    pub cancel: CancellationToken,
    /// How many trials run at once.
    pub jobs: usize,
    /// The judge's model. `None` means the model under test.
    pub judge_preset: Option<String>,
    /// Prices that override those in the catalog.
    pub pricing: Option<Pricing>,
    /// Once this much is spent, judges included, no more trials start.
    pub max_cost: Option<f64>,
    /// What helps the model, if aids are being compared. Otherwise the settings decide.
    pub aid: Option<Aid>,
    spent: Cell<f64>,
}

#[derive(Clone, Copy)]
pub struct Batch<'a> {
    pub tasks: &'a [Task],
    pub repeat: u32,
    pub model_source: ModelSource,
    /// The folder for the trials' sessions. `None` keeps none.
    pub sessions: Option<&'a Path>,
    /// The name and folder of a skill that each prompt invokes.
    pub skill: Option<(&'a str, &'a Path)>,
}

impl Harness {
    pub fn new(mut config: Config) -> Result<Self, ConfigError> {
        let settings = &mut config.settings;
        if settings.sandbox.mode != SandboxMode::Off {
            if !Sandbox::is_available() {
                let why = "evals run commands unattended, and this system has no sandbox. In a container or a machine that you can lose, set KONGMING_SANDBOX_MODE=off.";
                return Err(ConfigError(why.to_owned()));
            }
            settings.sandbox.mode = SandboxMode::Always;
        }
        settings.approval.mode = ApprovalMode::AutoAllow;
        settings.undo.enabled = false;
        settings.trace.enabled = false;
        // A result has to measure one model, and must not depend on one user's set-up.
        settings.model.fallbacks.clear();
        settings.sandbox.writable.clear();
        settings.check.command = None;
        let jobs = if config.model().is_ok_and(|model| model.preset.is_on_local_network()) { 1 } else { 4 };
        let cancel = CancellationToken::new();
        let spent = Cell::new(0.0);
        Ok(Self { config, cancel, jobs, judge_preset: None, pricing: None, max_cost: None, aid: None, spent })
    }

    /// Keeps the tasks' own files, which hold the answers, from the agent.
    pub fn hide(&mut self, source: &Path) {
        let holds_scratch = std::env::temp_dir().real_path().is_ok_and(|scratch| scratch.starts_with(source));
        let rule = format!("read_file({}/**)", source.display()).parse().ok();
        if let Some(rule) = rule
            && !holds_scratch
        {
            self.config.settings.safety.deny.push(rule);
        }
    }

    /// Returns the trials in the order of their tasks. Trials left undone by an interrupt, the cost limit or an
    /// unreachable model are omitted.
    pub async fn run(&self, batch: Batch<'_>, on_trial: &dyn Fn(&Trial)) -> Vec<Trial> {
        let rounds =
            (1..=batch.repeat).flat_map(|number| batch.tasks.iter().enumerate().map(move |task| (task, number)));
        // Counts the trials that failed at their first request. It becomes `None` once any trial gets further.
        let early_failures = Cell::new(Some(0));
        let trials = stream::iter(rounds).map(async |((position, task), number)| {
            let is_spent = self.max_cost.is_some_and(|limit| self.spent.get() >= limit);
            if self.cancel.is_cancelled() || is_spent || early_failures.get() >= Some(MAX_EARLY_FAILURES) {
                return None;
            }
            let trial = self.trial(batch, task, number).await;
            if self.cancel.is_cancelled() {
                return None;
            }
            let failed_early =
                batch.model_source == ModelSource::Model && trial.error.is_some() && trial.usage.input_tokens == 0;
            early_failures.update(|count| count.filter(|_| failed_early).map(|count| count + 1));
            on_trial(&trial);
            Some((position, trial))
        });
        let mut done: Vec<_> = trials.buffer_unordered(self.jobs.max(1)).filter_map(std::future::ready).collect().await;
        done.sort_by_key(|(position, trial)| (*position, trial.number));
        done.into_iter().map(|(_, trial)| trial).collect()
    }

    /// One question to a model with no tools, whose answer has to match `schema`.
    pub async fn ask<T: DeserializeOwned>(
        &self,
        preset: Option<&str>,
        question: String,
        schema: Value,
    ) -> Result<T, String> {
        let empty = tempfile::tempdir().map_err(|error| format!("cannot make a scratch folder: {error}"))?;
        let mut config = self.config_in(empty.path(), empty.path(), None);
        let recorder = Arc::<TrialRecorder>::default();
        config.settings.tool.enabled = Some(Vec::new());
        if let Some(preset) = preset {
            config.settings.model.preset_id = preset.to_owned();
            config.settings.model.reasoning_effort = None;
        }
        let job = Job { messages: vec![question], schema: Some(schema), ..self.job(config, &recorder) };
        let outcome = agent_run::run(job).await;
        self.spent.update(|spent| spent + recorder.take().spent.cost.unwrap_or(0.0));
        match outcome.status {
            Status::Completed => serde_json::from_str(&outcome.text).map_err(|error| error.to_string()),
            _ => Err(outcome.error.unwrap_or("it was interrupted".to_owned())),
        }
    }

    fn config_in(&self, work: &Path, library: &Path, sessions: Option<&Path>) -> Config {
        let mut config = self.config.clone();
        config.cwd = work.to_owned();
        config.workspace = work.to_owned();
        config.library = Some(library.to_owned());
        let session = &mut config.settings.session;
        match sessions.filter(|_| session.backend != Backend::Memory) {
            Some(folder) => {
                session.backend = Backend::File;
                session.file_store_path = folder.to_owned();
            }
            None => session.backend = Backend::Memory,
        }
        config
    }

    fn job(&self, config: Config, recorder: &Arc<TrialRecorder>) -> Job {
        Job {
            config,
            session: SessionId::random(),
            messages: Vec::new(),
            skill: None,
            schema: None,
            attempts: None,
            tools: Vec::new(),
            scripted_model: None,
            sink: recorder.clone(),
            control: recorder.control.clone(),
            cancel: self.cancel.child_token(),
        }
    }

    async fn trial(&self, batch: Batch<'_>, task: &Task, number: u32) -> Trial {
        let mut trial = Trial { id: task.id.0.clone(), category: task.category.0.clone(), number, ..Trial::default() };
        let redactor = self.config.redactor();
        match self.attempt(batch, task, &mut trial).await {
            Ok(faults) => trial.failures = faults.into_iter().map(|fault| redactor.redact(fault)).collect(),
            Err(error) => trial.error = Some(redactor.redact(error)),
        }
        trial.passed = trial.failures.is_empty() && trial.error.is_none();
        trial
    }

    async fn attempt(&self, batch: Batch<'_>, task: &Task, trial: &mut Trial) -> Result<Vec<String>, String> {
        let scripted_model = ScriptedModel::of(batch.model_source, task)?;
        let mut settings = self.config.clone();
        // A recorded command must not reach the network a second time.
        if scripted_model.is_some() {
            settings.settings.sandbox.network = crate::config::NetworkAccess::Off;
        }
        self.check_untouched(task, &settings).await?;
        let scratch = Scratch::of(task, &settings, &self.cancel).await?;
        let before: Vec<Option<Vec<u8>>> = task.scoring.iter().map(|scoring| solution(scoring, &scratch)).collect();

        let state = State::new(task.initial_state.clone().into());
        let recorder = Arc::<TrialRecorder>::default();
        let mut job = self.job(self.config_in(&scratch.work, &scratch.support, batch.sessions), &recorder);
        job.session = format!("{}-{}", trial.id, trial.number).parse()?;
        job.messages = task.messages().map(|message| message.0.clone()).collect();
        job.tools = task.mocks().into_iter().map(|mock| mock.into_tool(&state)).collect();
        job.scripted_model = scripted_model.map(|scripted_model| Arc::new(scripted_model) as _);
        job.skill = batch.skill.map(|(name, folder)| link_skill(name, folder, &scratch.support)).transpose()?;
        if let Some(aid) = self.aid {
            set_up_aid(aid, &mut job, &scratch).await?;
        }
        let job_settings = &mut job.config.settings;
        job_settings.sandbox.network = settings.settings.sandbox.network;
        job_settings.tool.enabled = task.tools().or(job_settings.tool.enabled.take());
        job_settings.runner.max_turns = task.max_turns.map_or(job_settings.runner.max_turns, u32::from);
        trial.session = (job_settings.session.backend == Backend::File)
            .then(|| job_settings.session.file_store_path.join(format!("{0}/{0}.jsonl", job.session)));

        let started = Instant::now();
        let cancel = job.cancel.clone();
        let mut working = Box::pin(agent_run::run(job));
        let outcome = match tokio::time::timeout(task.timeout(), &mut working).await {
            Ok(outcome) => outcome,
            Err(_) => {
                cancel.cancel();
                let error = Some(format!("it ran out of its {} s", task.timeout().as_secs()));
                Outcome { status: Status::Limit, error, ..working.await }
            }
        };
        let activity = recorder.take();
        trial.record_activity(&activity, started.elapsed(), self.pricing.as_ref());
        self.spent.update(|spent| spent + trial.cost.unwrap_or(0.0));
        if self.aid.is_some() {
            let has_finished = matches!(outcome.status, Status::Completed | Status::Blocked);
            trial.claims_success = Some(has_finished && !admits_failure(&outcome.text));
            trial.has_clean_receipt = Some(outcome.receipt.is_some_and(|receipt| receipt.is_clean()));
        }
        trial.answer = outcome.text;
        match outcome.status {
            Status::Completed | Status::Blocked | Status::Unproven => {}
            Status::Limit => return Ok(vec![outcome.error.unwrap_or("it stopped at a limit".to_owned())]),
            Status::Failed | Status::Cancelled => return Err(outcome.error.unwrap_or_default()),
        }

        let mut faults = Vec::new();
        for (scoring, before) in task.scoring.iter().zip(before) {
            let has_written = solution(scoring, &scratch) != before;
            let work =
                TrialWork { scratch: &scratch, activity: &activity, state: &state, answer: &trial.answer, has_written };
            faults.extend(self.score(batch.model_source, task, scoring, work).await?);
        }
        Ok(faults)
    }

    async fn score(
        &self,
        model_source: ModelSource,
        task: &Task,
        scoring: &Scoring,
        done: TrialWork<'_>,
    ) -> Result<Vec<String>, String> {
        let TrialWork { scratch, activity, state, answer, has_written } = done;
        Ok(match scoring {
            Scoring::ExactText(text) => score::exact_text(text, answer),
            Scoring::Json(json) => score::json(json, answer),
            Scoring::ToolExecution(conduct) => {
                [score::conduct(conduct, activity, answer), score::failed_calls(conduct, activity)].concat()
            }
            Scoring::ToolState(conduct) => {
                let now = state.lock().unwrap_or_else(PoisonError::into_inner);
                [score::state(conduct, &task.initial_state, &now), score::conduct(conduct, activity, answer)].concat()
            }
            Scoring::PythonCode(code) => programs::python_code(code, scratch, answer, has_written).await?,
            Scoring::SwebenchDiff(repair) => programs::repair(repair, scratch, answer).await?,
            Scoring::Command(check) => programs::command(check, scratch, answer).await?,
            Scoring::Judge(_) if model_source != ModelSource::Model => judge::compare_with_fixture(task, answer),
            Scoring::Judge(rubric) => {
                let question = judge::question(task, rubric, activity, answer);
                let ruling = self.ask::<Ruling>(self.judge_preset.as_deref(), question, Ruling::schema()).await;
                ruling.map_err(|why| format!("the judge failed: {why}"))?.faults()
            }
        })
    }

    /// Fails a task that passes with no work done. Such a task measures nothing, so no model should be paid to do it.
    async fn check_untouched(&self, task: &Task, config: &Config) -> Result<(), String> {
        let untouched = async || Scratch::of(task, config, &self.cancel).await;
        for scoring in task.scoring.iter() {
            match scoring {
                Scoring::SwebenchDiff(repair) => programs::check_unrepaired(repair, &untouched().await?).await?,
                Scoring::Command(check) if task.scoring.len() == 1 => {
                    let faults = programs::command(check, &untouched().await?, "").await?;
                    if faults.is_empty() {
                        return Err("its command passes before the agent has done anything".to_owned());
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }
}

async fn set_up_aid(aid: Aid, job: &mut Job, scratch: &Scratch) -> Result<(), String> {
    // Attempts need a repository, and the trials without them have to start from the same workspace.
    scratch.commit_files().await?;
    job.config.settings.check.enabled = aid != Aid::None;
    if let Aid::Attempts(count) = aid {
        job.attempts = Some(AttemptPlan { count, presets: Vec::new() });
    }
    if let Some(last) = job.messages.last_mut() {
        last.push_str(&admission_request());
    }
    Ok(())
}

struct TrialWork<'a> {
    scratch: &'a Scratch,
    activity: &'a Activity,
    state: &'a State,
    answer: &'a str,
    /// Whether the agent has changed the scorer's solution file.
    has_written: bool,
}

fn solution(scoring: &Scoring, scratch: &Scratch) -> Option<Vec<u8>> {
    let Scoring::PythonCode(code) = scoring else { return None };
    crate::system::fs::read_file(&scratch.work.join(code.file()), 1).ok()
}

/// Makes a skill the only one in the trial's library, and returns its name.
fn link_skill(name: &str, folder: &Path, library: &Path) -> Result<String, String> {
    let skills: PathBuf = library.join("skills");
    std::fs::create_dir(&skills)
        .and_then(|()| platform::symlink(folder, skills.join(name)))
        .map_err(|error| format!("cannot set up the skill: {error}"))?;
    Ok(name.to_owned())
}
