//! The MCP client. Each server has a background task that keeps it connected, so a slow one never delays the prompt.

mod catalogue;
mod connection;
mod content;
mod discovery;
mod failure;
mod form;
mod grant;
mod hub;
mod launch;
mod oauth;
mod request;
mod server;
mod supervisor;
mod tool;

pub use connection::Connection;
pub use discovery::PREFIX;
pub use failure::Failure;
pub use form::Respondent;
pub use hub::Hub;
pub use launch::Launch;
pub use oauth::{log_in, log_out};
pub use request::Caller;
pub use server::{Server, State};
