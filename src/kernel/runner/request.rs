//! Gets one answer, whatever it takes: a retry, a wait for quota, a summary, another model.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::refusals::Search;
use super::{Halt, Parts, Retries, Run};
use crate::kernel::{
    Answer, Block, Delta, Epoch, EventKind, Fault, Message, Provider, ProviderError, Purpose, Request, SetAside, Spend,
    Stop,
};
use crate::system::process::{local_time, now_ms};

/// A provider that asks for a longer wait has run out of quota.
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(600);
/// A quota that names no time is tried again after this many times `retry.retry_backoff`.
const QUOTA_BACKOFFS: u32 = 300;
/// Runs that start within this time of a switch stay with the fallback.
const FALLBACK_LASTS: Duration = Duration::from_secs(600);

/// What earlier runs found out about the models.
#[derive(Default)]
pub struct Learned {
    /// Windows that proved smaller than declared, by preset.
    pub windows: HashMap<String, u64>,
    /// The fallback in use, and since when.
    pub fallback: Option<(usize, Instant)>,
}

impl Learned {
    pub fn provider<'p>(&self, parts: &'p Parts) -> &'p Arc<dyn Provider> {
        self.fallback.and_then(|(index, _)| parts.fallbacks.get(index)).unwrap_or(&parts.provider)
    }

    pub fn window(&self, parts: &Parts) -> u64 {
        let provider = self.provider(parts);
        self.windows.get(provider.preset_id()).copied().unwrap_or(provider.window())
    }

    /// Gives the first choice another try once a fallback has stood in for long enough.
    pub fn expire_fallback(&mut self) {
        self.fallback.take_if(|(_, since)| since.elapsed() > FALLBACK_LASTS);
    }
}

/// What the model is asked.
#[derive(Clone, Copy)]
pub enum Subject<'a> {
    Conversation,
    /// Follows the conversation, and is never stored.
    Aside(&'a Arc<Message>),
    /// Its answer is not shown.
    Other(&'a Arc<Epoch>, &'a [Arc<Message>]),
}

impl Run<'_> {
    pub(super) fn provider(&self) -> Arc<dyn Provider> {
        self.learned.provider(self.parts).clone()
    }

    pub(super) async fn ask_model(&mut self, subject: Subject<'_>) -> Result<Answer, Halt> {
        let (mut overflows, mut has_unsealed) = (0, false);
        let mut search = Search::default();
        self.make_room().await?;
        loop {
            let provider = self.provider();
            let error = match self.ask_with_retries(&*provider, subject, &search.left_out).await? {
                Ok(answer) => match self.fault_of(&answer, &search) {
                    None => return self.keep_left_out(search).await.map(|()| answer),
                    Some(error) => {
                        self.events.emit(EventKind::ContentReset {});
                        self.count(Spend::of(&*provider, &answer, Purpose::Chat)).await?;
                        error
                    }
                },
                Err(error) => error,
            };
            match error.fault {
                Fault::Overflow => self.recover(&error, &mut overflows).await?,
                // A new epoch leaves sealed reasoning behind.
                Fault::Stale if !std::mem::replace(&mut has_unsealed, true) => {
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
    fn fault_of(&mut self, answer: &Answer, search: &Search) -> Option<ProviderError> {
        if answer.stop == Stop::Filtered {
            return Some(ProviderError::new(
                Fault::FilteredAnswer,
                "the provider's content filter stopped the answer.",
            ));
        }
        let is_as_stored = search.left_out.is_empty() && answer.stop != Stop::Repeating;
        let cut = self.watch_for_cuts(Some(answer.usage.input_tokens).filter(|_| is_as_stored)?)?;
        self.warn(Some(format!("{cut} Its answer was thrown away")));
        Some(cut)
    }

    fn next_fallback(&self) -> usize {
        self.learned.fallback.map_or(0, |(index, _)| index + 1)
    }

    async fn fall_back(&mut self, error: ProviderError) -> Result<(), Halt> {
        let next = self.next_fallback();
        let Some(fallback) = self.parts.fallbacks.get(next) else { return Err(Halt::Failed(error.message)) };
        let reason = self.parts.redactor.redact(error.message);
        self.warn(Some(format!("switching to the fallback {}: {reason}", fallback.preset_id())));
        self.learned.fallback = Some((next, Instant::now()));
        self.open_epoch().await?;
        self.make_room().await
    }

    /// Asks one model until it answers, or until asking again is no use.
    pub(super) async fn ask_with_retries(
        &mut self,
        provider: &dyn Provider,
        subject: Subject<'_>,
        left_out: &[SetAside],
    ) -> Result<Result<Answer, ProviderError>, Halt> {
        let (policy, mut patience) = (self.parts.limits.retry, self.parts.limits.wait_for_quota);
        let has_fallback = self.next_fallback() < self.parts.fallbacks.len();
        let mut retries = Retries::new(if has_fallback { policy.impatient() } else { policy });
        loop {
            self.check_budget()?;
            let mut said = String::new();
            let mut error = match self.attempt(provider, subject, left_out, &mut said).await {
                Some(Ok(answer)) => return Ok(Ok(answer)),
                Some(Err(error)) => error,
                None => return Err(self.keep_interrupted(said, subject).await),
            };
            if !said.is_empty() {
                self.events.emit(EventKind::ContentReset {});
            }
            error.message = self.parts.redactor.redact(error.message);
            let delay = match self.delay_after(&error, &mut retries, &mut patience) {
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
        subject: Subject<'_>,
        left_out: &[SetAside],
        said: &mut String,
    ) -> Option<Result<Answer, ProviderError>> {
        let history = &self.journal.history;
        let extended;
        let (epoch, messages) = match subject {
            Subject::Conversation if left_out.is_empty() => (history.epoch(), history.messages()),
            Subject::Conversation => {
                extended = history.without(left_out);
                (history.epoch(), &extended[..])
            }
            Subject::Aside(question) => {
                extended = [history.without(left_out), vec![question.clone()]].concat();
                (history.epoch(), &extended[..])
            }
            Subject::Other(epoch, messages) => (epoch, messages),
        };
        let redact = |text: &str| self.parts.redactor.redact(text.to_owned());
        let mut on_delta = |delta: Delta<'_>| {
            self.events.emit(match delta {
                _ if matches!(subject, Subject::Other(..)) => return,
                Delta::Text(text) => {
                    said.push_str(text);
                    EventKind::ContentDelta { text: redact(text) }
                }
                Delta::Reasoning(text) => EventKind::ReasoningDelta { text: redact(text) },
                Delta::Reset => {
                    said.clear();
                    EventKind::ContentReset {}
                }
            });
        };
        let request = Request { session_id: self.journal.session.id(), epoch, messages };
        self.cancel.run_until_cancelled(provider.answer(request, &mut on_delta)).await
    }

    /// The person has read these words, so the model should remember them.
    async fn keep_interrupted(&mut self, said: String, subject: Subject<'_>) -> Halt {
        if said.trim().is_empty() || !matches!(subject, Subject::Conversation) {
            return Halt::Cancelled;
        }
        self.outcome.text = self.parts.redactor.redact(said);
        let kept = self.journal.message(Message::Assistant { blocks: vec![Block::text(&self.outcome.text)] }).await;
        kept.map_or_else(Halt::from, |()| Halt::Cancelled)
    }

    /// Announces the wait before the next attempt. An `Err` is what to add to the error instead.
    fn delay_after(
        &self,
        error: &ProviderError,
        retries: &mut Retries,
        patience: &mut Duration,
    ) -> Result<Duration, String> {
        let retry_after = match error.fault {
            Fault::Quota { resets_in } => return self.wait_for_quota(error, resets_in, patience),
            Fault::Transient { retry_after: Some(wait) } if wait > LONGEST_RETRY_AFTER => {
                return self.wait_for_quota(error, Some(wait), patience);
            }
            Fault::Transient { retry_after } => retry_after,
            _ => return Err(String::new()),
        };
        let delay = retries
            .after_failure(retry_after)
            .ok_or_else(|| format!(" {}", retries.giving_up(self.parts.audience.how_to_continue())))?;
        let (attempt, max_retries, reason) = (retries.count, retries.policy.most_retries(), error.message.clone());
        self.events.emit(EventKind::Retry { attempt, max_retries, delay_ms: delay.as_millis() as u64, reason });
        Ok(delay)
    }

    fn wait_for_quota(
        &self,
        error: &ProviderError,
        resets_in: Option<Duration>,
        patience: &mut Duration,
    ) -> Result<Duration, String> {
        let poll = self.parts.limits.retry.backoff.saturating_mul(QUOTA_BACKOFFS);
        let wait = resets_in.unwrap_or(poll).max(Duration::from_millis(100));
        let when = local_time(now_ms().saturating_add(wait.as_millis() as u64));
        if wait > *patience {
            let minutes = wait.as_secs().div_ceil(60);
            let asked = format!(" The provider asks to wait {} h {} min, until {when}.", minutes / 60, minutes % 60);
            let asked = if resets_in.is_some() { &asked } else { "" };
            return Err(format!(
                "{asked} {} later, or raise retry.wait_for_quota to have it wait.",
                self.parts.audience.how_to_continue()
            ));
        }
        *patience -= wait;
        self.warn(Some(format!("{error} Waiting for the quota; the next try is at {when}")));
        Ok(wait)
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
