//! A stored conversation as transcript cells.

use std::collections::HashMap;
use std::sync::Arc;

use super::{Call, Cell, Ended};
use crate::conversation::commands::retell;
use crate::kernel::{Block, Message, Origin, Part};

pub fn cells(messages: &[Arc<Message>]) -> Vec<Cell> {
    let (mut cells, mut calls) = (Vec::new(), HashMap::new());
    for message in messages {
        match &**message {
            Message::User { origin: Origin::Person, parts } => cells.push(Cell::User(Part::typed(parts).to_owned())),
            Message::User { .. } => {}
            Message::Assistant { blocks } => {
                calls.extend(Block::calls(blocks).map(|call| (&call.id, call)));
                cells.extend(blocks.iter().filter_map(|block| match block {
                    Block::Text { text, .. } if !text.trim().is_empty() => Some(Cell::Answer(text.clone())),
                    Block::Reasoning { text, .. } if !text.trim().is_empty() => Some(Cell::Reasoning(text.clone())),
                    _ => None,
                }));
            }
            Message::Tool(result) => {
                let Some(call) = calls.remove(&result.call_id) else { continue };
                let refusal = retell::refusal(&result.text).filter(|_| result.is_error);
                cells.extend(
                    retell::note(&result.text).filter(|_| result.is_error).map(|note| Cell::User(note.to_owned())),
                );
                let ended = match refusal {
                    Some(_) => Ended::Refused,
                    None if result.is_error => Ended::Badly,
                    None => Ended::Well,
                };
                cells.push(Cell::Call(Call {
                    tool: call.name.clone(),
                    summary: retell::call(&call.arguments),
                    result: retell::result(&result.text).to_owned(),
                    diff: retell::edit(&call.arguments).filter(|_| !result.is_error),
                    ended,
                    seconds: 0,
                }));
            }
        }
    }
    cells
}
