//! Runs a shell line with nothing to hang on, and ends its whole tree on request.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, Weak};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::AsyncWriteExt;
use tokio::net::unix::pipe;
use tokio::sync::watch;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::child::{Invocation, Process};
use super::sandbox::Watch;
use super::{Capture, Terms, watchdog};
use crate::system::text::Decoder;

/// Pagers print, editors fail, and nothing waits for a password.
const UNATTENDED: [(&str, &str); 11] = [
    ("TERM", "dumb"),
    ("NO_COLOR", "1"),
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("MANPAGER", "cat"),
    ("EDITOR", "false"),
    ("VISUAL", "false"),
    ("GIT_EDITOR", "true"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("DEBIAN_FRONTEND", "noninteractive"),
    ("PYTHONUNBUFFERED", "1"),
];

/// How long a command may take to tidy up (git's index lock, say) before it is killed.
const GRACE: Duration = Duration::from_millis(200);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Input {
    Closed,
    Open,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Exited(i32),
    Signalled(i32),
    Stopped,
}

impl std::fmt::Display for Ending {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Exited(code) => write!(f, "exit code {code}"),
            Self::Signalled(signal) => write!(f, "killed by signal {signal}"),
            Self::Stopped => f.write_str("stopped"),
        }
    }
}

pub struct Shell {
    /// Variables that commands never see.
    hidden: Vec<String>,
    output_limit: usize,
    decoder: Decoder,
    program: OnceLock<PathBuf>,
}

impl Shell {
    pub fn new(hidden: Vec<String>, output_limit: usize, decoder: Decoder) -> Self {
        Self { hidden, output_limit, decoder, program: OnceLock::new() }
    }

    pub fn start(&self, line: &str, cwd: &Path, input: Input, terms: Option<Terms<'_>>) -> io::Result<Job> {
        self.start_with(line, cwd, input, terms, &[])
    }

    /// With more variables, which may be hidden ones.
    pub fn start_with(
        &self,
        line: &str,
        cwd: &Path,
        input: Input,
        terms: Option<Terms<'_>>,
        variables: &[(String, String)],
    ) -> io::Result<Job> {
        tracing::debug!(?cwd, is_sandboxed = terms.is_some(), "starting a command");
        // Models write bash, whatever the user's own shell is.
        let program = self.program.get_or_init(|| which::which("bash").unwrap_or_else(|_| "/bin/sh".into()));
        let (output, their_output) = io::pipe()?;
        let (their_input, stdin) = match input {
            Input::Open => io::pipe().map(|(reader, writer)| (reader.into(), Some(writer)))?,
            Input::Closed => (std::fs::File::open("/dev/null")?.into(), None),
        };
        let mut invocation = Invocation {
            words: vec![program.into(), "-c".into(), line.into()],
            cwd: cwd.to_owned(),
            environment: std::env::vars_os().collect(),
            input: their_input,
            output: their_output.into(),
        };
        let (number, mark) = watchdog::new_mark()?;
        invocation.set(UNATTENDED);
        invocation.unset(&self.hidden);
        invocation.set(variables.iter().cloned());
        invocation.set([mark]);
        let stdin = stdin.map(|writer| pipe::Sender::from_owned_fd(writer.into())).transpose()?;
        let output = pipe::Receiver::from_owned_fd(output.into())?;
        let started = match terms {
            Some(terms) => terms.spawn(invocation, line).inspect_err(|_| watchdog::end(number))?,
            None => (invocation.spawn()?, Watch::default()),
        };
        Ok(Job::supervise(started, number, (stdin, output), Capture::new(self.output_limit, self.decoder)))
    }
}

type Stdin = Arc<tokio::sync::Mutex<Option<pipe::Sender>>>;

/// What the sandbox has to say of a command.
type Notes = Arc<Mutex<Remarks>>;

#[derive(Default)]
struct Remarks {
    refusals: Vec<String>,
    restorations: Vec<String>,
}

/// A running command. Dropping it stops the command.
pub struct Job {
    output: Arc<Mutex<Capture>>,
    stdin: Stdin,
    ending: watch::Receiver<Option<Ending>>,
    stop: CancellationToken,
    number: u32,
    watch: Weak<Watch>,
    notes: Notes,
    _stop_on_drop: DropGuard,
}

impl Job {
    fn supervise(
        (process, watch): (Process, Watch),
        number: u32,
        (stdin, pipe): (Option<pipe::Sender>, pipe::Receiver),
        capture: Capture,
    ) -> Self {
        watchdog::watch(process.id);
        let (stdin, output) = (Stdin::new(stdin.into()), Arc::new(Mutex::new(capture)));
        let ((ended, ending), stop) = (watch::channel(None), CancellationToken::new());
        let (watch, notes) = (Arc::new(watch), Notes::default());
        let _stop_on_drop = stop.clone().drop_guard();
        let job = Self { output, stdin, ending, stop, number, watch: Arc::downgrade(&watch), notes, _stop_on_drop };
        let (output, stdin, notes) = (job.output.clone(), job.stdin.clone(), job.notes.clone());
        tokio::spawn(Supervisor { process, watch, notes, number, pipe, output, stdin }.run(job.stop.clone(), ended));
        job
    }

    pub fn output(&self) -> MutexGuard<'_, Capture> {
        self.output.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn number(&self) -> u32 {
        self.number
    }

    /// Whether it waits for a person to allow a host.
    pub fn is_waiting(&self) -> bool {
        self.watch.upgrade().is_some_and(|watch| watch.is_waiting())
    }

    /// The changes to protected files that were taken back when it ended.
    pub fn restorations(&self) -> Vec<String> {
        self.notes.lock().unwrap_or_else(PoisonError::into_inner).restorations.clone()
    }

    /// What it has printed since the last call, and what the sandbox has refused it or taken back.
    pub fn take_report(&self) -> String {
        let Remarks { refusals, restorations } =
            std::mem::take(&mut *self.notes.lock().unwrap_or_else(PoisonError::into_inner));
        let mut notes = [restorations, refusals].concat();
        notes.extend(self.watch.upgrade().iter().flat_map(|watch| watch.take_refusals()));
        let notes: String = notes.iter().map(|note| format!("\n[{note}.]")).collect();
        format!("{}{notes}", self.output().take().trim_end())
    }

    pub fn ending(&self) -> Option<Ending> {
        *self.ending.borrow()
    }

    pub async fn wait(&self) -> Ending {
        let mut ending = self.ending.clone();
        let ended = ending.wait_for(Option::is_some).await.ok().and_then(|ended| *ended);
        ended.unwrap_or(Ending::Stopped)
    }

    /// Ends the command and all that it started, also what it left running after it exited.
    pub async fn stop(&self) -> Ending {
        if self.ending().is_some() {
            watchdog::end(self.number);
        }
        self.stop.cancel();
        self.wait().await
    }

    pub async fn send(&self, text: &str) -> io::Result<()> {
        match self.stdin.lock().await.as_mut() {
            Some(stdin) => stdin.write_all(text.as_bytes()).await,
            None => Err(io::ErrorKind::BrokenPipe.into()),
        }
    }

    pub async fn close_input(&self) {
        self.stdin.lock().await.take();
    }
}

struct Supervisor {
    process: Process,
    watch: Arc<Watch>,
    notes: Notes,
    number: u32,
    pipe: pipe::Receiver,
    output: Arc<Mutex<Capture>>,
    stdin: Stdin,
}

impl Supervisor {
    async fn run(mut self, stop: CancellationToken, ended: watch::Sender<Option<Ending>>) {
        let mut open = true;
        let ending = loop {
            tokio::select! {
                status = self.process.wait() => break status.map_or(Ending::Stopped, ending_of),
                () = stop.cancelled() => break self.kill().await,
                _ = self.pipe.readable(), if open => {
                    open = self.read();
                    tokio::task::yield_now().await;
                }
            }
        };
        watchdog::forget(self.process.id);
        let remarks = Remarks { refusals: self.watch.take_refusals(), restorations: self.watch.restore() };
        *self.notes.lock().unwrap_or_else(PoisonError::into_inner) = remarks;
        // A job is remembered long after it has ended, and should hold no file handle then.
        drop(self.stdin.try_lock().map(|mut stdin| stdin.take()));
        // The shell's exit ends the command: `server &` keeps the pipe open but must not be waited for.
        self.drain();
        ended.send_replace(Some(ending));
        // Keep reading, or what was left running would die at its next line of output.
        while open && self.pipe.readable().await.is_ok() {
            open = self.read();
            tokio::task::yield_now().await;
        }
        // What was left running keeps its proxy.
        self.process.wait_for_descendants().await;
    }

    /// Takes one chunk of output, and says whether more may come.
    fn read(&self) -> bool {
        let mut chunk = [0; 32 * 1024];
        match self.pipe.try_read(&mut chunk) {
            Ok(count) => {
                self.keep(&chunk[..count]);
                count > 0
            }
            Err(error) => error.kind() == io::ErrorKind::WouldBlock,
        }
    }

    /// Takes what the pipe holds now, whether or not the runtime has noticed it yet.
    fn drain(&self) {
        let mut waiting = vec![0; rustix::io::ioctl_fionread(&self.pipe).unwrap_or(0) as usize];
        let count = rustix::io::read(&self.pipe, &mut waiting[..]).unwrap_or(0);
        self.keep(&waiting[..count]);
    }

    fn keep(&self, bytes: &[u8]) {
        self.output.lock().unwrap_or_else(PoisonError::into_inner).push(bytes);
    }

    async fn kill(&mut self) -> Ending {
        if let Some(group) = Pid::from_raw(self.process.id as i32) {
            let _ = kill_process_group(group, Signal::TERM);
            let _ = tokio::time::timeout(GRACE, self.process.wait()).await;
            let _ = kill_process_group(group, Signal::KILL);
        }
        watchdog::end(self.number);
        Ending::Stopped
    }
}

fn ending_of(status: ExitStatus) -> Ending {
    status.code().map(Ending::Exited).or(status.signal().map(Ending::Signalled)).unwrap_or(Ending::Stopped)
}
