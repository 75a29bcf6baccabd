//! Reads stored JSON by its version first, since a newer kongming may have changed the rest.

use serde::de::DeserializeOwned;
use serde_json::Value;

#[derive(Debug, thiserror::Error)]
pub enum Unreadable {
    #[error("has format version {0}, which is newer than this kongming")]
    Newer(u64),
    #[error("is damaged: {0}")]
    Damaged(#[from] serde_json::Error),
}

/// `key` is the field that holds the version.
pub fn versioned<T: DeserializeOwned>(json: &[u8], key: &str, known: u32) -> Result<T, Unreadable> {
    let value: Value = serde_json::from_slice(json)?;
    match value[key].as_u64() {
        Some(version) if version > known.into() => Err(Unreadable::Newer(version)),
        _ => Ok(serde_json::from_value(value)?),
    }
}
