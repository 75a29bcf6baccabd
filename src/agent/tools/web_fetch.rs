//! `web_fetch`: returns a web page as Markdown. It reaches only public addresses unless the user allows others.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use async_trait::async_trait;
use reqwest::Response;
use reqwest::header::{ACCEPT, CONTENT_TYPE, LOCATION};
use serde::Deserialize;
use serde_json::Value;
use tokio_util::sync::CancellationToken;
use url::Url;

use super::{ToolEnvironment, positive, readable};
use crate::kernel::{
    Access, Capabilities, Intent, Param, Tool, ToolContext, ToolKind, ToolOutput, ToolSpec, ToolTraits, parse_arguments,
};
use crate::system::fs::blocking;
use crate::system::net::{self, root_cause};
use crate::system::text::page_of;

const NAME: &str = "web_fetch";
const MAX_TEXT_MIB: usize = 5;
const MAX_DOCUMENT_MIB: usize = 32;
const MAX_REDIRECTS: usize = 5;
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
    Ok(environment.converter.markdown(&file, cancel).ok_or("it is a document that cannot be read")??.to_string())
}

/// Fetches the URL and follows redirects, checking each target. Any status but success is an error.
pub(super) async fn get_following_redirects(
    requested: &Url,
    may_be_private: impl Fn(&Url) -> bool,
    is_denied: impl Fn(&Url) -> bool,
) -> Result<Response, String> {
    let mut url = requested.clone();
    for _ in 0..=MAX_REDIRECTS {
        let response = get(&url, may_be_private(&url)).await?;
        let status = response.status();
        let Some(target) = response.headers().get(LOCATION).filter(|_| status.is_redirection()) else {
            return if status.is_success() { Ok(response) } else { Err(format!("the server answered HTTP {status}")) };
        };
        let target = url.join(&String::from_utf8_lossy(target.as_bytes())).map_err(|_| "its redirect is broken")?;
        url = net::parse(target.as_str()).map_err(|why| format!("it redirects to {target}, and {why}"))?;
        if is_denied(&url) {
            return Err(format!("it redirects to {url}, which a rule denies"));
        }
    }
    Err(format!("it redirects more than {MAX_REDIRECTS} times"))
}

/// Connects only to the addresses that were checked, so that DNS cannot give another answer in between.
async fn get(url: &Url, may_be_private: bool) -> Result<Response, String> {
    let mut client = net::client(url);
    let mut is_private = net::looks_private(url);
    if !may_be_private
        && !is_private
        && let Some(name) = url.domain()
    {
        // Where names do not resolve, a proxy may still reach the page.
        let found =
            tokio::net::lookup_host((name, 0)).await.map(Iterator::collect::<Vec<SocketAddr>>).unwrap_or_default();
        is_private = found.iter().any(|address| net::is_private(address.ip()));
        client = client.resolve_to_addrs(name, &found);
    }
    if is_private && !may_be_private {
        let host = url.host_str().unwrap_or_default();
        return Err(format!("{host} is a private address. The user can allow those with tool.web_fetch.allow_private"));
    }

    let request = client.build().map_err(|error| root_cause(&error))?.get(url.clone());
    let sent = request.header(ACCEPT, "text/markdown, text/html;q=0.9, */*;q=0.8").send().await;
    sent.map_err(|error| format!("{} cannot be reached ({})", url.host_str().unwrap_or_default(), net::explain(&error)))
}
