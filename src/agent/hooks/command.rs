//! The `command` action. The event reaches the command on stdin and in environment variables. It is never put into
//! the command line, where the shell would interpret it.

use std::time::Duration;

use serde_json::Value;

use super::action::{ActionOutcome, DEFAULT_TIMEOUT};
use super::context::HookContext;
use super::event_data::EventData;
use crate::config::CommandAction;
use crate::kernel::{HookEvent, SessionId};
use crate::system::platform;
use crate::system::process::{Ending, Input, Job, Sandbox, SandboxPolicy};
use crate::system::text::{expand, headline};

pub async fn run(
    context: &HookContext,
    action: &CommandAction,
    event: HookEvent,
    data: &EventData,
) -> Result<ActionOutcome, String> {
    let mut variables = data.variables();
    let value = |name: &str| data.variable(name).or_else(|| context.env_variable(name));
    variables.extend(action.env.iter().map(|(name, template)| (name.clone(), expand(template, value))));

    let cwd = crate::system::fs::resolve(
        action.working_dir.as_deref().unwrap_or(".").as_ref(),
        &context.cwd,
        &context.user_home,
    );
    if let Some(script) = context.project.changed_script(&action.command, &cwd) {
        return Err(format!(
            "{} has changed since you trusted it. Read it, and run `kongming trust`",
            script.display()
        ));
    }

    let line = if action.feedback { action.command.clone() } else { platform::dialect().silenced(&action.command) };
    let terms = if action.sandbox { Some(sandbox_terms(context, data).await?) } else { None };
    let job = context.shell.start_with(&line, &cwd, Input::Open, terms, &variables);
    let job = job.map_err(|error| format!("cannot start it in {}: {error}", cwd.display()))?;

    let ending = feed_and_wait(&job, &data.0, action.timeout.unwrap_or(DEFAULT_TIMEOUT)).await?;
    let printed = job.output().take().trim().to_owned();
    interpret_ending(ending, printed, event, action.feedback)
}

/// Gives the command its input, and waits for its end.
pub async fn feed_and_wait(job: &Job, input: &Value, timeout: Duration) -> Result<Ending, String> {
    let write_input = async {
        // The command need not read its input, so a failed write is ignored.
        let _ = job.send(&format!("{input}\n")).await;
        job.close_input().await;
        std::future::pending().await
    };
    tokio::select! {
        ending = job.wait() => Ok(ending),
        ending = write_input => ending,
        () = tokio::time::sleep(timeout) => {
            job.stop().await;
            Err(format!("it was ended after {} s; raise its timeout", timeout.as_secs_f64()))
        }
    }
}

/// Exit code 2 blocks what has not happened yet, and is feedback after a call has run.
fn interpret_ending(
    ending: Ending,
    printed: String,
    event: HookEvent,
    wants_feedback: bool,
) -> Result<ActionOutcome, String> {
    match (ending, event) {
        (Ending::Exited(2), HookEvent::PreToolUse | HookEvent::PromptSubmit | HookEvent::Stop) => {
            Ok(ActionOutcome::Refusal(if printed.is_empty() { "it gave no reason".to_owned() } else { printed }))
        }
        (Ending::Exited(2), HookEvent::PostToolUse) if !printed.is_empty() => Ok(ActionOutcome::Remark(printed)),
        // The shell exits with 126 or 127 when it cannot run the program. That is a failure, and not feedback.
        (Ending::Exited(code @ ..126), _)
            if (code == 0 || event != HookEvent::PreToolUse) && wants_feedback && !printed.is_empty() =>
        {
            Ok(ActionOutcome::Remark(printed))
        }
        (Ending::Exited(0), _) => Ok(ActionOutcome::Nothing),
        _ => Err(format!("{ending}. {}", headline(&printed, 300)).trim_end().to_owned()),
    }
}

async fn sandbox_terms<'s>(context: &'s HookContext, data: &EventData) -> Result<SandboxPolicy<'s>, String> {
    if !Sandbox::is_available() {
        return Err("it is to run in the sandbox, and this system has none; set its sandbox to false".to_owned());
    }
    let session_id = data.text("session_id").parse().unwrap_or_else(|_| SessionId::random());
    let off_limits = context.gate.off_limits(&session_id).await?;
    Ok(SandboxPolicy::with_any_host(&context.sandbox, off_limits))
}
