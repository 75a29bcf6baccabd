//! Claude Code's logs.

use std::collections::HashSet;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::log::{current_path, text_of};
use super::transcript::Transcript;
use crate::kernel::Origin;

/// A longer name of a project's folder is cut here, and gets a hash.
const MAX_NAME_LENGTH: usize = 200;
/// What a slash command has printed for the user starts with this.
const LOCAL_OUTPUT: &str = "<local-command-";

/// The folders that may hold the logs of sessions in `cwd`. Several folders with Chinese names may share one.
pub fn folders(claude: &Path, cwd: &Path) -> Vec<PathBuf> {
    let unit = |unit: u16| u8::try_from(unit).ok().filter(u8::is_ascii_alphanumeric).map_or('-', char::from);
    let name: String = cwd.to_string_lossy().encode_utf16().map(unit).collect();
    let projects = claude.join("projects");
    if name.len() <= MAX_NAME_LENGTH {
        return vec![projects.join(name)];
    }
    let entries = projects.read_dir().into_iter().flatten().flatten();
    let similar = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(&name[..MAX_NAME_LENGTH]));
    similar.map(|entry| entry.path()).collect()
}

pub fn read(records: impl Iterator<Item = Value>) -> Transcript {
    let mut records: Vec<Value> =
        records.filter(|record| record["uuid"].is_string() && record["isSidechain"] != true).collect();
    // A later record of another kind, such as a hook's progress, may hang from an earlier message.
    let is_message = |record: &Value| record["message"].is_object() || record["attachment"]["type"] == "queued_command";
    records.truncate(records.iter().rposition(is_message).map_or(0, |last| last + 1));
    let mut path: HashSet<usize> = current_path(&records, "uuid", "parentUuid").into_iter().collect();
    let preserved: Vec<usize> =
        path.iter().filter_map(|position| preserved_by(&records[*position], &records)).flatten().collect();
    path.extend(preserved);
    // Each block of an answer is a record, and the path may go through only some of the calls in one answer.
    let answers: HashSet<_> = path.iter().filter_map(|position| answer_id(&records[*position])).collect();

    let mut transcript = Transcript::default();
    for (position, record) in records.iter().enumerate() {
        let content = &record["message"]["content"];
        let blocks = content.as_array().into_iter().flatten();
        for result in blocks.clone().filter(|block| block["type"] == "tool_result") {
            transcript.add_result(&result["tool_use_id"], text_of(&result["content"]), result["is_error"] == true);
        }
        if !path.contains(&position) && !answer_id(record).is_some_and(|id| answers.contains(&id)) {
            continue;
        }

        match record["type"].as_str() {
            Some("user") => {
                let is_local_output =
                    |block: &&Value| block["text"].as_str().is_some_and(|text| text.starts_with(LOCAL_OUTPUT));
                let kept: Value = blocks.filter(|block| !is_local_output(block)).cloned().collect();
                add_user(&mut transcript, record, text_of(if content.is_array() { &kept } else { content }));
            }
            Some("attachment") if record["attachment"]["type"] == "queued_command" => {
                add_user(&mut transcript, record, text_of(&record["attachment"]["prompt"]));
            }
            // Claude Code writes errors, such as a quota that has run out, as answers of a model that is none.
            Some("assistant") if record["isApiErrorMessage"] != true && record["message"]["model"] != "<synthetic>" => {
                transcript.add_text(&text_of(content));
                for call in blocks.filter(|block| block["type"] == "tool_use") {
                    transcript.add_call(&call["id"], &call["name"], &call["input"]);
                }
            }
            _ => {}
        }
    }
    transcript
}

/// The records that a summary has kept whole, if this record marks one.
fn preserved_by(record: &Value, records: &[Value]) -> Option<RangeInclusive<usize>> {
    let segment = record["compactMetadata"].get("preservedSegment")?;
    let position = |key: &str| records.iter().position(|record| record["uuid"] == segment[key]);
    Some(position("headUuid")?..=position("tailUuid")?)
}

fn answer_id(record: &Value) -> Option<(&str, &str)> {
    Some((record["message"]["id"].as_str()?, record["requestId"].as_str().or(record["requestRef"].as_str())?))
}

fn add_user(transcript: &mut Transcript, record: &Value, text: String) {
    const OWN_TEXTS: [&str; 5] =
        ["<command-", "<bash-", "<task-notification", "<system-reminder", "[Request interrupted"];
    if text.starts_with(LOCAL_OUTPUT) {
        return;
    }
    let is_own = record["isMeta"] == true
        || record["isCompactSummary"] == true
        || OWN_TEXTS.iter().any(|start| text.starts_with(start));
    transcript.add_user(if is_own { Origin::Runner } else { Origin::Person }, text);
}
