//! Learning from sessions: a reviewer proposes lessons, and the user turns them into memory or a skill.

mod apply;
mod cli;
mod lesson;
mod register;
mod request_tool;
mod review;
mod reviewer;
#[cfg(feature = "web")]
mod routes;
mod slash;
mod store;
mod window;

use apply::{Choice, decide, revert};
use lesson::Lesson;
use request_tool::{RequestTool, RequestedFocus};
use review::Review;
use store::LessonStore;
use window::Window;
