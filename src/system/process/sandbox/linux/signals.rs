//! Checks signals, and changes of another process's limits. They may reach only what the session's commands started.

use std::io;

use super::caller::Caller;
use super::context::{Answer, Context};
use super::started::lock;
use super::syscall::{checked, errno};

/// No process tree is this deep. The limit ends a walk up the tree that a reused process id has turned into a loop.
const MAX_DEPTH: usize = 4096;

/// Every such call has its target as the first argument.
pub fn send(context: &Context, caller: &Caller) -> io::Result<Answer> {
    let target = caller.int(0);
    // In a namespace that the command made, ids mean other processes, and all of them are its own.
    if has_own_pid_namespace(caller) {
        return Ok(Answer::Proceed);
    }

    let process = match target {
        0 => return Ok(Answer::Proceed),
        -1 => return errno(libc::EPERM),
        ..0 => member_of(target.unsigned_abs()),
        _ => Some(target.unsigned_abs()),
    };
    let Some((parent, _)) = process.and_then(parent_and_group) else { return errno(libc::ESRCH) };
    let mut ancestors = std::iter::successors(Some(parent), |&pid| Some(parent_and_group(pid)?.0)).take(MAX_DEPTH);
    match ancestors.find(|pid| lock(&context.started.reapers).contains(pid)) {
        None => errno(libc::EPERM),
        // Landlock would not let the caller signal a process of an earlier command, so we send the signal.
        Some(reaper) if reaper != context.reaper && caller.number == libc::SYS_kill => {
            // SAFETY: the call takes only integers.
            checked(unsafe { libc::kill(target, caller.int(1)) }).map(|_| Answer::Done(0))
        }
        Some(_) => Ok(Answer::Proceed),
    }
}

fn has_own_pid_namespace(caller: &Caller) -> bool {
    let Ok(theirs) = caller.proc_path("ns/pid").read_link() else { return false };
    std::path::Path::new("/proc/self/ns/pid").read_link().is_ok_and(|ours| ours != theirs)
}

fn parent_and_group(pid: u32) -> Option<(u32, u32)> {
    let status = std::fs::read(format!("/proc/{pid}/stat")).ok()?;
    // The program's name stands in brackets, and may hold anything.
    let status = String::from_utf8_lossy(&status);
    let mut fields = status.rsplit_once(')')?.1.split_whitespace().skip(1).map(str::parse);
    Some((fields.next()?.ok()?, fields.next()?.ok()?))
}

/// Finds a process of the group. Any one will do, because a group lies within one session, and so within one command.
fn member_of(group: u32) -> Option<u32> {
    let all = std::fs::read_dir("/proc").ok()?.flatten().filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    [group].into_iter().chain(all).find(|&pid| parent_and_group(pid).is_some_and(|(_, own)| own == group))
}
