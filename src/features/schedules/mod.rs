//! Scheduled tasks, which run unattended: their times, their files and the daemon that starts them.

mod agent_run;
mod budget;
mod claim;
mod cli;
mod confine;
mod daemon;
mod delivery;
mod draft;
mod error;
mod execution;
#[cfg(fuzzing)]
pub mod fuzz;
mod inbox;
mod length;
mod operations;
mod outbox;
mod register;
#[cfg(feature = "web")]
mod routes;
mod runs;
mod slash;
mod spoken;
mod store;
mod task;
mod tool;
mod wakeup;
mod when;

pub use budget::Budget;
pub use draft::Draft;
use error::Result;
pub use length::seconds;
pub use operations::{Answer, Change, Schedules};
pub use task::{Misfire, Overlap, Trust};
pub use tool::ScheduleTool;
