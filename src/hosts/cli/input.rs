//! Reads the user's answers to the questions of `kongming init`.

use std::io::{self, IsTerminal};

/// Returns `None` at the end of input.
pub(super) fn read_line() -> io::Result<Option<String>> {
    io::stdin().lines().next().transpose().map(|line| line.map(|line| line.trim().to_owned()))
}

/// Returns `None` if nothing was typed.
pub(super) fn read_secret(prompt: &str) -> io::Result<Option<String>> {
    let typed =
        if io::stdin().is_terminal() { rpassword::prompt_password(prompt)? } else { read_line()?.unwrap_or_default() };
    Ok(Some(typed.trim().to_owned()).filter(|key| !key.is_empty()))
}
