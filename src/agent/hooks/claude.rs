//! Runs a hook that was written for Claude Code.

use std::io;

use super::context::HookContext;
use crate::config::foreign::{ClaudeHook, HookAnswer, HookInput};
use crate::kernel::{Command, HookEvent, Reaction};
use crate::system::fs::{private_temp_dir, read_file};
use crate::system::process::Ending;
use crate::system::text::{clip, headline};

const MAX_OUTPUT_MIB: u64 = 4;
const MAX_REMARK_BYTES: usize = 16_000;

/// A hook that fails blocks nothing, as in Claude Code.
pub async fn run(context: &HookContext, hook: &ClaudeHook, input: &HookInput) -> Reaction {
    let name = format!("the {} hook `{}`", hook.event_name, headline(&hook.command, 60));
    if let Some(script) = context.project.changed_script(&hook.command, &context.cwd) {
        let why = format!(
            "{name} did not run: {} has changed since you trusted it. Read it, and run `kongming trust`",
            script.display()
        );
        context.notice_sender.warn(why.clone());
        return Reaction { refusal: (hook.event == HookEvent::PreToolUse).then_some(why), ..Reaction::default() };
    }

    let answer = execute(context, hook, input).await;
    let HookAnswer { mut reaction, notices, ends_run } =
        answer.unwrap_or_else(|error| HookAnswer { notices: vec![error.to_string()], ..HookAnswer::default() });
    for notice in notices {
        context.notice_sender.warn(format!("{name}: {}", headline(&notice, 500)));
    }
    if ends_run {
        context.control.send(Command::Interrupt);
    }
    for remark in &mut reaction.remarks {
        *remark = format!("[From the user's {} hook]\n{}", hook.event_name, clip(remark, MAX_REMARK_BYTES));
    }
    reaction.refusal =
        reaction.refusal.map(|why| format!("a {} hook blocked it: {}", hook.event_name, clip(&why, MAX_REMARK_BYTES)));
    reaction
}

/// Its two streams of output mean different things, so each goes to a file of its own.
async fn execute(context: &HookContext, hook: &ClaudeHook, input: &HookInput) -> io::Result<HookAnswer> {
    let folder = private_temp_dir()?;
    let [transcript, stdout, stderr] = ["transcript.jsonl", "stdout", "stderr"].map(|name| folder.path().join(name));
    std::fs::write(&transcript, input.transcript())?;
    let mut json = input.json.clone();
    json["transcript_path"] = transcript.to_string_lossy().into();

    let mut variables = hook.variables.clone();
    variables.push(("KONGMING_HOOK_FOLDER".to_owned(), folder.path().display().to_string()));
    let line = crate::system::platform::dialect().writing_files(&hook.command, "KONGMING_HOOK_FOLDER");
    let job = context.shell.start_with(&line, &context.cwd, crate::system::process::Input::Open, None, &variables)?;
    let ending = super::command::feed_and_wait(&job, &json, hook.timeout).await.map_err(io::Error::other)?;

    let text_of = |file| io::Result::Ok(context.decoder.decode(&read_file(file, MAX_OUTPUT_MIB)?));
    let code = if let Ending::Exited(code) = ending { Some(code) } else { None };
    Ok(HookAnswer::read(hook, input, code, text_of(&stdout)?.trim(), text_of(&stderr)?.trim()))
}
