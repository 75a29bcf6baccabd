//! Runs one job on a worker, as an agent with the settings and limits that the job carries.

use std::sync::Arc;

use anyhow::Context;
use async_trait::async_trait;
use futures_util::future::BoxFuture;

use super::job::RemoteRun;
use super::progress::Progress;
use super::worker::Assignment;
use crate::agent::safety::Permissions;
use crate::agent::{Agent, Attempt, Options, Placement, Request, Schema, SessionChoice};
use crate::config::{ApprovalMode, Config, Overrides};
use crate::kernel::{
    AnswerFormat, Audience, Capabilities, Entry, Message, Outcome, Record, Session, SessionError, SessionId, ToolKind,
};
use crate::system::net::nats::Bus;

pub fn work(config: Config, assignment: Assignment) -> BoxFuture<'static, Outcome> {
    Box::pin(async move { run(&config, assignment).await.unwrap_or_else(Outcome::failed) })
}

async fn run(worker: &Config, Assignment { run: job, folder, sink, progress }: Assignment) -> anyhow::Result<Outcome> {
    let job: RemoteRun = serde_json::from_value(job)?;
    let here = || format!("on the worker {}", crate::system::process::host_name());
    let config = job.build_config(worker, &folder).with_context(here)?;
    let saved_rules = Permissions::of_project(&config.home, &config.workspace);
    saved_rules.clear()?;

    let control = progress.control();
    let options = Options {
        session: SessionChoice::Borrowed(job.session_id.clone()),
        audience: if job.has_person { Audience::Person } else { Audience::Program },
        // A memory or a schedule would be stored in the worker's home, where the user never looks.
        capabilities: Capabilities::UNATTENDED,
        sink,
        control: control.clone(),
        placement: Placement::Worker { depth: job.depth },
        host_prompt: Some(job.prompt),
        ..Options::default()
    };
    let mut agent = Agent::open(config, options).with_context(here)?;
    acquire_session(&mut agent).await?;
    agent.wrap_session(|session| Box::new(FileSyncingSession { session, progress: progress.clone() }));
    agent.goal = job.goal;

    let schema = job.schema.as_ref().map(Schema::new).transpose().map_err(anyhow::Error::msg)?;
    let request = Request {
        message: job.message,
        format: schema.map(|schema| Arc::new(schema) as Arc<dyn AnswerFormat>),
        attempt: Some(Attempt { is_repeated: true, ..Attempt::first(job.first_seq) }),
        ..Request::default()
    };
    let prompts_read = agent.history().prompts_from(job.first_seq);
    if prompts_read == 0 {
        for news in job.news {
            control.post(news);
        }
    }

    let work = async {
        agent.await_servers().await;
        agent.run(request).await
    };
    let outcome = tokio::select! {
        outcome = work => outcome,
        Err(fault) = progress.follow_commands(prompts_read.saturating_sub(1)) => Outcome::failed(fault),
    };

    agent.close().await;
    let _ = saved_rules.clear();
    Ok(outcome)
}

/// Retries for a few leases, because a dead worker's lock on the session outlasts its lease on the job by a little.
async fn acquire_session(agent: &mut Agent) -> anyhow::Result<()> {
    let lease =
        agent.config().settings.workers().map(Bus::shared).transpose()?.map(|bus| bus.lease).unwrap_or_default();
    let started = std::time::Instant::now();
    loop {
        match agent.acquire_session().await {
            Err(SessionError::Held { .. } | SessionError::Remote(_)) if started.elapsed() < 5 * lease => {
                tokio::time::sleep(std::time::Duration::from_millis(200)).await
            }
            taken => return Ok(taken?),
        }
    }
}

impl RemoteRun {
    /// Combines the worker's settings with the job's. What either of them forbids is forbidden.
    fn build_config(&self, worker: &Config, copy: &std::path::Path) -> anyhow::Result<Config> {
        let cwd = copy.join(&self.folder);
        anyhow::ensure!(
            crate::system::fs::resolve(&cwd, copy, copy).starts_with(copy),
            "its folder is outside its workspace"
        );
        std::fs::create_dir_all(&cwd)?;

        let mut config = Config::load(&Overrides { workdir: Some(cwd), ..worker.overrides.clone() })?;
        let settings = &mut config.settings;
        self.limits.narrow(settings);
        if !matches!(settings.approval.mode, ApprovalMode::Plan | ApprovalMode::AutoDeny) {
            settings.approval.mode = self.approval;
        }
        settings.model.preset_id = self.preset_id.clone();
        settings.model.reasoning_effort = self.effort;
        settings.guest.name = self.guest;
        settings.safety.allow = self.allow.clone();
        settings.runner.max_turns = self.max_turns;
        settings.runner.max_cost = self.max_cost;
        settings.subagent.max_depth = self.max_depth;
        settings.undo.enabled = false;
        Ok(config)
    }
}

/// Sends the files before it stores a tool's result, so that a session never records a change that was lost.
struct FileSyncingSession {
    session: Box<dyn Session>,
    progress: Arc<Progress>,
}

#[async_trait]
impl Session for FileSyncingSession {
    fn id(&self) -> &SessionId {
        self.session.id()
    }

    async fn append(&mut self, entry: &Entry) -> Result<(), SessionError> {
        if let Record::Message(message) = &entry.record
            && let Message::Tool(result) = &**message
        {
            // A file that the model wrote is sent back even if the project ignores it.
            if result.details.kind == ToolKind::Edit
                && let Some(path) = &result.details.path
            {
                self.progress.keep(path.as_ref());
            }
            self.progress.save_files().await.map_err(|why| SessionError::Remote(format!("{why:#}")))?;
        }
        self.session.append(entry).await
    }

    async fn store_output(&mut self, seq: u64, text: &str) -> Result<(), SessionError> {
        self.session.store_output(seq, text).await
    }

    async fn drop_output(&mut self, seq: u64) -> Result<(), SessionError> {
        self.session.drop_output(seq).await
    }

    async fn sync(&mut self) -> Result<(), SessionError> {
        self.session.sync().await
    }
}
