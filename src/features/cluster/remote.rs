//! Hands a run to a worker, with the settings and rules that would have held for it here.

use anyhow::Context;
use async_trait::async_trait;

use super::dispatch::{Dispatch, connect, connect_to_worker};
use super::job::RemoteRun;
use super::report::LANES;
use super::workspace::Workspace;
use crate::agent::HostPrompt;
use crate::agent::cluster::{Cluster, RemoteRequest};
use crate::agent::safety::{Grant, InheritedLimits, Permissions};
use crate::agent::sessions::Store;
use crate::config::{Config, Rule};
use crate::kernel::{Audience, EventKind, History, Outcome, Part, Proxy, Runner, Scope, Verdict};

const WORKER_PROMPT: &str = include_str!("../../../config/prompts/worker.md");
const NO_CLUSTER: &str = "there is no cluster";

pub struct Workers;

#[async_trait]
impl Cluster for Workers {
    async fn reach(&self, config: &Config) -> anyhow::Result<()> {
        connect(config.settings.workers().context(NO_CLUSTER)?).await.map(drop)
    }

    async fn find_worker(&self, config: &Config) -> anyhow::Result<()> {
        connect_to_worker(config.settings.workers().context(NO_CLUSTER)?).await.map(drop)
    }

    fn max_depth(&self) -> u32 {
        LANES
    }

    async fn run(&self, request: RemoteRequest<'_>, runner: &mut Runner) -> Outcome {
        let id = runner.session_id().clone();
        let proxy = runner.proxy();
        let store = request.store;
        let first_seq = request.attempt.first_seq;

        // The worker needs the session's lock for as long as it runs.
        Store::close(runner.replace_session(Store::read_only_handle(&id))).await;
        let ended = dispatch(request, runner, &proxy).await;
        let (outcome, steering) = ended.unwrap_or_else(|why| (Outcome::failed(why), Vec::new()));

        match store.without_blocking(&id, Store::open_read_only).await {
            Ok((session, log)) => runner.switch(session, History::new(&log.entries)),
            Err(error) => proxy.emit(EventKind::Warning { text: error.to_string() }),
        }
        let prompts_read = runner.history().prompts_from(first_seq).saturating_sub(1);
        proxy.end(
            Outcome { session_id: outcome.session_id.clone().or(Some(id)), ..outcome },
            steering.into_iter().skip(prompts_read).collect(),
        )
    }
}

async fn dispatch(
    request: RemoteRequest<'_>,
    runner: &Runner,
    proxy: &Proxy,
) -> anyhow::Result<(Outcome, Vec<Vec<Part>>)> {
    let config = request.config;
    let parts = &runner.parts;
    let id = runner.session_id();
    let address = config.settings.workers().context(NO_CLUSTER)?;
    let thread_rules = Permissions::of_thread(&config.home, &request.root_id);
    let project_rules = Permissions::of_project(&config.home, &config.workspace);
    let mut allow = config.settings.safety.allow.clone();
    allow.extend(request.grants.iter().flat_map(|rule| rule.parse()));
    let mut deny = Vec::new();
    for file in [&thread_rules, &project_rules] {
        add_saved_rules(file, &mut allow, &mut deny)?;
    }

    let is_child = request.depth > 0;
    let mut narrowed = config.clone();
    if is_child {
        narrowed.settings.tool.enabled = Some(parts.tools.names());
    }
    let mut message = request.message;
    for part in &mut message {
        part.redact(&parts.redactor);
    }
    let guest = config.settings.guest.name;
    let preset_id = if guest.is_some() { &config.settings.model.preset_id } else { parts.provider.preset_id() };
    let run = RemoteRun {
        session_id: id.clone(),
        first_seq: request.attempt.first_seq,
        message,
        news: proxy.take_news(),
        goal: request.goal,
        schema: request.schema,
        has_person: request.audience == Audience::Person,
        depth: request.depth,
        folder: config.cwd.strip_prefix(&config.workspace).unwrap_or("".as_ref()).to_owned(),
        prompt: HostPrompt {
            prompt: format!("{}\n{}", parts.system_prompt.prompt, WORKER_PROMPT.trim_end()),
            workspace: parts.system_prompt.workspace.clone(),
            notes: parts.system_prompt.user_notes.clone(),
        },
        preset_id: preset_id.to_owned(),
        effort: request.effort,
        guest,
        approval: request.approval,
        allow,
        limits: InheritedLimits::of(&narrowed, None, &deny)?,
        max_turns: parts.limits.max_turns,
        max_cost: parts.limits.max_cost.map(|limit| (limit - proxy.cost()).max(f64::MIN_POSITIVE)),
        max_depth: config.settings.subagent.max_depth,
    };

    let remember = |rules: &[String], scope: Scope| {
        let grants = rules.iter().flat_map(|rule| rule.parse()).map(|rule| Grant {
            rule,
            only_in: None,
            outside_sandbox: false,
        });
        let file = if scope == Scope::Project { &project_rules } else { &thread_rules };
        if let Err(text) = file.add(Verdict::Allow, grants.collect()) {
            proxy.emit(EventKind::Warning { text });
        }
    };

    let undo = &*parts.checkpoints;
    let is_secret = parts.approval.secret_filter(&request.root_id);
    if !is_child {
        undo.begin(id, request.attempt.first_seq, is_secret.clone());
    }
    let dispatch = Dispatch {
        address,
        id: request.attempt.job_id,
        lane: request.depth,
        is_repeated: request.attempt.is_repeated,
        workspace: Workspace { root: config.workspace.clone(), is_secret },
        copy: (!is_child).then(|| id.to_string()),
        run: serde_json::to_value(run)?,
        proxy,
        undo,
        remember: &remember,
    };
    let ended = dispatch.run().await;
    if !is_child && let Some(text) = undo.end().await {
        proxy.emit(EventKind::Warning { text });
    }
    ended
}

fn add_saved_rules(file: &Permissions, allow: &mut Vec<Rule>, deny: &mut Vec<Rule>) -> anyhow::Result<()> {
    let saved = file.load().map_err(anyhow::Error::msg)?;
    allow.extend(saved.allow.into_iter().filter(|grant| grant.only_in.is_none()).map(|grant| grant.rule));
    deny.extend(saved.deny.into_iter().map(|grant| grant.rule));
    Ok(())
}
