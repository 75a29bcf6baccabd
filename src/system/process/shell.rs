//! Runs a shell line in an environment where nothing waits for a user, and ends its process tree on request.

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
use super::sandbox::SandboxGuard;
use super::{Capture, SandboxPolicy, watchdog};
use crate::system::text::Decoder;

/// With these variables, pagers just print, editors fail, and nothing waits for a password.
const NON_INTERACTIVE_VARIABLES: [(&str, &str); 11] = [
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

/// How long a command may take to clean up, such as to remove git's index lock, before it is killed.
const GRACE_PERIOD: Duration = Duration::from_millis(200);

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
    hidden_variables: Vec<String>,
    /// Variables that every command gets.
    variables: Vec<(String, String)>,
    output_limit: usize,
    decoder: Decoder,
    program: OnceLock<PathBuf>,
}

impl Shell {
    pub fn new(hidden_variables: Vec<String>, output_limit: usize, decoder: Decoder) -> Self {
        Self { hidden_variables, variables: Vec::new(), output_limit, decoder, program: OnceLock::new() }
    }

    pub fn with_variables(self, variables: Vec<(String, String)>) -> Self {
        Self { variables, ..self }
    }

    pub fn start(&self, line: &str, cwd: &Path, input: Input, terms: Option<SandboxPolicy<'_>>) -> io::Result<Job> {
        self.start_with(line, cwd, input, terms, &[])
    }

    /// Starts a command with extra variables. They are set even if they are among the hidden ones.
    pub fn start_with(
        &self,
        line: &str,
        cwd: &Path,
        input: Input,
        terms: Option<SandboxPolicy<'_>>,
        variables: &[(String, String)],
    ) -> io::Result<Job> {
        tracing::debug!(?cwd, is_sandboxed = terms.is_some(), "starting a command");
        // Models write bash, whatever the user's own shell is.
        let program = self.program.get_or_init(|| which::which("bash").unwrap_or_else(|_| "/bin/sh".into()));
        let (output, child_output) = io::pipe()?;
        let (child_input, stdin) = match input {
            Input::Open => io::pipe().map(|(reader, writer)| (reader.into(), Some(writer)))?,
            Input::Closed => (std::fs::File::open("/dev/null")?.into(), None),
        };
        let mut invocation = Invocation {
            argv: vec![program.into(), "-c".into(), line.into()],
            cwd: cwd.to_owned(),
            environment: std::env::vars_os().collect(),
            input: child_input,
            output: child_output.into(),
        };

        let (number, mark) = watchdog::new_mark()?;
        invocation.set(NON_INTERACTIVE_VARIABLES);
        invocation.unset(&self.hidden_variables);
        invocation.set(self.variables.iter().chain(variables).cloned());
        invocation.set([mark]);

        let stdin = stdin.map(|writer| pipe::Sender::from_owned_fd(writer.into())).transpose()?;
        let output = pipe::Receiver::from_owned_fd(output.into())?;
        let (process, sandbox) = match terms {
            Some(terms) => terms.spawn(invocation, line).inspect_err(|_| watchdog::end(number))?,
            None => (invocation.spawn()?, SandboxGuard::default()),
        };
        let capture = Capture::new(self.output_limit, self.decoder);
        Ok(Job::supervise(process, sandbox, number, stdin, output, capture))
    }
}

type Stdin = Arc<tokio::sync::Mutex<Option<pipe::Sender>>>;

type SharedNotes = Arc<Mutex<SandboxNotes>>;

/// What the sandbox reports about a command that has ended.
#[derive(Default)]
struct SandboxNotes {
    /// The hosts that the command was not allowed to reach.
    refusals: Vec<String>,
    /// The changes to protected files that were reverted.
    restorations: Vec<String>,
}

/// A running command. Dropping it stops the command.
pub struct Job {
    output: Arc<Mutex<Capture>>,
    stdin: Stdin,
    ending: watch::Receiver<Option<Ending>>,
    stop: CancellationToken,
    number: u32,
    sandbox: Weak<SandboxGuard>,
    notes: SharedNotes,
    _stop_on_drop: DropGuard,
}

impl Job {
    fn supervise(
        process: Process,
        sandbox: SandboxGuard,
        number: u32,
        stdin: Option<pipe::Sender>,
        pipe: pipe::Receiver,
        capture: Capture,
    ) -> Self {
        watchdog::watch(process.id);
        let sandbox = Arc::new(sandbox);
        let (ended, ending) = watch::channel(None);
        let stop = CancellationToken::new();
        let job = Self {
            output: Arc::new(Mutex::new(capture)),
            stdin: Stdin::new(stdin.into()),
            ending,
            stop: stop.clone(),
            number,
            sandbox: Arc::downgrade(&sandbox),
            notes: SharedNotes::default(),
            _stop_on_drop: stop.clone().drop_guard(),
        };

        let supervisor = Supervisor {
            process,
            sandbox,
            notes: job.notes.clone(),
            number,
            pipe,
            output: job.output.clone(),
            stdin: job.stdin.clone(),
        };
        tokio::spawn(supervisor.run(stop, ended));
        job
    }

    pub fn output(&self) -> MutexGuard<'_, Capture> {
        self.output.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn number(&self) -> u32 {
        self.number
    }

    /// Whether the command waits for the user to allow a host.
    pub fn is_waiting(&self) -> bool {
        self.sandbox.upgrade().is_some_and(|sandbox| sandbox.is_waiting())
    }

    /// Describes the changes to protected files that were reverted when the command ended.
    pub fn restorations(&self) -> Vec<String> {
        self.notes.lock().unwrap_or_else(PoisonError::into_inner).restorations.clone()
    }

    /// Returns the output since the last call, followed by what the sandbox has refused or reverted.
    pub fn take_report(&self) -> String {
        let SandboxNotes { refusals, restorations } =
            std::mem::take(&mut *self.notes.lock().unwrap_or_else(PoisonError::into_inner));
        let mut notes = [restorations, refusals].concat();
        if let Some(sandbox) = self.sandbox.upgrade() {
            notes.extend(sandbox.take_refusals());
        }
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

/// The task that collects a job's output and waits for its end.
struct Supervisor {
    process: Process,
    sandbox: Arc<SandboxGuard>,
    notes: SharedNotes,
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
        let notes = SandboxNotes { refusals: self.sandbox.take_refusals(), restorations: self.sandbox.restore() };
        *self.notes.lock().unwrap_or_else(PoisonError::into_inner) = notes;
        // A job is remembered long after it has ended, and should hold no file handle then.
        if let Ok(mut stdin) = self.stdin.try_lock() {
            *stdin = None;
        }

        // The shell's exit ends the command: `server &` keeps the pipe open but must not be waited for.
        self.drain();
        ended.send_replace(Some(ending));

        // Processes that were left running would die at their next line of output if the pipe were closed.
        while open && self.pipe.readable().await.is_ok() {
            open = self.read();
            tokio::task::yield_now().await;
        }
        // They also need the sandbox's proxy, which lives for as long as this task does.
        self.process.wait_for_descendants().await;
    }

    /// Takes one chunk of output, and says whether more may come.
    fn read(&self) -> bool {
        let mut chunk = [0; 32 * 1024];
        match self.pipe.try_read(&mut chunk) {
            Ok(count) => {
                self.capture(&chunk[..count]);
                count > 0
            }
            Err(error) => error.kind() == io::ErrorKind::WouldBlock,
        }
    }

    /// Takes what the pipe holds now, whether or not the runtime has noticed it yet.
    fn drain(&self) {
        let mut waiting = vec![0; rustix::io::ioctl_fionread(&self.pipe).unwrap_or(0) as usize];
        let count = rustix::io::read(&self.pipe, &mut waiting[..]).unwrap_or(0);
        self.capture(&waiting[..count]);
    }

    fn capture(&self, bytes: &[u8]) {
        self.output.lock().unwrap_or_else(PoisonError::into_inner).push(bytes);
    }

    async fn kill(&mut self) -> Ending {
        if let Some(group) = Pid::from_raw(self.process.id as i32) {
            let _ = kill_process_group(group, Signal::TERM);
            let _ = tokio::time::timeout(GRACE_PERIOD, self.process.wait()).await;
            let _ = kill_process_group(group, Signal::KILL);
        }
        watchdog::end(self.number);
        Ending::Stopped
    }
}

fn ending_of(status: ExitStatus) -> Ending {
    match (status.code(), status.signal()) {
        (Some(code), _) => Ending::Exited(code),
        (None, Some(signal)) => Ending::Signalled(signal),
        (None, None) => Ending::Stopped,
    }
}
