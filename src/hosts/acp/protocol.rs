//! The protocol crate's types, as this host uses them.

use agent_client_protocol::{Client, Error};
use serde::de::DeserializeOwned;
use serde_json::Value;

pub type Editor = agent_client_protocol::v1::ConnectionTo<Client>;

/// Puts the cause in the error's message, because editors seldom show its data.
pub fn failure(why: impl std::fmt::Display) -> Error {
    let mut error = Error::internal_error();
    error.message = format!("{why:#}");
    error
}

/// Builds one of the protocol's messages from its JSON form.
pub fn typed<T: DeserializeOwned>(message: Value) -> Result<T, Error> {
    serde_json::from_value(message).map_err(failure)
}
