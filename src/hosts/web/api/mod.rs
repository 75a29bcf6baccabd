//! One person's API. It asks for no login: only the front can reach it.

mod files;
mod overview;
mod skills;
mod texts;
mod threads;

use std::sync::Arc;

use axum::routing::{get, post};
use axum::{Router, middleware};

use super::view::{ApiState, Threads};
use crate::features::support::http::{ROUTES, in_json};

pub fn routes(threads: Arc<Threads>) -> Router {
    let of_features = ROUTES.iter().fold(Router::new(), |all, routes| all.merge(routes()));
    let of_features = of_features.with_state(Arc::new(threads.config().clone()));
    Router::new()
        .route("/api/overview", get(overview::overview))
        .route("/api/events", get(threads::changes))
        .route("/api/threads", get(threads::list).post(threads::create))
        .route("/api/threads/{id}", get(threads::show).patch(threads::choose).delete(threads::delete))
        .route("/api/threads/{id}/events", get(threads::events))
        .route("/api/threads/{id}/messages", post(threads::submit))
        .route("/api/threads/{id}/interrupt", post(threads::interrupt))
        .route("/api/threads/{id}/files", get(files::list))
        .route("/api/threads/{id}/text", get(files::text))
        .route("/api/threads/{id}/download", get(files::download))
        .route("/api/threads/{id}/zip", get(files::zip))
        .route("/api/threads/{id}/uploads", post(files::upload))
        .route("/api/questions", get(threads::questions))
        .route("/api/questions/{id}", post(threads::answer))
        .route("/api/usage", get(overview::usage))
        .route("/api/skills", get(skills::list))
        .route("/api/skills/{name}", get(skills::show).put(skills::save).post(skills::change))
        .route("/api/skills/{name}/diff", get(skills::diff))
        .route("/api/texts/{name}", get(texts::show).put(texts::save))
        .with_state(threads)
        .merge(of_features)
        .layer(middleware::map_response(in_json))
}
