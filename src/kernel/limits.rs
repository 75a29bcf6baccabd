//! The limits on a run's turns, checks, waits and cost.

use std::time::Duration;

use super::RetryPolicy;

#[derive(Clone, Copy)]
pub struct Limits {
    pub max_turns: u32,
    pub max_checks: u32,
    pub retry: RetryPolicy,
    pub wait_for_quota: Duration,
    pub max_cost: Option<f64>,
    pub waits_for_cheap_hours: bool,
}
