//! Remembers what the confined commands of one session have started, so that a later command may reach it.

use std::collections::{HashMap, HashSet};
use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use super::caller::{open_path, path_of};
use super::landlock::CachedRuleset;
use crate::system::process::sandbox::profile::Profile;

const MAX_FOLLOWED_FILES: usize = 256;

/// The name of a Unix socket.
#[derive(PartialEq, Eq, Hash)]
pub enum SocketName {
    Path(PathBuf),
    Abstract(Vec<u8>),
}

#[derive(Default)]
pub struct Started {
    /// The process ids of the commands' subreapers.
    pub(super) reapers: Mutex<HashSet<u32>>,
    /// The Unix sockets that the commands have bound, each with the time of that call.
    pub(super) sockets: Mutex<HashMap<SocketName, SystemTime>>,
    /// Handles of the hidden files in writable folders, by the paths at which they were found.
    hidden: Mutex<HashMap<PathBuf, OwnedFd>>,
    pub(super) rulesets: Mutex<Vec<CachedRuleset>>,
}

pub fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Started {
    /// A command can move a hidden file's folder to where nobody looks for secrets. The file stays hidden there.
    pub(super) fn follow_hidden_files(&self, profile: &mut Profile) {
        let mut handles = lock(&self.hidden);
        let moved = handles.iter().filter_map(|(old, handle)| path_of(handle).ok().filter(|now| now != old));
        let moved: Vec<PathBuf> = moved.filter(|path| path.is_file()).collect();

        let is_current = |handle: &OwnedFd| path_of(handle).is_ok_and(|now| now.exists());
        for path in profile.hidden.iter().filter(|path| profile.is_writable(path)) {
            if handles.len() >= MAX_FOLLOWED_FILES || moved.contains(path) || handles.get(path).is_some_and(is_current)
            {
                continue;
            }
            if let Ok(handle) = open_path(path, true) {
                handles.insert(path.clone(), handle);
            }
        }
        profile.hidden.extend(moved);
    }
}
