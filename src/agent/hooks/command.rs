//! The `command` action. The event reaches it on stdin and in variables, never in its text.

use super::{DEFAULT_TIMEOUT, Facts, Said, Setup};
use crate::config::CommandAction;
use crate::kernel::{HookEvent, SessionId};
use crate::system::process::{Ending, Input, Sandbox, Terms};
use crate::system::text::{expand, headline};

pub async fn run(setup: &Setup, action: &CommandAction, moment: HookEvent, facts: &Facts) -> Result<Said, String> {
    let mut variables = facts.variables();
    let value = |name: &str| facts.variable(name).or_else(|| setup.setting(name));
    variables.extend(action.env.iter().map(|(name, template)| (name.clone(), expand(template, value))));
    let cwd =
        crate::system::fs::resolve(action.working_dir.as_deref().unwrap_or(".").as_ref(), &setup.cwd, &setup.user_home);
    if let Some(script) = setup.project.changed_script(&action.command, &cwd) {
        return Err(format!(
            "{} has changed since you trusted it. Read it, and run `kongming trust`",
            script.display()
        ));
    }
    let line = format!("{}{}", if action.feedback { "" } else { "exec >/dev/null; " }, action.command);
    let terms = if action.sandbox { Some(terms(setup, facts).await?) } else { None };
    let job = setup.shell.start_with(&line, &cwd, Input::Open, terms, &variables);
    let job = job.map_err(|error| format!("cannot start it in {}: {error}", cwd.display()))?;
    let feed = async {
        // It need not read its input.
        let _ = job.send(&format!("{}\n", facts.0)).await;
        job.close_input().await;
        std::future::pending().await
    };
    let timeout = action.timeout.unwrap_or(DEFAULT_TIMEOUT);
    let ending = tokio::select! {
        ending = job.wait() => ending,
        ending = feed => ending,
        () = tokio::time::sleep(timeout) => {
            job.stop().await;
            return Err(format!("it was ended after {} s; raise its timeout", timeout.as_secs_f64()));
        }
    };
    let printed = job.output().take().trim().to_owned();
    match (ending, moment) {
        (Ending::Exited(2), HookEvent::PreToolUse) if printed.is_empty() => {
            Ok(Said::Refusal("it gave no reason".to_owned()))
        }
        (Ending::Exited(2), HookEvent::PreToolUse) => Ok(Said::Refusal(printed)),
        (Ending::Exited(2), HookEvent::PostToolUse) if !printed.is_empty() => Ok(Said::Remark(printed)),
        // The shell exits with 126 or 127 when it cannot run the program, which is no finding.
        (Ending::Exited(code @ ..126), _)
            if (code == 0 || moment != HookEvent::PreToolUse) && action.feedback && !printed.is_empty() =>
        {
            Ok(Said::Remark(printed))
        }
        (Ending::Exited(0), _) => Ok(Said::Nothing),
        _ => Err(format!("{ending}. {}", headline(&printed, 300)).trim_end().to_owned()),
    }
}

async fn terms<'s>(setup: &'s Setup, facts: &Facts) -> Result<Terms<'s>, String> {
    if !Sandbox::is_available() {
        return Err("it is to run in the sandbox, and this system has none; set its sandbox to false".to_owned());
    }
    let session_id = facts.text("session_id").parse().unwrap_or_else(|_| SessionId::random());
    let off_limits = setup.gate.off_limits(&session_id).await?;
    Ok(Terms::with_any_host(&setup.sandbox, off_limits))
}
