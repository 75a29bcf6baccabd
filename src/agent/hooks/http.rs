//! The `http` action. Each value is escaped for the place that it goes to.

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::Method;
use serde_json::Value;

use super::{DEFAULT_TIMEOUT, Facts, Setup};
use crate::config::HttpAction;
use crate::system::net::{self, root_cause};
use crate::system::text::expand;

pub async fn send(setup: &Setup, action: &HttpAction, facts: &Facts) -> Result<(), String> {
    let fill = |template: &str, escape: fn(&str) -> String| {
        expand(template, |name| facts.variable(name).map(|value| escape(&value)).or_else(|| setup.setting(name)))
    };
    let in_url = |value: &str| utf8_percent_encode(value, NON_ALPHANUMERIC).to_string();
    let in_json = |value: &str| {
        let quoted = Value::from(value).to_string();
        quoted[1..quoted.len() - 1].to_owned()
    };
    let url = net::parse(&fill(&action.url, in_url))?;
    let method = action.method.as_deref().unwrap_or("POST").to_uppercase();
    let method: Method = method.parse().map_err(|_| format!("{method} is no HTTP method"))?;
    let declared = action.headers.iter().find(|(name, _)| name.eq_ignore_ascii_case("content-type"));
    let is_form = declared.is_some_and(|(_, kind)| kind.contains("urlencoded"));
    let is_json = |template: &str| {
        serde_json::from_str::<Value>(&fill(template, |_| "0".to_owned()))
            .is_ok_and(|body| body.is_object() || body.is_array())
    };
    let (body, kind) = match &action.body {
        None if method == Method::GET => (String::new(), None),
        None => (facts.0.to_string(), Some("application/json")),
        Some(Value::String(text)) if is_form => (fill(text, in_url), None),
        Some(Value::String(text)) if is_json(text) => (fill(text, in_json), Some("application/json")),
        Some(Value::String(text)) => (fill(text, str::to_owned), Some("text/plain; charset=utf-8")),
        Some(mapping) => (fill(&mapping.to_string(), in_json), Some("application/json")),
    };
    let client = net::client(&url).timeout(action.timeout.unwrap_or(DEFAULT_TIMEOUT)).build();
    let mut request = client.map_err(|error| root_cause(&error))?.request(method, url).body(body);
    if let Some(kind) = kind.filter(|_| declared.is_none()) {
        request = request.header("content-type", kind);
    }
    for (name, template) in &action.headers {
        request = request.header(name, fill(template, |value| value.replace(char::is_control, " ")));
    }
    let status = request.send().await.map_err(|error| root_cause(&error))?.status();
    if status.is_success() { Ok(()) } else { Err(format!("the server answered HTTP {status}")) }
}
