//! When a session is reviewed, and the Runner that does it. Nothing ever waits for a review.

use std::process::{Command, Stdio};
use std::sync::{Arc, PoisonError};

use tokio::task::JoinHandle;

use super::{Agent, parts};
use crate::agent::memory::{HEADING, Memory};
use crate::agent::sessions::{Ledger, Store};
use crate::config::{Backend, ConfigError, SessionSettings};
use crate::features::evolution::{Lessons, Review, Window};
use crate::kernel::{
    Control, Event, EventKind, EventSink, History, Limits, NoHooks, Part, Parts, Purpose, Runner, SessionId, Spend,
    SystemPrompt, Task, Tool, Toolset,
};

const LOCAL_PAUSE: std::time::Duration = std::time::Duration::from_secs(3);
const MAX_TURNS: u32 = 3;

/// A review in the background. Dropping it ends the review, which leaves its window unread.
pub(super) struct Reviewing {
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

impl Agent {
    /// The memory as it was when the session began.
    pub(super) fn remembered(&self) -> Result<Option<String>, String> {
        let settings = &self.config.settings.evolution.memory;
        match self.history().epoch().prompt.is_empty() {
            _ if !settings.enabled || !settings.inject_prompt => Ok(None),
            true => Memory::new(&self.config).snapshot(self.runner.window()),
            false => Ok(self.history().notes().iter().find(|note| note.starts_with(HEADING)).cloned()),
        }
    }

    fn take_request(&self) -> Option<String> {
        self.extensions.requested_review.lock().unwrap_or_else(PoisonError::into_inner).take()
    }

    /// The person is about to use the model. The review starts again after their turn.
    pub(super) fn pause_review(&mut self) {
        if let Some(review) = self.reviewing.take_if(|review| review.is_local && !review.task.is_finished()) {
            *self.extensions.requested_review.lock().unwrap_or_else(PoisonError::into_inner) =
                Some(review.focus.clone());
        }
    }

    /// After a turn: starts a review if one was asked for, or if a person has typed enough since the last.
    pub fn learn(&mut self, was_typed: bool) {
        let settings = &self.config.settings.evolution.learning;
        if !self.config.can_learn() || self.reviewing.as_ref().is_some_and(|review| !review.task.is_finished()) {
            return;
        }
        let is_due = || {
            let nth_last = self.history().prompts().rev().nth(settings.every_n_runs as usize - 1);
            nth_last.is_some_and(|(seq, _)| {
                seq > Lessons::new(&self.config).reviewed_up_to(self.session_id().as_str()).unwrap_or(0)
            })
        };
        let started = match self.take_request() {
            Some(focus) => self.start_review(&focus, "requested", was_typed),
            None if was_typed && settings.auto_trigger_enabled && is_due() => self.start_review("", "cadence", true),
            None => Ok(()),
        };
        self.tell_once(started.err().map(|error| format!("no review can start: {error}")).into_iter().collect());
    }

    pub fn start_review(&mut self, focus: &str, trigger: &'static str, was_typed: bool) -> Result<(), ConfigError> {
        let (work, is_local) =
            self.review(self.session_id(), self.history(), focus, trigger, was_typed.then_some(self.opened_at))?;
        let (notice_sender, words) = (self.host.notice_sender(&self.config), self.config.words());
        let task = tokio::spawn(async move {
            // A person who answers at once would only cut it off.
            if is_local && trigger != "manual" {
                tokio::time::sleep(LOCAL_PAUSE).await;
            }
            let mut notices = work.await.unwrap_or_else(|why| vec![format!("the review failed: {why}")]);
            notices.extend((notices.is_empty() && trigger == "manual").then(|| words.get("evolve.nothing").to_owned()));
            notices.into_iter().for_each(|notice| notice_sender.warn(notice));
        });
        self.reviewing = Some(Reviewing { task, is_local, focus: focus.to_owned() });
        Ok(())
    }

    /// A review that was asked for and is not done goes on in a process of its own, so the exit need not wait.
    pub(super) fn hand_over_review(&mut self) {
        let unfinished =
            self.reviewing.take().filter(|review| !review.task.is_finished()).map(|review| review.focus.clone());
        let (Some(focus), Ok(program)) = (self.take_request().or(unfinished), std::env::current_exe()) else { return };
        let mut command = Command::new(program);
        command.args([
            "evolve",
            "review",
            "--new",
            &format!("--focus={focus}"),
            &format!("--model-preset={}", self.model.preset.id),
        ]);
        command.args(
            self.config.overrides.file.iter().flat_map(|file| ["--config".into(), self.config.home.expand(file)]),
        );
        command.args(["--", self.session_id().as_str()]).current_dir(&self.config.cwd);
        let _ = crate::system::process::desktop::detach(
            command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()),
        );
    }

    /// The work, which gives what to tell the person, and whether its model is nearby.
    pub fn review(
        &self,
        id: &SessionId,
        history: &History,
        focus: &str,
        trigger: &'static str,
        typed_from: Option<u64>,
    ) -> Result<(impl Future<Output = Result<Vec<String>, String>> + use<>, bool), ConfigError> {
        let (config, settings) = (&self.config, &self.config.settings.evolution.learning);
        let model =
            settings.preset_id.as_ref().map_or_else(|| Ok(self.model.clone()), |id| config.model_named(id, None))?;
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
        let ours = &self.runner.parts;
        let parts = Parts {
            provider: parts::provider(config, &model)?,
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
                prompt: include_str!("../../config/prompts/review.md").to_owned(),
                notes: Vec::new(),
                ..ours.brief.clone()
            },
            ..ours.clone()
        };
        let nowhere = Store::new(&SessionSettings { backend: Backend::Memory, ..config.settings.session.clone() });
        let (session, _) = nowhere.open(id).map_err(|error| ConfigError(error.to_string()))?;
        let (task, timeout) = (
            Task { message: vec![Part::text(review.message(focus))], ..Task::default() },
            settings.review_timeout_seconds,
        );
        let work = async move {
            let mut runner = Runner::new(parts, session, History::default(), Control::default());
            let ended = tokio::time::timeout(timeout, runner.run(task)).await;
            review.conclude(ended.map_or(Some("it ran out of time".to_owned()), |outcome| outcome.error))
        };
        Ok((work, model.preset.is_nearby()))
    }
}
