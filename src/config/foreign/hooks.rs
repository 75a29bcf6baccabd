//! The hooks in Claude Code's settings and plugins.

use std::path::{Path, PathBuf};
use std::time::Duration;

use regex::Regex;
use serde_json::{Value, json};

use crate::kernel::HookEvent;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);
const MAX_TIMEOUT_SECONDS: f64 = 86_400.0;

/// Each of their events, and ours at which it fires.
const EVENTS: [(&str, HookEvent); 8] = [
    ("PreToolUse", HookEvent::PreToolUse),
    ("PostToolUse", HookEvent::PostToolUse),
    ("PostToolUseFailure", HookEvent::PostToolUse),
    ("UserPromptSubmit", HookEvent::PromptSubmit),
    ("Stop", HookEvent::Stop),
    ("SubagentStop", HookEvent::Stop),
    ("SessionStart", HookEvent::SessionStart),
    ("SessionEnd", HookEvent::SessionEnd),
];

#[derive(Clone)]
pub struct ClaudeHook {
    /// Claude Code's name for the event.
    pub event_name: &'static str,
    pub event: HookEvent,
    matcher: Matcher,
    written_matcher: String,
    pub command: String,
    pub timeout: Duration,
    pub is_async: bool,
    /// The variables that tell the command where its project and its plugin are.
    pub variables: Vec<(String, String)>,
}

pub struct UnusedHook {
    pub what: String,
    /// Whether it could have blocked a call.
    pub is_guard: bool,
}

#[derive(Clone)]
enum Matcher {
    All,
    Names(Vec<String>),
    Pattern(Regex),
}

impl Matcher {
    fn parse(written: &str) -> Result<Self, String> {
        if written.is_empty() || written == "*" {
            return Ok(Self::All);
        }
        if written.chars().all(|c| c.is_ascii_alphanumeric() || "_-|, ".contains(c)) {
            return Ok(Self::Names(written.split(['|', ',']).map(|name| name.trim().to_owned()).collect()));
        }
        Regex::new(written).map(Self::Pattern).map_err(|_| format!("its matcher {written} cannot be read"))
    }
}

impl ClaudeHook {
    /// Reads the value of a `hooks` key.
    pub(super) fn all_in(hooks: &Value, project: &Path, plugin: Option<&PathBuf>) -> Vec<Result<Self, UnusedHook>> {
        let variable = |name: &str, path: &Path| (name.to_owned(), path.display().to_string());
        let mut variables = vec![variable("CLAUDE_PROJECT_DIR", project)];
        variables.extend(plugin.map(|root| variable("CLAUDE_PLUGIN_ROOT", root)));

        let mut all = Vec::new();
        for (name, groups) in hooks.as_object().into_iter().flatten() {
            let unused = |what: String| UnusedHook { what, is_guard: name == "PreToolUse" };
            let Some(event) = EVENTS.iter().find(|(known, _)| known == name) else {
                all.push(Err(unused(format!("the hooks at {name}"))));
                continue;
            };
            if !groups.as_array().is_some_and(|groups| groups.iter().all(|group| group["hooks"].is_array())) {
                all.push(Err(unused(format!("an entry at {name} (it has no list of hooks)"))));
            }
            for group in groups.as_array().into_iter().flatten() {
                for entry in group["hooks"].as_array().into_iter().flatten() {
                    let hook = Self::read(*event, group["matcher"].as_str().unwrap_or_default(), entry, &variables);
                    all.push(hook.map_err(|why| unused(format!("a hook at {name} ({why})"))));
                }
            }
        }
        all
    }

    fn read(
        (event_name, event): (&'static str, HookEvent),
        matcher: &str,
        entry: &Value,
        variables: &[(String, String)],
    ) -> Result<Self, String> {
        let command = entry["command"].as_str().filter(|_| entry["type"].as_str().is_none_or(|kind| kind == "command"));
        let command = command.ok_or("only commands run here")?;
        // To run it without its condition could block calls that it was never meant to see.
        if entry.get("if").is_some() {
            return Err("it has a condition under \"if\"".to_owned());
        }
        let command = match entry["args"].as_array() {
            Some(arguments) => {
                let words = [command].into_iter().chain(arguments.iter().filter_map(Value::as_str));
                shlex::try_join(words.map(|word| fill(word, variables)).collect::<Vec<_>>().iter().map(String::as_str))
                    .map_err(|error| error.to_string())?
            }
            None => command.to_owned(),
        };
        let timeout = entry["timeout"].as_f64().filter(|seconds| *seconds > 0.0);
        Ok(Self {
            event_name,
            event,
            matcher: Matcher::parse(matcher.trim())?,
            written_matcher: matcher.to_owned(),
            command,
            timeout: timeout
                .map_or(DEFAULT_TIMEOUT, |seconds| Duration::from_secs_f64(seconds.min(MAX_TIMEOUT_SECONDS))),
            is_async: entry["async"] == true || entry["asyncRewake"] == true,
            variables: variables.to_vec(),
        })
    }

    /// Whether the matcher accepts one of these names. An event that has none matches every hook.
    pub(super) fn matches(&self, names: &[&str]) -> bool {
        let accepts = |name: &&str| match &self.matcher {
            Matcher::All => true,
            Matcher::Names(wanted) => wanted.iter().any(|wanted| wanted == name),
            Matcher::Pattern(pattern) => pattern.is_match(name),
        };
        names.is_empty() || names.iter().any(accepts)
    }

    /// What the user trusts. It is JSON with a `command`, so that the trust also covers the scripts that it runs.
    pub(super) fn claim(&self) -> String {
        json!({"event": self.event_name, "matcher": self.written_matcher, "command": self.command}).to_string()
    }

    pub(super) fn description(&self) -> String {
        let when = format!("{} {}", self.event_name, self.written_matcher);
        format!("A hook at {} runs: {}", when.trim_end(), self.command)
    }
}

fn fill(word: &str, variables: &[(String, String)]) -> String {
    variables.iter().fold(word.to_owned(), |word, (name, value)| word.replace(&format!("${{{name}}}"), value))
}
