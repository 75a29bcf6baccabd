//! Runs a program to its end under limits of time, memory and output, and finds kongming itself to run.

use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use tokio_util::sync::CancellationToken;

use super::Capture;
use crate::system::fs::read_limited;
use crate::system::platform::{self, tree};
use crate::system::text::{Decoder, headline};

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
    platform::running_program()
}

pub struct Limits {
    pub time: Duration,
    /// macOS does not enforce it.
    pub memory_mib: Option<u32>,
    pub output_mib: u64,
}

pub enum Failure {
    Io(io::Error),
    Cancelled,
    TimedOut,
    TooMuchOutput,
    /// Holds the program's status and what it printed on stderr.
    Failed(ExitStatus, Stderr),
}

#[derive(Default)]
pub struct Stderr {
    /// Its start and its end.
    pub text: String,
    /// Its last lines, as one.
    pub summary: String,
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

/// Leaves a command only the variables that any program needs, and these.
pub fn keep_only_variables(command: &mut Command, names: &[&str]) {
    let names = names.iter().chain(&platform::ESSENTIAL_VARIABLES);
    command.env_clear().envs(names.filter_map(|name| Some((name, std::env::var_os(name)?))));
}

/// Gives the program `input`, and returns its stdout. It blocks, and leaves nothing running.
pub fn run(
    mut command: Command,
    input: Vec<u8>,
    limits: &Limits,
    cancel: &CancellationToken,
) -> Result<Vec<u8>, Failure> {
    let number = tree::adopt(&mut command)?;
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    if let Some(mib) = limits.memory_mib {
        tree::limit_memory(&mut command, number, mib);
    }
    let mut child = command.spawn()?;
    tree::watch(number, child.id());

    // Each pipe has a thread, because the program may block on any one of them while we wait on another.
    let (stdin, stdout, stderr) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
    let output_mib = limits.output_mib;
    in_thread(move || stdin.map(|mut stdin| stdin.write_all(&input)));
    let output = in_thread(move || stdout.map(|stdout| read_limited(stdout, output_mib)));
    let stderr = in_thread(move || stderr.map(read_stderr));

    let ended = wait(&mut child, limits.time, cancel);
    tree::stop_group(child.id(), true);
    let _ = child.wait();
    tree::forget(child.id());
    // Searching for leftover processes reads all of /proc. Only our own parser has a memory limit, and it starts none.
    if limits.memory_mib.is_none() {
        tree::end(number);
    }

    let status = ended?;
    let output =
        output.recv_timeout(PIPE_CLOSE_TIMEOUT).ok().flatten().unwrap_or(Err(io::ErrorKind::BrokenPipe.into()));
    match output {
        Err(error) if error.kind() == io::ErrorKind::FileTooLarge => Err(Failure::TooMuchOutput),
        output if status.success() => Ok(output?),
        _ => Err(Failure::Failed(status, stderr.recv_timeout(PIPE_CLOSE_TIMEOUT).ok().flatten().unwrap_or_default())),
    }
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

fn read_stderr(mut stderr: impl Read) -> Stderr {
    let mut capture = Capture::new(4000, Decoder::default());
    let mut chunk = [0; 8192];
    while let Ok(count @ 1..) = stderr.read(&mut chunk) {
        capture.push(&chunk[..count]);
    }
    Stderr { summary: headline(&capture.last_lines(4), 400), text: capture.take() }
}
