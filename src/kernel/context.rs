//! The contract of the policy that keeps a conversation inside the model's window.

use std::sync::Arc;

use super::{Compaction, Epoch, History, Message, Provider, SetAside};

pub trait ContextPolicy: Send + Sync {
    /// What enters the conversation in place of a text that is too large for it. `seq` is its entry.
    fn preview(&self, text: &str, seq: u64, window: u64) -> Option<String>;

    /// The size at which older turns get summarised. `None` if that is turned off.
    fn threshold(&self, window: u64) -> Option<u64>;

    /// The model that writes summaries, if it is not the session's.
    fn summariser(&self) -> Option<Arc<dyn Provider>>;

    /// The old tool results to mask. It is empty unless that makes enough room to put off a summary.
    fn maskable(&self, history: &History, window: u64) -> Vec<SetAside>;

    /// How many of the first messages to summarise. `None` if that would gain nothing.
    fn older(&self, history: &History, window: u64) -> Option<usize>;

    fn request(&self, history: &History, plan: &SummaryPlan<'_>) -> (Arc<Epoch>, Vec<Arc<Message>>);

    /// `None` if the summary says nothing, or is no shorter than what it would replace.
    fn compaction(&self, history: &History, plan: &SummaryPlan<'_>, summary: &str) -> Option<Compaction>;
}

pub struct SummaryPlan<'a> {
    pub older: usize,
    pub window: u64,
    /// What the person wants the summary to keep.
    pub focus: &'a str,
    /// The token limit of the request. With `None`, the request extends the conversation and so reuses its cache.
    pub input_tokens: Option<u64>,
}
