//! Feishu as a `Service`: sends a message, and classifies the errors that Feishu answers with.

use async_trait::async_trait;
use serde_json::json;

use super::client::Feishu;
use super::connection;
use crate::hosts::chat_apps::api::Response;
use crate::hosts::chat_apps::app::App;
use crate::hosts::chat_apps::outbox::OutgoingMessage;
use crate::hosts::chat_apps::retry::Fault;
use crate::hosts::chat_apps::router::Router;
use crate::hosts::chat_apps::service::Service;

const CHAT_RATE_LIMITED: i64 = 230020;
const STILL_SENDING: i64 = 230049;
const APP_RATE_LIMITED: i64 = 99991400;
/// The error codes that concern the token or the app's permissions.
const ACCESS_ERRORS: std::ops::Range<i64> = 99991600..99991700;

#[async_trait(?Send)]
impl Service for Feishu {
    fn app(&self) -> App {
        App::Feishu
    }

    async fn send(&self, message: &OutgoingMessage) -> Result<(), Fault> {
        // A message of type `text` would read tags such as `<at>`; a post's text element does not.
        let content = json!({"zh_cn": {"content": [[{"tag": "text", "text": message.text}]]}}).to_string();
        let body = json!({"receive_id": message.chat, "msg_type": "post", "content": content, "uuid": message.id});
        let request = self.api.post("open-apis/im/v1/messages", &[("receive_id_type", "chat_id")], &body);
        let response = Response::fetch(request.bearer_auth(self.token().await?)).await?;
        let reset = response.headers.get("x-ogw-ratelimit-reset").and_then(|value| value.to_str().ok()?.parse().ok());
        let why = self.api.describe_error(&response, "code", "msg");
        Err(match (response.status.as_u16(), response.body["code"].as_i64()) {
            (_, Some(0)) => return Ok(()),
            (429, _) | (_, Some(CHAT_RATE_LIMITED | APP_RATE_LIMITED | STILL_SENDING)) => Fault::RateLimited(reset),
            (_, Some(code)) if ACCESS_ERRORS.contains(&code) => {
                self.forget_token();
                Fault::Transient(why)
            }
            (500.., _) | (_, None) => Fault::Transient(why),
            _ => Fault::Refused(why),
        })
    }

    async fn listen(&self, router: &Router) {
        connection::stay_connected(self, router).await;
    }
}
