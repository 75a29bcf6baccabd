//! Features.

pub mod cluster;
pub mod documents;
pub mod evals;
pub mod evolution;
pub mod schedules;
pub mod sitian;
pub mod slides;
pub mod subagents;
pub mod workflows;
