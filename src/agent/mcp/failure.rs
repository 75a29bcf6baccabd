//! Why a connection or a request failed, in the kinds that callers handle differently.

use rmcp::service::{ClientInitializeError, ServiceError};

use crate::system::net::{self, root_cause};
use crate::system::text::headline;

#[derive(Debug)]
pub enum Failure {
    /// The server wants a login, or one with more scopes. This holds its `WWW-Authenticate` header.
    Login(Option<String>),
    /// Trying again cannot help.
    Final(String),
    /// The server answered `initialize` with an error, as one of the revision 2026-07-28 does.
    Handshake(String),
    Other(String),
}

impl Failure {
    pub fn explain(&self, id: &str) -> String {
        match self {
            Self::Login(challenge) => {
                let option = challenge.as_deref().and_then(scope_option).unwrap_or_default();
                format!("it needs a login: run `kongming mcp login {id}{option}`, or check its headers")
            }
            Self::Final(why) | Self::Handshake(why) | Self::Other(why) => headline(why, 1000),
        }
    }
}

/// The `--scope` option that asks for the scope which the challenge says is missing.
fn scope_option(challenge: &str) -> Option<String> {
    if !challenge.contains("insufficient_scope") {
        return None;
    }
    let (_, rest) = challenge.split_once("scope=\"")?;
    let scope = shlex::try_quote(rest.split('"').next()?).ok()?;
    Some(format!(" --scope {scope}"))
}

impl From<ServiceError> for Failure {
    fn from(error: ServiceError) -> Self {
        match error {
            _ if error.auth_challenge().is_some() || error.is_authorization_required() => {
                Self::Login(error.auth_challenge().map(str::to_owned))
            }
            ServiceError::McpError(error) => Self::Other(error.message.into_owned()),
            ServiceError::Timeout { timeout } => {
                Self::Other(format!("it was silent for {} s (call_timeout_ms)", timeout.as_secs_f64()))
            }
            ServiceError::TransportClosed => Self::Other("the connection broke, so the outcome is unknown".to_owned()),
            error => Self::Other(root_cause(&error)),
        }
    }
}

impl From<ClientInitializeError> for Failure {
    fn from(error: ClientInitializeError) -> Self {
        match &error {
            _ if error.auth_challenge().is_some() || error.is_authorization_required() => {
                Self::Login(error.auth_challenge().map(str::to_owned))
            }
            ClientInitializeError::TransportError { error, .. } => Self::Other(net::explain(&*error.error)),
            ClientInitializeError::JsonRpcError(error) => Self::Handshake(error.message.to_string()),
            error => Self::Other(root_cause(error)),
        }
    }
}
