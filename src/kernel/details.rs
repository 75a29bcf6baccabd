//! What a tool call did, as typed values. The text of a result is for the model; hosts, hooks and features read
//! these details and never that text. These types are a stored format.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::ToolKind;
use crate::system::text::{choices, clip};

/// The log keeps this much of a diff or a summary.
const MAX_STORED_BYTES: usize = 64 << 10;

/// A tool fills in what it knows, and the Runner adds the kind, summary, path and duration.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Details {
    pub kind: ToolKind,
    /// What a person needs to recognise the call, such as its path or its command.
    pub summary: String,
    pub duration_ms: u64,
    /// The file or folder that the call read or wrote.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// The change to that file, as a unified diff without a header.
    pub diff: Option<String>,
    /// How the command ended, if one ran.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit: Option<Exit>,
    /// Whether that command printed nothing.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub printed_nothing: bool,
    /// Why the call did not run, if it was stopped before it started.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refusal: Option<Refusal>,
    /// The plan that the call showed the user.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plan: Option<Vec<PlanStep>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub report: Option<Report>,
}

impl Details {
    /// What to show a person of a result whose text, which was written for the model, is `text`.
    pub fn text_for_user<'a>(&'a self, text: &'a str) -> &'a str {
        match (&self.refusal, &self.report) {
            (Some(refusal), _) => &refusal.reason,
            (None, Some(report)) => &report.markdown,
            (None, None) => text,
        }
    }

    /// The details as the log keeps them. A diff is cut between two lines, and its last line says so.
    pub(super) fn for_log(&self) -> Self {
        let diff = self.diff.as_ref().map(|diff| {
            if diff.len() <= MAX_STORED_BYTES {
                return diff.clone();
            }
            let kept = clip(diff, MAX_STORED_BYTES).rsplit_once('\n').map_or("", |(lines, _)| lines);
            format!("{kept}\n … (the rest of this diff was not kept)\n")
        });
        Self { diff, summary: clip(&self.summary, MAX_STORED_BYTES).to_owned(), ..self.clone() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Exit {
    Code(i32),
    Signal(i32),
    TimedOut,
    /// The user, or kongming itself, ended it.
    Stopped,
}

choices!(
    /// Why kongming itself runs a command.
    #[derive(Default)]
    CheckPurpose {
        /// The user typed it, to see its output.
        #[default]
        User = "user",
        /// It checks the workspace.
        Check = "check",
        /// It runs in a scratch copy, on files as they were earlier.
        Copy = "copy",
    }
);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Refusal {
    pub by: Decider,
    pub reason: String,
    /// What the user wrote as they refused.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Decider {
    Gate,
    Person,
    /// The gate wanted to ask the user, and nobody was there.
    Nobody,
}

/// A result that people and programs get in another form than the model does.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "ToolReport"))]
pub struct Report {
    pub markdown: String,
    /// Facts whose shape the tool documents.
    pub data: Value,
}

choices!(StepState { Pending = "pending" | "todo", Active = "active" | "in_progress" | "doing", Done = "done" | "completed" });

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct PlanStep {
    pub text: String,
    pub state: StepState,
}
