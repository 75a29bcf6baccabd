//! Another agent's conversation, as messages that every provider accepts.

use std::collections::HashMap;

use serde_json::{Value, json};

use crate::kernel::{Block, Details, Message, Origin, Part, ToolCall, ToolResult};

const HANDOVER: &str = include_str!("../../../../config/prompts/handover.md");
const NO_RESULT: &str = "No result was recorded, so this call may or may not have run.";

#[derive(Default)]
pub struct Transcript {
    /// Each is the user's or the model's. Results are kept apart, because logs store them in any order.
    turns: Vec<Message>,
    /// The text of each result and whether it is an error, by the id of its call.
    results: HashMap<String, (String, bool)>,
    /// The other agent's name.
    pub(super) agent: &'static str,
}

impl Transcript {
    pub(super) fn add_user(&mut self, origin: Origin, text: String) {
        if !text.trim().is_empty() {
            let part = if origin == Origin::Person { Part::text(text) } else { Part::output(text) };
            self.turns.push(Message::User { origin, parts: vec![part] });
        }
    }

    pub(super) fn add_text(&mut self, text: &str) {
        if !text.trim().is_empty() {
            self.add_block(Block::text(text));
        }
    }

    pub(super) fn add_call(&mut self, id: &Value, name: &Value, arguments: &Value) {
        let name = name.as_str().filter(|name| !name.is_empty()).unwrap_or("unnamed");
        self.add_block(Block::Call(ToolCall {
            id: id.as_str().unwrap_or_default().to_owned(),
            name: name.chars().take(64).map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' }).collect(),
            arguments: if arguments.is_object() {
                arguments.to_string()
            } else {
                json!({"input": arguments}).to_string()
            },
            sealed: Value::Null,
        }));
    }

    /// A block joins the answer before it, unless a call in that answer has its result already.
    fn add_block(&mut self, block: Block) {
        match self.turns.last_mut() {
            Some(Message::Assistant { blocks })
                if Block::calls(blocks).all(|call| !self.results.contains_key(&call.id)) =>
            {
                blocks.push(block);
            }
            _ => self.turns.push(Message::Assistant { blocks: vec![block] }),
        }
    }

    pub(super) fn add_result(&mut self, call_id: &Value, text: String, is_error: bool) {
        self.results.insert(call_id.as_str().unwrap_or_default().to_owned(), (text, is_error));
    }

    /// Takes back the user's last messages, and all that followed them.
    pub(super) fn roll_back(&mut self, count: u64) {
        for _ in 0..count {
            let Some(last) = self.turns.iter().rposition(is_persons) else { return };
            self.turns.truncate(last);
        }
    }

    pub(super) fn prompts(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.turns.iter().filter_map(|message| match message {
            Message::User { origin: Origin::Person, parts } => Some(Part::typed(parts)),
            _ => None,
        })
    }

    pub(super) fn is_empty(&self) -> bool {
        self.turns.is_empty()
    }

    /// Every call gets a new id and a result, so none is run again. The last message tells the model of the change.
    pub fn messages(&self) -> Vec<Message> {
        let mut messages = Vec::new();
        // Providers want the user to speak first.
        if matches!(self.turns.first(), Some(Message::Assistant { .. })) {
            messages.push(Message::User {
                origin: Origin::Runner,
                parts: vec![Part::text("[The start is not in the log.]")],
            });
        }
        for mut message in self.turns.iter().cloned() {
            let mut results = Vec::new();
            if let Message::Assistant { blocks } = &mut message {
                for block in blocks {
                    let Block::Call(call) = block else { continue };
                    let (text, is_error) = self.results.get(&call.id).cloned().unwrap_or((NO_RESULT.to_owned(), true));
                    call.id = ToolCall::random_id();
                    let details = Box::new(Details { summary: call.guess_summary(), ..Details::default() });
                    results.push(Message::Tool(ToolResult {
                        call_id: call.id.clone(),
                        text,
                        is_error,
                        details,
                        ..ToolResult::default()
                    }));
                }
            }
            messages.push(message);
            messages.append(&mut results);
        }
        messages.push(Message::User {
            origin: Origin::Runner,
            parts: vec![Part::text(HANDOVER.trim().replace("{agent}", self.agent))],
        });
        messages
    }
}

fn is_persons(message: &Message) -> bool {
    matches!(message, Message::User { origin: Origin::Person, .. })
}
