//! The gate: one decision for every tool call, from today's settings and never from the log.

mod audit;
mod danger;
mod decision;
#[cfg(fuzzing)]
pub mod fuzz;
mod git;
mod guard;
mod hiding;
mod judge;
mod limits;
mod moved;
mod permissions;
mod places;
mod reading;
mod rules;
mod shell;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use async_trait::async_trait;

use crate::config::{ApprovalMode, Config, Home, NetworkAccess, Rule, SandboxMode, Settings};
use crate::kernel::{
    Access, Approval, ApprovalLevel, ApprovalRequest, Checkpoints, Coverage, Provider, Ruling, Scope, SecretFilter,
    SessionId, Verdict,
};
use crate::system::process::{Network, OffLimits, Sandbox};
pub use audit::Audit;
use decision::{Case, Decision, Policy};
use guard::Touch;
use hiding::Hiding;
pub use limits::InheritedLimits;
pub use moved::notice_of_lost_rules;
pub use permissions::{Grant, Permissions};
use places::Places;

/// The approval mode, which a person may change in the middle of a run.
#[derive(Clone)]
pub struct ModeSwitch(Arc<Mutex<ApprovalMode>>);

impl ModeSwitch {
    pub fn new(mode: ApprovalMode) -> Self {
        Self(Arc::new(Mutex::new(mode)))
    }

    pub fn get(&self) -> ApprovalMode {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn set(&self, mode: ApprovalMode) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = mode;
    }
}

pub fn network(config: &Config) -> Network {
    if config.settings.sandbox.network == NetworkAccess::Off { Network::Off } else { Network::On }
}

/// What is off limits to a sandboxed command that no gate has seen, other than a project's own files.
pub fn outside_projects(config: &Config) -> OffLimits {
    hiding::outside_projects(&Places::new(config))
}

pub struct Gate {
    mode: ModeSwitch,
    settings: Settings,
    home: Home,
    /// Whose saved rules apply. In a child's worktree, it is still the person's workspace.
    project: PathBuf,
    places: Arc<Places>,
    hiding: Arc<Hiding>,
    sandbox: Arc<Sandbox>,
    checkpoints: Arc<dyn Checkpoints>,
    /// The model of the `llm` mode, or why there is none.
    judge: Result<Arc<dyn Provider>, String>,
}

impl Gate {
    pub fn new(
        config: &Config,
        mode: ModeSwitch,
        sandbox: Arc<Sandbox>,
        checkpoints: Arc<dyn Checkpoints>,
        judge: Result<Arc<dyn Provider>, String>,
    ) -> Self {
        let places = Arc::new(Places::new(config));
        moved::keep_deny_rules(&config.home, config.project.workspace());
        Self {
            mode,
            settings: config.settings.clone(),
            home: config.home.clone(),
            project: config.project.workspace().to_owned(),
            hiding: Arc::new(Hiding::new(places.clone())),
            places,
            sandbox,
            checkpoints,
            judge,
        }
    }

    fn permissions(&self, scope: Scope, session_id: &SessionId) -> Permissions {
        match scope {
            Scope::Thread => Permissions::of_thread(&self.home, session_id),
            Scope::Project => Permissions::of_project(&self.home, &self.project),
        }
    }

    /// The policy of the settings alone.
    fn bare_policy(&self) -> Policy<'_> {
        let settings = &self.settings;
        Policy {
            mode: self.mode.get(),
            ask_for_reads: settings.approval.ask_for_reads,
            allow_private: settings.tool.web_fetch.allow_private,
            sandbox_mode: settings.sandbox.mode,
            network: settings.sandbox.network,
            sandbox: &self.sandbox,
            has_sandbox: false,
            places: &self.places,
            allow: settings.safety.allow.iter().cloned().map(Grant::from).collect(),
            deny: settings.safety.deny.clone(),
        }
    }

    /// Saved rules are read for every call, so one that is removed stops working at once.
    fn policy(&self, session_id: &SessionId) -> Result<Policy<'_>, String> {
        let mut policy = self.bare_policy();
        for scope in [Scope::Thread, Scope::Project] {
            let saved = self.permissions(scope, session_id).load()?;
            policy.allow.extend(saved.allow);
            policy.deny.extend(saved.deny.into_iter().map(|grant| grant.rule));
        }
        Ok(policy)
    }

    /// Why the sandbox cannot hold a command, if it cannot.
    async fn obstacle(&self, session_id: &SessionId, only_reads: bool) -> Option<String> {
        if !Sandbox::is_available() {
            return Some("this system has no sandbox".to_owned());
        }
        if only_reads || Sandbox::can_hide_in_writable_folders() {
            return None;
        }
        let hidden = match self.off_limits(session_id).await {
            Ok(off_limits) => off_limits.hidden,
            Err(why) => return Some(why),
        };
        let path = self.sandbox.unhideable(&hidden)?;
        let project_secret = path.strip_prefix(&self.places.workspace).ok().filter(|_| self.places.is_secret(path));
        Some(match project_secret.map(Path::display) {
            Some(name) => format!(
                "without user namespaces the sandbox cannot hide {name}; the rule read_file({name}) lets sandboxed commands read it"
            ),
            None => format!(
                "without user namespaces the sandbox cannot hide {}, which lies in a writable folder",
                path.display()
            ),
        })
    }
}

#[async_trait]
impl Approval for Gate {
    async fn decide(&self, request: ApprovalRequest<'_>) -> Ruling {
        let mut policy = match self.policy(request.session_id) {
            Ok(policy) => policy,
            // The file may have held a deny rule.
            Err(why) => return self.bare_policy().ruling(Verdict::Deny, why, Vec::new()),
        };
        policy.allow.extend(request.grants.iter().filter_map(|rule| rule.parse::<Rule>().ok()).map(Grant::from));
        let mut case = Case::examine(request.tool, request.access, &self.places);
        // The log can only make the gate stricter here.
        case.has_untrusted_text = request.history.has_untrusted_text();
        if matches!(request.access, Access::Command { .. }) && policy.sandbox_mode != SandboxMode::Off {
            policy.has_sandbox = Sandbox::is_available();
            let obstacle = self.obstacle(request.session_id, policy.is_reading(&case)).await;
            let changes = |name| format!("git would change {name}, which a sandboxed command cannot");
            case.obstacle = obstacle.or_else(|| git::changed_setting(&case.script, &self.places).map(changes));
        }
        let losses = if policy.mode == ApprovalMode::AutoAllow { case.losses() } else { Vec::new() };
        let at_stake = [case.overwrites(), &losses].concat();
        match if at_stake.is_empty() { Coverage::Off } else { self.checkpoints.coverage(&at_stake).await } {
            Coverage::Whole => case.is_covered = true,
            Coverage::Lacks(path) => case.uncovered = Some(path),
            Coverage::Off => {}
        }
        let asking = match policy.decide(&case) {
            Decision::Made(ruling) => return ruling,
            Decision::ForJudge(asking) => asking,
        };
        let (opinion, spend) = match &self.judge {
            Ok(judge) => judge::consult(&**judge, request, &self.places.workspace.to_string_lossy()).await,
            Err(why) => (Err(why.clone()), None),
        };
        match opinion {
            Ok(()) => Ruling { spend, ..policy.ruling(Verdict::Allow, "the judge allows it".to_owned(), Vec::new()) },
            Err(reason) => Ruling { spend, reason, ..asking },
        }
    }

    fn remember(
        &self,
        request: ApprovalRequest<'_>,
        rules: &[String],
        scope: Scope,
        needs: ApprovalLevel,
    ) -> Result<(), String> {
        let outside_sandbox = needs == ApprovalLevel::Unconfined;
        let grants = rules.iter().map(|rule| Ok(Grant { rule: rule.parse()?, only_in: None, outside_sandbox }));
        self.permissions(scope, request.session_id).add(Verdict::Allow, grants.collect::<Result<_, String>>()?)
    }

    fn has_judge(&self) -> bool {
        self.mode.get() == ApprovalMode::Llm
    }

    fn forbids(&self, tool: &str, access: &Access, session_id: &SessionId) -> bool {
        let case = Case::examine(tool, access, &self.places);
        self.policy(session_id).map_or(true, |policy| policy.deny.iter().any(|rule| policy.is_denied_by(rule, &case)))
    }

    fn secret_filter(&self, session_id: &SessionId) -> SecretFilter {
        let (places, deny) = (self.places.clone(), self.policy(session_id).unwrap_or_else(|_| self.bare_policy()).deny);
        Arc::new(move |path| {
            places.is_secret(path)
                || places.is_credential(path)
                || places.is_private(path)
                || deny.iter().any(|rule| rules::denies_path(rule, path, Touch::Read, &places))
        })
    }

    async fn off_limits(&self, session_id: &SessionId) -> Result<OffLimits, String> {
        let (hiding, Policy { allow, deny, .. }) = (self.hiding.clone(), self.policy(session_id)?);
        let allow: Vec<Rule> = allow.into_iter().map(|grant| grant.rule).collect();
        crate::system::fs::blocking(move || hiding.off_limits(&deny, &allow)).await
    }
}
