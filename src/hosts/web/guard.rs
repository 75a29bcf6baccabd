//! Checks the Host, the Origin and the size of every request, and adds security headers to every response.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderValue, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use url::{Host, Url};

use super::gateway::Gateway;
use crate::features::support::http::{ApiError, ApiResult, errors_as_json, header_text};

const MAX_BODY_MIB: u32 = 2;
/// The content security policy of every response but the pages and the previews, which set their own.
const DEFAULT_POLICY: &str = "sandbox; default-src 'none'; frame-ancestors 'none'";

pub async fn guard(State(gateway): State<Arc<Gateway>>, request: Request, next: Next) -> Response {
    let mut response = match check(&gateway, request) {
        Ok(request) => errors_as_json(next.run(request).await).await,
        Err(error) => error.into_response(),
    };
    let defaults = [
        (header::CONTENT_SECURITY_POLICY, DEFAULT_POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    for (name, value) in defaults {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

fn check(gateway: &Gateway, request: Request) -> ApiResult<Request> {
    let headers = request.headers();
    let path = request.uri().path();
    let public = gateway.origin.as_ref();
    let requested = header_text(headers, "host").and_then(|host| Url::parse(&format!("http://{host}")).ok());
    // Other host names are refused, because whoever controls one could point it at this machine (DNS rebinding).
    let is_ours = |url: &Url| match url.host() {
        Some(Host::Domain(name)) => name == "localhost" || public.and_then(Url::domain) == Some(name),
        other => other.is_some(),
    };
    let Some(requested) = requested.filter(is_ours) else {
        return Err(ApiError::forbidden(
            "this server does not go by that name. Use its IP address, or set web.server_origin.",
        ));
    };
    let is_same_origin = |origin: &HeaderValue| {
        [&requested].into_iter().chain(public).any(|url| *origin == url.origin().ascii_serialization())
    };
    // A preview has no origin, and its address is its only credential.
    if !path.starts_with("/preview/") && !headers.get(header::ORIGIN).is_none_or(is_same_origin) {
        return Err(ApiError::forbidden("the request comes from another site. Behind a proxy, set web.server_origin."));
    }
    let mib = if path.ends_with("/uploads") { gateway.config.settings.web.max_upload_mib } else { MAX_BODY_MIB };
    let limit = (mib as usize) << 20;
    if header_text(headers, "content-length").and_then(|length| length.parse::<usize>().ok()) > Some(limit) {
        return Err(ApiError::too_large(mib));
    }
    Ok(request.map(|body| Body::new(http_body_util::Limited::new(body, limit))))
}

/// The caller's IP address. X-Forwarded-For is trusted only from a configured proxy on this machine.
pub fn caller_address(gateway: &Gateway, peer: SocketAddr, headers: &HeaderMap) -> IpAddr {
    let forwarded =
        header_text(headers, "x-forwarded-for").and_then(|list| list.rsplit(',').next()?.trim().parse().ok());
    forwarded.filter(|_| gateway.origin.is_some() && peer.ip().is_loopback()).unwrap_or(peer.ip())
}
