//! Calls on the user's own programs: their editor, clipboard and browser.

use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use crate::system::platform;

/// Opens `file` in `editor`, a shell word list such as `code --wait`, and waits for it.
pub async fn edit(editor: &str, file: &Path, hidden: &[String]) -> io::Result<()> {
    let mut command = tokio::process::Command::from(platform::command_with_argument(editor, file.as_os_str()));
    for name in hidden {
        command.env_remove(name);
    }
    let status = command.status().await?;
    if status.success() { Ok(()) } else { Err(io::Error::other(format!("{editor}: {status}"))) }
}

/// Hands the text to the first clipboard program that takes it.
pub fn copy(text: &str) {
    for (variable, argv) in platform::CLIPBOARD_WRITERS {
        if std::env::var_os(variable).is_some() && pipe_into(argv, text).unwrap_or(false) {
            return;
        }
    }
}

/// Returns whether the program took all of the text and succeeded.
fn pipe_into(argv: &[&str], text: &str) -> io::Result<bool> {
    let mut command = Command::new(argv[0]);
    command.args(&argv[1..]).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    let mut child = command.spawn()?;
    let is_written =
        child.stdin.take().is_some_and(|mut stdin| stdin.write_all(&platform::clipboard_bytes(text)).is_ok());
    Ok(child.wait()?.success() && is_written)
}

/// Opens a page with `$BROWSER`, else with the system's opener. It is not waited for.
pub fn browse(url: &str, browser: Option<&str>, hidden: &[String]) {
    let command = platform::command_with_argument(browser.unwrap_or(platform::DEFAULT_BROWSER), url.as_ref());
    let mut command = tokio::process::Command::from(command);
    for name in hidden {
        command.env_remove(name);
    }
    let _ = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
}

/// Reads the clipboard's picture as PNG, with the first program that gives one.
pub async fn clipboard_picture() -> Option<Vec<u8>> {
    const TIMEOUT: std::time::Duration = std::time::Duration::from_secs(5);
    const PNG_SIGNATURE: &[u8] = b"\x89PNG";
    let programs = platform::CLIPBOARD_PICTURE_READERS;
    for (_, argv) in programs.into_iter().filter(|(variable, _)| std::env::var_os(variable).is_some()) {
        let mut command = tokio::process::Command::new(argv[0]);
        command.args(&argv[1..]).stdin(Stdio::null()).kill_on_drop(true);
        if let Ok(Ok(output)) = tokio::time::timeout(TIMEOUT, command.output()).await
            && output.stdout.starts_with(PNG_SIGNATURE)
        {
            return Some(output.stdout);
        }
    }
    None
}
