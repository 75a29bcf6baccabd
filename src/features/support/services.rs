//! What one feature offers to others. A feature that uses one of these works without it, so either can be removed.

use linkme::distributed_slice;

use crate::config::Config;
use crate::kernel::Outcome;

#[distributed_slice]
pub static DAILY_BUDGETS: [DailyBudget];

/// A cap on what all unattended work may spend in a day.
pub struct DailyBudget {
    pub is_spent: fn(&Config) -> bool,
    pub charge: fn(&Config, &Outcome),
}

/// Each function gives the lessons that the user has accepted, oldest first.
#[distributed_slice]
pub static ACCEPTED_LESSONS: [fn(&Config) -> Result<Vec<AcceptedLesson>, String>];

pub struct AcceptedLesson {
    pub content: String,
    /// The project in which the lesson was learnt.
    pub workspace: Option<String>,
}
