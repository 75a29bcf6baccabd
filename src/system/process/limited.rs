//! Runs a program to its end under limits of time, memory and output, and finds kongming itself to run.

use std::io::{self, Read, Write};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Resource, Rlimit, Signal, getrlimit, kill_process_group, setrlimit};
use tokio_util::sync::CancellationToken;

use super::{Capture, watchdog};
use crate::system::fs::read_limited;
use crate::system::text::{Decoder, headline};

/// Parsers recurse once for each level of their input.
const STACK_BYTES: u64 = 48 << 20;
/// How long its pipes may stay open once the program is gone.
const PIPE_CLOSE_TIMEOUT: Duration = Duration::from_secs(5);

static IS_KONGMING: AtomicBool = AtomicBool::new(false);

/// Notes that this process is the `kongming` command, and not a program that embeds the library.
pub fn claim_program() {
    IS_KONGMING.store(true, Ordering::Relaxed);
}

pub fn own_program() -> Option<PathBuf> {
    if !IS_KONGMING.load(Ordering::Relaxed) {
        return which::which("kongming").ok();
    }
    // This link leads to the code that is running, also after an upgrade has replaced the file.
    let link = PathBuf::from("/proc/self/exe");
    if link.exists() { Some(link) } else { std::env::current_exe().ok() }
}

pub struct Limits {
    pub time: Duration,
    /// Only Linux enforces it.
    pub memory_mib: Option<u32>,
    pub output_mib: u64,
}

pub enum Failure {
    Io(io::Error),
    Cancelled,
    TimedOut,
    TooMuchOutput,
    /// Holds the program's status and the end of its stderr.
    Failed(ExitStatus, String),
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

/// Gives the program `input`, and returns its stdout. It blocks, and leaves nothing running.
pub fn run(command: Command, input: Vec<u8>, limits: &Limits, cancel: &CancellationToken) -> Result<Vec<u8>, Failure> {
    let mut command = tokio::process::Command::from(command);
    let number = watchdog::adopt(&mut command)?;
    let command = command.as_std_mut().stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    if let Some(mib) = limits.memory_mib {
        // SAFETY: it makes only system calls, which are safe between fork and exec.
        unsafe { command.pre_exec(move || limit_memory(mib)) };
    }
    let mut child = command.spawn()?;
    watchdog::watch(child.id());

    // Each pipe has a thread, because the program may block on any one of them while we wait on another.
    let (stdin, stdout, stderr) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
    let output_mib = limits.output_mib;
    in_thread(move || stdin.map(|mut stdin| stdin.write_all(&input)));
    let output = in_thread(move || stdout.map(|stdout| read_limited(stdout, output_mib)));
    let stderr_tail = in_thread(move || stderr.map(read_stderr_tail));

    let ended = wait(&mut child, limits.time, cancel);
    let _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
    let _ = child.wait();
    watchdog::forget(child.id());
    // Searching for leftover processes reads all of /proc. Only our own parser has a memory limit, and it starts none.
    if limits.memory_mib.is_none() {
        watchdog::end(number);
    }

    let status = ended?;
    let output =
        output.recv_timeout(PIPE_CLOSE_TIMEOUT).ok().flatten().unwrap_or(Err(io::ErrorKind::BrokenPipe.into()));
    match output {
        Err(error) if error.kind() == io::ErrorKind::FileTooLarge => Err(Failure::TooMuchOutput),
        output if status.success() => Ok(output?),
        _ => Err(Failure::Failed(
            status,
            stderr_tail.recv_timeout(PIPE_CLOSE_TIMEOUT).ok().flatten().unwrap_or_default(),
        )),
    }
}

/// Limits the data segment, because a limit on the address space would count the program's own code.
/// It runs between fork and exec, so it must not allocate.
fn limit_memory(memory_mib: u32) -> io::Result<()> {
    let limits = [(Resource::Data, u64::from(memory_mib) << 20), (Resource::Stack, STACK_BYTES), (Resource::Core, 0)];
    for (resource, bytes) in limits {
        let bytes = Some(getrlimit(resource).maximum.map_or(bytes, |maximum| maximum.min(bytes)));
        let set = setrlimit(resource, Rlimit { current: bytes, maximum: bytes });
        if cfg!(target_os = "linux") {
            set?;
        }
    }
    Ok(())
}

fn wait(child: &mut Child, time: Duration, cancel: &CancellationToken) -> Result<ExitStatus, Failure> {
    let started = Instant::now();
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        if cancel.is_cancelled() {
            return Err(Failure::Cancelled);
        }
        if started.elapsed() > time {
            return Err(Failure::TimedOut);
        }
        // The interval grows, so a quick program is noticed at once and a slow one costs little.
        let interval = (started.elapsed() / 16).clamp(Duration::from_millis(1), Duration::from_millis(25));
        std::thread::sleep(interval);
    }
}

fn in_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Receiver<T> {
    let (sender, receiver) = channel();
    let _ = std::thread::Builder::new().spawn(move || drop(sender.send(work())));
    receiver
}

fn read_stderr_tail(mut stderr: impl Read) -> String {
    let mut capture = Capture::new(4000, Decoder::default());
    let mut chunk = [0; 8192];
    while let Ok(count @ 1..) = stderr.read(&mut chunk) {
        capture.push(&chunk[..count]);
    }
    headline(&capture.last_lines(4), 400)
}
