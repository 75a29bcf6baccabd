//! Reads kongming's own sessions. The caller supplies them from whichever backend holds them.

use super::thread::ThreadBuilder;
use crate::kernel::{Archive, Block, Exit, History, Message, Origin, Part, SessionError, SessionId};

pub struct Chat {
    pub id: SessionId,
    pub title: String,
    pub workspace: String,
    pub updated_ms: u64,
}

pub struct Chats<'a> {
    /// Lists the sessions, latest first.
    pub list: &'a dyn Fn() -> Result<Vec<Chat>, SessionError>,
    pub archive: &'a dyn Archive,
}

pub fn read(chat: &Chat, archive: &dyn Archive) -> Result<ThreadBuilder, String> {
    let history = History::new(&archive.entries(&chat.id).map_err(|error| error.to_string())?);
    let mut builder = ThreadBuilder::default();
    builder.thread.id = chat.id.to_string();
    builder.thread.title = chat.title.clone();
    builder.thread.project = chat.workspace.clone();

    // Entry 0 stands in for the result of a call that has none.
    for (_, message) in history.transcript().filter(|(seq, _)| *seq > 0) {
        match &**message {
            Message::User { origin: Origin::Person, parts } => builder.on_user_message(Part::typed(parts)),
            Message::User { .. } => {}
            Message::Assistant { blocks } => {
                builder.on_answer(&Block::text_of(blocks));
                for call in Block::calls(blocks) {
                    builder.on_tool_call(
                        &call.id,
                        &call.name,
                        &serde_json::from_str(&call.arguments).unwrap_or_default(),
                    );
                }
            }
            Message::Tool(result) => {
                let output = result.text.as_str();
                let outcome = match result.details.exit {
                    _ if !result.is_error => Some(Ok(output)),
                    Some(Exit::Code(_)) => Some(Err(output)),
                    _ => None,
                };
                builder.on_tool_result(&result.call_id, outcome);
            }
        }
    }
    Ok(builder)
}
