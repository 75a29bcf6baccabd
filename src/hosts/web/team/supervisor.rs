//! The server's side of a member. It holds their socket, and starts their process when a request waits there.

use std::os::fd::OwnedFd;
use std::os::unix::net::UnixListener;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::extract::Request;
use axum::http::StatusCode;
use axum::response::Response;
use futures_util::StreamExt;
use tokio::net::UnixStream;
use tokio::sync::{Notify, Semaphore};
use tokio_util::io::ReaderStream;

use super::model_proxy::ModelProxy;
use super::{Spending, Team};
use crate::config::Relay;
use crate::conversation::Unavailable;
use crate::features::support::http::{Answer, ApiError};
use crate::hosts::web::access::RECHECK;
use crate::hosts::web::accounts::Account;
use crate::system::fs::create_private_dir;
use crate::system::text::{headline, sanitize};

/// For a process that has failed, and whose schedules may be due.
const RESTART: Duration = Duration::from_secs(60);
/// Of one member at once, so that none can use up the server's descriptors.
const MAX_REQUESTS: usize = 32;
const WAIT_FOR_TURN: Duration = Duration::from_secs(3);

pub struct Member {
    pub spending: Arc<Spending>,
    id: String,
    name: String,
    relay: Relay,
    client: reqwest::Client,
    turns: Arc<Semaphore>,
    woken: Notify,
    /// Of its process, to explain a failure.
    last_words: Mutex<String>,
}

impl Member {
    /// `folder` is for its sockets.
    pub fn set_up(team: &Arc<Team>, account: &Account, folder: PathBuf) -> anyhow::Result<Arc<Self>> {
        let (relay, socket) = (Relay { folder: folder.join("relay") }, folder.join("studio.sock"));
        let _ = std::fs::remove_dir_all(&folder);
        create_private_dir(&relay.folder)?;
        create_private_dir(&team.folders.member(&account.id))?;
        let (api, models) = (UnixListener::bind(&socket)?, tokio::net::UnixListener::bind(relay.socket())?);
        api.set_nonblocking(true)?;
        let spending = Arc::new(Spending::new(&team.folders, &account.id)?);
        let (id, name, client) = (account.id.clone(), account.name.clone(), crate::system::net::over_socket(socket)?);
        let member = Arc::new(Self {
            spending,
            id,
            name,
            relay,
            client,
            turns: Arc::new(Semaphore::new(MAX_REQUESTS)),
            woken: Notify::new(),
            last_words: Mutex::default(),
        });
        let lending = ModelProxy::new(team.clone(), member.spending.clone()).serve(models);
        let (team, kept) = (team.clone(), member.clone());
        tokio::spawn(async move {
            tokio::select! {
                _ = lending => {}
                () = kept.supervise(&team, &api) => {}
                () = team.stopping.cancelled() => {}
            }
        });
        Ok(member)
    }

    pub fn wake(&self) {
        self.woken.notify_one();
    }

    /// Ends once the account is gone.
    async fn supervise(&self, team: &Team, api: &UnixListener) {
        let mut has_failed = false;
        loop {
            // Seen as a stream, a listener is readable when a caller waits, and nothing is taken from it.
            let called = async {
                api.set_nonblocking(true)?;
                UnixStream::from_std(OwnedFd::from(api.try_clone()?).into())?.readable().await
            };
            tokio::select! {
                _ = called => {}
                () = self.woken.notified() => {}
                () = tokio::time::sleep(RESTART), if has_failed => {}
            }
            let removed = async {
                while !matches!(team.register.account(&self.id), Ok(None)) {
                    tokio::time::sleep(RECHECK).await;
                }
            };
            let ended = tokio::select! {
                biased;
                () = removed => return,
                ended = self.run(team, api) => ended,
            };
            has_failed = ended.is_err();
            if let Err(why) = ended {
                let why = format!("{why:#}");
                (team.warn)(&format!("the process of {} failed: {why}", self.name));
                *self.last_words.lock().unwrap_or_else(PoisonError::into_inner) = why;
                tokio::time::sleep(Duration::from_secs(1)).await;
                // The member has had the same socket, and may have changed it.
                while api.set_nonblocking(true).is_ok() && api.accept().is_ok() {}
            }
        }
    }

    async fn run(&self, team: &Team, api: &UnixListener) -> anyhow::Result<()> {
        team.models.describe(&team.config, &self.relay)?;
        let mut command = team.sandbox.command(&self.name, &team.folders.member(&self.id), &self.relay.folder);
        command.args(["team", "member"]).stdin(OwnedFd::from(api.try_clone()?));
        let mut process = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn()?;
        let (mut said, mut last) = (process.stderr.take().map(ReaderStream::new), String::new());
        while let Some(said) = &mut said
            && let Some(Ok(words)) = said.next().await
        {
            last = headline(&sanitize(String::from_utf8_lossy(&words).trim().lines().last().unwrap_or_default()), 400);
        }
        let status = process.wait().await?;
        anyhow::ensure!(status.success(), "{status}. {last}");
        Ok(())
    }

    pub async fn ask(&self, request: Request) -> Answer<Response> {
        let turn = tokio::time::timeout(WAIT_FOR_TURN, self.turns.clone().acquire_owned()).await.map_err(|_| {
            ApiError(StatusCode::TOO_MANY_REQUESTS, format!("you have {MAX_REQUESTS} requests open. Close some pages."))
        })??;
        let (head, body) = request.into_parts();
        let address = format!("http://member{}", head.uri.path_and_query().map_or("/", |path| path.as_str()));
        let mut request = self.client.request(head.method, address).headers(head.headers);
        if !body.is_end_stream() {
            request = request.body(reqwest::Body::wrap_stream(body.into_data_stream()));
        }
        let response = request.send().await.map_err(|error| {
            let last = self.last_words.lock().unwrap_or_else(PoisonError::into_inner);
            Unavailable(format!(
                "your agent did not answer: {}. Try again. {last}",
                crate::system::net::root_cause(&error)
            ))
        })?;
        let hold = move |_: &_| {
            let _held = &turn;
        };
        Ok(Response::from(response).map(|body| Body::from_stream(Body::new(body).into_data_stream().inspect(hold))))
    }
}
