//! The long connection: a WebSocket that we open, keep alive with pings, and open again when it is lost.

use std::convert::Infallible;
use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use prost::Message as _;
use reqwest::{StatusCode, Upgraded};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, sleep_until, timeout};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::handshake::client::generate_key;
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};
use url::Url;

use super::client::Feishu;
use super::event;
use super::frame::{CONTROL, DATA, Fragments, Frame};
use crate::hosts::chat_apps::api::{MAX_BYTES, REQUEST_TIMEOUT, Response, unreachable};
use crate::hosts::chat_apps::app::App;
use crate::hosts::chat_apps::retry::{Fault, Retry};
use crate::hosts::chat_apps::router::Router;
use crate::system::net;
use crate::system::text::headline;

/// A connection that lasts this long was healthy, so the retry delay is reset.
const STABLE_AFTER: Duration = Duration::from_secs(60);

type Socket = WebSocketStream<Upgraded>;

/// The intervals that the server asks for. Its `ReconnectCount` is ignored, because a daemon never gives up.
struct Timing {
    ping: Duration,
    /// The first try after a loss comes at a random moment within this.
    reconnect_jitter: Duration,
    reconnect_interval: Duration,
}

impl Timing {
    fn update(&mut self, config: &Value) {
        let read =
            |key: &str, least| config[key].as_u64().map(|seconds| Duration::from_secs(seconds.clamp(least, 600)));
        self.ping = read("PingInterval", 1).unwrap_or(self.ping);
        self.reconnect_jitter = read("ReconnectNonce", 0).unwrap_or(self.reconnect_jitter);
        self.reconnect_interval = read("ReconnectInterval", 0).unwrap_or(self.reconnect_interval);
    }
}

pub async fn stay_connected(feishu: &Feishu, router: &Router) {
    let mut timing =
        Timing { ping: Duration::from_secs(120), reconnect_jitter: Duration::ZERO, reconnect_interval: Duration::ZERO };
    let mut retry = Retry::new(App::Feishu, router.warn);
    loop {
        let (fault, requested_delay) = match connect(feishu, &mut timing).await {
            Ok((socket, service)) => {
                let opened = Instant::now();
                let Err(fault) = receive_events(socket, service, &mut timing, router).await;
                if opened.elapsed() > STABLE_AFTER {
                    retry.reset();
                }
                (fault, timing.reconnect_jitter.mul_f64(fastrand::f64()))
            }
            Err(fault) => (fault, timing.reconnect_interval),
        };
        sleep(retry.after(fault).max(requested_delay)).await;
    }
}

/// Opens the socket. Also returns the id of the service, which each ping must carry.
async fn connect(feishu: &Feishu, timing: &mut Timing) -> Result<(Socket, i32), Fault> {
    let body = json!({"AppID": feishu.app_id, "AppSecret": feishu.api.secret});
    let response = Response::fetch(feishu.api.post("callback/ws/endpoint", &[], &body)).await?;
    let address = response.body["data"]["URL"].as_str().filter(|address| !address.is_empty());
    let url = match address.ok_or_else(|| feishu.auth_fault(&response))?.split_once("://") {
        Some(("wss", rest)) => Url::parse(&format!("https://{rest}")).ok(),
        Some(("ws", rest)) if feishu.api.base.scheme() == "http" => Url::parse(&format!("http://{rest}")).ok(),
        _ => None,
    };
    let url = url.ok_or_else(|| connection_fault("its address is not a wss:// one"))?;
    timing.update(&response.body["data"]["ClientConfig"]);
    let service = url.query_pairs().find(|(key, _)| key == "service_id").and_then(|(_, id)| id.parse().ok());
    let socket =
        timeout(REQUEST_TIMEOUT, upgrade(url)).await.map_err(|_| connection_fault("it took too long to open"))??;
    Ok((socket, service.unwrap_or(0)))
}

/// Opens the WebSocket through the HTTP client, so that it uses the same certificates and proxies as every other call.
async fn upgrade(url: Url) -> Result<Socket, Fault> {
    let client = net::client(&url).http1_only().build().map_err(unreachable)?;
    let key = generate_key();
    let request = client.get(url).header("connection", "Upgrade").header("upgrade", "websocket");
    let request = request.header("sec-websocket-version", "13").header("sec-websocket-key", &key);
    let response = request.send().await.map_err(unreachable)?;
    let header = |name: &str| response.headers().get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let is_accepted = header("sec-websocket-accept") == derive_accept_key(key.as_bytes());
    if response.status() != StatusCode::SWITCHING_PROTOCOLS || !is_accepted {
        let why = format!("HTTP {} {}", response.status().as_u16(), header("handshake-msg"));
        return Err(connection_fault(format!("it was refused with {}", headline(&why, 200))));
    }
    let limits = WebSocketConfig::default().max_message_size(Some(MAX_BYTES)).max_frame_size(Some(MAX_BYTES));
    Ok(Socket::from_raw_socket(response.upgrade().await.map_err(unreachable)?, Role::Client, Some(limits)).await)
}

async fn receive_events(
    mut socket: Socket,
    service: i32,
    timing: &mut Timing,
    router: &Router,
) -> Result<Infallible, Fault> {
    let mut fragments = Fragments::default();
    let mut next_ping = Instant::now();
    let mut unanswered = 0;
    loop {
        let message = tokio::select! {
            message = socket.next() => message.ok_or_else(|| connection_fault("it was closed"))?.map_err(connection_fault)?,
            () = sleep_until(next_ping) => {
                if unanswered >= 2 {
                    return Err(connection_fault("it fell silent"));
                }
                send(&mut socket, Frame::ping(service)).await?;
                next_ping = Instant::now() + timing.ping;
                unanswered += 1;
                continue;
            }
        };
        unanswered = 0;
        let Message::Binary(bytes) = message else { continue };
        let Ok(mut frame) = Frame::decode(bytes) else { continue };
        if frame.method == CONTROL && frame.header("type") == "pong" {
            timing.update(&serde_json::from_slice(frame.payload()).unwrap_or_default());
        } else if frame.method == DATA
            && let Some(payload) = fragments.join(&mut frame)
        {
            let began = Instant::now();
            let mut code = 200;
            if let Some(message) = event::incoming(&payload)
                && let Err(error) = router.receive(&message).await
            {
                (router.warn)(&format!("feishu: a message has to wait: {error:#}"));
                code = 500;
            }
            send(&mut socket, frame.acknowledgement(code, began.elapsed())).await?;
        }
    }
}

async fn send(socket: &mut Socket, frame: Frame) -> Result<(), Fault> {
    let sent = timeout(REQUEST_TIMEOUT, socket.send(Message::binary(frame.encode_to_vec()))).await;
    sent.map_err(|_| connection_fault("it is stuck"))?.map_err(connection_fault)
}

fn connection_fault(why: impl std::fmt::Display) -> Fault {
    Fault::Transient(format!("no long connection: {why}"))
}
