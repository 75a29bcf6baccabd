//! A team member's side of a lent model: the conversation goes to the server over a Unix socket, in our own form.

use std::sync::Arc;

use reqwest::Response;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::OnDelta;
use crate::config::{Effort, Model, Relay};
use crate::kernel::{Answer, Delta, Epoch, Fault, Message, ProviderError, Request, SessionId};
use crate::system::net::root_cause;

#[derive(Serialize, Deserialize)]
pub struct RelayRequest {
    pub preset_id: String,
    pub call: Call,
}

#[derive(Serialize, Deserialize)]
pub enum Call {
    Chat { effort: Option<Effort>, session_id: SessionId, epoch: Arc<Epoch>, messages: Vec<Arc<Message>> },
    Service { path: String, body: Value },
}

/// One line of the server's answer. Any but the first three is the last.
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
    let (session_id, epoch, messages) = (session_id.clone(), epoch.clone(), messages.to_vec());
    let call = Call::Chat { effort: model.effort, session_id, epoch, messages };
    let mut lines = Lines::ask(relay, RelayRequest { preset_id: model.preset.id.clone(), call }).await?;
    loop {
        match lines.next().await? {
            RelayMessage::Text(text) => on_delta(Delta::Text(&text)),
            RelayMessage::Reasoning(text) => on_delta(Delta::Reasoning(&text)),
            RelayMessage::Answer(answer) => return Ok(answer),
            _ => on_delta(Delta::Reset),
        }
    }
}

pub(super) async fn serve(relay: &Relay, preset_id: &str, path: &str, body: Value) -> Result<Value, ProviderError> {
    let asked = RelayRequest { preset_id: preset_id.to_owned(), call: Call::Service { path: path.to_owned(), body } };
    match Lines::ask(relay, asked).await?.next().await? {
        RelayMessage::Served(answer) => Ok(answer),
        _ => Err(lost("it answered another question")),
    }
}

struct Lines {
    response: Response,
    unread: Vec<u8>,
}

impl Lines {
    async fn ask(relay: &Relay, asked: RelayRequest) -> Result<Self, ProviderError> {
        let body = serde_json::to_vec(&asked).map_err(lost)?;
        let send = async {
            let request = crate::system::net::over_socket(relay.socket())?.post("http://relay/");
            request.header("content-type", "application/json").body(body).send().await
        };
        let response = send.await.map_err(|error| lost(root_cause(&error)))?;
        if !response.status().is_success() {
            let why = format!("the team's server refused the request: HTTP {}. Try /compact.", response.status());
            return Err(ProviderError::new(Fault::Fatal, why));
        }
        Ok(Self { response, unread: Vec::new() })
    }

    async fn next(&mut self) -> Result<RelayMessage, ProviderError> {
        loop {
            if let Some(end) = memchr::memchr(b'\n', &self.unread) {
                let said = serde_json::from_slice(self.unread.drain(..=end).as_slice()).map_err(lost)?;
                return if let RelayMessage::Failed(error) = said { Err(error) } else { Ok(said) };
            }
            let chunk = self.response.chunk().await.map_err(|error| lost(root_cause(&error)))?;
            self.unread.extend(chunk.ok_or_else(|| lost("it hung up"))?);
        }
    }
}

fn lost(cause: impl std::fmt::Display) -> ProviderError {
    ProviderError::transient(format!("lost the team's server: {cause}."))
}
