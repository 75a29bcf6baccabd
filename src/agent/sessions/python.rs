//! Reads the messages that the Python kongming-agent stored. They stay on disk as they are.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::Value;

use crate::kernel::{Block, Entry, Message, Origin, Part, Record, ToolCall, ToolResult};

#[derive(Default)]
pub struct Importer {
    /// Maps each stored call id to a new one. The stored ids are as one provider sent them, and others may refuse them.
    call_ids: HashMap<String, String>,
}

impl Importer {
    pub fn recognises(record: &Value) -> bool {
        record["record_type"].is_string() || record.get("schema_version").is_some() || record["role"].is_string()
    }

    /// `None` for a record that is not part of the conversation.
    pub fn entry(&mut self, record: &Value, seq: u64) -> Option<Entry> {
        if record["record_type"].as_str().is_some_and(|kind| kind != "message") {
            return None;
        }

        let stored = record.get("message").unwrap_or(record);
        let text = stored["content"].as_str().unwrap_or_default().to_owned();
        let message = match stored["role"].as_str()? {
            "user" if !text.trim().is_empty() => {
                Message::User { origin: Origin::Person, parts: vec![Part::text(text)] }
            }
            "assistant" => {
                let mut blocks = Vec::new();
                if !text.is_empty() {
                    blocks.push(Block::text(text));
                }
                for (position, call) in stored["tool_calls"].as_array().into_iter().flatten().enumerate() {
                    blocks.push(self.call(call, format!("imported_{seq}_{position}")));
                }
                Message::Assistant { blocks }
            }
            "tool" => Message::Tool(ToolResult {
                call_id: self.call_ids.remove(stored["tool_call_id"].as_str()?)?,
                text,
                ..ToolResult::default()
            }),
            _ => return None,
        };

        let at_ms = (record["created_at"].as_f64().unwrap_or(0.0) * 1000.0) as u64;
        // Like an entry of version 1, it has only the text that the model got.
        Some(Entry { version: 1, ..Entry::new(seq, at_ms, Record::Message(Arc::new(message))) })
    }

    fn call(&mut self, call: &Value, id: String) -> Block {
        self.call_ids.insert(call["call_id"].as_str().unwrap_or_default().to_owned(), id.clone());
        let arguments = if call["arguments"].is_object() { call["arguments"].to_string() } else { "{}".to_owned() };
        Block::Call(ToolCall {
            id,
            name: call["tool_name"].as_str().unwrap_or("unnamed").to_owned(),
            arguments,
            sealed: Value::Null,
        })
    }
}
