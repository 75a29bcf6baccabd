//! Decides when a session is reviewed, and sets up the `Runner` that does it. Nothing ever waits for a review.

use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::task::JoinHandle;

use super::{LessonStore, RequestTool, RequestedFocus, Review, Window};
use crate::agent::extension::{AgentView, Extension, ToolEntry, ToolSetup};
use crate::agent::provider;
use crate::agent::sessions::{Ledger, Store};
use crate::config::{Backend, Config, ConfigError, SessionSettings};
use crate::kernel::{
    Audience, Capabilities, Control, Event, EventKind, EventSink, History, Limits, NoHooks, Part, Parts, Purpose,
    Runner, Spend, SystemPrompt, Task, Tool, Toolset,
};
use crate::system::platform;

/// A review by a local model starts after this delay, because a user who answers at once would only cut it off.
const LOCAL_MODEL_DELAY: std::time::Duration = std::time::Duration::from_secs(3);
const MAX_TURNS: u32 = 3;

/// A review in the background. Dropping it ends the review, and its messages then stay unreviewed.
struct RunningReview {
    task: JoinHandle<()>,
    /// Whether the model is local. Such a model answers one request at a time.
    is_local: bool,
    focus: String,
}

impl Drop for RunningReview {
    fn drop(&mut self) {
        self.task.abort();
    }
}

/// Records usage in the ledger with the purpose of a review.
struct ReviewUsageSink(Ledger);

impl EventSink for ReviewUsageSink {
    fn emit(&self, event: &Event) {
        match &event.kind {
            EventKind::Usage(spend) => self.0.emit(&Event {
                kind: EventKind::Usage(Spend { purpose: Purpose::Review, ..spend.clone() }),
                ..event.clone()
            }),
            _ => self.0.emit(event),
        }
    }
}

/// The reviews of one agent's conversation.
#[derive(Default)]
pub struct Reviewer {
    requested: RequestedFocus,
    running: Mutex<Option<RunningReview>>,
}

impl Extension for Reviewer {
    fn tools(&self, _: &ToolSetup<'_>) -> Vec<ToolEntry> {
        vec![ToolEntry::new(true, RequestTool(self.requested.clone()))]
    }

    fn greeting(&self, config: &Config) -> Vec<String> {
        match LessonStore::new(config).open_count_if_recent() {
            Some(open) => vec![config.words().fill("evolve.found", &[&open])],
            None => Vec::new(),
        }
    }

    /// The user is about to use the model, so a review on the same machine waits until after their turn.
    fn before_run(&self) {
        if let Some(review) = self.running().take_if(|review| review.is_local && !review.task.is_finished()) {
            *self.requested() = Some(review.focus.clone());
        }
    }

    /// Starts a review if one was asked for, or if the user has typed enough since the last.
    fn after_chat_run(&self, agent: &AgentView<'_>, was_typed: bool) -> Result<(), String> {
        let is_reviewing = self.running().as_ref().is_some_and(|review| !review.task.is_finished());
        if is_reviewing || !agent.capabilities.contains(Capabilities::LEARN) {
            return Ok(());
        }
        let requested = self.requested().take();
        let started = match requested {
            Some(focus) => self.start(agent, &focus, "requested", was_typed),
            None if was_typed && is_due(agent) => self.start(agent, "", "cadence", true),
            None => Ok(()),
        };
        started.map_err(|error| format!("no review can start: {error}"))
    }

    /// An unfinished review starts again in a process of its own, so that the exit need not wait.
    fn on_close(&self, agent: &AgentView<'_>) {
        let unfinished = self.running().take().filter(|review| !review.task.is_finished());
        let Some(focus) = self.requested().take().or(unfinished.map(|review| review.focus.clone())) else { return };
        let Ok(program) = std::env::current_exe() else { return };

        let config = agent.config;
        let mut command = Command::new(program);
        command.args(["evolve", "review", "--new"]);
        command.args([format!("--focus={focus}"), format!("--model-preset={}", agent.model.preset.id)]);
        if let Some(file) = &config.overrides.file {
            command.arg("--config").arg(config.home.expand(file));
        }
        command.args(["--", agent.session_id.as_str()]).current_dir(&config.cwd);
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        let _ = platform::tree::spawn_detached(&mut command.into());
    }
}

impl Reviewer {
    fn requested(&self) -> MutexGuard<'_, Option<String>> {
        self.requested.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn running(&self) -> MutexGuard<'_, Option<RunningReview>> {
        self.running.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn start(
        &self,
        agent: &AgentView<'_>,
        focus: &str,
        trigger: &'static str,
        was_typed: bool,
    ) -> Result<(), ConfigError> {
        let (work, is_local) = review(agent, focus, trigger, was_typed.then_some(agent.opened_at))?;
        let sender = agent.notices.clone();
        let words = agent.config.words();
        let task = tokio::spawn(async move {
            if is_local && trigger != "manual" {
                tokio::time::sleep(LOCAL_MODEL_DELAY).await;
            }
            let mut notices = match work.await {
                Ok(notices) => notices,
                Err(why) => vec![words.fill("evolve.failed", &[&why.trim_end_matches('.')])],
            };
            if notices.is_empty() && trigger == "manual" {
                notices.push(words.get("evolve.nothing").to_owned());
            }
            for notice in notices {
                sender.warn(notice);
            }
        });
        *self.running() = Some(RunningReview { task, is_local, focus: focus.to_owned() });
        Ok(())
    }
}

fn is_due(agent: &AgentView<'_>) -> bool {
    let settings = &agent.config.settings.evolution.learning;
    if !settings.auto_trigger_enabled {
        return false;
    }
    // A review is due once the last `every_n_runs` prompts are all unreviewed.
    let Some((seq, _)) = agent.history.prompts().rev().nth(settings.every_n_runs as usize - 1) else { return false };
    seq > LessonStore::new(agent.config).reviewed_up_to(agent.session_id.as_str()).unwrap_or(0)
}

/// Prepares a review. Returns a future that runs it and gives the notices for the user, and whether its model is on
/// this machine or network.
pub fn review(
    agent: &AgentView<'_>,
    focus: &str,
    trigger: &'static str,
    typed_from: Option<u64>,
) -> Result<(impl Future<Output = Result<Vec<String>, String>> + use<>, bool), ConfigError> {
    let AgentView { config, session_id, history, .. } = *agent;
    let settings = &config.settings.evolution.learning;
    let model = match &settings.preset_id {
        Some(preset_id) => config.model_named(preset_id, None)?,
        None => agent.model.clone(),
    };

    // The store is checked first, so that no review is paid for whose result could not be stored.
    let lessons = LessonStore::new(config);
    lessons.all().map_err(ConfigError)?;
    let reviewed = lessons.reviewed_up_to(session_id.as_str()).map_err(ConfigError)?;
    let since = if trigger == "manual" { 0 } else { reviewed };
    let window = Window::after(history, since, settings.max_history_messages, model.preset.window());
    if window.is_empty() {
        return Err(ConfigError("there is nothing to review yet.".to_owned()));
    }

    let review = Arc::new(Review {
        config: config.clone(),
        session_id: session_id.to_string(),
        run_id: crate::system::text::random_id("run"),
        window,
        trigger,
        typed_from,
        submitted: Default::default(),
    });
    let parts = Parts { provider: provider(config, &model)?, ..reviewer_parts(config, agent.parts, &review) };
    let in_memory = Store::new(&SessionSettings { backend: Backend::Memory, ..config.settings.session.clone() });
    let (session, _) = in_memory.open(session_id).map_err(|error| ConfigError(error.to_string()))?;
    let task = Task { message: vec![Part::text(review.message(focus))], ..Task::default() };
    let timeout = settings.review_timeout_seconds;

    let work = async move {
        let mut runner = Runner::new(parts, session, History::default(), Control::default());
        let failure = match tokio::time::timeout(timeout, runner.run(task)).await {
            Ok(outcome) => outcome.error,
            Err(_) => Some("it ran out of time".to_owned()),
        };
        review.conclude(failure)
    };
    Ok((work, model.preset.is_on_local_network()))
}

/// Derives the reviewer's parts from the agent's. The reviewer has one tool, and no hooks or checkpoints.
fn reviewer_parts(config: &Config, agent_parts: &Parts, review: &Arc<Review>) -> Parts {
    Parts {
        fallbacks: Vec::new(),
        tools: Toolset {
            listed: vec![review.spec()],
            fixed: vec![(review.spec(), review.clone() as Arc<dyn Tool>)].into(),
            source: None,
        },
        hooks: Arc::new(NoHooks),
        checkpoints: Arc::new(crate::agent::checkpoints::Recorder::off(config)),
        sinks: vec![Arc::new(ReviewUsageSink(Ledger::new(&config.home.root)))],
        limits: Limits { max_turns: MAX_TURNS, ..agent_parts.limits },
        system_prompt: SystemPrompt {
            prompt: include_str!("../../../config/prompts/review.md").to_owned(),
            surroundings: agent_parts.system_prompt.surroundings.clone(),
            workspace: agent_parts.system_prompt.workspace.clone(),
            ..SystemPrompt::default()
        },
        audience: Audience::Program,
        ..agent_parts.clone()
    }
}
