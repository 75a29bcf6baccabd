//! Sends a result to a command or a webhook. It travels as data, never as part of a command line.

use std::time::Duration;

use serde_json::json;

use super::runs::Run;
use super::store::VERSION;
use super::task::Task;
use crate::config::Config;
use crate::system::net::{self, root_cause};
use crate::system::process::{Ending, Input, Shell};

const TIME_LIMIT: Duration = Duration::from_secs(30);

pub fn shell(config: &Config) -> Shell {
    Shell::new(config.key_variables(), 8000, config.settings.text.decoder)
}

/// Returns a message for each delivery that failed.
pub async fn deliver(config: &Config, task: &Task, run: &Run, text: &str) -> Vec<String> {
    let settings = &config.settings.scheduler;
    let mut failures = Vec::new();

    if let Some(line) = task.deliver_command.as_ref().or(settings.deliver_command.as_ref()) {
        let sent = tokio::time::timeout(TIME_LIMIT, send_to_command(config, line, run, text)).await;
        if let Err(why) = sent.unwrap_or_else(|_| Err("it took too long".to_owned())) {
            failures.push(format!("the delivery command failed: {why}"));
        }
    }
    if let Some(address) = task.deliver_webhook.as_ref().or(settings.deliver_webhook.as_ref())
        && let Err(why) = send_to_webhook(address, run, text).await
    {
        failures.push(format!("the webhook failed: {why}"));
    }
    failures
}

async fn send_to_command(config: &Config, line: &str, run: &Run, text: &str) -> Result<(), String> {
    let variables = [("TASK_ID", &*run.task_id), ("TASK_NAME", &*run.name), ("RUN_STATUS", run.status.as_str())]
        .map(|(name, value)| (format!("KONGMING_{name}"), value.to_owned()));
    let job = shell(config).start_with(line, &config.cwd, Input::Open, None, &variables);
    let job = job.map_err(|error| error.to_string())?;

    // A command need not read its input.
    let _ = job.send(text).await;
    job.close_input().await;
    match job.wait().await {
        Ending::Exited(0) => Ok(()),
        ending => Err(format!("{ending}. {}", job.output().last_lines(3))),
    }
}

async fn send_to_webhook(address: &str, run: &Run, text: &str) -> Result<(), String> {
    let url = net::parse(address)?;
    let Run { task_id, run_id, name, status, session_id, scheduled_for, .. } = run;
    let body = json!({"v": VERSION, "task_id": task_id, "run_id": run_id, "name": name, "status": status,
        "session_id": session_id, "scheduled_for": scheduled_for, "text": text});

    let client = net::client(&url).timeout(TIME_LIMIT).build().map_err(|error| root_cause(&error))?;
    let request = client.post(url).header("content-type", "application/json").body(body.to_string());
    let status = request.send().await.map_err(|error| root_cause(&error.without_url()))?.status();
    if status.is_success() { Ok(()) } else { Err(format!("the server answered HTTP {status}")) }
}
