//! Telegram's Bot API: long polling in, plain text out.

use std::time::Duration;

use async_trait::async_trait;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, sleep_until};

use super::api::{Api, REQUEST_TIMEOUT, Response};
use super::app::{App, Chat, Incoming};
use super::outbox::OutgoingMessage;
use super::retry::{Fault, Retry};
use super::router::Router;
use super::service::Service;
use crate::config::{Config, ConfigError};

const LONG_POLL: Duration = Duration::from_secs(50);
/// The shortest time between idle polls, for a server that does not hold a poll open.
const SHORTEST_IDLE_POLL: Duration = Duration::from_secs(1);
/// This many updates always fit within the size limit of a response.
const UPDATES_AT_ONCE: u32 = 20;

pub struct Telegram(Api);

impl Telegram {
    pub fn new(config: &Config) -> Result<Self, ConfigError> {
        Api::new(config, App::Telegram, &config.settings.channels.telegram.api_url, "TELEGRAM_BOT_TOKEN").map(Self)
    }

    async fn call(&self, method: &str, body: Value, timeout: Duration) -> Result<Value, Fault> {
        let request = self.0.post(&format!("bot{}/{method}", self.0.secret), &[], &body);
        let mut response = Response::fetch(request.timeout(timeout)).await?;
        if response.body["ok"] == true {
            return Ok(response.body.get_mut("result").map(Value::take).unwrap_or_default());
        }
        let why = self.0.describe_error(&response, "error_code", "description");
        Err(match response.status.as_u16() {
            429 => Fault::RateLimited(response.body["parameters"]["retry_after"].as_u64()),
            401 | 404 => Fault::Transient(format!("{why}. Check TELEGRAM_BOT_TOKEN, and restart the daemon.")),
            409 => {
                Fault::Transient(format!("{why}. Stop the other program that uses this bot, or delete its webhook."))
            }
            // A proxy's refusal says nothing about the message.
            400 | 403 if response.body["ok"] == false => Fault::Refused(why),
            _ => Fault::Transient(why),
        })
    }

    /// Returns the offset that confirms the received updates. It is used only once, since ids start anew after a quiet
    /// week.
    async fn poll(&self, router: &Router, offset: Option<i64>) -> Result<Option<i64>, Fault> {
        let mut body =
            json!({"timeout": LONG_POLL.as_secs(), "limit": UPDATES_AT_ONCE, "allowed_updates": ["message"]});
        if let Some(offset) = offset {
            body["offset"] = offset.into();
        }
        let updates = self.call("getUpdates", body, LONG_POLL + REQUEST_TIMEOUT).await?;
        let mut next = None;
        for update in updates.as_array().into_iter().flatten() {
            let Some(id) = update["update_id"].as_i64() else { continue };
            if let Some(message) = incoming(id, &update["message"]) {
                router.receive(&message).await?;
            }
            next = next.max(Some(id.saturating_add(1)));
        }
        Ok(next)
    }
}

#[async_trait(?Send)]
impl Service for Telegram {
    fn app(&self) -> App {
        App::Telegram
    }

    async fn send(&self, message: &OutgoingMessage) -> Result<(), Fault> {
        // Link previews are off, because Telegram would fetch any address that a model was tricked into writing.
        let body =
            json!({"chat_id": message.chat, "text": message.text, "link_preview_options": {"is_disabled": true}});
        self.call("sendMessage", body, REQUEST_TIMEOUT).await.map(drop)
    }

    async fn listen(&self, router: &Router) {
        let mut offset = None;
        let mut retry = Retry::new(App::Telegram, router.warn);
        loop {
            let began = Instant::now();
            match self.poll(router, offset).await {
                Ok(next) => {
                    retry.reset();
                    if next <= offset {
                        sleep_until(began + SHORTEST_IDLE_POLL).await;
                    }
                    offset = next;
                }
                Err(fault) => sleep(retry.after(fault)).await,
            }
        }
    }
}

fn incoming(update_id: i64, message: &Value) -> Option<Incoming> {
    let chat = &message["chat"];
    let from = &message["from"];
    if chat["type"] != "private" || from["is_bot"] == true {
        return None;
    }
    // A forwarded message is quoted, so that somebody else's words cannot run as a command.
    let quote = if message["forward_origin"].is_null() { "" } else { "> " };
    Some(Incoming {
        id: update_id.to_string(),
        chat: Chat { app: App::Telegram, id: chat["id"].as_i64()?.to_string() },
        sender: from["id"].as_i64()?.to_string(),
        name: from["username"].as_str().or(from["first_name"].as_str()).unwrap_or_default().to_owned(),
        text: message["text"].as_str().map(|text| format!("{quote}{text}")),
    })
}
