//! Decides whether a tool call is allowed, denied or needs approval. The first step that applies decides.

use std::path::{Path, PathBuf};

use super::guard::{self, FileAccess, Findings, Loss, RECURSIVE_DELETE};
use super::permissions::Grant;
use super::places::Places;
use super::shell::{self, Script, SimpleCommand};
use super::{reading, rules};
use crate::config::{ApprovalMode, NetworkAccess, Rule, SandboxMode, Subject};
use crate::kernel::{Access, ApprovalLevel, Confinement, Ruling, Verdict};
use crate::system::process::Sandbox;

/// The settings and saved rules that are in force now.
pub struct Policy<'a> {
    pub mode: ApprovalMode,
    pub ask_for_reads: bool,
    pub allow_private: bool,
    pub sandbox_mode: SandboxMode,
    pub network: NetworkAccess,
    pub sandbox: &'a Sandbox,
    pub has_sandbox: bool,
    pub places: &'a Places,
    pub allow: Vec<Grant>,
    pub ask: &'a [Rule],
    pub deny: Vec<Rule>,
}

/// A tool call, with what DangerGuard found in it.
pub struct ExaminedCall<'a> {
    tool: &'a str,
    access: &'a Access,
    pub script: Script,
    findings: Findings,
    /// Whether a checkpoint holds all of [`Self::losses`].
    pub is_covered: bool,
    /// One of [`Self::overwrites`] that no checkpoint holds.
    pub uncovered: Option<PathBuf>,
    /// Whether the model may have read text from a file, a command, the web or a server.
    pub has_untrusted_text: bool,
    /// Why this command cannot run in the sandbox, if it cannot.
    pub sandbox_obstacle: Option<String>,
    is_reading: bool,
}

pub enum Decision {
    Made(Ruling),
    /// The judge model may allow the call. If it does not, this ruling applies, which asks the user.
    ForJudge(Ruling),
}

impl<'a> ExaminedCall<'a> {
    pub fn examine(tool: &'a str, access: &'a Access, places: &Places) -> Self {
        let script = match access {
            Access::Command { line, cwd, .. } => shell::parse(line, cwd, places),
            // Most typed input is not a shell line, so a failure to parse it is no sign of danger.
            Access::Input(text) | Access::Desktop(text) => {
                Script { is_broken: false, ..shell::parse(text, &places.workspace, places) }
            }
            _ => Script::default(),
        };
        let findings = match access {
            Access::Read(path) => guard::examine_file(path, FileAccess::Read, places),
            Access::Write(path) => guard::examine_file(path, FileAccess::Write, places),
            Access::Command { cwd, .. } if places.is_credential(cwd) => {
                guard::examine_file(cwd, FileAccess::Read, places)
            }
            _ => guard::examine_script(&script, places),
        };
        let is_reading = match access {
            Access::Command { asked: Confinement::Sandboxed, line, .. } => reading::only_reads(line, &script, places),
            _ => false,
        };

        Self {
            tool,
            access,
            script,
            findings,
            is_covered: false,
            uncovered: None,
            has_untrusted_text: false,
            sandbox_obstacle: None,
            is_reading,
        }
    }

    pub fn overwrites(&self) -> &[PathBuf] {
        &self.findings.overwrites
    }

    /// The paths in the workspace that the call would delete, other than build output.
    pub fn losses(&self) -> Vec<PathBuf> {
        self.findings.deletes.iter().filter(|(_, loss)| *loss == Loss::Real).map(|(path, _)| path.clone()).collect()
    }
}

/// One part of a call that an allow rule has to cover.
enum Requirement<'a> {
    Command(&'a SimpleCommand),
    File(PathBuf, FileAccess),
    Host(&'a str),
    /// A host that a sandboxed command connects to, and whether it is private.
    Network(&'a str, bool),
    /// Only a rule for the whole tool covers this.
    Tool,
}

impl Policy<'_> {
    pub fn decide(&self, call: &ExaminedCall<'_>) -> Decision {
        if let Some((reason, rules)) = self.reason_to_deny(call) {
            return Decision::Made(self.ruling(Verdict::Deny, reason, rules));
        }
        if let Some(reason) = self.reason_for_manual_approval(call) {
            let ruling = self.ruling(Verdict::Ask, reason, Vec::new());
            return Decision::Made(Ruling { needs: ApprovalLevel::Person, ..ruling });
        }

        let leaves_sandbox = self.leaves_sandbox(call);
        let requirements = self.requirements(call);
        let mut grants = Vec::new();
        let mut unmet = Vec::new();
        for requirement in &requirements {
            match self.find_grant(requirement, call, leaves_sandbox) {
                Some(grant) => grants.push(grant),
                None => unmet.push(requirement),
            }
        }

        if unmet.is_empty() && !grants.is_empty() {
            let ruling = self.allow_by_rules(&grants, call, leaves_sandbox);
            // A command that only reads gets the stricter read-only sandbox, unless a rule lets it run unconfined.
            if ruling.confinement == Confinement::Free || !self.is_reading(call) {
                return Decision::Made(ruling);
            }
        }
        if self.is_reading(call) {
            return Decision::Made(self.allow_read_only());
        }
        self.decide_by_mode(call, &unmet, leaves_sandbox)
    }

    fn allow_by_rules(&self, grants: &[&Grant], call: &ExaminedCall<'_>, leaves_sandbox: bool) -> Ruling {
        let mut rules: Vec<String> = grants.iter().map(|grant| grant.rule.text.clone()).collect();
        rules.dedup();
        let reason = format!("the rule {} allows it", rules.join(" and "));
        let mut ruling = self.ruling(Verdict::Allow, reason, rules);

        let may_run_unconfined = |command: &SimpleCommand| {
            self.needs_no_rule(command) || self.find_grant(&Requirement::Command(command), call, true).is_some()
        };
        let may_leave_sandbox = grants.iter().all(|grant| grant.outside_sandbox)
            && (leaves_sandbox || call.script.commands.iter().all(may_run_unconfined));
        if may_leave_sandbox && self.sandbox_mode == SandboxMode::Auto {
            ruling.confinement = Confinement::Free;
        }
        ruling
    }

    /// Decides a call that the rules do not cover, by its kind of access and the approval mode.
    fn decide_by_mode(&self, call: &ExaminedCall<'_>, unmet: &[&Requirement<'_>], leaves_sandbox: bool) -> Decision {
        let in_workspace = |path: &Path| self.places.is_in_workspace(path);
        let allow = |reason: &str| Decision::Made(self.ruling(Verdict::Allow, reason.to_owned(), Vec::new()));
        let ask = |reason: &str| {
            let suggestions = self.suggest_rules(unmet, call).unwrap_or_default();
            let is_command = matches!(call.access, Access::Command { .. });
            Ruling {
                needs: if leaves_sandbox { ApprovalLevel::Unconfined } else { ApprovalLevel::Ordinary },
                offers_all_commands: is_command && !leaves_sandbox && self.sandbox_mode != SandboxMode::Off,
                ..self.ruling(Verdict::Ask, reason.to_owned(), suggestions)
            }
        };

        let reason = match call.access {
            Access::Internal => return allow("it touches only the agent's own state"),
            Access::Memory if !call.has_untrusted_text => {
                return allow("no outside content has entered the session");
            }
            Access::Memory => {
                "it changes the memory after content from a file, a command, the web or a server has entered the session"
            }
            Access::Schedule => "it sets up work that runs unattended",
            Access::Delegate => return allow("its children's calls are judged one by one"),
            Access::Read(path) if in_workspace(path) && !self.ask_for_reads => {
                return allow("it reads inside the workspace");
            }
            Access::Write(_) if leaves_sandbox => {
                return Decision::Made(ask(
                    "it writes where only a person may allow it: outside the workspace, or in a home folder",
                ));
            }
            Access::Command { .. } if leaves_sandbox => {
                return Decision::Made(ask(call
                    .sandbox_obstacle
                    .as_deref()
                    .unwrap_or("it asks to run outside the sandbox")));
            }
            Access::Host { is_private: true, .. } => return Decision::Made(ask("it is a private address")),
            Access::Host { .. } if self.mode != ApprovalMode::AutoAllow => {
                return Decision::Made(ask("a command connects to it"));
            }
            Access::Host { .. } if self.network == NetworkAccess::Listed => {
                return Decision::Made(ask("sandbox.network is listed, and no rule names it"));
            }
            Access::Host { .. } => "a command connects to it",
            Access::Desktop(_) if leaves_sandbox => {
                return Decision::Made(ask("it uses the mouse or keyboard, which no sandbox confines"));
            }
            Access::Write(path) if in_workspace(path) && self.mode == ApprovalMode::AcceptEdits => {
                return allow("the approval mode accepts edits in the workspace");
            }
            Access::Read(path) if in_workspace(path) => "approval.ask_for_reads is on",
            Access::Read(_) => "it reads outside the workspace",
            Access::Write(_) => "it changes a file",
            Access::Command { .. } => "it runs a command",
            Access::Input(_) => "it gives input to a running command",
            Access::Screen => "it shows the model your screen",
            Access::Desktop(_) => "it uses the mouse or keyboard",
            Access::Web { .. } => "it reaches the web",
            Access::Foreign { .. } if call.tool.starts_with("mcp__") => "it uses an MCP server's tool",
            Access::Foreign { .. } => "it uses another program's tool",
        };
        match self.mode {
            ApprovalMode::AutoAllow => allow("the approval mode is auto_allow"),
            ApprovalMode::Llm => Decision::ForJudge(ask(reason)),
            _ => Decision::Made(ask(reason)),
        }
    }

    /// A call that is allowed without asking runs in the sandbox. A call that the user approves runs outside it,
    /// unless the sandbox is always on.
    pub fn ruling(&self, verdict: Verdict, reason: String, rules: Vec<String>) -> Ruling {
        let is_confined = self.sandbox_mode == SandboxMode::Always
            || (self.sandbox_mode == SandboxMode::Auto && verdict == Verdict::Allow);
        Ruling {
            verdict,
            reason,
            rules,
            needs: ApprovalLevel::Ordinary,
            offers_all_commands: false,
            confinement: if is_confined { Confinement::Sandboxed } else { Confinement::Free },
            spend: None,
        }
    }

    /// Whether the line only reads, and a sandbox is there to enforce that.
    pub fn is_reading(&self, call: &ExaminedCall<'_>) -> bool {
        call.is_reading && self.lets_reading_commands_pass()
    }

    fn lets_reading_commands_pass(&self) -> bool {
        self.has_sandbox && self.sandbox_mode != SandboxMode::Off && !self.ask_for_reads
    }

    fn allow_read_only(&self) -> Ruling {
        let reason = "it only reads, inside the workspace".to_owned();
        Ruling { confinement: Confinement::ReadOnly, ..self.ruling(Verdict::Allow, reason, Vec::new()) }
    }

    pub fn leaves_sandbox(&self, call: &ExaminedCall<'_>) -> bool {
        if self.sandbox_mode == SandboxMode::Off {
            return false;
        }
        match call.access {
            Access::Write(path) => !self.sandbox.lets_write(path),
            Access::Command { asked, .. } => *asked == Confinement::Free || call.sandbox_obstacle.is_some(),
            Access::Desktop(_) => true,
            _ => false,
        }
    }

    /// Returns why the call is denied, together with the deny rule that matched, if one did.
    fn reason_to_deny(&self, call: &ExaminedCall<'_>) -> Option<(String, Vec<String>)> {
        if let Some(why) = &call.findings.deny {
            return Some((format!("{why}, which is blocked in every mode"), Vec::new()));
        }
        if let Some(rule) = self.deny.iter().find(|rule| self.is_denied_by(rule, call)) {
            return Some((format!("the rule {} denies it", rule.text), vec![rule.text.clone()]));
        }

        let is_always = self.sandbox_mode == SandboxMode::Always;
        let reason = match (self.mode, call.access) {
            (ApprovalMode::AutoDeny, _) => "the approval mode is auto_deny",
            (_, access) if access.only_reads() || *access == Access::Internal || self.is_reading(call) => return None,
            (ApprovalMode::Plan, _) => "the approval mode is plan, which only reads; describe the change instead",
            (_, Access::Write(path)) if self.places.is_in_original(path) => {
                "that path is in the user's own workspace, and you work in a copy of it; use a relative path"
            }
            _ if is_always && let Some(why) = &call.sandbox_obstacle => &format!("sandbox.mode is always, and {why}"),
            (_, Access::Write(_)) if is_always && self.leaves_sandbox(call) => {
                "that path is outside the workspace, and sandbox.mode is always; a relative path stays inside"
            }
            _ if is_always && self.leaves_sandbox(call) => "sandbox.mode is always, and it would leave the sandbox",
            _ => return None,
        };
        Some((reason.to_owned(), Vec::new()))
    }

    pub fn is_denied_by(&self, rule: &Rule, call: &ExaminedCall<'_>) -> bool {
        // A file that may not be read may not be edited or copied either, since that would show its content.
        let denies_file = |(path, access): &(PathBuf, FileAccess)| {
            rules::denies_path(rule, path, FileAccess::Read, self.places)
                || rules::denies_path(rule, path, *access, self.places)
        };
        let denies_host = match call.access {
            Access::Web { host: Some(host), .. } | Access::Host { host, .. } => {
                rules::names_host(rule, host) || rule.names_network_host(host)
            }
            _ => false,
        };
        let redirects_to_file = |command: &SimpleCommand| !self.redirect_targets(command).is_empty();

        rules::names_tool(rule, call.tool)
            || call.findings.named_files.iter().any(denies_file)
            || denies_host
            || call.script.commands.iter().any(|command| rules::denies_command(rule, command))
            || (rules::names_tool(rule, "write_file") && call.script.commands.iter().any(redirects_to_file))
    }

    /// Returns why the user has to approve the call, whatever the mode and the allow rules say.
    fn reason_for_manual_approval(&self, call: &ExaminedCall<'_>) -> Option<String> {
        let is_safe_to_delete = self.mode == ApprovalMode::AutoAllow && (call.is_covered || call.losses().is_empty());
        let has_command_denials =
            self.deny.iter().chain(self.ask).any(|rule| matches!(rule.subject, Subject::Command { .. }));

        let reason = match &call.findings.ask {
            Some(why) => why,
            None if matches!(call.access, Access::Web { is_private: true, .. }) && !self.allow_private => {
                "it is a private address, and tool.web_fetch.allow_private is off"
            }
            None if call.script.is_broken => "it cannot be parsed as a shell line",
            None if !call.findings.deletes.is_empty() && !is_safe_to_delete => RECURSIVE_DELETE,
            None if let Some(path) = &call.uncovered => {
                let name = path.strip_prefix(&self.places.workspace).unwrap_or(path).display();
                &format!("it destroys {name}, which undo could not bring back")
            }
            None if call.script.is_opaque && has_command_denials => {
                "it hides what it runs, so the deny rules cannot be checked"
            }
            None if let Some(rule) = self.ask.iter().find(|rule| self.is_denied_by(rule, call)) => {
                &format!("the rule {} has you asked", rule.text)
            }
            None => return None,
        };
        Some(reason.to_owned())
    }

    /// The files that a command's redirects write. `None` stands for a file that is known only once the line runs.
    fn redirect_targets(&self, command: &SimpleCommand) -> Vec<Option<PathBuf>> {
        let mut files = Vec::new();
        for redirect in &command.redirects {
            let target = &redirect.target;
            if !redirect.writes || target.is_standard_device() {
                continue;
            }
            let is_literal = target.is_known && !target.is_pattern;
            for folder in &command.folders {
                files.push(match folder {
                    Some(folder) if is_literal => Some(self.places.resolve(&target.text, folder)),
                    _ => None,
                });
            }
        }
        files
    }

    fn requirements<'c>(&self, call: &'c ExaminedCall<'_>) -> Vec<Requirement<'c>> {
        match call.access {
            Access::Read(path) => vec![Requirement::File(path.clone(), FileAccess::Read)],
            Access::Write(path) => vec![Requirement::File(path.clone(), FileAccess::Write)],
            Access::Web { host: Some(host), .. } => vec![Requirement::Host(host)],
            Access::Host { host, is_private } => vec![Requirement::Network(host, *is_private)],
            Access::Command { .. } if !call.script.is_opaque => self.script_requirements(call),
            _ => vec![Requirement::Tool],
        }
    }

    fn script_requirements<'c>(&self, call: &'c ExaminedCall<'_>) -> Vec<Requirement<'c>> {
        let mut requirements = Vec::new();

        // In the sandbox, `cargo test | tail` needs no rule for `tail`.
        let is_sandboxed = self.lets_reading_commands_pass() && !self.leaves_sandbox(call);
        let only_reads = |command: &SimpleCommand| is_sandboxed && reading::is_reading_command(command, self.places);
        for command in &call.script.commands {
            if !self.needs_no_rule(command) && !only_reads(command) {
                requirements.push(Requirement::Command(command));
            }
        }

        for target in call.script.commands.iter().flat_map(|command| self.redirect_targets(command)) {
            match target {
                Some(path) if self.mode == ApprovalMode::AcceptEdits && self.places.is_in_workspace(&path) => {}
                Some(path) => requirements.push(Requirement::File(path, FileAccess::Write)),
                None => requirements.push(Requirement::Tool),
            }
        }

        if requirements.is_empty() {
            requirements.push(Requirement::Tool);
        }
        requirements
    }

    /// A harmless wrapper, a `cd` within the workspace, or a bare redirect needs no rule of its own.
    fn needs_no_rule(&self, command: &SimpleCommand) -> bool {
        if command.is_harmless_wrapper {
            return true;
        }
        if !command.assignments.is_empty() {
            return false;
        }
        let stays_inside = || match &command.words[..] {
            [cd, target] if cd.text == "cd" && target.is_known && !target.is_pattern && target.text != "-" => {
                command.folders.iter().all(|from| {
                    from.as_ref()
                        .is_some_and(|from| self.places.is_in_workspace(&self.places.resolve(&target.text, from)))
                })
            }
            words => words.is_empty(),
        };
        stays_inside()
    }

    /// Finds an allow rule that covers the requirement. One that also holds outside the sandbox is preferred.
    fn find_grant(
        &self,
        requirement: &Requirement<'_>,
        call: &ExaminedCall<'_>,
        leaves_sandbox: bool,
    ) -> Option<&Grant> {
        let cwd = if let Access::Command { cwd, .. } = call.access { Some(cwd) } else { None };
        let usable = self.allow.iter().filter(|grant| {
            (grant.outside_sandbox || !leaves_sandbox)
                && (cwd.is_none() || grant.only_in.is_none() || grant.only_in.as_ref() == cwd)
        });
        let covers = |rule: &Rule| {
            // A rule for the whole tool does not cover a private address, which needs a rule that names it.
            if rules::names_tool(rule, call.tool) && !matches!(requirement, Requirement::Network(_, true)) {
                return true;
            }
            match requirement {
                Requirement::Command(command) => rules::allows_command(rule, command),
                Requirement::File(path, access) => {
                    rules::names_path(rule, path, *access, self.places)
                        || (cwd.is_some() && rules::names_tool(rule, "write_file"))
                }
                Requirement::Host(host) => rules::allows_host(rule, host),
                Requirement::Network(host, _) => rule.names_network_host(host),
                Requirement::Tool => false,
            }
        };
        usable.filter(|grant| covers(&grant.rule)).max_by_key(|grant| grant.outside_sandbox)
    }

    /// The rules that the user could save to allow this call next time. `None` if no rule can cover some part of it.
    fn suggest_rules(&self, unmet: &[&Requirement<'_>], call: &ExaminedCall<'_>) -> Option<Vec<String>> {
        let mut suggestions = Vec::new();
        for requirement in unmet {
            let rule = match requirement {
                Requirement::Command(command) => rules::suggest_for_command(command)?,
                Requirement::File(path, file_access) => rules::suggest_for_path(path, *file_access, self.places),
                Requirement::Host(host) => format!("web_fetch({host})"),
                Requirement::Network(host, _) => format!("network({host})"),
                Requirement::Tool if matches!(call.access, Access::Command { .. }) => return None,
                Requirement::Tool => call.tool.to_owned(),
            };
            if !suggestions.contains(&rule) {
                suggestions.push(rule);
            }
        }
        Some(suggestions)
    }
}
