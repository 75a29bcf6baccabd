//! The one check of a stored format's version. It comes before any other reading, since a newer kongming may have
//! changed the rest.

use std::fmt::Display;

use serde::de::DeserializeOwned;
use serde_json::Value;

#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("has format version {0}, which is newer than this kongming")]
pub struct NewerFormat(pub u64);

impl NewerFormat {
    /// The whole message for the user. `place` names the file or the server.
    pub fn explain(self, place: impl Display) -> String {
        format!("{place} {self}. It was left untouched; upgrade kongming to open it.")
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Unreadable {
    #[error(transparent)]
    Newer(#[from] NewerFormat),
    #[error("is damaged: {0}")]
    Damaged(#[from] serde_json::Error),
}

/// A record that names no version passes, because it is older than the first that did.
pub fn check_version(found: Option<u64>, known: impl Into<u64>) -> Result<(), NewerFormat> {
    match found {
        Some(version) if version > known.into() => Err(NewerFormat(version)),
        _ => Ok(()),
    }
}

/// Reads stored JSON. `key` is the field that holds the version.
pub fn versioned<T: DeserializeOwned>(json: &[u8], key: &str, known: u32) -> Result<T, Unreadable> {
    let value: Value = serde_json::from_slice(json)?;
    check_version(value[key].as_u64(), known)?;
    Ok(serde_json::from_value(value)?)
}
