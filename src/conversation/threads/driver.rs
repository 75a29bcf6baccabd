//! The worker of one thread. It owns the agent, does the lines in order, and holds the session only meanwhile.

use std::sync::Arc;
use std::time::Duration;

use anyhow::ensure;
use serde_json::json;

use super::sink::Sink;
use super::{Choices, Thread, Threads, Unavailable, story};
use crate::agent::{Agent, Audience, Host, Placement, SessionChoice, Turn};
use crate::config::ApprovalMode;
use crate::conversation::commands::{self, Author, Effect, Line};
use crate::features::cluster::{Job, has_worker, reach};
use crate::kernel::{Message, Origin, Part, SessionError, SessionId, Status};
use crate::system::text::headline;

/// Then its agent is closed, with whatever that has running in the background.
const IDLE: Duration = Duration::from_secs(30 * 60);

struct Driver {
    threads: Arc<Threads>,
    thread: Arc<Thread>,
    /// With the choices that it follows.
    agent: Option<(Agent, Choices)>,
    /// Where the log stood before the line that is under way, once that has reached the agent.
    first_seq: Option<u64>,
}

pub async fn drive(threads: Arc<Threads>, thread: Arc<Thread>) {
    let mut driver = Driver { threads: threads.clone(), thread: thread.clone(), agent: None, first_seq: None };
    while !thread.closed.is_cancelled() {
        let next = thread.state().waiting.pop_front();
        if let Some(job) = next {
            thread.state().running = Some(job.clone());
            thread.control.reset();
            let ended = Box::pin(driver.perform(&job)).await;
            // It stays in the queue, for the next start.
            if thread.closed.is_cancelled() && ended.as_ref().is_err_and(|error| error.is::<Unavailable>()) {
                break;
            }
            driver.conclude(&job, ended).await;
            continue;
        }
        tokio::select! {
            biased;
            () = thread.has_work.notified() => {}
            () = thread.closed.cancelled() => {}
            () = tokio::time::sleep(IDLE) => if thread.news.receiver_count() == 0 {
                threads.live().remove(&thread.id);
                thread.closed.cancel();
                break;
            }
        }
    }
    driver.close().await;
}

/// Waits for as long as `attempt` names an obstacle, and tells the person of the first.
async fn wait_out<F>(threads: &Threads, thread: &Thread, mut attempt: impl FnMut() -> F) -> anyhow::Result<()>
where
    F: Future<Output = anyhow::Result<Option<String>>>,
{
    let (interrupt, mut has_told) = (thread.control.cancellation(), false);
    while let Some(obstacle) = attempt().await? {
        if !std::mem::replace(&mut has_told, true) {
            let text = format!("{obstacle} Your line waits.");
            threads.listener.iter().for_each(|listener| listener.say(&thread.id, &text));
            thread.tell(&story::event("warning", json!({"text": text})));
        }
        tokio::select! {
            () = tokio::time::sleep(Duration::from_millis(500)) => continue,
            () = interrupt.cancelled() => {}
            () = thread.closed.cancelled() => {}
        }
        return Err(Unavailable(format!("{obstacle} The line was not sent.")).into());
    }
    Ok(())
}

impl Driver {
    async fn close(&mut self) {
        self.thread.state().summary = None;
        if let Some((mut agent, _)) = self.agent.take() {
            agent.close().await;
        }
    }

    async fn perform(&mut self, job: &Job) -> anyhow::Result<Effect> {
        let (threads, thread) = (self.threads.clone(), self.thread.clone());
        let is_message = matches!(Line::parse(&job.line), Line::Message);
        ensure!(
            is_message || job.first_seq.is_none(),
            "kongming stopped during {}, which may not have finished.",
            headline(&job.line, 80)
        );
        if let Some(address) = threads.config.settings.workers() {
            // A line that was accepted outlasts a restart of the cluster, in whatever order that comes up.
            let needs_worker = is_message && job.first_seq.is_none();
            let look = || async {
                let reached = if needs_worker { has_worker(address).await } else { reach(address).await };
                Ok(reached.err().map(|why| format!("{why:#}")))
            };
            wait_out(&threads, &thread, look).await?;
        }
        let (choices, mut goal) = (thread.current_choices(&threads)?, None);
        // The mode needs no new agent.
        let differs = |then: &Choices| Choices { approval: choices.approval, ..then.clone() } != choices;
        if let Some((agent, _)) = self.agent.as_mut().filter(|(_, then)| differs(then)) {
            goal = agent.goal.take();
            self.close().await;
        }
        let mode = choices.approval;
        let (agent, _) = match &mut self.agent {
            Some(open) => open,
            closed => {
                let sink = Arc::new(Sink::new(threads.clone(), thread.clone()));
                let host = Host::new(Audience::Person, sink, thread.control.clone());
                let host = Host { is_whole_program: false, placement: Placement::Anywhere, ..host };
                let agent = Agent::open(
                    threads.shared.load(&choices, &threads.config)?,
                    SessionChoice::Borrowed(thread.id.clone()),
                    host,
                )?;
                closed.insert((agent, choices))
            }
        };
        agent.goal = goal.or(agent.goal.take());
        mode.into_iter().for_each(|mode| agent.summary().approval.set(mode));
        // A worker may be at it still.
        if job.first_seq.is_none() || !agent.dispatches() {
            let mut acquire_session = || match agent.acquire_session() {
                Err(SessionError::Held { pid: Some(pid), .. }) => {
                    Ok(Some(format!("process {pid} has this session open.")))
                }
                Err(SessionError::Held { .. }) => Ok(Some("another machine has this session open.".to_owned())),
                taken => Ok(taken.map(|()| None)?),
            };
            wait_out(&threads, &thread, || std::future::ready(acquire_session())).await?;
        }
        let next_seq = agent.history().next_seq();
        let first_seq = job.first_seq.unwrap_or(next_seq);
        threads.queue.begin(job, first_seq)?;
        if thread.state().shown_seq.is_some_and(|shown| shown != next_seq) {
            thread.tell(&story::event("resync", json!({})));
        }
        {
            let (summary, mut state) = (agent.summary(), thread.state());
            state.feed.settle(Some(next_seq));
            (state.summary, state.error) = (Some(summary), None);
        }
        thread.tell_state();
        std::mem::take(&mut agent.notices).into_iter().for_each(|notice| agent.announce(notice));
        agent.turn = Some(Turn { id: job.id.clone(), first_seq, is_repeated: job.first_seq.is_some() });
        agent.await_servers().await;
        self.first_seq = Some(first_seq);
        let ended = commands::submit(agent, &job.line, Author::Person).await;
        // A session is listed by its first message or its title, and a command is neither.
        let (history, is_here) = (agent.history(), *agent.session_id() == thread.id);
        let is_unnamed = first_seq == 1 && history.transcript().next().is_some() && history.prompts_from(1) == 0;
        if is_here && is_unnamed {
            agent.rename(headline(&job.line, 80)).await?;
        }
        ended
    }

    async fn conclude(&mut self, job: &Job, ended: anyhow::Result<Effect>) {
        let (threads, thread) = (self.threads.clone(), self.thread.clone());
        let words = threads.config.words();
        let (moved, is_stored) = self.take_stock(job);
        let error =
            ended.as_ref().map_or_else(|error| Some(format!("{error:#}")), |effect| story::failure(effect, words));
        let error = error.map(|error| threads.config.redactor().redact(error));
        let mut effects = ended.iter().flat_map(story::effects).collect::<Vec<_>>();
        effects.extend(
            error
                .as_ref()
                .map(|error| json!({"type": "error", "text": error, "draft": (!is_stored).then_some(&job.line)})),
        );
        effects.into_iter().for_each(|effect| thread.tell(&story::event("effect", effect)));
        if let Some(listener) = &threads.listener {
            let said = match ended {
                Ok(Effect::Ran(outcome)) if outcome.status == Status::Cancelled => words.get("interrupted").to_owned(),
                Ok(Effect::Ran(outcome)) => outcome.text,
                other => other.map(Effect::plain).unwrap_or_default(),
            };
            listener.say(&thread.id, [said, error.clone().unwrap_or_default()].join("\n\n").trim());
        }
        threads.queue.finish(job);
        self.drop_repeats(job);
        self.requeue_steering();
        if let Some(to) = moved {
            self.follow(&to);
        }
        {
            let mut state = thread.state();
            (state.running, state.error) = (None, error);
        }
        thread.tell_state();
        thread.state().feed.settle(None);
        threads.changed.send_replace(());
        if self.agent.as_ref().is_some_and(|(agent, _)| *agent.session_id() != thread.id) {
            self.close().await;
        }
    }

    /// Lets the session go, and keeps what a command has chosen. Returns the session that the agent has
    /// moved to, if any, and whether the line is in the log.
    fn take_stock(&mut self, job: &Job) -> (Option<SessionId>, bool) {
        let Some((agent, followed)) = &mut self.agent else { return (None, false) };
        agent.release_session();
        let (summary, mut state) = (agent.summary(), self.thread.state());
        agent.turn = None;
        let is_stored = self.first_seq.take().is_some_and(|first| agent.history().next_seq() > first);
        let (model, mut choices) = (&agent.config.settings.model, state.choices.clone());
        if let Line::Slash { name, argument } = Line::parse(&job.line)
            && !argument.is_empty()
        {
            match name.to_lowercase().as_str() {
                "model" => {
                    (choices.preset, followed.preset) = (Some(model.preset_id.clone()), Some(model.preset_id.clone()))
                }
                "effort" => (choices.effort, followed.effort) = (model.reasoning_effort, model.reasoning_effort),
                "approval" if argument.parse::<ApprovalMode>().is_ok() => {
                    choices.approval = Some(summary.approval.get())
                }
                _ => {}
            }
        }
        // A plan that the settings began must outlast a change of them.
        choices.approval = choices.approval.or(Some(summary.approval.get()).filter(|mode| *mode == ApprovalMode::Plan));
        let moved = Some(summary.session_id.clone()).filter(|id| *id != self.thread.id);
        (state.shown_seq, state.summary) =
            (Some(agent.history().next_seq()).filter(|_| moved.is_none()), Some(summary));
        let is_new = choices != state.choices;
        drop(state);
        if is_new && let Err(why) = self.thread.keep(&self.threads, choices) {
            agent.announce(format!("{why:#}"));
        }
        (moved, is_stored)
    }

    /// After a restart, steering that the run already had is in the queue too.
    fn drop_repeats(&self, job: &Job) {
        let (Some(first_seq), Some((agent, _))) = (job.first_seq, &self.agent) else { return };
        let stored = agent.history().transcript().filter_map(|(seq, message)| match &**message {
            Message::User { origin: Origin::Person, parts } if seq >= first_seq => Some(Part::typed(parts).to_owned()),
            _ => None,
        });
        let mut state = self.thread.state();
        for line in stored.skip(1).chain(self.thread.control.steering()) {
            let repeat = state.waiting.iter().position(|job| job.line == line).and_then(|at| state.waiting.remove(at));
            repeat.iter().for_each(|job| self.threads.queue.finish(job));
        }
    }

    /// Steering that came too late for the run starts the next.
    fn requeue_steering(&self) {
        let (queue, mut state) = (&self.threads.queue, self.thread.state());
        for parts in self.thread.control.take_steering().iter().rev() {
            let line = Part::typed(parts).to_owned();
            let unkept = |_| Job {
                id: crate::system::text::random_id("job"),
                thread: self.thread.id.clone(),
                line: line.clone(),
                first_seq: None,
            };
            state.waiting.push_front(queue.add(&self.thread.id, line.clone()).unwrap_or_else(unkept));
        }
        state.steering.drain(..).for_each(|job| queue.finish(&job));
    }

    /// A command has opened another session, which is another thread. A new one or a fork has this one's choices.
    fn follow(&self, to: &SessionId) {
        let (threads, thread) = (&self.threads, &self.thread);
        let is_resumed =
            threads.folder_of(to).is_ok_and(|folder| folder.is_some_and(|it| Some(&*it) != self.workspace()));
        if !is_resumed && matches!(threads.choices(to), Ok(None)) {
            let choices = serde_json::to_string(&thread.state().choices).unwrap_or_default();
            let _ = threads.queue.choose(to, &choices);
        }
        threads.listener.iter().for_each(|listener| listener.moved(&thread.id, to));
        thread.tell(&story::event("thread.moved", json!({"id": to})));
        // What was sent after the command is meant for the other thread.
        if let Ok(other) = threads.open(to) {
            let later: Vec<Job> = thread.state().waiting.drain(..).collect();
            for job in later {
                other.enqueue(
                    threads
                        .queue
                        .add(to, job.line.clone())
                        .unwrap_or(Job { id: crate::system::text::random_id("job"), ..job.clone() }),
                );
                threads.queue.finish(&job);
            }
        }
    }

    fn workspace(&self) -> Option<&std::path::Path> {
        self.agent.as_ref().map(|(agent, _)| &*agent.config.workspace)
    }
}
