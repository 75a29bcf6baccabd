//! Wording that several `kongming docs` commands share.

use crate::system::console;

pub fn print_lock_wait() {
    console::note("Waiting for another kongming that is changing the index.");
}

/// Formats a count with its noun, as in `1 file` and `2 files`.
pub fn pluralize(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
