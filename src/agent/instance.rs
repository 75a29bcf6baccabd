//! The agent: a Runner, and the setup that its parts were made from. The files beside this one each add the methods of
//! [`Agent`] for one job.

use std::any::Any;
use std::collections::HashSet;
use std::sync::Arc;
use std::time::SystemTime;

use tokio_util::sync::CancellationToken;

use super::assembly::{Assembly, Resources, Safeguards, Setup, Toolbox};
use super::children::{AttemptLauncher, launchers};
use super::cluster::{Cluster, RemoteRequest, cluster};
use super::extension::{AgentView, Extension};
use super::options::{Attempt, Options, Placement, Request, SessionChoice};
use super::sessions::Store;
use super::tools::ShellCheck;
use super::worktree::{self, Worktree};
use crate::config::{Config, ConfigError, Model};
use crate::kernel::{
    Activity, Attempts, Audience, BackgroundJobs, Check, CheckPurpose, Command, Control, Entry, History, Outcome,
    Question, Reply, Runner, SecretFilter, Session, SessionError, SessionId, Status, Task, ToolOutput,
};

pub struct Agent {
    /// What the caller should tell the user, and then clear.
    pub notices: Vec<String>,
    /// A command that has to pass before the next message counts as done.
    pub goal: Option<String>,
    pub(super) setup: Arc<Setup>,
    pub(super) model: Model,
    pub(super) toolbox: Toolbox,
    pub(super) runner: Runner,
    /// The size and time of each settings file when it was last read.
    pub(super) stamps: Vec<Option<(u64, SystemTime)>>,
    /// The session for which the `session_start` hooks have fired.
    pub(super) started_session: Option<SessionId>,
    /// The warnings that the user has already seen, which are not shown again.
    shown_warnings: HashSet<String>,
    /// The first entry that this process has added to the session.
    opened_at: u64,
    /// The log as it was when the session was opened, until a chat takes it for a replay.
    opened_log: Vec<Entry>,
    /// While this is held, `kongming worktree remove` refuses to delete the worktree.
    _worktree: Option<Worktree>,
}

impl Agent {
    /// Opens the session and starts the MCP servers. Nothing is sent to the model.
    pub fn open(mut config: Config, options: Options) -> anyhow::Result<Self> {
        let mut notices = std::mem::take(&mut config.warnings);
        let model = config.model()?;
        let session_id = match &options.session {
            SessionChoice::New | SessionChoice::CopyOf(_) | SessionChoice::Temporary => SessionId::random(),
            SessionChoice::Named(id) | SessionChoice::Borrowed(id) => id.clone(),
            SessionChoice::Last => last_session(&config, options.audience, &mut notices)?,
        };
        let (worktree, notice) = worktree::enter(&mut config, &session_id, Safeguards::secret_filter)?.unzip();
        notices.extend(notice);
        let setup = Arc::new(Setup::new(config, options));
        let Setup { config, options, store, .. } = &*setup;

        let launchers = launchers(&setup);
        let toolbox = Toolbox::new(&setup, &launchers, model.preset.window(), None);
        let assembly = Assembly { setup: &setup, toolbox: &toolbox, launcher: launchers.local, notices: &mut notices };
        let parts = assembly.parts(&model)?;

        if let SessionChoice::CopyOf(transcript) = &options.session {
            store.create(&session_id, &config.workspace, transcript.messages(), &config.redactor())?;
        }
        let (session, log) = match &options.session {
            SessionChoice::Borrowed(_) => store.open_read_only(&session_id),
            _ => store.open(&session_id),
        }?;
        notices.extend(log.warning);
        notices.extend(super::safety::notice_of_lost_rules(&config.home));

        let runner = Runner::new(parts, session, History::new(&log.entries), options.control.clone());
        let agent = Self {
            notices,
            goal: None,
            model,
            toolbox,
            stamps: config.stamps(),
            started_session: None,
            shown_warnings: HashSet::new(),
            opened_at: runner.history().next_seq(),
            opened_log: if options.audience == Audience::Person { log.entries } else { Vec::new() },
            _worktree: worktree,
            runner,
            setup,
        };
        agent.configure_servers();
        Ok(agent)
    }

    pub fn config(&self) -> &Config {
        &self.setup.config
    }

    pub fn store(&self) -> &Arc<Store> {
        &self.setup.store
    }

    pub fn resources(&self) -> &Resources {
        &self.setup.resources
    }

    /// Work that comes before a run, such as reading a document, also uses this to notice an interrupt.
    pub fn control(&self) -> &Control {
        &self.setup.options.control
    }

    pub fn session_id(&self) -> &SessionId {
        self.runner.session_id()
    }

    pub fn history(&self) -> &History {
        self.runner.history()
    }

    /// The entries that the session had when it was opened. Only the first call gets them.
    pub fn take_opened_log(&mut self) -> Vec<Entry> {
        std::mem::take(&mut self.opened_log)
    }

    /// Finds this agent's instance of a feature's extension.
    pub fn extension<T: Extension>(&self) -> Option<&T> {
        self.resources().extensions.iter().find_map(|extension| (&**extension as &dyn Any).downcast_ref())
    }

    pub fn view(&self) -> AgentView<'_> {
        AgentView {
            config: self.config(),
            capabilities: self.setup.capabilities(),
            model: &self.model,
            parts: &self.runner.parts,
            session_id: self.session_id(),
            history: self.history(),
            opened_at: self.opened_at,
            notices: self.setup.notice_sender(),
        }
    }

    /// The cluster that its runs go to, if they do not happen here.
    pub fn cluster(&self) -> Option<&'static dyn Cluster> {
        cluster(self.config()).filter(|_| self.setup.options.placement == Placement::Anywhere)
    }

    pub async fn run(&mut self, request: impl Into<Request>) -> Outcome {
        let Request { message, inline_commands, grants, format, attempt, requires_proof, attempts, is_last } =
            request.into();
        self.resolve_model(&message).await;
        self.prepare_run().await;

        let outcome = if let Some(cluster) = self.cluster() {
            let Setup { config, store, safeguards, options, .. } = &*self.setup;
            let remote = RemoteRequest {
                config,
                store,
                root_id: self.session_id().clone(),
                attempt: attempt.unwrap_or_else(|| Attempt::first(self.history().next_seq())),
                message,
                grants,
                goal: self.goal.clone(),
                schema: None,
                effort: config.settings.model.reasoning_effort,
                approval: safeguards.mode.get(),
                audience: options.audience,
                depth: 0,
            };
            cluster.run(remote, &mut self.runner).await
        } else {
            let until =
                self.goal.clone().map(|line| Arc::new(self.shell_check(line, CheckPurpose::Check)) as Arc<dyn Check>);
            let prover = Some(self.prover(requires_proof, self.resumed_from(&message, attempt.as_ref())));
            let attempts = attempts.map(|plan| {
                let setup = self.setup.clone();
                let until = self.goal.clone();
                Arc::new(AttemptLauncher { setup, plan, until, format: format.clone(), requires_proof })
                    as Arc<dyn Attempts>
            });
            let first_seq = attempt.map(|attempt| attempt.first_seq);
            let jobs = is_last.then(|| self.toolbox.commands.jobs.clone() as Arc<dyn BackgroundJobs>);
            self.runner
                .run(Task { message, inline_commands, until, prover, attempts, format, grants, first_seq, jobs })
                .await
        };

        self.count_skill_uses(&outcome);
        if outcome.status == Status::Completed {
            self.goal = None;
        }
        outcome
    }

    /// Runs for a caller that interrupts with a token. It waits for the MCP servers first.
    pub async fn run_until_cancelled(&mut self, request: impl Into<Request>, cancel: &CancellationToken) -> Outcome {
        cancel.run_until_cancelled(self.await_servers()).await;
        let control = self.control().clone();
        let interrupt = async {
            cancel.cancelled().await;
            control.send(Command::Interrupt);
            std::future::pending().await
        };
        tokio::select! {
            biased;
            never = interrupt => never,
            outcome = self.run(request) => outcome,
        }
    }

    /// Runs a command that the user typed, and shows the model what it printed.
    pub async fn run_user_command(&mut self, line: String) -> Outcome {
        self.prepare_run().await;
        let command = self.shell_check(line, CheckPurpose::User);
        self.runner.share(&command).await
    }

    /// Asks a question that stays out of the history.
    pub async fn ask_aside(&mut self, question: &str) -> Outcome {
        self.resolve_model(&[]).await;
        self.prepare_run().await;
        self.runner.ask_aside(question).await
    }

    /// Calls one of the model's tools for the user.
    pub async fn call(&mut self, tool: &str, arguments: serde_json::Value) -> (Outcome, ToolOutput) {
        // The tool may start sub-agents, which get this agent's model.
        self.resolve_model(&[]).await;
        self.prepare_run().await;
        let (outcome, output) = self.runner.call(tool, arguments, Some(self.prover(false, None))).await;
        self.count_skill_uses(&outcome);
        (outcome, output)
    }

    pub async fn compact(&mut self, focus: &str) -> Outcome {
        self.resolve_model(&[]).await;
        self.prepare_run().await;
        self.runner.compact(focus).await
    }

    /// `None` if the question is interrupted.
    pub async fn ask_user(&mut self, question: Question) -> Option<Reply> {
        self.runner.ask_user(question).await
    }

    pub async fn rename(&mut self, title: String) -> Result<(), SessionError> {
        self.runner.rename(title).await
    }

    pub async fn record(&mut self, activity: Activity) -> Result<(), SessionError> {
        self.runner.record(activity).await
    }

    /// Shows the user a warning while no run is active.
    pub fn warn(&self, text: String) {
        self.setup.notice_sender().warn(text);
    }

    pub(super) fn warn_once(&mut self, warnings: impl IntoIterator<Item = String>) {
        for warning in warnings {
            if self.shown_warnings.insert(warning.clone()) {
                self.warn(warning);
            }
        }
    }

    /// Leaves the entry `seq`, and all that followed it, out of the conversation.
    pub async fn rewind(&mut self, seq: u64) -> Result<(), SessionError> {
        let log = self.store().read(self.session_id())?;
        self.runner.rewind(seq, log.entries).await
    }

    /// Switches to another session. If that cannot be opened, the current one stays.
    pub fn switch_session(&mut self, id: &SessionId) -> anyhow::Result<()> {
        if let Some(tree) = Worktree::of(&self.config().home, id)? {
            anyhow::ensure!(
                tree.root == self.config().workspace,
                "that session works in a worktree of its own. Open it with `kongming cli --session-id {id}`."
            );
        }
        if id == self.session_id() {
            self.opened_log = self.store().open_read_only(id)?.1.entries;
            return Ok(());
        }

        let (session, log) = self.store().open(id)?;
        self.notices.extend(log.warning);
        self.runner.switch(session, History::new(&log.entries));
        self.goal = None;
        self.opened_at = self.history().next_seq();
        self.opened_log = log.entries;
        self.resources().children.clear();
        Ok(())
    }

    /// Releases the session's lock, so that another process, such as a terminal, can use it.
    pub async fn release_session(&mut self) {
        Store::close(self.runner.replace_session(Store::read_only_handle(self.session_id()))).await;
    }

    /// Takes the session's lock again, and loads whatever other processes have added.
    pub async fn acquire_session(&mut self) -> Result<(), SessionError> {
        self.release_session().await;
        let (store, id) = (self.store().clone(), self.session_id().clone());
        let (session, log) = store.without_blocking(&id, Store::open).await?;
        let next_seq = log.entries.last().map_or(1, |entry| entry.seq + 1);
        if next_seq == self.history().next_seq() {
            self.runner.replace_session(session);
        } else {
            self.runner.switch(session, History::new(&log.entries));
            self.opened_at = self.history().next_seq();
        }
        Ok(())
    }

    /// Wraps the session, so that every later entry is written through the wrapper.
    pub fn wrap_session(&mut self, wrap: impl FnOnce(Box<dyn Session>) -> Box<dyn Session>) {
        let session = self.runner.replace_session(Store::read_only_handle(self.session_id()));
        self.runner.replace_session(wrap(session));
    }

    pub(super) fn secret_filter(&self) -> SecretFilter {
        self.runner.parts.approval.secret_filter(self.session_id())
    }

    async fn prepare_run(&mut self) {
        for extension in self.resources().extensions.iter() {
            extension.before_run();
        }
        self.fire_start_hooks().await;
        self.update_prompt();
    }

    /// Counts the run for the versions of the skills that it used.
    fn count_skill_uses(&mut self, outcome: &Outcome) {
        let warnings = self.resources().serving.finish_run(outcome.status);
        self.warn_once(warnings);
    }

    fn shell_check(&self, line: String, purpose: CheckPurpose) -> ShellCheck {
        ShellCheck::new(self.toolbox.commands.clone(), line, self.config().cwd.clone(), purpose)
    }
}

/// Fails if the settings choose a tool that does not exist. Warns of their rules, and of `more`, that match no tool.
pub fn check_tool_names(config: &Config, more: &[String]) -> Result<Vec<String>, ConfigError> {
    let setup = Arc::new(Setup::new(config.clone(), Options::default()));
    let toolbox = Toolbox::new(&setup, &launchers(&setup), u64::MAX, None);
    toolbox.offer()?;
    Ok(toolbox.unmatched_rule_warnings(more))
}

/// Finds this workspace's latest session. Only a user falls back to another folder's, since a script would then act in
/// the wrong place.
fn last_session(config: &Config, audience: Audience, notices: &mut Vec<String>) -> anyhow::Result<SessionId> {
    let workspace = config.workspace.display().to_string();
    let store = Store::new(&config.settings.session);
    let mut latest_here = store.list_personal(Some(&workspace), 1)?;
    for tree in Worktree::all(&config.home, &config.workspace) {
        latest_here.extend(store.list_personal(Some(&tree.root.display().to_string()), 1)?);
    }
    if let Some(here) = latest_here.into_iter().max_by_key(|listing| listing.updated_ms) {
        return Ok(here.session_id);
    }
    let Some(latest) = store.list_personal(None, 1)?.pop() else {
        return Err(
            ConfigError("there is no session to resume. Leave out --resume-last to start one.".to_owned()).into()
        );
    };

    let id = latest.session_id;
    let place = latest.workspace;
    if audience == Audience::Program {
        return Err(ConfigError(format!(
            "no session was started in {workspace}. The latest is from {place}; resume it with --session-id {id}."
        ))
        .into());
    }
    notices.push(format!("no session was started here, so this is the latest anywhere: {id}, from {place}"));
    Ok(id)
}
