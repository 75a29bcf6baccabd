//! When a session is reviewed, and the Runner that does it. Nothing ever waits for a review.

use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::task::JoinHandle;

use super::{Lessons, RequestTool, Requested, Review, Window};
use crate::agent::extension::{AgentView, Extension, ToolEntry, ToolSetup};
use crate::agent::provider;
use crate::agent::sessions::{Ledger, Store};
use crate::config::{Backend, Config, ConfigError, SessionSettings};
use crate::kernel::{
    Audience, Capabilities, Control, Event, EventKind, EventSink, History, Limits, NoHooks, Part, Parts, Purpose,
    Runner, Spend, SystemPrompt, Task, Tool, Toolset,
};

const LOCAL_PAUSE: std::time::Duration = std::time::Duration::from_secs(3);
const MAX_TURNS: u32 = 3;

/// A review in the background. Dropping it ends the review, which leaves its window unread.
struct Reviewing {
    task: JoinHandle<()>,
    /// A model on this machine answers one request at a time.
    is_local: bool,
    focus: String,
}

impl Drop for Reviewing {
    fn drop(&mut self) {
        self.task.abort();
    }
}

struct AsReview(Ledger);

impl EventSink for AsReview {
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
    requested: Requested,
    reviewing: Mutex<Option<Reviewing>>,
}

impl Extension for Reviewer {
    fn tools(&self, _: &ToolSetup<'_>) -> Vec<ToolEntry> {
        vec![ToolEntry::new(true, RequestTool(self.requested.clone()))]
    }

    fn greeting(&self, config: &Config) -> Vec<String> {
        Vec::from_iter(Lessons::new(config).news().map(|open| config.words().fill("evolve.found", &[&open])))
    }

    /// The user is about to use the model, so a review on the same machine waits until after their turn.
    fn before_run(&self) {
        if let Some(review) = self.reviewing().take_if(|review| review.is_local && !review.task.is_finished()) {
            *self.requested() = Some(review.focus.clone());
        }
    }

    /// Starts a review if one was asked for, or if the user has typed enough since the last.
    fn after_turn(&self, agent: &AgentView<'_>, was_typed: bool) -> Result<(), String> {
        let is_reviewing = self.reviewing().as_ref().is_some_and(|review| !review.task.is_finished());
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

    /// A review that is not done goes on in a process of its own, so that the exit need not wait.
    fn on_close(&self, agent: &AgentView<'_>) {
        let unfinished = self.reviewing().take().filter(|review| !review.task.is_finished());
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
        let _ = crate::system::process::desktop::detach(&mut command);
    }
}

impl Reviewer {
    fn requested(&self) -> MutexGuard<'_, Option<String>> {
        self.requested.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn reviewing(&self) -> MutexGuard<'_, Option<Reviewing>> {
        self.reviewing.lock().unwrap_or_else(PoisonError::into_inner)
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
            // A user who answers at once would only cut it off.
            if is_local && trigger != "manual" {
                tokio::time::sleep(LOCAL_PAUSE).await;
            }
            let mut notices =
                work.await.unwrap_or_else(|why| vec![words.fill("evolve.failed", &[&why.trim_end_matches('.')])]);
            if notices.is_empty() && trigger == "manual" {
                notices.push(words.get("evolve.nothing").to_owned());
            }
            notices.into_iter().for_each(|notice| sender.warn(notice));
        });
        *self.reviewing() = Some(Reviewing { task, is_local, focus: focus.to_owned() });
        Ok(())
    }
}

fn is_due(agent: &AgentView<'_>) -> bool {
    let settings = &agent.config.settings.evolution.learning;
    if !settings.auto_trigger_enabled {
        return false;
    }
    let nth_last = agent.history.prompts().rev().nth(settings.every_n_runs as usize - 1);
    nth_last
        .is_some_and(|(seq, _)| seq > Lessons::new(agent.config).reviewed_up_to(agent.session_id.as_str()).unwrap_or(0))
}

/// Returns the work, which gives what to tell the user, and whether its model is on this machine or network.
pub fn review(
    agent: &AgentView<'_>,
    focus: &str,
    trigger: &'static str,
    typed_from: Option<u64>,
) -> Result<(impl Future<Output = Result<Vec<String>, String>> + use<>, bool), ConfigError> {
    let AgentView { config, session_id: id, history, parts: ours, .. } = *agent;
    let settings = &config.settings.evolution.learning;
    let model =
        settings.preset_id.as_ref().map_or_else(|| Ok(agent.model.clone()), |id| config.model_named(id, None))?;
    // If its result could not be stored, it must not be paid for.
    let lessons = Lessons::new(config);
    let reviewed = lessons.all().and_then(|_| lessons.reviewed_up_to(id.as_str())).map_err(ConfigError)?;
    let since = if trigger == "manual" { 0 } else { reviewed };
    let window = Window::after(history, since, settings.max_history_messages, model.preset.window());
    if window.is_empty() {
        return Err(ConfigError("there is nothing to review yet.".to_owned()));
    }
    let (session_id, run_id) = (id.to_string(), crate::system::text::random_id("run"));
    let review = Arc::new(Review {
        config: config.clone(),
        session_id,
        run_id,
        window,
        trigger,
        typed_from,
        found: Default::default(),
    });
    let parts = Parts {
        provider: provider(config, &model)?,
        fallbacks: Vec::new(),
        tools: Toolset {
            listed: vec![review.spec()],
            fixed: vec![(review.spec(), review.clone() as Arc<dyn Tool>)].into(),
            source: None,
        },
        hooks: Arc::new(NoHooks),
        checkpoints: Arc::new(crate::agent::checkpoints::Recorder::off(config)),
        sinks: vec![Arc::new(AsReview(Ledger::new(&config.home.root)))],
        limits: Limits { max_turns: MAX_TURNS, ..ours.limits },
        brief: SystemPrompt {
            prompt: include_str!("../../../config/prompts/review.md").to_owned(),
            surroundings: ours.brief.surroundings.clone(),
            workspace: ours.brief.workspace.clone(),
            ..SystemPrompt::default()
        },
        audience: Audience::Program,
        ..ours.clone()
    };
    let nowhere = Store::new(&SessionSettings { backend: Backend::Memory, ..config.settings.session.clone() });
    let (session, _) = nowhere.open(id).map_err(|error| ConfigError(error.to_string()))?;
    let (task, timeout) =
        (Task { message: vec![Part::text(review.message(focus))], ..Task::default() }, settings.review_timeout_seconds);
    let work = async move {
        let mut runner = Runner::new(parts, session, History::default(), Control::default());
        let ended = tokio::time::timeout(timeout, runner.run(task)).await;
        review.conclude(ended.map_or(Some("it ran out of time".to_owned()), |outcome| outcome.error))
    };
    Ok((work, model.preset.is_on_local_network()))
}
