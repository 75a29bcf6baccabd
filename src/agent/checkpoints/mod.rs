//! Checkpoints around the calls that may change files, and undo. They live in our home, and never
//! touch the person's repository.

mod coverage;
mod record;
mod store;
mod tracker;
mod tree;
mod undo;
mod watcher;
mod workspace;

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock, mpsc};
use std::time::Duration;

use async_trait::async_trait;
use tokio::sync::oneshot;

use crate::config::{Backend, Config, Home};
use crate::kernel::{Access, Checkpoints, Coverage, SecretFilter, SessionId};
use record::{Changes, FORMAT_VERSION, Turn};
use store::{Camera, Store};
use tracker::Tracker;
pub use undo::{Conflicts, Restored, Step, Undo, UndoError};
use workspace::Workspace;

/// By then the first request has gone, and the model is thinking.
const PREPARE_AFTER: Duration = Duration::from_millis(30);

type Job = Box<dyn FnOnce(&mut Tracker) + Send>;

pub struct Recorder {
    is_on: bool,
    camera: Camera,
    workspace: PathBuf,
    /// The workspace, and the folders that were added to it.
    roots: Vec<PathBuf>,
    home: Home,
    worker: OnceLock<mpsc::Sender<Job>>,
    /// A turn that changed nothing does not wait for the first look at the workspace.
    has_changed: AtomicBool,
}

impl Recorder {
    pub fn new(config: &Config) -> Self {
        Self {
            // With the memory backend, nothing that the model writes is copied to the home.
            is_on: config.settings.undo.enabled && config.settings.session.backend != Backend::Memory,
            camera: Camera {
                store: Store::new(&config.home.root, &config.workspace),
                secret_filter: Arc::new(|_| true),
                redactor: config.redactor(),
            },
            workspace: config.workspace.clone(),
            roots: config.workspaces(),
            home: config.home.clone(),
            worker: OnceLock::new(),
            has_changed: AtomicBool::new(false),
        }
    }

    /// For an agent that can change nothing.
    pub fn off(config: &Config) -> Self {
        Self { is_on: false, ..Self::new(config) }
    }

    /// Says which files are secret. Until it is told, it takes all for secret and copies none.
    pub fn hide(&self, secret_filter: SecretFilter) {
        drop(self.run(move |tracker| tracker.camera.secret_filter = secret_filter));
    }

    pub fn undo(&self, secret_filter: SecretFilter) -> Undo {
        Undo {
            camera: Camera { secret_filter, ..self.camera.clone() },
            workspace: self.workspace.clone(),
            session: None,
        }
    }

    fn worker(&self) -> Option<&mpsc::Sender<Job>> {
        let start = || {
            let (jobs, inbox) = mpsc::channel::<Job>();
            let mut tracker =
                Tracker::new(self.camera.clone(), Workspace::shared(&self.roots, &self.home.root, &self.home.user));
            std::thread::spawn(move || inbox.iter().for_each(|job| job(&mut tracker)));
            jobs
        };
        self.is_on.then(|| self.worker.get_or_init(start))
    }

    /// Jobs run in order. The result need not be waited for.
    fn run<T: Send + 'static>(&self, job: impl FnOnce(&mut Tracker) -> T + Send + 'static) -> oneshot::Receiver<T> {
        let (done, result) = oneshot::channel();
        let _ = self.worker().map(|worker| worker.send(Box::new(move |tracker| drop(done.send(job(tracker))))));
        result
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
        };
        self.hide(secret_filter);
        // The worker reads HEAD, so that the first request does not wait for it.
        let workspace = self.workspace.clone();
        drop(self.run(move |tracker| tracker.turn = Some(Turn { head: crate::system::fs::head(&workspace), ..turn })));
        if let Some(worker) = self.worker().cloned() {
            tokio::spawn(async move {
                tokio::time::sleep(PREPARE_AFTER).await;
                let _ = worker.send(Box::new(Tracker::prepare));
            });
        }
    }

    async fn before(&self, access: &Access) -> Option<String> {
        self.has_changed.store(true, Ordering::Relaxed);
        let access = access.clone();
        self.run(move |tracker| tracker.before(&access)).await.ok()?
    }

    async fn after(&self, access: &Access) {
        let access = access.clone();
        let _ = self.run(move |tracker| tracker.after(&access)).await;
    }

    async fn end(&self) -> Option<String> {
        if self.has_changed.swap(false, Ordering::Relaxed) { self.run(Tracker::end).await.ok()? } else { None }
    }

    async fn coverage(&self, paths: &[PathBuf]) -> Coverage {
        let paths = paths.to_vec();
        let uncovered = self.run(move |tracker| tracker.first_uncovered(&paths)).await;
        uncovered.map_or(Coverage::Off, |path| path.map_or(Coverage::Whole, Coverage::Lacks))
    }
}
