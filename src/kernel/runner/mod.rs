//! The one loop: ask the model, run its calls, and again until it is done.
//! Errors and cancellation are outcomes, so the closing event always fires.
//!
//! [`Run::work`] is the loop, and `run.rs` has its state. Most other files add the methods of [`Run`] for one job.

mod answer;
mod approval;
mod attempts;
mod calls;
mod checks;
mod context_window;
mod ending;
mod halt;
mod hooks;
mod hosts;
mod input;
mod instructions;
mod journal;
mod loop_detector;
mod model_state;
mod parent;
mod pictures;
mod prover;
mod proxy;
mod refusals;
mod repeats;
mod request;
mod run;
mod side_runs;
mod task;

use serde_json::json;

use super::event::Emitter;
use super::repair::Repair;
use super::spending::Spending;
use super::{Control, EventKind, History, HookEvent, Outcome, Parent, Part, Parts, Record, Session, SessionId, Stop};
use crate::system::text::random_id;
pub use approval::CHECK_CALL_ID;
pub use halt::Halt;
use journal::Journal;
use loop_detector::LoopDetector;
use model_state::ModelState;
pub use prover::{Check, CheckRunner, Prover};
pub use proxy::Proxy;
use request::RequestKind;
use run::Run;
pub use task::{AnswerFormat, Attempts, BackgroundJobs, Task};

const CONTINUE: &str = include_str!("../../../config/prompts/continue.md");
const EMPTY: &str = include_str!("../../../config/prompts/empty.md");
const STRAY_MARKUP: &str = include_str!("../../../config/prompts/stray-markup.md");
const CALL_CUT_OFF: &str = include_str!("../../../config/prompts/call-cut-off.md");

/// An agent's session and parts, which outlast each [`Run`].
pub struct Runner {
    pub parts: Parts,
    journal: Journal,
    control: Control,
    models: ModelState,
    parent: Option<Parent>,
}

impl Runner {
    pub fn new(parts: Parts, session: Box<dyn Session>, history: History, control: Control) -> Self {
        Self { parts, journal: Journal { session, history }, control, models: ModelState::default(), parent: None }
    }

    pub fn replace_parts(&mut self, parts: Parts) {
        self.parts = parts;
        self.models.fallback = None;
    }

    pub fn session_id(&self) -> &SessionId {
        self.journal.session.id()
    }

    pub fn history(&self) -> &History {
        &self.journal.history
    }

    pub fn window(&self) -> u64 {
        self.models.window(&self.parts)
    }

    pub async fn run(&mut self, task: Task) -> Outcome {
        let has_format = task.format.is_some();
        let jobs = task.jobs.clone();
        let mut run = self.begin();
        let ended = run.work(task).await;
        if let Some(jobs) = jobs {
            run.outcome.stopped_jobs = jobs.stop_all().await;
        }
        // A script that asked for a format must never get text in another.
        if has_format && ended.is_err() {
            run.outcome.text.clear();
        }
        run.finish(ended).await
    }

    fn begin(&mut self) -> Run<'_> {
        self.models.expire_fallback();
        let session_id = self.session_id().clone();
        let events = self.new_emitter();
        let spending = self.new_spending();
        let run = Run {
            alive: Default::default(),
            first_seq: Some(self.journal.history.next_seq()),
            reopened_call: None,
            parts: &self.parts,
            journal: &mut self.journal,
            control: &self.control,
            models: &mut self.models,
            cancel: self.control.cancellation(),
            events,
            outcome: Outcome { session_id: Some(session_id.clone()), ..Outcome::default() },
            spending,
            parent: self.parent.as_ref(),
            cut_offs: 0,
            empty_answers: 0,
            unclear_answers: 0,
            repeating_answers: 0,
            failed_checks: 0,
            prover: None,
            loop_detector: LoopDetector::default(),
            corrections: 0,
            grants: Vec::new(),
            images: Vec::new(),
            has_failed_to_compact: false,
            has_moved_command: false,
            touched_files: Vec::new(),
            was_continued: false,
        };
        run.events.emit(EventKind::RunStart { session_id, preset_id: run.provider().preset_id().to_owned() });
        run
    }

    fn new_emitter(&self) -> Emitter {
        let run_id = random_id("run").into();
        Emitter { sinks: self.parts.sinks.clone().into(), redactor: self.parts.redactor.clone(), run_id, turn: 0 }
    }

    fn new_spending(&self) -> Spending {
        match &self.parent {
            Some(parent) => parent.spending.for_child(),
            None => Spending::default(),
        }
    }
}

impl Run<'_> {
    async fn work(&mut self, task: Task) -> Result<(), Halt> {
        let Task { mut message, inline_commands, until, prover, attempts, format, grants, first_seq, jobs: _ } = task;
        self.grants = grants;
        self.prover = prover;
        let is_resuming = message.is_empty() || first_seq.is_some_and(|seq| self.journal.history.prompts_from(seq) > 0);
        let mut stored_answer = None;
        if is_resuming {
            stored_answer = self.journal.history.closing_answer();
            self.resume_unanswered_calls().await?;
        }
        self.open_epoch().await?;
        if self.reopened_call.is_none() {
            self.begin_checkpoints();
        }

        if let Some(answer) = stored_answer {
            self.outcome.text = answer;
            if self.is_done(until.as_deref()).await? && self.matches_format(format.as_deref()).await? {
                return Ok(());
            }
        } else if !is_resuming {
            self.submit_prompt(&message).await.map_err(Halt::Failed)?;
            self.fill_in_commands(&mut message, inline_commands).await?;
            message.extend(format.as_ref().map(|format| Part::text(format.instructions())));
            self.add_user_message(message).await?;
        }
        if let Some(attempts) = attempts {
            return self.run_attempts(&*attempts, until.as_deref()).await;
        }

        loop {
            self.start_turn().await?;
            let answer = self.ask_model(RequestKind::Conversation).await?;
            let step = self.store_answer(answer).await?;
            let fingerprint = if step.calls.is_empty() { None } else { Some(self.run_calls(step.calls).await?) };
            self.notify_hooks(HookEvent::IterationEnd, || json!({})).await;

            if let Some(fingerprint) = fingerprint {
                self.check_for_loop(fingerprint).await?;
            } else if step.stop == Stop::Repeating {
                self.recover_from_repetition().await?;
            } else if step.has_unclear_markup {
                self.add_runner_message(if step.stop == Stop::Length { CALL_CUT_OFF } else { STRAY_MARKUP }).await?;
            } else if step.stop == Stop::Length {
                self.add_runner_message(CONTINUE).await?;
            } else if step.is_empty {
                self.add_runner_message(EMPTY).await?;
            } else if step.stop == Stop::Done
                && self.is_done(until.as_deref()).await?
                && self.matches_format(format.as_deref()).await?
            {
                return Ok(());
            }
            self.limit_continuations()?;
        }
    }

    /// Goes on with the calls that were waiting for the user when the session ended. It runs before anything else is
    /// stored, because any message would close those calls.
    async fn resume_unanswered_calls(&mut self) -> Result<(), Halt> {
        let Some(call_id) = self.journal.history.unanswered_call() else { return Ok(()) };
        // A guest agent's calls belong to a process that has ended, so they cannot go on.
        if self.provider().is_agent() {
            return Ok(());
        }

        self.reopened_call = Some(call_id.to_owned());
        let stored = self.journal.history.reopen_calls();
        self.journal.record(Record::Answered {}).await?;
        self.begin_checkpoints();

        let repair =
            Repair { tools: &self.parts.tools, history: &self.journal.history, stop: Stop::Done, text_before: None };
        let calls = stored.into_iter().map(|call| repair.stored(call)).collect();
        self.run_calls(calls).await.map(drop)
    }

    async fn start_turn(&mut self) -> Result<(), Halt> {
        let max_turns = self.parts.limits.max_turns;
        if self.cancel.is_cancelled() {
            return Err(Halt::Cancelled);
        }
        if self.outcome.turns >= max_turns {
            return Err(Halt::Limit(format!(
                "stopped at the limit of {max_turns} turns. {} to go on, or raise --max-turns.",
                self.parts.audience.how_to_continue()
            )));
        }

        for message in self.control.take_steering() {
            match self.submit_prompt(&message).await {
                Ok(()) => self.add_user_message(message).await?,
                Err(why) => self.warn(why),
            }
        }

        self.events.turn = self.outcome.turns + 1;
        self.notify_hooks(HookEvent::IterationStart, || json!({})).await;
        self.journal.update_notes(self.parts).await?;
        self.add_news().await?;
        self.describe_pictures().await?;
        self.events.emit(EventKind::TurnStart { next_seq: self.journal.history.next_seq() });
        Ok(())
    }
}
