//! Codex's logs: `sessions/YYYY/MM/DD/rollout-*.jsonl`.

use serde_json::Value;

use super::logs::{list, text, text_of};
use super::thread::Reading;

pub fn take(reading: &mut Reading, record: &Value) {
    let payload = &record["payload"];
    match (text(&record["type"]), text(&payload["type"])) {
        ("session_meta", _) => {
            text(&payload["id"]).clone_into(&mut reading.thread.id);
            text(&payload["cwd"]).clone_into(&mut reading.thread.project);
        }
        ("response_item", "function_call") => {
            let input = serde_json::from_str(text(&payload["arguments"])).unwrap_or_default();
            reading.called(text(&payload["call_id"]), text(&payload["name"]), &input);
        }
        ("response_item", "function_call_output") if text(&payload["output"]).starts_with("unsupported call") => {
            reading.returned(text(&payload["call_id"]), None);
        }
        ("event_msg", "item_completed") => item(reading, &payload["item"]),
        ("event_msg", "turn_aborted") => reading.settled(),
        ("event_msg", "task_complete") => match payload["error"]["message"].as_str().or(payload["error"].as_str()) {
            Some(error) => reading.failed(error),
            None => {
                reading.settled();
                reading.said(text(&payload["last_agent_message"]));
            }
        },
        _ => {}
    }
}

fn item(reading: &mut Reading, item: &Value) {
    match text(&item["type"]) {
        "UserMessage" => reading.asked(&text_of(&item["content"])),
        "AgentMessage" => reading.said(&text_of(&item["content"])),
        "CommandExecution" => {
            let command = match &list(&item["command"]).iter().map(text).collect::<Vec<_>>()[..] {
                [_shell, "-c" | "-lc", line] => (*line).to_owned(),
                words => words.join(" "),
            };
            let output = text(&item["aggregated_output"]);
            if let Some(code) = item["exit_code"].as_i64().filter(|_| item["status"] != "declined") {
                reading.ran(&command, if code == 0 { Ok(output) } else { Err(output) });
            }
        }
        _ => {}
    }
}
