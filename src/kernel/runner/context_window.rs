//! Keeps the conversation inside the window: large texts are stored separately, old tool output is masked, and
//! older turns are summarised.

use super::request::RequestKind;
use super::{Halt, Run};
use crate::kernel::{
    Activity, Block, EventKind, Fault, HookEvent, Message, ProviderError, Purpose, Record, Spend, Stop, SummaryPlan,
};

const MAX_FAILURES: u32 = 3;
/// No model has a smaller window, so a smaller count says nothing about one.
const SMALLEST_WINDOW: u64 = 2000;

/// Why a compaction left the conversation as it was.
pub enum Unchanged {
    NothingOlder,
    Failed(String),
}

impl Run<'_> {
    pub(super) fn window(&self) -> u64 {
        self.models.window(self.parts)
    }

    fn narrow_window(&mut self, tokens: u64) {
        let window = self.window().min(tokens.max(SMALLEST_WINDOW));
        self.models.windows.insert(self.provider().preset_id().to_owned(), window);
    }

    /// Returns the text, or a preview if it is too large. This is decided only once, so that the prefix stays cached.
    pub(super) async fn store_if_large(&mut self, text: String) -> Result<String, Halt> {
        let seq = self.journal.history.next_seq();
        // The unread results share the budget of one result. Otherwise they might be summarised before they are read.
        let newest_first = self.journal.history.messages().iter().rev();
        let unread = newest_first.take_while(|message| matches!(***message, Message::Tool(_)));
        let unread_tokens: u64 = unread.map(|message| message.tokens()).sum();
        let window = self.window().saturating_sub(4 * unread_tokens);

        let Some(preview) = self.parts.context.preview(&text, seq, window) else { return Ok(text) };
        self.journal.session.store_output(seq, &text).await?;
        Ok(preview)
    }

    /// Some servers silently drop the input that does not fit, which shows in their token count. A local server's
    /// answer is then rejected. A gateway may only be counting badly, so its answer is kept.
    pub(super) fn detect_truncation(&mut self, read: u64) -> Option<ProviderError> {
        let history = &self.journal.history;
        let provider = self.provider();
        let window = history.window_shown_by(read)?;
        if provider.is_agent() {
            return None;
        }

        let sent = history.estimated_tokens();
        let cut = format!("the server read only {read} of about {sent} tokens, so it cuts input silently.");
        if provider.is_local() {
            self.narrow_window(window);
            let advice = "Give it a larger window (Ollama: OLLAMA_CONTEXT_LENGTH).";
            return Some(ProviderError::new(Fault::Overflow, format!("{cut} {advice}")));
        }
        if (SMALLEST_WINDOW..self.window().min(sent / 2)).contains(&window) {
            self.narrow_window(window);
            self.warn(format!("{cut} From now on the conversation is kept that short"));
        }
        None
    }

    fn is_full(&self) -> bool {
        self.parts.context.threshold(self.window()).is_some_and(|at| self.journal.history.tokens() >= at)
    }

    /// Masking changes earlier messages, and so ends the provider's cache of them. It is therefore done in one go, and
    /// only where a summary would otherwise end that cache too.
    async fn mask_old_output(&mut self) -> Result<(), Halt> {
        let masked = self.parts.context.maskable(&self.journal.history, self.window());
        if masked.is_empty() {
            return Ok(());
        }
        let tokens_before = self.journal.history.tokens();
        self.journal.record(Record::SetAside(masked)).await?;
        let tokens_after = self.journal.history.tokens();
        self.journal.record(Record::Activity(Activity::Masking { tokens_before, tokens_after })).await?;
        self.events.emit(EventKind::Masking { tokens_before, tokens_after });
        Ok(())
    }

    /// A summary that fails here is no reason to stop: the request may fit all the same.
    pub(super) async fn compact_if_full(&mut self) -> Result<(), Halt> {
        if self.is_full() {
            self.mask_old_output().await?;
        }
        if self.is_full()
            && !self.has_failed_to_compact
            && let Err(Unchanged::Failed(why)) = self.compact("", self.window(), true).await?
        {
            self.has_failed_to_compact = true;
            self.warn(format!("the conversation stays as it is, since no summary could be made: {why}"));
        }
        Ok(())
    }

    /// Compacts the conversation after the provider has refused a request as too long.
    pub(super) async fn recover_from_overflow(
        &mut self,
        error: &ProviderError,
        overflows: &mut u32,
    ) -> Result<(), Halt> {
        let stop = |advice: &str| Err(Halt::Failed(format!("{error} {advice}")));
        if self.parts.context.threshold(self.window()).is_none() {
            return stop("Set compactor.enabled to true, use /compact, or start a new session.");
        }
        *overflows += 1;
        if *overflows > MAX_FAILURES {
            return stop("Three summaries did not make it fit. Nothing is lost: resume with a larger model.");
        }

        let refused = self.journal.history.tokens().min(self.window());
        let window = (refused - refused / 10).max(SMALLEST_WINDOW);
        match self.compact("", window, false).await? {
            Ok(()) => {
                self.narrow_window(window);
                Ok(())
            }
            Err(Unchanged::NothingOlder) => {
                stop("There is nothing older to summarise: send less at once, or choose a preset with a larger window.")
            }
            Err(Unchanged::Failed(why)) => stop(&format!(
                "No summary could be made: {why} Nothing is lost: resume with a larger model, or set compactor.preset_id to one."
            )),
        }
    }

    /// `may_fit` is whether the model can still read the conversation whole.
    pub(super) async fn compact(
        &mut self,
        focus: &str,
        window: u64,
        may_fit: bool,
    ) -> Result<Result<(), Unchanged>, Halt> {
        let Some(older) = self.parts.context.older(&self.journal.history, window) else {
            return Ok(Err(Unchanged::NothingOlder));
        };

        let tokens_before = self.journal.history.tokens();
        self.events.emit(EventKind::CompactionStart {});
        let ended = self.summarise(SummaryPlan { older, window, focus, input_tokens: None }, may_fit).await;
        let tokens_after = self.journal.history.tokens();
        self.events.emit(EventKind::CompactionEnd { tokens_before, tokens_after });

        if matches!(ended, Ok(Ok(()))) {
            self.journal.record(Record::Activity(Activity::Compaction { tokens_before, tokens_after })).await?;
            let payload = || serde_json::json!({"tokens_before": tokens_before, "tokens_after": tokens_after});
            self.notify_hooks(HookEvent::Compact, payload).await;
        }
        Ok(ended?.map_err(Unchanged::Failed))
    }

    async fn summarise(&mut self, mut plan: SummaryPlan<'_>, may_fit: bool) -> Result<Result<(), String>, Halt> {
        let context = &self.parts.context;
        let (provider, window) = match context.summariser() {
            Some(summariser) => (summariser.clone(), summariser.window()),
            None => (self.provider(), plan.window),
        };
        let max_input = window - window / 4;
        let extends_conversation =
            may_fit && context.summariser().is_none() && self.journal.history.tokens() < window - window / 100;
        plan.input_tokens = if extends_conversation { None } else { Some(max_input) };

        let mut why = String::new();
        for _ in 0..MAX_FAILURES {
            let (epoch, messages) = context.request(&self.journal.history, &plan);
            let mut next_input = plan.input_tokens.unwrap_or(max_input);
            match self.ask_with_retries(&*provider, RequestKind::Other(&epoch, &messages), &[]).await? {
                Ok(answer) => {
                    self.record_spend(Spend::of(&*provider, &answer, Purpose::Compaction)).await?;
                    let is_whole = answer.stop == Stop::Done && Block::calls(&answer.blocks).next().is_none();
                    let summary = self.parts.redactor.redact(Block::text_of(&answer.blocks));
                    let compaction = context.compaction(&self.journal.history, &plan, &summary);
                    if is_whole && let Some(compaction) = compaction {
                        self.journal.record(Record::Compaction(compaction)).await?;
                        self.journal.start_epoch(self.parts, self.provider().identity()).await?;
                        self.journal.update_plan_mode(self.parts).await?;
                        return Ok(Ok(()));
                    }
                    why = format!("{} wrote none that could be used.", provider.preset_id());
                }
                Err(error) if error.fault == Fault::Overflow => {
                    next_input = next_input.min(messages.iter().map(|message| message.tokens()).sum()) / 2;
                    why = error.message;
                }
                Err(error) => return Ok(Err(error.message)),
            }
            plan.input_tokens = Some(next_input);
        }
        Ok(Err(why))
    }
}
