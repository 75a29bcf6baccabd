//! The one loop: ask the model, run its calls, and again until it is done.
//! Errors and cancellation are outcomes, so the closing event always fires.
//!
//! [`Run::work`] is the loop. The other files each add the methods of [`Run`] for one job.

mod answer;
mod approval;
mod calls;
mod context_window;
mod ending;
mod hooks;
mod hosts;
mod input;
mod journal;
mod parent;
mod parts;
mod proxy;
mod refusals;
mod repeats;
mod request;
mod retries;
mod side_runs;
mod task;

use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::event::Emitter;
use super::repair::Repair;
use super::{Control, EventKind, History, HookEvent, Outcome, Part, Record, Session, SessionId, Stop};
use crate::system::text::random_id;
use ending::Halt;
use journal::Journal;
pub use parent::Parent;
use parent::Spending;
pub use parts::{Audience, Limits, Parts, SystemPrompt};
pub use proxy::Proxy;
use repeats::Repeats;
use request::{Learned, Subject};
pub use retries::{Retries, RetryPolicy};
pub use task::{AnswerFormat, Check, Task};

const CONTINUE: &str = include_str!("../../../config/prompts/continue.md");
const EMPTY: &str = include_str!("../../../config/prompts/empty.md");
const STRAY_MARKUP: &str = include_str!("../../../config/prompts/stray-markup.md");
const CALL_CUT_OFF: &str = include_str!("../../../config/prompts/call-cut-off.md");

/// An agent's session and parts, which outlast each [`Run`].
pub struct Runner {
    pub parts: Parts,
    journal: Journal,
    control: Control,
    learned: Learned,
    parent: Option<Parent>,
}

impl Runner {
    pub fn new(parts: Parts, session: Box<dyn Session>, history: History, control: Control) -> Self {
        Self { parts, journal: Journal { session, history }, control, learned: Learned::default(), parent: None }
    }

    pub fn refit(&mut self, parts: Parts) {
        (self.parts, self.learned.fallback) = (parts, None);
    }

    pub fn session_id(&self) -> &SessionId {
        self.journal.session.id()
    }

    pub fn history(&self) -> &History {
        &self.journal.history
    }

    pub fn window(&self) -> u64 {
        self.learned.window(&self.parts)
    }

    pub async fn run(&mut self, task: Task) -> Outcome {
        let (mut run, has_form) = (self.begin(), task.form.is_some());
        let ended = run.work(task).await;
        // A script that asked for a shape must never get anything else.
        if has_form && ended.is_err() {
            run.outcome.text.clear();
        }
        run.finish(ended).await
    }

    fn begin(&mut self) -> Run<'_> {
        self.learned.expire_fallback();
        let session_id = self.session_id().clone();
        let run_id = random_id("run").into();
        let events =
            Emitter { sinks: self.parts.sinks.clone().into(), redactor: self.parts.redactor.clone(), run_id, turn: 0 };
        let run = Run {
            alive: Default::default(),
            first_seq: Some(self.journal.history.next_seq()),
            reopened_call: None,
            parts: &self.parts,
            journal: &mut self.journal,
            control: &self.control,
            learned: &mut self.learned,
            cancel: self.control.cancellation(),
            events,
            outcome: Outcome { session_id: Some(session_id.clone()), ..Outcome::default() },
            spending: self.parent.as_ref().map(Parent::spending_of_child).unwrap_or_default(),
            parent: self.parent.as_ref(),
            cut_offs: 0,
            empty_answers: 0,
            unclear_answers: 0,
            repeating_answers: 0,
            failed_checks: 0,
            repeats: Repeats::default(),
            corrections: 0,
            grants: Vec::new(),
            images: Vec::new(),
            has_failed_to_compact: false,
        };
        run.events.emit(EventKind::RunStart { session_id, preset_id: run.provider().preset_id().to_owned() });
        run
    }
}

/// One task or side run, from `run.start` to `run.end`.
struct Run<'a> {
    parts: &'a Parts,
    journal: &'a mut Journal,
    control: &'a Control,
    learned: &'a mut Learned,
    cancel: CancellationToken,
    events: Emitter,
    outcome: Outcome,
    spending: Spending,
    parent: Option<&'a Parent>,
    cut_offs: u32,
    empty_answers: u32,
    unclear_answers: u32,
    repeating_answers: u32,
    failed_checks: u32,
    repeats: Repeats,
    corrections: u32,
    grants: Vec<String>,
    /// What the calls of this step have shown.
    images: Vec<Part>,
    has_failed_to_compact: bool,
    /// Where the log stood when the run began. `None` if the run is no part of the conversation.
    first_seq: Option<u64>,
    /// The call whose question was open when the session ended, and is being asked again.
    reopened_call: Option<String>,
    /// What outlives the run holds a weak reference, to tell that it has ended.
    alive: std::sync::Arc<()>,
}

impl Run<'_> {
    async fn work(&mut self, Task { mut message, until, form, grants, first_seq }: Task) -> Result<(), Halt> {
        self.grants = grants;
        let goes_on = message.is_empty() || first_seq.is_some_and(|seq| self.journal.history.prompts_from(seq) > 0);
        let answer = self.journal.history.closing_answer().filter(|_| goes_on);
        if goes_on {
            self.ask_again().await?;
        }
        self.open_epoch().await?;
        if self.reopened_call.is_none() {
            self.begin_checkpoints();
        }
        if let Some(answer) = answer {
            self.outcome.text = answer;
            if self.is_done(until.as_deref()).await? && self.conforms(form.as_deref()).await? {
                return Ok(());
            }
        } else if !goes_on {
            message.extend(form.as_ref().map(|form| Part::text(form.instructions())));
            self.add_user_message(message).await?;
        }
        loop {
            self.start_turn().await?;
            let answer = self.ask_model(Subject::Conversation).await?;
            let step = self.accept(answer).await?;
            let fingerprint = if step.calls.is_empty() { None } else { Some(self.run_calls(step.calls).await?) };
            self.notify_hooks(HookEvent::IterationEnd, || json!({})).await;
            if let Some(fingerprint) = fingerprint {
                self.watch_for_loops(fingerprint).await?;
            } else if step.stop == Stop::Repeating {
                self.recover_from_repetition().await?;
            } else if step.has_unclear_markup {
                self.tell(if step.stop == Stop::Length { CALL_CUT_OFF } else { STRAY_MARKUP }).await?;
            } else if step.stop == Stop::Length {
                self.tell(CONTINUE).await?;
            } else if step.is_empty {
                self.tell(EMPTY).await?;
            } else if step.stop == Stop::Done
                && self.is_done(until.as_deref()).await?
                && self.conforms(form.as_deref()).await?
            {
                return Ok(());
            }
            self.limit_continuations()?;
        }
    }

    /// Goes on with the calls that were waiting for the user when the session ended. It runs before anything else is
    /// stored, because any message would close those calls.
    async fn ask_again(&mut self) -> Result<(), Halt> {
        // A guest's calls stand for those of a process that has ended.
        let unanswered = self.journal.history.unanswered_call().filter(|_| !self.provider().is_agent());
        let Some(call_id) = unanswered else { return Ok(()) };
        self.reopened_call = Some(call_id.to_owned());
        let stored = self.journal.history.reopen_calls();
        self.journal.record(Record::Answered {}).await?;
        self.begin_checkpoints();
        let repair =
            Repair { tools: &self.parts.tools, history: &self.journal.history, stop: Stop::Done, text_before: None };
        let calls = stored.into_iter().map(|call| repair.stored(call)).collect();
        self.run_calls(calls).await.map(drop)
    }

    /// What children change is part of their root's turn.
    fn begin_checkpoints(&self) {
        let session_id = self.journal.session.id();
        if self.parent.is_none() {
            self.parts.checkpoints.begin(
                session_id,
                self.journal.history.next_seq(),
                self.parts.approval.secret_filter(session_id),
            );
        }
    }

    async fn open_epoch(&mut self) -> Result<(), Halt> {
        Ok(self.journal.open_epoch(self.parts, self.provider().identity()).await?)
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
            self.add_user_message(message).await?;
        }
        self.events.turn = self.outcome.turns + 1;
        self.notify_hooks(HookEvent::IterationStart, || json!({})).await;
        self.journal.update_notes(self.parts).await?;
        self.add_news().await?;
        self.events.emit(EventKind::TurnStart { next_seq: self.journal.history.next_seq() });
        Ok(())
    }

    fn warn(&self, text: Option<String>) {
        text.into_iter().for_each(|text| self.events.emit(EventKind::Warning { text }));
    }
}
