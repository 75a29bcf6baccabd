//! The id of a session.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::system::text::random_id;

/// Safe to use as a file name.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(try_from = "String")]
pub struct SessionId(String);

impl SessionId {
    /// Leaves room for a suffix within the 255 bytes of a file name.
    const MAX_BYTES: usize = 200;

    pub fn random() -> Self {
        Self(random_id("cli"))
    }

    /// The start of the ids of scheduled runs.
    pub const SCHEDULED: &str = "cron-";

    pub fn scheduled() -> Self {
        Self(random_id(Self::SCHEDULED.trim_end_matches('-')))
    }

    pub fn of_child() -> Self {
        Self(random_id("sub"))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for SessionId {
    type Err = String;

    fn from_str(id: &str) -> Result<Self, String> {
        let plain = id.chars().all(|c| c.is_alphanumeric() || matches!(c, '.' | '_' | '-'));
        if plain && !id.is_empty() && !id.starts_with('.') && id.len() <= Self::MAX_BYTES {
            return Ok(Self(id.to_owned()));
        }
        Err(format!(
            "a session id is letters, digits, \".\", \"_\" and \"-\", does not start with a dot, and is at most {} bytes",
            Self::MAX_BYTES
        ))
    }
}

impl TryFrom<String> for SessionId {
    type Error = String;

    fn try_from(id: String) -> Result<Self, String> {
        id.parse()
    }
}

impl std::fmt::Display for SessionId {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(&self.0)
    }
}
