//! Telling texts apart: a digest, and a diff.

use std::time::Duration;

use sha2::{Digest, Sha256};

/// Past this the diff is still right, but may not be the shortest.
const DIFF_DEADLINE: Duration = Duration::from_millis(500);

/// Returns the digest in hexadecimal.
pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex(&Sha256::digest(bytes))
}

pub fn hex(bytes: &[u8]) -> String {
    const DIGITS: &[u8; 16] = b"0123456789abcdef";
    let mut text = String::with_capacity(2 * bytes.len());
    for byte in bytes {
        text.push(DIGITS[usize::from(byte >> 4)].into());
        text.push(DIGITS[usize::from(byte & 15)].into());
    }
    text
}

/// Hunks with no file header. Line endings are not compared.
pub fn unified_diff(before: &str, after: &str) -> String {
    let (before, after) = (before.replace("\r\n", "\n"), after.replace("\r\n", "\n"));
    similar::TextDiff::configure()
        .timeout(DIFF_DEADLINE)
        .diff_lines(&before, &after)
        .unified_diff()
        .missing_newline_hint(false)
        .to_string()
}
