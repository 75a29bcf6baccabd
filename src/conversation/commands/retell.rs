//! Text that was written for a model or a script, as a person in a chat should read it.
//! Events and stored sessions keep the original.

use serde_json::Value;

use crate::config::Words;
use crate::kernel::{ChildState, Stage};

/// The English of each of these phrases is a reason that the gate gives.
const REASONS: [&str; 9] = [
    "reason.command",
    "reason.write",
    "reason.read",
    "reason.web",
    "reason.mcp",
    "reason.schedule",
    "reason.delete",
    "reason.write_outside",
    "reason.unconfined",
];

/// Why the gate asks. A child's name may stand in front.
pub fn reason(text: &str, words: Words) -> String {
    let translate = |key: &&str| Some(format!("{}{}", text.strip_suffix(Words::default().get(key))?, words.get(key)));
    REASONS.iter().find_map(translate).unwrap_or_else(|| text.to_owned())
}

/// A warning, or the error of a run.
pub fn notice(text: &str, words: Words) -> String {
    match text.strip_prefix("the review failed: ") {
        Some(why) => words.fill("evolve.failed", &[&why.trim_end_matches('.')]),
        None => text.replace("resume the session", "send another message"),
    }
}

/// Why a call was refused, if its result says that it was.
pub fn refusal(result: &str) -> Option<&str> {
    let reason = result.strip_prefix("Refused: ")?;
    [". Do not try to get the same effect another way.", ". Follow that note."]
        .iter()
        .find_map(|advice| reason.strip_suffix(advice))
}

/// What the person wrote as they refused a call.
pub fn note(result: &str) -> Option<&str> {
    refusal(result)?.strip_prefix("the user said no: ")
}

/// A call's result without what only the model needs.
pub fn result(text: &str) -> &str {
    refusal(text).unwrap_or_else(|| crate::features::workflows::readable(text))
}

/// Whether a command's stored output ends by saying that it failed.
pub fn has_failed(output: &str) -> bool {
    let last = output.lines().last().and_then(|line| line.strip_prefix('[')).unwrap_or_default();
    ["exit code ", "killed by ", "stopped]", "the user interrupted", "timed out "].iter().any(|it| last.starts_with(it))
}

/// A line for each child.
pub fn tree(children: &[ChildState], words: Words) -> Vec<String> {
    let translate = |line: &str, stage: &str| {
        let (name, rest) = line.split_once(&format!(" · {stage} · step "))?;
        let ((step, rest), stage) = (rest.split_once(' ')?, format!("stage.{stage}"));
        Some(format!("{name} · {} · {} {rest}", words.get(&stage), words.fill("agents.step", &[&step])))
    };
    let lines = crate::agent::tree(children).into_iter();
    lines.map(|line| Stage::WORDS.iter().find_map(|stage| translate(&line, stage)).unwrap_or(line)).collect()
}

/// The argument that tells a call apart, or else all of them.
pub fn call(arguments: &str) -> String {
    let parsed: Value = serde_json::from_str(arguments).unwrap_or_default();
    let names = ["command", "pattern", "skill", "path", "question", "prompt", "url", "query", "mode", "action"];
    let named = names.iter().find_map(|name| parsed[name].as_str());
    let details =
        ["x", "y", "direction", "text"].iter().filter_map(|name| parsed.get(name)).filter(|_| named.is_some());
    let named = named.unwrap_or(if arguments == "{}" { "" } else { arguments });
    details.fold(named.to_owned(), |summary, detail| format!("{summary} {detail}"))
}

/// The log has the two texts of an edit, and not their place in the file.
pub fn edit(arguments: &str) -> Option<String> {
    let parsed: Value = serde_json::from_str(arguments).ok()?;
    let [old, new] =
        ["old_text", "new_text"].map(|name| parsed[name].as_str().map(|text| text.trim_end().to_owned() + "\n"));
    Some(crate::system::text::unified_diff(&old?, &new?))
}
