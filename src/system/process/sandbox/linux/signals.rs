//! Signals, and changes of another process's limits. They reach only what the session's commands have started.

use std::io;

use super::caller::Caller;
use super::supervisor::{Answer, Supervisor};
use super::{checked, errno, lock};

/// No process tree is this deep, so it bounds a walk that a reused id has sent in a circle.
const MAX_DEPTH: usize = 4096;

/// Every such call has its target as the first argument.
pub fn send(supervisor: &Supervisor, caller: &Caller) -> io::Result<Answer> {
    let target = caller.int(0);
    // In a namespace that the command made, ids mean other processes, and all of them are its own.
    let has_own_namespace = caller
        .entry("ns/pid")
        .read_link()
        .is_ok_and(|theirs| std::path::Path::new("/proc/self/ns/pid").read_link().is_ok_and(|ours| ours != theirs));
    let process = match target {
        _ if has_own_namespace => return Ok(Answer::Proceed),
        0 => return Ok(Answer::Proceed),
        -1 => return errno(libc::EPERM),
        ..0 => member_of(target.unsigned_abs()),
        _ => Some(target.unsigned_abs()),
    };
    let Some((parent, _)) = process.and_then(parent_and_group) else { return errno(libc::ESRCH) };
    let mut ancestors = std::iter::successors(Some(parent), |&pid| Some(parent_and_group(pid)?.0)).take(MAX_DEPTH);
    match ancestors.find(|pid| lock(&supervisor.started.reapers).contains(pid)) {
        None => errno(libc::EPERM),
        // Landlock would refuse the caller a process of an earlier command.
        Some(reaper) if reaper != supervisor.reaper && caller.number == libc::SYS_kill => {
            // SAFETY: the call takes only integers.
            checked(unsafe { libc::kill(target, caller.int(1)) }).map(|_| Answer::Done(0))
        }
        Some(_) => Ok(Answer::Proceed),
    }
}

fn parent_and_group(pid: u32) -> Option<(u32, u32)> {
    let status = std::fs::read(format!("/proc/{pid}/stat")).ok()?;
    // The program's name stands in brackets, and may hold anything.
    let status = String::from_utf8_lossy(&status);
    let mut fields = status.rsplit_once(')')?.1.split_whitespace().skip(1).map(str::parse);
    Some((fields.next()?.ok()?, fields.next()?.ok()?))
}

/// A process group lies within one session, and so within one command.
fn member_of(group: u32) -> Option<u32> {
    let all = std::fs::read_dir("/proc").ok()?.flatten().filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    [group].into_iter().chain(all).find(|&pid| parent_and_group(pid).is_some_and(|(_, own)| own == group))
}
