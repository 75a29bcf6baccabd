//! Ends our commands when we end, even by `kill -9`.
//!
//! A small shell process holds the other end of a pipe and acts when the pipe closes. It finds
//! descendants by process group, and those that left their group by a mark in their environment.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{LazyLock, Mutex, PoisonError};

use rustix::process::{Pid, Resource, Rlimit, Signal, getrlimit, kill_process, kill_process_group, setrlimit};

/// Parsers recurse once for each level of their input.
const PARSER_STACK_BYTES: u64 = 48 << 20;

/// The variable that marks our commands. Its name is random, so that a nested kongming keeps its parent's mark too.
static MARK: LazyLock<String> = LazyLock::new(|| format!("KONGMING_OWNER_{:016X}", fastrand::u64(..)));

static WATCHDOG: Mutex<Option<Watchdog>> = Mutex::new(None);

struct Watchdog {
    process: Child,
    groups: Vec<u32>,
    /// A nameless file whose first line lists `groups`. The watchdog reads it only at the end, so commands do not wake it.
    group_list: File,
}

/// Marks a command as ours, isolates it, and returns its number.
pub fn adopt(command: &mut Command) -> io::Result<u32> {
    let (number, mark) = new_mark()?;
    command.envs([mark]);
    isolate(command);
    Ok(number)
}

/// Returns a new command's number, and the variable that marks its processes.
pub fn new_mark() -> io::Result<(u32, (&'static str, String))> {
    static NUMBER: AtomicU32 = AtomicU32::new(1);
    ensure_running()?;
    let number = NUMBER.fetch_add(1, Ordering::Relaxed);
    Ok((number, (&MARK, format!("{number}."))))
}

/// Gives a command a session of its own. That has no terminal, so a password prompt fails at once. The caller has to
/// pass the process to [`watch`].
pub fn isolate(command: &mut Command) {
    // SAFETY: `setsid` is one system call, which is safe between fork and exec.
    unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
}

/// Makes an isolated command's input, which is a pseudo-terminal, its controlling terminal.
pub fn give_terminal(command: &mut Command) {
    // SAFETY: this is one system call, which is safe between fork and exec.
    unsafe { command.pre_exec(|| Ok(rustix::process::ioctl_tiocsctty(rustix::stdio::stdin())?)) };
}

/// Starts a program that goes on after we have ended, and that a closing terminal does not reach.
pub fn spawn_detached(command: &mut tokio::process::Command) -> io::Result<tokio::process::Child> {
    isolate(command.as_std_mut());
    command.spawn()
}

/// Limits the data segment, because a limit on the address space would count the program's own code. Only Linux
/// enforces it.
pub fn limit_memory(command: &mut Command, _number: u32, mib: u32) {
    let limit = move || {
        let limits =
            [(Resource::Data, u64::from(mib) << 20), (Resource::Stack, PARSER_STACK_BYTES), (Resource::Core, 0)];
        for (resource, bytes) in limits {
            let bytes = Some(getrlimit(resource).maximum.map_or(bytes, |maximum| maximum.min(bytes)));
            let set = setrlimit(resource, Rlimit { current: bytes, maximum: bytes });
            if cfg!(target_os = "linux") {
                set?;
            }
        }
        Ok(())
    };
    // SAFETY: it makes only system calls and does not allocate, which is safe between fork and exec.
    unsafe { command.pre_exec(limit) };
}

fn signal_for(is_forced: bool) -> Signal {
    if is_forced { Signal::KILL } else { Signal::TERM }
}

/// Asks the processes of a command to end, or kills them. `leader` is the process that was started.
pub fn stop_group(leader: u32, is_forced: bool) {
    if let Some(group) = Pid::from_raw(leader as i32) {
        let _ = kill_process_group(group, signal_for(is_forced));
    }
}

/// Asks any one process to end, or kills it.
pub fn stop_process(id: u32, is_forced: bool) -> io::Result<()> {
    let process = id.try_into().ok().and_then(Pid::from_raw).ok_or(io::ErrorKind::InvalidInput)?;
    Ok(kill_process(process, signal_for(is_forced))?)
}

/// Whether a process of this command is still running. It reads `/proc`, so without that the answer is no.
pub fn has_processes(number: u32) -> bool {
    let processes = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    let mut environments = processes.flat_map(|process| std::fs::read(process.path().join("environ")));
    environments.any(|environment| command_number(&environment) == Some(number))
}

/// The command to which a process with this environment belongs, if it is one of ours.
pub fn command_number(environment: &[u8]) -> Option<u32> {
    let value = environment.split(|&byte| byte == 0).find_map(|variable| variable.strip_prefix(MARK.as_bytes()))?;
    str::from_utf8(value).ok()?.trim_matches(['=', '.']).parse().ok()
}

/// Starts the watchdog if it is not running.
fn ensure_running() -> io::Result<()> {
    let mut watchdog = WATCHDOG.lock().unwrap_or_else(PoisonError::into_inner);
    let is_running = watchdog.as_mut().is_some_and(|it| matches!(it.process.try_wait(), Ok(None)));
    if is_running {
        return Ok(());
    }

    let mut command = Command::new("/bin/sh");
    command.args(["-c", include_str!("watchdog.sh"), "watchdog", &MARK]).current_dir("/").process_group(0);
    command.env_clear().env("PATH", format!("/usr/bin:/bin:{}", std::env::var("PATH").unwrap_or_default()));
    let group_list = match &*watchdog {
        Some(killed) => killed.group_list.try_clone()?,
        None => nameless_file()?,
    };
    let process = command.stdin(Stdio::piped()).stdout(group_list.try_clone()?).stderr(Stdio::null()).spawn()?;
    let groups = watchdog.take().map(|killed| killed.groups).unwrap_or_default();
    *watchdog = Some(Watchdog { process, groups, group_list });
    Ok(())
}

/// On Linux it is kept in memory, so that commands start even when the disk is full or read-only. With no place for it
/// at all, the watchdog finds processes only by their mark.
fn nameless_file() -> io::Result<File> {
    #[cfg(target_os = "linux")]
    if let Ok(file) = rustix::fs::memfd_create("groups", rustix::fs::MemfdFlags::CLOEXEC) {
        return Ok(file.into());
    }
    tempfile::tempfile().or_else(|_| File::options().read(true).write(true).open("/dev/null"))
}

/// Has the watchdog kill this process group when we end.
pub fn watch(_number: u32, group: u32) {
    change_groups(|groups| groups.push(group));
}

/// Stops watching a group whose leader is gone, because an unrelated process may soon get its id.
pub fn forget(group: u32) {
    change_groups(|groups| groups.retain(|watched| *watched != group));
}

fn change_groups(change: impl FnOnce(&mut Vec<u32>)) {
    if let Some(Watchdog { groups, group_list, .. }) = &mut *WATCHDOG.lock().unwrap_or_else(PoisonError::into_inner) {
        change(groups);
        let line: String = groups.iter().map(|group| format!("{group} ")).chain(["\n".to_owned()]).collect();
        // If this fails, the watchdog still finds the processes by their mark.
        let _ = group_list.write_all_at(line.as_bytes(), 0);
    }
}

/// Ends every process that carries this command's mark.
pub fn end(command: u32) {
    let mut watchdog = WATCHDOG.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(pipe) = watchdog.as_mut().and_then(|it| it.process.stdin.as_mut()) {
        // If someone killed the watchdog, `ensure_running` replaces it before the next command.
        let _ = pipe.write_all(format!("{command}\n").as_bytes());
    }
}
