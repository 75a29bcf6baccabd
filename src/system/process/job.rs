//! A command that is running: it collects the output, waits for the end, and ends the process tree on request.

use std::io;
use std::process::ExitStatus;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;

use tokio::io::AsyncWriteExt;
use tokio::sync::watch;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::Capture;
use super::child::Process;
use super::sandbox::SandboxGuard;
use crate::system::platform::{self, tree};

/// How long a command may take to clean up, such as to remove git's index lock, before it is killed.
const GRACE_PERIOD: Duration = Duration::from_millis(200);
/// How long to wait for the processes of a killed command to be gone.
const KILL_TIMEOUT: Duration = Duration::from_secs(1);
const CHUNK_BYTES: usize = 16 << 10;
const MAX_FINAL_READS: usize = 128;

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

type Stdin = Arc<tokio::sync::Mutex<Option<platform::InputPipe>>>;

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
    pub(super) fn supervise(
        process: Process,
        sandbox: SandboxGuard,
        number: u32,
        stdin: Option<platform::InputPipe>,
        pipe: platform::OutputPipe,
        capture: Capture,
    ) -> Self {
        tree::watch(number, process.id);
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
        let notes: String = self.take_notes().iter().map(|note| format!("\n[{note}.]")).collect();
        format!("{}{notes}", self.output().take().trim_end())
    }

    /// What the sandbox has refused or restored since the last call.
    pub fn take_notes(&self) -> Vec<String> {
        let SandboxNotes { refusals, restorations } =
            std::mem::take(&mut *self.notes.lock().unwrap_or_else(PoisonError::into_inner));
        let mut notes = [restorations, refusals].concat();
        if let Some(sandbox) = self.sandbox.upgrade() {
            notes.extend(sandbox.take_refusals());
        }
        notes
    }

    pub fn ending(&self) -> Option<Ending> {
        *self.ending.borrow()
    }

    /// The future does not keep the job alive.
    pub fn wait(&self) -> impl Future<Output = Ending> + use<> {
        let mut ending = self.ending.clone();
        async move {
            let ended = ending.wait_for(Option::is_some).await.ok().and_then(|ended| *ended);
            ended.unwrap_or(Ending::Stopped)
        }
    }

    /// Whether the command, or anything that it has left behind, is still running.
    pub fn has_processes(&self) -> bool {
        self.ending().is_none() || self.ending.has_changed().is_ok() || tree::has_processes(self.number)
    }

    /// Reverts its changes to protected files so far, and says what was done.
    pub fn restore_protected_files(&self) -> Vec<String> {
        self.sandbox.upgrade().map(|sandbox| sandbox.restore()).unwrap_or_default()
    }

    /// Ends the command and all that it started, also what it left running after it exited.
    pub async fn stop(&self) -> Ending {
        if self.ending().is_some() {
            tree::end(self.number);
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
    pipe: platform::OutputPipe,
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

        tree::forget(self.process.id);
        let notes = SandboxNotes { refusals: self.sandbox.take_refusals(), restorations: self.sandbox.restore() };
        *self.notes.lock().unwrap_or_else(PoisonError::into_inner) = notes;
        // A job is remembered long after it has ended, and should hold no file handle then.
        if let Ok(mut stdin) = self.stdin.try_lock() {
            *stdin = None;
        }

        // The shell's exit ends the command: `server &` keeps the pipe open but must not be waited for.
        self.drain().await;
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
        let mut chunk = [0; CHUNK_BYTES];
        match self.pipe.try_read(&mut chunk) {
            Ok(count) => {
                self.capture(&chunk[..count]);
                count > 0
            }
            Err(error) => error.kind() == io::ErrorKind::WouldBlock,
        }
    }

    /// Takes what is waiting now, whether or not the runtime has noticed it yet. The number of reads is limited, because
    /// a process that was left running may never stop writing.
    async fn drain(&self) {
        let mut chunk = vec![0; CHUNK_BYTES];
        for _ in 0..MAX_FINAL_READS {
            let count @ 1.. = platform::read_written(&self.pipe, &mut chunk).await else { break };
            self.capture(&chunk[..count]);
        }
    }

    fn capture(&self, bytes: &[u8]) {
        let replies = self.output.lock().unwrap_or_else(PoisonError::into_inner).push(bytes);
        if !replies.is_empty() {
            platform::reply_as_terminal(&self.pipe, replies.as_bytes());
        }
    }

    async fn kill(&mut self) -> Ending {
        tree::stop_group(self.process.id, false);
        let _ = tokio::time::timeout(GRACE_PERIOD, self.process.wait()).await;
        tree::stop_group(self.process.id, true);
        tree::end(self.number);
        // The checkpoint that follows a command must see its last write.
        let all_ended = async {
            while tree::has_processes(self.number) {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
        };
        let _ = tokio::time::timeout(KILL_TIMEOUT, all_ended).await;
        Ending::Stopped
    }
}

fn ending_of(status: ExitStatus) -> Ending {
    match (status.code(), platform::signal_of(status)) {
        (Some(code), _) => Ending::Exited(code),
        (None, Some(signal)) => Ending::Signalled(signal),
        (None, None) => Ending::Stopped,
    }
}
