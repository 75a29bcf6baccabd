//! Calls on the user's own programs: their editor, clipboard and browser, and their shell's job control.

use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, Stdio};

/// Opens `file` in `editor`, a shell word list such as `code --wait`, and waits for it.
pub async fn edit(editor: &str, file: &Path, hidden: &[String]) -> io::Result<()> {
    let mut command = tokio::process::Command::new("/bin/sh");
    command.args(["-c", &format!("{editor} \"$1\""), "editor"]).arg(file);
    for name in hidden {
        command.env_remove(name);
    }
    let status = command.status().await?;
    if status.success() { Ok(()) } else { Err(io::Error::other(format!("{editor}: {status}"))) }
}

/// Hands the text to the first clipboard program that takes it.
pub fn copy(text: &str) {
    // Each program is tried only if the variable beside it is set.
    let programs: [(&str, &[&str]); 5] = [
        ("PATH", &["pbcopy"]),
        ("WAYLAND_DISPLAY", &["wl-copy"]),
        ("DISPLAY", &["xclip", "-selection", "clipboard"]),
        ("DISPLAY", &["xsel", "--clipboard", "--input"]),
        ("TMUX", &["tmux", "load-buffer", "-w", "-"]),
    ];
    for (variable, argv) in programs {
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
    let is_written = child.stdin.take().is_some_and(|mut stdin| stdin.write_all(text.as_bytes()).is_ok());
    Ok(child.wait()?.success() && is_written)
}

/// Stops as Ctrl-Z would, and returns when the shell continues us.
pub fn suspend() {
    let _ = rustix::process::kill_current_process_group(rustix::process::Signal::TSTP);
}

/// Opens a page with `$BROWSER`, else with the system's opener. It is not waited for.
pub fn browse(url: &str, browser: Option<&str>, hidden: &[String]) {
    let browser = browser.unwrap_or(if cfg!(target_os = "macos") { "open" } else { "xdg-open" });
    let mut command = tokio::process::Command::new("/bin/sh");
    command.args(["-c", &format!("{browser} \"$1\""), "browser", url]);
    for name in hidden {
        command.env_remove(name);
    }
    let _ = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
}

/// Starts a program that goes on after we have ended, and that a closing terminal does not reach.
pub fn detach(command: &mut Command) -> io::Result<()> {
    std::os::unix::process::CommandExt::process_group(command, 0).spawn().map(drop)
}

/// Reads the clipboard's picture as PNG, with the first program that gives one.
pub async fn clipboard_picture() -> Option<Vec<u8>> {
    const TIMEOUT: std::time::Duration = std::time::Duration::from_secs(5);
    const PNG_SIGNATURE: &[u8] = b"\x89PNG";
    let of_macos = r"osascript -e 'the clipboard as «class PNGf»' | sed 's/^«data PNGf//; s/»$//' | xxd -r -p";
    // Each program is tried only if the variable beside it is set.
    let programs: [(&str, &[&str]); 3] = [
        ("WAYLAND_DISPLAY", &["wl-paste", "--type", "image/png"]),
        ("DISPLAY", &["xclip", "-selection", "clipboard", "-target", "image/png", "-out"]),
        (if cfg!(target_os = "macos") { "PATH" } else { "" }, &["/bin/sh", "-c", of_macos]),
    ];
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
