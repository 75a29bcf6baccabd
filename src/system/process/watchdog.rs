//! Ends our commands when we end, even by `kill -9`.
//!
//! A small shell process holds the other end of a pipe and acts when the pipe closes. It finds
//! descendants by process group, and those that left their group by a mark in their environment.

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{LazyLock, Mutex, PoisonError};

/// The variable that marks our commands. Its name is random, so that a nested kongming keeps its parent's mark too.
static MARK: LazyLock<String> = LazyLock::new(|| format!("KONGMING_OWNER_{:016X}", fastrand::u64(..)));

static WATCHDOG: Mutex<Option<Child>> = Mutex::new(None);

/// Marks a command as ours, and gives it a number and a session of its own. Such a session has no terminal,
/// so a password prompt fails at once.
pub fn adopt(command: &mut tokio::process::Command) -> io::Result<u32> {
    let (number, mark) = new_mark()?;
    command.envs([mark]);
    in_own_session(command);
    Ok(number)
}

/// Returns a new command's number, and the variable that marks its processes.
pub fn new_mark() -> io::Result<(u32, (&'static str, String))> {
    static NUMBER: AtomicU32 = AtomicU32::new(1);
    ensure_running()?;
    let number = NUMBER.fetch_add(1, Ordering::Relaxed);
    Ok((number, (&MARK, format!("{number}."))))
}

pub fn in_own_session(command: &mut tokio::process::Command) {
    // SAFETY: `setsid` is one system call, which is safe between fork and exec.
    unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
}

/// The command to which a process with this environment belongs, if it is one of ours.
pub fn command_number(environment: &[u8]) -> Option<u32> {
    let value = environment.split(|&byte| byte == 0).find_map(|variable| variable.strip_prefix(MARK.as_bytes()))?;
    str::from_utf8(value).ok()?.trim_matches(['=', '.']).parse().ok()
}

/// Starts the watchdog if it is not running.
fn ensure_running() -> io::Result<()> {
    let mut watchdog = WATCHDOG.lock().unwrap_or_else(PoisonError::into_inner);
    let is_running = watchdog.as_mut().is_some_and(|child| matches!(child.try_wait(), Ok(None)));
    if is_running {
        return Ok(());
    }

    let mut command = Command::new("/bin/sh");
    command.args(["-c", include_str!("watchdog.sh"), "watchdog", &MARK]).current_dir("/").process_group(0);
    command.env_clear().env("PATH", format!("/usr/bin:/bin:{}", std::env::var("PATH").unwrap_or_default()));
    *watchdog = Some(command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?);
    Ok(())
}

/// Has the watchdog kill this process group when we end.
pub fn watch(group: u32) {
    send_request("watch", group);
}

/// Stops watching a group whose leader is gone, because an unrelated process may soon get its id.
pub fn forget(group: u32) {
    send_request("forget", group);
}

/// Ends every process that carries this command's mark.
pub fn end(command: u32) {
    send_request("end", command);
}

fn send_request(request: &str, value: u32) {
    let mut watchdog = WATCHDOG.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(pipe) = watchdog.as_mut().and_then(|child| child.stdin.as_mut()) {
        // If someone killed the watchdog, `ensure_running` replaces it before the next command.
        let _ = pipe.write_all(format!("{request} {value}\n").as_bytes());
    }
}
