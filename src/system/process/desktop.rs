//! The person's own programs: their editor, their clipboard, their shell's job control.

use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, Stdio};

/// Opens `file` in `editor`, a shell word list such as `code --wait`, and waits for it.
pub async fn edit(editor: &str, file: &Path, hidden: &[String]) -> io::Result<()> {
    let mut command = tokio::process::Command::new("/bin/sh");
    command.args(["-c", &format!("{editor} \"$1\""), "editor"]).arg(file);
    hidden.iter().for_each(|name| _ = command.env_remove(name));
    let status = command.status().await?;
    if status.success() { Ok(()) } else { Err(io::Error::other(format!("{editor}: {status}"))) }
}

/// Hands the text to the first clipboard program that takes it.
pub fn copy(text: &str) {
    let programs: [(&str, &[&str]); 5] = [
        ("PATH", &["pbcopy"]),
        ("WAYLAND_DISPLAY", &["wl-copy"]),
        ("DISPLAY", &["xclip", "-selection", "clipboard"]),
        ("DISPLAY", &["xsel", "--clipboard", "--input"]),
        ("TMUX", &["tmux", "load-buffer", "-w", "-"]),
    ];
    let feed = |words: &[&str]| -> io::Result<bool> {
        let mut child = Command::new(words[0])
            .args(&words[1..])
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?;
        let fed = child.stdin.take().is_some_and(|mut stdin| stdin.write_all(text.as_bytes()).is_ok());
        Ok(child.wait()?.success() && fed)
    };
    programs
        .iter()
        .filter(|(needs, _)| std::env::var_os(needs).is_some())
        .any(|(_, words)| feed(words).unwrap_or(false));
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
    hidden.iter().for_each(|name| _ = command.env_remove(name));
    let _ = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
}

/// Starts a program that goes on after we have ended, and that a closing terminal does not reach.
pub fn detach(command: &mut Command) -> io::Result<()> {
    std::os::unix::process::CommandExt::process_group(command, 0).spawn().map(drop)
}
