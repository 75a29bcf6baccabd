//! What is needed to handle a supervised system call: the command's rules, and the seccomp listener on which its calls
//! arrive and are answered.

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::sync::Arc;

use rustix::event::{PollFd, PollFlags, poll};

use super::caller::Caller;
use super::started::Started;
use super::syscall::checked;
use crate::system::process::sandbox::profile::Profile;

pub struct Context {
    pub listener: OwnedFd,
    pub profile: Profile,
    pub started: Arc<Started>,
    /// The process id of this command's subreaper.
    pub reaper: u32,
}

/// The answer to a system call. A handler that returns an `Err` makes the call fail with that error number.
pub enum Answer {
    /// The kernel makes the call. It reads the caller's memory again, which another thread may have changed.
    Proceed,
    /// We have made the call, and this is its result.
    Done(i64),
}

impl Context {
    /// Asks the kernel to switch straight between the caller and the supervisor, which makes each call faster.
    pub fn wake_on_the_same_cpu(&self) {
        const WAKE_ON_THE_SAME_CPU: u64 = 1;
        // SAFETY: the request takes an integer. A kernel that lacks it is only slower.
        unsafe { libc::ioctl(self.listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS, WAKE_ON_THE_SAME_CPU) };
    }

    /// Returns false once every process under the filter has ended.
    pub fn wait_for_call(&self) -> bool {
        let mut events = [PollFd::new(&self.listener, PollFlags::IN)];
        let polled = rustix::io::retry_on_intr(|| poll(&mut events, None));
        polled.is_ok() && !events[0].revents().contains(PollFlags::HUP)
    }

    /// Takes the next call. Returns `None` if its caller has been interrupted meanwhile.
    pub fn receive(&self) -> Option<Caller> {
        // SAFETY: the kernel wants the structure zeroed, and fills it.
        let mut call: libc::seccomp_notif = unsafe { std::mem::zeroed() };
        self.control(libc::SECCOMP_IOCTL_NOTIF_RECV, &mut call).ok()?;
        Some(Caller { id: call.id, thread: call.pid, number: call.data.nr.into(), arguments: call.data.args })
    }

    pub fn reply(&self, caller: &Caller, answer: io::Result<Answer>) {
        let (val, error, flags) = match answer {
            Ok(Answer::Proceed) => (0, 0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
            Ok(Answer::Done(result)) => (result, 0, 0),
            Err(error) => (0, -error.raw_os_error().unwrap_or(libc::EPERM), 0),
        };
        let mut response = libc::seccomp_notif_resp { id: caller.id, val, error, flags };
        // A caller that has been killed needs no answer.
        let _ = self.control(libc::SECCOMP_IOCTL_NOTIF_SEND, &mut response);
    }

    /// Fails if the caller no longer waits. Its id may then have been reused, so what was read through `/proc` may
    /// belong to another process.
    pub fn ensure_waiting(&self, caller: &Caller) -> io::Result<()> {
        self.control(libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &mut caller.id.clone()).map(drop)
    }

    /// Gives the caller a copy of a descriptor, and returns its number there.
    pub fn add_descriptor(&self, caller: &Caller, descriptor: &OwnedFd, close_on_exec: bool) -> io::Result<i32> {
        let srcfd = descriptor.as_raw_fd() as u32;
        let newfd_flags = if close_on_exec { libc::O_CLOEXEC as u32 } else { 0 };
        let mut request = libc::seccomp_notif_addfd { id: caller.id, flags: 0, srcfd, newfd: 0, newfd_flags };
        self.control(libc::SECCOMP_IOCTL_NOTIF_ADDFD, &mut request)
    }

    fn control<T>(&self, request: libc::Ioctl, argument: &mut T) -> io::Result<i32> {
        // SAFETY: each caller in this file passes the structure that its request takes.
        checked(unsafe { libc::ioctl(self.listener.as_raw_fd(), request, std::ptr::from_mut(argument)) })
    }
}
