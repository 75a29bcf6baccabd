//! An agent's shell: it starts a command, waits for it, and moves it to the background when the wait is over.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::jobs::{Jobs, ShellTask, quiet_screen};
use super::sandbox_note::SandboxNote;
use crate::kernel::{Confinement, Details, Exit, ToolContext, ToolOutput};
use crate::system::process::{Ending, Input, Job, Reach, Sandbox, SandboxPolicy, Shell};

pub const MAX_TIMEOUT: Duration = Duration::from_secs(24 * 3600);
const PROGRESS_INTERVAL: Duration = Duration::from_millis(150);
const PROGRESS_LINES: usize = 5;
/// How long to wait after starting a job, so that a command that fails at once reports its error.
const STARTUP_WAIT: Duration = Duration::from_millis(300);
/// A program in a terminal that has shown nothing for this long is taken to wait for input.
const SILENT_START: Duration = Duration::from_secs(5);

pub struct Commands {
    shell: Shell,
    sandbox: Arc<Sandbox>,
    default_timeout: Duration,
    pub jobs: Arc<Jobs>,
}

/// What to run, and where.
#[derive(Clone, Copy)]
pub struct Launch<'a> {
    pub line: &'a str,
    pub cwd: &'a Path,
    pub variables: &'a [(String, String)],
    pub input: Input,
}

/// How long a command is waited for, and what happens then.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Patience {
    /// After the default timeout it moves to the background.
    Default,
    /// The model has set a timeout, which ends it. That also holds if it has moved to the background before.
    ModelsLimit(Duration),
    /// Kongming needs its result, so it never moves to the background.
    OwnLimit(Duration),
}

enum WaitEnd {
    /// With the same in words.
    Ended(Exit, String),
    /// With the reason, for the model.
    Moved(String),
}

impl Commands {
    /// The background jobs of `earlier` are taken over and keep running.
    pub fn new(shell: Shell, sandbox: Arc<Sandbox>, default_timeout: Duration, earlier: Option<&Self>) -> Self {
        let jobs = earlier.map(|earlier| earlier.jobs.clone()).unwrap_or_default();
        Self { shell, sandbox, default_timeout, jobs }
    }

    /// Returns the sandbox's terms for this call, or `None` if the command runs outside the sandbox.
    async fn terms(&self, context: &ToolContext, is_in_background: bool) -> Result<Option<SandboxPolicy<'_>>, String> {
        let reach = match context.confinement {
            Confinement::Free => return Ok(None),
            Confinement::ReadOnly => Reach::ReadOnly,
            Confinement::Sandboxed => Reach::Ordinary(context.hosts.clone()),
        };
        let off_limits = context
            .off_limits()
            .await
            .map_err(|why| format!("Not run: {why}. Call it again with outside_sandbox: true, which asks the user."))?;
        Ok(Some(SandboxPolicy { sandbox: &self.sandbox, off_limits, reach, is_in_background }))
    }

    async fn start(
        &self,
        launch: Launch<'_>,
        is_in_background: bool,
        context: &ToolContext,
    ) -> Result<ShellTask, String> {
        let Launch { line, cwd, variables, input } = launch;
        let terms = self.terms(context, is_in_background).await?;
        let note = SandboxNote::of(terms.as_ref(), cwd);
        if !cwd.is_dir() {
            return Err(format!(
                "The folder {} does not exist, so the command did not run. Leave cwd out.",
                cwd.display()
            ));
        }
        let job = self.shell.start_with(line, cwd, input, terms, variables).map_err(|error| match error.kind() {
            std::io::ErrorKind::ArgumentListTooLong => {
                "The command is too long. Put it in a file with write_file, and run that.".to_owned()
            }
            _ => format!("Cannot start the command: {error}."),
        })?;
        self.sandbox.note_command(job.number());
        Ok(ShellTask { job, note })
    }

    pub(super) async fn run_in_background(
        &self,
        launch: Launch<'_>,
        context: &ToolContext,
    ) -> Result<ToolOutput, String> {
        self.jobs.ensure_room()?;
        let task = self.start(launch, true, context).await?;
        let wait = if launch.input == Input::Terminal { SILENT_START } else { STARTUP_WAIT };
        Ok(self.jobs.add_command(task, launch.line, Instant::now(), None, context).report(wait, context).await.into())
    }

    /// What the command printed, and how it ended or why it goes on. An `Err` says why it could not be started.
    pub(super) async fn run(
        &self,
        launch: Launch<'_>,
        patience: Patience,
        context: &ToolContext,
    ) -> Result<ToolOutput, String> {
        // A program in a terminal is likely to stay, so it is confined as one in the background is.
        let task = self.start(launch, launch.input == Input::Terminal, context).await?;
        let started = Instant::now();
        let (exit, reason) = match self.wait_for(&task.job, patience, context).await {
            WaitEnd::Ended(exit, reason) => (exit, reason),
            WaitEnd::Moved(why) => {
                let limit = if let Patience::ModelsLimit(limit) = patience { Some(limit) } else { None };
                let job = self.jobs.add_command(task, launch.line, started, limit, context);
                let text = format!("{}\n[{why}]", job.report(Duration::ZERO, context).await);
                return Ok(ToolOutput { text, keeps_running: true, ..ToolOutput::default() });
            }
        };

        let ShellTask { job, note } = task;
        if job.ending().is_none() {
            job.stop().await;
        }
        for text in job.restorations().iter() {
            context.warn(text);
        }

        let printed = note.append_to(job.take_report());
        let printed = printed.trim_start_matches('\n');
        let is_error = exit != Exit::Code(0);
        let text = match (is_error, printed.is_empty()) {
            (false, true) => "[no output]".to_owned(),
            (false, false) => printed.to_owned(),
            (true, true) => format!("[{reason}]"),
            (true, false) => format!("{printed}\n[{reason}]"),
        };
        let details = Details { exit: Some(exit), printed_nothing: printed.is_empty(), ..Details::default() };
        Ok(ToolOutput { text, is_error, details, ..ToolOutput::default() })
    }

    /// Shows the job's progress for as long as it is waited for.
    async fn wait_for(&self, job: &Job, patience: Patience, context: &ToolContext) -> WaitEnd {
        let timeout = match patience {
            Patience::Default => self.default_timeout,
            Patience::ModelsLimit(timeout) | Patience::OwnLimit(timeout) => timeout,
        };
        let may_move = || !matches!(patience, Patience::OwnLimit(_)) && self.jobs.ensure_room().is_ok();
        let mut deadline = Instant::now() + timeout;
        let mut shown = String::new();
        let mut moved_by_user = std::pin::pin!(context.control.move_to_background());
        let mut waits_for_input = std::pin::pin!(quiet_screen(job, SILENT_START));
        loop {
            tokio::select! {
                ending = job.wait() => return WaitEnd::Ended(exit_of(ending), ending.to_string()),
                () = context.cancel.cancelled() => return WaitEnd::Ended(Exit::Stopped, "the user interrupted it".to_owned()),
                () = &mut moved_by_user, if may_move() => {
                    return WaitEnd::Moved("The user moved it to the background. You will be told when it ends.".to_owned());
                }
                () = &mut waits_for_input, if may_move() => {
                    return WaitEnd::Moved("That is its screen. Type a line with text, or press keys such as \"up enter ctrl-c\" with keys.".to_owned());
                }
                () = tokio::time::sleep_until(deadline.into()) => break,
                () = tokio::time::sleep(PROGRESS_INTERVAL) => {
                    // Time spent waiting for the user to answer a question does not count towards the timeout.
                    if job.is_waiting() {
                        deadline += PROGRESS_INTERVAL;
                    }
                    let latest = job.output().last_lines(PROGRESS_LINES);
                    if latest != shown {
                        context.progress(latest.clone());
                        shown = latest;
                    }
                }
            }
        }

        if patience == Patience::Default && may_move() {
            let advice = "If you need its result, wait for it with shell_job, and do not start it again";
            return WaitEnd::Moved(format!("It takes long, so it goes on in the background. {advice}."));
        }
        let advice = if matches!(patience, Patience::OwnLimit(_)) {
            ""
        } else {
            ". Give it a longer timeout, or run it in the background"
        };
        WaitEnd::Ended(Exit::TimedOut, format!("timed out after {} s and was ended{advice}", timeout.as_secs_f64()))
    }
}

fn exit_of(ending: Ending) -> Exit {
    match ending {
        Ending::Exited(code) => Exit::Code(code),
        Ending::Signalled(signal) => Exit::Signal(signal),
        Ending::Stopped => Exit::Stopped,
    }
}
