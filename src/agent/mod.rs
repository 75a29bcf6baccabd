//! Assembles an agent from settings. The only place that knows every concrete type.

mod attach;
mod brief;
pub mod checkpoints;
pub mod context;
mod extensions;
pub mod guests;
pub mod hooks;
mod inheritance;
mod late_tools;
mod launcher;
mod learning;
pub mod mcp;
mod media;
pub mod memory;
pub mod observer;
mod parts;
pub mod providers;
pub mod readers;
mod reload;
mod remote;
pub mod remote_run;
mod routing;
mod safeguards;
pub mod safety;
mod schema;
pub mod services;
pub mod sessions;
pub mod skills;
mod summary;
mod toolbox;
pub mod tools;
pub mod trial;
pub mod unattended;
mod undo;

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

pub use crate::agent::safety::ModeSwitch;
use crate::agent::sessions::Store;
use crate::agent::tools::ShellCheck;
use crate::config::{Config, ConfigError, Model};
pub use crate::features::subagents::tree;
use crate::kernel::{
    AnswerFormat, Check, Command, Control, EventSink, History, NoticeSender, Outcome, Part, Provider, Runner,
    SecretFilter, SessionError, SessionId, Status, Task, Tool,
};
pub use attach::Attacher;
pub use extensions::Extensions;
pub use observer::observe_when_due;
use parts::Assembly;
pub use safeguards::Safeguards;
pub use schema::Schema;
pub use summary::Summary;
use toolbox::Toolbox;
pub use toolbox::{Nowhere, check_tool_names};

/// Whether anyone is there to reply to the model.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Audience {
    Person,
    Program,
}

pub enum SessionChoice {
    New,
    Named(SessionId),
    /// The latest in this workspace.
    Last,
    /// It is only read, until [`Agent::acquire_session`].
    Borrowed(SessionId),
}

/// Where an agent's runs happen, if there is a cluster.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Placement {
    Here,
    Anywhere,
    /// Here, for another host, which keeps the ledger and the logs.
    Worker {
        depth: u32,
    },
}

/// A run as a job, which may have been begun before a crash.
pub struct Turn {
    pub id: String,
    /// Where the log stood at its first attempt.
    pub first_seq: u64,
    pub is_repeated: bool,
}

impl Turn {
    fn fresh(runner: &Runner) -> Self {
        Self { id: crate::system::text::random_id("job"), first_seq: runner.history().next_seq(), is_repeated: false }
    }
}

/// What a host brings to an agent.
#[derive(Clone)]
pub struct Host {
    pub audience: Audience,
    pub sink: Arc<dyn EventSink>,
    pub control: Control,
    /// Whether this agent's start and end are the program's.
    pub is_whole_program: bool,
    pub placement: Placement,
    /// Its own tools, which the model is always shown.
    pub tools: Vec<Arc<dyn Tool>>,
    /// A scripted model in place of the preset's.
    pub scripted_model: Option<Arc<dyn Provider>>,
}

impl Host {
    pub fn new(audience: Audience, sink: Arc<dyn EventSink>, control: Control) -> Self {
        Self {
            audience,
            sink,
            control,
            is_whole_program: true,
            placement: Placement::Here,
            tools: Vec::new(),
            scripted_model: None,
        }
    }

    fn notice_sender(&self, config: &Config) -> NoticeSender {
        NoticeSender { sink: self.sink.clone(), redactor: config.redactor() }
    }
}

/// All that parts are made from, as it was at one moment.
#[derive(Clone)]
struct Base {
    config: Config,
    safeguards: Safeguards,
    store: Arc<Store>,
    extensions: Extensions,
    host: Host,
}

impl AsRef<Config> for Base {
    fn as_ref(&self) -> &Config {
        &self.config
    }
}

impl Base {
    fn new(config: &Config, host: Host) -> Self {
        let store = Arc::new(Store::new(&config.settings.session));
        Self {
            safeguards: Safeguards::new(config),
            store,
            extensions: Extensions::new(config),
            config: config.clone(),
            host,
        }
    }
}

pub struct Agent {
    pub config: Config,
    pub store: Arc<Store>,
    /// What the host should tell the person, and then clear.
    pub notices: Vec<String>,
    /// A command that has to pass before the next message counts as done.
    pub goal: Option<String>,
    /// The shape that answers must have.
    pub form: Option<Arc<dyn AnswerFormat>>,
    /// Allow rules for the next run, from the skills that were invoked for it.
    pub grants: Vec<String>,
    /// The job that the next run is.
    pub turn: Option<Turn>,
    pub extensions: Extensions,
    lent: Option<remote_run::Lent>,
    /// The first entry that this process has added to the session.
    opened_at: u64,
    reviewing: Option<learning::Reviewing>,
    progress: extensions::Progress,
    adjustments: Vec<reload::Adjustment>,
    stamps: Vec<Option<(u64, std::time::SystemTime)>>,
    model: Model,
    host: Host,
    runner: Runner,
    toolbox: Toolbox,
    safeguards: Safeguards,
}

impl Agent {
    pub fn open(mut config: Config, choice: SessionChoice, host: Host) -> anyhow::Result<Self> {
        let mut notices = std::mem::take(&mut config.warnings);
        let model = config.model()?;
        let base = Arc::new(Base::new(&config, host));
        let toolbox = Toolbox::new(&base, model.preset.window(), None);
        let parts = Assembly { base: &base, toolbox: &toolbox, notices: &mut notices }.parts(&model)?;
        let Base { safeguards, store, extensions, host, .. } = &*base;
        let (safeguards, store, extensions, host) =
            (safeguards.clone(), store.clone(), extensions.clone(), host.clone());
        let (session, log) = match choice {
            SessionChoice::New => store.open(&SessionId::random()),
            SessionChoice::Named(id) => store.open(&id),
            SessionChoice::Last => store.open(&last_session(&store, &config, host.audience, &mut notices)?),
            SessionChoice::Borrowed(id) => store.borrow(&id),
        }?;
        notices.extend(log.warning);
        notices.extend(crate::agent::safety::notice_of_lost_rules(&config.home));
        let runner = Runner::new(parts, session, History::new(log.entries), host.control.clone());
        extensions.hub.configure(&config, &host.notice_sender(&config), &toolbox.environment.converter);
        Ok(Self {
            stamps: config.stamps(),
            grants: Vec::new(),
            turn: None,
            lent: None,
            extensions,
            progress: extensions::Progress::default(),
            adjustments: Vec::new(),
            reviewing: None,
            opened_at: runner.history().next_seq(),
            config,
            store,
            notices,
            goal: None,
            form: None,
            model,
            host,
            runner,
            toolbox,
            safeguards,
        })
    }

    pub fn session_id(&self) -> &SessionId {
        self.runner.session_id()
    }

    pub fn history(&self) -> &History {
        self.runner.history()
    }

    pub async fn run(&mut self, message: Vec<Part>) -> Outcome {
        let until = self.goal.clone().map(|line| Arc::new(self.command(line)) as Arc<dyn Check>);
        self.settle_model(&message).await;
        let (form, grants, turn) = (self.form.clone(), std::mem::take(&mut self.grants), self.turn.take());
        let outcome = if self.dispatches() {
            Box::pin(self.run_remotely(message, grants, turn)).await
        } else {
            let first_seq = turn.map(|turn| turn.first_seq);
            self.briefed().await.run(Task { message, until, form, grants, first_seq }).await
        };
        self.count_uses(&outcome);
        self.goal.take_if(|_| outcome.status == Status::Completed);
        outcome
    }

    /// A run for a caller that cannot send its message again, and interrupts with a token.
    pub async fn run_unless(&mut self, message: Vec<Part>, cancel: &CancellationToken) -> Outcome {
        cancel.run_until_cancelled(self.await_servers()).await;
        let control = self.host.control.clone();
        let interrupt = async {
            cancel.cancelled().await;
            control.send(Command::Interrupt);
            std::future::pending().await
        };
        tokio::select! {
            biased;
            never = interrupt => never,
            outcome = self.run(message) => outcome,
        }
    }

    /// Runs a command of the person's own, and shows the model what it printed.
    pub async fn share(&mut self, line: String) -> Outcome {
        let command = self.command(line);
        self.briefed().await.share(&command).await
    }

    /// Asks a question that stays out of the history.
    pub async fn ask_aside(&mut self, question: &str) -> Outcome {
        self.settle_model(&[]).await;
        self.briefed().await.ask_aside(question).await
    }

    /// Calls one of the model's tools for the person.
    pub async fn call(&mut self, tool: &str, arguments: serde_json::Value) -> (Outcome, Result<String, String>) {
        let (outcome, result) = self.briefed().await.call(tool, arguments).await;
        self.count_uses(&outcome);
        (outcome, result)
    }

    pub async fn run_workflow(&mut self, arguments: serde_json::Value) -> (Outcome, Result<String, String>) {
        self.settle_model(&[]).await;
        self.call(crate::features::workflows::Workflows::NAME, arguments).await
    }

    pub async fn compact(&mut self, focus: &str) -> Outcome {
        self.settle_model(&[]).await;
        self.briefed().await.compact(focus).await
    }

    pub async fn rename(&mut self, title: String) -> Result<(), SessionError> {
        self.runner.rename(title).await
    }

    /// Tells the person something before a run starts.
    pub fn announce(&self, text: String) {
        self.host.notice_sender(&self.config).warn(text);
    }

    /// Leaves the entry `seq`, and all that followed it, out of the conversation.
    pub async fn rewind(&mut self, seq: u64) -> Result<(), SessionError> {
        let log = self.store.read(self.session_id())?;
        self.runner.rewind(seq, log.entries).await
    }

    /// Goes on in another session. If that cannot be opened, this one stays.
    pub fn switch_session(&mut self, id: &SessionId) -> Result<(), SessionError> {
        if id != self.session_id() {
            let (session, log) = self.store.open(id)?;
            self.notices.extend(log.warning);
            self.runner.switch(session, History::new(log.entries));
            (self.goal, self.opened_at) = (None, self.history().next_seq());
            self.extensions.registry.clear();
        }
        Ok(())
    }

    /// Leaves the session to others, such as a terminal.
    pub fn release_session(&mut self) {
        self.runner.replace_session(Store::released(self.session_id()));
    }

    /// Holds the session again, with whatever others have added to it.
    pub fn acquire_session(&mut self) -> Result<(), SessionError> {
        self.release_session();
        let (session, log) = self.store.open(self.session_id())?;
        if log.entries.last().map_or(1, |entry| entry.seq + 1) == self.history().next_seq() {
            self.runner.replace_session(session);
        } else {
            self.runner.switch(session, History::new(log.entries));
            self.opened_at = self.history().next_seq();
        }
        Ok(())
    }

    fn secret_filter(&self) -> SecretFilter {
        self.runner.parts.approval.secret_filter(self.session_id())
    }

    async fn briefed(&mut self) -> &mut Runner {
        self.pause_review();
        self.greet().await;
        self.brief();
        &mut self.runner
    }

    fn command(&self, line: String) -> ShellCheck {
        ShellCheck { commands: self.toolbox.commands.clone(), line, cwd: self.config.cwd.clone() }
    }
}

/// A person may want a session from another folder; a script would act in the wrong place.
fn last_session(
    store: &Store,
    config: &Config,
    audience: Audience,
    notices: &mut Vec<String>,
) -> anyhow::Result<SessionId> {
    let workspace = config.workspace.display().to_string();
    if let Some(here) = store.list_personal(Some(&workspace), 1)?.pop() {
        return Ok(here.session_id);
    }
    let Some(latest) = store.list_personal(None, 1)?.pop() else {
        return Err(
            ConfigError("there is no session to resume. Leave out --resume-last to start one.".to_owned()).into()
        );
    };
    let (id, place) = (latest.session_id, latest.workspace);
    if audience == Audience::Program {
        return Err(ConfigError(format!(
            "no session was started in {workspace}. The latest is from {place}; resume it with --session-id {id}."
        ))
        .into());
    }
    notices.push(format!("no session was started here, so this is the latest anywhere: {id}, from {place}"));
    Ok(id)
}
