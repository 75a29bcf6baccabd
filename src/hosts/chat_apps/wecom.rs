//! A WeCom group robot, which only receives.

use async_trait::async_trait;
use serde_json::json;

use super::api::{Api, Response};
use super::app::App;
use super::outbox::OutgoingMessage;
use super::retry::Fault;
use super::service::Service;
use crate::config::{Config, ConfigError};

const BUSY: i64 = -1;
const RATE_LIMITED: i64 = 45009;
const TOO_MANY_AT_ONCE: i64 = 45033;
const WRONG_KEY: i64 = 93000;

pub struct Wecom(Api);

impl Wecom {
    pub fn new(config: &Config) -> Result<Self, ConfigError> {
        Api::new(config, App::Wecom, &config.settings.channels.wecom.api_url, "WECOM_WEBHOOK_KEY").map(Self)
    }
}

#[async_trait(?Send)]
impl Service for Wecom {
    fn app(&self) -> App {
        App::Wecom
    }

    async fn send(&self, message: &OutgoingMessage) -> Result<(), Fault> {
        let body = json!({"msgtype": "text", "text": {"content": message.text}});
        let response = Response::fetch(self.0.post("cgi-bin/webhook/send", &[("key", &self.0.secret)], &body)).await?;
        let why = self.0.describe_error(&response, "errcode", "errmsg");
        Err(match response.body["errcode"].as_i64() {
            Some(0) => return Ok(()),
            Some(RATE_LIMITED | TOO_MANY_AT_ONCE) => Fault::RateLimited(None),
            Some(WRONG_KEY) => {
                Fault::Transient("it knows no such robot. Check WECOM_WEBHOOK_KEY, and restart the daemon.".to_owned())
            }
            Some(BUSY) | None => Fault::Transient(why),
            Some(_) => Fault::Refused(why),
        })
    }
}
