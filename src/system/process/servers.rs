//! Finds out whether one of our commands has processes, or listens on a TCP port. It reads `/proc`, so without that the answer is no.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::watchdog;

/// The variable that holds the id of the service to which a process belongs.
pub const SERVICE_VARIABLE: &str = "KONGMING_SERVICE";

/// Whether something listens on the port, and every socket that does is held by one of these commands or services.
pub fn is_served_by(port: u16, commands: &HashSet<u32>, services: &HashSet<String>) -> bool {
    let mut sockets = listening_on(port);
    if sockets.is_empty() {
        return false;
    }

    let marks: Vec<String> = services.iter().map(|id| format!("{SERVICE_VARIABLE}={id}")).collect();
    let is_ours = |process: &PathBuf| {
        let environment = environment_of(process);
        watchdog::command_number(&environment).is_some_and(|number| commands.contains(&number))
            || environment.split(|&byte| byte == 0).any(|variable| marks.iter().any(|mark| mark.as_bytes() == variable))
    };
    for descriptor in entries("/proc".into()).filter(is_ours).flat_map(|process| entries(process.join("fd"))) {
        sockets.remove(&descriptor.read_link().unwrap_or_default());
    }
    sockets.is_empty()
}

pub fn has_processes(command: u32) -> bool {
    entries("/proc".into()).any(|process| watchdog::command_number(&environment_of(&process)) == Some(command))
}

fn entries(folder: PathBuf) -> impl Iterator<Item = PathBuf> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}

fn environment_of(process: &Path) -> Vec<u8> {
    std::fs::read(process.join("environ")).unwrap_or_default()
}

/// Lists the sockets that listen on the port, named as the links in a process's `fd` folder name them.
fn listening_on(port: u16) -> HashSet<PathBuf> {
    const STATE_LISTEN: &str = "0A";
    let tables = ["/proc/net/tcp", "/proc/net/tcp6"].map(|table| std::fs::read_to_string(table).unwrap_or_default());
    let socket = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [_, address, _, STATE_LISTEN, _, _, _, _, _, inode, ..] if address.ends_with(&format!(":{port:04X}")) => {
            Some(format!("socket:[{inode}]").into())
        }
        _ => None,
    };
    tables.iter().flat_map(|table| table.lines()).filter_map(socket).collect()
}
