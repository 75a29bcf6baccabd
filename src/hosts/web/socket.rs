//! Carries a stream of events over a WebSocket. A browser opens only six HTTP connections to a server, which three
//! windows would fill with their streams, but it opens hundreds of WebSockets.

use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::extract::Request;
use axum::http::{StatusCode, header};
use axum::response::Response;
use futures_util::{SinkExt, Stream, StreamExt};
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};

use crate::features::support::http::ApiResult;

/// A page sends nothing but the frames that keep or close the connection.
const MAX_FRAME_BYTES: usize = 1024;
const SEND_TIMEOUT: Duration = Duration::from_secs(60);

pub struct Upgrade {
    accept_key: String,
    connection: OnUpgrade,
}

impl Upgrade {
    /// `None` unless the request asks for a route's events over a WebSocket.
    pub fn of(request: &mut Request) -> Option<Self> {
        let key =
            request.headers().get(header::SEC_WEBSOCKET_KEY).filter(|_| request.uri().path().ends_with("/events"))?;
        Some(Self { accept_key: derive_accept_key(key.as_bytes()), connection: hyper::upgrade::on(request) })
    }

    /// Sends the bytes of the stream, unchanged, in binary messages.
    pub fn carry(self, bytes: impl Stream<Item = Result<Bytes, axum::Error>> + Send + 'static) -> ApiResult<Response> {
        tokio::spawn(async move {
            let Ok(connection) = self.connection.await else { return };
            let limit = Some(MAX_FRAME_BYTES);
            let settings = WebSocketConfig::default()
                .read_buffer_size(MAX_FRAME_BYTES)
                .max_frame_size(limit)
                .max_message_size(limit);
            let mut socket =
                WebSocketStream::from_raw_socket(TokioIo::new(connection), Role::Server, Some(settings)).await;
            let mut bytes = std::pin::pin!(bytes);
            loop {
                tokio::select! {
                    next = bytes.next() => {
                        let Some(Ok(next)) = next else { return };
                        let sent = tokio::time::timeout(SEND_TIMEOUT, socket.send(Message::Binary(next))).await;
                        let Ok(Ok(())) = sent else { return };
                    }
                    received = socket.next() => {
                        let Some(Ok(_)) = received else { return };
                    }
                }
            }
        });
        let response = Response::builder()
            .status(StatusCode::SWITCHING_PROTOCOLS)
            .header(header::CONNECTION, "upgrade")
            .header(header::UPGRADE, "websocket")
            .header(header::SEC_WEBSOCKET_ACCEPT, self.accept_key);
        Ok(response.body(Body::empty())?)
    }
}
