//! Makes a child from its parent's parts, and runs it on a Runner of its own.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use async_trait::async_trait;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::inheritance::{Inherited, Relay};
use super::late_tools::is_chosen;
use super::parts::{Assembly, guest};
use super::remote::Remote;
use super::toolbox::Toolbox;
use super::{Audience, Base, Placement, Schema, Turn, brief};
use crate::agent::context::{Compactor, Recall};
use crate::agent::sessions::Store;
use crate::config::{Backend, SessionSettings};
use crate::features::subagents::{Role, Roles, SpawnTool, StatusTool, Worktree};
use crate::features::workflows::Workflows;
use crate::kernel::{
    AnswerFormat, ChildRequest, EventKind, Launcher, Outcome, Parent, Part, Parts, SessionId, Stage, Status, Task,
};
use crate::system::fs::blocking;
use crate::system::text::headline;

const CHILD: &str = include_str!("../../config/prompts/child.md");
/// They need a person or the one mouse, would replace the plan that the person sees, or outlast the session.
const NOT_FOR_CHILDREN: [&str; 6] =
    ["ask_user", "computer", "update_plan", "memory", "schedule", "request_evolution_review"];
const DELEGATING: [&str; 3] = [SpawnTool::NAME, StatusTool::NAME, Workflows::NAME];

pub struct ChildLauncher(pub Arc<Base>, pub Placement);

#[async_trait]
impl Launcher for ChildLauncher {
    async fn launch(&self, order: ChildRequest, parent: &Parent) -> Outcome {
        let (registry, cancel) = (self.0.extensions.registry.clone(), parent.cancel.child_token());
        let child = registry.register(&order.name, parent, cancel.clone());
        let relay = Arc::new(Relay { parent: parent.clone(), child: Some((registry.clone(), child.clone())) });
        relay.update(|_| ());
        let places = registry.places(parent.depth, self.0.config.settings.subagent.max_concurrent);
        let outcome = match cancel.run_until_cancelled(places.acquire()).await {
            None => Outcome { status: Status::Cancelled, ..Outcome::default() },
            Some(_place) => {
                relay.update(|child| child.state = Stage::Running);
                let ran = self.run(order, &child.session_id, &relay, cancel).await;
                ran.unwrap_or_else(|error| Outcome { status: Status::Failed, error: Some(error), ..Outcome::default() })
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

    async fn call(&self, tool: &str, arguments: Value, parent: &Parent) -> Result<String, String> {
        if is_chosen(Some(&self.0.config.settings.subagent.denied_tools), tool) {
            return Err(format!("Refused: subagent.denied_tools denies {tool}."));
        }
        let mut parts = Parts::clone(&parent.parts);
        self.tie(&mut parts, &ChildRequest::default(), &Arc::new(Relay { parent: parent.clone(), child: None }));
        let nowhere =
            Store::new(&SessionSettings { backend: Backend::Memory, ..self.0.config.settings.session.clone() });
        let (session, _) = nowhere.open(&SessionId::of_child()).map_err(|error| error.to_string())?;
        let mut runner = parent
            .child(parts, session, parent.cancel.child_token(), false)
            .await
            .map_err(|error| error.to_string())?;
        runner.call(tool, arguments).await.1
    }

    fn check_role(&self, role: &str) -> Result<(), String> {
        Roles::find(&self.0.config.for_finding()).named(role).map(drop)
    }
}

impl ChildLauncher {
    async fn run(
        &self,
        order: ChildRequest,
        id: &SessionId,
        relay: &Arc<Relay>,
        cancel: CancellationToken,
    ) -> Result<Outcome, String> {
        let (config, parent) = (&self.0.config, &relay.parent);
        if parent.depth >= config.settings.subagent.max_depth {
            return Err("it would be deeper than subagent.max_depth".to_owned());
        }
        let role = order
            .role
            .as_ref()
            .map(|name| Roles::find(&config.for_finding()).named(name).cloned())
            .transpose()?
            .unwrap_or_default();
        order.is_background.fetch_or(role.in_background, Ordering::Relaxed);
        let form =
            order.schema.as_ref().map(Schema::new).transpose()?.map(|schema| Arc::new(schema) as Arc<dyn AnswerFormat>);
        let (workspace, root) =
            (parent.parts.brief.workspace.clone(), config.home.root.join("worktrees").join(id.as_str()));
        let worktree = match order.in_worktree {
            true => Some(blocking(move || Worktree::create(workspace.as_ref(), root)).await?),
            false => None,
        };
        let working = async {
            let mut parts = self.parts(&order, &role, parent, worktree.as_ref())?;
            self.tie(&mut parts, &order, relay);
            let mut message = vec![Part::text(&order.prompt)];
            let briefing = format!("{CHILD}\n{}", role.prompt).trim_end().to_owned();
            if order.is_fork {
                message.push(Part::text(briefing))
            } else {
                parts.brief.prompt = briefing
            }
            let (session, _) = self.0.store.open(id).map_err(|error| error.to_string())?;
            let mut runner =
                parent.child(parts, session, cancel.clone(), order.is_fork).await.map_err(|error| error.to_string())?;
            let running = async {
                let (grants, depth) = (parent.grants.clone(), self.depth_elsewhere(&order, &role, parent));
                let Some(depth) = depth else {
                    return runner.run(Task { message, form, grants, ..Task::default() }).await;
                };
                let mut config = config.clone();
                config.settings.subagent.max_depth -= parent.depth + 1;
                let has_own_model = order.model.is_some() || role.model.is_some();
                let remote = Remote {
                    config: &config,
                    store: &self.0.store,
                    root_id: parent.root_id.clone(),
                    turn: Turn::fresh(&runner),
                    message,
                    grants,
                    goal: None,
                    schema: order.schema.clone(),
                    effort: role.effort.or(config.settings.model.reasoning_effort.filter(|_| !has_own_model)),
                    approval: self.0.safeguards.mode.get(),
                    audience: Audience::Program,
                    depth,
                };
                Box::pin(remote.run(&mut runner)).await
            };
            Ok(within(order.timeout.or(role.timeout_seconds.map(Duration::from_secs)), &cancel, running).await)
        };
        let mut ended: Result<Outcome, String> = working.await;
        if let Some(worktree) = worktree {
            let patch = blocking(move || Ok(worktree.finish())).await?;
            // Its parent may never get to pass this on.
            if cancel.is_cancelled() {
                relay.parent.emit(EventKind::Warning { text: format!("{}: {patch}", order.name) });
            }
            ended
                .iter_mut()
                .for_each(|outcome| outcome.text = format!("{patch}\n\n{}", outcome.text).trim_end().to_owned());
        }
        ended
    }

    /// The child's depth in the whole cluster, if it goes to a worker. One that needs more of its parent
    /// than an errand carries stays here: its conversation, its repository, or its person's words for a judge.
    fn depth_elsewhere(&self, order: &ChildRequest, role: &Role, parent: &Parent) -> Option<u32> {
        let Base { config, host, .. } = &*self.0;
        let depth = parent.depth + 1 + if let Placement::Worker { depth } = host.placement { depth } else { 0 };
        let is_tied = order.is_fork
            || order.in_worktree
            || order.is_background.load(Ordering::Relaxed)
            || role.backend.or(config.settings.guest.name).is_some()
            || parent.parts.approval.has_judge();
        let may_go = self.1 == Placement::Anywhere && config.settings.workers().is_some();
        (may_go && !is_tied && depth < crate::features::cluster::LANES).then_some(depth)
    }

    fn parts(
        &self,
        order: &ChildRequest,
        role: &Role,
        parent: &Parent,
        worktree: Option<&Worktree>,
    ) -> Result<Parts, String> {
        let moved = worktree.map(|worktree| self.in_worktree(worktree, parent)).transpose()?;
        let (base, mut parts) = moved.unwrap_or_else(|| (self.0.clone(), Parts::clone(&parent.parts)));
        let (config, settings) = (&base.config, &base.config.settings.subagent);
        let (theirs, is_deepest) = (parent.parts.tools.names(), parent.depth + 1 >= settings.max_depth);
        let keeps = |name: &str| {
            theirs.iter().any(|known| known == name)
                && [&order.tools, &role.tools].iter().all(|chosen| is_chosen(chosen.as_deref(), name))
                && ![&role.denied_tools, &settings.denied_tools].iter().any(|denied| is_chosen(Some(denied), name))
                && !NOT_FOR_CHILDREN.contains(&name)
                && !(is_deepest && DELEGATING.contains(&name))
        };
        // A role written for another agent may name a model that only that agent knows.
        let of_role = role.model.as_ref().filter(|id| config.catalog.preset(id).is_ok());
        match (role.backend, order.model.as_ref().or(of_role)) {
            (Some(kind), _) => {
                (parts.provider, parts.tools) =
                    guest(config, kind, order.model.clone().or(role.model.clone()), &role.prompt);
                parts.fallbacks.clear();
            }
            (None, None) if role.effort.is_none() => {
                parts.provider = parts.provider.sibling().unwrap_or(parts.provider)
            }
            (None, id) => {
                let model = config.model_named(id.map_or(parts.provider.preset_id(), String::as_str), role.effort);
                parts.provider =
                    model.and_then(|model| super::parts::provider(config, &model)).map_err(|error| error.0)?;
            }
        }
        // That one stands for a guest's other tools, its patches among them.
        parts.tools =
            parts.tools.narrowed(|name| keeps(if name == "guest_tool" { "edit_file" } else { name }), order.is_fork);
        let names = parts.tools.names();
        let has = |tool: &str| names.iter().any(|name| name == tool);
        if !order.is_fork {
            parts.brief.notes.retain(|note| {
                (has("skill") || !note.starts_with("# Skills"))
                    && (has(SpawnTool::NAME) || !note.starts_with("# Roles"))
            });
        }
        let summariser = parts.context.summariser();
        parts.context = Arc::new(Compactor {
            settings: config.settings.compactor.clone(),
            summariser,
            can_recall: has(Recall::NAME),
        });
        parts.limits.max_turns = order.max_turns.or(role.max_turns).unwrap_or(settings.max_turns);
        Ok(parts)
    }

    /// The parent's parts, with tools, gate and sandbox that take the worktree for the workspace.
    fn in_worktree(&self, worktree: &Worktree, parent: &Parent) -> Result<(Arc<Base>, Parts), String> {
        let mut config = self.0.config.clone();
        let cwd = worktree.root.join(config.cwd.strip_prefix(&config.workspace).unwrap_or("".as_ref()));
        (config.cwd, config.workspace) =
            (if cwd.is_dir() { cwd } else { worktree.root.clone() }, worktree.root.clone());
        config.settings.undo.enabled = false;
        let mut base = Base { safeguards: super::Safeguards::new(&config), config, ..Base::clone(&self.0) };
        (base.safeguards.mode, base.host.audience) = (self.0.safeguards.mode.clone(), Audience::Program);
        let (base, model) = (Arc::new(base), self.0.config.model().map_err(|error| error.0)?);
        let toolbox = Toolbox::new(&base, parent.parts.provider.window(), None);
        let mut parts = Assembly { base: &base, toolbox: &toolbox, notices: &mut Vec::new() }
            .parts(&model)
            .map_err(|error| error.0)?;
        parts.brief.surroundings = brief::surroundings(&base.config, base.safeguards.mode.get());
        (parts.brief.prompt, parts.brief.notes) = (parent.parts.brief.prompt.clone(), parent.parts.brief.notes.clone());
        if base.config.settings.guest.name.is_none() {
            (parts.provider, parts.tools.listed) = (parent.parts.provider.clone(), parent.parts.tools.listed.clone());
        }
        Ok((base, parts))
    }

    fn tie(&self, parts: &mut Parts, order: &ChildRequest, relay: &Arc<Relay>) {
        parts.sinks = vec![relay.clone()];
        parts.approval = Arc::new(Inherited {
            gate: parts.approval.clone(),
            parent: relay.parent.clone(),
            is_background: order.is_background.clone(),
            commands: order.commands.clone(),
            denied_in_background: self.0.config.settings.subagent.background_denied_tools.clone(),
        });
    }
}

/// A child that is out of time is interrupted, so that it ends in order.
async fn within(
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
