//! The questions that wait for a person, from every process of one home. Each is a file that its asker
//! keeps locked, so none outlives its run.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;
use tokio::sync::Notify;

use crate::config::Home;
use crate::kernel::{Question, Reply, SessionId};
use crate::system::fs::{append_private, create_private_dir, open_regular};
use crate::system::platform::{self, Lock};
use crate::system::process::{now_ms, secret};

const POLL_INTERVAL: Duration = Duration::from_millis(250);

/// Wakes an asker in this process at once, so that it need not wait for its next poll.
static ANSWERED: Notify = Notify::const_new();

#[derive(Clone)]
pub struct QuestionStore(PathBuf);

#[derive(Clone, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Question"))]
pub struct OpenQuestion {
    pub id: String,
    pub thread: SessionId,
    /// What the run is about.
    pub title: String,
    /// The folder that the run works in.
    #[serde(default)]
    pub folder: String,
    pub at_ms: u64,
    #[serde(flatten)]
    pub question: Question,
}

/// Dropping it takes the question off the board.
pub struct Pending {
    pub id: String,
    path: PathBuf,
    _lock: File,
}

impl QuestionStore {
    pub fn new(home: &Home) -> Self {
        Self(home.root.join("questions"))
    }

    /// Says that a person can be reached, for as long as the file is open.
    pub fn attend(&self) -> io::Result<File> {
        let file = append_private(&self.0.join("attended"))?;
        platform::lock(&file, Lock::Shared)?;
        Ok(file)
    }

    pub fn is_attended(&self) -> bool {
        File::open(self.0.join("attended")).is_ok_and(|file| platform::try_lock(&file, Lock::Exclusive).is_err())
    }

    pub fn post(&self, thread: &SessionId, title: &str, folder: String, question: Question) -> io::Result<Pending> {
        let posted = OpenQuestion {
            id: secret(8)?,
            thread: thread.clone(),
            title: title.to_owned(),
            folder,
            at_ms: now_ms(),
            question,
        };
        let path = self.0.join(format!("{}.json", posted.id));
        Ok(Pending { _lock: self.write_locked(&path, &posted)?, id: posted.id, path })
    }

    /// The file appears whole and locked, and never in the place of another.
    fn write_locked(&self, path: &Path, content: &impl Serialize) -> io::Result<File> {
        create_private_dir(&self.0)?;
        let mut draft = NamedTempFile::new_in(&self.0)?;
        draft.write_all(&serde_json::to_vec(content)?)?;
        platform::lock(draft.as_file(), Lock::Exclusive)?;
        Ok(draft.persist_noclobber(path)?)
    }

    /// Returns the questions that have no answer yet, oldest first.
    pub fn open_questions(&self) -> Vec<OpenQuestion> {
        let files = self.0.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        let mut open: Vec<OpenQuestion> = files
            .filter(|path| path.extension() == Some("json".as_ref()))
            .filter_map(|path| read_if_open(&path))
            .collect();
        open.sort_by_key(|posted| posted.at_ms);
        open
    }

    /// The first answer counts. Says whether this was it.
    pub fn answer(&self, id: &str, reply: &Reply) -> io::Result<bool> {
        if self.open_questions().iter().all(|posted| posted.id != id) {
            return Ok(false);
        }
        let written = self.write_locked(&self.0.join(format!("{id}.reply")), reply);
        ANSWERED.notify_waiters();
        match written {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(false),
            written => written.map(|_| true),
        }
    }
}

impl Pending {
    pub async fn reply(&self) -> Reply {
        loop {
            let answered = ANSWERED.notified();
            if let Ok(reply) = std::fs::read(self.path.with_extension("reply")) {
                return serde_json::from_slice(&reply).unwrap_or(Reply::Nobody);
            }
            let _ = tokio::time::timeout(POLL_INTERVAL, answered).await;
        }
    }
}

impl Drop for Pending {
    fn drop(&mut self) {
        remove(&self.path);
    }
}

/// Also removes a question whose file is not locked, because its asker is gone.
fn read_if_open(path: &Path) -> Option<OpenQuestion> {
    let file = open_regular(path).ok()?;
    if platform::try_lock(&file, Lock::Shared).is_ok() {
        remove(path);
        return None;
    }
    let posted = serde_json::from_reader(io::BufReader::new(file)).ok()?;
    let is_answered = path.with_extension("reply").exists();
    if is_answered { None } else { Some(posted) }
}

fn remove(question: &Path) {
    let _ = std::fs::remove_file(question);
    let _ = std::fs::remove_file(question.with_extension("reply"));
}
