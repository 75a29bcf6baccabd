//! The task that owns a conversation's agent, and does its jobs one after the other.

use std::sync::{Arc, PoisonError};
use std::time::Duration;

use anyhow::ensure;
use tokio_util::sync::CancellationToken;

use super::commands;
use super::event::{Event, Output};
use super::handle::{Conversation, Listener, Phase};
use super::line::Line;
use super::line_runner::{ask_again_if_open, return_waiting_lines, run_with_plans};
use super::op::{Author, Ended, Input, Unavailable};
use super::options::HostTraits;
use super::replay;
use super::shared::Shared;
use super::state::Job;
use crate::agent::cluster::cluster;
use crate::agent::{self, Agent, Attempt, Placement, Request, SessionChoice};
use crate::config::{ApprovalMode, Choices, Config};
use crate::kernel::{Audience, Message, Origin, Part, SessionError, SessionId, Status};
use crate::system::text::headline;

const RETRY_OBSTACLE_AFTER: Duration = Duration::from_millis(500);

/// Opens a conversation that holds its session until it is closed. The listener gets the replay before this returns,
/// and all else after [`Conversation::start`].
pub fn open(
    config: Config,
    options: agent::Options,
    traits: HostTraits,
    listener: Arc<dyn Listener>,
) -> anyhow::Result<Conversation> {
    let conversation = Conversation::new(traits, None, listener);
    let is_named = matches!(options.session, SessionChoice::Named(_));
    let is_chat = options.audience == Audience::Person;
    let options = agent::Options { sink: conversation.sink(), control: conversation.0.control.clone(), ..options };
    let mut agent = Agent::open(config, options)?;
    conversation.state().agent = Some(agent.state());
    if traits.greets {
        conversation.emit(Event::Output(Output::Info(banner(&agent, is_named))));
    }
    if is_chat {
        conversation.emit(Event::Replay(replay::events(&agent.take_opened_log())));
    }
    ask_again_if_open(&conversation, &agent);
    tokio::spawn(Driver { conversation: conversation.clone(), agent: Some(agent), is_chat, first_seq: None }.drive());
    Ok(conversation)
}

/// Opens a thread's conversation. Its agent is opened at the first line, and holds the session only during a job.
pub(super) fn open_thread(
    id: SessionId,
    shared: Arc<Shared>,
    choices: Choices,
    listener: Arc<dyn Listener>,
) -> Conversation {
    let traits = HostTraits { waits_for_servers: true, ..HostTraits::default() };
    let conversation = Conversation::new(traits, Some((id, shared)), listener);
    conversation.state().choices = choices;
    conversation.start();
    tokio::spawn(Driver { conversation: conversation.clone(), agent: None, is_chat: false, first_seq: None }.drive());
    conversation
}

/// The first line of a chat. A mistyped `--session-id` would otherwise pass for a lost session.
fn banner(agent: &Agent, is_named: bool) -> String {
    let name = concat!("kongming ", env!("CARGO_PKG_VERSION"));
    if is_named && agent.history().messages().is_empty() {
        return format!("{name} · {}", agent.config().words().fill("session.new", &[agent.session_id()]));
    }
    name.to_owned()
}

struct Driver {
    conversation: Conversation,
    agent: Option<Agent>,
    /// Whether the hooks of a session's start fire as soon as it is open, and not only before its first run.
    is_chat: bool,
    /// Where the log stood before the job under way, once that has reached the agent.
    first_seq: Option<u64>,
}

impl Driver {
    async fn drive(mut self) {
        let conversation = self.conversation.clone();
        if conversation.0.closing.run_until_cancelled(conversation.wait_for_phase(Phase::Starting)).await.is_some() {
            self.greet().await;
        }
        conversation.advance(Phase::Active);
        while let Some(job) = self.next_job().await {
            let ended = Box::pin(self.perform(&job)).await;
            let was_never_sent = ended.as_ref().is_err_and(|error| error.is::<Unavailable>());
            // A thread's line stays in the stored queue, for the next start.
            if was_never_sent && conversation.0.closing.is_cancelled() {
                break;
            }
            self.finish_job(&job, ended).await;
        }
        conversation.0.waiters.lock().unwrap_or_else(PoisonError::into_inner).clear();
        conversation.advance(Phase::Stopped);
        if let Some(mut agent) = self.agent.take() {
            agent.close().await;
        }
        conversation.advance(Phase::Closed);
    }

    async fn greet(&mut self) {
        let Some(agent) = &mut self.agent else { return };
        show_notices(agent);
        if self.conversation.0.traits.greets {
            for line in agent.greeting() {
                self.conversation.emit(Event::Output(Output::Info(line)));
            }
        }
        if self.is_chat {
            agent.fire_start_hooks().await;
        }
    }

    /// `None` once the conversation is closing.
    async fn next_job(&self) -> Option<Job> {
        let conversation = &self.conversation;
        let mut changes = conversation.0.phase.subscribe();
        while !conversation.0.closing.is_cancelled() {
            if let Some(job) = conversation.state().running.clone() {
                return Some(job);
            }
            conversation.0.closing.run_until_cancelled(changes.changed()).await;
        }
        None
    }

    async fn perform(&mut self, job: &Job) -> anyhow::Result<Ended> {
        let conversation = self.conversation.clone();
        let choices = conversation.current_choices()?;
        if let Some((id, shared)) = &conversation.0.thread {
            self.prepare_thread(id, shared, job, &choices).await?;
        }
        let agent = self.agent.as_mut().ok_or_else(|| Unavailable("the conversation is closed.".to_owned()))?;
        let next_seq = agent.history().next_seq();
        let first_seq = job.first_seq.unwrap_or(next_seq);
        self.first_seq = Some(first_seq);
        conversation.state().error = None;
        conversation.emit(Event::Started { next_seq });
        if let Input::Line { .. } = job.input {
            agent.reload(&choices);
        }
        if conversation.0.traits.waits_for_servers {
            agent.await_servers().await;
        }
        match job.input.clone() {
            Input::Line { text, author, attachments } => {
                let attempt = Attempt { job_id: job.id.clone(), first_seq, is_repeated: job.first_seq.is_some() };
                run_with_plans(&conversation, agent, text, author, attachments, attempt).await
            }
            Input::Task { mut request, typed, goal } => {
                commands::add_invocations(agent, &typed, Author::Person, &mut request).await?;
                agent.goal = goal;
                Ok(Ended::Ran(agent.run(request).await))
            }
            Input::ToolCall { tool, arguments } => {
                let (outcome, output) = agent.call(tool, arguments).await;
                Ok(Ended::Called(outcome, Box::new(output)))
            }
            Input::AskAgain => Ok(Ended::Ran(agent.run(Request::default()).await)),
        }
    }

    /// Opens the agent if need be, and waits until the session and the cluster are free for the job.
    async fn prepare_thread(
        &mut self,
        id: &SessionId,
        shared: &Shared,
        job: &Job,
        choices: &Choices,
    ) -> anyhow::Result<()> {
        let conversation = &self.conversation;
        let is_message = matches!(Line::parse(job.input.text()), Line::Message);
        let is_repeated = job.first_seq.is_some();
        ensure!(
            is_message || !is_repeated,
            "kongming stopped during {}, which may not have finished.",
            headline(job.input.text(), 80)
        );
        if let Some(cluster) = cluster(&shared.config) {
            // A line that was accepted outlasts a restart of the cluster, in whatever order that comes up.
            let check = || match is_message && !is_repeated {
                true => cluster.find_worker(&shared.config),
                false => cluster.reach(&shared.config),
            };
            let mut waiting = Waiting::new(conversation);
            while let Err(why) = check().await {
                waiting.pause(format!("{why:#}")).await?;
            }
        }
        let agent = match &mut self.agent {
            Some(agent) => agent,
            closed => {
                let options = agent::Options {
                    session: SessionChoice::Borrowed(id.clone()),
                    audience: Audience::Person,
                    sink: conversation.sink(),
                    control: conversation.0.control.clone(),
                    placement: Placement::Anywhere,
                    ..agent::Options::default()
                };
                let config = shared.load_config(choices)?;
                closed.insert(tokio::task::spawn_blocking(|| Agent::open(config, options)).await??)
            }
        };
        agent.choose(choices)?;
        // A worker may still be at a repeated job, and then holds the session.
        if !is_repeated || agent.cluster().is_none() {
            let mut waiting = Waiting::new(conversation);
            while let Some(obstacle) = try_to_acquire(agent).await? {
                waiting.pause(obstacle).await?;
            }
        }
        shared.queue.begin(job, job.first_seq.unwrap_or(agent.history().next_seq()))?;
        conversation.state().agent = Some(agent.state());
        show_notices(agent);
        Ok(())
    }

    /// Tells the host how the job ended, and decides what becomes of the lines that wait.
    async fn finish_job(&mut self, job: &Job, ended: anyhow::Result<Ended>) {
        let conversation = self.conversation.clone();
        let first_seq = self.first_seq.take();
        let is_stored =
            first_seq.zip(self.agent.as_ref()).is_some_and(|(first, agent)| agent.history().next_seq() > first);
        let (went_well, error) = match &ended {
            Ok(Ended::Ran(outcome) | Ended::Called(outcome, _)) => {
                (matches!(outcome.status, Status::Completed | Status::Blocked), outcome.error.clone())
            }
            Ok(Ended::Done | Ended::Quit) => (true, None),
            Err(error) => (false, Some(self.redact(format!("{error:#}")))),
        };
        if let Some(agent) = &mut self.agent {
            if conversation.0.thread.is_some() {
                if let Err(error) = name_if_unnamed(agent, job, first_seq).await {
                    agent.warn(error.to_string());
                }
                agent.release_session().await;
            }
            show_notices(agent);
            conversation.state().agent = Some(agent.state());
            drop_repeated_steering(&conversation, agent, job);
        }
        self.keep_plan_mode();
        conversation.forget(job);
        conversation.requeue_steering();
        if conversation.0.traits.has_draft && !went_well {
            return_waiting_lines(&conversation);
        }

        let waiter = conversation.0.waiters.lock().unwrap_or_else(PoisonError::into_inner).remove(&job.id);
        let line = job.input.text();
        let is_unsent = !is_stored && !matches!(Line::parse(line), Line::Slash { .. }) && !line.is_empty();
        let unsent = is_unsent.then(|| line.to_owned());
        match (&ended, error.clone(), unsent) {
            _ if waiter.is_some() => {}
            (Err(_), Some(text), unsent) => conversation.emit(Event::Error { text, unsent }),
            (Ok(_), Some(_), Some(text)) => conversation.emit(Event::Returned { text, notice: None }),
            _ => {}
        }
        let next_seq = self.leave_if_moved().await;
        for steering in std::mem::take(&mut conversation.state().steering) {
            conversation.forget(&steering);
        }
        {
            let mut state = conversation.state();
            state.running = None;
            state.error = error;
        }
        conversation.begin_next();
        conversation.emit(Event::Finished { went_well, next_seq });
        if let Some(waiter) = waiter {
            let _ = waiter.send(ended);
        }
        // A command may have opened another session.
        if let Some(agent) = self.agent.as_mut().filter(|_| self.is_chat && !conversation.0.closing.is_cancelled()) {
            agent.fire_start_hooks().await;
        }
    }

    fn redact(&self, text: String) -> String {
        match (&self.agent, &self.conversation.0.thread) {
            (Some(agent), _) => agent.config().redactor().redact(text),
            (None, Some((_, shared))) => shared.config.redactor().redact(text),
            (None, None) => text,
        }
    }

    /// A plan that the settings began has to outlast a change of them, so it becomes the conversation's own choice.
    fn keep_plan_mode(&self) {
        let choices = {
            let state = self.conversation.state();
            let is_planning = state.agent.as_ref().is_some_and(|agent| agent.approval.get() == ApprovalMode::Plan);
            if !is_planning || state.choices.approval.is_some() {
                return;
            }
            Choices { approval: Some(ApprovalMode::Plan), ..state.choices.clone() }
        };
        if let Err(why) = self.conversation.keep_choices(choices) {
            self.conversation.warn(format!("{why:#}"));
        }
    }

    /// A thread is one session, so its agent is closed when a command has opened another. Returns where the log stands
    /// if the agent stays.
    async fn leave_if_moved(&mut self) -> Option<u64> {
        let agent = self.agent.as_mut()?;
        let to = agent.session_id().clone();
        if self.conversation.0.thread.as_ref().is_none_or(|(id, _)| *id == to) {
            return Some(agent.history().next_seq());
        }
        agent.close().await;
        self.agent = None;
        self.conversation.state().agent = None;
        self.conversation.emit(Event::Moved { to });
        None
    }
}

fn show_notices(agent: &mut Agent) {
    for notice in std::mem::take(&mut agent.notices) {
        agent.warn(notice);
    }
}

/// `Some` says who else holds the session.
async fn try_to_acquire(agent: &mut Agent) -> anyhow::Result<Option<String>> {
    match agent.acquire_session().await {
        Ok(()) => Ok(None),
        Err(SessionError::Held { pid: Some(pid), .. }) => Ok(Some(format!("process {pid} has this session open."))),
        Err(SessionError::Held { .. }) => Ok(Some("another machine has this session open.".to_owned())),
        Err(error) => Err(error.into()),
    }
}

/// The wait of a line that cannot be sent yet.
struct Waiting<'a> {
    conversation: &'a Conversation,
    interrupt: CancellationToken,
    has_told: bool,
}

impl<'a> Waiting<'a> {
    fn new(conversation: &'a Conversation) -> Self {
        Self { conversation, interrupt: conversation.cancellation(), has_told: false }
    }

    /// Returns when it is time to try again, or fails if the line is given up. The user is told of the first obstacle.
    async fn pause(&mut self, obstacle: String) -> Result<(), Unavailable> {
        if !std::mem::replace(&mut self.has_told, true) {
            self.conversation.warn(format!("{obstacle} Your line waits."));
        }
        tokio::select! {
            () = tokio::time::sleep(RETRY_OBSTACLE_AFTER) => return Ok(()),
            () = self.interrupt.cancelled() => {}
            () = self.conversation.0.closing.cancelled() => {}
        }
        Err(Unavailable(format!("{obstacle} The line was not sent.")))
    }
}

/// A session is listed by its first message or its title. If a command began it, it has neither.
async fn name_if_unnamed(agent: &mut Agent, job: &Job, first_seq: Option<u64>) -> Result<(), SessionError> {
    let history = agent.history();
    if first_seq == Some(1) && history.transcript().next().is_some() && history.prompts_from(1) == 0 {
        agent.rename(headline(job.input.text(), 80)).await?;
    }
    Ok(())
}

/// After a restart, the messages that had steered the run are in the stored queue too. Those that the run has read
/// must not be sent again.
fn drop_repeated_steering(conversation: &Conversation, agent: &Agent, job: &Job) {
    let Some(first_seq) = job.first_seq else { return };
    let of_job = agent.history().transcript().filter_map(|(seq, message)| match &**message {
        Message::User { origin: Origin::Person, parts } if seq >= first_seq => Some(Part::typed(parts)),
        _ => None,
    });
    let mut state = conversation.state();
    for line in of_job.skip(1) {
        let position = state.waiting.iter().position(|waiting| waiting.input.text() == line);
        if let Some(repeat) = position.and_then(|position| state.waiting.remove(position)) {
            conversation.forget(&repeat);
        }
    }
}
