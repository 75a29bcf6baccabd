//! The credentials of a Feishu app, and the access token that they are exchanged for.

use std::cell::RefCell;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::config::{Config, ConfigError};
use crate::hosts::chat_apps::api::{Api, Response, required_variable};
use crate::hosts::chat_apps::app::App;
use crate::hosts::chat_apps::retry::Fault;

const CHECK_SECRETS: &str = "Check FEISHU_APP_ID and FEISHU_APP_SECRET, and restart the daemon.";
/// A token is renewed this long before it expires.
const RENEWAL_MARGIN_SECONDS: u64 = 300;
pub struct Feishu {
    pub(super) api: Api,
    pub(super) app_id: String,
    token: RefCell<Option<(String, Instant)>>,
}

impl Feishu {
    pub fn new(config: &Config) -> Result<Self, ConfigError> {
        let app_id = required_variable(config, App::Feishu, "FEISHU_APP_ID")?;
        let api = Api::new(config, App::Feishu, &config.settings.channels.feishu.api_url, "FEISHU_APP_SECRET")?;
        Ok(Self { api, app_id, token: RefCell::default() })
    }

    pub(super) async fn token(&self) -> Result<String, Fault> {
        if let Some((token, _)) = self.token.borrow().clone().filter(|(_, until)| Instant::now() < *until) {
            return Ok(token);
        }
        let body = json!({"app_id": self.app_id, "app_secret": self.api.secret});
        let response =
            Response::fetch(self.api.post("open-apis/auth/v3/tenant_access_token/internal", &[], &body)).await?;
        let token = response.body["tenant_access_token"].as_str().filter(|token| !token.is_empty());
        let token = token.ok_or_else(|| self.auth_fault(&response))?.to_owned();
        let seconds = response.body["expire"].as_u64().unwrap_or(0).min(7200).saturating_sub(RENEWAL_MARGIN_SECONDS);
        self.token.replace(Some((token.clone(), Instant::now() + Duration::from_secs(seconds))));
        Ok(token)
    }

    pub(super) fn forget_token(&self) {
        self.token.take();
    }

    pub(super) fn auth_fault(&self, response: &Response) -> Fault {
        let why = self.api.describe_error(response, "code", "msg");
        Fault::Transient(if response.status.is_server_error() { why } else { format!("{why}. {CHECK_SECRETS}") })
    }
}
