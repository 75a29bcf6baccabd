//! Writing to stdout and stderr without the panic of `println!` on a closed pipe.

use std::io::{self, Write};

use crate::system::text::sanitize;

/// Writes exactly `text` to stdout.
pub fn write(text: &str) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush())
}

/// A line of stdout for people.
pub fn line(text: &str) -> io::Result<()> {
    write(&format!("{}\n", sanitize(text)))
}

pub fn json(value: &impl serde::Serialize) -> io::Result<()> {
    write(&format!("{}\n", serde_json::to_string(value)?))
}

/// Text on stderr. If that is gone, there is nobody left to tell.
pub fn write_stderr(text: &str) {
    let _ = io::stderr().write_all(sanitize(text).as_bytes());
}

pub fn note(text: &str) {
    write_stderr(&format!("{text}\n"));
}

pub fn warn(text: &str) {
    note(&format!("kongming: warning: {text}"));
}
