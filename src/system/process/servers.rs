//! Finds out whether one of our commands listens on a TCP port. It reads `/proc`, so without that the answer is no.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::watchdog;

/// Whether something listens on the port, and every socket that does is held by one of these commands.
pub fn is_served_by(port: u16, commands: &HashSet<u32>) -> bool {
    let mut sockets = listening_on(port);
    if sockets.is_empty() {
        return false;
    }

    let entries = |folder: &Path| folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let is_ours = |process: &PathBuf| {
        let environment = std::fs::read(process.join("environ")).unwrap_or_default();
        watchdog::command_number(&environment).is_some_and(|number| commands.contains(&number))
    };
    for descriptor in entries(Path::new("/proc")).filter(is_ours).flat_map(|process| entries(&process.join("fd"))) {
        sockets.remove(&descriptor.read_link().unwrap_or_default());
    }
    sockets.is_empty()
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
