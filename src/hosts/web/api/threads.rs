//! The routes for threads, their events and their questions.

use std::convert::Infallible;
use std::sync::Arc;

use axum::Json;
use axum::extract::{FromRequestParts, Path, Query, State};
use axum::http::HeaderMap;
use axum::http::request::Parts;
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::{Stream, StreamExt, stream};
use serde::{Deserialize, Serialize};

use super::sent::SentIds;
use crate::config::Choices;
use crate::conversation::Op;
use crate::conversation::questions::OpenQuestion;
use crate::features::support::http::{ApiError, ApiResult, Done, JsonResult, done, header_text};
use crate::hosts::web::feed::Cursor;
use crate::hosts::web::view::{self, ApiState, Snapshot, Thread, Threads};
use crate::hosts::web::wire::HostEvent;
use crate::kernel::{Reply, SessionId};
use crate::system::process::now_ms;
use crate::system::text::headline;

const MAX_LISTED: usize = 2000;

/// The thread whose id is in the request's path.
pub struct RequestedThread(pub Arc<Thread>);

impl FromRequestParts<Arc<Threads>> for RequestedThread {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, threads: &Arc<Threads>) -> ApiResult<Self> {
        let id = Path::<SessionId>::from_request_parts(parts, threads).await;
        let Path(id) = id.map_err(|_| ApiError::not_found("that is not the id of a thread."))?;
        // Opening a thread may read its whole session.
        let threads = threads.clone();
        Ok(Self(tokio::task::spawn_blocking(move || threads.open(&id)).await??))
    }
}

#[cfg(test)]
impl crate::features::support::openapi::Input for RequestedThread {}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ListQuery {
    search: Option<String>,
    limit: Option<usize>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ListedThread {
    id: SessionId,
    title: String,
    folder: String,
    updated_ms: u64,
    busy: bool,
}

/// Lists the latest threads: 200 by default, and 2000 at most.
pub async fn list(State(threads): ApiState, Query(query): Query<ListQuery>) -> JsonResult<Vec<ListedThread>> {
    let limit = query.limit.unwrap_or(200).min(MAX_LISTED);
    let search = query.search.filter(|text| !text.trim().is_empty());
    let is_search = search.is_some();
    let mut busy = threads.busy();
    let store = threads.store.clone();
    let find = move || match search {
        Some(text) => store.search(&text, limit),
        None => store.list_personal(None, limit),
    };
    let mut stored = Vec::new();
    for listing in tokio::task::spawn_blocking(find).await?? {
        let is_busy = busy.extract_if(.., |(id, _)| *id == listing.session_id).count() > 0;
        stored.push(ListedThread {
            folder: threads.config().home.show(listing.workspace.as_ref()),
            id: listing.session_id,
            title: listing.title,
            updated_ms: listing.updated_ms,
            busy: is_busy,
        });
    }
    if is_search {
        return Ok(Json(stored));
    }
    // The busy threads that remain are new, and their first line is not stored yet.
    let new = busy.into_iter().map(|(id, line)| ListedThread {
        id,
        title: headline(&line, 80),
        folder: String::new(),
        updated_ms: now_ms(),
        busy: true,
    });
    Ok(Json(new.chain(stored).collect()))
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct CreatedThread {
    id: SessionId,
}

/// Makes a thread.
///
/// A choice that is null or left out is as the settings have it.
pub async fn create(State(threads): ApiState, Json(mut choices): Json<Choices>) -> JsonResult<CreatedThread> {
    let config = threads.config();
    choices.folder = choices.folder.map(|folder| crate::system::fs::resolve(&folder, &config.cwd, &config.home.user));
    if let Some(folder) = &choices.folder
        && !folder.is_dir()
    {
        let why = format!("{} is not a folder. Name one that exists.", config.home.show(folder));
        return Err(ApiError::bad_request(why));
    }
    let thread = tokio::task::spawn_blocking(move || threads.create(choices)).await??;
    Ok(Json(CreatedThread { id: thread.id.clone() }))
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct SnapshotQuery {
    limit: Option<usize>,
}

/// Gives a thread's state and its last events, 400 by default.
pub async fn show(
    State(threads): ApiState,
    RequestedThread(thread): RequestedThread,
    Query(query): Query<SnapshotQuery>,
) -> JsonResult<Snapshot> {
    Ok(Json(view::snapshot(&threads, &thread, query.limit.unwrap_or(400)).await?))
}

/// Changes a thread's choices, except its folder.
///
/// A choice that is null or left out stays as it is.
pub async fn choose(RequestedThread(thread): RequestedThread, Json(choices): Json<Choices>) -> JsonResult<Done> {
    thread.conversation.send(Op::Choose(choices))?;
    done()
}

/// Deletes a thread. The status is 409 while it is busy.
pub async fn delete(State(threads): ApiState, RequestedThread(thread): RequestedThread) -> JsonResult<Done> {
    let sent = SentIds::of(&threads.config().home, &thread.id);
    tokio::task::spawn_blocking(move || threads.delete(&thread)).await??;
    sent.remove();
    done()
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct NewMessage {
    text: String,
    /// Any text that the sender chooses. A message with the id of one of the thread's last 20 is not taken again.
    id: Option<String>,
}

/// Sends a message, a `/command` or a `!command`. A message steers a run that is under way.
pub async fn submit(
    State(threads): ApiState,
    RequestedThread(thread): RequestedThread,
    Json(message): Json<NewMessage>,
) -> JsonResult<Done> {
    let _submitting = thread.view.submitting.lock().await;
    let sent = SentIds::of(&threads.config().home, &thread.id);
    if !message.id.as_ref().is_some_and(|id| sent.has(id)) {
        threads.submit(&thread, &message.text).await?;
        message.id.iter().for_each(|id| sent.add(id));
    }
    done()
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ReturnedLines {
    lines: Vec<String>,
}

/// Stops the run, and takes back the lines that were waiting.
pub async fn interrupt(RequestedThread(thread): RequestedThread) -> JsonResult<ReturnedLines> {
    let lines = thread.conversation.take_back();
    thread.conversation.send(Op::Interrupt)?;
    Ok(Json(ReturnedLines { lines }))
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct EventsQuery {
    /// The cursor of the thread, or the id of one of its events.
    after: Option<String>,
}

/// Streams each `ThreadEvent` after a cursor or an event's id, one in each message.
///
/// `Last-Event-ID` wins over `after`. At `resync`, get the thread again.
pub async fn events(
    RequestedThread(thread): RequestedThread,
    Query(query): Query<EventsQuery>,
    headers: HeaderMap,
) -> ApiResult<Response> {
    let after = header_text(&headers, "last-event-id").or(query.after.as_deref());
    let Some(after) = after.and_then(|after| after.parse::<Cursor>().ok()) else {
        return Err(ApiError::bad_request("after takes the cursor of the thread, or the id of one of its events."));
    };
    let changed = thread.view.changed.subscribe();
    let batches = stream::unfold(Some((thread, changed, after)), |reader| async {
        let (thread, mut changed, after) = reader?;
        loop {
            let Some(missed) = thread.view.events_after(after) else {
                let resync = Event::default().json_data(HostEvent::Resync {}).ok()?;
                return Some((vec![resync], None));
            };
            if let Some(&(last, _)) = missed.last() {
                let events = missed.iter().map(|(cursor, event)| Event::default().id(cursor.to_string()).data(event));
                return Some((events.collect(), Some((thread, changed, last))));
            }
            thread.conversation.closing().run_until_cancelled(changed.changed()).await?.ok()?;
        }
    });
    Ok(event_stream(batches.flat_map(stream::iter)))
}

/// Sends "changed" at once, and again whenever the list of threads or the questions change.
pub async fn changes(State(threads): ApiState) -> Response {
    let mut changed = threads.changed.subscribe();
    changed.mark_changed();
    event_stream(stream::unfold(changed, |mut changed| async {
        changed.changed().await.ok()?;
        Some((Event::default().data("changed"), changed))
    }))
}

fn event_stream(events: impl Stream<Item = Event> + Send + 'static) -> Response {
    let opening = stream::iter([Event::default().retry(std::time::Duration::from_secs(1))]);
    Sse::new(opening.chain(events).map(Ok::<_, Infallible>)).keep_alive(KeepAlive::default()).into_response()
}

/// Lists what every thread, child and scheduled run is asking, oldest first.
pub async fn questions(State(threads): ApiState) -> Json<Vec<OpenQuestion>> {
    Json(threads.board.open_questions())
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ReplyRequest {
    /// An approval takes `yes` or `no`, `always` if it has rules, and `all_commands` for the thread if it offers that.
    /// A choice takes `text` or `no`.
    reply: Reply,
}

/// Answers a question. The status is 404 if it is no longer open.
pub async fn answer(
    State(threads): ApiState,
    Path(id): Path<String>,
    Json(ReplyRequest { reply }): Json<ReplyRequest>,
) -> JsonResult<Done> {
    let gone = || ApiError::not_found("that question has been answered, or its run has ended.");
    let posted = threads.board.open_questions().into_iter().find(|posted| posted.id == id).ok_or_else(gone)?;
    if !posted.question.takes(&reply) {
        return Err(ApiError::bad_request(
            "an approval takes yes, no or, if it has rules, always. A choice takes text or no.",
        ));
    }
    if !threads.board.answer(&id, &reply)? {
        return Err(gone());
    }
    threads.changed.send_replace(());
    done()
}
