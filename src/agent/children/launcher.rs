//! Makes a child from its parent's parts, and runs it on a Runner of its own.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use async_trait::async_trait;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::inheritance::{InheritedGate, Relay};
use super::{Role, Roles};
use crate::agent::assembly::{Assembly, Safeguards, Setup, Toolbox, guest, is_chosen, prompt, provider};
use crate::agent::checkpoints::Recorder;
use crate::agent::cluster::{Cluster, RemoteRequest, cluster};
use crate::agent::context::{Compactor, Recall};
use crate::agent::extension::Launchers;
use crate::agent::options::{Attempt, Placement};
use crate::agent::sessions::Store;
use crate::agent::tools::Commands;
use crate::agent::worktree::{Branch, Worktree};
use crate::agent::{Schema, guests};
use crate::config::{Backend, Config, SessionSettings};
use crate::kernel::{
    AnswerFormat, Audience, Capabilities, ChildRequest, Decider, EventKind, Launcher, Outcome, Parent, Part, Parts,
    Refusal, Runner, SessionError, SessionId, Stage, Status, Task, ToolOutput,
};
use crate::system::fs::blocking;
use crate::system::text::headline;

const CHILD_PROMPT: &str = include_str!("../../../config/prompts/child.md");

pub(super) struct ChildLauncher {
    pub setup: Arc<Setup>,
    pub placement: Placement,
}

/// What a child works with: its parent's setup and parts, or ones like them for a worktree.
pub(super) struct Inherited {
    pub setup: Arc<Setup>,
    pub parts: Parts,
}

pub fn launchers(setup: &Arc<Setup>) -> Launchers {
    let launcher = |placement| Arc::new(ChildLauncher { setup: setup.clone(), placement });
    Launchers { local: launcher(Placement::Here), anywhere: launcher(Placement::Anywhere) }
}

#[async_trait]
impl Launcher for ChildLauncher {
    async fn launch(&self, request: ChildRequest, parent: &Parent) -> Outcome {
        let name = request.name.clone();
        let work = |id, relay, cancel| async move { self.run(request, &id, &relay, cancel).await };
        self.supervise(&name, parent, work).await
    }

    async fn call(&self, tool: &str, arguments: Value, parent: &Parent) -> ToolOutput {
        if is_chosen(Some(&self.setup.config.settings.subagent.denied_tools), tool) {
            let reason = format!("subagent.denied_tools denies {tool}");
            let mut output = ToolOutput::failed(format!("Refused: {reason}."));
            output.details.refusal = Some(Refusal { by: Decider::Gate, reason, note: None });
            return output;
        }
        match self.runner_for_one_call(parent).await {
            Ok(mut runner) => runner.call(tool, arguments, None).await.1,
            Err(error) => ToolOutput::failed(error.to_string()),
        }
    }

    fn check_role(&self, role: &str) -> Result<(), String> {
        Roles::find(&self.setup.config.for_discovery()).named(role).map(drop)
    }
}

impl ChildLauncher {
    /// Lists a child, waits for a free slot, does its work, and reports how it ended.
    pub async fn supervise<F: Future<Output = Result<Outcome, String>>>(
        &self,
        name: &str,
        parent: &Parent,
        work: impl FnOnce(SessionId, Arc<Relay>, CancellationToken) -> F,
    ) -> Outcome {
        let registry = self.setup.resources.children.clone();
        let cancel = parent.cancel.child_token();
        let child = registry.register(name, parent, cancel.clone());
        let relay = Arc::new(Relay { parent: parent.clone(), child: Some((registry.clone(), child.clone())) });
        // An empty update announces the new child.
        relay.update(|_| ());

        let semaphore = registry.semaphore(parent.depth, self.setup.config.settings.subagent.max_concurrent);
        let outcome = match cancel.run_until_cancelled(semaphore.acquire()).await {
            None => Outcome { status: Status::Cancelled, ..Outcome::default() },
            Some(_permit) => {
                relay.update(|child| child.state = Stage::Running);
                work(child.session_id.clone(), relay.clone(), cancel).await.unwrap_or_else(Outcome::failed)
            }
        };

        relay.update(|child| {
            child.doing = headline(outcome.error.as_deref().unwrap_or_default(), 200);
            child.state = match outcome.status {
                Status::Completed => Stage::Done,
                Status::Cancelled => Stage::Cancelled,
                _ => Stage::Failed,
            };
        });
        outcome
    }

    /// A Runner with its parent's parts, whose session is not stored.
    async fn runner_for_one_call(&self, parent: &Parent) -> Result<Runner, SessionError> {
        let mut parts = Parts::clone(&parent.parts);
        self.connect_to_parent(
            &mut parts,
            &ChildRequest::default(),
            &Arc::new(Relay { parent: parent.clone(), child: None }),
        );
        let settings = SessionSettings { backend: Backend::Memory, ..self.setup.config.settings.session.clone() };
        let (session, _) = Store::new(&settings).open(&SessionId::of_child())?;
        parent.child(parts, session, parent.cancel.child_token(), false).await
    }

    async fn run(
        &self,
        request: ChildRequest,
        id: &SessionId,
        relay: &Arc<Relay>,
        cancel: CancellationToken,
    ) -> Result<Outcome, String> {
        let config = &self.setup.config;
        let parent = &relay.parent;
        if parent.depth >= config.settings.subagent.max_depth {
            return Err("it would be deeper than subagent.max_depth".to_owned());
        }

        let role = match &request.role {
            Some(name) => Roles::find(&config.for_discovery()).named(name)?.clone(),
            None => Role::default(),
        };
        request.is_background.fetch_or(role.in_background, Ordering::Relaxed);
        let format: Option<Arc<dyn AnswerFormat>> = match &request.schema {
            Some(schema) => Some(Arc::new(Schema::new(schema)?)),
            None => None,
        };
        let worktree = if request.in_worktree { Some(self.create_worktree(id, parent).await?) } else { None };

        // An error in this block must not return from the function, because the worktree has to be finished first.
        let working = async {
            let inherited = match &worktree {
                Some(worktree) => self.in_worktree(worktree, parent, Recorder::off)?.0,
                None => Inherited { setup: self.setup.clone(), parts: Parts::clone(&parent.parts) },
            };
            let mut parts = self.parts(&request, &role, parent, inherited)?;
            self.connect_to_parent(&mut parts, &request, relay);

            let mut message = vec![Part::text(&request.prompt)];
            let instructions = format!("{CHILD_PROMPT}\n{}", role.prompt).trim_end().to_owned();
            if request.is_fork {
                message.push(Part::text(instructions));
            } else {
                parts.system_prompt.prompt = instructions;
            }

            let (session, _) =
                self.setup.store.without_blocking(id, Store::open).await.map_err(|error| error.to_string())?;
            let mut runner = parent
                .child(parts, session, cancel.clone(), request.is_fork)
                .await
                .map_err(|error| error.to_string())?;

            let task = Task { message, format, grants: parent.grants.clone(), ..Task::default() };
            let running = self.run_task(task, &mut runner, &request, &role, parent);
            let timeout = request.timeout.or(role.timeout_seconds.map(Duration::from_secs));
            Ok(with_timeout(timeout, &cancel, running).await)
        };
        let mut result: Result<Outcome, String> = working.await;

        if let Some(worktree) = worktree {
            let patch = blocking(move || Ok(worktree.into_patch())).await?;
            // After an interrupt, the parent may never get to tell the user about the patch.
            if cancel.is_cancelled() {
                relay.parent.emit(EventKind::Warning { text: format!("{}: {patch}", request.name) });
            }
            if let Ok(outcome) = &mut result {
                outcome.text = format!("{patch}\n\n{}", outcome.text).trim_end().to_owned();
            }
        }
        result
    }

    pub async fn create_worktree(&self, id: &SessionId, parent: &Parent) -> Result<Worktree, String> {
        let config = self.setup.config.clone();
        let (id, secret_filter, cancel) = (id.clone(), parent.secret_filter(), parent.cancel.clone());
        let create = move || Worktree::create(&config, &id, Branch::Detached, &secret_filter, &cancel);
        blocking(move || create().map_err(|why| format!("{why:#}"))).await
    }

    /// Runs the task on a cluster's worker if it can go there, and otherwise in this process.
    async fn run_task(
        &self,
        task: Task,
        runner: &mut Runner,
        request: &ChildRequest,
        role: &Role,
        parent: &Parent,
    ) -> Outcome {
        let Some((cluster, depth)) = self.remote_placement(request, role, parent) else {
            return runner.run(task).await;
        };

        let attempt = match Attempt::first(runner.history().next_seq()).kept_in(request.job_file.as_deref()) {
            Ok(attempt) => attempt,
            Err(why) => return Outcome::failed(why),
        };
        let mut config = Config::clone(&self.setup.config);
        config.settings.subagent.max_depth -= parent.depth + 1;
        let has_own_model = request.model.is_some() || role.model.is_some();
        let remote = RemoteRequest {
            config: &config,
            store: &self.setup.store,
            root_id: parent.root_id.clone(),
            attempt,
            message: task.message,
            grants: task.grants,
            goal: None,
            schema: request.schema.clone(),
            effort: role.effort.or(config.settings.model.reasoning_effort.filter(|_| !has_own_model)),
            approval: self.setup.safeguards.mode.get(),
            audience: Audience::Program,
            depth,
        };
        cluster.run(remote, runner).await
    }

    /// Returns the cluster and the child's depth in it, if the child can go to a worker. It stays here if it needs
    /// something that a job does not carry: the conversation, the repository, or the user's requests for a judge.
    fn remote_placement(
        &self,
        request: &ChildRequest,
        role: &Role,
        parent: &Parent,
    ) -> Option<(&'static dyn Cluster, u32)> {
        let Setup { config, options, .. } = &*self.setup;
        let cluster = cluster(config).filter(|_| self.placement == Placement::Anywhere)?;
        let own_depth = if let Placement::Worker { depth } = options.placement { depth } else { 0 };
        let depth = own_depth + parent.depth + 1;
        let needs_parent = request.is_fork
            || request.in_worktree
            || request.is_background.load(Ordering::Relaxed)
            || role.backend.or(config.settings.guest.name).is_some()
            || parent.parts.approval.has_judge();
        (!needs_parent && depth < cluster.max_depth()).then_some((cluster, depth))
    }

    pub fn parts(
        &self,
        request: &ChildRequest,
        role: &Role,
        parent: &Parent,
        Inherited { setup, mut parts }: Inherited,
    ) -> Result<Parts, String> {
        let config = &setup.config;
        let settings = &config.settings.subagent;

        let mut capabilities = Capabilities::SUBAGENT;
        capabilities.set(Capabilities::DELEGATE, parent.depth + 1 < settings.max_depth);
        let parent_tools = parent.parts.tools.names();
        let keeps = |name: &str| {
            // A guest's other tools include its patches, so they are kept or denied together with `edit_file`.
            let name = if name == guests::OTHER_TOOL { guests::EDIT_TOOL } else { name };
            parent_tools.iter().any(|known| known == name)
                && is_chosen(request.tools.as_deref(), name)
                && is_chosen(role.tools.as_deref(), name)
                && !is_chosen(Some(&role.denied_tools), name)
                && !is_chosen(Some(&settings.denied_tools), name)
        };

        // A role written for another agent may name a model that only that agent knows.
        let role_model = role.model.as_ref().filter(|id| config.catalog.preset(id).is_ok());
        match (role.backend, request.model.as_ref().or(role_model)) {
            (Some(kind), _) => {
                (parts.provider, parts.tools) =
                    guest(config, kind, request.model.clone().or(role.model.clone()), &role.prompt);
                parts.fallbacks.clear();
            }
            (None, None) if role.effort.is_none() => {
                parts.provider = parts.provider.sibling().unwrap_or(parts.provider)
            }
            (None, id) => {
                let model = config.model_named(id.map_or(parts.provider.preset_id(), String::as_str), role.effort);
                let model = model.map_err(|error| error.0)?;
                let describer = config.describer_for(&model.preset).and_then(|id| config.model_named(&id, None).ok());
                parts.describer = describer.and_then(|describer| provider(config, &describer).ok());
                parts.provider = provider(config, &model).map_err(|error| error.0)?;
            }
        }

        parts.tools = parts.tools.narrowed(capabilities, keeps, request.is_fork);
        let summariser = parts.context.summariser();
        parts.context = Arc::new(Compactor {
            settings: config.settings.compactor.clone(),
            summariser,
            can_recall: parts.tools.has(Recall::NAME),
        });
        parts.limits.max_turns = request.max_turns.or(role.max_turns).unwrap_or(settings.max_turns);
        Ok(parts)
    }

    /// Builds parts like the parent's, whose tools, gate and sandbox treat the worktree as the workspace.
    pub fn in_worktree(
        &self,
        worktree: &Worktree,
        parent: &Parent,
        recorder: fn(&Config) -> Recorder,
    ) -> Result<(Inherited, Arc<Commands>), String> {
        let mut config = Config::clone(&self.setup.config);
        config.move_to_worktree(&worktree.root);
        let mode = self.setup.safeguards.mode.clone();
        let safeguards = Safeguards { mode, recorder: Arc::new(recorder(&config)), ..Safeguards::new(&config) };
        let mut setup = Setup { safeguards, config: Arc::new(config), ..Setup::clone(&self.setup) };
        setup.options.audience = Audience::Program;
        let setup = Arc::new(setup);

        let model = self.setup.config.model().map_err(|error| error.0)?;
        let launchers = launchers(&setup);
        let toolbox = Toolbox::new(&setup, &launchers, parent.parts.provider.window(), None);
        let assembly =
            Assembly { setup: &setup, toolbox: &toolbox, launcher: launchers.local, notices: &mut Vec::new() };
        let mut parts = assembly.parts(&model).map_err(|error| error.0)?;

        let workspace = std::mem::replace(&mut parts.system_prompt, parent.parts.system_prompt.clone()).workspace;
        parts.system_prompt.workspace = workspace;
        parts.system_prompt.surroundings = prompt::surroundings(&setup.config);
        if setup.config.settings.guest.name.is_none() {
            parts.provider = parent.parts.provider.clone();
            parts.tools.listed = parent.parts.tools.listed.clone();
        }
        Ok((Inherited { setup, parts }, toolbox.commands))
    }

    pub fn connect_to_parent(&self, parts: &mut Parts, request: &ChildRequest, relay: &Arc<Relay>) {
        parts.sinks = vec![relay.clone()];
        parts.audience = Audience::Program;
        parts.approval = Arc::new(InheritedGate {
            gate: parts.approval.clone(),
            parent: relay.parent.clone(),
            is_background: request.is_background.clone(),
            commands: request.commands.clone(),
            denied_in_background: self.setup.config.settings.subagent.background_denied_tools.clone(),
        });
    }
}

/// A child that times out is interrupted and then awaited, so that it can shut down cleanly.
async fn with_timeout(
    limit: Option<Duration>,
    cancel: &CancellationToken,
    running: impl Future<Output = Outcome>,
) -> Outcome {
    let mut running = std::pin::pin!(running);
    let Some(limit) = limit else { return running.await };
    if let Ok(outcome) = tokio::time::timeout(limit, &mut running).await {
        return outcome;
    }
    cancel.cancel();
    Outcome {
        status: Status::Limit,
        error: Some(format!("it ran out of its {} s", limit.as_secs_f64())),
        ..running.await
    }
}
