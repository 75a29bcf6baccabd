//! The background task that keeps one server connected and its catalogue up to date.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::connection::Connection;
use super::failure::Failure;
use super::launch::Launch;
use super::server::{Server, State};
use crate::kernel::{Converter, NoticeSender};
use crate::system::backoff::Backoff;

const BACKOFF: Backoff = Backoff { first: Duration::from_secs(1), longest: Duration::from_secs(60) };
/// After this many failures in a row, the server is not tried again until it is needed.
const MAX_ATTEMPTS: u32 = 7;
/// A connection that has lasted this long resets the count of failures.
const STABLE_AFTER: Duration = Duration::from_secs(60);

/// Returns at once. The task runs until the server is stopped.
pub fn start(launch: Launch, notice_sender: NoticeSender, converter: Arc<dyn Converter>) -> Arc<Server> {
    let server = Arc::new(Server::new(launch, notice_sender, converter));
    let supervised = server.clone();
    tokio::spawn(async move {
        supervised.stop.run_until_cancelled(keep_connected(&supervised)).await;
        supervised.state.send_replace(State::Down("it has been removed".to_owned()));
    });
    server
}

async fn keep_connected(server: &Arc<Server>) {
    let id = &server.launch.id;
    let notice_sender = &server.notice_sender;
    let mut failures = 0;
    loop {
        let mut ready_since = None;
        let failure = serve(server, &mut ready_since).await;
        failures = if ready_since.is_some_and(|since| since.elapsed() > STABLE_AFTER) { 1 } else { failures + 1 };

        let why = failure.explain(id);
        tracing::debug!(server = id, failures, "an MCP server is down");
        if failures == 1 {
            notice_sender.warn(format!("the MCP server {id} is down: {why}"));
        }
        server.state.send_replace(State::Down(notice_sender.redactor.redact(why)));

        let should_retry = matches!(failure, Failure::Other(_)) && failures < MAX_ATTEMPTS;
        tokio::select! {
            () = server.wake.notified() => {}
            () = tokio::time::sleep(BACKOFF.wait_with_jitter(failures)), if should_retry => {}
        }
    }
}

/// Connects, and reloads the catalogue whenever it changes. Returns why the connection ended.
async fn serve(server: &Arc<Server>, ready_since: &mut Option<Instant>) -> Failure {
    let entry = match &server.launch.entry {
        Ok(entry) => entry,
        Err(why) => return Failure::Final(why.clone()),
    };
    let connection = match Connection::open(&server.launch, server.converter.clone()).await {
        Ok(connection) => Arc::new(connection),
        Err(failure) => return failure,
    };

    let weak_server = Arc::downgrade(server);
    loop {
        let listing = connection.catalogue(entry, &weak_server);
        let catalogue = match tokio::time::timeout(server.launch.start_timeout(), listing).await {
            Ok(Ok(catalogue)) => catalogue,
            Ok(Err(failure)) => return failure,
            Err(_) => {
                return Failure::Other("it did not list its tools in time (initialize_timeout_ms)".to_owned());
            }
        };
        server.catalogue.send_replace(Arc::new(catalogue));

        tracing::debug!(server = server.launch.id, "an MCP server is ready");
        ready_since.get_or_insert_with(Instant::now);
        server.state.send_replace(State::Ready(connection.clone()));
        if connection.closed.run_until_cancelled(connection.changed.notified()).await.is_none() {
            return Failure::Other(connection.why_closed().await);
        }
    }
}
