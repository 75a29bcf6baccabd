//! A command that kongming runs itself, in the same shell as the model's.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;

use super::commands::{Commands, Launch, MAX_TIMEOUT, Patience};
use crate::kernel::{Check, CheckPurpose, ToolContext, ToolOutput};
use crate::system::process::Input;
use crate::system::text::headline;

const CHECK_TIMEOUT: Duration = Duration::from_secs(3600);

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
        let launch = Launch { line: &self.line, cwd: &self.cwd, variables: &self.variables, input: Input::Closed };
        self.commands.run(launch, Patience::OwnLimit(self.timeout), context).await.unwrap_or_else(ToolOutput::failed)
    }
}
