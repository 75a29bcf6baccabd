//! The protocol crate's types, as this host uses them.

use agent_client_protocol::{Client, Error};
use serde::de::DeserializeOwned;
use serde_json::Value;

pub type Editor = agent_client_protocol::v1::ConnectionTo<Client>;

/// Editors show the message, and seldom the data.
pub fn failure(why: impl std::fmt::Display) -> Error {
    let mut error = Error::internal_error();
    error.message = format!("{why:#}");
    error
}

/// One of the protocol's messages, from the JSON that it is on the wire.
pub fn typed<T: DeserializeOwned>(message: Value) -> Result<T, Error> {
    serde_json::from_value(message).map_err(failure)
}
