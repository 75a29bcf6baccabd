//! Threads, their events and their questions.

use std::convert::Infallible;
use std::sync::Arc;

use axum::Json;
use axum::extract::{FromRequestParts, Path, Query, State};
use axum::http::HeaderMap;
use axum::http::request::Parts;
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::{Stream, StreamExt, stream};
use serde::Deserialize;
use serde_json::json;

use super::ApiState;
use crate::config::Choices;
use crate::conversation::Op;
use crate::features::support::http::{Answer, ApiError, done};
use crate::hosts::web::feed::Cursor;
use crate::hosts::web::guard::text;
use crate::hosts::web::view::{self, Snapshot, Thread, Threads};
use crate::kernel::{Reply, SessionId};
use crate::system::process::now_ms;
use crate::system::text::headline;

const MAX_LISTED: usize = 2000;

/// The thread that the address names.
pub struct Named(pub Arc<Thread>);

impl FromRequestParts<Arc<Threads>> for Named {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, threads: &Arc<Threads>) -> Answer<Self> {
        let id = Path::<SessionId>::from_request_parts(parts, threads).await;
        let Path(id) = id.map_err(|_| ApiError::unknown("that is not the id of a thread."))?;
        Ok(Self(threads.open(&id)?))
    }
}

#[derive(Deserialize)]
pub struct Filter {
    search: Option<String>,
    limit: Option<usize>,
}

pub async fn list(State(threads): ApiState, Query(Filter { search, limit }): Query<Filter>) -> Answer {
    let (store, limit) = (threads.store.clone(), limit.unwrap_or(200).min(MAX_LISTED));
    let search = search.filter(|text| !text.trim().is_empty());
    let (mut busy, shows_all) = (threads.busy(), search.is_none());
    let find = move || search.map_or_else(|| store.list_personal(None, limit), |text| store.search(&text, limit));
    let mut listed = Vec::new();
    for listing in tokio::task::spawn_blocking(find).await?? {
        let is_busy = busy.extract_if(.., |(id, _)| *id == listing.session_id).count() > 0;
        let folder = threads.config().home.show(listing.workspace.as_ref());
        listed.push(json!({"id": listing.session_id, "title": listing.title, "folder": folder,
            "updated_ms": listing.updated_ms, "busy": is_busy}));
    }
    // Their first line is not stored yet.
    let new = busy.into_iter().filter(|_| shows_all).map(|(id, line)| {
        json!({"id": id, "title": headline(&line, 80), "folder": "", "updated_ms": now_ms(), "busy": true})
    });
    Ok(Json(new.chain(listed).collect()))
}

pub async fn create(State(threads): ApiState, Json(mut choices): Json<Choices>) -> Answer {
    let config = threads.config();
    choices.folder = choices.folder.map(|folder| crate::system::fs::resolve(&folder, &config.cwd, &config.home.user));
    if let Some(absent) = choices.folder.as_ref().filter(|folder| !folder.is_dir()) {
        return Err(ApiError::refused(format!("{} is not a folder. Name one that exists.", config.home.show(absent))));
    }
    Ok(Json(json!({"id": threads.create(choices)?.id})))
}

pub async fn show(
    State(threads): ApiState,
    Named(thread): Named,
    Query(filter): Query<Filter>,
) -> Answer<Json<Snapshot>> {
    Ok(Json(view::snapshot(&threads, &thread, filter.limit.unwrap_or(400)).await?))
}

pub async fn choose(Named(thread): Named, Json(choices): Json<Choices>) -> Answer {
    thread.conversation.send(Op::Choose(choices))?;
    done()
}

pub async fn delete(State(threads): ApiState, Named(thread): Named) -> Answer {
    threads.delete(&thread)?;
    done()
}

#[derive(Deserialize)]
pub struct Line {
    text: String,
}

pub async fn submit(State(threads): ApiState, Named(thread): Named, Json(Line { text }): Json<Line>) -> Answer {
    threads.submit(&thread, &text).await?;
    done()
}

pub async fn interrupt(Named(thread): Named) -> Answer {
    let lines = thread.conversation.take_back();
    thread.conversation.send(Op::Interrupt)?;
    Ok(Json(json!({"lines": lines})))
}

#[derive(Deserialize)]
pub struct Start {
    after: Option<String>,
}

pub async fn events(Named(thread): Named, Query(start): Query<Start>, headers: HeaderMap) -> Answer<Response> {
    let after =
        text(&headers, "last-event-id").or(start.after.as_deref()).and_then(|after| after.parse::<Cursor>().ok());
    let after =
        after.ok_or(ApiError::refused("after takes the cursor of the thread, or the id of one of its events."))?;
    let news = thread.view.news.subscribe();
    let batches = stream::unfold(Some((thread, news, after)), |reader| async {
        let (thread, mut news, after) = reader?;
        loop {
            let Some(missed) = thread.view.events_after(after) else {
                return Some((vec![Event::default().data(r#"{"kind":"resync","payload":{}}"#)], None));
            };
            if let Some(&(last, _)) = missed.last() {
                let events = missed.iter().map(|(cursor, event)| Event::default().id(cursor.to_string()).data(event));
                return Some((events.collect(), Some((thread, news, last))));
            }
            thread.conversation.closing().run_until_cancelled(news.changed()).await?.ok()?;
        }
    });
    Ok(as_stream(batches.flat_map(stream::iter)))
}

pub async fn changes(State(threads): ApiState) -> Response {
    let mut changed = threads.changed.subscribe();
    changed.mark_changed();
    as_stream(stream::unfold(changed, |mut changed| async {
        changed.changed().await.ok().map(|()| (Event::default().data("changed"), changed))
    }))
}

fn as_stream(events: impl Stream<Item = Event> + Send + 'static) -> Response {
    let opening = stream::iter([Event::default().retry(std::time::Duration::from_secs(1))]);
    Sse::new(opening.chain(events).map(Ok::<_, Infallible>)).keep_alive(KeepAlive::default()).into_response()
}

pub async fn questions(State(threads): ApiState) -> Answer {
    Ok(Json(json!(threads.board.open_questions())))
}

#[derive(Deserialize)]
pub struct Answered {
    reply: Reply,
}

pub async fn answer(
    State(threads): ApiState,
    Path(id): Path<String>,
    Json(Answered { reply }): Json<Answered>,
) -> Answer {
    let gone = || ApiError::unknown("that question has been answered, or its run has ended.");
    let posted = threads.board.open_questions().into_iter().find(|posted| posted.id == id).ok_or_else(gone)?;
    if !posted.question.takes(&reply) {
        return Err(ApiError::refused(
            "an approval takes yes, no or, if it has rules, always. A choice takes text or no.",
        ));
    }
    threads.board.answer(&id, &reply)?.then_some(()).ok_or_else(gone)?;
    threads.changed.send_replace(());
    done()
}
