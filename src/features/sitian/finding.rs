//! One fact that a source shows, and the cleaning of the text that it quotes.

use serde::{Deserialize, Serialize};

use crate::system::text::{Redactor, headline, sanitize, sha256};

const EVIDENCE_LINES: usize = 20;

/// Most urgent first.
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
    /// 0 when the source does not say.
    pub at_ms: u64,
}

impl Finding {
    pub fn id(&self) -> String {
        format!("w-{}", &sha256(format!("{} {}", self.cause.name(), self.place))[..8])
    }

    /// A file that was only touched is no news.
    pub fn says_the_same(&self, other: &Self) -> bool {
        (self.cause, &self.place, &self.subject, &self.evidence)
            == (other.cause, &other.place, &other.subject, &other.evidence)
    }
}

/// Makes other programs' text safe to store and show.
pub struct Quoter {
    pub redactor: Redactor,
    pub chars: usize,
}

impl Quoter {
    /// Redacts before it cuts, so that no half of a key is left.
    pub fn line(&self, text: &str) -> String {
        headline(&self.redactor.redact(sanitize(text)), self.chars)
    }

    pub fn lines(&self, lines: &[String]) -> Vec<String> {
        let more = lines.len().checked_sub(EVIDENCE_LINES + 1).map(|beyond| format!("… +{}", beyond + 1));
        lines.iter().take(EVIDENCE_LINES).map(|line| self.line(line)).chain(more).collect()
    }
}

/// `a, b, c +4`
pub fn some_of(names: &[String]) -> String {
    match names.split_at_checked(3) {
        Some((first, rest)) if !rest.is_empty() => format!("{} +{}", first.join(", "), rest.len()),
        _ => names.join(", "),
    }
}
