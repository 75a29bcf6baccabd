//! Lets a team member use a model that the team's server shares. The conversation goes to that server over a Unix
//! socket, in kongming's own format.

use std::sync::Arc;

use reqwest::Response;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::wire::OnDelta;
use crate::config::{Effort, Model, Relay};
use crate::kernel::{Answer, Delta, Epoch, Fault, Message, ProviderError, Request, SessionId};
use crate::system::net::root_cause;

#[derive(Serialize, Deserialize)]
pub struct RelayRequest {
    pub preset_id: String,
    /// The member's own key. Without one, the team pays.
    pub key: Option<String>,
    pub call: Call,
}

#[derive(Serialize, Deserialize)]
pub enum Call {
    Chat { effort: Option<Effort>, session_id: SessionId, epoch: Arc<Epoch>, messages: Vec<Arc<Message>> },
    Service { path: String, body: Value },
}

/// One line of the server's answer. `Answer`, `Served` and `Failed` each end it.
#[derive(Serialize, Deserialize)]
pub enum RelayMessage {
    Text(String),
    Reasoning(String),
    Reset,
    Answer(Answer),
    Served(Value),
    Failed(ProviderError),
}

pub(super) async fn answer(
    relay: &Relay,
    model: &Model,
    Request { session_id, epoch, messages }: Request<'_>,
    on_delta: OnDelta<'_>,
) -> Result<Answer, ProviderError> {
    let call = Call::Chat {
        effort: model.effort,
        session_id: session_id.clone(),
        epoch: epoch.clone(),
        messages: messages.to_vec(),
    };
    let relay_request = RelayRequest { preset_id: model.preset.id.clone(), key: model.key.clone(), call };
    let mut response = RelayResponse::request(relay, relay_request).await?;
    loop {
        match response.next().await? {
            RelayMessage::Text(text) => on_delta(Delta::Text(&text)),
            RelayMessage::Reasoning(text) => on_delta(Delta::Reasoning(&text)),
            RelayMessage::Answer(answer) => return Ok(answer),
            _ => on_delta(Delta::Reset),
        }
    }
}

pub(super) async fn call_service(
    relay: &Relay,
    preset_id: &str,
    path: &str,
    body: Value,
) -> Result<Value, ProviderError> {
    let relay_request = RelayRequest {
        preset_id: preset_id.to_owned(),
        key: None,
        call: Call::Service { path: path.to_owned(), body },
    };
    match RelayResponse::request(relay, relay_request).await?.next().await? {
        RelayMessage::Served(answer) => Ok(answer),
        _ => Err(connection_lost("it answered another question")),
    }
}

/// The server's answer, which has one JSON message on each line.
struct RelayResponse {
    response: Response,
    unread: Vec<u8>,
}

impl RelayResponse {
    async fn request(relay: &Relay, relay_request: RelayRequest) -> Result<Self, ProviderError> {
        let body = serde_json::to_vec(&relay_request).map_err(connection_lost)?;
        let send = async {
            let request = crate::system::net::over_socket(relay.socket())?.post("http://relay/");
            request.header("content-type", "application/json").body(body).send().await
        };
        let response = send.await.map_err(|error| connection_lost(root_cause(&error)))?;
        if !response.status().is_success() {
            let why = format!("the team's server refused the request: HTTP {}. Try /compact.", response.status());
            return Err(ProviderError::new(Fault::Fatal, why));
        }
        Ok(Self { response, unread: Vec::new() })
    }

    async fn next(&mut self) -> Result<RelayMessage, ProviderError> {
        loop {
            if let Some(end) = memchr::memchr(b'\n', &self.unread) {
                let message = serde_json::from_slice(self.unread.drain(..=end).as_slice()).map_err(connection_lost)?;
                return match message {
                    RelayMessage::Failed(error) => Err(error),
                    message => Ok(message),
                };
            }
            let chunk = self.response.chunk().await.map_err(|error| connection_lost(root_cause(&error)))?;
            self.unread.extend(chunk.ok_or_else(|| connection_lost("it hung up"))?);
        }
    }
}

fn connection_lost(cause: impl std::fmt::Display) -> ProviderError {
    ProviderError::transient(format!("lost the team's server: {cause}."))
}
