//! pi's logs.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::log::{current_path, text_of};
use super::transcript::Transcript;
use crate::kernel::Origin;

pub fn folders(pi: &Path, cwd: &Path) -> Vec<PathBuf> {
    let name = cwd.to_string_lossy().trim_start_matches('/').replace(['/', '\\', ':'], "-");
    vec![pi.join("sessions").join(format!("--{name}--"))]
}

pub fn read(records: impl Iterator<Item = Value>) -> Transcript {
    let records: Vec<Value> = records.collect();
    let mut transcript = Transcript::default();
    for position in current_path(&records, "id", "parentId") {
        let record = &records[position];
        match record["type"].as_str() {
            Some("branch_summary") => transcript.add_user(Origin::Runner, text_of(&record["summary"])),
            Some("custom_message") => transcript.add_user(Origin::Runner, text_of(&record["content"])),
            _ => {}
        }
        let message = &record["message"];
        let content = &message["content"];
        match message["role"].as_str() {
            Some("user") => transcript.add_user(Origin::Person, text_of(content)),
            Some("assistant") => {
                transcript.add_text(&text_of(content));
                for call in content.as_array().into_iter().flatten().filter(|block| block["type"] == "toolCall") {
                    transcript.add_call(&call["id"], &call["name"], &call["arguments"]);
                }
            }
            Some("toolResult") => {
                transcript.add_result(&message["toolCallId"], text_of(content), message["isError"] == true)
            }
            Some("bashExecution") if message["excludeFromContext"] != true => {
                transcript.add_user(
                    Origin::Runner,
                    format!("$ {}\n{}", text_of(&message["command"]), text_of(&message["output"])),
                );
            }
            _ => {}
        }
    }
    transcript
}
