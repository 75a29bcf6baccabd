//! The gate makes one decision for every tool call. It uses the current settings, never those in the session's log.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;

use super::decision::{Decision, ExaminedCall, Policy};
use super::guard::FileAccess;
use super::hidden_paths::{self, HiddenPaths};
use super::mode_switch::ModeSwitch;
use super::permissions::{Grant, Permissions};
use super::places::Places;
use super::{git, judge, moved_projects, rules};
use crate::config::{ApprovalMode, Config, Home, NetworkAccess, Rule, SandboxMode, Settings};
use crate::kernel::{
    Access, Approval, ApprovalLevel, ApprovalRequest, Checkpoints, Coverage, Provider, Ruling, Scope, SecretFilter,
    SessionId, Verdict,
};
use crate::system::process::{Network, OffLimits, Sandbox};

pub fn network(config: &Config) -> Network {
    if config.settings.sandbox.network == NetworkAccess::Off { Network::Off } else { Network::On }
}

/// What is off limits to a sandboxed command that no gate has seen, other than a project's own files.
pub fn outside_projects(config: &Config) -> OffLimits {
    hidden_paths::outside_projects(&Places::new(config))
}

pub struct Gate {
    mode: ModeSwitch,
    settings: Settings,
    home: Home,
    /// The project whose saved rules apply. In a sub-agent's worktree, this is still the user's workspace.
    project: PathBuf,
    places: Arc<Places>,
    hidden_paths: Arc<HiddenPaths>,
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
        moved_projects::keep_deny_rules(&config.home, config.project.workspace());
        Self {
            mode,
            settings: config.settings.clone(),
            home: config.home.clone(),
            project: config.project.workspace().to_owned(),
            hidden_paths: Arc::new(HiddenPaths::new(places.clone())),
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

    /// The policy from the settings alone, without the saved rules.
    fn settings_policy(&self) -> Policy<'_> {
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
            ask: &settings.safety.ask,
            deny: settings.safety.deny.clone(),
        }
    }

    /// Saved rules are read for every call, so one that is removed stops working at once.
    fn policy(&self, session_id: &SessionId) -> Result<Policy<'_>, String> {
        let mut policy = self.settings_policy();
        for scope in [Scope::Thread, Scope::Project] {
            let saved = self.permissions(scope, session_id).load()?;
            policy.allow.extend(saved.allow);
            policy.deny.extend(saved.deny.into_iter().map(|grant| grant.rule));
        }
        Ok(policy)
    }

    /// Returns why a command cannot run in the sandbox, if it cannot.
    async fn sandbox_obstacle(&self, session_id: &SessionId, only_reads: bool) -> Option<String> {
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

    /// Asks the checkpoints whether undo could bring back what the call overwrites or deletes.
    async fn check_undo_coverage(&self, call: &mut ExaminedCall<'_>, mode: ApprovalMode) {
        let losses = if mode == ApprovalMode::AutoAllow { call.losses() } else { Vec::new() };
        let at_stake = [call.overwrites(), &losses].concat();
        if at_stake.is_empty() {
            return;
        }
        match self.checkpoints.coverage(&at_stake).await {
            Coverage::Whole => call.is_covered = true,
            Coverage::Lacks(path) => call.uncovered = Some(path),
            Coverage::Off => {}
        }
    }
}

#[async_trait]
impl Approval for Gate {
    async fn decide(&self, request: ApprovalRequest<'_>) -> Ruling {
        let mut policy = match self.policy(request.session_id) {
            Ok(policy) => policy,
            // The call is denied, because the unreadable file may hold a deny rule.
            Err(why) => return self.settings_policy().ruling(Verdict::Deny, why, Vec::new()),
        };
        policy.allow.extend(request.grants.iter().filter_map(|rule| rule.parse::<Rule>().ok()).map(Grant::from));

        let mut call = ExaminedCall::examine(request.tool, request.access, &self.places);
        // This is the only use of the log, and it can only make the gate stricter.
        call.has_untrusted_text = request.history.has_untrusted_text();
        if matches!(request.access, Access::Command { .. }) && policy.sandbox_mode != SandboxMode::Off {
            policy.has_sandbox = Sandbox::is_available();
            let sandbox_obstacle = self.sandbox_obstacle(request.session_id, policy.is_reading(&call)).await;
            let changes = |name| format!("git would change {name}, which a sandboxed command cannot");
            call.sandbox_obstacle =
                sandbox_obstacle.or_else(|| git::changed_setting(&call.script, &self.places).map(changes));
        }
        self.check_undo_coverage(&mut call, policy.mode).await;

        let asking = match policy.decide(&call) {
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

    fn is_planning(&self) -> bool {
        self.mode.get() == ApprovalMode::Plan
    }

    fn has_judge(&self) -> bool {
        self.mode.get() == ApprovalMode::Llm
    }

    fn forbids(&self, tool: &str, access: &Access, session_id: &SessionId) -> bool {
        let call = ExaminedCall::examine(tool, access, &self.places);
        self.policy(session_id).map_or(true, |policy| policy.deny.iter().any(|rule| policy.is_denied_by(rule, &call)))
    }

    fn secret_filter(&self, session_id: &SessionId) -> SecretFilter {
        let places = self.places.clone();
        let mut deny = self.policy(session_id).unwrap_or_else(|_| self.settings_policy()).deny;
        // A search cannot ask about each file, so it skips those that the user wants to be asked about.
        deny.extend_from_slice(&self.settings.safety.ask);
        Arc::new(move |path| {
            places.is_secret(path)
                || places.is_credential(path)
                || places.is_private(path)
                || deny.iter().any(|rule| rules::denies_path(rule, path, FileAccess::Read, &places))
        })
    }

    async fn off_limits(&self, session_id: &SessionId) -> Result<OffLimits, String> {
        let hidden_paths = self.hidden_paths.clone();
        let Policy { allow, ask, mut deny, .. } = self.policy(session_id)?;
        deny.extend_from_slice(ask);
        let allow: Vec<Rule> = allow.into_iter().map(|grant| grant.rule).collect();
        if hidden_paths.is_quick(&deny) {
            return hidden_paths.off_limits(&deny, &allow);
        }
        crate::system::fs::blocking(move || hidden_paths.off_limits(&deny, &allow)).await
    }
}
