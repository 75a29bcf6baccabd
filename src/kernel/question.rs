//! The questions that a run puts to the user, and their replies.

use serde::{Deserialize, Serialize};

use super::{ALL_COMMANDS, ApprovalLevel, Ruling, Scope};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "QuestionBody"))]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Question {
    /// `rules` is what answering "always" would save; it cannot be answered so if there are none.
    Approval {
        call_id: String,
        tool: String,
        summary: String,
        diff: Option<String>,
        reason: String,
        needs: ApprovalLevel,
        rules: Vec<String>,
        /// Whether it can be answered with [`Reply::AllCommands`].
        #[serde(default)]
        offers_all_commands: bool,
        /// The sub-agent that wants to make the call, if it is not the main agent.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        child: Option<ChildName>,
    },
    Choice {
        prompt: String,
        options: Vec<String>,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ChildName {
    pub id: u64,
    pub name: String,
}

impl std::fmt::Display for ChildName {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "#{} {}", self.id, self.name)
    }
}

impl Question {
    /// Whether the reply is one that this question offers.
    pub fn takes(&self, reply: &Reply) -> bool {
        match reply {
            Reply::No { .. } => true,
            Reply::Yes => matches!(self, Self::Approval { .. }),
            Reply::Text(_) => matches!(self, Self::Choice { .. }),
            Reply::Always(_) => !self.rules().is_empty(),
            Reply::AllCommands(scope) => *scope == Scope::Thread && self.offers_all_commands(),
            Reply::Nobody => false,
        }
    }

    pub(super) fn approval(call_id: &str, tool: &str, summary: &str, diff: Option<String>, ruling: &Ruling) -> Self {
        Self::Approval {
            call_id: call_id.to_owned(),
            tool: tool.to_owned(),
            summary: summary.to_owned(),
            diff,
            reason: ruling.reason.clone(),
            needs: ruling.needs,
            rules: ruling.rules.clone(),
            offers_all_commands: ruling.offers_all_commands,
            child: None,
        }
    }

    pub fn offers_all_commands(&self) -> bool {
        matches!(self, Self::Approval { offers_all_commands: true, .. })
    }

    /// The rules that this reply saves, and for how long.
    pub fn saved_by(&self, reply: &Reply) -> Option<(Vec<String>, Scope)> {
        match reply {
            Reply::Always(scope) if !self.rules().is_empty() => Some((self.rules().to_vec(), *scope)),
            Reply::AllCommands(scope) if self.offers_all_commands() => Some((vec![ALL_COMMANDS.to_owned()], *scope)),
            _ => None,
        }
    }

    pub fn rules(&self) -> &[String] {
        if let Self::Approval { rules, .. } = self { rules } else { &[] }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Reply {
    Yes,
    Always(Scope),
    /// This command and every later ordinary one run in the sandbox, unasked.
    AllCommands(Scope),
    No {
        note: Option<String>,
    },
    /// An option of a choice, or the person's own words.
    Text(String),
    /// There is no person to ask.
    #[cfg_attr(test, schemars(skip))]
    Nobody,
}
