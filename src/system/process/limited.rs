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
const GRACE: Duration = Duration::from_secs(5);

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
    Some(PathBuf::from("/proc/self/exe")).filter(|link| link.exists()).or_else(|| std::env::current_exe().ok())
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
    /// With the end of its stderr.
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
        unsafe { command.pre_exec(move || confine(mib)) };
    }
    let mut child = command.spawn()?;
    watchdog::watch(child.id());
    let (stdin, stdout, stderr) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
    let output_mib = limits.output_mib;
    aside(move || stdin.map(|mut stdin| stdin.write_all(&input)));
    let output = aside(move || stdout.map(|stdout| read_limited(stdout, output_mib)));
    let complaints = aside(move || stderr.map(last_words));

    let ended = wait(&mut child, limits.time, cancel);
    let _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
    let _ = child.wait();
    watchdog::forget(child.id());
    // The search for strays reads all of /proc, and our own parser starts nothing.
    if limits.memory_mib.is_none() {
        watchdog::end(number);
    }
    let status = ended?;
    match output.recv_timeout(GRACE).ok().flatten().unwrap_or(Err(io::ErrorKind::BrokenPipe.into())) {
        Err(error) if error.kind() == io::ErrorKind::FileTooLarge => Err(Failure::TooMuchOutput),
        output if status.success() => Ok(output?),
        _ => Err(Failure::Failed(status, complaints.recv_timeout(GRACE).ok().flatten().unwrap_or_default())),
    }
}

/// The limit is on data and not on addresses, which would count the program's own code.
fn confine(memory_mib: u32) -> io::Result<()> {
    for (resource, bytes) in
        [(Resource::Data, u64::from(memory_mib) << 20), (Resource::Stack, STACK_BYTES), (Resource::Core, 0)]
    {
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
        match child.try_wait()? {
            Some(status) => return Ok(status),
            None if cancel.is_cancelled() => return Err(Failure::Cancelled),
            None if started.elapsed() > time => return Err(Failure::TimedOut),
            None => {
                std::thread::sleep((started.elapsed() / 16).clamp(Duration::from_millis(1), Duration::from_millis(25)))
            }
        }
    }
}

fn aside<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Receiver<T> {
    let (sender, receiver) = channel();
    let _ = std::thread::Builder::new().spawn(move || drop(sender.send(work())));
    receiver
}

fn last_words(mut stderr: impl Read) -> String {
    let (mut kept, mut chunk) = (Capture::new(4000, Decoder::default()), [0; 8192]);
    while let Ok(count @ 1..) = stderr.read(&mut chunk) {
        kept.push(&chunk[..count]);
    }
    headline(&kept.last_lines(4), 400)
}
