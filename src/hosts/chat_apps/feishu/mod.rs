//! Feishu and Lark: messages go out over HTTP with a token that expires, and come in over the long connection.

mod event;
mod frame;
mod link;

use std::cell::RefCell;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use serde_json::json;

use super::api::{Answer, Api, variable};
use super::app::{App, Service};
use super::outbox::OutgoingMessage;
use super::retry::Fault;
use super::router::Router;
use crate::config::{Config, ConfigError};

const CHECK_SECRETS: &str = "Check FEISHU_APP_ID and FEISHU_APP_SECRET, and restart the daemon.";
/// A token is renewed this long before it expires.
const MARGIN_SECONDS: u64 = 300;
const CHAT_TOO_OFTEN: i64 = 230020;
const STILL_SENDING: i64 = 230049;
const APP_TOO_OFTEN: i64 = 99991400;
/// Of the token, or of what the app is permitted.
const ACCESS_ERRORS: std::ops::Range<i64> = 99991600..99991700;

pub struct Feishu {
    api: Api,
    app_id: String,
    token: RefCell<Option<(String, Instant)>>,
}

impl Feishu {
    pub fn new(config: &Config) -> Result<Self, ConfigError> {
        let app_id = variable(config, App::Feishu, "FEISHU_APP_ID")?;
        let api = Api::new(config, App::Feishu, &config.settings.channels.feishu.api_url, "FEISHU_APP_SECRET")?;
        Ok(Self { api, app_id, token: RefCell::default() })
    }

    async fn token(&self) -> Result<String, Fault> {
        if let Some((token, _)) = self.token.borrow().clone().filter(|(_, until)| Instant::now() < *until) {
            return Ok(token);
        }
        let body = json!({"app_id": self.app_id, "app_secret": self.api.secret});
        let answer = Answer::to(self.api.post("open-apis/auth/v3/tenant_access_token/internal", &[], &body)).await?;
        let token = answer.body["tenant_access_token"].as_str().filter(|token| !token.is_empty());
        let token = token.ok_or_else(|| self.turned_away(&answer))?.to_owned();
        let seconds = answer.body["expire"].as_u64().unwrap_or(0).min(7200).saturating_sub(MARGIN_SECONDS);
        self.token.replace(Some((token.clone(), Instant::now() + Duration::from_secs(seconds))));
        Ok(token)
    }

    fn turned_away(&self, answer: &Answer) -> Fault {
        let why = self.api.quote(answer, "code", "msg");
        Fault::Passing(if answer.status.is_server_error() { why } else { format!("{why}. {CHECK_SECRETS}") })
    }
}

#[async_trait(?Send)]
impl Service for Feishu {
    fn app(&self) -> App {
        App::Feishu
    }

    async fn send(&self, letter: &OutgoingMessage) -> Result<(), Fault> {
        // A message of type `text` would read tags such as `<at>`; a post's text element does not.
        let content = json!({"zh_cn": {"content": [[{"tag": "text", "text": letter.text}]]}}).to_string();
        let body = json!({"receive_id": letter.chat, "msg_type": "post", "content": content, "uuid": letter.id});
        let request = self.api.post("open-apis/im/v1/messages", &[("receive_id_type", "chat_id")], &body);
        let answer = Answer::to(request.bearer_auth(self.token().await?)).await?;
        let reset = answer.headers.get("x-ogw-ratelimit-reset").and_then(|value| value.to_str().ok()?.parse().ok());
        let why = self.api.quote(&answer, "code", "msg");
        Err(match (answer.status.as_u16(), answer.body["code"].as_i64()) {
            (_, Some(0)) => return Ok(()),
            (429, _) | (_, Some(CHAT_TOO_OFTEN | APP_TOO_OFTEN | STILL_SENDING)) => Fault::Crowded(reset),
            (_, Some(code)) if ACCESS_ERRORS.contains(&code) => {
                self.token.take();
                Fault::Passing(why)
            }
            (500.., _) | (_, None) => Fault::Passing(why),
            _ => Fault::Refused(why),
        })
    }

    async fn listen(&self, router: &Router) {
        link::keep(self, router).await;
    }
}
