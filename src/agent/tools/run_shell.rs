//! `run_shell`: runs a command to its end, in the background, in a pseudo-terminal, or as a service.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::Value;

use super::commands::{Commands, Launch, MAX_TIMEOUT, Patience};
use super::{ToolEnvironment, default_path};
use crate::agent::shell_services::ServiceLauncher;
use crate::kernel::{
    Access, Capabilities, Confinement, Intent, Param, Tool, ToolContext, ToolKind, ToolOutput, ToolSpec, ToolTraits,
    parse_arguments,
};
use crate::system::platform;
use crate::system::process::Input;

/// How long to wait for a new service, so that one that fails at once reports its error.
const SERVICE_STARTUP_WAIT: Duration = Duration::from_secs(1);

pub struct RunShell {
    pub environment: Arc<ToolEnvironment>,
    pub commands: Arc<Commands>,
    /// `None` for an agent that may leave nothing behind.
    pub services: Option<ServiceLauncher>,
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
    terminal: bool,
    #[serde(default)]
    service: bool,
    #[serde(default)]
    outside_sandbox: bool,
}

#[async_trait]
impl Tool for RunShell {
    fn spec(&self) -> ToolSpec {
        let shell = platform::dialect().name();
        ToolSpec::new(
            "run_shell",
            &format!("Run a {shell} command, in cwd \".\" by default. Each call is a new shell with no input."),
            [
                Param::string("command").required(),
                Param::number("timeout").about("Seconds until it is killed; rarely needed"),
                Param::string("cwd"),
                Param::boolean("background").about("For a server or long job"),
                Param::boolean("terminal").about("For a REPL, debugger or prompts"),
                Param::boolean("service").about("It stays after you finish; only if asked"),
                Param::boolean("outside_sandbox").about("Only after the sandbox has stopped it"),
            ],
        )
    }

    fn traits(&self) -> ToolTraits {
        ToolTraits::new(ToolKind::Execute, Capabilities::RUN_COMMANDS).always_listed()
    }

    /// The lean profile does not list these.
    fn unlisted_params(&self) -> Vec<Param> {
        ["terminal", "service"].map(Param::boolean).into()
    }

    fn intent(&self, arguments: &Value) -> Result<Intent, String> {
        let Arguments { command, cwd, outside_sandbox, terminal, service, .. } = parse_arguments(arguments)?;
        if terminal && service {
            return Err("A service has no terminal. Set only one of the two.".to_owned());
        }
        if command.trim().is_empty() {
            return Err("The argument \"command\" is empty.".to_owned());
        }
        let cwd = self.environment.resolve(&cwd);
        let summary = if cwd == self.environment.cwd {
            command.clone()
        } else {
            format!("cd {} && {command}", self.environment.show(&cwd))
        };
        let summary = if service { format!("{summary}  # stays running as a service") } else { summary };
        let asked = if outside_sandbox { Confinement::Free } else { Confinement::Sandboxed };
        Ok(Intent { summary, access: Access::Command { line: command, cwd, asked } })
    }

    async fn run(&self, arguments: &Value, context: &ToolContext) -> Result<ToolOutput, String> {
        let Arguments { command, timeout, cwd, background, terminal, service, .. } = parse_arguments(arguments)?;
        let cwd = self.environment.resolve(&cwd);
        self.environment.ensure_cwd_exists(&cwd)?;
        if service {
            let launcher = self.services.as_ref().filter(|_| !context.is_sub_agent);
            let launcher = launcher.ok_or("Nothing may outlive this run. Use background instead of service.")?;
            let service = launcher.start(&command, &cwd, context).await?;
            self.environment.sandbox.note_service(service.service_id.to_string());
            return Ok(self.commands.jobs.add_service(service).report(SERVICE_STARTUP_WAIT, context).await.into());
        }

        let input = match (terminal, background) {
            (true, _) => Input::Terminal,
            (false, true) => Input::Open,
            (false, false) => Input::Closed,
        };
        let launch = Launch { line: &command, cwd: &cwd, variables: &[], input };
        if background {
            return self.commands.run_in_background(launch, context).await;
        }
        let patience = match timeout {
            Some(seconds) if seconds > 0.0 => {
                Patience::ModelsLimit(Duration::from_secs_f64(seconds.min(MAX_TIMEOUT.as_secs_f64())))
            }
            _ => Patience::Default,
        };
        self.commands.run(launch, patience, context).await
    }
}
