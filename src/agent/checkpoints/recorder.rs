//! Records checkpoints for the runner. It hands the work, which blocks, to a `Tracker` on a thread of its own.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock, mpsc};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use tokio::sync::oneshot;

use super::record::{Changes, FORMAT_VERSION, Turn};
use super::store::{Snapshotter, Store};
use super::tracker::Tracker;
use super::undo::Undo;
use super::workspace::Workspace;
use crate::config::{Backend, Config, Home};
use crate::kernel::{Access, Checkpoints, Coverage, SecretFilter, SessionId};

/// The first scan waits this long, so that it runs while the model thinks and does not delay the first request.
const FIRST_SCAN_DELAY: Duration = Duration::from_millis(30);

type Job = Box<dyn FnOnce(&mut Tracker) + Send>;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Storage {
    Home,
    /// The changes are recorded for receipts alone, and are deleted with the recorder.
    Temporary,
    Off,
}

pub struct Recorder {
    storage: Storage,
    snapshotter: Snapshotter,
    workspace: PathBuf,
    /// The workspace, and the folders that were added to it.
    roots: Vec<PathBuf>,
    home: Home,
    worker: OnceLock<mpsc::Sender<Job>>,
    /// Whether a call of this turn may have changed files. If none did, the turn's end does not wait for the first scan.
    has_changed: AtomicBool,
    /// How many steps this turn had when its latest call ended.
    steps: AtomicUsize,
}

impl Recorder {
    pub fn new(config: &Config) -> Self {
        let settings = &config.settings;
        // With the memory backend, nothing that the model writes is copied to the home.
        if settings.undo.enabled && settings.session.backend != Backend::Memory {
            Self::with_storage(config, Storage::Home)
        } else if settings.check.enabled {
            Self::temporary(config)
        } else {
            Self::off(config)
        }
    }

    /// Makes a recorder that serves receipts, and not undo.
    pub fn temporary(config: &Config) -> Self {
        Self::with_storage(config, Storage::Temporary)
    }

    /// Makes a recorder that records nothing.
    pub fn off(config: &Config) -> Self {
        Self::with_storage(config, Storage::Off)
    }

    fn with_storage(config: &Config, storage: Storage) -> Self {
        let store = match storage {
            Storage::Temporary => Store::temporary(),
            Storage::Home | Storage::Off => Store::new(&config.home.root, &config.workspace),
        };
        Self {
            storage,
            snapshotter: Snapshotter { store, secret_filter: Arc::new(|_| true), redactor: config.redactor() },
            workspace: config.workspace.clone(),
            roots: config.workspaces(),
            home: config.home.clone(),
            worker: OnceLock::new(),
            has_changed: AtomicBool::new(false),
            steps: AtomicUsize::new(0),
        }
    }

    pub fn store(&self) -> &Store {
        &self.snapshotter.store
    }

    pub fn steps(&self) -> usize {
        self.steps.load(Ordering::Relaxed)
    }

    /// The turn under way. `None` if none of its calls can have changed a file.
    pub async fn current_turn(&self) -> Option<Turn> {
        if !self.has_changed.load(Ordering::Relaxed) {
            return None;
        }
        self.run(|tracker| tracker.turn.clone()).await.ok()?
    }

    /// The files that have changed since that time, whether or not a call changed them. Ignored files are left out.
    pub async fn changed_since(&self, time: Instant) -> Vec<PathBuf> {
        self.run(move |tracker| tracker.changed_since(time)).await.unwrap_or_default()
    }

    /// The session's stored turns that are not undone, oldest first. This call blocks.
    pub fn turns_of(&self, session_id: &SessionId) -> Vec<Turn> {
        let mut turns = self.store().turns().unwrap_or_default();
        turns.retain(|turn| turn.session_id == session_id.as_str() && turn.undone_ms.is_none());
        turns
    }

    /// Deletes what was recorded only for receipts.
    pub fn close(&self) {
        if self.storage == Storage::Temporary {
            self.store().delete();
        }
    }

    /// Sets which files are secret. Until this is called, every file counts as secret and none is copied.
    pub fn hide(&self, secret_filter: SecretFilter) {
        drop(self.run(move |tracker| tracker.snapshotter.secret_filter = secret_filter));
    }

    pub fn undo(&self, secret_filter: SecretFilter) -> Undo {
        let store = Store::new(&self.home.root, &self.workspace);
        Undo {
            snapshotter: Snapshotter { store, secret_filter, ..self.snapshotter.clone() },
            workspace: self.workspace.clone(),
            session: None,
        }
    }

    /// Starts the worker thread when it is first needed. `None` if checkpoints are off.
    fn worker(&self) -> Option<&mpsc::Sender<Job>> {
        if self.storage == Storage::Off {
            return None;
        }
        Some(self.worker.get_or_init(|| self.start_worker()))
    }

    fn start_worker(&self) -> mpsc::Sender<Job> {
        let (sender, jobs) = mpsc::channel::<Job>();
        let open = if self.storage == Storage::Home { Workspace::shared } else { Workspace::unshared };
        let workspace = open(&self.roots, &self.home.root, &self.home.user);
        let mut tracker = Tracker::new(self.snapshotter.clone(), workspace);
        std::thread::spawn(move || {
            for job in jobs {
                job(&mut tracker);
            }
        });
        sender
    }

    /// Queues a job. Jobs run in order, whether or not the caller waits for the result.
    fn run<T: Send + 'static>(&self, job: impl FnOnce(&mut Tracker) -> T + Send + 'static) -> oneshot::Receiver<T> {
        let (done, result) = oneshot::channel();
        if let Some(worker) = self.worker() {
            let _ = worker.send(Box::new(move |tracker| {
                let _ = done.send(job(tracker));
            }));
        }
        result
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        self.close();
    }
}

#[async_trait]
impl Checkpoints for Recorder {
    fn begin(&self, session_id: &SessionId, seq: u64, secret_filter: SecretFilter) {
        let turn = Turn {
            version: FORMAT_VERSION,
            session_id: session_id.to_string(),
            seq,
            at_ms: crate::system::process::now_ms(),
            undone_ms: None,
            head: None,
            left_out: Default::default(),
            changes: Changes::new(),
            steps: Vec::new(),
        };
        self.steps.store(0, Ordering::Relaxed);
        self.hide(secret_filter);

        // The worker reads HEAD, so that the first request does not wait for it.
        let workspace = self.workspace.clone();
        drop(self.run(move |tracker| tracker.turn = Some(Turn { head: crate::system::fs::head(&workspace), ..turn })));

        // A temporary store starts empty each time, so it is filled only once a command needs that.
        if let Some(worker) = self.worker().filter(|_| self.storage == Storage::Home).cloned() {
            tokio::spawn(async move {
                tokio::time::sleep(FIRST_SCAN_DELAY).await;
                let _ = worker.send(Box::new(Tracker::prepare));
            });
        }
    }

    async fn before(&self, access: &Access) -> Option<String> {
        self.has_changed.store(true, Ordering::Relaxed);
        let access = access.clone();
        let notice = self.run(move |tracker| tracker.before(&access)).await.ok()?;
        notice.filter(|_| self.storage == Storage::Home)
    }

    async fn after(&self, access: &Access) {
        let access = access.clone();
        let counted = self.run(move |tracker| {
            tracker.after(&access);
            tracker.turn.as_ref().map_or(0, |turn| turn.steps.len())
        });
        if let Ok(steps) = counted.await {
            self.steps.fetch_max(steps, Ordering::Relaxed);
        }
    }

    async fn end(&self) -> Option<String> {
        if !self.has_changed.swap(false, Ordering::Relaxed) {
            return None;
        }
        self.run(Tracker::end).await.ok()?
    }

    async fn coverage(&self, paths: &[PathBuf]) -> Coverage {
        if self.storage != Storage::Home {
            return Coverage::Off;
        }
        let paths = paths.to_vec();
        match self.run(move |tracker| tracker.first_uncovered(&paths)).await {
            Ok(Some(path)) => Coverage::Lacks(path),
            Ok(None) => Coverage::Whole,
            Err(_) => Coverage::Off,
        }
    }
}
