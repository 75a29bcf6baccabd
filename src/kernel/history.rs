//! The model's context, as a pure function of a session's entries.
//!
//! Whatever the log lost, the result is a conversation that every provider accepts.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use serde_json::Value;

use super::message::IMAGE_TOKENS;
use super::{
    Activity, Attached, Block, CheckReport, Compaction, Entry, Epoch, Message, Origin, Part, Portion, Purpose, Receipt,
    Record, SeenFiles, SetAside, Spend, Tally, ToolCall, ToolResult,
};

const OUTCOME_UNKNOWN: &str = "interrupted, outcome unknown. Check what happened before you repeat this call.";
const NOT_ANSWERED: &str = "Not run: the session ended while it waited for the user's answer.";
/// How many of the summarised messages stay in memory, besides the user's own.
const MAX_COMPACTED_KEPT: usize = 100;

/// A smaller token count says nothing about the window, because some servers count only what they had not cached.
const MIN_RELIABLE_COUNT: u64 = 1024;
/// When a request has grown by this many tokens, the server's count must grow too, or the input was truncated.
const MIN_GROWTH: u64 = 200;

/// The provider's last token count of the conversation.
#[derive(Clone, Copy)]
struct Measurement {
    /// The request and its answer together.
    counted: u64,
    /// Our own estimate at that moment.
    estimated: u64,
}

#[derive(Default)]
pub struct History {
    last_seq: u64,
    spent: Tally,
    first_preset: Option<String>,
    epoch: Arc<Epoch>,
    messages: Vec<Arc<Message>>,
    /// For each message, the entry that it came from.
    sources: Vec<u64>,
    open_calls: Vec<String>,
    /// The open call that waits for the user. None of the open calls has had an effect while there is one.
    open_question: Option<String>,
    /// The calls that were open at such a question when the log ended. Their placeholder results end `messages`.
    unanswered_calls: Vec<String>,
    /// The one among them that the question was about.
    unanswered_call: Option<String>,
    /// Only hashes are kept, because the set grows for as long as the session lasts.
    call_ids: HashSet<u64>,
    hasher: RandomState,
    has_untrusted_text: bool,
    surroundings: String,
    is_planning: bool,
    notes: Vec<String>,
    /// The messages that a summary has replaced, each with its entry.
    compacted: Vec<(u64, Arc<Message>)>,
    /// The estimated size of `messages`.
    estimate: u64,
    prompt_estimate: u64,
    tools_estimate: u64,
    measured: Option<Measurement>,
    /// The provider's count of the last request alone.
    measured_input: u64,
    seen_files: Arc<SeenFiles>,
    /// The original of each message that has a part set aside, by entry.
    originals: HashMap<u64, Arc<Message>>,
    /// The entries that are set aside entirely.
    withdrawn: HashSet<u64>,
    has_masked_output: bool,
    /// The different results that the project's check has had in this session, with the latest last.
    check_reports: Vec<CheckReport>,
}

impl History {
    pub fn new(entries: &[Entry]) -> Self {
        let mut history = Self::default();
        for entry in Entry::current_path(entries) {
            history.apply(entry);
        }
        history.close_open_calls();

        for entry in entries {
            history.update_totals(entry);
        }
        history
    }

    /// Appends an entry. Most messages that a summary replaces are dropped, so that memory use stays flat.
    pub fn push(&mut self, entry: &Entry) {
        self.apply(entry);
        self.update_totals(entry);
        if matches!(entry.record, Record::Compaction(_)) {
            let old = self.compacted.len().saturating_sub(MAX_COMPACTED_KEPT);
            let is_from_user = |message: &Message| matches!(message, Message::User { origin: Origin::Person, .. });
            self.compacted.extract_if(..old, |(_, message)| !is_from_user(message)).for_each(drop);
        }
    }

    pub fn check_reports(&self) -> &[CheckReport] {
        &self.check_reports
    }

    pub fn next_seq(&self) -> u64 {
        self.last_seq.saturating_add(1)
    }

    pub fn epoch(&self) -> &Arc<Epoch> {
        &self.epoch
    }

    /// What the next request holds. After a compaction, a summary stands for the older messages.
    pub fn messages(&self) -> &[Arc<Message>] {
        &self.messages
    }

    /// The entry of one of [`Self::messages`].
    pub fn source(&self, index: usize) -> u64 {
        self.sources.get(index).copied().unwrap_or_else(|| self.next_seq())
    }

    /// The original conversation, compacted messages included, each message with its entry.
    /// It is complete until [`Self::push`] gets a summary and drops old messages.
    pub fn transcript(&self) -> impl DoubleEndedIterator<Item = (u64, &Arc<Message>)> {
        let compacted = self.compacted.iter().map(|(seq, message)| (*seq, message));
        let current = self.sources.iter().copied().zip(&self.messages).filter(|(_, message)| !is_summary(message));
        compacted.chain(current).map(|(seq, message)| (seq, self.originals.get(&seq).unwrap_or(message)))
    }

    /// Whether a provider has refused all of this entry, so that no summary may quote it.
    pub fn is_withdrawn(&self, seq: u64) -> bool {
        self.withdrawn.contains(&seq)
    }

    /// Whether old tool output has been masked since the last summary.
    pub fn has_masked_output(&self) -> bool {
        self.has_masked_output
    }

    /// The messages as they would be with these parts set aside.
    pub fn without(&self, parts: &[SetAside]) -> Vec<Arc<Message>> {
        let mut messages = self.messages.clone();
        let mut has_changed = false;
        for (message, source) in messages.iter_mut().zip(&self.sources) {
            if let Some(aside) = parts.iter().find(|aside| aside.entry == *source) {
                *message = Arc::new(aside.apply_to(message));
                has_changed = true;
            }
            // A signature covers all earlier messages, so a change invalidates every later one.
            if has_changed {
                unseal(message);
            }
        }
        messages
    }

    pub fn seen_files(&self) -> &Arc<SeenFiles> {
        &self.seen_files
    }

    /// The server's real window, if its token count of the next request shows that it truncated the input.
    pub fn window_shown_by(&self, counted: u64) -> Option<u64> {
        // Pictures are left out, because their token counts differ too much between models.
        let sent = self.estimated_tokens().saturating_sub(self.picture_count() * IMAGE_TOKENS);
        let is_near_power_of_two = (counted..counted.saturating_add(3)).any(u64::is_power_of_two);
        let is_far_too_low = counted < sent / 5 * 2 || (is_near_power_of_two && counted < sent / 5 * 4);

        let has_stalled = self.measured.is_some_and(|measured| {
            let growth = self.estimated_tokens() - measured.estimated;
            counted <= self.measured_input && growth >= MIN_GROWTH && !self.may_drop_reasoning()
        });

        let is_truncated = is_far_too_low || has_stalled;
        if !is_truncated || counted < MIN_RELIABLE_COUNT {
            return None;
        }
        let previous_input = if self.measured.is_some() { self.measured_input } else { 0 };
        Some(counted.max(previous_input))
    }

    fn picture_count(&self) -> u64 {
        let parts = self.messages.iter().flat_map(|message| match &**message {
            Message::User { parts, .. } => &parts[..],
            _ => &[],
        });
        parts.filter(|part| matches!(part, Part::Image { .. })).count() as u64
    }

    /// Chat templates drop earlier reasoning when the user speaks, which rightly lowers the server's count.
    fn may_drop_reasoning(&self) -> bool {
        let ends_with_result = self.messages.last().is_some_and(|last| matches!(**last, Message::Tool(_)));
        !ends_with_result && self.messages.iter().any(|message| has_reasoning(message))
    }

    pub fn estimated_tokens(&self) -> u64 {
        self.prompt_estimate + self.tools_estimate + self.estimate
    }

    /// The estimated tokens of the system prompt, and of the list of tools.
    pub fn epoch_tokens(&self) -> (u64, u64) {
        (self.prompt_estimate, self.tools_estimate)
    }

    /// The size of the next request: the provider's last count, and an estimate of what came since.
    /// It is at least half of our estimate, because a lower count comes from a server that truncated its input.
    pub fn tokens(&self) -> u64 {
        let now = self.estimated_tokens();
        match self.measured {
            Some(Measurement { counted, estimated }) => counted.saturating_add(now - estimated).max(now / 2),
            None => now,
        }
    }

    /// What the model was last told about the folder, date and branch.
    pub fn surroundings(&self) -> &str {
        &self.surroundings
    }

    /// Whether the model was last told that it is in plan mode.
    pub fn is_planning(&self) -> bool {
        self.is_planning
    }

    /// The latest text that the model has of each topic.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    pub fn has_call(&self, id: &str) -> bool {
        self.call_ids.contains(&self.hasher.hash_one(id))
    }

    /// Whether the model may have read text from a file, a command, the web or a server.
    pub fn has_untrusted_text(&self) -> bool {
        self.has_untrusted_text
    }

    /// What the person said, oldest first, each with the `seq` of its entry.
    pub fn prompts(&self) -> impl DoubleEndedIterator<Item = (u64, &str)> {
        self.transcript().filter_map(|(seq, message)| match &**message {
            Message::User { origin: Origin::Person, parts } => Some((seq, Part::typed(parts))),
            _ => None,
        })
    }

    /// How many of the person's messages are in this entry and those after it.
    pub fn prompts_from(&self, first_seq: u64) -> usize {
        self.prompts().rev().take_while(|(seq, _)| *seq >= first_seq).count()
    }

    /// The last message, if that is an answer which calls nothing.
    pub fn closing_answer(&self) -> Option<String> {
        match &**self.messages.last()? {
            Message::Assistant { blocks } if Block::calls(blocks).next().is_none() => Some(Block::text_of(blocks)),
            _ => None,
        }
    }

    /// Every model call of the session, including those that a rewind has undone.
    pub fn spent(&self) -> &Tally {
        &self.spent
    }

    /// The preset that gave the session's first answer.
    pub fn first_preset(&self) -> Option<&str> {
        self.first_preset.as_deref()
    }

    fn update_totals(&mut self, entry: &Entry) {
        self.last_seq = entry.seq;
        if let Record::Activity(Activity::Receipt(Receipt { check, .. })) = &entry.record {
            self.check_reports.retain(|known| known != check);
            self.check_reports.push(check.clone());
        }
        if let Record::Spend(spend) = &entry.record {
            self.spent.add(spend);
            if spend.purpose == Purpose::Chat {
                self.first_preset.get_or_insert_with(|| spend.preset_id.clone());
            }
        }
    }

    fn apply(&mut self, entry: &Entry) {
        match &entry.record {
            Record::Epoch(epoch) => {
                self.epoch = epoch.clone();
                self.surroundings.clone_from(&epoch.surroundings);
                self.notes.clone_from(&epoch.notes);
                self.messages.iter_mut().for_each(unseal);
                self.prompt_estimate = epoch.prompt_tokens();
                self.tools_estimate = epoch.tool_tokens();
                self.measured = None;
            }
            Record::Message(message) => self.apply_message(message, entry.seq),
            Record::Compaction(compaction) => self.compact(compaction),
            Record::Spend(Spend { purpose, usage, .. }) if usage.input_tokens > 0 && *purpose == Purpose::Chat => {
                // If the conversation has not grown, this count includes a side question that never joins it.
                let estimated = self.estimated_tokens();
                if self.measured.is_none_or(|measured| measured.estimated != estimated) {
                    self.measured_input = usage.input_tokens;
                }
                let counted = usage.input_tokens.saturating_add(usage.output_tokens);
                self.measured = Some(Measurement { counted, estimated });
            }
            Record::SetAside(parts) => self.set_aside(parts),
            Record::Question { call_id } => self.open_question = Some(call_id.clone()),
            Record::Answered {} => self.open_question = None,
            Record::Start { .. } | Record::Spend(_) | Record::Rewind {} | Record::Title(_) | Record::Activity(_) => {}
        }
    }

    fn compact(&mut self, Compaction { kept_from, text }: &Compaction) {
        self.close_open_calls();

        // If the log lost the first kept entry, its calls' results cannot stand alone, so they are summarised too.
        let is_kept =
            |(seq, message): (&u64, &Arc<Message>)| seq >= kept_from && !matches!(**message, Message::Tool(_));
        let cut = self.sources.iter().zip(&self.messages).position(is_kept).unwrap_or(self.messages.len());

        let summary = Arc::new(Message::User { origin: Origin::Summary, parts: vec![Part::text(text)] });
        let older = self.sources.splice(..cut, [0]).zip(self.messages.splice(..cut, [summary]));
        self.unanswered_calls.clear();
        self.has_masked_output = false;
        self.compacted.extend(older.filter(|(_, message)| !is_summary(message)));

        // If the summary has replaced the message that began plan mode, the model has to be told again.
        self.is_planning &=
            self.messages.iter().any(|message| matches!(**message, Message::User { origin: Origin::PlanBegan, .. }));
        self.messages.iter_mut().for_each(unseal);
        self.recompute_estimate();
    }

    fn set_aside(&mut self, parts: &[SetAside]) {
        self.close_open_calls();

        for (message, &seq) in self.messages.iter().zip(&self.sources) {
            if seq > 0 && parts.iter().any(|aside| aside.entry == seq) {
                self.originals.entry(seq).or_insert_with(|| message.clone());
            }
        }
        self.has_masked_output |= parts.iter().any(|aside| aside.part == Portion::Output);
        self.withdrawn.extend(parts.iter().filter(|aside| aside.part == Portion::All).map(|aside| aside.entry));

        // The model never got those results, so it has not seen the files in them.
        if parts.iter().any(|aside| matches!(aside.part, Portion::Untyped | Portion::All)) {
            Arc::make_mut(&mut self.seen_files).forget_pending();
        }

        self.messages = self.without(parts);
        self.recompute_estimate();
    }

    fn recompute_estimate(&mut self) {
        self.estimate = self.messages.iter().map(|message| message.tokens()).sum();
        self.measured = None;
    }

    fn add(&mut self, message: Arc<Message>, seq: u64) {
        self.unanswered_calls.clear();
        self.estimate += message.tokens();
        self.messages.push(message);
        self.sources.push(seq);
    }

    /// Adds a message, unless providers would refuse it: a result with no open call, or an empty answer.
    fn apply_message(&mut self, message: &Arc<Message>, seq: u64) {
        match &**message {
            Message::Tool(result) => {
                let Some(position) = self.open_calls.iter().position(|id| *id == result.call_id) else { return };
                self.open_calls.remove(position);
                self.track_result(result);
            }
            Message::Assistant { blocks } if Block::are_empty(blocks) => return,
            Message::Assistant { blocks } => {
                self.close_open_calls();
                self.track_answer(blocks);
            }
            Message::User { origin, parts } => {
                self.close_open_calls();
                self.track_user_message(*origin, parts);
            }
        }
        self.add(message.clone(), seq);
    }

    fn track_result(&mut self, result: &ToolResult) {
        self.open_question.take_if(|call_id| *call_id == result.call_id);
        self.has_untrusted_text |= !result.is_trusted;
        if let Some(view) = &result.file {
            Arc::make_mut(&mut self.seen_files).add(view);
        }
    }

    fn track_answer(&mut self, blocks: &[Block]) {
        Arc::make_mut(&mut self.seen_files).model_has_answered();
        self.open_calls = Block::calls(blocks).map(|call| call.id.clone()).collect();
        self.call_ids.extend(self.open_calls.iter().map(|id| self.hasher.hash_one(id)));
    }

    fn track_user_message(&mut self, origin: Origin, parts: &[Part]) {
        for part in parts {
            self.has_untrusted_text |=
                !matches!(part, Part::Text { attached: None | Some(Attached::Instructions { .. }), .. });
            if let Part::Text { attached: Some(Attached::File { sha256: Some(digest) }), .. } = part {
                Arc::make_mut(&mut self.seen_files).attach(digest);
            }
        }

        if matches!(origin, Origin::PlanBegan | Origin::PlanEnded) {
            self.is_planning = origin == Origin::PlanBegan;
        } else if origin == Origin::Surroundings {
            Part::typed(parts).clone_into(&mut self.surroundings);
        } else if origin == Origin::Note {
            let note = Part::typed(parts);
            self.notes.retain(|old| old.lines().next() != note.lines().next());
            self.notes.push(note.to_owned());
        }
    }

    /// Gives every open call a result, as providers demand. A call that was not waiting for the user may or may not
    /// have run, so it is never run again.
    fn close_open_calls(&mut self) {
        let open_calls = std::mem::take(&mut self.open_calls);
        let asked = self.open_question.take();
        let was_asking = asked.is_some();
        for call_id in &open_calls {
            let text = if was_asking { NOT_ANSWERED } else { OUTCOME_UNKNOWN }.to_owned();
            let result = ToolResult { call_id: call_id.clone(), text, is_error: true, ..ToolResult::default() };
            self.add(Arc::new(Message::Tool(result)), 0);
        }
        if was_asking {
            self.unanswered_calls = open_calls;
            self.unanswered_call = asked;
        }
    }

    /// The id of the call that was waiting for the user, if the log ends with a question that they never answered.
    pub fn unanswered_call(&self) -> Option<&str> {
        self.unanswered_call.as_deref().filter(|_| !self.unanswered_calls.is_empty())
    }

    /// Removes the placeholder results of the calls that waited on an unanswered question, and returns those calls.
    pub(super) fn reopen_calls(&mut self) -> Vec<ToolCall> {
        self.open_calls = std::mem::take(&mut self.unanswered_calls);
        let kept = self.messages.len() - self.open_calls.len();
        self.estimate -= self.messages.drain(kept..).map(|result| result.tokens()).sum::<u64>();
        self.sources.truncate(kept);

        let last_answer = self.messages.iter().rev().find_map(|message| match &**message {
            Message::Assistant { blocks } => Some(&blocks[..]),
            _ => None,
        });
        let calls = Block::calls(last_answer.unwrap_or_default());
        calls.filter(|call| self.open_calls.contains(&call.id)).cloned().collect()
    }
}

fn is_summary(message: &Message) -> bool {
    matches!(message, Message::User { origin: Origin::Summary, .. })
}

fn has_reasoning(message: &Message) -> bool {
    let Message::Assistant { blocks } = message else { return false };
    blocks.iter().any(|block| matches!(block, Block::Reasoning { .. }))
}

/// Drops an answer's reasoning and signatures, which a provider accepts only after an unchanged conversation.
fn unseal(message: &mut Arc<Message>) {
    if !matches!(**message, Message::Assistant { .. }) {
        return;
    }
    if let Message::Assistant { blocks } = Arc::make_mut(message) {
        blocks.retain(|block| !matches!(block, Block::Reasoning { .. }));
        for block in blocks {
            match block {
                Block::Text { sealed, .. } | Block::Call(ToolCall { sealed, .. }) => *sealed = Value::Null,
                Block::Reasoning { .. } => {}
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_summary_lets_old_messages_go_but_not_what_is_known_of_them() {
        let mut history = History::default();
        let mut push =
            |record| history.push(&Entry { version: 1, seq: history.next_seq(), at_ms: 0, parent: None, record });
        push(Record::Message(Message::User { origin: Origin::Person, parts: vec![Part::text("go")] }.into()));
        for step in 0..500 {
            let call_id = format!("c{step}");
            let call = Block::Call(ToolCall { id: call_id.clone(), ..ToolCall::default() });
            push(Record::Message(Message::Assistant { blocks: vec![call] }.into()));
            let result = ToolResult { call_id, is_trusted: step > 0, ..ToolResult::default() };
            push(Record::Message(Message::Tool(result).into()));
            push(Record::Spend(Spend::default()));
        }
        push(Record::Compaction(Compaction { kept_from: u64::MAX, text: "summary".to_owned() }));
        assert_eq!(history.transcript().count(), MAX_COMPACTED_KEPT + 1);
        assert_eq!((history.prompts().collect(), history.spent().calls), (vec![(1, "go")], 500));
        assert!(history.has_untrusted_text() && history.has_call("c0") && !history.has_call("c500"));
    }
}
