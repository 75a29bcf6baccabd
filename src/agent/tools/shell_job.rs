//! `shell_job`: polls, sends input to and stops the commands that run in the background.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::sandbox_note::SandboxNote;
use crate::kernel::{
    Access, Capabilities, Intent, Param, Tool, ToolContext, ToolKind, ToolOutput, ToolSpec, ToolTraits, parse_arguments,
};
use crate::system::process::Job;
use crate::system::text::choices;

const MAX_RUNNING: usize = 16;
const MAX_REMEMBERED: usize = 64;
/// How long to wait after starting a job, so that a command that fails at once reports its error.
const STARTUP_WAIT: Duration = Duration::from_millis(300);
const DEFAULT_WAIT_SECONDS: f64 = 1.0;
const MAX_WAIT_SECONDS: f64 = 600.0;
const INPUT_TIMEOUT: Duration = Duration::from_secs(5);

choices!(Action { Poll = "poll", Input = "input", Close = "close", Stop = "stop" | "kill" });

#[derive(Default)]
pub struct Jobs(Mutex<BTreeMap<i64, Arc<BackgroundJob>>>);

struct BackgroundJob {
    job: Job,
    started: Instant,
    note: SandboxNote,
}

impl Jobs {
    fn table(&self) -> MutexGuard<'_, BTreeMap<i64, Arc<BackgroundJob>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub async fn add(
        &self,
        start: impl FnOnce() -> Result<Job, String>,
        note: SandboxNote,
        cancel: &CancellationToken,
    ) -> Result<ToolOutput, String> {
        let (id, background) = {
            let mut table = self.table();
            if table.values().filter(|background| background.job.ending().is_none()).count() >= MAX_RUNNING {
                return Err(format!(
                    "{MAX_RUNNING} commands already run in the background. Stop one with shell_job first."
                ));
            }

            let id = table.last_key_value().map_or(1, |(last, _)| last + 1);
            let background = Arc::new(BackgroundJob { job: start()?, started: Instant::now(), note });
            table.insert(id, background.clone());
            table.retain(|&old, background| old + MAX_REMEMBERED as i64 > id || background.job.ending().is_none());
            (id, background)
        };
        Ok(background.report(id, STARTUP_WAIT, cancel).await)
    }

    fn get(&self, id: i64) -> Result<Arc<BackgroundJob>, String> {
        let table = self.table();
        if let Some(background) = table.get(&id) {
            return Ok(background.clone());
        }
        let known = table.keys().map(i64::to_string).collect::<Vec<_>>().join(", ");
        Err(format!("There is no job {id}; jobs end when kongming does. The jobs are: [{known}]."))
    }
}

impl BackgroundJob {
    /// Waits until the job ends or `wait` passes, and gives what it printed since the last report.
    async fn report(&self, id: i64, wait: Duration, cancel: &CancellationToken) -> ToolOutput {
        cancel.run_until_cancelled(tokio::time::timeout(wait, self.job.wait())).await;
        let state = match self.job.ending() {
            Some(ending) => format!("ended: {ending}"),
            None => format!("has run for {:.1} s; follow it with shell_job", self.started.elapsed().as_secs_f64()),
        };
        let report = format!("{}\n[job {id} {state}]", self.note.append_to(self.job.take_report()));
        report.trim_start_matches('\n').to_owned().into()
    }

    async fn send_line(&self, text: &str) -> Result<(), String> {
        let line = if text.ends_with('\n') { text.to_owned() } else { format!("{text}\n") };
        match tokio::time::timeout(INPUT_TIMEOUT, self.job.send(&line)).await {
            Ok(Ok(())) => Ok(()),
            Ok(Err(_)) => Err("The job has ended or its input is closed.".to_owned()),
            Err(_) => Err("The job is not reading its input; only part of the text was sent.".to_owned()),
        }
    }
}

pub struct ShellJob(pub Arc<Jobs>);

#[derive(Deserialize)]
struct Arguments {
    id: i64,
    action: Option<Action>,
    text: Option<String>,
    wait: Option<f64>,
}

impl Arguments {
    fn action(&self) -> Action {
        self.action.unwrap_or(if self.text.is_some() { Action::Input } else { Action::Poll })
    }
}

#[async_trait]
impl Tool for ShellJob {
    fn spec(&self) -> ToolSpec {
        ToolSpec::new(
            "shell_job",
            "Get a background command's new output, send it a line of input, close its input, or stop it.",
            [
                Param::integer("id").required(),
                Param::choice("action", Action::WORDS),
                Param::string("text"),
                Param::number("wait").about("Seconds to wait for it to end"),
            ],
        )
    }

    fn traits(&self) -> ToolTraits {
        ToolTraits::new(ToolKind::Execute, Capabilities::RUN_COMMANDS)
    }

    fn intent(&self, arguments: &Value) -> Result<Intent, String> {
        let arguments: Arguments = parse_arguments(arguments)?;
        Ok(match (arguments.action(), arguments.text) {
            (Action::Input, None) => return Err("The argument \"text\" is missing.".to_owned()),
            (Action::Input, Some(text)) => {
                Intent { summary: format!("input to job {}: {text}", arguments.id), access: Access::Input(text) }
            }
            (action, _) => Intent { summary: format!("{action} job {}", arguments.id), access: Access::Internal },
        })
    }

    async fn run(&self, arguments: &Value, context: &ToolContext) -> Result<ToolOutput, String> {
        let arguments: Arguments = parse_arguments(arguments)?;
        let background = self.0.get(arguments.id)?;
        match arguments.action() {
            Action::Poll => {}
            Action::Input => background.send_line(arguments.text.as_deref().unwrap_or_default()).await?,
            Action::Close => background.job.close_input().await,
            Action::Stop => drop(background.job.stop().await),
        }
        let wait = Duration::from_secs_f64(arguments.wait.unwrap_or(DEFAULT_WAIT_SECONDS).clamp(0.0, MAX_WAIT_SECONDS));
        Ok(background.report(arguments.id, wait, &context.cancel).await)
    }
}
