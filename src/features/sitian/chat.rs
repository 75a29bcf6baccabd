//! kongming's own sessions, which the engine hands over from whichever backend holds them.

use super::thread::Reading;
use crate::kernel::{Archive, Block, Exit, History, Message, Origin, Part, SessionError, SessionId};

pub struct Chat {
    pub id: SessionId,
    pub title: String,
    pub workspace: String,
    pub updated_ms: u64,
}

pub struct Chats<'a> {
    /// Latest first.
    pub list: &'a dyn Fn() -> Result<Vec<Chat>, SessionError>,
    pub archive: &'a dyn Archive,
}

pub fn read(chat: &Chat, archive: &dyn Archive) -> Result<Reading, String> {
    let history = History::new(&archive.entries(&chat.id).map_err(|error| error.to_string())?);
    let mut reading = Reading::default();
    let thread = &mut reading.thread;
    (thread.id, thread.title, thread.project) = (chat.id.to_string(), chat.title.clone(), chat.workspace.clone());
    // Entry 0 stands in for the result of a call that has none.
    for (_, message) in history.transcript().filter(|(seq, _)| *seq > 0) {
        match &**message {
            Message::User { origin: Origin::Person, parts } => reading.asked(Part::typed(parts)),
            Message::User { .. } => {}
            Message::Assistant { blocks } => {
                reading.said(&Block::text_of(blocks));
                for call in Block::calls(blocks) {
                    reading.called(&call.id, &call.name, &serde_json::from_str(&call.arguments).unwrap_or_default());
                }
            }
            Message::Tool(result) => {
                let output = result.text.as_str();
                let ended = if result.is_error {
                    matches!(result.details.exit, Some(Exit::Code(_))).then_some(Err(output))
                } else {
                    Some(Ok(output))
                };
                reading.returned(&result.call_id, ended);
            }
        }
    }
    Ok(reading)
}
