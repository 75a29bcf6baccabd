//! The host's side of a job. It queues the job, follows its reports, and merges the files that the worker changed.

use std::sync::Arc;
use std::time::Duration;

use anyhow::ensure;
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, pending};
use serde_json::Value;

use super::commits::Commits;
use super::history::History;
use super::report::{HostCommand, JobChannel, QueuedJob, Report, VERSION, WORKERS_SUBJECT, encode};
use super::workspace::{Listing, Workspace};
use crate::kernel::{Checkpoints, Event, EventKind, Outcome, Part, Proxy, Scope, Status};
use crate::system::net::NatsAddress;
use crate::system::net::nats::{Bus, Topic, with_retries};

/// How long a worker has to stop after an interrupt, before the job is ended without it.
const STOP_TIMEOUT: Duration = Duration::from_secs(15);

/// Connects without blocking the caller's thread.
pub async fn connect(address: &NatsAddress) -> anyhow::Result<Arc<Bus>> {
    let address = address.clone();
    Ok(tokio::task::spawn_blocking(move || Bus::shared(&address)).await??)
}

/// Connects, and checks that a worker answers. An `Err` says why new runs are refused.
pub async fn connect_to_worker(address: &NatsAddress) -> anyhow::Result<Arc<Bus>> {
    let bus = connect(address).await?;
    ensure!(
        bus.has_responder(WORKERS_SUBJECT).await,
        "no worker answers at {}. Start one with `kongming worker`, or see that the NATS server is well.",
        address.place()
    );
    Ok(bus)
}

pub struct Dispatch<'a> {
    pub address: &'a NatsAddress,
    /// A dispatch with the id of an existing job follows that job.
    pub id: String,
    pub lane: u32,
    /// Whether the job may have been queued before.
    pub is_repeated: bool,
    pub workspace: Workspace,
    pub copy: Option<String>,
    pub run: Value,
    pub proxy: &'a Proxy,
    pub undo: &'a dyn Checkpoints,
    /// Saves the rules that the user chooses to always allow.
    pub remember: &'a (dyn Fn(&[String], Scope) + Sync),
}

/// What a job has done to its copy of the workspace.
#[derive(Default)]
struct Changes {
    /// The names of its first and last file listings.
    files: Option<(String, String)>,
    commits: Option<Commits>,
}

impl Dispatch<'_> {
    /// Returns how the job ended, and every steering message that was sent to it.
    pub async fn run(mut self) -> anyhow::Result<(Outcome, Vec<Vec<Part>>)> {
        let bus = if self.is_repeated { connect(self.address).await? } else { connect_to_worker(self.address).await? };
        let channel = JobChannel::new(&bus, &self.id);
        let seen =
            if self.is_repeated { channel.reports.all_after(0).await?.pop().map(|last| last.sequence) } else { None };
        if seen.is_none() {
            let (listing, files) = self.workspace.send(&bus.runs.blobs).await?;
            let history = self.send_history(listing, &bus).await;
            let (id, copy, run) = (self.id.clone(), self.copy.take(), self.run.take());
            let job = QueuedJob { v: VERSION, id, files, history, copy, run };
            Topic::new(&bus, |bus| &bus.queue, &self.lane.to_string()).take("job", encode(&job)).await?;
        }

        let (outcome, Changes { files, commits }) = self.follow(&channel, seen.unwrap_or(0)).await?;
        if let Some((base, now)) = files {
            let blobs = &bus.runs.blobs;
            let base = Listing::fetch(blobs, &base).await?;
            let now = Listing::fetch(blobs, &now).await?;
            for text in self.workspace.merge(blobs, [&base, &now], self.undo).await {
                self.proxy.emit(EventKind::Warning { text });
            }
        }
        if let Some(commits) = commits {
            let notices = commits.receive(&self.workspace.root, &bus.runs.blobs).await;
            let failure = |why| vec![format!("the worker's commits are not here, though its files are: {why:#}")];
            notices.unwrap_or_else(failure).into_iter().for_each(|text| self.proxy.emit(EventKind::Warning { text }));
        }
        Ok((outcome, sent_steering(&channel).await?))
    }

    async fn send_history(&self, files: Listing, bus: &Bus) -> Option<History> {
        crate::system::fs::head(&self.workspace.root)?;
        let sent = History::send(&self.workspace, files, &bus.runs.blobs).await;
        if let (Err(why), 0) = (&sent, self.lane) {
            self.proxy.emit(EventKind::Warning { text: format!("the worker gets no git repository: {why:#}") });
        }
        sent.ok()
    }

    /// Passes reports and commands between the job and the proxy until the job ends. The events up to `seen` are in the
    /// session already, but no host may have counted their cost.
    async fn follow(&self, channel: &JobChannel, seen: u64) -> anyhow::Result<(Outcome, Changes)> {
        let proxy = self.proxy;
        let mut reports = channel.reports.follow().await?;
        let counted = if seen > 0 { last_counted(channel).await? } else { 0 };
        let mut changes = Changes::default();
        let mut workers_seen = 0;
        let mut is_stopping = false;
        let mut pending_answer: BoxFuture<'_, Option<HostCommand>> = pending().boxed();
        let mut no_worker_answers = wait_until_no_worker_answers(&channel.reports.bus).boxed();
        let mut deadline: BoxFuture<'_, ()> = pending().boxed();
        loop {
            let (record, body) = tokio::select! {
                next = reports.next() => next?,
                answer = &mut pending_answer => {
                    pending_answer = pending().boxed();
                    if let Some(answer) = answer {
                        channel.send_command(&answer).await?;
                    }
                    continue;
                }
                messages = proxy.steering() => {
                    for parts in messages {
                        channel.send_command(&HostCommand::Steer(parts)).await?;
                    }
                    continue;
                }
                () = proxy.cancel.cancelled(), if !is_stopping => {
                    channel.send_command(&HostCommand::Interrupt).await?;
                    is_stopping = true;
                    let timeout = if workers_seen == 0 { Duration::from_secs(1) } else { STOP_TIMEOUT };
                    deadline = tokio::time::sleep(timeout).boxed();
                    continue;
                }
                () = &mut no_worker_answers => {
                    no_worker_answers = pending().boxed();
                    proxy.emit(EventKind::Warning { text: "no worker answers, so this run waits for one".to_owned() });
                    continue;
                }
                () = &mut deadline => {
                    deadline = pending().boxed();
                    channel.take(&Report::Ended(Outcome { status: Status::Cancelled, ..Outcome::default() })).await?;
                    continue;
                }
            };

            let is_new = record.sequence > seen;
            match serde_json::from_slice(&body) {
                Ok(Report::Taken { worker }) => {
                    workers_seen += 1;
                    pending_answer = pending().boxed();
                    if workers_seen > 1 && is_new {
                        proxy.emit(EventKind::ContentReset {});
                        let text = format!("its worker fell silent, and {worker} goes on");
                        proxy.emit(EventKind::Warning { text });
                    }
                }
                Ok(Report::Events(events)) => {
                    let is_uncounted =
                        |event: &Event| matches!(event.kind, EventKind::Usage(_)) && record.sequence > counted;
                    let has_cost = events.iter().any(is_uncounted);
                    for event in events.into_iter().filter(|event| is_new || is_uncounted(event)) {
                        proxy.pass(event);
                    }
                    if has_cost {
                        channel.send_command(&HostCommand::Counted(record.sequence)).await?;
                    }
                }
                Ok(Report::Asked { key, question }) => {
                    let ask = async move {
                        let reply = proxy.ask(question.clone()).await?;
                        if let Some((rules, scope)) = question.saved_by(&reply) {
                            (self.remember)(&rules, scope);
                        }
                        Some(HostCommand::Answer { key, reply })
                    };
                    pending_answer = ask.boxed();
                }
                Ok(Report::Answered) => pending_answer = pending().boxed(),
                Ok(Report::Files { base, now }) => changes.files = Some((base, now)),
                Ok(Report::Commits(commits)) => changes.commits = Some(commits),
                Ok(Report::Ended(outcome)) => return Ok((outcome, changes)),
                // A newer worker may send reports that we do not know. Only the last one has to be understood.
                Err(why) => ensure!(
                    record.kind != Report::ENDED,
                    "cannot read how the job ended: {why}. Upgrade kongming here."
                ),
            }
        }
    }
}

async fn wait_until_no_worker_answers(bus: &Bus) {
    loop {
        tokio::time::sleep(bus.lease).await;
        if !bus.has_responder(WORKERS_SUBJECT).await {
            return;
        }
    }
}

async fn sent_commands(channel: &JobChannel) -> anyhow::Result<Vec<HostCommand>> {
    let mut commands = Vec::new();
    for record in with_retries(|| channel.commands.all_after(0)).await? {
        commands.extend(serde_json::from_slice(&channel.commands.body(&record).await?).ok());
    }
    Ok(commands)
}

async fn sent_steering(channel: &JobChannel) -> anyhow::Result<Vec<Vec<Part>>> {
    let steering = |command| if let HostCommand::Steer(parts) = command { Some(parts) } else { None };
    Ok(sent_commands(channel).await?.into_iter().filter_map(steering).collect())
}

async fn last_counted(channel: &JobChannel) -> anyhow::Result<u64> {
    let counted = |command| if let HostCommand::Counted(sequence) = command { Some(sequence) } else { None };
    Ok(sent_commands(channel).await?.into_iter().filter_map(counted).max().unwrap_or(0))
}
