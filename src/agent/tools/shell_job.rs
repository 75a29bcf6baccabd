//! `shell_job`: polls, sends input to and stops the commands that run in the background.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::Value;

use super::jobs::{Jobs, Task};
use crate::kernel::{
    Access, Capabilities, Intent, Param, Tool, ToolContext, ToolKind, ToolOutput, ToolSpec, ToolTraits, parse_arguments,
};
use crate::system::process::{Job, key_sequence};
use crate::system::text::choices;

const DEFAULT_WAIT_SECONDS: f64 = 1.0;
/// A report on a terminal comes as soon as its screen is complete, so it can afford to wait longer.
const DEFAULT_TERMINAL_WAIT_SECONDS: f64 = 3.0;
const MAX_WAIT_SECONDS: f64 = 600.0;
const INPUT_TIMEOUT: Duration = Duration::from_secs(5);
const END_OF_INPUT: &str = "\x04";

choices!(Action { Poll = "poll", Input = "input", Close = "close", Stop = "stop" | "kill" });

pub struct ShellJob(pub Arc<Jobs>);

#[derive(Deserialize)]
struct Arguments {
    id: i64,
    action: Option<Action>,
    text: Option<String>,
    keys: Option<String>,
    wait: Option<f64>,
}

impl Arguments {
    fn action(&self) -> Action {
        self.action.unwrap_or(if self.text.is_some() || self.keys.is_some() { Action::Input } else { Action::Poll })
    }

    /// What is typed: the text, and then the keys or else Enter.
    fn input(&self, has_application_cursor: bool) -> Result<String, String> {
        if self.text.is_none() && self.keys.is_none() {
            return Err("The argument \"text\" is missing.".to_owned());
        }
        let press = |name: &str| {
            key_sequence(name, has_application_cursor).ok_or_else(|| {
                format!("There is no key \"{name}\". Name keys such as y, enter, esc, tab, up or ctrl-c, and type words with text.")
            })
        };
        let keys: String =
            self.keys.iter().flat_map(|keys| keys.split_whitespace()).map(press).collect::<Result<_, _>>()?;
        let text = self.text.as_deref().unwrap_or_default();
        let ending = if keys.is_empty() { "\n" } else { &keys };
        Ok(format!("{}{ending}", text.strip_suffix('\n').unwrap_or(text)))
    }
}

#[async_trait]
impl Tool for ShellJob {
    fn spec(&self) -> ToolSpec {
        ToolSpec::new(
            "shell_job",
            "Get a background command's new output, type into it, or stop it.",
            [
                Param::integer("id").required(),
                Param::choice("action", Action::WORDS),
                Param::string("text"),
                Param::string("keys"),
                Param::number("wait").about("Seconds"),
            ],
        )
    }

    fn traits(&self) -> ToolTraits {
        ToolTraits::new(ToolKind::Execute, Capabilities::RUN_COMMANDS)
    }

    fn intent(&self, arguments: &Value) -> Result<Intent, String> {
        let arguments: Arguments = parse_arguments(arguments)?;
        let Arguments { id, text, keys, .. } = &arguments;
        Ok(match arguments.action() {
            Action::Input => {
                let shown = text.iter().chain(keys).map(String::as_str).collect::<Vec<_>>().join(" ");
                let typed = arguments.input(false)?.replace('\r', "\n");
                Intent { summary: format!("input to job {id}: {shown}"), access: Access::Input(typed) }
            }
            action => Intent { summary: format!("{action} job {id}"), access: Access::Internal },
        })
    }

    async fn run(&self, arguments: &Value, context: &ToolContext) -> Result<ToolOutput, String> {
        let arguments: Arguments = parse_arguments(arguments)?;
        let background = self.0.get(arguments.id)?;
        let mut default_wait = DEFAULT_WAIT_SECONDS;
        match (&background.task, arguments.action()) {
            (Task::Service(_), Action::Poll) => {}
            (Task::Service(service), Action::Stop) => service.stop().await.map_err(|why| format!("{why:#}"))?,
            (Task::Service(_), _) => return Err("A service takes no input.".to_owned()),
            (Task::Shell(task), action) => {
                let job = &task.job;
                let has_terminal = job.output().has_screen();
                let has_application_cursor = job.output().has_application_cursor();
                match action {
                    Action::Poll => {}
                    Action::Input if has_terminal => {
                        default_wait = DEFAULT_TERMINAL_WAIT_SECONDS;
                        job.output().last_output = None;
                        send(job, &arguments.input(has_application_cursor)?.replace('\n', "\r")).await?
                    }
                    Action::Input if arguments.keys.is_some() => {
                        return Err("Keys need a command that was started with terminal: true.".to_owned());
                    }
                    Action::Input => send(job, &arguments.input(false)?).await?,
                    Action::Close if has_terminal => send(job, END_OF_INPUT).await?,
                    Action::Close => job.close_input().await,
                    Action::Stop => drop(job.stop().await),
                }
            }
        }
        let wait = Duration::from_secs_f64(arguments.wait.unwrap_or(default_wait).clamp(0.0, MAX_WAIT_SECONDS));
        Ok(background.report(wait, context).await.into())
    }
}

async fn send(job: &Job, input: &str) -> Result<(), String> {
    match tokio::time::timeout(INPUT_TIMEOUT, job.send(input)).await {
        Ok(Ok(())) => Ok(()),
        Ok(Err(_)) => Err("The job has ended or its input is closed.".to_owned()),
        Err(_) => Err("The job is not reading its input; only part of the text was sent.".to_owned()),
    }
}
