//! Codex's logs.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::log::text_of;
use super::transcript::Transcript;
use crate::kernel::Origin;

/// Its logs are in a folder for each day, whatever their project. The latest day comes first.
pub fn folders(codex: &Path) -> Vec<PathBuf> {
    let below = |folder: &PathBuf| folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let mut folders = vec![codex.join("sessions")];
    for _ in ["year", "month", "day"] {
        folders = folders.iter().flat_map(below).collect();
    }
    folders.sort_unstable_by(|a, b| b.cmp(a));
    folders
}

/// The user's words are taken from the events, because the items in the user's role include Codex's own context.
pub fn read(records: impl Iterator<Item = Value>) -> Transcript {
    let mut transcript = Transcript::default();
    // Some versions write one message as two kinds of event.
    let mut last_prompt = String::new();
    for record in records {
        let payload = &record["payload"];
        let kinds = (record["type"].as_str().unwrap_or_default(), payload["type"].as_str().unwrap_or_default());
        let prompt = match kinds {
            ("session_meta", _) if payload["source"].get("subagent").is_some() => return transcript,
            ("event_msg", "user_message") => text_of(&payload["message"]),
            ("event_msg", "item_completed") if payload["item"]["type"] == "UserMessage" => {
                text_of(&payload["item"]["content"])
            }
            ("event_msg", "thread_rolled_back") => {
                transcript.roll_back(payload["num_turns"].as_u64().unwrap_or(0));
                continue;
            }
            ("response_item", kind) => {
                last_prompt.clear();
                add_item(&mut transcript, kind, payload);
                continue;
            }
            _ => continue,
        };
        if prompt != last_prompt {
            last_prompt.clone_from(&prompt);
            transcript.add_user(Origin::Person, prompt);
        }
    }
    transcript
}

fn add_item(transcript: &mut Transcript, kind: &str, item: &Value) {
    match kind {
        "message" if item["role"] == "assistant" => transcript.add_text(&text_of(&item["content"])),
        "function_call" => {
            let arguments = item["arguments"].as_str().and_then(|text| serde_json::from_str(text).ok());
            transcript.add_call(&item["call_id"], &item["name"], arguments.as_ref().unwrap_or(&item["arguments"]));
        }
        "custom_tool_call" => transcript.add_call(&item["call_id"], &item["name"], &item["input"]),
        "local_shell_call" => transcript.add_call(&item["call_id"], &"shell".into(), &item["action"]),
        "function_call_output" | "custom_tool_call_output" => {
            transcript.add_result(&item["call_id"], text_of(&item["output"]), false)
        }
        _ => {}
    }
}
