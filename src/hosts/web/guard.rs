//! What every request has to pass: its Host, its Origin, its size and its rate.

use std::collections::HashMap;
use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use url::{Host, Url};

use super::gateway::Gateway;
use crate::features::support::http::{Answer, ApiError, in_json};

const MAX_BODY_MIB: u32 = 2;
const MAX_COUNTERS: usize = 100_000;
/// For all but the pages and previews, which bring their own.
const INERT: &str = "sandbox; default-src 'none'; frame-ancestors 'none'";

pub fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

pub async fn guard(State(gateway): State<Arc<Gateway>>, request: Request, next: Next) -> Response {
    let mut response = match admit(&gateway, request) {
        Ok(request) => in_json(next.run(request).await).await,
        Err(fault) => fault.into_response(),
    };
    let usual = [
        (header::CONTENT_SECURITY_POLICY, INERT),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    for (name, value) in usual {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

fn admit(gateway: &Gateway, request: Request) -> Answer<Request> {
    let (headers, path, public) = (request.headers(), request.uri().path(), gateway.origin.as_ref());
    let asked = text(headers, "host").and_then(|host| Url::parse(&format!("http://{host}")).ok());
    // A name that anybody else controls could be pointed at this machine.
    let is_ours = |url: &Url| match url.host() {
        Some(Host::Domain(name)) => name == "localhost" || public.and_then(Url::domain) == Some(name),
        other => other.is_some(),
    };
    let Some(asked) = asked.filter(is_ours) else {
        return Err(ApiError::forbidden(
            "this server does not go by that name. Use its IP address, or set web.server_origin.",
        ));
    };
    let is_same = |origin: &HeaderValue| {
        [&asked].into_iter().chain(public).any(|url| *origin == url.origin().ascii_serialization())
    };
    // A preview has no origin, and its address is its only credential.
    if !path.starts_with("/preview/") && !headers.get(header::ORIGIN).is_none_or(is_same) {
        return Err(ApiError::forbidden("the request comes from another site. Behind a proxy, set web.server_origin."));
    }
    let mib = if path.ends_with("/uploads") { gateway.config.settings.web.max_upload_mib } else { MAX_BODY_MIB };
    let limit = (mib as usize) << 20;
    if text(headers, "content-length").and_then(|length| length.parse::<usize>().ok()) > Some(limit) {
        return Err(ApiError::too_large(mib));
    }
    Ok(request.map(|body| Body::new(http_body_util::Limited::new(body, limit))))
}

/// Who is calling. A proxy on this machine is believed.
pub fn caller_address(gateway: &Gateway, peer: SocketAddr, headers: &HeaderMap) -> IpAddr {
    let forwarded = text(headers, "x-forwarded-for").and_then(|list| list.rsplit(',').next()?.trim().parse().ok());
    forwarded.filter(|_| gateway.origin.is_some() && peer.ip().is_loopback()).unwrap_or(peer.ip())
}

/// Counts what each name does, in windows of a fixed length.
pub struct Rate {
    limit: u32,
    window: Duration,
    counts: Mutex<HashMap<String, (Instant, u32)>>,
}

impl Rate {
    pub fn new(limit: u32, window: Duration) -> Self {
        Self { limit, window, counts: Mutex::default() }
    }

    /// `what` is counted, in the plural.
    pub fn take(&self, name: &str, what: &str) -> Answer<()> {
        let (mut counts, now) = (self.counts.lock().unwrap_or_else(PoisonError::into_inner), Instant::now());
        if counts.len() == counts.capacity() {
            counts.retain(|_, (end, _)| *end > now);
        }
        let refusal = |wait: Duration| {
            let why = format!("that is over {} {what}. Try again in {} s.", self.limit, wait.as_secs() + 1);
            ApiError(StatusCode::TOO_MANY_REQUESTS, why)
        };
        if counts.len() >= MAX_COUNTERS && !counts.contains_key(name) {
            return Err(refusal(self.window));
        }
        let (end, count) = counts.entry(name.to_owned()).or_insert((now, 0));
        if *end <= now {
            (*end, *count) = (now + self.window, 0);
        }
        if *count >= self.limit {
            return Err(refusal(*end - now));
        }
        *count += 1;
        Ok(())
    }

    pub fn give_back(&self, name: &str) {
        if let Some((_, count)) = self.counts.lock().unwrap_or_else(PoisonError::into_inner).get_mut(name) {
            *count = count.saturating_sub(1);
        }
    }
}
