//! Fetches a URL that a model or a server has named, and keeps it from leading to a private address.

use std::net::SocketAddr;

use reqwest::Response;
use reqwest::header::{ACCEPT, LOCATION};
use url::Url;

use crate::system::net::{self, root_cause};

const MAX_REDIRECTS: usize = 5;

/// Fetches the URL and follows redirects, checking each target. Any status but success is an error.
pub async fn get_following_redirects(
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
