//! `web_fetch`: returns a web page as Markdown. It reaches only public addresses unless the user allows others.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use async_trait::async_trait;
use reqwest::header::CONTENT_TYPE;
use serde::Deserialize;
use serde_json::Value;
use tokio_util::sync::CancellationToken;
use url::Url;

use super::{ToolEnvironment, positive, readable};
use crate::kernel::{
    Access, Capabilities, Intent, Param, Tool, ToolContext, ToolKind, ToolOutput, ToolSpec, ToolTraits, parse_arguments,
};
use crate::system::fs::blocking;
use crate::system::net::fetch::get_following_redirects;
use crate::system::net::{self, root_cause};
use crate::system::text::page_of;

const NAME: &str = "web_fetch";
const MAX_TEXT_MIB: usize = 5;
const MAX_DOCUMENT_MIB: usize = 32;
const PAGE_CHARS: usize = 16_000;

pub struct WebFetch {
    environment: Arc<ToolEnvironment>,
    allow_private: bool,
    timeout: Duration,
    /// The last URL and its text, so that reading the next page needs no new request.
    last: Mutex<Option<(Url, Arc<str>)>>,
}

#[derive(Deserialize)]
struct Arguments {
    url: String,
    offset: Option<i64>,
}

/// A URL with no scheme is taken to be HTTPS.
fn parse_url(written: &str) -> Result<Url, String> {
    let whole = if written.split_once("://").is_some_and(|(scheme, _)| !scheme.contains(['/', '?'])) {
        written.to_owned()
    } else {
        format!("https://{}", written.trim())
    };
    net::parse(&whole).map_err(|why| format!("Cannot fetch {written}: {why}."))
}

fn access(url: &Url) -> Access {
    let host = url.host_str().map(|host| host.trim_end_matches('.').to_owned());
    Access::Web { host, is_private: net::looks_private(url) }
}

#[async_trait]
impl Tool for WebFetch {
    fn spec(&self) -> ToolSpec {
        ToolSpec::new(
            NAME,
            "Read a web page or PDF as Markdown.",
            [Param::string("url").required(), Param::integer("offset")],
        )
    }

    fn traits(&self) -> ToolTraits {
        ToolTraits::new(ToolKind::Fetch, Capabilities::NETWORK)
    }

    fn intent(&self, arguments: &Value) -> Result<Intent, String> {
        let url = parse_url(&parse_arguments::<Arguments>(arguments)?.url)?;
        // A server that this session's own commands run does not count as a private address.
        let is_own = net::is_loopback(&url)
            && url.domain() != Some("host.docker.internal")
            && url.port_or_known_default().is_some_and(|port| self.environment.sandbox.serves(port));
        let access = match access(&url) {
            Access::Web { host, .. } if is_own => Access::Web { host, is_private: false },
            access => access,
        };
        Ok(Intent { access, summary: url.into() })
    }

    async fn run(&self, arguments: &Value, context: &ToolContext) -> Result<ToolOutput, String> {
        let Arguments { url, offset } = parse_arguments(arguments)?;
        let url = parse_url(&url)?;
        let offset = positive(offset).unwrap_or(0);

        let last = self.last.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let text = match last {
            Some((last_url, text)) if last_url == url && offset > 0 => text,
            _ => {
                let fetching = tokio::time::timeout(self.timeout, self.fetch(&url, context));
                let fetched = context.cancel.run_until_cancelled(fetching).await.ok_or("The user interrupted it.")?;
                let timed_out = |_| Err(format!("it took more than {} s", self.timeout.as_secs_f64()));
                fetched.unwrap_or_else(timed_out).map_err(|why| format!("Cannot fetch {url}: {why}."))?.into()
            }
        };

        let page = page_of(&text, offset, PAGE_CHARS, self.environment.page_tokens);
        *self.last.lock().unwrap_or_else(PoisonError::into_inner) = Some((url, text));
        Ok(page.into())
    }
}

impl WebFetch {
    pub fn new(environment: Arc<ToolEnvironment>, allow_private: bool, timeout: Duration) -> Self {
        Self { environment, allow_private, timeout, last: Mutex::default() }
    }

    async fn fetch(&self, requested: &Url, context: &ToolContext) -> Result<String, String> {
        // If the URL itself is private, the gate saw that: the user approved that one server, or the session runs it.
        let may_be_private =
            |url: &Url| self.allow_private || (net::looks_private(requested) && url.origin() == requested.origin());
        let response =
            get_following_redirects(requested, may_be_private, |url| context.is_forbidden(NAME, &access(url))).await?;
        let url = response.url().clone();

        let content_type = response
            .headers()
            .get(CONTENT_TYPE)
            .and_then(|value| value.to_str().ok())
            .unwrap_or_default()
            .to_lowercase();
        let limit = if content_type.starts_with("text/") || content_type.contains("json") {
            MAX_TEXT_MIB
        } else {
            MAX_DOCUMENT_MIB
        };
        let (bytes, is_cut) = net::body(response, limit << 20).await.map_err(|error| root_cause(&error))?;

        let environment = self.environment.clone();
        let cancel = context.cancel.clone();
        let convert = move || match readable::document_name(&bytes) {
            Some(_) if is_cut => {
                Err(format!("it is a document of over {limit} MiB; download it with a command instead"))
            }
            Some(name) => read_document(&environment, &name, &bytes, &cancel),
            None => {
                let start = &bytes[..bytes.len().min(MAX_TEXT_MIB << 20)];
                let mut text = readable::text(start, &content_type, environment.decoder)?;
                if is_cut || start.len() < bytes.len() {
                    text += &format!("\n[Only the first {MAX_TEXT_MIB} MiB were read.]");
                }
                Ok(text)
            }
        };
        Ok(format!("[{url}]\n{}", blocking(convert).await?))
    }
}

fn read_document(
    environment: &ToolEnvironment,
    name: &str,
    bytes: &[u8],
    cancel: &CancellationToken,
) -> Result<String, String> {
    let folder = crate::system::fs::private_temp_dir().map_err(|error| error.to_string())?;
    let file = folder.path().join(name);
    std::fs::write(&file, bytes).map_err(|error| error.to_string())?;
    Ok(environment.converter.markdown(&file, cancel).ok_or("it is a document that cannot be read")??.markdown.clone())
}
