//! Tells which folders have changed, so that a scan of a large workspace need not list the others.
//! It works only on Linux, and only on a local disk, where the kernel sees every change.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

#[cfg(target_os = "linux")]
pub struct Watcher {
    events: std::os::fd::OwnedFd,
    folders: std::collections::HashMap<i32, PathBuf>,
    /// How many of the user's watches it may take, since their editor needs some too.
    max_watches: usize,
}

#[cfg(target_os = "linux")]
impl Watcher {
    pub fn new(roots: &[PathBuf]) -> Option<Self> {
        use rustix::fs::inotify::{CreateFlags, init};
        // ext4, XFS, Btrfs, tmpfs, overlayfs, F2FS and ZFS.
        const LOCAL: [u32; 7] = [0xef53, 0x5846_5342, 0x9123_683e, 0x0102_1994, 0x794c_7630, 0xf2f5_2010, 0x2fc1_2fc1];
        let is_local =
            |root: &PathBuf| rustix::fs::statfs(root).is_ok_and(|disk| LOCAL.contains(&(disk.f_type as u32)));
        let limit: usize =
            std::fs::read_to_string("/proc/sys/fs/inotify/max_user_watches").ok()?.trim().parse().ok()?;

        if !roots.iter().all(is_local) {
            return None;
        }
        let events = init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()?;
        Some(Self { events, folders: Default::default(), max_watches: limit / 3 })
    }

    /// Says whether the folder is watched now.
    pub fn watch(&mut self, folder: &Path) -> bool {
        use rustix::fs::inotify::{WatchFlags as On, add_watch};
        let changes = On::MODIFY | On::ATTRIB | On::CLOSE_WRITE | On::CREATE | On::DELETE | On::MOVE | On::DONT_FOLLOW;
        let Ok(descriptor) = add_watch(&self.events, folder, changes) else { return false };
        if self.folders.len() >= self.max_watches {
            return false;
        }
        self.folders.insert(descriptor, folder.to_owned());
        true
    }

    /// The folders in which something has happened since the last call. `None` if the kernel has dropped events.
    pub fn take_changed(&mut self) -> Option<HashSet<PathBuf>> {
        use rustix::fs::inotify::{ReadFlags, Reader};
        let mut buffer = [std::mem::MaybeUninit::uninit(); 16 << 10];
        let mut changed = HashSet::new();
        let mut is_complete = true;
        let mut reader = Reader::new(&self.events, &mut buffer);
        while let Ok(event) = reader.next() {
            is_complete &= !event.events().contains(ReadFlags::QUEUE_OVERFLOW);
            changed.extend(self.folders.get(&event.wd()).cloned());
            if event.events().contains(ReadFlags::IGNORED) {
                self.folders.remove(&event.wd());
            }
        }
        is_complete.then_some(changed)
    }
}

#[cfg(not(target_os = "linux"))]
pub enum Watcher {}

#[cfg(not(target_os = "linux"))]
impl Watcher {
    pub fn new(_: &[PathBuf]) -> Option<Self> {
        None
    }

    pub fn watch(&mut self, _: &Path) -> bool {
        match *self {}
    }

    pub fn take_changed(&mut self) -> Option<HashSet<PathBuf>> {
        match *self {}
    }
}
