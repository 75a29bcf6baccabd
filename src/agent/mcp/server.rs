//! One server as its users see it: its state, what it offers, and requests to it. `supervisor` keeps it connected.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use serde_json::{Map, Value, json};
use tokio::sync::{Notify, watch};
use tokio_util::sync::CancellationToken;

use super::catalogue::{Catalogue, Prompt};
use super::connection::Connection;
use super::content::Content;
use super::failure::Failure;
use super::form::Respondent;
use super::launch::Launch;
use super::request::Caller;
use crate::config::Grant;
use crate::kernel::{Converter, NoticeSender};

pub(super) const INTERRUPTED: &str = "The user interrupted it.";

#[derive(Clone)]
pub enum State {
    Starting,
    Ready(Arc<Connection>),
    Down(String),
}

pub struct Server {
    pub launch: Launch,
    pub(super) state: watch::Sender<State>,
    pub(super) catalogue: watch::Sender<Arc<Catalogue>>,
    pub(super) notice_sender: NoticeSender,
    pub(super) converter: Arc<dyn Converter>,
    /// Until when a run waits for the server to start. `None` once a run has gone on without it.
    start_deadline: Mutex<Option<Instant>>,
    /// Tells the supervisor to connect again at once.
    pub(super) wake: Notify,
    pub(super) stop: CancellationToken,
}

impl Server {
    pub(super) fn new(launch: Launch, notice_sender: NoticeSender, converter: Arc<dyn Converter>) -> Self {
        let start_deadline = Mutex::new(Some(Instant::now() + launch.wait_at_start()));
        Self {
            launch,
            state: watch::Sender::new(State::Starting),
            catalogue: watch::Sender::default(),
            notice_sender,
            converter,
            start_deadline,
            wake: Notify::new(),
            stop: CancellationToken::new(),
        }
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

    /// Waits until the server is ready or down.
    pub async fn wait_until_started(&self) -> State {
        let _ = self.state.subscribe().wait_for(|state| !matches!(state, State::Starting)).await;
        self.state()
    }

    pub(super) async fn settle_until_deadline(&self) {
        let start_deadline = || self.start_deadline.lock().unwrap_or_else(PoisonError::into_inner);
        let Some(deadline) = *start_deadline() else { return };
        let timed_out = tokio::time::timeout_at(deadline.into(), self.wait_until_started()).await.is_err();
        if timed_out && start_deadline().take().is_some() {
            let id = &self.launch.id;
            self.notice_sender.warn(format!("the MCP server {id} is still starting; its tools join when it is ready"));
        }
    }

    /// If the server is down, makes the supervisor try it again at once.
    pub async fn reconnect_if_down(&self) {
        if let State::Ready(connection) = self.state() {
            connection.close_if_unresponsive().await;
        }
        let is_closing = |state: &State| match state {
            State::Ready(connection) => connection.closed.is_cancelled() || connection.peer.is_transport_closed(),
            _ => false,
        };
        let _ = self.state.subscribe().wait_for(|state| !is_closing(state)).await;

        if matches!(self.state(), State::Down(_)) && !self.stop.is_cancelled() {
            *self.start_deadline.lock().unwrap_or_else(PoisonError::into_inner) =
                Some(Instant::now() + self.launch.wait_at_start());
            self.state.send_replace(State::Starting);
            self.wake.notify_one();
        }
    }

    pub(super) async fn connection(&self) -> Result<Arc<Connection>, String> {
        self.reconnect_if_down().await;
        match self.wait_until_started().await {
            State::Ready(connection) => Ok(connection),
            State::Down(why) => Err(format!("The MCP server {} is down: {why}.", self.launch.id)),
            State::Starting => Err(format!("The MCP server {} is starting; try again.", self.launch.id)),
        }
    }

    /// If a token that needs no browser is refused, a new connection renews it and the request is sent once more. The
    /// server did not act on the first attempt, so nothing is done twice.
    pub(super) async fn content(&self, method: &str, params: Value, caller: Caller<'_>) -> Result<Content, String> {
        let mut may_renew = self.launch.entry.as_ref().is_ok_and(|entry| entry.oauth.grant != Grant::AuthorizationCode);
        loop {
            let connection = caller.cancel.run_until_cancelled(self.connection()).await.ok_or(INTERRUPTED)??;
            match connection.content(method, params.clone(), caller).await {
                Err(Failure::Login(_)) if may_renew => {
                    may_renew = false;
                    connection.closed.cancel();
                }
                Err(_) if caller.cancel.is_cancelled() => return Err(INTERRUPTED.to_owned()),
                content => return content.map_err(|failure| self.explain(&failure)),
            }
        }
    }

    pub(super) fn explain(&self, failure: &Failure) -> String {
        format!("The MCP server {} failed: {}.", self.launch.id, failure.explain(&self.launch.id))
    }

    /// Reads a resource that the user has named.
    pub async fn resource(&self, uri: &str, cancel: &CancellationToken) -> Result<Content, String> {
        let caller = Caller { cancel, on_progress: &drop, respondent: Respondent::Nobody };
        self.content("resources/read", json!({"uri": uri}), caller).await
    }

    /// Gets a prompt with the arguments that the user typed after its slash command.
    pub async fn prompt(&self, prompt: &Prompt, typed: &str) -> Result<Content, String> {
        let given = parse_prompt_arguments(prompt, typed)?;
        let caller = Caller { cancel: &CancellationToken::new(), on_progress: &drop, respondent: Respondent::Nobody };
        self.content("prompts/get", json!({"name": prompt.name, "arguments": given}), caller).await
    }
}

/// `typed` holds `name=value` words, or bare values in the order of the arguments. The last argument takes the rest.
fn parse_prompt_arguments(prompt: &Prompt, typed: &str) -> Result<Map<String, Value>, String> {
    let words = shlex::split(typed).unwrap_or_else(|| typed.split_whitespace().map(str::to_owned).collect());
    let mut given = Map::new();
    let mut positional = Vec::new();
    for word in words {
        match word.split_once('=').filter(|(name, _)| prompt.arguments.iter().any(|(known, _)| known == name)) {
            Some((name, value)) => {
                given.insert(name.to_owned(), value.into());
            }
            None => positional.push(word),
        }
    }

    let unfilled: Vec<&(String, bool)> =
        prompt.arguments.iter().filter(|(name, _)| !given.contains_key(name)).collect();
    for (index, (name, is_required)) in unfilled.iter().enumerate() {
        let end = if index + 1 == unfilled.len() { positional.len() } else { index + 1 };
        match positional.get(index..end).filter(|words| !words.is_empty()) {
            Some(words) => {
                given.insert(name.clone(), Value::from(words.join(" ")));
            }
            None if *is_required => return Err(format!("/{} needs its argument {name}.", prompt.command)),
            None => {}
        }
    }
    Ok(given)
}
