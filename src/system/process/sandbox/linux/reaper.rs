//! The process between us and a command. As a subreaper it adopts whatever the command leaves running. Those processes
//! can then be told from unrelated ones, and they stay our descendants, whose memory Yama lets the supervisor read.
//! The subreaper is outside the sandbox, and ends with the last of them.
//!
//! It shares our memory, and so does the command until `exec`, as with `posix_spawn`: two forks would cost more than
//! all the rest of a step. So neither may allocate. They also share the `errno` of the thread that starts them,
//! which is harmless only while that thread waits for the first message.

use std::ffi::{c_int, c_void};
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;
use std::sync::Mutex;
use std::sync::atomic::{AtomicI32, Ordering};

use rustix::process::{Pid, WaitOptions};

use super::started::lock;
use super::syscall::checked;

/// The stack size of the subreaper, and of the command until `exec`.
const STACK_BYTES: usize = 48 << 10;

/// The stacks of the last subreaper that ended. New ones would have to be mapped and faulted in.
static SPARE_STACKS: Mutex<Vec<u8>> = Mutex::new(Vec::new());

/// Confines the calling process, stores its listener's descriptor, and calls `exec`. It returns only an error.
pub type Exec<'a> = &'a dyn Fn(&AtomicI32) -> io::Error;

pub struct Reaper {
    pub id: u32,
    /// The memory of both stacks. It is in use until the subreaper has ended.
    stacks: Vec<u8>,
}

/// A command that has started.
pub struct Spawned {
    pub reaper: Reaper,
    pub id: u32,
    /// Its system calls arrive here.
    pub listener: OwnedFd,
    /// Its status arrives here, and the end of the stream is the end of all its descendants.
    pub reports: UnixStream,
}

/// What the two processes read and write while the starting thread waits.
struct Startup<'a> {
    prepare: &'a dyn Fn() -> io::Result<()>,
    exec: Exec<'a>,
    channel: RawFd,
    command_stack: *mut c_void,
    listener: AtomicI32,
    error: AtomicI32,
}

/// The subreaper calls `prepare`, so the namespaces that it enters are torn down after the command's end is reported.
pub fn spawn(prepare: &dyn Fn() -> io::Result<()>, exec: Exec<'_>) -> io::Result<Spawned> {
    let (reports, reaper_end) = UnixStream::pair()?;
    let mut stacks = std::mem::take(&mut *lock(&SPARE_STACKS));
    stacks.reserve_exact(2 * STACK_BYTES);
    let top = |number: usize| stacks.as_mut_ptr().wrapping_add(number * STACK_BYTES).map_addr(|at| at & !15).cast();
    let [command_stack, own_stack] = [1, 2].map(top);
    let start =
        Startup { prepare, exec, channel: reaper_end.as_raw_fd(), command_stack, listener: 0.into(), error: 0.into() };
    // SAFETY: `start` lives until the first message has come, after which it is not used, and the stacks live until
    // the subreaper has been waited for.
    let id = checked(unsafe {
        libc::clone(run_reaper, own_stack, libc::CLONE_VM | libc::SIGCHLD, (&raw const start).cast_mut().cast())
    })?;
    let reaper = Reaper { id: id as u32, stacks };
    drop(reaper_end);
    match receive(&reports) {
        Some((id, listener)) => Ok(Spawned { reaper, id, listener, reports }),
        None => {
            reaper.kill();
            Err(match start.error.load(Ordering::SeqCst) {
                0 => io::Error::other("the sandbox ended before the command started"),
                number => io::Error::from_raw_os_error(number),
            })
        }
    }
}

impl Reaper {
    fn pid(&self) -> Option<Pid> {
        Pid::from_raw(self.id as i32)
    }

    fn kill(mut self) {
        if let Some(pid) = self.pid() {
            let _ = rustix::process::kill_process(pid, rustix::process::Signal::KILL);
        }
        self.wait();
    }

    /// It blocks until the subreaper has ended.
    pub fn wait(&mut self) {
        let _ = rustix::io::retry_on_intr(|| rustix::process::waitpid(self.pid(), WaitOptions::empty()));
        *lock(&SPARE_STACKS) = std::mem::take(&mut self.stacks);
    }
}

impl Drop for Reaper {
    fn drop(&mut self) {
        // A subreaper that has not been waited for may still be running on these stacks, so they are leaked.
        std::mem::forget(std::mem::take(&mut self.stacks));
    }
}

impl Startup<'_> {
    fn fail(&self, error: &io::Error) -> c_int {
        self.error.store(error.raw_os_error().unwrap_or(libc::EINVAL), Ordering::SeqCst);
        1
    }
}

extern "C" fn run_command(start: *mut c_void) -> c_int {
    // SAFETY: `spawn` keeps it alive.
    let start = unsafe { &*start.cast::<Startup<'_>>() };
    start.fail(&(start.exec)(&start.listener))
}

/// The main function of the subreaper.
extern "C" fn run_reaper(argument: *mut c_void) -> c_int {
    // SAFETY: `spawn` keeps it alive until the message has been sent.
    let start = unsafe { &*argument.cast::<Startup<'_>>() };
    // SAFETY: these are system calls on integers and on memory that outlives them.
    let started = unsafe {
        // The subreaper has our signal handlers and is in our process group, so it blocks every signal.
        let mut signals = std::mem::zeroed();
        libc::sigfillset(&raw mut signals);
        libc::sigprocmask(libc::SIG_SETMASK, &raw const signals, std::ptr::null_mut());
        libc::prctl(libc::PR_SET_NAME, c"sandbox".as_ptr(), 0, 0, 0);
        // The command's filter would hold up a `sendmsg` of its own. So the two share their descriptors, and the
        // subreaper sleeps, until the command has called `exec`.
        let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::CLONE_FILES | libc::SIGCHLD;
        checked(libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))
            .and_then(|_| (start.prepare)())
            .and_then(|()| checked(libc::clone(run_command, start.command_stack, flags, argument)))
    };
    let command = match started {
        Ok(command) if start.error.load(Ordering::SeqCst) == 0 => command,
        Ok(_) => return c_int::from(rustix::process::wait(WaitOptions::empty()).is_ok()),
        Err(error) => return start.fail(&error),
    };

    // SAFETY: as above. From the message on, only calls that leave `errno` alone are made.
    let channel = unsafe {
        libc::chdir(c"/".as_ptr());
        libc::dup2(start.channel, 0);
        libc::dup2(start.listener.load(Ordering::SeqCst), 1);
        if libc::syscall(libc::SYS_close_range, 2, u32::MAX, 0) != 0 {
            for number in 2..libc::sysconf(libc::_SC_OPEN_MAX).min(1 << 16) {
                libc::close(number as RawFd);
            }
        }
        with_message(command as u32, 1, |message| libc::syscall(libc::SYS_sendmsg, 0, message, 0));
        rustix::io::close(1);
        BorrowedFd::borrow_raw(0)
    };

    while let Ok(Some((pid, status))) = rustix::process::wait(WaitOptions::empty()) {
        if pid.as_raw_pid() == command {
            let _ = rustix::io::write(channel, &status.as_raw().to_ne_bytes());
        }
    }
    0
}

/// A control message that carries one descriptor.
#[repr(C)]
struct DescriptorMessage {
    header: libc::cmsghdr,
    descriptor: RawFd,
}

/// Calls `transfer` with a message that holds a process id and a descriptor, and returns what it holds afterwards.
fn with_message<T>(mut pid: u32, descriptor: RawFd, transfer: impl FnOnce(*mut libc::msghdr) -> T) -> (T, u32, RawFd) {
    // SAFETY: both are plain C structures, for which all zeros is a valid value.
    let (mut rights, mut message): (DescriptorMessage, libc::msghdr) = unsafe { std::mem::zeroed() };
    rights.header.cmsg_len = (size_of::<libc::cmsghdr>() + size_of::<RawFd>()) as _;
    rights.header.cmsg_level = libc::SOL_SOCKET;
    rights.header.cmsg_type = libc::SCM_RIGHTS;
    rights.descriptor = descriptor;

    let mut data = libc::iovec { iov_base: (&raw mut pid).cast(), iov_len: size_of::<u32>() };
    message.msg_iov = &raw mut data;
    message.msg_iovlen = 1;
    message.msg_control = (&raw mut rights).cast();
    message.msg_controllen = size_of::<DescriptorMessage>() as _;

    let result = transfer(&raw mut message);
    (result, pid, rights.descriptor)
}

/// The command's process id and its listener. `None` if the subreaper has ended without sending them.
fn receive(channel: &UnixStream) -> Option<(u32, OwnedFd)> {
    loop {
        // SAFETY: the message leads to buffers of the sizes that it states.
        let transfer = |message| unsafe { libc::recvmsg(channel.as_raw_fd(), message, libc::MSG_CMSG_CLOEXEC) };
        match with_message(0, -1, transfer) {
            // A signal has interrupted it. `errno` cannot say so, since the subreaper may have changed it.
            (..0, ..) => {}
            // SAFETY: the kernel has just made this descriptor for us.
            (_, pid, listener @ 0..) => return Some((pid, unsafe { OwnedFd::from_raw_fd(listener) })),
            _ => return None,
        }
    }
}
