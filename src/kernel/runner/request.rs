//! Gets one answer from a model. On a failure it retries, waits for quota, compacts, or switches to a fallback.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::refusals::RefusalSearch;
use super::{Halt, Run};
use crate::kernel::{
    Answer, Block, Delta, Epoch, EventKind, Fault, Message, Provider, ProviderError, Purpose, Request, Retries,
    SetAside, Spend, Stop,
};
use crate::system::process::{local_time, now_ms};

/// A provider that asks for a longer wait has run out of quota.
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(600);
/// If the provider does not say when its quota resets, the wait is this many times `retry.retry_backoff`.
const QUOTA_BACKOFFS: u32 = 300;
const CLOCK_INTERVAL: Duration = Duration::from_secs(30);

/// What the model is asked.
#[derive(Clone, Copy)]
pub enum RequestKind<'a> {
    Conversation,
    /// A side question, which is sent after the conversation and never stored.
    Aside(&'a Arc<Message>),
    /// A request of its own, such as one for a summary. Its answer is not shown to the user.
    Other(&'a Arc<Epoch>, &'a [Arc<Message>]),
}

impl Run<'_> {
    pub(super) async fn ask_model(&mut self, kind: RequestKind<'_>) -> Result<Answer, Halt> {
        let mut overflows = 0;
        let mut has_restarted_epoch = false;
        let mut search = RefusalSearch::default();
        self.compact_if_full().await?;

        loop {
            let provider = self.provider();
            let error = match self.ask_with_retries(&*provider, kind, &search.left_out).await? {
                Ok(answer) => match self.reason_to_reject(&answer, &search) {
                    None => {
                        self.keep_left_out(search).await?;
                        return Ok(answer);
                    }
                    Some(error) => {
                        self.events.emit(EventKind::ContentReset {});
                        self.record_spend(Spend::of(&*provider, &answer, Purpose::Chat)).await?;
                        error
                    }
                },
                Err(error) => error,
            };

            match error.fault {
                Fault::Overflow => self.recover_from_overflow(&error, &mut overflows).await?,
                // A new epoch drops the sealed reasoning that the provider no longer accepts.
                Fault::Stale if !has_restarted_epoch => {
                    has_restarted_epoch = true;
                    self.journal.start_epoch(self.parts, provider.identity()).await?
                }
                Fault::FilteredRequest | Fault::FilteredAnswer | Fault::Picture => {
                    self.leave_out_more(&mut search, error).await?
                }
                Fault::Fatal | Fault::Stale => return Err(Halt::Failed(error.message)),
                _ => self.fall_back(error).await?,
            }
        }
    }

    /// Why an answer that has arrived cannot be used.
    fn reason_to_reject(&mut self, answer: &Answer, search: &RefusalSearch) -> Option<ProviderError> {
        if answer.stop == Stop::Filtered {
            return Some(ProviderError::new(
                Fault::FilteredAnswer,
                "the provider's content filter stopped the answer.",
            ));
        }

        // The token count can be compared with the history only if all of that was sent and the answer ran to its end.
        if !search.left_out.is_empty() || answer.stop == Stop::Repeating {
            return None;
        }
        let truncation = self.detect_truncation(answer.usage.input_tokens)?;
        self.warn(format!("{truncation} Its answer was thrown away"));
        Some(truncation)
    }

    fn next_fallback(&self) -> usize {
        self.models.fallback.map_or(0, |(index, _)| index + 1)
    }

    async fn fall_back(&mut self, error: ProviderError) -> Result<(), Halt> {
        let next = self.next_fallback();
        let Some(fallback) = self.parts.fallbacks.get(next) else {
            self.outcome.is_transient =
                matches!(error.fault, Fault::Transient { .. } | Fault::Unreachable | Fault::Quota { .. });
            return Err(Halt::Failed(error.message));
        };
        let reason = self.parts.redactor.redact(error.message);
        self.warn(format!("switching to the fallback {}: {reason}", fallback.preset_id()));
        self.models.fallback = Some((next, Instant::now()));
        self.open_epoch().await?;
        self.compact_if_full().await
    }

    /// Asks one model until it answers, or until asking again is no use.
    pub(super) async fn ask_with_retries(
        &mut self,
        provider: &dyn Provider,
        kind: RequestKind<'_>,
        left_out: &[SetAside],
    ) -> Result<Result<Answer, ProviderError>, Halt> {
        let policy = self.parts.limits.retry;
        let mut quota_wait_left = self.parts.limits.wait_for_quota;
        let has_fallback = self.next_fallback() < self.parts.fallbacks.len();
        let mut retries = Retries::new(if has_fallback { policy.with_few_retries() } else { policy });

        loop {
            self.check_budget()?;
            self.wait_for_cheap_hours(provider).await?;
            let mut streamed = String::new();
            let mut error = match self.attempt(provider, kind, left_out, &mut streamed).await {
                Some(Ok(answer)) => return Ok(Ok(answer)),
                Some(Err(error)) => error,
                None => return Err(self.keep_interrupted(streamed, kind).await),
            };

            if !streamed.is_empty() {
                self.events.emit(EventKind::ContentReset {});
            }
            error.message = self.parts.redactor.redact(error.message);
            let delay = match self.delay_after(&error, &mut retries, &mut quota_wait_left) {
                Ok(delay) => delay,
                Err(advice) => return Ok(Err(ProviderError::new(error.fault, error.message + &advice))),
            };
            provider.hold(delay);
            self.cancel.run_until_cancelled(tokio::time::sleep(delay)).await.ok_or(Halt::Cancelled)?;
        }
    }

    /// `None` if the run is interrupted.
    async fn attempt(
        &self,
        provider: &dyn Provider,
        kind: RequestKind<'_>,
        left_out: &[SetAside],
        streamed: &mut String,
    ) -> Option<Result<Answer, ProviderError>> {
        let history = &self.journal.history;
        let extended;
        let (epoch, messages) = match kind {
            RequestKind::Conversation if left_out.is_empty() => (history.epoch(), history.messages()),
            RequestKind::Conversation => {
                extended = history.without(left_out);
                (history.epoch(), &extended[..])
            }
            RequestKind::Aside(question) => {
                extended = [history.without(left_out), vec![question.clone()]].concat();
                (history.epoch(), &extended[..])
            }
            RequestKind::Other(epoch, messages) => (epoch, messages),
        };

        let redact = |text: &str| self.parts.redactor.redact(text.to_owned());
        let mut on_delta = |delta: Delta<'_>| {
            if matches!(kind, RequestKind::Other(..)) {
                return;
            }
            let event = match delta {
                Delta::Text(text) => {
                    streamed.push_str(text);
                    EventKind::ContentDelta { text: redact(text) }
                }
                Delta::Reasoning(text) => EventKind::ReasoningDelta { text: redact(text) },
                Delta::Reset => {
                    streamed.clear();
                    EventKind::ContentReset {}
                }
            };
            self.events.emit(event);
        };

        let request = Request { session_id: self.journal.session.id(), epoch, messages };
        self.cancel.run_until_cancelled(provider.answer(request, &mut on_delta)).await
    }

    /// Stores the text that was streamed before an interrupt. The user has read it, so the model should remember it.
    async fn keep_interrupted(&mut self, streamed: String, kind: RequestKind<'_>) -> Halt {
        if streamed.trim().is_empty() || !matches!(kind, RequestKind::Conversation) {
            return Halt::Cancelled;
        }
        self.outcome.text = self.parts.redactor.redact(streamed);
        let message = Message::Assistant { blocks: vec![Block::text(&self.outcome.text)] };
        match self.journal.message(message).await {
            Ok(()) => Halt::Cancelled,
            Err(error) => error.into(),
        }
    }

    /// Returns the wait before the next attempt, and reports it. An `Err` means no retry, and is advice for the user.
    fn delay_after(
        &self,
        error: &ProviderError,
        retries: &mut Retries,
        quota_wait_left: &mut Duration,
    ) -> Result<Duration, String> {
        let retry_after = match error.fault {
            Fault::Quota { resets_in } => return self.wait_for_quota(error, resets_in, quota_wait_left),
            Fault::Transient { retry_after: Some(wait) } if wait > LONGEST_RETRY_AFTER => {
                return self.wait_for_quota(error, Some(wait), quota_wait_left);
            }
            Fault::Transient { retry_after } => retry_after,
            _ => return Err(String::new()),
        };

        let Some(delay) = retries.after_failure(retry_after) else {
            return Err(format!(" {}", retries.giving_up(self.parts.audience.how_to_continue())));
        };
        self.events.emit(EventKind::Retry {
            attempt: retries.count,
            max_retries: retries.policy.most_retries(),
            delay_ms: delay.as_millis() as u64,
            reason: error.message.clone(),
        });
        Ok(delay)
    }

    fn wait_for_quota(
        &self,
        error: &ProviderError,
        resets_in: Option<Duration>,
        quota_wait_left: &mut Duration,
    ) -> Result<Duration, String> {
        let poll = self.parts.limits.retry.backoff.saturating_mul(QUOTA_BACKOFFS);
        let wait = resets_in.unwrap_or(poll).max(Duration::from_millis(100));
        let when = local_time(now_ms().saturating_add(wait.as_millis() as u64));
        if wait > *quota_wait_left {
            let minutes = wait.as_secs().div_ceil(60);
            let asked = format!(" The provider asks to wait {} h {} min, until {when}.", minutes / 60, minutes % 60);
            let asked = if resets_in.is_some() { &asked } else { "" };
            return Err(format!(
                "{asked} {} later, or raise retry.wait_for_quota to have it wait.",
                self.parts.audience.how_to_continue()
            ));
        }
        *quota_wait_left -= wait;
        self.warn(format!("{error} Waiting for the quota; the next try is at {when}"));
        Ok(wait)
    }

    async fn wait_for_cheap_hours(&self, provider: &dyn Provider) -> Result<(), Halt> {
        let off_peak = provider.pricing().and_then(|pricing| pricing.off_peak.as_ref());
        let Some(off_peak) = off_peak.filter(|_| self.parts.limits.waits_for_cheap_hours) else { return Ok(()) };
        let cheap_from = off_peak.next_cheap(now_ms());
        if cheap_from > now_ms() {
            self.warn(format!(
                "waiting until {}, when the cheap hours of {} begin",
                local_time(cheap_from),
                provider.preset_id()
            ));
        }
        // A timer stands still while the machine sleeps, so the clock is read again at intervals.
        let wait_at = |now: u64| off_peak.next_cheap(now) - now;
        while let wait @ 1.. = wait_at(now_ms()) {
            let wait = Duration::from_millis(wait).min(CLOCK_INTERVAL);
            self.cancel.run_until_cancelled(tokio::time::sleep(wait)).await.ok_or(Halt::Cancelled)?;
        }
        Ok(())
    }

    /// A call's cost is known only afterwards, so the last one may pass the limit.
    fn check_budget(&self) -> Result<(), Halt> {
        let Some(limit) = self.parts.limits.max_cost else { return Ok(()) };
        let tally = self.spending.total();
        let spent: f64 = tally.costs.values().sum();
        if spent >= limit {
            return Err(Halt::Limit(format!(
                "stopped at the cost limit of {limit}, having spent {}. {} to go on, or raise --max-cost.",
                tally.money(),
                self.parts.audience.how_to_continue()
            )));
        }
        self.provider().limit_cost(limit - spent);
        Ok(())
    }
}
