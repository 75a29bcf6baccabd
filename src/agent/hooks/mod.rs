//! Runs hooks: the actions that the user has set up for events in an agent's work.

mod action;
mod agent;
mod claude;
mod command;
mod context;
mod dispatcher;
mod event_data;
mod http;
mod state;

pub use dispatcher::Dispatcher;
pub use state::HookState;
