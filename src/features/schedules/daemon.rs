//! The daemon's loop. It remembers only when each task is due, and sleeps until then or until a task changes.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::future::LocalBoxFuture;
use futures_util::stream::FuturesUnordered;
use tokio_util::sync::CancellationToken;

use super::claim::Claim;
use super::execution::{execute, send_result};
use super::store::Store;
use super::wakeup::ChangedTasks;
use super::{Result, outbox, when};
use crate::config::Config;
use crate::features::support::background::Notifier;
use crate::system::process::now_ms;

/// Timers stop while the machine is suspended and ignore changes of its clock, so no sleep is longer than this.
const RECHECK_SECONDS: i64 = 60;
/// How long cancelled runs get to end. It is shorter than the time that the process has left after a signal.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(2);
const MAX_REMEMBERED_WARNINGS: usize = 100;

/// Tracks when each task is next due.
struct TaskQueue<'a> {
    config: &'a Config,
    due: HashMap<Box<str>, i64>,
    warn: fn(&str),
    /// These are remembered so that a lasting fault is reported only once.
    shown_warnings: Vec<String>,
    /// The runs on workers that this daemon has taken over, and has yet to follow.
    orphans: Vec<Claim>,
}

impl TaskQueue<'_> {
    fn warn_once(&mut self, warning: String) {
        if !self.shown_warnings.contains(&warning) {
            (self.warn)(&warning);
            self.shown_warnings.truncate(MAX_REMEMBERED_WARNINGS);
            self.shown_warnings.push(warning);
        }
    }

    /// Runs `work` under the store's lock. An error becomes a warning, because the daemon must keep running.
    fn with_store<T>(&mut self, work: impl FnOnce(&Store) -> Result<T>) -> Option<T> {
        match Store::lock(&self.config.home).and_then(|store| work(&store)) {
            Ok(value) => Some(value),
            Err(error) => {
                self.warn_once(error.0);
                None
            }
        }
    }

    fn reload_task(&mut self, id: &str) {
        let task = self.with_store(|store| store.task(id)).flatten();
        match task.and_then(|task| task.starts_at(self.config, when::now())) {
            Some(due) => self.due.insert(id.into(), due),
            None => self.due.remove(id),
        };
    }

    fn reload(&mut self, changed: ChangedTasks) {
        match changed {
            ChangedTasks::Ids(ids) => {
                for id in &ids {
                    self.reload_task(id);
                }
            }
            ChangedTasks::Unknown => {
                let Some(ids) = self.with_store(|store| Ok(store.ids())) else { return };
                for id in ids {
                    self.reload_task(&id);
                }
            }
        }
    }

    fn maintain_store(&mut self) {
        for warning in self.with_store(Store::import).unwrap_or_default() {
            self.warn_once(warning);
        }
        self.with_store(Store::reap);
        let orphans = self.with_store(Store::claim_orphans);
        self.orphans.extend(orphans.into_iter().flatten());
    }

    fn earliest(&self) -> Option<(&str, i64)> {
        self.due.iter().map(|(id, due)| (&**id, *due)).min_by_key(|(_, due)| *due)
    }

    fn claim_earliest(&mut self) -> Option<Claim> {
        let now = when::now();
        let (id, due) = self.earliest()?;
        if due > now {
            return None;
        }

        let id = id.to_owned();
        let config = self.config;
        let is_switched_off = Config::load(&config.overrides).is_ok_and(|now| !now.settings.scheduler.enabled);
        let Some(claim) = (!is_switched_off).then(|| self.with_store(|store| store.claim(config, &id, now))).flatten()
        else {
            // The task is postponed, or the loop would try it again without a pause.
            self.due.insert(id.into(), now + RECHECK_SECONDS);
            return None;
        };
        self.reload_task(&id);
        claim
    }
}

/// Runs the tasks that are due until `stop` is ready, and then cancels the runs in progress.
/// `log` gets a line as each run starts and ends.
pub async fn serve(
    config: &Config,
    notifier: Notifier,
    log: fn(&str),
    warn: fn(&str),
    stop: impl Future,
) -> Result<()> {
    let wakeup = Store::lock(&config.home)?.listen()?;
    let mut queue = TaskQueue { config, due: HashMap::new(), warn, shown_warnings: Vec::new(), orphans: Vec::new() };
    queue.maintain_store();
    queue.reload(ChangedTasks::Unknown);

    let mut stop = std::pin::pin!(stop);
    let mut runs: FuturesUnordered<LocalBoxFuture<'_, (PathBuf, Result<()>)>> = FuturesUnordered::new();
    let mut cancel_by_stop_file: HashMap<PathBuf, CancellationToken> = HashMap::new();
    let mut deliveries = FuturesUnordered::new();
    let mut delivers_after = 0;
    let mut maintained_at = when::now();
    loop {
        if when::now() >= delivers_after && !outbox::is_empty(&config.home) {
            for pending in queue.with_store(|store| Ok(store.claim_undelivered())).unwrap_or_default() {
                match pending {
                    Ok(pending) => deliveries.push(send_result(config, pending, notifier, log)),
                    Err(error) => queue.warn_once(error.0),
                }
            }
        }
        let has_free_slot = runs.len() < config.settings.scheduler.max_inflight.max(1) as usize;
        let next_due = match queue.earliest() {
            Some((_, due)) if has_free_slot => due,
            _ => i64::MAX,
        };
        let next_due = if queue.orphans.is_empty() { next_due } else { 0 };
        let wait_ms = next_due.saturating_mul(1000).saturating_sub(now_ms() as i64).clamp(0, RECHECK_SECONDS * 1000);
        tokio::select! {
            _ = &mut stop => break,
            changed = wakeup.changed_tasks() => queue.reload(changed),
            Some((stop_file, result)) = runs.next() => {
                cancel_by_stop_file.remove(&stop_file);
                if let Err(error) = result {
                    queue.warn_once(error.0);
                }
            }
            Some(result) = deliveries.next() => {
                // A message that could not be removed would be claimed again at once.
                if let Err(error) = result {
                    queue.warn_once(error.0);
                    delivers_after = when::now() + RECHECK_SECONDS;
                }
            }
            () = tokio::time::sleep(Duration::from_millis(wait_ms as u64)) => {}
        }

        // The clock has been set back, so some tasks may have been planned by the wrong time.
        if when::now() < maintained_at - RECHECK_SECONDS {
            queue.reload(ChangedTasks::Unknown);
            delivers_after = 0;
        }
        if (when::now() - maintained_at).abs() >= RECHECK_SECONDS {
            maintained_at = when::now();
            queue.maintain_store();
        }
        if let Some(claim) = queue.orphans.pop().or_else(|| has_free_slot.then(|| queue.claim_earliest()).flatten()) {
            let stop_file = claim.stop_file.clone();
            let cancel = CancellationToken::new();
            cancel_by_stop_file.insert(stop_file.clone(), cancel.clone());
            runs.push(Box::pin(async move { (stop_file, execute(config, claim, cancel, notifier, log).await) }));
        }
        for (stop_file, cancel) in &cancel_by_stop_file {
            if stop_file.exists() {
                cancel.cancel();
            }
        }
    }

    drop(wakeup);
    for cancel in cancel_by_stop_file.values() {
        cancel.cancel();
    }
    let _ = tokio::time::timeout(SHUTDOWN_TIMEOUT, async { while runs.next().await.is_some() {} }).await;
    // Runs that have not ended keep their lock files, so that the next daemon finds and reports them.
    std::mem::forget(runs);
    Ok(())
}
