//! Finds and starts the shell, and the user's other programs.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::sync::LazyLock;

use crate::system::platform::types::{Dialect, ShellCall};

const IS_MACOS: bool = cfg!(target_os = "macos");

/// Models write bash, whatever the user's own shell is.
static BASH: LazyLock<Option<PathBuf>> = LazyLock::new(|| which::which("bash").ok());

pub const DEFAULT_EDITOR: &str = "vi";
pub const DEFAULT_BROWSER: &str = if IS_MACOS { "open" } else { "xdg-open" };
/// Programs that put their input on the clipboard. Each is tried only if the variable beside it is set.
pub const CLIPBOARD_WRITERS: [(&str, &[&str]); 5] = [
    ("PATH", &["pbcopy"]),
    ("WAYLAND_DISPLAY", &["wl-copy"]),
    ("DISPLAY", &["xclip", "-selection", "clipboard"]),
    ("DISPLAY", &["xsel", "--clipboard", "--input"]),
    ("TMUX", &["tmux", "load-buffer", "-w", "-"]),
];
const MACOS_PICTURE: &str = r"osascript -e 'the clipboard as «class PNGf»' | sed 's/^«data PNGf//; s/»$//' | xxd -r -p";
/// Programs that print the clipboard's picture as PNG, likewise.
pub const CLIPBOARD_PICTURE_READERS: [(&str, &[&str]); 3] = [
    ("WAYLAND_DISPLAY", &["wl-paste", "--type", "image/png"]),
    ("DISPLAY", &["xclip", "-selection", "clipboard", "-target", "image/png", "-out"]),
    (if IS_MACOS { "PATH" } else { "" }, &["/bin/sh", "-c", MACOS_PICTURE]),
];

/// Text in the encoding that [`CLIPBOARD_WRITERS`] read.
pub fn clipboard_bytes(text: &str) -> Vec<u8> {
    text.into()
}

pub fn dialect() -> Dialect {
    Dialect::Bash
}

/// Whether commands run in `sh` for lack of bash, as on Alpine.
pub fn lacks_bash() -> bool {
    BASH.is_none()
}

pub fn shell_call(line: &str) -> io::Result<ShellCall> {
    let program = BASH.as_deref().unwrap_or(Path::new("/bin/sh"));
    // Cron and containers set no `SHELL`. Bash would then look the user up at every start, perhaps over the network.
    let shell = std::env::var_os("SHELL").is_none().then(|| ("SHELL", program.to_string_lossy().into_owned()));
    Ok(ShellCall { argv: vec![program.into(), "-c".into(), line.into()], variables: Vec::from_iter(shell) })
}

/// The command for the words of a [`ShellCall`].
pub fn shell_command(program: &OsStr, arguments: &[OsString]) -> Command {
    let mut command = Command::new(program);
    command.args(arguments);
    command
}

/// The command for a line of the user's in which `$1` stands for a file's name, which has no special character.
pub fn script_command(line: &str, name: &str) -> io::Result<Command> {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", line, "sh", name]);
    Ok(command)
}

/// The command for a program with its options, such as `code --wait`, and one more argument.
pub fn command_with_argument(words: &str, argument: &OsStr) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", &format!("{words} \"$1\""), "sh"]).arg(argument);
    command
}

/// What to start for a program that a setting names. `search` is the `PATH` that it gets, if that is not ours.
pub fn launcher_of(program: &str, _search: Option<&str>, _cwd: &Path) -> PathBuf {
    program.into()
}

/// The name of a program, from its path as a command has it.
pub fn program_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or_default()
}

/// The signal that ended a process, if one did.
pub fn signal_of(status: ExitStatus) -> Option<i32> {
    status.signal()
}

pub fn status_from_raw(status: i32) -> ExitStatus {
    ExitStatus::from_raw(status)
}

/// Stops as Ctrl-Z would, and returns when the shell continues us.
pub fn suspend() {
    let _ = rustix::process::kill_current_process_group(rustix::process::Signal::TSTP);
}
