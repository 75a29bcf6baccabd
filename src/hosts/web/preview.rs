//! Shows a built site in a frame that has no origin and no login, and that can fetch only the site's own files.

use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::{Path, Request, State};
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};

use super::accounts::Login;
use super::assets::media_type;
use super::gateway::{Gateway, PreviewSite};
use crate::features::support::http::{ApiError, ApiResult, JsonResult, header_text, percent_encode};

const MAX_REWRITTEN_BYTES: usize = 8 << 20;
const MAX_REWRITES: usize = 10_000;
const POLICY: &str = "sandbox allow-scripts allow-forms allow-modals; \
    default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; form-action 'self'; frame-ancestors 'self'";

/// Downloads a file of the site through the user's API.
async fn fetch(gateway: &Gateway, site: &PreviewSite, path: &str) -> ApiResult<Response> {
    let thread = percent_encode(&site.thread);
    let folder = percent_encode(&site.folder);
    let path = percent_encode(&format!("{}{path}", site.folder));
    let request = Request::get(format!("/api/threads/{thread}/download?path={path}&site=./{folder}"));
    let response = gateway.call_api(&site.login, request.body(Body::empty())?).await?;
    if !response.status().is_success() {
        let why = "there is no such file. A preview reads only its own folder, and no hidden or secret file.";
        return Err(ApiError::not_found(why));
    }
    Ok(response)
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct PreviewRequest {
    path: String,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Preview {
    url: String,
}

/// Gives the address at which a frame shows an HTML file.
pub async fn open(
    State(gateway): State<Arc<Gateway>>,
    login: Login,
    Path(thread): Path<String>,
    Json(PreviewRequest { path }): Json<PreviewRequest>,
) -> JsonResult<Preview> {
    let (folder, name) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
    let site = PreviewSite { login, thread, folder: folder.to_owned() };
    fetch(&gateway, &site, name).await?;
    let ticket = gateway.previews.issue(site.login.account.clone(), site)?;
    Ok(Json(Preview { url: format!("/preview/{ticket}/{}", percent_encode(name)) }))
}

/// Serves a file of a previewed site, to a sandboxed frame only.
pub async fn file(
    State(gateway): State<Arc<Gateway>>,
    Path((ticket, mut path)): Path<(String, String)>,
    headers: HeaderMap,
) -> ApiResult<Response> {
    let site = gateway.previews.get(&ticket).filter(|site| gateway.access.accounts.is_logged_in(&site.login));
    let site = site.ok_or(ApiError::not_found("this preview has run out. Open the file again."))?;
    gateway.access.count_request(&site.login)?;
    // In a tab of its own, the site could navigate to any address and send along what it has read.
    if header_text(&headers, "sec-fetch-dest") == Some("document") {
        return Err(ApiError::forbidden(
            "a preview opens only in the file panel. Download the site to open it elsewhere.",
        ));
    }
    if path.ends_with('/') {
        path.push_str("index.html");
    }
    let mut body = fetch(&gateway, &site, &path).await?.into_body();
    let mut content_type = media_type(&path).to_owned();
    if ["text/html", "text/css"].contains(&content_type.as_str()) {
        let too_large = |_| ApiError::bad_request("a page of over 8 MiB has no preview. Download it.");
        let bytes = axum::body::to_bytes(body, MAX_REWRITTEN_BYTES).await.map_err(too_large)?;
        let decoder = gateway.config.settings.text.decoder;
        let root = format!("/preview/{ticket}");
        body = gateway.compute(move || prefix_links(&decoder.decode(&bytes), &root)).await?.into();
        content_type.push_str("; charset=utf-8");
    }
    let headers = [
        (header::CONTENT_TYPE, content_type.as_str()),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        // The frame has no origin, so it fetches the site's modules and fonts as cross-origin requests.
        (header::ACCESS_CONTROL_ALLOW_ORIGIN, "*"),
    ];
    Ok((headers, body).into_response())
}

/// Puts `root` before each link that starts with a slash, because a built site expects to be at the top of its server.
fn prefix_links(page: &str, root: &str) -> String {
    const LINK_STARTS: [&str; 7] = ["src=\"", "src='", "href=\"", "href='", "url(", "url(\"", "url('"];
    let starts_link =
        |at: &usize| LINK_STARTS.iter().any(|start| page[..*at].ends_with(start)) && !page[*at..].starts_with("//");
    let mut rewritten = String::new();
    let mut copied = 0;
    for at in page.match_indices('/').map(|(at, _)| at).filter(starts_link).take(MAX_REWRITES) {
        let is_home_page = page[at + 1..].starts_with(['"', '\'', '#']);
        rewritten.extend([&page[copied..at], root, if is_home_page { "/index.html" } else { "/" }]);
        copied = at + 1;
    }
    rewritten + &page[copied..]
}
