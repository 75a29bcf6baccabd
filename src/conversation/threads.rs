//! Many conversations at once, for hosts whose users come and go: the web and chat apps. A thread is the conversation
//! of one session. Its lines and choices are stored, its runs need nobody to watch, and between them a terminal may
//! have the session.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant};

use anyhow::ensure;
use tokio::sync::watch;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::driver::open_thread;
use super::event::Event;
use super::handle::{Conversation, Listener};
use super::line::Line;
use super::op::{Op, Unavailable};
use super::questions::QuestionStore;
use super::queue::Queue;
use super::shared::Shared;
use crate::agent::sessions::Store;
use crate::config::{Backend, Choices, Config, ConfigError};
use crate::kernel::{self, EventKind, Question, Record, Reply, SessionError, SessionId};
use crate::system::text::headline;

const MAX_LIVE: usize = 2000;
const POLL_INTERVAL: Duration = Duration::from_secs(1);
/// A thread that nobody has used or watched for this long is closed, with whatever it has running in the background.
const IDLE_TIMEOUT: Duration = Duration::from_secs(30 * 60);
/// A signal leaves the process three seconds.
const STOP_TIMEOUT: Duration = Duration::from_millis(2500);

/// How a host shows one thread. A question reaches it only after it is on the board, where any host can answer it.
pub trait ThreadView: Listener + 'static {
    fn on_question(&self, _board_id: &str, _event: &kernel::Event) {}

    fn is_watched(&self) -> bool {
        false
    }
}

pub struct Thread<V> {
    pub id: SessionId,
    pub conversation: Conversation,
    pub view: Arc<V>,
    used_at: Mutex<Instant>,
}

type MakeView<V> = Box<dyn Fn(&SessionId) -> V + Send + Sync>;

pub struct Threads<V> {
    pub store: Arc<Store>,
    pub board: QuestionStore,
    /// Changes with the list of threads, their states or the questions.
    pub changed: watch::Sender<()>,
    shared: Arc<Shared>,
    make_view: MakeView<V>,
    live: Mutex<HashMap<SessionId, Arc<Thread<V>>>>,
    stopping: CancellationToken,
}

impl<V: ThreadView> Threads<V> {
    /// Goes on with the jobs that an earlier host of this kind has left.
    pub fn start(
        config: &Config,
        host: &'static str,
        make_view: impl Fn(&SessionId) -> V + Send + Sync + 'static,
    ) -> anyhow::Result<Arc<Self>> {
        let not_kept = "threads need sessions that are kept. Set session.backend to file or sqlite.";
        ensure!(config.settings.session.backend != Backend::Memory, ConfigError(not_kept.to_owned()));
        crate::system::process::allow_many_files();
        let (queue, left) = Queue::open(&config.home, host)?;
        let threads = Arc::new(Self {
            store: Arc::new(Store::new(&config.settings.session)),
            board: QuestionStore::new(&config.home),
            changed: watch::Sender::new(()),
            shared: Arc::new(Shared::new(config.clone(), queue)),
            make_view: Box::new(make_view),
            live: Mutex::default(),
            stopping: CancellationToken::new(),
        });
        for (id, job) in left {
            let choices = threads.shared.queue.choices(&id)?.unwrap_or_default();
            threads.activate(&id, choices)?.conversation.enqueue(job);
        }
        tokio::spawn(threads.clone().poll(threads.board.attend()?));
        Ok(threads)
    }

    /// The settings as they were at the start. Each thread loads its own.
    pub fn config(&self) -> &Config {
        &self.shared.config
    }

    /// Notices the questions that other processes post, and closes idle threads.
    async fn poll(self: Arc<Self>, _attending: std::fs::File) {
        let mut known = Vec::new();
        while self.stopping.run_until_cancelled(tokio::time::sleep(POLL_INTERVAL)).await.is_some() {
            let open: Vec<String> = self.board.open_questions().into_iter().map(|posted| posted.id).collect();
            if open != known {
                known = open;
                self.changed.send_replace(());
            }
            for (_, thread) in self.live().extract_if(|_, thread| thread.is_idle()) {
                thread.conversation.close_when_done();
            }
        }
    }

    fn live(&self) -> MutexGuard<'_, HashMap<SessionId, Arc<Thread<V>>>> {
        self.live.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The threads that have work, each with the line that it is at.
    pub fn busy(&self) -> Vec<(SessionId, String)> {
        let running =
            |thread: &Arc<Thread<V>>| Some((thread.id.clone(), thread.conversation.state().running_line()?.to_owned()));
        self.live().values().filter_map(running).collect()
    }

    /// An `Err` says why no run could start now.
    pub async fn readiness(&self) -> Result<(), Unavailable> {
        if self.stopping.is_cancelled() {
            return Err(Unavailable("the server is stopping.".to_owned()));
        }
        self.shared.readiness().await
    }

    /// Sends a typed line. A message is refused if no run could start, so that its sender hears of that at once.
    pub async fn submit(&self, thread: &Thread<V>, line: &str) -> anyhow::Result<()> {
        let line = self.config().redactor().redact(line.trim_end().to_owned());
        if matches!(Line::parse(&line), Line::Message) {
            self.readiness().await?;
        }
        thread.conversation.send(Op::Submit(line))
    }

    pub fn create(self: &Arc<Self>, choices: Choices) -> anyhow::Result<Arc<Thread<V>>> {
        let folder = choices.folder.clone().or(Some(self.config().cwd.clone()));
        let thread = self.activate(&SessionId::random(), Choices { folder, ..Choices::default() })?;
        if let Err(error) = thread.conversation.send(Op::Choose(choices)) {
            self.delete(&thread)?;
            return Err(error);
        }
        Ok(thread)
    }

    pub fn open(self: &Arc<Self>, id: &SessionId) -> anyhow::Result<Arc<Thread<V>>> {
        if let Some(thread) = self.live().get(id) {
            thread.touch();
            return Ok(thread.clone());
        }
        if let Some(choices) = self.shared.queue.choices(id)? {
            return self.activate(id, choices);
        }
        // A session from a terminal goes on in its own project, if that is on this machine.
        let own = self.folder_of(id)?;
        let thread =
            self.activate(id, Choices { folder: own.clone().filter(|it| it.is_dir()), ..Choices::default() })?;
        if let Some(gone) = own.filter(|folder| !folder.is_dir()) {
            let [gone, here] = [&gone, &self.config().cwd].map(|folder| self.config().home.show(folder));
            thread
                .conversation
                .warn(format!("this session was held in {gone}, which is not here, so it would go on in {here}"));
        }
        Ok(thread)
    }

    fn folder_of(&self, id: &SessionId) -> Result<Option<PathBuf>, SessionError> {
        Ok(match self.store.read(id)?.entries.into_iter().next().map(|entry| entry.record) {
            Some(Record::Start { workspace, .. }) => Some(PathBuf::from(workspace)),
            _ => None,
        })
    }

    fn activate(self: &Arc<Self>, id: &SessionId, choices: Choices) -> anyhow::Result<Arc<Thread<V>>> {
        let mut live = self.live();
        if let Some(thread) = live.get(id) {
            return Ok(thread.clone());
        }
        ensure!(
            live.len() < MAX_LIVE,
            Unavailable(format!("{MAX_LIVE} threads are open. Wait for some to fall idle."))
        );
        let view = Arc::new((self.make_view)(id));
        let relay =
            Relay { id: id.clone(), threads: Arc::downgrade(self), view: view.clone(), asking: Mutex::default() };
        let conversation = open_thread(id.clone(), self.shared.clone(), choices, Arc::new(relay));
        let thread = Arc::new(Thread { id: id.clone(), conversation, view, used_at: Instant::now().into() });
        live.insert(id.clone(), thread.clone());
        Ok(thread)
    }

    /// A command has opened another session, which is another thread. The lines that wait were meant for that one.
    fn move_to_session(self: &Arc<Self>, from: &Conversation, to: &SessionId) -> anyhow::Result<()> {
        let queue = &self.shared.queue;
        let choices = from.state().choices.clone();
        // A new session or a fork has the choices of the thread that it came from. One from another project does not.
        let workspace = crate::system::fs::workspace(choices.folder.as_ref().unwrap_or(&self.config().cwd));
        let is_from_elsewhere = self.folder_of(to).is_ok_and(|folder| folder.is_some_and(|folder| folder != workspace));
        if !is_from_elsewhere && queue.choices(to)?.is_none() {
            queue.save_choices(to, &choices)?;
        }
        let other = self.open(to)?;
        let later: Vec<_> = from.state().waiting.drain(..).collect();
        for job in later {
            // If the move is not stored, a restart sends the line to the old thread, which is better than losing it.
            let _ = queue.move_to(to, &job);
            other.conversation.enqueue(job);
        }
        Ok(())
    }

    pub fn delete(&self, thread: &Thread<V>) -> anyhow::Result<()> {
        let busy = SessionError::Held { id: thread.id.clone(), pid: Some(std::process::id()) };
        ensure!(!thread.conversation.state().is_busy(), busy);
        if self.store.has(&thread.id)? {
            super::commands::session::delete(self.config(), &thread.id)?;
        }
        self.shared.queue.forget(&thread.id)?;
        self.live().remove(&thread.id);
        thread.conversation.close_when_done();
        self.changed.send_replace(());
        Ok(())
    }

    /// Interrupts the runs in this process. Those on workers go on, and are followed again at the next start.
    pub async fn stop(&self) {
        self.stopping.cancel();
        let live: Vec<Conversation> = self.live().values().map(|thread| thread.conversation.clone()).collect();
        for conversation in &live {
            conversation.close_when_done();
            if self.config().settings.workers().is_none() {
                conversation.interrupt();
            }
        }
        let all_closed = futures_util::future::join_all(live.iter().map(Conversation::closed));
        let _ = tokio::time::timeout(STOP_TIMEOUT, all_closed).await;
    }
}

impl<V: ThreadView> Thread<V> {
    fn touch(&self) {
        *self.used_at.lock().unwrap_or_else(PoisonError::into_inner) = Instant::now();
    }

    fn is_idle(&self) -> bool {
        if self.conversation.state().is_busy() || self.view.is_watched() {
            self.touch();
        }
        self.used_at.lock().unwrap_or_else(PoisonError::into_inner).elapsed() > IDLE_TIMEOUT
    }
}

/// Passes a thread's events to its view, and its questions to the board.
struct Relay<V> {
    id: SessionId,
    threads: Weak<Threads<V>>,
    view: Arc<V>,
    /// The id of the question that is on the board. Dropping the guard takes it off.
    asking: Mutex<Option<(u64, DropGuard)>>,
}

impl<V: ThreadView> Listener for Relay<V> {
    fn on_event(&self, conversation: &Conversation, event: Event) {
        let Some(threads) = self.threads.upgrade() else { return };
        self.asking().take_if(|(id, _)| !conversation.is_asking(*id));
        let changes_list = matches!(event, Event::StateChanged | Event::Finished { .. });
        match &event {
            Event::Run(asked @ kernel::Event { kind: EventKind::Question { id, question }, .. }) => {
                return self.post(&threads, conversation, (*id, question), asked);
            }
            Event::Moved { to } => {
                if let Err(why) = threads.move_to_session(conversation, to) {
                    conversation.warn(format!("{why:#}"));
                }
            }
            _ => {}
        }
        self.view.on_event(conversation, event);
        if changes_list {
            threads.changed.send_replace(());
        }
    }
}

impl<V: ThreadView> Relay<V> {
    fn asking(&self) -> MutexGuard<'_, Option<(u64, DropGuard)>> {
        self.asking.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn post(
        &self,
        threads: &Threads<V>,
        conversation: &Conversation,
        (id, question): (u64, &Question),
        event: &kernel::Event,
    ) {
        let title = headline(conversation.state().running_line().unwrap_or_default(), 80);
        let folder = conversation.state().choices.folder.clone().unwrap_or_else(|| threads.config().cwd.clone());
        let pending = match threads.board.post(&self.id, &title, threads.config().home.show(&folder), question.clone())
        {
            Ok(pending) => pending,
            Err(error) => {
                conversation.warn(format!("cannot put a question to you: {error}"));
                return conversation.answer(id, Reply::Nobody);
            }
        };
        let withdrawn = CancellationToken::new();
        *self.asking() = Some((id, withdrawn.clone().drop_guard()));
        self.view.on_question(&pending.id, event);
        let changed = threads.changed.clone();
        changed.send_replace(());
        let conversation = conversation.clone();
        tokio::spawn(async move {
            if let Some(reply) = withdrawn.run_until_cancelled(pending.reply()).await {
                conversation.answer(id, reply);
            }
            drop(pending);
            changed.send_replace(());
        });
    }
}
