//! The approval chain as one pure decision: the first step that applies decides.

use std::path::{Path, PathBuf};

use super::guard::{self, Findings, Loss, RECURSIVE_DELETE, Touch};
use super::permissions::Grant;
use super::places::Places;
use super::shell::{self, Script, Simple};
use super::{reading, rules};
use crate::config::{ApprovalMode, NetworkAccess, Rule, SandboxMode};
use crate::kernel::{Access, ApprovalLevel, Confinement, Ruling, Verdict};
use crate::system::process::Sandbox;

/// Today's settings and saved rules.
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
    pub deny: Vec<Rule>,
}

/// A call, and what DangerGuard makes of it.
pub struct Case<'a> {
    tool: &'a str,
    access: &'a Access,
    pub script: Script,
    found: Findings,
    /// Whether a checkpoint holds all of [`Self::losses`].
    pub is_covered: bool,
    /// One of [`Self::overwrites`] that no checkpoint holds.
    pub uncovered: Option<PathBuf>,
    /// Whether the model may have read text from a file, a command, the web or a server.
    pub has_untrusted_text: bool,
    /// Why the sandbox cannot hold this command, if it cannot.
    pub obstacle: Option<String>,
    is_reading: bool,
}

pub enum Decision {
    Made(Ruling),
    /// A model may allow it; otherwise this ruling, which asks, stands.
    ForJudge(Ruling),
}

impl<'a> Case<'a> {
    pub fn examine(tool: &'a str, access: &'a Access, places: &Places) -> Self {
        let script = match access {
            Access::Command { line, cwd, .. } => shell::parse(line, cwd, places),
            // Most input is no shell line, so failing to parse it means nothing.
            Access::Input(text) | Access::Desktop(text) => {
                Script { is_broken: false, ..shell::parse(text, &places.workspace, places) }
            }
            _ => Script::default(),
        };
        let found = match access {
            Access::Read(path) => guard::examine_file(path, Touch::Read, places),
            Access::Write(path) => guard::examine_file(path, Touch::Write, places),
            Access::Command { cwd, .. } if places.is_credential(cwd) => guard::examine_file(cwd, Touch::Read, places),
            _ => guard::examine_script(&script, places),
        };
        let is_reading = matches!(access, Access::Command { asked: Confinement::Sandboxed, line, .. } if reading::only_reads(line, &script, places));
        Self {
            tool,
            access,
            script,
            found,
            is_covered: false,
            uncovered: None,
            has_untrusted_text: false,
            obstacle: None,
            is_reading,
        }
    }

    pub fn overwrites(&self) -> &[PathBuf] {
        &self.found.overwrites
    }

    /// What it would delete in the workspace, other than build output.
    pub fn losses(&self) -> Vec<PathBuf> {
        self.found.deletes.iter().filter(|(_, loss)| *loss == Loss::Real).map(|(path, _)| path.clone()).collect()
    }
}

/// One thing that an allow rule has to speak for.
enum Need<'a> {
    Command(&'a Simple),
    File(PathBuf, Touch),
    Host(&'a str),
    /// A host that a sandboxed command connects to, and whether it is private.
    Network(&'a str, bool),
    /// Only a rule for the whole tool will do.
    Tool,
}

impl Policy<'_> {
    pub fn decide(&self, case: &Case<'_>) -> Decision {
        if let Some((reason, rules)) = self.refusal(case) {
            return Decision::Made(self.ruling(Verdict::Deny, reason, rules));
        }
        if let Some(reason) = self.insistence(case) {
            return Decision::Made(Ruling {
                needs: ApprovalLevel::Person,
                ..self.ruling(Verdict::Ask, reason, Vec::new())
            });
        }
        let leaves_sandbox = self.leaves_sandbox(case);
        let needs = self.needs(case);
        let grants: Vec<Option<&Grant>> = needs.iter().map(|need| self.grant(need, case, leaves_sandbox)).collect();
        if let Some(grants) =
            grants.iter().copied().collect::<Option<Vec<&Grant>>>().filter(|grants| !grants.is_empty())
        {
            let mut rules: Vec<String> = grants.iter().map(|grant| grant.rule.text.clone()).collect();
            rules.dedup();
            let mut ruling = self.ruling(Verdict::Allow, format!("the rule {} allows it", rules.join(" and ")), rules);
            let has_rule =
                |command: &Simple| self.is_free(command) || self.grant(&Need::Command(command), case, true).is_some();
            let may_leave = grants.iter().all(|grant| grant.outside_sandbox)
                && (leaves_sandbox || case.script.commands.iter().all(has_rule));
            if may_leave && self.sandbox_mode == SandboxMode::Auto {
                ruling.confinement = Confinement::Free;
            }
            if ruling.confinement == Confinement::Free || !self.is_reading(case) {
                return Decision::Made(ruling);
            }
        }
        if self.is_reading(case) {
            return Decision::Made(self.reading());
        }
        let in_workspace = |path: &Path| self.places.is_in_workspace(path);
        let allow = |reason: &str| Decision::Made(self.ruling(Verdict::Allow, reason.to_owned(), Vec::new()));
        let unmet = needs.iter().zip(grants).filter(|(_, grant)| grant.is_none()).map(|(need, _)| need);
        let needs = if leaves_sandbox { ApprovalLevel::Unconfined } else { ApprovalLevel::Ordinary };
        let ask = |reason: &str| Ruling {
            needs,
            offers_all_commands: matches!(case.access, Access::Command { .. })
                && !leaves_sandbox
                && self.sandbox_mode != SandboxMode::Off,
            ..self.ruling(Verdict::Ask, reason.to_owned(), self.offers(unmet.clone(), case).unwrap_or_default())
        };
        let reason = match case.access {
            Access::Internal => return allow("it touches only the agent's own state"),
            Access::Memory if !case.has_untrusted_text => {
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
                return Decision::Made(ask(case.obstacle.as_deref().unwrap_or("it asks to run outside the sandbox")));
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
            Access::Foreign { .. } if case.tool.starts_with("mcp__") => "it uses an MCP server's tool",
            Access::Foreign { .. } => "it uses another program's tool",
        };
        match self.mode {
            ApprovalMode::AutoAllow => allow("the approval mode is auto_allow"),
            ApprovalMode::Llm => Decision::ForJudge(ask(reason)),
            _ => Decision::Made(ask(reason)),
        }
    }

    /// Seen or sandboxed: what a person approves runs as it is, unless the sandbox is always on.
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

    /// Whether it is a line of reading commands, and there is a sandbox to hold it to that.
    pub fn is_reading(&self, case: &Case<'_>) -> bool {
        case.is_reading && self.lets_reading_commands_pass()
    }

    fn lets_reading_commands_pass(&self) -> bool {
        self.has_sandbox && self.sandbox_mode != SandboxMode::Off && !self.ask_for_reads
    }

    fn reading(&self) -> Ruling {
        let reason = "it only reads, inside the workspace".to_owned();
        Ruling { confinement: Confinement::ReadOnly, ..self.ruling(Verdict::Allow, reason, Vec::new()) }
    }

    pub fn leaves_sandbox(&self, case: &Case<'_>) -> bool {
        self.sandbox_mode != SandboxMode::Off
            && match case.access {
                Access::Write(path) => !self.sandbox.lets_write(path),
                Access::Command { asked, .. } => *asked == Confinement::Free || case.obstacle.is_some(),
                Access::Desktop(_) => true,
                _ => false,
            }
    }

    fn refusal(&self, case: &Case<'_>) -> Option<(String, Vec<String>)> {
        if let Some(why) = &case.found.deny {
            return Some((format!("{why}, which is blocked in every mode"), Vec::new()));
        }
        if let Some(rule) = self.deny.iter().find(|rule| self.is_denied_by(rule, case)) {
            return Some((format!("the rule {} denies it", rule.text), vec![rule.text.clone()]));
        }
        let is_always = self.sandbox_mode == SandboxMode::Always;
        let reason = match (self.mode, case.access) {
            (ApprovalMode::AutoDeny, _) => "the approval mode is auto_deny",
            (_, access) if access.only_reads() || *access == Access::Internal || self.is_reading(case) => return None,
            (ApprovalMode::Plan, _) => "the approval mode is plan, which only reads; describe the change instead",
            _ if is_always && let Some(why) = &case.obstacle => &format!("sandbox.mode is always, and {why}"),
            (_, Access::Write(_)) if is_always && self.leaves_sandbox(case) => {
                "that path is outside the workspace, and sandbox.mode is always; a relative path stays inside"
            }
            _ if is_always && self.leaves_sandbox(case) => "sandbox.mode is always, and it would leave the sandbox",
            _ => return None,
        };
        Some((reason.to_owned(), Vec::new()))
    }

    pub fn is_denied_by(&self, rule: &Rule, case: &Case<'_>) -> bool {
        // What may not be read may not be edited or copied either, since that would show it.
        let names = |(path, touch): &(PathBuf, Touch)| {
            [Touch::Read, *touch].into_iter().any(|touch| rules::denies_path(rule, path, touch, self.places))
        };
        let redirects = || case.script.commands.iter().flat_map(|command| self.written_by(command)).next().is_some();
        rules::names_tool(rule, case.tool)
            || case.found.named.iter().any(names)
            || matches!(case.access, Access::Web { host: Some(host), .. } | Access::Host { host, .. } if rules::names_host(rule, host) || rules::names_network_host(rule, host))
            || case.script.commands.iter().any(|command| rules::denies_command(rule, command))
            || (rules::names_tool(rule, "write_file") && redirects())
    }

    fn insistence(&self, case: &Case<'_>) -> Option<String> {
        let is_safe_to_delete = self.mode == ApprovalMode::AutoAllow && (case.is_covered || case.losses().is_empty());
        let has_command_denials =
            self.deny.iter().any(|rule| matches!(rule.subject, crate::config::Subject::Command { .. }));
        let reason = match &case.found.ask {
            Some(why) => why,
            None if matches!(case.access, Access::Web { is_private: true, .. }) && !self.allow_private => {
                "it is a private address, and tool.web_fetch.allow_private is off"
            }
            None if case.script.is_broken => "it cannot be parsed as a shell line",
            None if !case.found.deletes.is_empty() && !is_safe_to_delete => RECURSIVE_DELETE,
            None if let Some(path) = &case.uncovered => {
                let name = path.strip_prefix(&self.places.workspace).unwrap_or(path).display();
                &format!("it destroys {name}, which undo could not bring back")
            }
            None if case.script.is_opaque && has_command_denials => {
                "it hides what it runs, so the deny rules cannot be checked"
            }
            None => return None,
        };
        Some(reason.to_owned())
    }

    /// The files that a command's redirects write. `None` is one that cannot be known.
    fn written_by(&self, command: &Simple) -> Vec<Option<PathBuf>> {
        let files = command.redirects.iter().filter(|redirect| redirect.writes).map(|redirect| &redirect.target);
        let files = files.filter(|target| !["/dev/null", "/dev/stdout", "/dev/stderr"].contains(&&*target.text));
        files
            .flat_map(|target| {
                command.folders.iter().map(|folder| {
                    Some(
                        self.places
                            .resolve(&target.text, folder.as_ref().filter(|_| target.is_known && !target.is_pattern)?),
                    )
                })
            })
            .collect()
    }

    fn needs<'c>(&self, case: &'c Case<'_>) -> Vec<Need<'c>> {
        match case.access {
            Access::Read(path) => vec![Need::File(path.clone(), Touch::Read)],
            Access::Write(path) => vec![Need::File(path.clone(), Touch::Write)],
            Access::Web { host: Some(host), .. } => vec![Need::Host(host)],
            Access::Host { host, is_private } => vec![Need::Network(host, *is_private)],
            Access::Command { .. } if !case.script.is_opaque => {
                let is_accepted =
                    |path: &PathBuf| self.mode == ApprovalMode::AcceptEdits && self.places.is_in_workspace(path);
                let written = case
                    .script
                    .commands
                    .iter()
                    .flat_map(|command| self.written_by(command))
                    .filter(|path| !path.as_ref().is_some_and(is_accepted));
                // In the sandbox, `cargo test | tail` needs no rule for `tail`.
                let is_sandboxed = self.lets_reading_commands_pass() && !self.leaves_sandbox(case);
                let only_reads = |command: &Simple| is_sandboxed && reading::is_reading_command(command, self.places);
                let commands = case
                    .script
                    .commands
                    .iter()
                    .filter(|command| !self.is_free(command) && !only_reads(command))
                    .map(Need::Command);
                let needs: Vec<Need<'_>> = commands
                    .chain(written.map(|path| path.map_or(Need::Tool, |path| Need::File(path, Touch::Write))))
                    .collect();
                if needs.is_empty() { vec![Need::Tool] } else { needs }
            }
            _ => vec![Need::Tool],
        }
    }

    /// A harmless wrapper, a `cd` within the workspace, or a bare redirect needs no rule of its own.
    fn is_free(&self, command: &Simple) -> bool {
        let stays_inside = || match &command.words[..] {
            [cd, target] if cd.text == "cd" && target.is_known && !target.is_pattern && target.text != "-" => {
                command.folders.iter().all(|from| {
                    from.as_ref()
                        .is_some_and(|from| self.places.is_in_workspace(&self.places.resolve(&target.text, from)))
                })
            }
            words => words.is_empty(),
        };
        command.is_harmless_wrapper || (command.assignments.is_empty() && stays_inside())
    }

    fn grant(&self, need: &Need<'_>, case: &Case<'_>, leaves_sandbox: bool) -> Option<&Grant> {
        let cwd = if let Access::Command { cwd, .. } = case.access { Some(cwd) } else { None };
        let usable = self.allow.iter().filter(|grant| {
            (grant.outside_sandbox || !leaves_sandbox)
                && (cwd.is_none() || grant.only_in.is_none() || grant.only_in.as_ref() == cwd)
        });
        let speaks = |grant: &&Grant| {
            // A private address needs a rule that names it.
            (rules::names_tool(&grant.rule, case.tool) && !matches!(need, Need::Network(_, true)))
                || match need {
                    Need::Command(command) => rules::allows_command(&grant.rule, command),
                    Need::File(path, touch) => {
                        rules::names_path(&grant.rule, path, *touch, self.places)
                            || (cwd.is_some() && rules::names_tool(&grant.rule, "write_file"))
                    }
                    Need::Host(host) => rules::names_host(&grant.rule, host),
                    Need::Network(host, _) => rules::names_network_host(&grant.rule, host),
                    Need::Tool => false,
                }
        };
        usable.filter(speaks).max_by_key(|grant| grant.outside_sandbox)
    }

    fn offers<'n>(&self, unmet: impl Iterator<Item = &'n Need<'n>>, case: &Case<'_>) -> Option<Vec<String>> {
        let mut offers = Vec::new();
        for need in unmet {
            let offer = match need {
                Need::Command(command) => rules::offer_for_command(command)?,
                Need::File(path, touch) => rules::offer_for_path(path, *touch, self.places),
                Need::Host(host) => format!("web_fetch({host})"),
                Need::Network(host, _) => format!("network({host})"),
                Need::Tool => (!matches!(case.access, Access::Command { .. })).then(|| case.tool.to_owned())?,
            };
            offers.extend((!offers.contains(&offer)).then_some(offer));
        }
        Some(offers)
    }
}
