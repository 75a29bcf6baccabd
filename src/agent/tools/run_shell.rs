//! `run_shell`: runs a command to its end or in the background. A check runs the same way.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::Value;

use super::sandbox_note::SandboxNote;
use super::shell_job::Jobs;
use super::{ToolEnvironment, default_path};
use crate::kernel::{
    Access, Capabilities, Check, CheckPurpose, Confinement, Details, Exit, Intent, Param, Tool, ToolContext, ToolKind,
    ToolOutput, ToolSpec, ToolTraits, parse_arguments,
};
use crate::system::process::{Ending, Input, Job, Reach, Sandbox, SandboxPolicy, Shell};
use crate::system::text::headline;

const MAX_TIMEOUT: Duration = Duration::from_secs(24 * 3600);
const CHECK_TIMEOUT: Duration = Duration::from_secs(3600);
const PROGRESS_INTERVAL: Duration = Duration::from_millis(150);
const PROGRESS_LINES: usize = 5;

/// An agent's shell and the commands that it has left running.
pub struct Commands {
    shell: Shell,
    sandbox: Arc<Sandbox>,
    default_timeout: Duration,
    pub jobs: Arc<Jobs>,
}

/// What to run, and where.
#[derive(Clone, Copy)]
struct Launch<'a> {
    line: &'a str,
    cwd: &'a Path,
    variables: &'a [(String, String)],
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

    fn start(&self, launch: Launch<'_>, input: Input, terms: Option<SandboxPolicy<'_>>) -> Result<Job, String> {
        let Launch { line, cwd, variables } = launch;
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
        Ok(job)
    }

    /// What the command printed, and how it ended. An `Err` says why it could not be started.
    async fn run(
        &self,
        launch: Launch<'_>,
        (timeout, timeout_advice): (Duration, &str),
        context: &ToolContext,
    ) -> Result<ToolOutput, String> {
        let terms = self.terms(context, false).await?;
        let note = SandboxNote::of(terms.as_ref(), launch.cwd);
        let job = self.start(launch, Input::Closed, terms)?;
        let (exit, mut reason) = wait_for(&job, timeout, context).await;
        if exit == Exit::TimedOut {
            reason.push_str(timeout_advice);
        }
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
}

/// Shows the job's progress until it ends, times out or is interrupted. Returns which of these happened, also in words.
async fn wait_for(job: &Job, timeout: Duration, context: &ToolContext) -> (Exit, String) {
    let mut deadline = Instant::now() + timeout;
    let mut shown = String::new();
    loop {
        tokio::select! {
            ending = job.wait() => return (exit_of(ending), ending.to_string()),
            () = context.cancel.cancelled() => return (Exit::Stopped, "the user interrupted it".to_owned()),
            () = tokio::time::sleep_until(deadline.into()) => {
                return (Exit::TimedOut, format!("timed out after {} s and was ended", timeout.as_secs_f64()));
            }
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
}

fn exit_of(ending: Ending) -> Exit {
    match ending {
        Ending::Exited(code) => Exit::Code(code),
        Ending::Signalled(signal) => Exit::Signal(signal),
        Ending::Stopped => Exit::Stopped,
    }
}

pub struct RunShell {
    pub environment: Arc<ToolEnvironment>,
    pub commands: Arc<Commands>,
}

#[derive(Deserialize)]
struct Arguments {
    command: String,
    timeout: Option<f64>,
    #[serde(default = "default_path")]
    cwd: String,
    #[serde(default)]
    background: bool,
    #[serde(default)]
    outside_sandbox: bool,
}

#[async_trait]
impl Tool for RunShell {
    fn spec(&self) -> ToolSpec {
        ToolSpec::new(
            "run_shell",
            "Run a bash command, in cwd \".\" by default. Each call is a new shell with no terminal and no input, so use flags that ask nothing.",
            [
                Param::string("command").required(),
                Param::number("timeout").about("Seconds; set it for a slow command"),
                Param::string("cwd"),
                Param::boolean("background").about("For a server or long job: gives a job id at once; no timeout"),
                Param::boolean("outside_sandbox").about("Only after the sandbox has stopped it"),
            ],
        )
    }

    fn traits(&self) -> ToolTraits {
        ToolTraits::new(ToolKind::Execute, Capabilities::RUN_COMMANDS).always_listed()
    }

    fn intent(&self, arguments: &Value) -> Result<Intent, String> {
        let Arguments { command, cwd, outside_sandbox, .. } = parse_arguments(arguments)?;
        if command.trim().is_empty() {
            return Err("The argument \"command\" is empty.".to_owned());
        }
        let cwd = self.environment.resolve(&cwd);
        let summary = if cwd == self.environment.cwd {
            command.clone()
        } else {
            format!("cd {} && {command}", self.environment.show(&cwd))
        };
        let asked = if outside_sandbox { Confinement::Free } else { Confinement::Sandboxed };
        Ok(Intent { summary, access: Access::Command { line: command, cwd, asked } })
    }

    async fn run(&self, arguments: &Value, context: &ToolContext) -> Result<ToolOutput, String> {
        let Arguments { command, timeout, cwd, background, .. } = parse_arguments(arguments)?;
        let commands = &self.commands;
        let cwd = self.environment.resolve(&cwd);
        self.environment.ensure_cwd_exists(&cwd)?;
        let launch = Launch { line: &command, cwd: &cwd, variables: &[] };

        if background {
            let terms = commands.terms(context, true).await?;
            let note = SandboxNote::of(terms.as_ref(), &cwd);
            let start = || commands.start(launch, Input::Open, terms);
            return commands.jobs.add(start, note, &context.cancel).await;
        }

        let timeout = match timeout {
            Some(seconds) if seconds > 0.0 => Duration::from_secs_f64(seconds.min(MAX_TIMEOUT.as_secs_f64())),
            _ => commands.default_timeout,
        };
        commands.run(launch, (timeout, ". Give it a longer timeout, or run it in the background"), context).await
    }
}

/// A command that kongming runs itself.
pub struct ShellCheck {
    commands: Arc<Commands>,
    line: String,
    cwd: PathBuf,
    purpose: CheckPurpose,
    timeout: Duration,
    variables: Vec<(String, String)>,
    /// Says which files the command runs on, if not those of the workspace.
    remark: Option<String>,
}

impl ShellCheck {
    /// It may run for an hour.
    pub fn new(commands: Arc<Commands>, line: String, cwd: PathBuf, purpose: CheckPurpose) -> Self {
        Self { commands, line, cwd, purpose, timeout: CHECK_TIMEOUT, variables: Vec::new(), remark: None }
    }

    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout: timeout.min(MAX_TIMEOUT), ..self }
    }

    pub fn in_copy(self, cwd: PathBuf, variables: Vec<(String, String)>, remark: String) -> Self {
        Self { cwd, purpose: CheckPurpose::Copy, variables, remark: Some(remark), ..self }
    }
}

#[async_trait]
impl Check for ShellCheck {
    fn command(&self) -> &str {
        &self.line
    }

    fn folder(&self) -> &Path {
        &self.cwd
    }

    fn purpose(&self) -> CheckPurpose {
        self.purpose
    }

    fn title(&self) -> String {
        match &self.remark {
            Some(remark) => format!("{}  # {remark}", headline(&self.line, 60)),
            None => self.line.clone(),
        }
    }

    async fn run(&self, context: &ToolContext) -> ToolOutput {
        let launch = Launch { line: &self.line, cwd: &self.cwd, variables: &self.variables };
        self.commands.run(launch, (self.timeout, ""), context).await.unwrap_or_else(ToolOutput::failed)
    }
}
