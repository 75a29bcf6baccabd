//! Finds out whether one of our commands listens on a TCP port. It reads `/proc`, so without that the answer is no.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use crate::system::platform::tree;

/// The variable that holds the id of the service to which a process belongs.
pub const SERVICE_VARIABLE: &str = "KONGMING_SERVICE";

/// Whether something listens on the port, and every socket that does is held by one of these commands or services.
pub fn is_served_by(port: u16, commands: &HashSet<u32>, services: &HashSet<String>) -> bool {
    let mut sockets = listening();
    sockets.retain(|_, listening| *listening == port);
    if sockets.is_empty() {
        return false;
    }

    let marks: Vec<String> = services.iter().map(|id| format!("{SERVICE_VARIABLE}={id}")).collect();
    let is_ours = |environment: &[u8]| {
        tree::command_number(environment).is_some_and(|number| commands.contains(&number))
            || environment.split(|&byte| byte == 0).any(|variable| marks.iter().any(|mark| mark.as_bytes() == variable))
    };
    for file in open_files(is_ours) {
        sockets.remove(&file);
    }
    sockets.is_empty()
}

/// The ports on which a command of this process, or any service, listens.
pub fn served_ports() -> Vec<u16> {
    let sockets = listening();
    let is_ours = |environment: &[u8]| {
        tree::command_number(environment).is_some()
            || environment.split(|&byte| byte == 0).any(|variable| variable.starts_with(SERVICE_VARIABLE.as_bytes()))
    };
    let ports: BTreeSet<u16> = open_files(is_ours).filter_map(|file| sockets.get(&file).copied()).collect();
    ports.into_iter().collect()
}

/// What the processes with a matching environment have open.
fn open_files(matches: impl Fn(&[u8]) -> bool) -> impl Iterator<Item = PathBuf> {
    let processes = entries("/proc".into()).filter(move |process| matches(&environment_of(process)));
    processes.flat_map(|process| entries(process.join("fd"))).flat_map(|descriptor| descriptor.read_link())
}

fn entries(folder: PathBuf) -> impl Iterator<Item = PathBuf> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}

fn environment_of(process: &Path) -> Vec<u8> {
    std::fs::read(process.join("environ")).unwrap_or_default()
}

/// Gives the port of each socket that listens, under the name that a link in a process's `fd` folder has for it.
fn listening() -> HashMap<PathBuf, u16> {
    const STATE_LISTEN: &str = "0A";
    let tables = ["/proc/net/tcp", "/proc/net/tcp6"].map(|table| std::fs::read_to_string(table).unwrap_or_default());
    let socket = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [_, address, _, STATE_LISTEN, _, _, _, _, _, inode, ..] => {
            Some((format!("socket:[{inode}]").into(), u16::from_str_radix(address.rsplit(':').next()?, 16).ok()?))
        }
        _ => None,
    };
    tables.iter().flat_map(|table| table.lines()).filter_map(socket).collect()
}
