//! Decides which daemon starts a run, and tells whether a run is still alive. A run is recorded under the store's lock
//! before it starts. It also holds a lock of its own, which the system frees if its daemon dies.

use std::path::PathBuf;

use super::error::io_error;
use super::outbox::Message;
use super::runs::{Run, RunStatus};
use super::store::{Store, file_stems};
use super::task::{Misfire, Overlap, Retry, Task};
use super::{Result, when};
use crate::config::Config;
use crate::kernel::SessionId;
use crate::system::fs::{LockError, PidLock};
use crate::system::platform::{self, Lock};

/// A run that is later than this counts as missed.
const GRACE_SECONDS: i64 = 120;

pub struct Claim {
    pub task: Task,
    pub run: Run,
    pub session: SessionId,
    /// It is set if this run repeats a failed one.
    pub retry: Option<Retry>,
    /// The earlier runs that the model is told of, oldest first.
    pub earlier: Vec<Run>,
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

    /// Lists the runs that have a lock file, each as the task's id and the run's id.
    fn locked_runs(&self) -> Vec<(String, String)> {
        let split = |stem: String| stem.split_once('.').map(|(task, run)| (task.to_owned(), run.to_owned()));
        file_stems(&self.root.join("running"), ".lock").filter_map(split).collect()
    }

    /// Returns the ids of a task's runs that are in progress. A run whose daemon has died is marked as abandoned,
    /// unless a worker has it.
    pub fn live_runs(&self, task_id: &str) -> Result<Vec<String>> {
        let mut live = Vec::new();
        for (_, run_id) in self.locked_runs().into_iter().filter(|(task, _)| task == task_id) {
            let path = self.marker(task_id, &run_id, "lock");
            // A `PidLock` would remove the file even if the run could not be marked as abandoned.
            let file = std::fs::File::open(&path).map_err(io_error(&path))?;
            if platform::try_lock(&file, Lock::Exclusive).is_err() || self.run_on_worker(task_id, &run_id)?.is_some() {
                live.push(run_id);
                continue;
            }

            self.abandon(task_id, &run_id)?;
            let _ = std::fs::remove_file(self.marker(task_id, &run_id, "stop"));
            std::fs::remove_file(&path).map_err(io_error(&path))?;
        }
        Ok(live)
    }

    /// Marks every run whose daemon has died as abandoned. It goes on after an error, and returns the first one.
    pub fn reap(&self) -> Result<()> {
        let mut result = Ok(());
        for (task_id, _) in self.locked_runs() {
            let checked = self.live_runs(&task_id).map(drop);
            result = result.and(checked);
        }
        result
    }

    fn run_on_worker(&self, task_id: &str, run_id: &str) -> Result<Option<Run>> {
        Ok(self.runs(task_id)?.into_iter().find(|run| run.run_id == run_id && run.on_worker))
    }

    /// Claims the runs that went to a worker, and whose daemon has died since.
    pub fn claim_orphans(&self) -> Result<Vec<Claim>> {
        let mut claims = Vec::new();
        for (task_id, run_id) in self.locked_runs() {
            let (Some(run), Some(task)) = (self.run_on_worker(&task_id, &run_id)?, self.task(&task_id)?) else {
                continue;
            };
            let Some(session) = run.session_id.as_ref().and_then(|id| id.parse().ok()) else { continue };
            let Ok(lock) = self.lock_run(&task_id, &run_id) else { continue };
            let stop_file = self.marker(&task_id, &run_id, "stop");
            claims.push(Claim {
                task,
                run,
                session,
                retry: None,
                earlier: Vec::new(),
                replaced: Vec::new(),
                stop_file,
                lock,
            });
        }
        Ok(claims)
    }

    fn abandon(&self, task_id: &str, run_id: &str) -> Result<()> {
        let run = self.runs(task_id)?.into_iter().find(|run| run.run_id == run_id && run.status == RunStatus::Running);
        let task = self.task(task_id)?;
        let (Some(mut run), Some(mut task)) = (run, task) else { return Ok(()) };

        // The daemon may have died after it recorded the run and before it advanced the task.
        let due = run.scheduled_for.as_ref().and_then(|due| when::parse_timestamp(due, &task.trigger.zone()));
        if let Some(due) = due
            && task.advance_past(due, when::now())
        {
            self.save(&task)?;
        }

        run.end(&task, RunStatus::Abandoned, Some("its daemon died before it ended".to_owned()));
        self.record(&run)?;
        self.add_to_inbox(&run)?;
        self.add_to_outbox(Message { text: run.text(), run })?;
        self.notify_daemons(task_id);
        Ok(())
    }

    /// Tells a task's runs to stop, wherever they are, and returns their locks.
    pub fn stop_runs(&self, task_id: &str) -> Result<Vec<PathBuf>> {
        let mut locks = Vec::new();
        for run_id in self.live_runs(task_id)? {
            let path = self.marker(task_id, &run_id, "stop");
            crate::system::fs::append_private(&path).map_err(io_error(&path))?;
            self.notify_daemons(task_id);
            locks.push(self.marker(task_id, &run_id, "lock"));
        }
        Ok(locks)
    }

    /// Claims the task's run if one is due. Returns `None` if none is due, or if the run is skipped.
    pub fn claim(&self, config: &Config, task_id: &str, now: i64) -> Result<Option<Claim>> {
        let is_busy = !self.live_runs(task_id)?.is_empty();
        let Some(mut task) = self.task(task_id)? else { return Ok(None) };
        let has_started = task.starts_at(config, now).is_some_and(|start| start <= now);
        let Some(due) = task.due().filter(|_| has_started) else { return Ok(None) };
        let is_missed = now - task.earliest_start(config, due) > GRACE_SECONDS && task.requested_at() != Some(due);
        let retry = task.retry.clone().filter(|_| task.retry_at() == Some(due));
        let mut run = Run::start(&task, due, now);
        task.advance_past(due, now);

        let skip_reason = match (task.policy.misfire_policy, task.policy.concurrency_policy) {
            (Misfire::Skip, _) if is_missed => Some("its time was missed"),
            (_, Overlap::Forbid) if is_busy => Some("the run before it was still under way"),
            _ => None,
        };
        if let Some(skip_reason) = skip_reason {
            run.end(&task, RunStatus::Skipped, Some(skip_reason.to_owned()));
            self.save(&task)?;
            self.record(&run)?;
            return Ok(None);
        }

        let replaces = task.policy.concurrency_policy == Overlap::Replace;
        let replaced = if replaces { self.stop_runs(task_id)? } else { Vec::new() };
        let lock = self.lock_run(task_id, &run.run_id)?;

        let earlier = self.last_results(task_id)?;
        let session = SessionId::scheduled();
        run.session_id = Some(session.to_string());
        task.last_run_at = run.started_at.clone();
        self.record(&run)?;
        self.save(&task)?;

        let stop_file = self.marker(task_id, &run.run_id, "stop");
        Ok(Some(Claim { task, run, session, retry, earlier, replaced, stop_file, lock }))
    }

    fn lock_run(&self, task_id: &str, run_id: &str) -> Result<PidLock> {
        let folder = self.root.join("running");
        crate::system::fs::create_private_dir(&folder).map_err(io_error(&folder))?;

        let path = self.marker(task_id, run_id, "lock");
        PidLock::acquire(&path).map_err(|error| match error {
            LockError::Io(error) => io_error(&path)(error),
            LockError::Held { .. } => io_error(&path)(std::io::ErrorKind::ResourceBusy.into()),
        })
    }
}
