//! The `recall` tool, which searches and reads what the session has stored and the context no longer holds.

use std::collections::HashSet;
use std::sync::Arc;

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::Value;

use crate::kernel::{
    Access, Archive, Block, Capabilities, History, Intent, Message, Param, Record, SessionError, SessionId, Tool,
    ToolContext, ToolKind, ToolOutput, ToolSpec, ToolTraits, parse_arguments,
};
use crate::system::text::{excerpt, find_all, head_tokens};

const MAX_HITS: usize = 20;
const MAX_HITS_IN_ONE: usize = 3;

#[derive(Clone)]
pub struct Recall {
    pub archive: Arc<dyn Archive>,
    pub page_tokens: u64,
}

#[derive(Deserialize)]
struct Arguments {
    #[serde(default)]
    query: String,
    entry: Option<i64>,
    offset: Option<i64>,
}

#[async_trait]
impl Tool for Recall {
    fn spec(&self) -> ToolSpec {
        ToolSpec::new(
            Self::NAME,
            "Search or read what was summarised or left out of this conversation.",
            [Param::string("query").about("Plain text"), Param::integer("entry"), Param::integer("offset")],
        )
    }

    fn traits(&self) -> ToolTraits {
        ToolTraits::new(ToolKind::Read, Capabilities::empty()).unlisted()
    }

    fn intent(&self, arguments: &Value) -> Result<Intent, String> {
        let summary = match parse_arguments(arguments)? {
            Arguments { query, .. } if !query.trim().is_empty() => query,
            Arguments { entry: Some(entry @ 1..), .. } => format!("entry {entry}"),
            _ => return Err("Give a query to search for, or an entry to read.".to_owned()),
        };
        Ok(Intent { summary, access: Access::Internal })
    }

    async fn run(&self, arguments: &Value, context: &ToolContext) -> Result<ToolOutput, String> {
        let tool = self.clone();
        let id = context.session_id.clone();
        let arguments = parse_arguments(arguments)?;
        let found = tokio::task::spawn_blocking(move || tool.recall(&id, &arguments)).await;
        found.map_err(|panic| panic.to_string())?.map(ToolOutput::from).map_err(|error| error.to_string())
    }
}

impl Recall {
    pub const NAME: &str = "recall";

    fn recall(&self, id: &SessionId, arguments: &Arguments) -> Result<String, SessionError> {
        let entries = self.archive.entries(id)?;
        let history = History::new(&entries);
        let query = arguments.query.trim();
        let entry = arguments.entry.filter(|&entry| entry > 0).map(|entry| entry as u64);
        if !query.is_empty() {
            return self.search(id, &history, query, entry);
        }

        let parent = match entries.first().map(|first| &first.record) {
            Some(Record::Start { child_of: Some(parent), .. }) => parent.parse::<SessionId>().ok(),
            _ => None,
        };
        if let Some(seq) = entry
            && let Some(text) = self.read_entry(id, parent, &history, seq)?
        {
            let offset = arguments.offset.unwrap_or(0).max(0) as usize;
            return Ok(self.page(&text, seq, offset));
        }
        Ok("There is no such entry. Search with a query to find one.".to_owned())
    }

    fn read_entry(
        &self,
        id: &SessionId,
        parent: Option<SessionId>,
        history: &History,
        seq: u64,
    ) -> Result<Option<String>, SessionError> {
        // A forked session holds only the previews of the outputs that its parent has stored.
        if let Some(parent) = parent
            && self.archive.output(id, seq)?.is_none()
            && history.transcript().any(|(_, message)| message.plain().contains(&format!("recall(entry={seq},")))
            && let Some(text) = self.archive.output(&parent, seq)?
        {
            return Ok(Some(text));
        }
        match history.transcript().find(|(known, _)| *known == seq) {
            Some((_, message)) => Ok(Some(self.full_text(id, seq, message)?)),
            None => Ok(None),
        }
    }

    /// Searches one entry, or all of them if `entry` is `None`.
    fn search(
        &self,
        id: &SessionId,
        history: &History,
        query: &str,
        entry: Option<u64>,
    ) -> Result<String, SessionError> {
        let max_hits_per_entry = if entry.is_some() { MAX_HITS + 1 } else { MAX_HITS_IN_ONE };
        let mut hits = Vec::new();
        let mut recall_call_ids = HashSet::new();
        for (seq, message) in history.transcript() {
            // This tool's calls and results are skipped, or a search would find itself and every search before it.
            let mut is_recall = false;
            match &**message {
                Message::Assistant { blocks } => {
                    for call in Block::calls(blocks).filter(|call| call.name == Self::NAME) {
                        recall_call_ids.insert(&call.id);
                        is_recall = true;
                    }
                }
                Message::Tool(result) => is_recall = recall_call_ids.contains(&result.call_id),
                Message::User { .. } => {}
            }
            let is_searched = match entry {
                Some(wanted) => wanted == seq,
                None => !is_recall,
            };
            if !is_searched {
                continue;
            }

            let text = self.full_text(id, seq, message)?;
            for at in find_all(&text, query).take(max_hits_per_entry) {
                let (start, near) = excerpt(&text, at);
                hits.push(format!("entry={seq} offset={start} ({}): {near}", message.speaker()));
            }
        }

        if hits.is_empty() {
            return Ok("No match.".to_owned());
        }
        let more = if hits.len() > MAX_HITS { "\n[There are more: narrow the query.]" } else { "" };
        hits.truncate(MAX_HITS);
        Ok(hits.join("\n") + more)
    }

    /// Returns the stored output if the message holds only a preview of it, and otherwise the message's own text.
    fn full_text(&self, id: &SessionId, seq: u64, message: &Message) -> Result<String, SessionError> {
        Ok(self.archive.output(id, seq)?.unwrap_or_else(|| message.plain()))
    }

    fn page(&self, text: &str, seq: u64, offset: usize) -> String {
        let start = text.floor_char_boundary(offset);
        let page = head_tokens(&text[start..], self.page_tokens);
        let end = start + page.len();
        if page.is_empty() {
            format!("[The entry ends at offset {}.]", text.len())
        } else if end < text.len() {
            format!("{page}\n[Read on with entry={seq}, offset={end}, of {}.]", text.len())
        } else {
            page.to_owned()
        }
    }
}
