//! Learning from sessions: a reviewer proposes lessons, and the user turns them into memory or a skill.

mod apply;
mod cli;
mod lesson;
mod register;
mod review;
mod reviewer;
#[cfg(feature = "web")]
mod routes;
mod slash;
mod store;

use apply::{Choice, decide, revert};
use lesson::Lesson;
use review::{RequestTool, Requested, Review, Window};
use store::Lessons;
