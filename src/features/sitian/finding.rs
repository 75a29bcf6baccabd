//! One fact that a scan finds in a source.

use serde::{Deserialize, Serialize};

use crate::system::text::sha256;

/// The variants are ordered from the most urgent to the least.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    Conflict,
    FailedTask,
    FailingTest,
    Question,
    Stopped,
    Plan,
    Uncommitted,
    Unpushed,
    /// Something was worked on. It asks for nothing.
    #[default]
    Activity,
}

impl Cause {
    pub fn name(self) -> String {
        serde_json::json!(self).as_str().unwrap_or_default().to_owned()
    }

    pub fn is_blocking(self) -> bool {
        self <= Self::Stopped
    }

    pub fn priority(self) -> &'static str {
        match self {
            Self::Conflict | Self::FailedTask | Self::FailingTest => "high",
            Self::Question | Self::Stopped | Self::Plan => "medium",
            Self::Uncommitted | Self::Unpushed | Self::Activity => "low",
        }
    }
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Finding {
    pub cause: Cause,
    /// Where to look: a repository, a file or a session. With the cause, it makes the id.
    pub place: String,
    pub project: String,
    pub subject: String,
    pub evidence: Vec<String>,
    pub thread_id: Option<String>,
    /// This is 0 when the source gives no time.
    pub at_ms: u64,
}

impl Finding {
    pub fn id(&self) -> String {
        format!("w-{}", &sha256(format!("{} {}", self.cause.name(), self.place))[..8])
    }

    /// Ignores the time, so that a file that was only touched does not count as a change.
    pub fn has_same_content(&self, other: &Self) -> bool {
        (self.cause, &self.place, &self.subject, &self.evidence)
            == (other.cause, &other.place, &other.subject, &other.evidence)
    }
}

/// Lists the first three names and counts the rest, as in `a, b, c +4`.
pub fn abbreviate_list(names: &[String]) -> String {
    match names.split_at_checked(3) {
        Some((first, rest)) if !rest.is_empty() => format!("{} +{}", first.join(", "), rest.len()),
        _ => names.join(", "),
    }
}
