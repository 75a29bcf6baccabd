//! A run as a worker gets it: the message, and the terms that held where it was sent. It is a stored format.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Context;
use async_trait::async_trait;
use futures_util::future::BoxFuture;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Agent, Audience, Host, Placement, Schema, SessionChoice, Turn};
use crate::agent::safety::Permissions;
use crate::agent::sessions::Store;
use crate::config::{ApprovalMode, Config, Effort, Guest, Overrides, Rule};
use crate::features::cluster::{Assignment, Progress};
use crate::features::evolution::RequestTool;
use crate::features::schedules::{Limits, ScheduleTool};
use crate::kernel::{AnswerFormat, Block, Entry, Message, Outcome, Part, Record, Session, SessionError, SessionId};
use crate::system::net::nats::Bus;

#[derive(Serialize, Deserialize)]
pub(super) struct RemoteRun {
    pub session_id: SessionId,
    pub first_seq: u64,
    pub message: Vec<Part>,
    /// What the model hears besides.
    pub news: Vec<String>,
    pub goal: Option<String>,
    pub schema: Option<Value>,
    pub has_person: bool,
    /// 0 for a run that a person or a schedule started.
    pub depth: u32,
    /// The working folder, from the workspace.
    pub folder: PathBuf,
    pub lent: Lent,
    pub preset_id: String,
    pub effort: Option<Effort>,
    pub guest: Option<Guest>,
    pub approval: ApprovalMode,
    pub allow: Vec<Rule>,
    pub limits: Limits,
    pub max_turns: u32,
    pub max_cost: Option<f64>,
    pub max_depth: u32,
}

/// What the model is told in place of the worker's own.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Lent {
    pub prompt: String,
    /// The project that the session belongs to, on its host.
    #[serde(default)]
    pub workspace: String,
    /// The person's instructions and memory.
    pub notes: Vec<String>,
}

pub fn work(config: Config, assignment: Assignment) -> BoxFuture<'static, Outcome> {
    Box::pin(async move { run(&config, assignment).await.unwrap_or_else(Outcome::failed) })
}

async fn run(worker: &Config, Assignment { errand, folder, sink, progress }: Assignment) -> anyhow::Result<Outcome> {
    let errand: RemoteRun = serde_json::from_value(errand)?;
    let here = || format!("on the worker {}", crate::system::process::host_name());
    let config = errand.settle(worker, &folder).with_context(here)?;
    let cwd = config.cwd.clone();
    let saved_rules = Permissions::of_project(&config.home, &config.workspace);
    saved_rules.clear()?;
    let audience = if errand.has_person { Audience::Person } else { Audience::Program };
    let (placement, control) = (Placement::Worker { depth: errand.depth }, progress.control());
    let host = Host { is_whole_program: false, placement, ..Host::new(audience, sink, control.clone()) };
    let mut agent = Agent::open(config, SessionChoice::Borrowed(errand.session_id.clone()), host).with_context(here)?;
    take_over(&mut agent).await?;
    let session = agent.runner.replace_session(Store::released(&errand.session_id));
    agent.runner.replace_session(Box::new(WithFiles { session, progress: progress.clone(), cwd }));
    let form = errand.schema.as_ref().map(Schema::new).transpose().map_err(anyhow::Error::msg)?;
    (agent.form, agent.goal) = (form.map(|schema| Arc::new(schema) as Arc<dyn AnswerFormat>), errand.goal);
    (agent.lent, agent.turn) =
        (Some(errand.lent), Some(Turn { id: String::new(), first_seq: errand.first_seq, is_repeated: true }));
    let heard = agent.history().prompts_from(errand.first_seq);
    errand.news.into_iter().filter(|_| heard == 0).for_each(|news| control.post(news));
    let work = async {
        agent.await_servers().await;
        agent.run(errand.message).await
    };
    let outcome = tokio::select! {
        outcome = work => outcome,
        Err(fault) = progress.obey(heard.saturating_sub(1)) => Outcome::failed(fault),
    };
    agent.close().await;
    let _ = saved_rules.clear();
    Ok(outcome)
}

/// A dead worker's lock outlasts its lease on the job by a little.
async fn take_over(agent: &mut Agent) -> anyhow::Result<()> {
    let lease = agent.config.settings.workers().map(Bus::at).transpose()?.map(|bus| bus.lease).unwrap_or_default();
    let started = std::time::Instant::now();
    loop {
        match agent.acquire_session() {
            Err(SessionError::Held { .. } | SessionError::Remote(_)) if started.elapsed() < 5 * lease => {
                tokio::time::sleep(std::time::Duration::from_millis(200)).await
            }
            taken => return Ok(taken?),
        }
    }
}

impl RemoteRun {
    /// The worker's settings on the errand's terms. What either of them forbids is forbidden.
    fn settle(&self, worker: &Config, copy: &std::path::Path) -> anyhow::Result<Config> {
        let cwd = copy.join(&self.folder);
        anyhow::ensure!(
            crate::system::fs::resolve(&cwd, copy, copy).starts_with(copy),
            "its folder is outside its workspace"
        );
        std::fs::create_dir_all(&cwd)?;
        let mut config = Config::load(&Overrides { workdir: Some(cwd), ..worker.overrides.clone() })?;
        // They would write in the worker's home, where the person never looks.
        config.withheld_tools.extend([ScheduleTool::NAME, "memory", RequestTool::NAME]);
        let settings = &mut config.settings;
        self.limits.narrow(settings);
        if !matches!(settings.approval.mode, ApprovalMode::Plan | ApprovalMode::AutoDeny) {
            settings.approval.mode = self.approval;
        }
        (settings.model.preset_id, settings.model.reasoning_effort) = (self.preset_id.clone(), self.effort);
        (settings.guest.name, settings.safety.allow) = (self.guest, self.allow.clone());
        (settings.runner.max_turns, settings.runner.max_cost) = (self.max_turns, self.max_cost);
        (settings.subagent.max_depth, settings.undo.enabled) = (self.max_depth, false);
        Ok(config)
    }
}

/// Sends the files before it stores a call's result, so that no log tells of a change that is lost.
struct WithFiles {
    session: Box<dyn Session>,
    progress: Arc<Progress>,
    cwd: PathBuf,
}

#[async_trait]
impl Session for WithFiles {
    fn id(&self) -> &SessionId {
        self.session.id()
    }

    async fn append(&mut self, entry: &Entry) -> Result<(), SessionError> {
        if let Record::Message(message) = &entry.record
            && let Message::Assistant { blocks } = &**message
        {
            let writes = Block::calls(blocks).filter(|call| ["write_file", "edit_file"].contains(&call.name.as_str()));
            let paths = writes.filter_map(|call| {
                Some(serde_json::from_str::<Value>(&call.arguments).ok()?["path"].as_str()?.to_owned())
            });
            paths.for_each(|path| self.progress.keep(&crate::system::fs::resolve(path.as_ref(), &self.cwd, &self.cwd)));
        }
        if matches!(&entry.record, Record::Message(message) if matches!(**message, Message::Tool(_))) {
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
