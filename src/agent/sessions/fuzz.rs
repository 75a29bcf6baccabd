//! Fuzz target: any bytes as a session's log, ours or the Python kongming-agent's.

use super::codec;
use super::export::{Export, ExportFormat};
use super::storage::Stored;
use crate::kernel::{Block, History, Message, SessionId};

pub fn log(bytes: &[u8]) {
    let Ok(log) = codec::decode(bytes, String::new()) else { return };
    let written: String = log.entries.iter().map(|entry| codec::encode(entry) + "\n").collect();
    let again = codec::decode(written.as_bytes(), String::new()).unwrap();
    assert_eq!((again.entries.len(), again.warning), (log.entries.len(), None));

    // Every call has one result, before anything else is said.
    let history = History::new(&log.entries.clone());
    let mut open = Vec::<&String>::new();
    for message in history.messages() {
        match &**message {
            Message::Tool(result) => drop(open.remove(open.iter().position(|id| **id == result.call_id).unwrap())),
            _ if !open.is_empty() => panic!("no results for {open:?}"),
            Message::Assistant { blocks } => open.extend(Block::calls(blocks).map(|call| &call.id)),
            Message::User { .. } => {}
        }
    }
    assert!(open.is_empty() && history.tokens() >= history.estimated_tokens() / 2);
    let spent = history.spent();
    assert!(spent.calls > 0 || (spent.money().is_empty() && spent.cache_percent() == 0));

    let stored = Stored { lines: bytes.to_vec(), ..Stored::default() };
    if let Some(listing) = codec::listing(&SessionId::random(), &stored) {
        let export = Export { listing, entries: log.entries, outputs: Default::default(), warning: log.warning };
        assert!(!export.render(ExportFormat::Markdown).is_empty());
        assert!(!export.render(ExportFormat::Html).contains("<script"));
    }
}
