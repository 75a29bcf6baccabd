//! A running job's line to its host: events, questions and files go out, and the host's words come in.

use std::path::Path;
use std::sync::PoisonError;
use std::time::Duration;

use tokio::sync::{Mutex, mpsc};

use super::report::{Line, Report, Word, encode};
use super::workspace::{Listing, Workspace};
use crate::kernel::{Command, Control, Event, EventKind, EventSink, Reply, Scope};
use crate::system::net::nats::{Appender, Fault};

/// Whoever waits for a child may be gone for good.
const CHILDS_PATIENCE: Duration = Duration::from_secs(3600);

/// What a running job has told its host.
pub struct Progress {
    pub(super) line: Line,
    pub(super) pen: Mutex<Appender>,
    /// Starts the keys of this attempt's questions.
    pub(super) attempt: u64,
    pub(super) workspace: Workspace,
    pub(super) base: (String, Listing),
    pub(super) saved: Mutex<String>,
    pub(super) control: Control,
    /// Files that go back though they are ignored.
    pub(super) kept: std::sync::Mutex<Vec<String>>,
}

pub(super) struct Outbox {
    pub events: mpsc::UnboundedSender<Event>,
    /// A child's control, to give up on a question.
    pub patience: Option<Control>,
}

impl EventSink for Outbox {
    fn emit(&self, event: &Event) {
        if let (EventKind::Question { id, .. }, Some(control)) = (&event.kind, &self.patience) {
            let (id, control) = (*id, control.clone());
            tokio::spawn(async move {
                tokio::time::sleep(CHILDS_PATIENCE).await;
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
        self.pen.lock().await.write(report.kind(), encode(report)).await
    }

    pub(super) async fn tell(&self, events: Vec<Event>) -> Result<(), Fault> {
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
        let blobs = &self.line.reports.bus.runs.blobs;
        self.base.1 = Listing::fetch(blobs, self.saved.get_mut()).await?;
        self.workspace.mirror(blobs, &self.base.1).await
    }

    pub fn keep(&self, path: &Path) {
        let name = path.strip_prefix(&self.workspace.root).ok().and_then(Path::to_str);
        let name = name.filter(|name| !name.split('/').any(|part| part.eq_ignore_ascii_case(".git")));
        self.kept.lock().unwrap_or_else(PoisonError::into_inner).extend(name.map(str::to_owned));
    }

    /// Once this returns, whoever goes on with the job starts from the files as they are now.
    /// Returns a warning if some are left out.
    pub async fn save_files(&self) -> anyhow::Result<Option<String>> {
        let mut saved = self.saved.lock().await;
        let kept = self.kept.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let (now, warning) = self.workspace.send_back(&self.line.reports.bus.runs.blobs, &self.base.1, kept).await?;
        if now != *saved {
            self.report(&Report::Files { base: self.base.0.clone(), now: now.clone() }).await?;
            *saved = now;
        }
        Ok(warning)
    }

    /// Passes the host's words to the control, until the job is lost. An earlier attempt has `heard` so many steering messages.
    pub async fn obey(&self, mut heard: usize) -> Result<std::convert::Infallible, Fault> {
        let (mut words, ours) = (self.line.words.follow().await?, format!("{}-", self.attempt));
        loop {
            match serde_json::from_slice(&words.next().await?.1) {
                Ok(Word::Steer(_)) if heard > 0 => heard -= 1,
                Ok(Word::Steer(parts)) => self.control.send(Command::Steer(parts)),
                Ok(Word::Interrupt) => self.control.send(Command::Interrupt),
                Ok(Word::Answer { key, reply }) if let Some(Ok(id)) = key.strip_prefix(&ours).map(str::parse) => {
                    // The host keeps the rule. Here it lasts as long as the job, with the copy's own.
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
