//! Evals: tasks that an agent does in a scratch workspace, and scores for what it did. It is handed
//! the function that runs an agent, and knows nothing of how one is built.

mod compare;
mod draft;
mod harness;
mod judge;
mod lenient;
mod mock;
mod programs;
mod record;
mod recorder;
mod report;
mod score;
mod scratch;
mod scripted_model;
mod statistics;
mod suite;
mod task;

pub use compare::Comparison;
pub use draft::{Draft, Verdict};
pub use harness::{Batch, Harness, Job};
pub use record::{Record, Trial};
pub use scripted_model::ModelSource;
pub use suite::Suite;
pub use task::{Split, Task};
