//! Evals: tasks that an agent does in a scratch workspace, and scores for what it did.
//! `skill_evolution` uses them to improve a skill.

mod agent_run;
mod aids;
mod cli;
mod compare;
mod draft;
mod harness;
mod judge;
mod lenient;
mod mock;
mod programs;
mod record;
mod recorder;
mod register;
mod report;
mod score;
mod scratch;
mod scripted_model;
mod skill_evolution;
mod statistics;
mod suite;
mod task;

pub use aids::{Aid, AidReport};
pub use compare::Comparison;
pub use draft::{Draft, Verdict};
pub use harness::{Batch, Harness};
pub use record::{Record, Trial};
pub use scripted_model::ModelSource;
pub use suite::Suite;
pub use task::{Split, Task};
