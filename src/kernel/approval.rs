//! The contract of the gate that every tool call passes.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use serde_json::Value;

use super::{History, SessionId, Spend};
use crate::system::process::OffLimits;
use crate::system::text::choices;

/// What a call would touch. Paths are absolute, with symlinks resolved.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Access {
    Read(PathBuf),
    Write(PathBuf),
    /// `asked` is how the model wants it to run.
    Command {
        line: String,
        cwd: PathBuf,
        asked: Confinement,
    },
    /// Text for a running command, which may well be a shell.
    Input(String),
    /// A page, or a search if there is no host. `is_private` is what the address itself shows.
    Web {
        host: Option<String>,
        is_private: bool,
    },
    /// A host that a sandboxed command connects to.
    Host {
        host: String,
        is_private: bool,
    },
    /// Whatever another program's tool does. `reads_only` is that program's own word.
    Foreign {
        reads_only: bool,
    },
    /// It looks at the desktop.
    Screen,
    /// It uses the mouse or the keyboard, and types this text, perhaps into a shell.
    Desktop(String),
    /// It starts other agents, whose own calls come to the gate.
    Delegate,
    /// It changes what later sessions are told.
    Memory,
    /// It sets up work that runs unattended.
    Schedule,
    /// Nothing outside the agent's own state.
    Internal,
}

impl Access {
    /// Whether the call itself changes nothing.
    pub fn only_reads(&self) -> bool {
        matches!(
            self,
            Self::Read(_) | Self::Screen | Self::Delegate | Self::Web { .. } | Self::Foreign { reads_only: true }
        )
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Confinement {
    /// In a sandbox with nothing to write to, and no network.
    ReadOnly,
    Sandboxed,
    Free,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Intent {
    pub access: Access,
    /// What a person needs to recognise the call: the path, the pattern, the whole command.
    pub summary: String,
}

/// A tool call that waits for approval.
#[derive(Clone, Copy)]
pub struct ApprovalRequest<'a> {
    pub tool: &'a str,
    pub access: &'a Access,
    pub arguments: &'a Value,
    pub session_id: &'a SessionId,
    /// For what the person asked. No permission ever comes from it.
    pub history: &'a History,
    /// Allow rules that a trusted skill has brought for this run.
    pub grants: &'a [String],
}

#[derive(Clone, Debug, PartialEq)]
pub struct Ruling {
    pub verdict: Verdict,
    pub reason: String,
    /// The rules that decided, or for `Ask` those that would let it pass. None would, if it is empty.
    pub rules: Vec<String>,
    pub needs: ApprovalLevel,
    /// Whether the person may answer by letting all commands run in the sandbox.
    pub offers_all_commands: bool,
    /// How the call runs, if it does.
    pub confinement: Confinement,
    /// What a judging model cost.
    pub spend: Option<Spend>,
}

impl Ruling {
    pub fn refuse(&mut self, reason: String) {
        (self.verdict, self.reason, self.rules) = (Verdict::Deny, reason, Vec::new());
    }
}

/// The name under which a host stands in rules, questions and the audit log.
pub const NETWORK: &str = "network";

/// The rule that lets every ordinary command run in the sandbox.
pub const ALL_COMMANDS: &str = "run_shell";

choices!(
    /// From the most lenient to the strictest.
    #[derive(PartialOrd, Ord)]
    Verdict { Allow = "allow", Ask = "ask", Deny = "deny" }
);

choices!(
    /// What it takes to let a call pass.
    ApprovalLevel {
        /// A mode or a rule can.
        Ordinary = "ordinary",
        /// It would leave the sandbox: a person, or a rule that they saved for that.
        Unconfined = "unconfined",
        /// DangerGuard insists on a person, every time.
        Person = "person",
    }
);

choices!(
    /// How long an answer holds.
    Scope { Thread = "thread", Project = "project" }
);

/// Says which files are secret. It takes a resolved path.
pub type SecretFilter = Arc<dyn Fn(&Path) -> bool + Send + Sync>;

#[async_trait]
pub trait Approval: Send + Sync {
    async fn decide(&self, request: ApprovalRequest<'_>) -> Ruling;

    /// Saves the rules that a ruling offered, which had these `needs`. An `Err` is text for the person.
    fn remember(
        &self,
        request: ApprovalRequest<'_>,
        rules: &[String],
        scope: Scope,
        needs: ApprovalLevel,
    ) -> Result<(), String>;

    /// The last word on an allowed call that may change something. An `Err` says why it must not run after all.
    fn before_running(&self, _access: &Access) -> Result<(), String> {
        Ok(())
    }

    /// Whether deciding may cost a call to a model.
    fn has_judge(&self) -> bool;

    /// Whether a deny rule names it.
    fn forbids(&self, tool: &str, access: &Access, session_id: &SessionId) -> bool;

    fn secret_filter(&self, session_id: &SessionId) -> SecretFilter;

    /// What a sandboxed command of this session cannot open. An `Err` says why it cannot be sandboxed.
    async fn off_limits(&self, session_id: &SessionId) -> Result<OffLimits, String>;
}
