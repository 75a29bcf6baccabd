//! The worker's connection to a job's host. Events, questions and files go out, and the host's commands come in.

use std::path::Path;
use std::sync::PoisonError;
use std::time::Duration;

use tokio::sync::{Mutex, mpsc};

use super::commits::Commits;
use super::history::History;
use super::report::{HostCommand, JobChannel, Report, encode};
use super::workspace::{Listing, Workspace};
use crate::kernel::{Command, Control, Event, EventKind, EventSink, Reply, Scope};
use crate::system::net::nats::{Appender, Fault};
use crate::system::platform;

/// A child's question is given up after this long, because whoever waits for that child may be gone for good.
const CHILD_QUESTION_TIMEOUT: Duration = Duration::from_secs(3600);

/// What a running job has told its host.
pub struct Progress {
    pub(super) channel: JobChannel,
    pub(super) appender: Mutex<Appender>,
    /// The keys of this attempt's questions start with this number.
    pub(super) attempt: u64,
    pub(super) workspace: Workspace,
    /// The name of the listing that the host sent.
    pub(super) base_name: String,
    /// The files that this attempt started from.
    pub(super) start_files: Listing,
    /// The name of the listing that was reported last.
    pub(super) saved: Mutex<String>,
    pub(super) history: Option<History>,
    /// The commits that were reported last.
    pub(super) commits: Mutex<Option<Commits>>,
    pub(super) control: Control,
    /// The files that are sent back even though the project ignores them.
    pub(super) kept: std::sync::Mutex<Vec<String>>,
}

pub(super) struct EventForwarder {
    pub events: mpsc::UnboundedSender<Event>,
    /// This is set only for a child, whose questions time out.
    pub child_control: Option<Control>,
}

impl EventSink for EventForwarder {
    fn emit(&self, event: &Event) {
        if let (EventKind::Question { id, .. }, Some(control)) = (&event.kind, &self.child_control) {
            let id = *id;
            let control = control.clone();
            tokio::spawn(async move {
                tokio::time::sleep(CHILD_QUESTION_TIMEOUT).await;
                control.send(Command::Answer { id, reply: Reply::Nobody });
            });
        }
        if !matches!(event.kind, EventKind::RunEnd(_)) {
            let _ = self.events.send(event.clone());
        }
    }
}

impl Progress {
    pub fn control(&self) -> Control {
        self.control.clone()
    }

    pub(super) async fn report(&self, report: &Report) -> Result<(), Fault> {
        self.appender.lock().await.write(report.kind(), encode(report)).await
    }

    pub(super) async fn send_events(&self, events: Vec<Event>) -> Result<(), Fault> {
        let mut batch = Vec::new();
        for event in events {
            if let EventKind::Question { id, question } = event.kind {
                self.report(&Report::Events(std::mem::take(&mut batch))).await?;
                self.report(&Report::Asked { key: format!("{}-{id}", self.attempt), question }).await?;
            } else {
                batch.push(event);
            }
        }
        self.report(&Report::Events(batch)).await
    }

    pub(super) async fn fetch_files(&mut self) -> anyhow::Result<()> {
        let blobs = &self.channel.reports.bus.runs.blobs;
        self.start_files = Listing::fetch(blobs, self.saved.get_mut()).await?;
        self.workspace.mirror(blobs, &self.start_files).await?;
        let (root, made) = (&self.workspace.root, self.commits.get_mut().as_ref());
        if let Some(history) = &self.history
            && let Err(why) = history.restore(root, made, blobs).await
        {
            // The job is done without git, for example on a worker that lacks it.
            self.history = None;
            std::fs::remove_dir_all(root.join(".git")).and_then(|()| std::fs::create_dir(root.join(".git")))?;
            let text = format!("the worker gets no git repository: {why:#}");
            self.send_events(vec![Event::new(EventKind::Warning { text }, "".into(), 0)]).await?;
        }
        Ok(())
    }

    pub fn keep(&self, path: &Path) {
        let name = path.strip_prefix(&self.workspace.root).ok().and_then(Path::to_str).map(platform::with_slashes);
        let name = name.filter(|name| !name.split('/').any(|part| part.eq_ignore_ascii_case(".git")));
        self.kept.lock().unwrap_or_else(PoisonError::into_inner).extend(name.map(String::from));
    }

    /// Once this returns, whoever goes on with the job starts from the files as they are now.
    /// Returns a warning if some are left out.
    pub async fn save_files(&self) -> anyhow::Result<Option<String>> {
        let mut saved = self.saved.lock().await;
        let kept = self.kept.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let blobs = &self.channel.reports.bus.runs.blobs;
        let (now, warning) = self.workspace.send_back(blobs, &self.start_files, kept).await?;
        if now != *saved {
            self.report(&Report::Files { base: self.base_name.clone(), now: now.clone() }).await?;
            *saved = now;
        }
        let Some(given) = self.history.as_ref().map(|history| &history.references) else { return Ok(warning) };
        let mut commits = self.commits.lock().await;
        match Commits::send(&self.workspace.root, [given, commits.as_ref().map_or(given, |it| &it.now)], blobs).await {
            Ok(Some(made)) => self.report(&Report::Commits(commits.insert(made).clone())).await?,
            Ok(None) => {}
            // The run may have broken the repository, which is no reason to lose its files.
            Err(why) => return Ok(Some(format!("the worker's commits are not here, though its files are: {why:#}"))),
        }
        Ok(warning)
    }

    /// Passes the host's commands to the run, and returns only if the job is lost. It skips the first `to_skip`
    /// steering messages, which an earlier attempt has read.
    pub async fn follow_commands(&self, mut to_skip: usize) -> Result<std::convert::Infallible, Fault> {
        let mut commands = self.channel.commands.follow().await?;
        let key_prefix = format!("{}-", self.attempt);
        loop {
            let (_, body) = commands.next().await?;
            match serde_json::from_slice(&body) {
                Ok(HostCommand::Steer(_)) if to_skip > 0 => to_skip -= 1,
                Ok(HostCommand::Steer(parts)) => self.control.send(Command::Steer(parts)),
                Ok(HostCommand::Interrupt) => self.control.send(Command::Interrupt),
                Ok(HostCommand::Answer { key, reply })
                    if let Some(Ok(id)) = key.strip_prefix(&key_prefix).map(str::parse) =>
                {
                    // The host saves the rule. Here it becomes a project rule, which lasts as long as the job.
                    let reply = match reply {
                        Reply::Always(_) => Reply::Always(Scope::Project),
                        Reply::AllCommands(_) => Reply::AllCommands(Scope::Project),
                        other => other,
                    };
                    self.report(&Report::Answered).await?;
                    self.control.send(Command::Answer { id, reply });
                }
                _ => {}
            }
        }
    }
}
