//! The long connection's frames, and the joining of an event that comes in several.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use crate::hosts::chat_apps::api::MAX_BYTES;

pub const CONTROL: i32 = 0;
pub const DATA: i32 = 1;
/// Beyond this many incomplete events, the oldest is dropped. Feishu sends it again, since it was never confirmed.
const MAX_UNFINISHED: usize = 8;
const MAX_FRAGMENTS: usize = 1000;

#[derive(Clone, PartialEq, prost::Message)]
pub struct Frame {
    #[prost(uint64, required, tag = "1")]
    seq_id: u64,
    #[prost(uint64, required, tag = "2")]
    log_id: u64,
    #[prost(int32, required, tag = "3")]
    service: i32,
    #[prost(int32, required, tag = "4")]
    pub method: i32,
    #[prost(message, repeated, tag = "5")]
    headers: Vec<Header>,
    #[prost(string, optional, tag = "6")]
    payload_encoding: Option<String>,
    #[prost(string, optional, tag = "7")]
    payload_type: Option<String>,
    #[prost(bytes = "vec", optional, tag = "8")]
    pub payload: Option<Vec<u8>>,
    #[prost(string, optional, tag = "9")]
    log_id_new: Option<String>,
}

#[derive(Clone, PartialEq, prost::Message)]
struct Header {
    #[prost(string, required, tag = "1")]
    key: String,
    #[prost(string, required, tag = "2")]
    value: String,
}

impl Frame {
    pub fn ping(service: i32) -> Self {
        Self { service, method: CONTROL, ..Self::default() }.with("type", "ping".to_owned())
    }

    /// Builds the acknowledgement of this frame. Any code but 200 asks for the event again.
    pub fn acknowledgement(self, code: u16, took: Duration) -> Self {
        let payload = Some(serde_json::json!({"code": code}).to_string().into_bytes());
        Self { payload, ..self }.with("biz_rt", took.as_millis().to_string())
    }

    fn with(mut self, key: &str, value: String) -> Self {
        self.headers.push(Header { key: key.to_owned(), value });
        self
    }

    pub fn header(&self, key: &str) -> &str {
        self.headers.iter().find(|header| header.key == key).map_or("", |header| &header.value)
    }
}

/// The fragments of incomplete events, by the id of their event and then by their number.
#[derive(Default)]
pub struct Fragments(VecDeque<(String, BTreeMap<usize, Vec<u8>>)>);

impl Fragments {
    /// Returns the whole payload, if this frame completes it.
    pub fn join(&mut self, frame: &mut Frame) -> Option<Vec<u8>> {
        let payload = frame.payload.take().unwrap_or_default();
        let sum = frame.header("sum").parse().unwrap_or(1);
        if sum <= 1 {
            return Some(payload);
        }
        let seq = frame.header("seq").parse::<usize>().ok().filter(|seq| *seq < sum && sum <= MAX_FRAGMENTS)?;
        let id = frame.header("message_id");
        let earlier = self.0.iter().position(|(known, _)| known == id).and_then(|index| self.0.remove(index));
        let (id, mut fragments) = earlier.unwrap_or_else(|| (id.to_owned(), BTreeMap::new()));
        fragments.insert(seq, payload);
        if fragments.len() >= sum {
            return Some(fragments.into_values().flatten().collect());
        }
        if fragments.values().map(Vec::len).sum::<usize>() <= MAX_BYTES {
            self.0.push_front((id, fragments));
            self.0.truncate(MAX_UNFINISHED);
        }
        None
    }
}
