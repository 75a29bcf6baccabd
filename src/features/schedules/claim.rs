//! Who starts a run, and whether it still lives. A run is recorded under the store's lock before it
//! starts, and holds a lock of its own, which the system frees if its daemon dies.

use std::path::PathBuf;

use super::runs::{Run, RunStatus};
use super::store::{Store, failure, stems};
use super::task::{Misfire, Overlap, Task};
use super::{Result, when};
use crate::kernel::SessionId;
use crate::system::fs::{LockError, PidLock};

/// A run that is later than this, in seconds, was missed.
const GRACE: i64 = 120;

pub struct Claim {
    pub task: Task,
    pub run: Run,
    pub session: SessionId,
    /// The locks of the runs that this one replaces.
    pub replaced: Vec<PathBuf>,
    /// A file that appears when the run is to stop.
    pub stop_file: PathBuf,
    pub lock: PidLock,
}

impl Store {
    fn marker(&self, task_id: &str, run_id: &str, kind: &str) -> PathBuf {
        self.root.join(format!("running/{task_id}.{run_id}.{kind}"))
    }

    /// Each as its task's id and its own.
    fn marked_runs(&self) -> Vec<(String, String)> {
        let split = |stem: String| stem.split_once('.').map(|(task, run)| (task.to_owned(), run.to_owned()));
        stems(&self.root.join("running"), ".lock").filter_map(split).collect()
    }

    /// The ids of a task's runs that are under way. Those whose daemon has died are closed.
    pub fn live_runs(&self, task_id: &str) -> Result<Vec<String>> {
        let mut live = Vec::new();
        for (_, run_id) in self.marked_runs().into_iter().filter(|(task, _)| task == task_id) {
            let path = self.marker(task_id, &run_id, "lock");
            // Not a `PidLock`, which would remove the file even if the run could not be closed.
            let file = std::fs::File::open(&path).map_err(failure(&path))?;
            if file.try_lock().is_err() {
                live.push(run_id);
                continue;
            }
            self.abandon(task_id, &run_id)?;
            let _ = std::fs::remove_file(self.marker(task_id, &run_id, "stop"));
            std::fs::remove_file(&path).map_err(failure(&path))?;
        }
        Ok(live)
    }

    pub fn reap(&self) -> Result<()> {
        self.marked_runs().iter().map(|(task_id, _)| self.live_runs(task_id).map(drop)).fold(Ok(()), Result::and)
    }

    fn abandon(&self, task_id: &str, run_id: &str) -> Result<()> {
        let run = self.runs(task_id)?.into_iter().find(|run| run.run_id == run_id && run.status == RunStatus::Running);
        let (Some(mut run), Some(mut task)) = (run, self.task(task_id)?) else { return Ok(()) };
        // The daemon may have died between recording the run and moving the task on.
        let due = run.scheduled_for.as_ref().and_then(|due| when::moment(due, &task.trigger.zone()));
        if due.is_some_and(|due| task.pass(due, when::now())) {
            self.save(&task)?;
        }
        run.end(&task, RunStatus::Abandoned, Some("its daemon died before it ended".to_owned()));
        self.record(&run).and_then(|()| self.post(&run))
    }

    /// Tells a task's runs to stop, wherever they are, and returns their locks.
    pub fn stop_runs(&self, task_id: &str) -> Result<Vec<PathBuf>> {
        let mut locks = Vec::new();
        for run_id in self.live_runs(task_id)? {
            let path = self.marker(task_id, &run_id, "stop");
            crate::system::fs::append_private(&path).map_err(failure(&path))?;
            self.ring(task_id);
            locks.push(self.marker(task_id, &run_id, "lock"));
        }
        Ok(locks)
    }

    /// Takes the task's run if one is due. `None` if it is not, or is skipped.
    pub fn claim(&self, task_id: &str, now: i64) -> Result<Option<Claim>> {
        let is_busy = !self.live_runs(task_id)?.is_empty();
        let Some(mut task) = self.task(task_id)? else { return Ok(None) };
        let Some(due) = task.due().filter(|due| *due <= now) else { return Ok(None) };
        let is_missed = now - due > GRACE && task.requested() != Some(due);
        let mut run = Run::start(&task, due, now);
        task.pass(due, now);
        let excuse = match (task.policy.misfire_policy, task.policy.concurrency_policy) {
            (Misfire::Skip, _) if is_missed => Some("its time was missed"),
            (_, Overlap::Forbid) if is_busy => Some("the run before it was still under way"),
            _ => None,
        };
        if let Some(excuse) = excuse {
            run.end(&task, RunStatus::Skipped, Some(excuse.to_owned()));
            return self.save(&task).and_then(|()| self.record(&run)).map(|()| None);
        }
        let replaces = task.policy.concurrency_policy == Overlap::Replace;
        let replaced = if replaces { self.stop_runs(task_id)? } else { Vec::new() };
        let (path, folder) = (self.marker(task_id, &run.run_id, "lock"), self.root.join("running"));
        crate::system::fs::create_private_dir(&folder).map_err(failure(&folder))?;
        let lock = PidLock::acquire(&path).map_err(|error| match error {
            LockError::Io(error) => failure(&path)(error),
            LockError::Held { .. } => failure(&path)(std::io::ErrorKind::ResourceBusy.into()),
        })?;
        let session = SessionId::scheduled();
        run.session_id = Some(session.to_string());
        task.last_run_at = run.started_at.clone();
        self.record(&run).and_then(|()| self.save(&task))?;
        let stop_file = self.marker(task_id, &run.run_id, "stop");
        Ok(Some(Claim { task, run, session, replaced, stop_file, lock }))
    }
}
