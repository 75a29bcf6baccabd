//! The side of a conversation that hosts hold. Operations act at once, also while the agent works; `driver.rs` does the
//! work that they queue.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use anyhow::ensure;
use tokio::sync::{oneshot, watch};
use tokio_util::sync::CancellationToken;

use super::commands;
use super::event::Event;
use super::line::Line;
use super::mentions;
use super::op::{Author, Ended, Input, Op, Unavailable};
use super::options::HostTraits;
use super::shared::Shared;
use super::state::{Job, State};
use crate::agent::{AgentState, Request};
use crate::config::{Choices, ConfigError};
use crate::kernel::{self, Command, Control, EventKind, EventSink, SessionId};

const MAX_WAITING: usize = 50;

/// Takes a conversation's events, in order. The run waits while it is called, and it may send operations.
pub trait Listener: Send + Sync {
    fn on_event(&self, conversation: &Conversation, event: Event);
}

#[derive(Clone)]
pub struct Conversation(pub(super) Arc<Inner>);

pub struct Inner {
    pub(super) traits: HostTraits,
    pub(super) control: Control,
    /// Set for a thread, whose lines and choices are stored.
    pub(super) thread: Option<(SessionId, Arc<Shared>)>,
    /// Changes when the phase does, when a line comes, and when a job begins or ends.
    pub(super) phase: watch::Sender<Phase>,
    /// Fires when no more jobs are to be begun.
    pub(super) closing: CancellationToken,
    pub(super) waiters: Mutex<HashMap<String, oneshot::Sender<anyhow::Result<Ended>>>>,
    state: Mutex<State>,
    listener: Arc<dyn Listener>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Phase {
    Opened,
    /// The driver is firing the hooks of the start.
    Starting,
    Active,
    /// The last run has ended, and its session is synced.
    Stopped,
    /// The hooks of the end have run too.
    Closed,
}

impl Conversation {
    pub(super) fn new(
        traits: HostTraits,
        thread: Option<(SessionId, Arc<Shared>)>,
        listener: Arc<dyn Listener>,
    ) -> Self {
        Self(Arc::new(Inner {
            traits,
            control: Control::default(),
            thread,
            phase: watch::Sender::new(Phase::Opened),
            closing: CancellationToken::new(),
            waiters: Mutex::default(),
            state: Mutex::default(),
            listener,
        }))
    }

    /// An `Err` is a refusal, after which nothing has changed. Once a thread has accepted a line, a crash cannot lose it.
    pub fn send(&self, op: Op) -> anyhow::Result<()> {
        match op {
            Op::Submit(line) => return self.submit(line),
            Op::Queue(line) => {
                let may_be_overtaken = matches!(Line::parse(&line), Line::Message);
                return self.accept(Job { may_be_overtaken, ..Job::new(Input::line(line, Author::Person)) });
            }
            Op::Choose(choices) => return self.choose(choices),
            Op::Interrupt => self.0.control.send(Command::Interrupt),
            Op::MoveToBackground => self.0.control.send(Command::MoveToBackground),
            Op::Answer { id, reply } => self.0.control.send(Command::Answer { id, reply }),
        }
        Ok(())
    }

    /// Queues an input, and waits for its end. Its error comes back here, and is not sent as an event.
    pub fn run(&self, input: Input) -> impl Future<Output = anyhow::Result<Ended>> + use<> {
        let job = Job::new(input);
        let (ended, receiver) = oneshot::channel();
        self.0.waiters.lock().unwrap_or_else(PoisonError::into_inner).insert(job.id.clone(), ended);
        let accepted = self.accept(job);
        async move {
            accepted?;
            receiver.await.map_err(|_| Unavailable("the conversation was closed first.".to_owned()))?
        }
    }

    /// Hold it briefly, and send no operation meanwhile.
    pub fn state(&self) -> MutexGuard<'_, State> {
        self.0.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The agent's state, if it has been opened.
    pub fn agent_state(&self) -> Option<AgentState> {
        self.state().agent.clone()
    }

    /// Whether the run still waits for the answer to this question.
    pub fn is_asking(&self, id: u64) -> bool {
        self.0.control.is_asking(id)
    }

    /// Fires when the work under way is interrupted.
    pub fn cancellation(&self) -> CancellationToken {
        self.0.control.cancellation()
    }

    /// Removes the lines that the agent has not seen, and returns them, oldest first.
    pub fn take_back(&self) -> Vec<String> {
        self.requeue_steering();
        let taken: Vec<Job> = self.state().waiting.drain(..).collect();
        for job in &taken {
            self.forget(job);
        }
        self.emit(Event::StateChanged);
        taken.iter().map(|job| job.input.text().to_owned()).collect()
    }

    /// Lets the conversation begin. A host calls it when it is ready for more events than the replay.
    pub fn start(&self) {
        self.advance(Phase::Starting);
    }

    /// Returns when the conversation has started, and nothing runs or waits.
    pub async fn idle(&self) {
        let is_idle = |phase: &Phase| *phase >= Phase::Stopped || (*phase == Phase::Active && !self.state().is_busy());
        let _ = self.0.phase.subscribe().wait_for(is_idle).await;
    }

    /// Returns when a line waits for the agent, or steers it.
    pub(super) async fn has_line(&self) {
        let has_line = |_: &Phase| {
            let state = self.state();
            !state.waiting.is_empty() || !state.steering.is_empty()
        };
        let _ = self.0.phase.subscribe().wait_for(has_line).await;
    }

    /// Begins no more work. What is under way goes on to its end.
    pub fn close_when_done(&self) {
        self.0.closing.cancel();
    }

    /// Stops the work under way, and returns when its session is synced. An open question is asked again when the
    /// session is resumed.
    pub async fn stop(&self) {
        self.close_when_done();
        self.0.control.send(Command::Suspend);
        self.wait_for_phase(Phase::Stopped).await;
    }

    /// Returns when the conversation has been closed, and the hooks of its end have run.
    pub async fn closed(&self) {
        self.wait_for_phase(Phase::Closed).await;
    }

    pub fn closing(&self) -> &CancellationToken {
        &self.0.closing
    }

    /// Sends [`Op::Interrupt`], which is never refused.
    pub fn interrupt(&self) {
        let _ = self.send(Op::Interrupt);
    }

    /// Sends [`Op::Answer`], which is never refused. An answer to a question that has closed is ignored.
    pub fn answer(&self, id: u64, reply: kernel::Reply) {
        let _ = self.send(Op::Answer { id, reply });
    }

    fn submit(&self, line: String) -> anyhow::Result<()> {
        ensure!(!line.trim().is_empty(), ConfigError("the message is empty. Say something.".to_owned()));
        let (agent, may_steer) = {
            let state = self.state();
            (state.agent.clone().filter(|_| state.is_busy()), state.waiting.iter().all(|job| job.may_be_overtaken))
        };
        let job = Job::new(Input::line(line.clone(), Author::Person));
        let Some(agent) = agent else { return self.accept(job) };
        if let Some(outputs) = commands::without_agent(&line, &agent) {
            self.emit(Event::Command(line));
            for output in outputs {
                self.emit(Event::Output(output));
            }
            return Ok(());
        }

        // Reading a document takes too long to be done here.
        let is_quick_message =
            matches!(Line::parse(&line), Line::Message) && !mentions::is_slow(&agent.attacher, &line);
        if !may_steer || !is_quick_message {
            return self.accept(job);
        }
        let (message, warning) = mentions::message(&agent.attacher, &line, agent.words, &CancellationToken::new())?;
        let mut request = Request::from(message);
        agent.invoker.add_mentioned(&line, &mut request)?;
        // A skill's permissions hold for a whole run, and a resource takes time to read. Either needs a run of its own.
        if !request.grants.is_empty() || !agent.invoker.mentioned_resources(&line).is_empty() {
            return self.accept(job);
        }

        self.store(&job)?;
        self.state().steering.push_back(job);
        self.0.control.send(Command::Steer(request.message));
        self.0.phase.send_modify(|_| ());
        if let Some(warning) = warning {
            self.warn(warning);
        }
        self.emit(Event::StateChanged);
        Ok(())
    }

    fn accept(&self, job: Job) -> anyhow::Result<()> {
        self.store(&job)?;
        self.enqueue(job);
        Ok(())
    }

    /// Makes sure that there is room for the job, and stores it if this is a thread.
    fn store(&self, job: &Job) -> anyhow::Result<()> {
        ensure!(
            !self.0.closing.is_cancelled(),
            Unavailable("the thread was closed meanwhile. Open it again.".to_owned())
        );
        let count = {
            let state = self.state();
            state.waiting.len() + state.steering.len()
        };
        ensure!(
            count < MAX_WAITING,
            Unavailable(format!("{MAX_WAITING} lines are waiting here. Let the agent catch up."))
        );
        if let Some((id, shared)) = &self.0.thread {
            shared.queue.add(id, job)?;
        }
        Ok(())
    }

    pub(super) fn forget(&self, job: &Job) {
        if let Some((_, shared)) = &self.0.thread {
            shared.queue.finish(job);
        }
    }

    pub(super) fn enqueue(&self, job: Job) {
        self.state().waiting.push_back(job);
        self.begin_next();
        self.emit(Event::StateChanged);
    }

    /// Makes the first job that waits the running one, unless there is one. From then on an interrupt is for that job.
    pub(super) fn begin_next(&self) {
        {
            let mut state = self.state();
            if state.running.is_none() && !self.0.closing.is_cancelled() {
                state.running = state.waiting.pop_front();
                self.0.control.reset();
            }
        }
        self.0.phase.send_modify(|_| ());
    }

    /// Takes the messages that the run has not read back from it, and puts them first among those that wait.
    pub(super) fn requeue_steering(&self) {
        let unread = self.0.control.take_steering().len();
        let mut state = self.state();
        let read = state.steering.len().saturating_sub(unread);
        for job in state.steering.split_off(read).into_iter().rev() {
            state.waiting.push_front(job);
        }
    }

    fn choose(&self, new: Choices) -> anyhow::Result<()> {
        let names_preset = new.preset.is_some();
        let choices = new.over(self.current_choices()?);
        if let Some((_, shared)) = &self.0.thread {
            let config = choices.load(&shared.config)?;
            if names_preset {
                config.model()?;
            }
        }
        self.keep_choices(choices)
    }

    /// A thread reads them again, because another host of this home may have changed them.
    pub fn current_choices(&self) -> anyhow::Result<Choices> {
        let stored = match &self.0.thread {
            Some((id, shared)) => shared.queue.choices(id)?,
            None => None,
        };
        let mut state = self.state();
        if let Some(stored) = stored {
            state.choices = stored;
        }
        Ok(state.choices.clone())
    }

    pub(super) fn keep_choices(&self, choices: Choices) -> anyhow::Result<()> {
        if let Some((id, shared)) = &self.0.thread {
            shared.queue.save_choices(id, &choices)?;
        }
        {
            let mut state = self.state();
            if let (Some(mode), Some(agent)) = (choices.approval, &state.agent) {
                agent.approval.set(mode);
            }
            state.choices = choices;
        }
        self.emit(Event::StateChanged);
        Ok(())
    }

    pub(super) fn advance(&self, to: Phase) {
        self.0.phase.send_modify(|phase| *phase = to.max(*phase));
    }

    pub(super) async fn wait_for_phase(&self, wanted: Phase) {
        let _ = self.0.phase.subscribe().wait_for(|phase| *phase >= wanted).await;
    }

    pub(super) fn emit(&self, event: Event) {
        self.0.listener.on_event(self, event);
    }

    pub(super) fn warn(&self, text: String) {
        self.emit(Event::Run(kernel::Event::new(EventKind::Warning { text }, "".into(), 0)));
    }

    /// The sink for the conversation's agent.
    pub(super) fn sink(&self) -> Arc<dyn EventSink> {
        Arc::new(ForwardingSink(Arc::downgrade(&self.0)))
    }

    /// Keeps the state in step with a run's event. Says whether it has changed.
    fn update_state(&self, event: &EventKind) -> bool {
        let mut state = self.state();
        match (event, &mut state.agent) {
            (EventKind::Usage(spend), Some(agent)) => agent.count(spend),
            (EventKind::CompactionEnd { tokens_after, .. } | EventKind::Masking { tokens_after, .. }, Some(agent)) => {
                agent.context.tokens = *tokens_after
            }
            (EventKind::UserMessage { .. }, _) => {
                let read = state.steering.len().saturating_sub(self.0.control.steering().len());
                for job in state.steering.drain(..read) {
                    self.forget(&job);
                }
            }
            _ => return false,
        }
        true
    }
}

/// The state holds parts of the agent, which hold this sink, so a strong reference would never be freed.
struct ForwardingSink(Weak<Inner>);

impl EventSink for ForwardingSink {
    fn emit(&self, event: &kernel::Event) {
        let Some(conversation) = self.0.upgrade().map(Conversation) else { return };
        let has_changed = conversation.update_state(&event.kind);
        conversation.emit(Event::Run(event.clone()));
        if has_changed {
            conversation.emit(Event::StateChanged);
        }
    }
}
