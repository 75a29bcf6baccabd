//! What is in the model's window: people's instructions, previews of large outputs, and summaries of older turns.

mod instructions;
mod recall;
mod summary;

use std::sync::Arc;

use crate::config::CompactorSettings;
use crate::kernel::{Compaction, ContextPolicy, Epoch, History, Message, Origin, Provider, SummaryPlan};
use crate::system::text::{estimate_tokens, head_tokens, tail_tokens};
pub use instructions::Instructions;
pub use recall::Recall;

pub struct Compactor {
    pub settings: CompactorSettings,
    pub summariser: Option<Arc<dyn Provider>>,
    /// Whether the model is offered the tool that reads what has left its context.
    pub can_recall: bool,
}

impl ContextPolicy for Compactor {
    fn preview(&self, text: &str, seq: u64, window: u64) -> Option<String> {
        let limit = self.settings.result_tokens(window);
        if text.len() as u64 <= limit || estimate_tokens(text.as_bytes()) <= limit {
            return None;
        }
        let (head, tail) = (head_tokens(text, limit / 6), tail_tokens(text, limit / 6));
        let left_out = text.len() - head.len() - tail.len();
        let way = match self.can_recall {
            true => format!("Read on with recall(entry={seq}, offset={}), or search it with a query", head.len()),
            false => "To see them, ask for less at once".to_owned(),
        };
        Some(format!("{}\n[{left_out} bytes are left out here. {way}.]\n{tail}", head.trim_end_matches('\n')))
    }

    fn threshold(&self, window: u64) -> Option<u64> {
        self.settings.threshold(window)
    }

    fn summariser(&self) -> Option<Arc<dyn Provider>> {
        self.summariser.clone()
    }

    fn older(&self, history: &History, window: u64) -> Option<usize> {
        let (messages, wanted) = (history.messages(), u64::from(self.settings.keep_tokens).min(window / 6));
        let (mut cut, mut tokens) = (messages.len(), 0);
        for (index, message) in messages.iter().enumerate().rev() {
            tokens += message.tokens();
            // A request that has had no answer yet stays, whatever its size.
            let is_unanswered =
                cut == messages.len() && matches!(**message, Message::User { origin: Origin::Person, .. });
            if (tokens > window / 3 && !is_unanswered) || index == 0 {
                cut = if is_unanswered { index } else { cut };
                break;
            }
            // A result cannot be parted from its call.
            if !matches!(**message, Message::Tool(_)) {
                cut = index;
                if tokens >= wanted && messages.len() - cut >= self.settings.keep_messages as usize {
                    break;
                }
            }
        }
        // The person's own words and an earlier summary would mostly be carried over as they are.
        let carried = |message: &Message| match message {
            Message::User { origin: Origin::Person | Origin::Summary, .. } => summary::request_tokens(window),
            _ => 0,
        };
        let gain: u64 = messages[..cut].iter().map(|message| message.tokens().saturating_sub(carried(message))).sum();
        let total: u64 = messages[..cut].iter().map(|message| message.tokens()).sum();
        (gain.max(total.saturating_sub(window / 4)) >= window / 20).then_some(cut)
    }

    fn request(&self, history: &History, plan: &SummaryPlan<'_>) -> (Arc<Epoch>, Vec<Arc<Message>>) {
        summary::request(history, plan)
    }

    fn compaction(&self, history: &History, plan: &SummaryPlan<'_>, written: &str) -> Option<Compaction> {
        let kept_from = history.source(plan.older);
        let text = summary::frame(history, kept_from, plan.window, written.trim(), self.can_recall);
        let replaced: u64 = history.messages()[..plan.older].iter().map(|message| message.tokens()).sum();
        (summary::says_something(written) && estimate_tokens(text.as_bytes()) < replaced)
            .then_some(Compaction { kept_from, text })
    }
}
