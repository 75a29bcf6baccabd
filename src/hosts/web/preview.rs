//! A built site, shown in a frame that has no origin, no login and no other network than its own files.

use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::{Path, Request, State};
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use serde_json::json;

use super::accounts::Login;
use super::assets::media_type;
use super::encoded;
use super::gateway::Gateway;
use super::guard::text;
use crate::features::support::http::{Answer, ApiError};

const MAX_REWRITTEN_BYTES: usize = 8 << 20;
const MAX_REWRITES: usize = 10_000;
const POLICY: &str = "sandbox allow-scripts; default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; \
    form-action 'none'; frame-ancestors 'self'";

#[derive(Clone)]
pub struct Site {
    login: Login,
    thread: String,
    /// Empty, or with its closing slash.
    folder: String,
}

#[derive(Deserialize)]
pub struct Page {
    path: String,
}

impl Site {
    async fn fetch(&self, gateway: &Gateway, path: &str) -> Answer<Response> {
        let (thread, path) = (encoded(&self.thread), encoded(&format!("{}{path}", self.folder)));
        let request =
            Request::get(format!("/api/threads/{thread}/download?path={path}&site=./{}", encoded(&self.folder)))
                .body(Body::empty())?;
        let response = gateway.ask_api(&self.login, request).await?;
        let lack = "there is no such file. A preview reads only its own folder, and no hidden or secret file.";
        if response.status().is_success() { Ok(response) } else { Err(ApiError::unknown(lack)) }
    }
}

pub async fn open(
    State(gateway): State<Arc<Gateway>>,
    login: Login,
    Path(thread): Path<String>,
    Json(Page { path }): Json<Page>,
) -> Answer {
    let (folder, name) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
    let site = Site { login, thread, folder: folder.to_owned() };
    site.fetch(&gateway, name).await?;
    Ok(Json(
        json!({"url": format!("/preview/{}/{}", gateway.previews.issue(site.login.account.clone(), site)?, encoded(name))}),
    ))
}

pub async fn file(
    State(gateway): State<Arc<Gateway>>,
    Path((ticket, mut path)): Path<(String, String)>,
    headers: HeaderMap,
) -> Answer<Response> {
    let site = gateway.previews.get(&ticket).filter(|site| gateway.access.register.still_holds(&site.login));
    let site = site.ok_or(ApiError::unknown("this preview has run out. Open the file again."))?;
    gateway.access.count(&site.login)?;
    // In a tab of its own, it could leave for any address and take what it has read along.
    if text(&headers, "sec-fetch-dest") == Some("document") {
        return Err(ApiError::forbidden(
            "a preview opens only in the file panel. Download the site to open it elsewhere.",
        ));
    }
    if path.ends_with('/') {
        path.push_str("index.html");
    }
    let (mut body, mut kind) = (site.fetch(&gateway, &path).await?.into_body(), media_type(&path).to_owned());
    if ["text/html", "text/css"].contains(&kind.as_str()) {
        let too_large = |_| ApiError::refused("a page of over 8 MiB has no preview. Download it.");
        let bytes = axum::body::to_bytes(body, MAX_REWRITTEN_BYTES).await.map_err(too_large)?;
        let (decoder, root) = (gateway.config.settings.text.decoder, format!("/preview/{ticket}"));
        body = gateway.compute(move || rooted(&decoder.decode(&bytes), &root)).await?.into();
        kind.push_str("; charset=utf-8");
    }
    let headers = [
        (header::CONTENT_TYPE, kind.as_str()),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        // Its modules and fonts are fetched from no origin.
        (header::ACCESS_CONTROL_ALLOW_ORIGIN, "*"),
    ];
    Ok((headers, body).into_response())
}

/// A built site expects to be at the top of its server.
fn rooted(page: &str, root: &str) -> String {
    const LEADS: [&str; 7] = ["src=\"", "src='", "href=\"", "href='", "url(", "url(\"", "url('"];
    let (mut moved, mut copied) = (String::new(), 0);
    let is_rooted = |at: &usize| LEADS.iter().any(|lead| page[..*at].ends_with(lead)) && !page[*at..].starts_with("//");
    for at in page.match_indices('/').map(|(at, _)| at).filter(is_rooted).take(MAX_REWRITES) {
        let is_top = page[at + 1..].starts_with(['"', '\'', '#']);
        moved.extend([&page[copied..at], root, if is_top { "/index.html" } else { "/" }]);
        copied = at + 1;
    }
    moved + &page[copied..]
}
