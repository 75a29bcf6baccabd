//! The `http` action. Each value is escaped for the place that it goes to.

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::Method;
use serde_json::Value;

use super::action::DEFAULT_TIMEOUT;
use super::context::HookContext;
use super::event_data::EventData;
use crate::config::HttpAction;
use crate::system::net::{self, root_cause};
use crate::system::text::expand;

pub async fn send(context: &HookContext, action: &HttpAction, data: &EventData) -> Result<(), String> {
    let fill = |template: &str, escape: fn(&str) -> String| {
        expand(template, |name| data.variable(name).map(|value| escape(&value)).or_else(|| context.env_variable(name)))
    };
    let url = net::parse(&fill(&action.url, escape_for_url))?;
    let method = action.method.as_deref().unwrap_or("POST").to_uppercase();
    let method: Method = method.parse().map_err(|_| format!("{method} is no HTTP method"))?;

    let declared_type = action.headers.iter().find(|(name, _)| name.eq_ignore_ascii_case("content-type"));
    let is_form = declared_type.is_some_and(|(_, content_type)| content_type.contains("urlencoded"));
    let is_json = |template: &str| {
        serde_json::from_str::<Value>(&fill(template, |_| "0".to_owned()))
            .is_ok_and(|body| body.is_object() || body.is_array())
    };
    let (body, content_type) = match &action.body {
        None if method == Method::GET => (String::new(), None),
        None => (data.0.to_string(), Some("application/json")),
        Some(Value::String(text)) if is_form => (fill(text, escape_for_url), None),
        Some(Value::String(text)) if is_json(text) => (fill(text, escape_for_json), Some("application/json")),
        Some(Value::String(text)) => (fill(text, str::to_owned), Some("text/plain; charset=utf-8")),
        Some(mapping) => (fill(&mapping.to_string(), escape_for_json), Some("application/json")),
    };

    let client = net::client(&url).timeout(action.timeout.unwrap_or(DEFAULT_TIMEOUT)).build();
    let mut request = client.map_err(|error| root_cause(&error))?.request(method, url).body(body);
    if let Some(content_type) = content_type
        && declared_type.is_none()
    {
        request = request.header("content-type", content_type);
    }
    for (name, template) in &action.headers {
        request = request.header(name, fill(template, |value| value.replace(char::is_control, " ")));
    }

    let status = request.send().await.map_err(|error| root_cause(&error))?.status();
    if status.is_success() { Ok(()) } else { Err(format!("the server answered HTTP {status}")) }
}

fn escape_for_url(value: &str) -> String {
    utf8_percent_encode(value, NON_ALPHANUMERIC).to_string()
}

/// Escapes a value for the inside of a JSON string. The template has the quotes.
fn escape_for_json(value: &str) -> String {
    let quoted = Value::from(value).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}
