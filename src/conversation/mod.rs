//! A conversation between a user and an agent. A [`Conversation`] owns the session, the choices, the lines that wait
//! and the slash commands. A host sends it [`Op`]s and draws its [`Event`]s, so what works in one host works in all.
//! Nothing here knows a terminal, HTTP or any one feature.

pub mod commands;
mod driver;
mod event;
mod handle;
mod line;
mod line_runner;
pub mod mentions;
mod op;
mod options;
mod planning;
pub mod questions;
mod queue;
pub mod replay;
mod shared;
mod state;
pub mod threads;

pub use commands::is_built_in_command;
pub use driver::open;
pub use event::{Event, Item, Menu, Output};
pub use handle::{Conversation, Listener};
pub use line::{Line, first_word, is_in_name};
pub use op::{Author, Ended, Input, Op, Unavailable};
pub use options::HostTraits;
pub use state::State;
