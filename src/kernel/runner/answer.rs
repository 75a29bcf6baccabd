//! Stores a model's answer in a form that providers accept back, and records what it cost.

use serde_json::json;

use super::{Halt, Run};
use crate::kernel::repair::{Call, Repair, Repaired};
use crate::kernel::{Answer, Block, EventKind, HookEvent, Message, Purpose, Record, Spend, Stop, ToolCall};

/// How often in a row an answer may be cut off, be empty, or hold markup that is no call, before the run gives up.
const MAX_CONTINUATIONS: u32 = 3;
const MAX_EMPTY_ANSWERS: u32 = 2;
const MAX_UNCLEAR_ANSWERS: u32 = 2;

/// A stored answer, and what is left to do about it.
pub struct Step {
    pub calls: Vec<Call>,
    pub stop: Stop,
    pub is_empty: bool,
    pub has_unclear_markup: bool,
}

impl Run<'_> {
    pub(super) async fn store_answer(&mut self, answer: Answer) -> Result<Step, Halt> {
        let spend = Spend::of(&*self.provider(), &answer, Purpose::Chat);
        let Answer { mut blocks, stop, .. } = answer;
        self.outcome.turns += 1;

        for block in &mut blocks {
            let (Block::Text { text, .. }
            | Block::Reasoning { text, .. }
            | Block::Call(ToolCall { arguments: text, .. })) = block;
            *text = self.parts.redactor.redact(std::mem::take(text));
        }
        let Repaired { calls, has_unclear_markup } = self.repair(&mut blocks, stop);
        let text = Block::text_of(&blocks);
        let is_empty = Block::are_empty(&blocks);

        if !is_empty {
            self.journal.message(Message::Assistant { blocks }).await?;
        }
        self.events.emit(EventKind::Response { text: text.clone(), cut_off: stop == Stop::Length });
        self.record_spend(spend).await?;
        self.notify_hooks(HookEvent::PostMessage, || json!({"message_role": "assistant", "message_content": text}))
            .await;

        // The pieces of an answer that was continued are one answer.
        if self.cut_offs == 0 {
            self.outcome.text.clear();
        }
        if !has_unclear_markup && (calls.is_empty() || stop != Stop::Length) {
            self.outcome.text.push_str(&text);
        }

        let step = Step { calls, stop, is_empty, has_unclear_markup };
        self.count_bad_answers(&step)?;
        Ok(step)
    }

    /// Counts each kind of bad answer in a row, and ends the run after too many empty or unclear ones.
    fn count_bad_answers(&mut self, step: &Step) -> Result<(), Halt> {
        let is_cut_off = step.stop == Stop::Length;
        let is_repeating = step.stop == Stop::Repeating;
        self.cut_offs = if is_cut_off { self.cut_offs + 1 } else { 0 };
        self.repeating_answers = if is_repeating { self.repeating_answers + 1 } else { 0 };

        self.empty_answers = if step.is_empty && !is_cut_off && !is_repeating { self.empty_answers + 1 } else { 0 };
        if self.empty_answers > MAX_EMPTY_ANSWERS {
            return Err(Halt::Failed(
                "the model keeps answering nothing. Try again, or choose another preset.".to_owned(),
            ));
        }

        self.unclear_answers = if step.has_unclear_markup && !is_cut_off { self.unclear_answers + 1 } else { 0 };
        if self.unclear_answers > MAX_UNCLEAR_ANSWERS {
            return Err(Halt::Failed(
                "the model keeps writing tool calls as text that cannot be read. Check its server's chat template and tool parser, or choose another preset.".to_owned(),
            ));
        }
        Ok(())
    }

    pub(super) fn limit_continuations(&self) -> Result<(), Halt> {
        if self.cut_offs > MAX_CONTINUATIONS {
            let advice = "Raise request_defaults.max_tokens for this preset, or ask for less at once.";
            return Err(Halt::Limit(format!(
                "the answer was still cut off after {MAX_CONTINUATIONS} continuations. {advice}"
            )));
        }
        Ok(())
    }

    pub(super) async fn record_spend(&mut self, spend: Spend) -> Result<(), Halt> {
        self.spending.add(&spend);
        self.journal.record(Record::Spend(spend.clone())).await?;
        self.events.emit(EventKind::Usage(spend));
        Ok(())
    }

    /// Repairs the answer's calls. If that removes markup from the text, the host is sent the text again.
    fn repair(&self, blocks: &mut Vec<Block>, stop: Stop) -> Repaired {
        let tools = &self.parts.tools;
        let may_hold_markup = !tools.listed.is_empty() && !self.provider().is_agent();
        let earlier_pieces = if self.cut_offs > 0 { self.outcome.text.as_str() } else { "" };
        let text_before = may_hold_markup.then_some(earlier_pieces);

        let shown = Block::text_of(blocks);
        let repaired = Repair { tools, history: &self.journal.history, stop, text_before }.apply(blocks);
        let text = Block::text_of(blocks);
        if text != shown {
            self.events.emit(EventKind::ContentReset {});
            self.events.emit(EventKind::ContentDelta { text });
        }
        repaired
    }
}
