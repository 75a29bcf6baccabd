//! Reads Codex's logs, which are at `sessions/YYYY/MM/DD/rollout-*.jsonl`.

use serde_json::Value;

use super::logs::{list, text, text_of};
use super::thread::ThreadBuilder;

pub fn read_record(builder: &mut ThreadBuilder, record: &Value) {
    let payload = &record["payload"];
    match (text(&record["type"]), text(&payload["type"])) {
        ("session_meta", _) => {
            text(&payload["id"]).clone_into(&mut builder.thread.id);
            text(&payload["cwd"]).clone_into(&mut builder.thread.project);
        }
        ("response_item", "function_call") => {
            let input = serde_json::from_str(text(&payload["arguments"])).unwrap_or_default();
            builder.on_tool_call(text(&payload["call_id"]), text(&payload["name"]), &input);
        }
        ("response_item", "function_call_output") if text(&payload["output"]).starts_with("unsupported call") => {
            builder.on_tool_result(text(&payload["call_id"]), None);
        }
        ("event_msg", "item_completed") => read_item(builder, &payload["item"]),
        ("event_msg", "turn_aborted") => builder.on_turn_end(),
        ("event_msg", "task_complete") => match payload["error"]["message"].as_str().or(payload["error"].as_str()) {
            Some(error) => builder.on_error(error),
            None => {
                builder.on_turn_end();
                builder.on_answer(text(&payload["last_agent_message"]));
            }
        },
        _ => {}
    }
}

fn read_item(builder: &mut ThreadBuilder, item: &Value) {
    match text(&item["type"]) {
        "UserMessage" => builder.on_user_message(&text_of(&item["content"])),
        "AgentMessage" => builder.on_answer(&text_of(&item["content"])),
        "CommandExecution" => {
            let words: Vec<&str> = list(&item["command"]).iter().map(text).collect();
            let command = match &words[..] {
                [_shell, "-c" | "-lc", line] => (*line).to_owned(),
                words => words.join(" "),
            };
            let output = text(&item["aggregated_output"]);
            if item["status"] != "declined"
                && let Some(code) = item["exit_code"].as_i64()
            {
                builder.on_command_result(&command, if code == 0 { Ok(output) } else { Err(output) });
            }
        }
        _ => {}
    }
}
