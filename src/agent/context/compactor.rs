//! Keeps the conversation inside the window: it shortens large outputs, and chooses what to mask or summarise.

use std::sync::Arc;

use super::summary;
use crate::agent::skills::SkillTool;
use crate::config::CompactorSettings;
use crate::kernel::{
    Block, Compaction, ContextPolicy, Epoch, History, Message, Origin, Portion, Provider, SetAside, SummaryPlan,
};
use crate::system::text::{estimate_tokens, head_tokens, tail_tokens};

/// Masking a shorter result would save next to nothing.
const MIN_MASKED_TOKENS: u64 = 100;

pub struct Compactor {
    pub settings: CompactorSettings,
    pub summariser: Option<Arc<dyn Provider>>,
    /// Whether the model is offered the tool that reads what has left its context.
    pub can_recall: bool,
}

impl Compactor {
    /// Returns the index of the first message that stays as it is. It walks back from the newest message.
    fn first_kept(&self, messages: &[Arc<Message>], window: u64) -> usize {
        let wanted_tokens = u64::from(self.settings.keep_tokens).min(window / 6);
        let mut cut = messages.len();
        let mut tokens = 0;
        for (index, message) in messages.iter().enumerate().rev() {
            tokens += message.tokens();
            // A request that has had no answer yet stays, whatever its size.
            let is_unanswered =
                cut == messages.len() && matches!(**message, Message::User { origin: Origin::Person, .. });
            if index == 0 && is_unanswered {
                return 0;
            }
            if index == 0 || (tokens > window / 3 && !is_unanswered) {
                break;
            }

            // A tool result cannot be separated from its call.
            if matches!(**message, Message::Tool(_)) {
                continue;
            }
            cut = index;
            if tokens >= wanted_tokens && messages.len() - cut >= self.settings.keep_messages as usize {
                break;
            }
        }
        cut
    }
}

impl ContextPolicy for Compactor {
    fn preview(&self, text: &str, seq: u64, window: u64) -> Option<String> {
        let limit = self.settings.result_tokens(window);
        if text.len() as u64 <= limit || estimate_tokens(text.as_bytes()) <= limit {
            return None;
        }

        let head = head_tokens(text, limit / 6);
        let tail = tail_tokens(text, limit / 6);
        let left_out = text.len() - head.len() - tail.len();
        let hint = if self.can_recall {
            format!("Read on with recall(entry={seq}, offset={}), or search it with a query", head.len())
        } else {
            "To see them, ask for less at once".to_owned()
        };
        Some(format!("{}\n[{left_out} bytes are left out here. {hint}.]\n{tail}", head.trim_end_matches('\n')))
    }

    fn threshold(&self, window: u64) -> Option<u64> {
        self.settings.threshold(window)
    }

    fn summariser(&self) -> Option<Arc<dyn Provider>> {
        self.summariser.clone()
    }

    fn maskable(&self, history: &History, window: u64) -> Vec<SetAside> {
        // After one round, the calls that are left say little without their results, and a summary is worth more.
        if !self.settings.mask_old_output || !self.can_recall || history.has_masked_output() {
            return Vec::new();
        }
        let messages = history.messages();
        let last_answer = messages.iter().rposition(|message| matches!(**message, Message::Assistant { .. }));
        let older = &messages[..self.first_kept(messages, window).min(last_answer.unwrap_or(0))];

        let calls = older.iter().flat_map(|message| match &**message {
            Message::Assistant { blocks } => Block::calls(blocks),
            _ => Block::calls(&[]),
        });
        let of_skills: Vec<&String> = calls.filter(|call| call.name == SkillTool::NAME).map(|call| &call.id).collect();
        // The user's own words and a skill's instructions still apply, however old they are.
        let is_output = |message: &Message| matches!(message, Message::Tool(result) if !result.is_trusted && !of_skills.contains(&&result.call_id));

        let mut masked = Vec::new();
        let mut gain = 0;
        for (index, message) in older.iter().enumerate() {
            if is_output(message) && message.tokens() >= MIN_MASKED_TOKENS {
                let aside = SetAside { entry: history.source(index), part: Portion::Output };
                gain += message.tokens() - aside.apply_to(message).tokens();
                masked.push(aside);
            }
        }
        if gain >= window / 4 { masked } else { Vec::new() }
    }

    fn older(&self, history: &History, window: u64) -> Option<usize> {
        let messages = history.messages();
        let cut = self.first_kept(messages, window);

        // The person's own words and an earlier summary would mostly be carried over as they are.
        let carried = |message: &Message| match message {
            Message::User { origin: Origin::Person | Origin::Summary, .. } => summary::request_tokens(window),
            _ => 0,
        };
        let gain: u64 = messages[..cut].iter().map(|message| message.tokens().saturating_sub(carried(message))).sum();
        let total: u64 = messages[..cut].iter().map(|message| message.tokens()).sum();
        let expected_gain = gain.max(total.saturating_sub(window / 4));
        if expected_gain >= window / 20 { Some(cut) } else { None }
    }

    fn request(&self, history: &History, plan: &SummaryPlan<'_>) -> (Arc<Epoch>, Vec<Arc<Message>>) {
        summary::request(history, plan)
    }

    fn compaction(&self, history: &History, plan: &SummaryPlan<'_>, written: &str) -> Option<Compaction> {
        let kept_from = history.source(plan.older);
        let text = summary::message_text(history, kept_from, plan.window, written.trim(), self.can_recall);
        let replaced: u64 = history.messages()[..plan.older].iter().map(|message| message.tokens()).sum();
        if !summary::has_content(written) || estimate_tokens(text.as_bytes()) >= replaced {
            return None;
        }
        Some(Compaction { kept_from, text })
    }
}
