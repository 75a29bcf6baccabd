//! Many conversations at once, for hosts whose people come and go: the web and chat apps. A thread is a
//! session. Its lines are jobs, its runs need nobody to watch, and between them the terminal may have it.

mod choices;
mod driver;
mod feed;
mod sink;
mod story;
mod thread;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::ensure;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::agent::sessions::Store;
use crate::config::{Backend, Config, ConfigError};
use crate::features::cluster::{Board, Queue, has_worker};
use crate::kernel::{Record, SessionError, SessionId};
pub use choices::Choices;
pub use feed::Cursor;
pub use thread::Thread;

const MAX_LIVE: usize = 2000;
const BOARD_POLL: Duration = Duration::from_secs(1);

/// Why a line or a thread is not taken now, though it may be later.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Unavailable(pub String);

/// For a host that shows no events, only warnings and how each line ended.
pub trait Listener: Send + Sync {
    fn say(&self, thread: &SessionId, text: &str);

    fn moved(&self, from: &SessionId, to: &SessionId);
}

pub struct Threads {
    /// As it was at the start. Each agent loads its own.
    pub config: Config,
    pub store: Arc<Store>,
    pub board: Board,
    /// Changes with the list of threads, their states or the questions.
    pub changed: watch::Sender<()>,
    queue: Queue,
    shared: choices::Shared,
    listener: Option<Arc<dyn Listener>>,
    live: Mutex<HashMap<SessionId, Arc<Thread>>>,
    drivers: TaskTracker,
    stopping: CancellationToken,
}

impl Threads {
    /// Goes on with the jobs that an earlier host of this kind has left.
    pub fn start(
        config: &Config,
        host: &'static str,
        listener: Option<Arc<dyn Listener>>,
    ) -> anyhow::Result<Arc<Self>> {
        let forgetful = "threads need sessions that are kept. Set session.backend to file or sqlite.";
        ensure!(config.settings.session.backend != Backend::Memory, ConfigError(forgetful.to_owned()));
        crate::system::process::allow_many_files();
        let (queue, left) = Queue::open(&config.home, host)?;
        let threads = Arc::new(Self {
            config: config.clone(),
            store: Arc::new(Store::new(&config.settings.session)),
            board: Board::new(&config.home),
            changed: watch::Sender::new(()),
            queue,
            shared: choices::Shared::default(),
            listener,
            live: Mutex::default(),
            drivers: TaskTracker::new(),
            stopping: CancellationToken::new(),
        });
        for job in left {
            threads.wake(&job.thread, threads.choices(&job.thread)?.unwrap_or_default())?.enqueue(job);
        }
        tokio::spawn(threads.clone().watch_board(threads.board.attend()?));
        Ok(threads)
    }

    /// Other processes post questions too.
    async fn watch_board(self: Arc<Self>, _attending: std::fs::File) {
        let mut known = Vec::new();
        while self.stopping.run_until_cancelled(tokio::time::sleep(BOARD_POLL)).await.is_some() {
            let open: Vec<String> = self.board.open_questions().into_iter().map(|posted| posted.id).collect();
            if std::mem::replace(&mut known, open) != known {
                self.changed.send_replace(());
            }
        }
    }

    fn live(&self) -> MutexGuard<'_, HashMap<SessionId, Arc<Thread>>> {
        self.live.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Those with work, each with the line that it is at.
    pub fn busy(&self) -> Vec<(SessionId, String)> {
        self.live().values().filter_map(|thread| Some((thread.id.clone(), thread.current_line()?))).collect()
    }

    /// An `Err` says why no run could start now.
    pub async fn readiness(&self) -> Result<(), Unavailable> {
        match self.config.settings.workers() {
            _ if self.stopping.is_cancelled() => Err(Unavailable("the server is stopping.".to_owned())),
            Some(address) => has_worker(address).await.map(drop).map_err(|why| Unavailable(format!("{why:#}"))),
            None => Ok(()),
        }
    }

    pub fn create(self: &Arc<Self>, choices: Choices) -> anyhow::Result<Arc<Thread>> {
        let folder = choices.folder.clone().or(Some(self.config.cwd.clone()));
        let thread = self.wake(&SessionId::random(), Choices { folder, ..Choices::default() })?;
        thread.choose(self, choices).inspect_err(|_| drop(self.delete(&thread))).map(|()| thread)
    }

    pub fn open(self: &Arc<Self>, id: &SessionId) -> anyhow::Result<Arc<Thread>> {
        if let Some(thread) = self.live().get(id) {
            return Ok(thread.clone());
        }
        if let Some(choices) = self.choices(id)? {
            return self.wake(id, choices);
        }
        // A session of the terminal's goes on in its own project, if that is on this machine.
        let own = self.folder_of(id)?;
        let thread = self.wake(id, Choices { folder: own.clone().filter(|it| it.is_dir()), ..Choices::default() })?;
        if let Some(gone) = own.filter(|folder| !folder.is_dir()) {
            let [gone, here] = [&gone, &self.config.cwd].map(|folder| self.config.home.show(folder));
            let text = format!("this session was held in {gone}, which is not here, so it would go on in {here}");
            thread.tell(&story::event("warning", serde_json::json!({"text": text})));
        }
        Ok(thread)
    }

    fn choices(&self, id: &SessionId) -> anyhow::Result<Option<Choices>> {
        Ok(self.queue.choices(id)?.map(|stored| serde_json::from_str(&stored)).transpose()?)
    }

    fn folder_of(&self, id: &SessionId) -> Result<Option<PathBuf>, SessionError> {
        Ok(match self.store.read(id)?.entries.into_iter().next().map(|entry| entry.record) {
            Some(Record::Start { workspace, .. }) => Some(PathBuf::from(workspace)),
            _ => None,
        })
    }

    fn wake(self: &Arc<Self>, id: &SessionId, choices: Choices) -> anyhow::Result<Arc<Thread>> {
        let mut live = self.live();
        if let Some(thread) = live.get(id) {
            return Ok(thread.clone());
        }
        ensure!(
            live.len() < MAX_LIVE,
            Unavailable(format!("{MAX_LIVE} threads are open. Wait for some to fall idle."))
        );
        let thread = Arc::new(Thread::new(id.clone(), choices));
        live.insert(id.clone(), thread.clone());
        self.drivers.spawn(driver::drive(self.clone(), thread.clone()));
        Ok(thread)
    }

    pub fn delete(&self, thread: &Thread) -> anyhow::Result<()> {
        let busy = SessionError::Held { id: thread.id.clone(), pid: Some(std::process::id()) };
        ensure!(thread.current_line().is_none(), busy);
        if self.store.has(&thread.id)? {
            crate::conversation::commands::session::delete(&self.config, &thread.id)?;
        }
        self.queue.forget(&thread.id)?;
        self.live().remove(&thread.id);
        thread.closed.cancel();
        self.changed.send_replace(());
        Ok(())
    }

    /// Interrupts the runs in this process. Those on workers go on, and are followed again at the next start.
    pub async fn stop(&self) {
        self.stopping.cancel();
        self.drivers.close();
        let live: Vec<Arc<Thread>> = self.live().values().cloned().collect();
        for thread in live {
            thread.closed.cancel();
            if self.config.settings.workers().is_none() {
                thread.control.send(crate::kernel::Command::Interrupt);
            }
        }
        // A signal leaves the process three seconds.
        let _ = tokio::time::timeout(Duration::from_millis(2500), self.drivers.wait()).await;
    }
}
