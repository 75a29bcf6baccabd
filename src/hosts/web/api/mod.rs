//! One user's API. It asks for no login, because only the gateway can reach it.

mod files;
mod keys;
mod overview;
mod sent;
mod skills;
mod texts;
mod threads;

use std::sync::Arc;

use axum::routing::{get, post, put};
use axum::{Router, middleware};

use super::view::Threads;
use crate::features::support::http::{ROUTES, errors_as_json};

pub fn routes(threads: Arc<Threads>) -> Router {
    let feature_routes = ROUTES.iter().fold(Router::new(), |all, routes| all.merge(routes()));
    let feature_routes = feature_routes.with_state(Arc::new(threads.config().clone()));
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
        .route("/api/keys", get(keys::list))
        .route("/api/keys/{name}", put(keys::set))
        .route("/api/ports", get(overview::ports))
        .route("/api/usage", get(overview::usage))
        .route("/api/skills", get(skills::list))
        .route("/api/skills/{name}", get(skills::show).put(skills::save).post(skills::change).delete(skills::remove))
        .route("/api/skills/{name}/diff", get(skills::diff))
        .route("/api/texts/{name}", get(texts::show).put(texts::save))
        .with_state(threads)
        .merge(feature_routes)
        .layer(middleware::map_response(errors_as_json))
}

#[cfg(test)]
pub fn describe(api: &mut crate::features::support::openapi::ApiDescription) {
    const BYTES: &str = "application/octet-stream";
    api.route("get", "/api/overview", overview::overview);
    api.route("get", "/api/events", threads::changes).produces("text/event-stream");
    api.route("get", "/api/threads", threads::list);
    api.route("post", "/api/threads", threads::create);
    api.route("get", "/api/threads/{id}", threads::show);
    api.route("patch", "/api/threads/{id}", threads::choose);
    api.route("delete", "/api/threads/{id}", threads::delete);
    api.route("get", "/api/threads/{id}/events", threads::events).header("Last-Event-ID").produces("text/event-stream");
    api.route("post", "/api/threads/{id}/messages", threads::submit);
    api.route("post", "/api/threads/{id}/interrupt", threads::interrupt);
    api.route("get", "/api/threads/{id}/files", files::list).query::<files::PathQuery>();
    api.route("get", "/api/threads/{id}/text", files::text).query::<files::PathQuery>();
    api.route("get", "/api/threads/{id}/download", files::download).query::<files::PathQuery>().produces(BYTES);
    api.route("get", "/api/threads/{id}/zip", files::zip).query::<files::PathQuery>().produces(BYTES);
    api.route("post", "/api/threads/{id}/uploads", files::upload);
    api.route("get", "/api/questions", threads::questions);
    api.route("post", "/api/questions/{id}", threads::answer);
    api.route("get", "/api/keys", keys::list);
    api.route("put", "/api/keys/{name}", keys::set);
    api.route("get", "/api/ports", overview::ports);
    api.route("get", "/api/usage", overview::usage);
    api.route("get", "/api/skills", skills::list);
    api.route("get", "/api/skills/{name}", skills::show);
    api.route("put", "/api/skills/{name}", skills::save);
    api.route("post", "/api/skills/{name}", skills::change);
    api.route("delete", "/api/skills/{name}", skills::remove);
    api.route("get", "/api/skills/{name}/diff", skills::diff);
    api.route("get", "/api/texts/{name}", texts::show);
    api.route("put", "/api/texts/{name}", texts::save);
    for describe_feature in crate::features::support::openapi::ROUTE_DESCRIPTIONS {
        describe_feature(api);
    }
}
