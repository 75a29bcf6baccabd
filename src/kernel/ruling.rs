//! The gate's decision on a tool call.

use super::{Confinement, Spend};
use crate::system::text::choices;

#[derive(Clone, Debug, PartialEq)]
pub struct Ruling {
    pub verdict: Verdict,
    pub reason: String,
    /// The rules that decided. For `Ask`, these are the rules that would allow the call, and there may be none.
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
        self.verdict = Verdict::Deny;
        self.reason = reason;
        self.rules = Vec::new();
    }
}

/// The tool name that a command's connection to a host has in rules, questions and the audit log.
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
