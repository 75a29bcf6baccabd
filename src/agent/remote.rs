//! Hands a run to a worker, with the terms that would have held for it here.

use serde_json::Value;

use super::remote_run::{Lent, RemoteRun};
use super::{Agent, Audience, Placement, Turn};
use crate::agent::context::Instructions;
use crate::agent::safety::{Grant, Permissions};
use crate::agent::sessions::Store;
use crate::config::{ApprovalMode, Config, Effort};
use crate::features::cluster::{Dispatch, Workspace};
use crate::features::schedules::Limits;
use crate::kernel::{EventKind, History, Outcome, Part, Proxy, Runner, Scope, SessionId, Verdict};

const ON_A_WORKER: &str = include_str!("../../config/prompts/worker.md");

/// A run of a Runner that is to happen elsewhere.
pub(super) struct Remote<'a> {
    pub config: &'a Config,
    pub store: &'a Store,
    /// The session whose saved rules hold.
    pub root_id: SessionId,
    pub turn: Turn,
    pub message: Vec<Part>,
    pub grants: Vec<String>,
    pub goal: Option<String>,
    pub schema: Option<Value>,
    pub effort: Option<Effort>,
    pub approval: ApprovalMode,
    pub audience: Audience,
    pub depth: u32,
}

impl Remote<'_> {
    /// The Runner is left with the session as the worker left it, and does not hold it.
    pub async fn run(self, runner: &mut Runner) -> Outcome {
        let (id, proxy) = (runner.session_id().clone(), runner.proxy());
        let (store, first_seq) = (self.store, self.turn.first_seq);
        runner.replace_session(Store::released(&id));
        let ended = self.dispatch(runner, &proxy).await;
        let (outcome, steering) = ended.unwrap_or_else(|why| (Outcome::failed(why), Vec::new()));
        match store.borrow(&id) {
            Ok((session, log)) => runner.switch(session, History::new(log.entries)),
            Err(error) => proxy.emit(EventKind::Warning { text: error.to_string() }),
        }
        let heard = runner.history().prompts_from(first_seq).saturating_sub(1);
        proxy.end(Outcome { session_id: Some(id), ..outcome }, steering.into_iter().skip(heard).collect())
    }

    async fn dispatch(self, runner: &Runner, proxy: &Proxy) -> anyhow::Result<(Outcome, Vec<Vec<Part>>)> {
        let (config, parts, id) = (self.config, &runner.parts, runner.session_id());
        let address = config.settings.workers().ok_or_else(|| anyhow::anyhow!("there is no cluster"))?;
        let files = [
            Permissions::of_thread(&config.home, &self.root_id),
            Permissions::of_project(&config.home, &config.workspace),
        ];
        let mut allow = config.settings.safety.allow.clone();
        allow.extend(self.grants.iter().flat_map(|rule| rule.parse()));
        let mut deny = Vec::new();
        for file in &files {
            let saved = file.load().map_err(anyhow::Error::msg)?;
            allow.extend(saved.allow.into_iter().filter(|grant| grant.only_in.is_none()).map(|grant| grant.rule));
            deny.extend(saved.deny.into_iter().map(|grant| grant.rule));
        }
        let (mut narrowed, is_child) = (config.clone(), self.depth > 0);
        if is_child {
            narrowed.settings.tool.enabled = Some(parts.tools.names());
        }
        let is_personal =
            |note: &&String| note.starts_with(Instructions::HEADING) || note.starts_with(crate::agent::memory::HEADING);
        let redact = |part| if let Part::Text { text } = part { Part::text(parts.redactor.redact(text)) } else { part };
        let guest = config.settings.guest.name;
        let errand = RemoteRun {
            session_id: id.clone(),
            first_seq: self.turn.first_seq,
            message: self.message.into_iter().map(redact).collect(),
            news: proxy.take_news(),
            goal: self.goal,
            schema: self.schema,
            has_person: self.audience == Audience::Person,
            depth: self.depth,
            folder: config.cwd.strip_prefix(&config.workspace).unwrap_or("".as_ref()).to_owned(),
            lent: Lent {
                prompt: format!("{}\n{}", parts.brief.prompt, ON_A_WORKER.trim_end()),
                workspace: parts.brief.workspace.clone(),
                notes: parts.brief.notes.iter().filter(is_personal).cloned().collect(),
            },
            preset_id: if guest.is_some() { &config.settings.model.preset_id } else { parts.provider.preset_id() }
                .to_owned(),
            effort: self.effort,
            guest,
            approval: self.approval,
            allow,
            limits: Limits::of(&narrowed, None, &deny)?,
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
            if let Err(text) = files[usize::from(scope == Scope::Project)].add(Verdict::Allow, grants.collect()) {
                proxy.emit(EventKind::Warning { text });
            }
        };
        let (undo, is_secret) = (&*parts.checkpoints, parts.approval.secret_filter(&self.root_id));
        if !is_child {
            undo.begin(id, self.turn.first_seq, is_secret.clone());
        }
        let dispatch = Dispatch {
            address,
            id: self.turn.id,
            lane: self.depth,
            is_repeated: self.turn.is_repeated,
            workspace: Workspace { root: config.workspace.clone(), is_secret },
            copy: (!is_child).then(|| id.to_string()),
            errand: serde_json::to_value(errand)?,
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
}

impl Agent {
    /// Whether its runs go to workers.
    pub fn dispatches(&self) -> bool {
        self.host.placement == Placement::Anywhere && self.config.settings.workers().is_some()
    }

    pub(super) async fn run_remotely(
        &mut self,
        message: Vec<Part>,
        grants: Vec<String>,
        turn: Option<Turn>,
    ) -> Outcome {
        self.briefed().await;
        let remote = Remote {
            config: &self.config,
            store: &self.store,
            root_id: self.session_id().clone(),
            turn: turn.unwrap_or_else(|| Turn::fresh(&self.runner)),
            message,
            grants,
            goal: self.goal.clone(),
            schema: None,
            effort: self.config.settings.model.reasoning_effort,
            approval: self.safeguards.mode.get(),
            audience: self.host.audience,
            depth: 0,
        };
        remote.run(&mut self.runner).await
    }
}
