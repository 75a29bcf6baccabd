//! The daemon's loop. It keeps only when each task is due, and sleeps until then or until its bell rings.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::future::LocalBoxFuture;
use futures_util::stream::FuturesUnordered;
use tokio_util::sync::CancellationToken;

use super::claim::Claim;
use super::execution::execute;
use super::store::Store;
use super::wakeup::News;
use super::{Result, when};
use crate::config::{Config, Home};
use crate::features::support::background::Notifier;
use crate::system::process::now_ms;

/// Timers stand still while a machine sleeps, and do not follow its clock.
const RECHECK_SECONDS: i64 = 60;
/// Less than a signal leaves the process.
const FAREWELL: Duration = Duration::from_secs(2);

struct Agenda<'a> {
    home: &'a Home,
    due: HashMap<Box<str>, i64>,
    warn: fn(&str),
    /// So that a lasting fault is told once.
    told: Vec<String>,
}

impl Agenda<'_> {
    fn tell(&mut self, warning: String) {
        if !self.told.contains(&warning) {
            (self.warn)(&warning);
            self.told.truncate(100);
            self.told.push(warning);
        }
    }

    fn locked<T>(&mut self, work: impl FnOnce(&Store) -> Result<T>) -> Option<T> {
        Store::lock(self.home).and_then(|store| work(&store)).map_err(|error| self.tell(error.0)).ok()
    }

    fn look_at(&mut self, id: &str) {
        match self.locked(|store| store.task(id)).flatten().and_then(|task| task.due()) {
            Some(due) => self.due.insert(id.into(), due),
            None => self.due.remove(id),
        };
    }

    fn hear(&mut self, news: News) {
        match news {
            News::Tasks(ids) => ids.iter().for_each(|id| self.look_at(id)),
            News::Anything => {
                self.locked(|store| Ok(store.ids())).into_iter().flatten().for_each(|id| self.look_at(&id));
            }
        }
    }

    fn tidy(&mut self) {
        self.locked(Store::import).into_iter().flatten().for_each(|warning| self.tell(warning));
        self.locked(Store::reap);
    }

    fn earliest(&self) -> Option<(&str, i64)> {
        self.due.iter().map(|(id, due)| (&**id, *due)).min_by_key(|(_, due)| *due)
    }

    fn claim_earliest(&mut self) -> Option<Claim> {
        let now = when::now();
        let id = self.earliest().filter(|(_, due)| *due <= now)?.0.to_owned();
        let claimed = self.locked(|store| store.claim(&id, now));
        match claimed {
            Some(_) => self.look_at(&id),
            None => drop(self.due.insert(id.into(), now + RECHECK_SECONDS)),
        }
        claimed.flatten()
    }
}

/// Runs what is due until `stop` is ready, and then cancels what is under way.
/// `log` gets a line as each run starts and ends.
pub async fn serve(
    config: &Config,
    notifier: Notifier,
    log: fn(&str),
    warn: fn(&str),
    stop: impl Future,
) -> Result<()> {
    let wakeup = Store::lock(&config.home)?.listen()?;
    let mut agenda = Agenda { home: &config.home, due: HashMap::new(), warn, told: Vec::new() };
    agenda.tidy();
    agenda.hear(News::Anything);
    let mut stop = std::pin::pin!(stop);
    let mut runs: FuturesUnordered<LocalBoxFuture<'_, (PathBuf, Result<()>)>> = FuturesUnordered::new();
    let mut switches: HashMap<PathBuf, CancellationToken> = HashMap::new();
    let mut tidied = when::now();
    loop {
        let has_room = runs.len() < config.settings.scheduler.max_inflight.max(1) as usize;
        let next = agenda.earliest().filter(|_| has_room).map_or(i64::MAX, |(_, due)| due);
        let wait_ms = next.saturating_mul(1000).saturating_sub(now_ms() as i64).clamp(0, RECHECK_SECONDS * 1000);
        tokio::select! {
            _ = &mut stop => break,
            news = wakeup.news() => agenda.hear(news),
            Some((stop_file, ended)) = runs.next() => {
                switches.remove(&stop_file);
                ended.unwrap_or_else(|error| agenda.tell(error.0));
            }
            () = tokio::time::sleep(Duration::from_millis(wait_ms as u64)) => {}
        }
        if (when::now() - tidied).abs() >= RECHECK_SECONDS {
            tidied = when::now();
            agenda.tidy();
        }
        if has_room && let Some(claim) = agenda.claim_earliest() {
            let (stop_file, cancel) = (claim.stop_file.clone(), CancellationToken::new());
            switches.insert(stop_file.clone(), cancel.clone());
            runs.push(Box::pin(async move { (stop_file, execute(config, claim, cancel, notifier, log).await) }));
        }
        switches.iter().filter(|(stop_file, _)| stop_file.exists()).for_each(|(_, cancel)| cancel.cancel());
    }
    drop(wakeup);
    switches.values().for_each(CancellationToken::cancel);
    let _ = tokio::time::timeout(FAREWELL, async { while runs.next().await.is_some() {} }).await;
    // Their locks stay on disk, for the next daemon to find and report.
    std::mem::forget(runs);
    Ok(())
}
