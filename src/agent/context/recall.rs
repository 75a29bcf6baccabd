//! `recall`: what the session has stored and the context no longer holds.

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
        ToolTraits::new(ToolKind::Read, Capabilities::empty())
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
        let (tool, id, arguments) = (self.clone(), context.session_id.clone(), parse_arguments(arguments)?);
        let found = tokio::task::spawn_blocking(move || tool.look(&id, &arguments)).await;
        found.map_err(|panic| panic.to_string())?.map(ToolOutput::from).map_err(|error| error.to_string())
    }
}

impl Recall {
    pub const NAME: &str = "recall";

    fn look(&self, id: &SessionId, Arguments { query, entry, offset }: &Arguments) -> Result<String, SessionError> {
        let entries = self.archive.entries(id)?;
        let parent = match entries.first().map(|first| &first.record) {
            Some(Record::Start { child_of: Some(parent), .. }) => parent.parse::<SessionId>().ok(),
            _ => None,
        };
        let history = History::new(&entries);
        // A fork holds previews of what its parent has stored.
        if let (Some(parent), &Some(entry @ 1..), "") = (parent, entry, query.trim())
            && self.archive.output(id, entry as u64)?.is_none()
            && history.transcript().any(|(_, message)| message.plain().contains(&format!("recall(entry={entry},")))
            && let Some(text) = self.archive.output(&parent, entry as u64)?
        {
            return Ok(self.page(&text, entry as u64, offset.unwrap_or(0).max(0) as usize));
        }
        let (query, entry) = (query.trim(), entry.filter(|&entry| entry > 0).map(|entry| entry as u64));
        let whole = |seq, message: &Message| {
            Ok::<_, crate::kernel::SessionError>(self.archive.output(id, seq)?.unwrap_or_else(|| message.plain()))
        };
        let (mut hits, mut own_calls) = (Vec::new(), HashSet::new());
        for (seq, message) in history.transcript() {
            // A search would otherwise find itself, and every search before it.
            let is_own = match &**message {
                Message::Assistant { blocks } => {
                    let own = Block::calls(blocks).filter(|call| call.name == Self::NAME);
                    own.map(|call| own_calls.insert(&call.id)).count() > 0
                }
                Message::Tool(result) => own_calls.contains(&result.call_id),
                Message::User { .. } => false,
            };
            if query.is_empty() && entry == Some(seq) {
                return Ok(self.page(&whole(seq, message)?, seq, offset.unwrap_or(0).max(0) as usize));
            } else if !query.is_empty() && entry.map_or(!is_own, |wanted| wanted == seq) {
                let text: String = whole(seq, message)?;
                let places = find_all(&text, query).take(if entry.is_some() { MAX_HITS + 1 } else { MAX_HITS_IN_ONE });
                hits.extend(places.map(|at| {
                    let (start, near) = excerpt(&text, at);
                    format!("entry={seq} offset={start} ({}): {near}", message.speaker())
                }));
            }
        }
        let more = if hits.len() > MAX_HITS { "\n[There are more: narrow the query.]" } else { "" };
        Ok(match hits.is_empty() {
            true if query.is_empty() => "There is no such entry. Search with a query to find one.".to_owned(),
            true => "No match.".to_owned(),
            false => hits[..hits.len().min(MAX_HITS)].join("\n") + more,
        })
    }

    fn page(&self, text: &str, seq: u64, offset: usize) -> String {
        let start = text.floor_char_boundary(offset);
        let page = head_tokens(&text[start..], self.page_tokens);
        match start + page.len() {
            _ if page.is_empty() => format!("[The entry ends at offset {}.]", text.len()),
            end if end < text.len() => format!("{page}\n[Read on with entry={seq}, offset={end}, of {}.]", text.len()),
            _ => page.to_owned(),
        }
    }
}
