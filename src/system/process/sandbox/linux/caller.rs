//! A thread of a command that waits in a system call, and what can be learned of it through `/proc`.

use std::ffi::OsString;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags};
use rustix::process::{Pid, PidfdFlags, PidfdGetfdFlags, pidfd_getfd, pidfd_open};

use super::syscall::errno;

#[derive(Clone, Copy)]
pub struct Caller {
    /// The kernel's id for this one call.
    pub id: u64,
    pub thread: u32,
    pub number: libc::c_long,
    pub arguments: [u64; 6],
}

/// A handle that names a file, and can neither read nor write it.
pub fn open_path(path: &Path, follows_link: bool) -> io::Result<OwnedFd> {
    let last_link = if follows_link { OFlags::empty() } else { OFlags::NOFOLLOW };
    Ok(rustix::fs::open(path, OFlags::PATH | OFlags::CLOEXEC | last_link, Mode::empty())?)
}

/// A path that leads to the handle's file, whatever has been renamed since.
pub fn link_to(handle: &OwnedFd) -> PathBuf {
    format!("/proc/self/fd/{}", handle.as_raw_fd()).into()
}

/// Where the handle's file is now.
pub fn path_of(handle: &OwnedFd) -> io::Result<PathBuf> {
    link_to(handle).read_link()
}

impl Caller {
    /// An argument that is an `int`.
    pub fn int(&self, position: usize) -> i32 {
        self.arguments[position] as i32
    }

    pub fn proc_path(&self, name: &str) -> PathBuf {
        format!("/proc/{}/{name}", self.thread).into()
    }

    /// At most `length` bytes of its memory. There are fewer where the mapping ends.
    fn bytes_up_to(&self, address: u64, length: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        let count = std::fs::File::open(self.proc_path("mem"))?.read_at(&mut bytes, address).or(errno(libc::EFAULT))?;
        bytes.truncate(count);
        Ok(bytes)
    }

    pub fn bytes(&self, address: u64, length: usize) -> io::Result<Vec<u8>> {
        let bytes = self.bytes_up_to(address, length)?;
        if bytes.len() == length { Ok(bytes) } else { errno(libc::EFAULT) }
    }

    /// Reads `COUNT` 64-bit numbers from its memory.
    pub fn words<const COUNT: usize>(&self, address: u64) -> io::Result<[u64; COUNT]> {
        let bytes = self.bytes(address, COUNT * 8)?;
        Ok(std::array::from_fn(|index| u64::from_ne_bytes(bytes.as_chunks().0[index])))
    }

    pub fn path(&self, address: u64) -> io::Result<PathBuf> {
        let mut bytes = self.bytes_up_to(address, libc::PATH_MAX as usize)?;
        let Some(end) = bytes.iter().position(|&byte| byte == 0) else { return errno(libc::ENAMETOOLONG) };
        bytes.truncate(end);
        Ok(OsString::from_vec(bytes).into())
    }

    /// The file that the caller means by a path from its descriptor `folder`. An empty path means that descriptor.
    pub fn open(&self, folder: i32, path: &Path, follows_link: bool) -> io::Result<OwnedFd> {
        let start_name = if folder == libc::AT_FDCWD { "cwd".to_owned() } else { format!("fd/{folder}") };
        let start = self.proc_path(&start_name);
        if path.as_os_str().is_empty() {
            return open_path(&start, true).or(errno(libc::EBADF));
        }

        // If we opened these paths as they are, they would mean our own process and root, and not the caller's.
        let prefixes = [("/proc/self", ""), ("/proc/thread-self", ""), ("/dev/fd", "fd"), ("/", "root")];
        for (prefix, proc_name) in prefixes {
            if let Ok(rest) = path.strip_prefix(prefix) {
                return open_path(&self.proc_path(proc_name).join(rest), follows_link);
            }
        }
        open_path(&start.join(path), follows_link)
    }

    /// Our own copy of one of its descriptors. Docker's default profile refuses this. A caller that has become
    /// another user has to make its calls itself, since the other end of a socket can ask who connected.
    pub fn descriptor(&self, number: i32) -> Option<OwnedFd> {
        let status = self.proc_path("status");
        if status.metadata().ok()?.uid() != rustix::process::geteuid().as_raw() {
            return None;
        }

        let status = std::fs::read(status).ok()?;
        let process = String::from_utf8_lossy(&status)
            .lines()
            .find_map(|line| line.strip_prefix("Tgid:")?.trim().parse().ok())?;
        let process = pidfd_open(Pid::from_raw(process)?, PidfdFlags::empty()).ok()?;
        pidfd_getfd(process, number, PidfdGetfdFlags::empty()).ok()
    }
}
