//! Tasks that run while nobody is there: their times, their files and the daemon that starts them.
//! It does not know how an agent is built; the daemon is given a function for that.

mod budget;
mod claim;
mod daemon;
mod delivery;
mod execution;
#[cfg(fuzzing)]
pub mod fuzz;
mod inbox;
mod limits;
mod operations;
mod runs;
mod store;
mod task;
mod tool;
mod unit;
mod wakeup;
mod when;

pub use budget::Budget;
pub use daemon::serve;
pub use execution::{ScheduledRun, Worker};
pub use inbox::greeting;
pub use limits::Limits;
pub use operations::{Answer, Change, Draft, Schedules};
pub use task::{Misfire, Overlap, Trust};
pub use tool::ScheduleTool;
pub use unit::install;
pub use when::seconds;

type Result<T, E = crate::config::ConfigError> = std::result::Result<T, E>;
