//! The thread that answers the system calls which a command's filter hands over.

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::sync::Arc;

use rustix::event::{PollFd, PollFlags, poll};

use super::caller::Caller;
use super::reaper::Reaper;
use super::{Profile, Started, attributes, checked, lock, names, signals, sockets};

pub struct Supervisor {
    pub listener: OwnedFd,
    pub profile: Profile,
    pub started: Arc<Started>,
    /// The process id of this command's subreaper.
    pub reaper: u32,
}

/// An `Err` in its place becomes the call's error number.
pub enum Answer {
    /// The kernel makes the call. It reads the caller's memory again, which another thread may have changed.
    Proceed,
    /// We have made the call, and this is its result.
    Done(i64),
}

impl Supervisor {
    pub fn start(self, mut reaper: Reaper) -> io::Result<()> {
        const WAKE_ON_THE_SAME_CPU: u64 = 1;
        // SAFETY: the request takes an integer. A kernel that lacks it is only slower.
        unsafe { libc::ioctl(self.listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS, WAKE_ON_THE_SAME_CPU) };
        lock(&self.started.reapers).insert(self.reaper);
        let serve = move || {
            Arc::new(self).serve();
            reaper.wait();
        };
        std::thread::Builder::new().name("sandbox".to_owned()).spawn(serve).map(drop)
    }

    fn serve(self: Arc<Self>) {
        while self.has_more() {
            // SAFETY: the kernel wants the structure zeroed, and fills it.
            let mut call: libc::seccomp_notif = unsafe { std::mem::zeroed() };
            // This fails if the caller has been interrupted meanwhile.
            if self.control(libc::SECCOMP_IOCTL_NOTIF_RECV, &mut call).is_ok() {
                self.dispatch(Caller {
                    id: call.id,
                    thread: call.pid,
                    number: call.data.nr.into(),
                    arguments: call.data.args,
                });
            }
        }
        lock(&self.started.reapers).remove(&self.reaper);
    }

    /// Waits for a call. There are no more once every process under the filter has ended.
    fn has_more(&self) -> bool {
        let mut events = [PollFd::new(&self.listener, PollFlags::IN)];
        let polled = rustix::io::retry_on_intr(|| poll(&mut events, None));
        polled.is_ok() && !events[0].revents().contains(PollFlags::HUP)
    }

    fn dispatch(self: &Arc<Self>, caller: Caller) {
        let answer = match caller.number {
            libc::SYS_socket => sockets::open(self, &caller),
            libc::SYS_bind => sockets::bind(self, &caller),
            libc::SYS_sendto | libc::SYS_sendmsg | libc::SYS_sendmmsg => sockets::send(self, &caller),
            libc::SYS_connect => match sockets::prepare_connection(self, &caller) {
                Ok(Some(connection)) => {
                    // It may block until the command's own server accepts, whose calls must be answered meanwhile.
                    let supervisor = self.clone();
                    let connect = move || supervisor.reply(&caller, connection.make());
                    let Err(error) = std::thread::Builder::new().spawn(connect) else { return };
                    Err(error)
                }
                unprepared => unprepared.map(|_| Answer::Proceed),
            },
            number if attributes::calls().any(|known| known == number) => attributes::change(self, &caller),
            number if names::calls().any(|(known, _)| known == number) => names::check(self, &caller),
            _ => signals::send(self, &caller),
        };
        self.reply(&caller, answer);
    }

    fn reply(&self, caller: &Caller, answer: io::Result<Answer>) {
        let (val, error, flags) = match answer {
            Ok(Answer::Proceed) => (0, 0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
            Ok(Answer::Done(result)) => (result, 0, 0),
            Err(error) => (0, -error.raw_os_error().unwrap_or(libc::EPERM), 0),
        };
        // A caller that has been killed needs no answer.
        let _ = self.control(
            libc::SECCOMP_IOCTL_NOTIF_SEND,
            &mut libc::seccomp_notif_resp { id: caller.id, val, error, flags },
        );
    }

    /// Fails if the caller no longer waits, in which case what was read of it may be another process's.
    pub fn ensure_waiting(&self, caller: &Caller) -> io::Result<()> {
        self.control(libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &mut caller.id.clone()).map(drop)
    }

    /// Gives the caller a copy of a descriptor, and returns its number there.
    pub fn hand_over(&self, caller: &Caller, descriptor: &OwnedFd, close_on_exec: bool) -> io::Result<i32> {
        let (srcfd, newfd_flags) =
            (descriptor.as_raw_fd() as u32, if close_on_exec { libc::O_CLOEXEC as u32 } else { 0 });
        let mut request = libc::seccomp_notif_addfd { id: caller.id, flags: 0, srcfd, newfd: 0, newfd_flags };
        self.control(libc::SECCOMP_IOCTL_NOTIF_ADDFD, &mut request)
    }

    fn control<T>(&self, request: libc::Ioctl, argument: &mut T) -> io::Result<i32> {
        // SAFETY: each caller in this file passes the structure that its request takes.
        checked(unsafe { libc::ioctl(self.listener.as_raw_fd(), request, std::ptr::from_mut(argument)) })
    }
}
