//! Runs as jobs: a queue in SQLite for one process, one in JetStream for many, and a board for their questions.
//! It does not know what a job asks for, or how an agent is built.

mod board;
mod copy;
mod dispatch;
mod progress;
mod queue;
mod report;
mod worker;
mod workspace;

pub use board::{Board, Posted};
pub use dispatch::{Dispatch, has_worker, reach};
pub use progress::Progress;
pub use queue::{Job, Queue};
pub use report::LANES;
pub use worker::{Assignment, serve};
pub use workspace::Workspace;
