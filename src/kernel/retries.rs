//! How long to wait before a failed request is sent again, and when to give up.

use std::time::{Duration, Instant};

use crate::system::backoff::Backoff;

const SHORTEST_BACKOFF: Duration = Duration::from_millis(1);
const LONGEST_BACKOFF: Duration = Duration::from_secs(30);

#[derive(Clone, Copy)]
pub struct RetryPolicy {
    /// No retry is begun once the first failure is this long ago.
    pub budget: Option<Duration>,
    pub max_retries: Option<u32>,
    pub backoff: Duration,
}

impl RetryPolicy {
    /// Limits the retries to three by default. It suits a model that has a fallback, or an optional request.
    pub fn with_few_retries(self) -> Self {
        Self { max_retries: self.max_retries.or(Some(3)), ..self }
    }

    fn waits(self) -> Backoff {
        let first = self.backoff.max(SHORTEST_BACKOFF);
        Backoff { first, longest: LONGEST_BACKOFF.max(first) }
    }

    /// The most retries that it allows: as many as it takes for their waits to fill the budget.
    pub fn most_retries(self) -> u32 {
        let max_retries = self.max_retries.unwrap_or(u32::MAX);
        let Some(mut time_left) = self.budget else { return max_retries };

        let mut retries = 0;
        while !time_left.is_zero() && retries < max_retries {
            retries += 1;
            time_left = time_left.saturating_sub(self.waits().wait(retries));
        }
        retries
    }
}

/// The retries of one request.
pub struct Retries {
    pub policy: RetryPolicy,
    pub count: u32,
    first_failure: Option<Instant>,
}

impl Retries {
    pub fn new(policy: RetryPolicy) -> Self {
        Self { policy, count: 0, first_failure: None }
    }

    /// Takes a failure, and gives the wait before the next attempt, if there is to be one.
    pub fn after_failure(&mut self, retry_after: Option<Duration>) -> Option<Duration> {
        let spent = self.first_failure.get_or_insert_with(Instant::now).elapsed();
        let left = self.policy.budget.map_or(Duration::MAX, |budget| budget.saturating_sub(spent));
        if self.count >= self.policy.most_retries() || (left.is_zero() && self.count > 0) {
            return None;
        }
        self.count += 1;
        let backoff = self.policy.waits().wait_with_jitter(self.count);
        Some(backoff.min(left).max(retry_after.unwrap_or_default()))
    }

    /// A sentence for the person, once there is no further attempt.
    pub fn giving_up(&self, how_to_continue: &str) -> String {
        let setting = if self.policy.max_retries == Some(self.count) { "max_retries" } else { "budget_seconds" };
        format!(
            "Gave up after {} retries; {} to try again, or raise retry.{setting}.",
            self.count,
            how_to_continue.to_lowercase()
        )
    }
}
