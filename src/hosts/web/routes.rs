//! The routes that face the network. A request that concerns one user's data is forwarded to that user's API.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::{HeaderValue, header};
use axum::response::Response;
use axum::routing::{any, delete, get, post, put};
use axum::{Json, Router, middleware};
use futures_util::StreamExt;
use serde::{Deserialize, Serialize};

use super::accounts::Login;
use super::gateway::{Backend, Gateway};
use super::socket::Upgrade;
use super::team::Budget;
use super::{apps, assets, guard, login, preview};
use crate::features::support::http::{ApiError, ApiResult, JsonResult};
use crate::system::text::coloured_html;

const MAX_TEXTS: usize = 500;

pub fn routes(gateway: Arc<Gateway>) -> Router {
    Router::new()
        .route("/", get(assets::index))
        .route("/assets/{name}", get(assets::file))
        .route("/health/ready", get(ready))
        .route("/preview/{ticket}/{*path}", get(preview::file))
        .route("/api/login", get(login::show).post(login::log_in).delete(login::log_out))
        .route("/api/accounts", post(login::sign_up))
        .route("/api/password", put(login::change_password))
        .route("/api/devices", get(login::devices))
        .route("/api/devices/{id}", delete(login::revoke))
        .route("/api/pairings", post(login::pair))
        .route("/api/apps", post(apps::open))
        .route("/api/budget", get(budget))
        .route("/api/markdown", post(markdown))
        .route("/api/threads/{id}/previews", post(preview::open))
        .route("/api/{*rest}", any(forward))
        .layer(middleware::from_fn_with_state(gateway.clone(), guard::guard))
        .with_state(gateway)
}

#[cfg(test)]
pub fn describe(api: &mut crate::features::support::openapi::ApiDescription) {
    api.route("get", "/", assets::index).without_login().produces("text/html");
    api.route("get", "/assets/{name}", assets::file).without_login();
    api.route("get", "/health/ready", ready).without_login();
    api.route("get", "/preview/{ticket}/{path}", preview::file).without_login();
    api.route("get", "/api/login", login::show).error::<login::NotLoggedIn>("401", "Nobody is logged in");
    api.route("post", "/api/login", login::log_in).without_login();
    api.route("delete", "/api/login", login::log_out);
    api.route("post", "/api/accounts", login::sign_up).without_login();
    api.route("put", "/api/password", login::change_password);
    api.route("get", "/api/devices", login::devices);
    api.route("delete", "/api/devices/{id}", login::revoke);
    api.route("post", "/api/pairings", login::pair);
    api.route("post", "/api/apps", apps::open);
    api.route("get", "/api/budget", budget);
    api.route("post", "/api/markdown", markdown);
    api.route("post", "/api/threads/{id}/previews", preview::open);
}

/// A team member can make their own process answer anything, so only the status, the body and harmless headers of
/// its response are passed on.
async fn forward(State(gateway): State<Arc<Gateway>>, login: Login, mut request: Request) -> ApiResult<Response> {
    let upgrade = Upgrade::of(&mut request);
    let (outer, body) = request.into_parts();
    let mut request = Request::builder().method(outer.method).uri(outer.uri);
    for name in ["content-type", "content-length", "last-event-id"] {
        for value in outer.headers.get_all(name) {
            request = request.header(name, value);
        }
    }
    let (inner, body) = gateway.call_api(&login, request.body(body)?).await?.into_parts();
    let body = body.into_data_stream().take_until(gateway.access.logged_out(login));
    if let Some(upgrade) = upgrade.filter(|_| inner.status.is_success()) {
        return upgrade.carry(body);
    }
    let is_inert = |kind: &&HeaderValue| ["application/json", "text/event-stream"].iter().any(|inert| *kind == inert);
    let content_type = inner.headers.get(header::CONTENT_TYPE).filter(is_inert).cloned();
    let mut response = Response::builder()
        .status(inner.status)
        .header(header::CONTENT_TYPE, content_type.unwrap_or(HeaderValue::from_static("application/octet-stream")))
        // A proxy must not buffer a stream of events.
        .header("x-accel-buffering", "no");
    for name in [header::CONTENT_DISPOSITION, header::CONTENT_LENGTH] {
        if let Some(value) = inner.headers.get(&name) {
            response = response.header(name, value);
        }
    }
    Ok(response.body(Body::from_stream(body))?)
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Readiness {
    ready: bool,
}

/// Says whether a run could start now. The status is 503 if not.
async fn ready(State(gateway): State<Arc<Gateway>>) -> JsonResult<Readiness> {
    if let Backend::SingleUser { threads, .. } = &gateway.backend {
        threads.readiness().await?;
    }
    Ok(Json(Readiness { ready: true }))
}

/// Gives what a team member has spent today, and may spend.
async fn budget(State(gateway): State<Arc<Gateway>>, login: Login) -> JsonResult<Budget> {
    let team = gateway.team().ok_or(ApiError::not_found("only a team has budgets."))?;
    Ok(Json(team.budget(&login.account)?))
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct MarkdownTexts {
    texts: Vec<String>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct RenderedTexts {
    html: Vec<String>,
}

/// Renders up to 500 texts as inert HTML.
async fn markdown(
    State(gateway): State<Arc<Gateway>>,
    _: Login,
    Json(MarkdownTexts { texts }): Json<MarkdownTexts>,
) -> JsonResult<RenderedTexts> {
    if texts.len() > MAX_TEXTS {
        return Err(ApiError::bad_request(format!("that is over {MAX_TEXTS} texts. Send them in parts.")));
    }
    let html = gateway.compute(move || texts.iter().map(|text| coloured_html(text)).collect()).await?;
    Ok(Json(RenderedTexts { html }))
}
