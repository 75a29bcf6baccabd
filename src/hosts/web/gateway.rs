//! The routes that face the network. What belongs to a person is passed on to that person's studio.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::{HeaderValue, header};
use axum::response::Response;
use axum::routing::{any, delete, get, post, put};
use axum::{Json, Router, middleware};
use futures_util::StreamExt;
use serde::Deserialize;
use serde_json::json;
use tokio::sync::Semaphore;
use tower::ServiceExt;
use url::Url;

use super::access::{self, Access};
use super::accounts::Login;
use super::team::Team;
use super::tickets::Tickets;
use super::{assets, guard, preview};
use crate::config::Config;
use crate::features::support::http::{Answer, ApiError};
use crate::hosts::web::view::Threads;
use crate::system::text::inert_html;

const MAX_TEXTS: usize = 500;

pub struct Gateway {
    pub config: Config,
    pub address: SocketAddr,
    /// That of a proxy in front.
    pub origin: Option<Url>,
    pub access: Access,
    pub previews: Tickets<preview::Site>,
    pub backend: Backend,
    /// Turns at work that takes a core.
    pub cores: Arc<Semaphore>,
}

pub enum Backend {
    Own { threads: Arc<Threads>, api: Router },
    Team(Arc<Team>),
}

pub fn routes(gateway: Arc<Gateway>) -> Router {
    Router::new()
        .route("/", get(assets::index))
        .route("/assets/{name}", get(assets::file))
        .route("/health/ready", get(ready))
        .route("/preview/{ticket}/{*path}", get(preview::file))
        .route("/api/login", get(access::show).post(access::log_in).delete(access::log_out))
        .route("/api/accounts", post(access::sign_up))
        .route("/api/password", put(access::change_password))
        .route("/api/devices", get(access::devices))
        .route("/api/devices/{id}", delete(access::revoke))
        .route("/api/pairings", post(access::pair))
        .route("/api/budget", get(budget))
        .route("/api/markdown", post(markdown))
        .route("/api/threads/{id}/previews", post(preview::open))
        .route("/api/{*rest}", any(pass_on))
        .layer(middleware::from_fn_with_state(gateway.clone(), guard::guard))
        .with_state(gateway)
}

impl Gateway {
    pub fn team(&self) -> Option<&Arc<Team>> {
        if let Backend::Team(team) = &self.backend { Some(team) } else { None }
    }

    pub async fn compute<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> Answer<T> {
        let turn = self.cores.clone().acquire_owned().await?;
        Ok(tokio::task::spawn_blocking(move || (work(), turn).0).await?)
    }

    pub async fn ask_api(&self, login: &Login, request: Request) -> Answer<Response> {
        match &self.backend {
            Backend::Own { api, .. } => Ok(api.clone().oneshot(request).await?),
            Backend::Team(team) => team.ask(&login.account, request).await,
        }
    }
}

/// A member can make their studio say anything, so only the status, the body and harmless headers get through.
async fn pass_on(State(gateway): State<Arc<Gateway>>, login: Login, request: Request) -> Answer<Response> {
    let (outer, body) = request.into_parts();
    let mut request = Request::builder().method(outer.method).uri(outer.uri);
    for name in ["content-type", "content-length", "last-event-id"] {
        request = outer.headers.get_all(name).iter().fold(request, |request, value| request.header(name, value));
    }
    let (inner, body) = gateway.ask_api(&login, request.body(body)?).await?.into_parts();
    let is_inert = |kind: &&HeaderValue| ["application/json", "text/event-stream"].iter().any(|inert| *kind == inert);
    let kind = inner.headers.get(header::CONTENT_TYPE).filter(is_inert).cloned();
    let mut response = Response::builder()
        .status(inner.status)
        .header(header::CONTENT_TYPE, kind.unwrap_or(HeaderValue::from_static("application/octet-stream")))
        // A proxy must not hold a stream back.
        .header("x-accel-buffering", "no");
    for name in [header::CONTENT_DISPOSITION, header::CONTENT_LENGTH] {
        response = inner.headers.get(&name).into_iter().fold(response, |response, value| response.header(&name, value));
    }
    Ok(response.body(Body::from_stream(body.into_data_stream().take_until(gateway.access.end_of(login))))?)
}

async fn ready(State(gateway): State<Arc<Gateway>>) -> Answer {
    if let Backend::Own { threads, .. } = &gateway.backend {
        threads.readiness().await?;
    }
    Ok(Json(json!({"ready": true})))
}

async fn budget(State(gateway): State<Arc<Gateway>>, login: Login) -> Answer {
    let team = gateway.team().ok_or(ApiError::unknown("only a team has budgets."))?;
    Ok(Json(json!(team.budget(&login.account)?)))
}

#[derive(Deserialize)]
struct Texts {
    texts: Vec<String>,
}

async fn markdown(State(gateway): State<Arc<Gateway>>, _: Login, Json(Texts { texts }): Json<Texts>) -> Answer {
    if texts.len() > MAX_TEXTS {
        return Err(ApiError::refused(format!("that is over {MAX_TEXTS} texts. Send them in parts.")));
    }
    let render = move || texts.iter().map(|text| inert_html(text)).collect::<Vec<_>>();
    Ok(Json(json!({"html": gateway.compute(render).await?})))
}
