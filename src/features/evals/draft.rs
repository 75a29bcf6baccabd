//! Turns a session into a task: its requests, the original text of the files that it worked on, and its calls as the
//! fixture.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde_json::{Map, Value, json};

use crate::kernel::{Block, History, Message, Origin, Part, ToolCall};

/// A task's file has a limit of 1 MiB.
const MAX_FILES_BYTES: usize = 512 << 10;
/// The tools whose calls a script can repeat. The other tools need the network, a user or a second model.
const REPEATABLE: [&str; 7] = ["read_file", "write_file", "edit_file", "list_dir", "glob", "grep", "run_shell"];

/// How the task is scored.
pub enum Verdict {
    Command(String),
    Expected(String),
    Rubric(String),
    /// A judge compares the answer with the session's.
    AsBefore,
    /// The same, and the project's check must pass too. The task needs all the files of the project for that.
    AsBeforeAndChecked(String),
}

pub struct Draft<'a> {
    pub id: &'a str,
    pub category: &'a str,
    pub session_id: &'a str,
    pub history: &'a History,
    pub workspace: &'a Path,
    pub verdict: Verdict,
    /// The files that it needs apart from those that its calls name, by absolute path.
    pub more_files: BTreeSet<String>,
    /// Returns a file's text from before the session, or `None` if the file did not exist, is secret or is not text.
    pub original: &'a dyn Fn(&Path) -> Option<String>,
}

impl Draft<'_> {
    /// The task as YAML, and the files that were too large for it.
    pub fn write(self) -> anyhow::Result<(String, Vec<String>)> {
        let mut messages = Vec::new();
        let mut script = Vec::new();
        let mut answer = String::new();
        let mut paths = self.more_files.clone();
        let failed: BTreeSet<&str> =
            self.history.transcript().filter_map(|(_, message)| failed_call_id(message)).collect();
        for (_, message) in self.history.transcript() {
            match &**message {
                Message::User { origin: Origin::Person, parts } => {
                    let previous_answer = std::mem::take(&mut answer);
                    if !messages.is_empty() {
                        script
                            .push(json!({"say": if previous_answer.is_empty() { "Done." } else { &previous_answer }}));
                    }
                    let texts = parts
                        .iter()
                        .filter_map(|part| if let Part::Text { text, .. } = part { Some(&**text) } else { None });
                    messages.push(self.relative(&texts.collect::<Vec<_>>().join("\n\n")));
                }
                Message::Assistant { blocks } => {
                    answer = self.relative(&Block::text_of(blocks));
                    let is_kept = |call: &&ToolCall| REPEATABLE.contains(&&*call.name) && !failed.contains(&*call.id);
                    for call in Block::calls(blocks).filter(is_kept) {
                        let mut arguments: Map<String, Value> =
                            serde_json::from_str(&call.arguments).unwrap_or_default();
                        for value in arguments.values_mut() {
                            *value = value.as_str().map_or(value.clone(), |text| self.relative(text).into());
                        }
                        let path = arguments.get("path").and_then(Value::as_str);
                        if let Some(path) = path {
                            paths.insert(self.workspace.join(path).display().to_string());
                        }
                        script.push(json!({"name": call.name, "arguments": arguments}));
                    }
                }
                _ => {}
            }
        }
        let has_answer = !answer.trim().is_empty();
        let Some((prompt, follow_ups)) = messages.split_first().filter(|_| has_answer) else {
            anyhow::bail!(
                "the session {} does not end in an answer, so there is nothing to expect. Resume it, or take its last message back with /back.",
                self.session_id
            );
        };
        let (files, too_large) = self.files(&paths);
        let rubric = format!("It does what was asked, and agrees in substance with this answer:\n{answer}");
        let as_before = json!({"type": "judge", "rubric": rubric});
        let scoring = match self.verdict {
            Verdict::Command(command) => json!({"type": "command", "command": command}),
            Verdict::Expected(expected) => json!({"type": "exact_text", "expected": expected}),
            Verdict::Rubric(rubric) => json!({"type": "judge", "rubric": rubric}),
            Verdict::AsBefore => as_before,
            Verdict::AsBeforeAndChecked(command) => json!([{"type": "command", "command": command}, as_before]),
        };
        let mut task = json!({
            "id": self.id, "category": self.category, "source": format!("session {}", self.session_id),
            "prompt": prompt, "follow_ups": follow_ups, "files": files, "scoring": scoring,
            "fixture_calls": script, "fixture_response": answer,
        });
        if let Some(fields) = task.as_object_mut() {
            fields.retain(|_, value| *value != json!([]) && *value != json!({}));
        }
        Ok((serde_yaml::to_string(&task)?, too_large))
    }

    fn relative(&self, text: &str) -> String {
        let root = self.workspace.display().to_string();
        if text == root {
            return ".".to_owned();
        }
        if self.workspace.parent().is_none() {
            return text.to_owned();
        }
        text.replace(&format!("{root}/"), "").replace(&format!("{root} "), ". ")
    }

    fn files(&self, paths: &BTreeSet<String>) -> (BTreeMap<String, String>, Vec<String>) {
        let mut files = BTreeMap::new();
        let mut too_large = Vec::new();
        let mut bytes_left = MAX_FILES_BYTES;
        for path in paths.iter().map(|path| crate::system::fs::resolve(path.as_ref(), self.workspace, self.workspace)) {
            let name = path.strip_prefix(self.workspace).ok().and_then(Path::to_str).map(str::to_owned);
            let Some((name, text)) = name.and_then(|name| Some((name, (self.original)(&path)?))) else { continue };
            match bytes_left.checked_sub(text.len()) {
                Some(left) => {
                    bytes_left = left;
                    files.insert(name, text);
                }
                None => too_large.push(name),
            }
        }
        (files, too_large)
    }
}

fn failed_call_id(message: &Message) -> Option<&str> {
    if let Message::Tool(result) = message { result.is_error.then_some(&result.call_id) } else { None }
}
