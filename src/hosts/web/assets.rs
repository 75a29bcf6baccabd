//! Serves the pages. A release build embeds them, and a debug build reads `web/` at each request.
#![allow(clippy::disallowed_methods, reason = "the macro that embeds the pages calls one in a debug build")]

use axum::extract::Path;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};

use crate::features::support::http::{ApiError, ApiResult};
use crate::system::text::sha256;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob: data:; \
    connect-src 'self'; frame-src 'self'; frame-ancestors 'none'; base-uri 'none'; form-action 'none'";

#[derive(rust_embed::Embed)]
#[folder = "web"]
struct Pages;

/// Serves the application.
pub async fn index(headers: HeaderMap) -> ApiResult<Response> {
    file(Path("index.html".to_owned()), headers).await
}

/// Serves a file of the application, or this description.
pub async fn file(Path(name): Path<String>, headers: HeaderMap) -> ApiResult<Response> {
    let file = Pages::get(&name).ok_or(ApiError::not_found("there is no such page."))?;
    let tag = format!("\"{}\"", sha256(file.metadata.sha256_hash()));
    let is_cached = headers.get(header::IF_NONE_MATCH).is_some_and(|cached| *cached == tag);
    let headers = [
        (header::CONTENT_TYPE, format!("{}; charset=utf-8", media_type(&name))),
        (header::CONTENT_SECURITY_POLICY, POLICY.to_owned()),
        (header::CACHE_CONTROL, "no-cache".to_owned()),
        (header::ETAG, tag),
    ];
    Ok(if is_cached {
        (StatusCode::NOT_MODIFIED, headers).into_response()
    } else {
        (headers, file.data).into_response()
    })
}

/// Knows only the media types that a browser is strict about, since it recognises pictures, fonts and sound by their
/// bytes. A table of all media types would have to be relocated at every start of every command.
pub fn media_type(name: &str) -> &'static str {
    match name.rsplit('.').next().unwrap_or_default().to_ascii_lowercase().as_str() {
        "html" | "htm" => "text/html",
        "css" => "text/css",
        "js" | "mjs" | "cjs" => "text/javascript",
        "json" | "map" => "application/json",
        "svg" => "image/svg+xml",
        "wasm" => "application/wasm",
        "txt" | "md" | "csv" | "yaml" => "text/plain",
        _ => "application/octet-stream",
    }
}
