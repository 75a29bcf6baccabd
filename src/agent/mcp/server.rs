//! Keeps one server connected, and its lists fresh.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use serde_json::{Map, Value, json};
use tokio::sync::{Notify, watch};
use tokio_util::sync::CancellationToken;

use super::catalogue::Catalogue;
use super::{Caller, Connection, Content, Failure, Launch, Prompt, Respondent};
use crate::config::Grant;
use crate::kernel::{Converter, NoticeSender};
use crate::system::backoff::Backoff;

pub(super) const INTERRUPTED: &str = "The user interrupted it.";
const BACKOFF: Backoff = Backoff { first: Duration::from_secs(1), longest: Duration::from_secs(60) };
/// After this many failures in a row it waits to be needed.
const MAX_ATTEMPTS: u32 = 7;
/// A connection that has lasted this long starts the count again.
const STEADY: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub enum State {
    Starting,
    Ready(Arc<Connection>),
    Down(String),
}

pub struct Server {
    pub launch: Launch,
    state: watch::Sender<State>,
    catalogue: watch::Sender<Arc<Catalogue>>,
    notice_sender: NoticeSender,
    converter: Arc<dyn Converter>,
    /// Until when a run waits for its first start. `None` once a run has gone on without it.
    awaited_until: Mutex<Option<Instant>>,
    wake: Notify,
    stop: CancellationToken,
}

impl Server {
    pub(super) fn start(launch: Launch, notice_sender: NoticeSender, converter: Arc<dyn Converter>) -> Arc<Self> {
        let (state, catalogue) = (watch::Sender::new(State::Starting), watch::Sender::default());
        let awaited_until = Mutex::new(Some(Instant::now() + launch.wait_at_start()));
        let server = Arc::new(Self {
            launch,
            state,
            catalogue,
            notice_sender,
            converter,
            awaited_until,
            wake: Notify::new(),
            stop: CancellationToken::new(),
        });
        let kept = server.clone();
        tokio::spawn(async move {
            kept.stop.run_until_cancelled(kept.keep_up()).await;
            kept.state.send_replace(State::Down("it has been removed".to_owned()));
        });
        server
    }

    pub(super) fn stop(&self) {
        self.stop.cancel();
    }

    pub fn state(&self) -> State {
        self.state.borrow().clone()
    }

    pub fn catalogue(&self) -> Arc<Catalogue> {
        self.catalogue.borrow().clone()
    }

    pub async fn settle(&self) -> State {
        let _ = self.state.subscribe().wait_for(|state| !matches!(state, State::Starting)).await;
        self.state()
    }

    pub(super) async fn settle_or_join_late(&self) {
        let awaited_until = || self.awaited_until.lock().unwrap_or_else(PoisonError::into_inner);
        let Some(deadline) = *awaited_until() else { return };
        if tokio::time::timeout_at(deadline.into(), self.settle()).await.is_err() && awaited_until().take().is_some() {
            let id = &self.launch.id;
            self.notice_sender.warn(format!("the MCP server {id} is still starting; its tools join when it is ready"));
        }
    }

    /// Has a server that is down tried again at once.
    pub async fn revive(&self) {
        if let State::Ready(connection) = self.state() {
            connection.verify().await;
        }
        let is_closing = |state: &State| matches!(state, State::Ready(open) if open.closed.is_cancelled() || open.peer.is_transport_closed());
        let _ = self.state.subscribe().wait_for(|state| !is_closing(state)).await;
        if matches!(self.state(), State::Down(_)) && !self.stop.is_cancelled() {
            *self.awaited_until.lock().unwrap_or_else(PoisonError::into_inner) =
                Some(Instant::now() + self.launch.wait_at_start());
            self.state.send_replace(State::Starting);
            self.wake.notify_one();
        }
    }

    pub(super) async fn connection(&self) -> Result<Arc<Connection>, String> {
        self.revive().await;
        match self.settle().await {
            State::Ready(connection) => Ok(connection),
            State::Down(why) => Err(format!("The MCP server {} is down: {why}.", self.launch.id)),
            State::Starting => Err(format!("The MCP server {} is starting; try again.", self.launch.id)),
        }
    }

    /// A token that needs no browser is renewed by connecting again. The server has refused the first
    /// attempt, so nothing is done twice.
    pub(super) async fn content(&self, method: &str, params: Value, caller: Caller<'_>) -> Result<Content, String> {
        let mut may_renew = self.launch.entry.as_ref().is_ok_and(|entry| entry.oauth.grant != Grant::AuthorizationCode);
        loop {
            let connection = caller.cancel.run_until_cancelled(self.connection()).await.ok_or(INTERRUPTED)??;
            match connection.content(method, params.clone(), caller).await {
                Err(Failure::Login(_)) if std::mem::take(&mut may_renew) => connection.closed.cancel(),
                Err(_) if caller.cancel.is_cancelled() => return Err(INTERRUPTED.to_owned()),
                content => return content.map_err(|failure| self.explain(&failure)),
            }
        }
    }

    pub(super) fn explain(&self, failure: &Failure) -> String {
        format!("The MCP server {} failed: {}.", self.launch.id, failure.explain(&self.launch.id))
    }

    /// `typed` is `name=value` words, or values in order; the last argument takes the rest.
    pub async fn prompt(&self, prompt: &Prompt, typed: &str) -> Result<Content, String> {
        let words = shlex::split(typed).unwrap_or_else(|| typed.split_whitespace().map(str::to_owned).collect());
        let (mut given, mut rest) = (Map::new(), Vec::new());
        for word in words {
            match word.split_once('=').filter(|(name, _)| prompt.arguments.iter().any(|(known, _)| known == name)) {
                Some((name, value)) => drop(given.insert(name.to_owned(), value.into())),
                None => rest.push(word),
            }
        }
        let open: Vec<&(String, bool)> =
            prompt.arguments.iter().filter(|(name, _)| !given.contains_key(name)).collect();
        for (index, (name, is_required)) in open.iter().enumerate() {
            let end = if index + 1 == open.len() { rest.len() } else { index + 1 };
            match rest.get(index..end).filter(|words| !words.is_empty()) {
                Some(words) => drop(given.insert(name.clone(), Value::from(words.join(" ")))),
                None if *is_required => return Err(format!("/{} needs its argument {name}.", prompt.command)),
                None => {}
            }
        }
        let caller = Caller { cancel: &CancellationToken::new(), on_progress: &drop, respondent: Respondent::Nobody };
        self.content("prompts/get", json!({"name": prompt.name, "arguments": given}), caller).await
    }

    async fn keep_up(self: &Arc<Self>) {
        let (notice_sender, mut failures) = (&self.notice_sender, 0);
        loop {
            let mut ready_since = None;
            let failure = self.serve(&mut ready_since).await;
            failures = if ready_since.is_some_and(|since| since.elapsed() > STEADY) { 1 } else { failures + 1 };
            let (id, why) = (&self.launch.id, failure.explain(&self.launch.id));
            tracing::debug!(server = id, failures, "an MCP server is down");
            if failures == 1 {
                notice_sender.warn(format!("the MCP server {id} is down: {why}"));
            }
            self.state.send_replace(State::Down(notice_sender.redactor.redact(why)));
            let may_pass = matches!(failure, Failure::Other(_)) && failures < MAX_ATTEMPTS;
            tokio::select! {
                () = self.wake.notified() => {}
                () = tokio::time::sleep(BACKOFF.wait_with_jitter(failures)), if may_pass => {}
            }
        }
    }

    /// Returns why it is no longer connected.
    async fn serve(self: &Arc<Self>, ready_since: &mut Option<Instant>) -> Failure {
        let (connection, entry) =
            match (Connection::open(&self.launch, self.converter.clone()).await, &self.launch.entry) {
                (Ok(connection), Ok(entry)) => (Arc::new(connection), entry),
                (Err(failure), _) => return failure,
                (_, Err(why)) => return Failure::Final(why.clone()),
            };
        let ourselves = Arc::downgrade(self);
        loop {
            match tokio::time::timeout(self.launch.patience(), connection.catalogue(entry, &ourselves)).await {
                Ok(Ok(catalogue)) => drop(self.catalogue.send_replace(Arc::new(catalogue))),
                Ok(Err(failure)) => return failure,
                Err(_) => {
                    return Failure::Other("it did not list its tools in time (initialize_timeout_ms)".to_owned());
                }
            }
            tracing::debug!(server = self.launch.id, "an MCP server is ready");
            ready_since.get_or_insert_with(Instant::now);
            self.state.send_replace(State::Ready(connection.clone()));
            if connection.closed.run_until_cancelled(connection.changed.notified()).await.is_none() {
                return Failure::Other(connection.why_closed().await);
            }
        }
    }
}
