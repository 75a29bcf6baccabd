//! Makes ids that have to be unique, but need not be secret.

/// Returns an id such as `run-03f9c2a17b5e`.
pub fn random_id(kind: &str) -> String {
    format!("{kind}-{:012x}", fastrand::u64(..1 << 48))
}
