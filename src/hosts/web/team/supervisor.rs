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

use super::context::TeamContext;
use super::limited::counted;
use super::model_proxy::ModelProxy;
use super::network::serve_proxy;
use super::quota::Quota;
use super::spending::Spending;
use crate::config::Relay;
use crate::conversation::Unavailable;
use crate::features::support::http::{ApiError, ApiResult};
use crate::hosts::web::accounts::{Account, RECHECK_INTERVAL};
use crate::system::fs::create_private_dir;
use crate::system::net::{Connection, root_cause};
use crate::system::text::{headline, sanitize};

/// A process that has failed is started again after this long even without a request, because its schedules may be due.
const RESTART_DELAY: Duration = Duration::from_secs(60);
/// How many requests one member may have open, so that no member can use up the server's file descriptors.
const MAX_REQUESTS: usize = 32;
/// How many connections to their own apps one member may have open.
const MAX_TUNNELS: usize = 128;
const PERMIT_TIMEOUT: Duration = Duration::from_secs(3);

pub struct Member {
    pub spending: Arc<Spending>,
    pub quota: Arc<Quota>,
    id: String,
    name: String,
    relay: Relay,
    client: reqwest::Client,
    permits: Arc<Semaphore>,
    tunnel_permits: Arc<Semaphore>,
    woken: Notify,
    /// Why the member's process last failed. It is added to the error of a request that gets no answer.
    last_failure: Mutex<String>,
}

impl Member {
    /// `folder` will hold the member's sockets.
    pub fn set_up(team: &Arc<TeamContext>, account: &Account, folder: PathBuf) -> anyhow::Result<Arc<Self>> {
        let relay = Relay { folder: folder.join("relay") };
        let socket = folder.join("api.sock");
        let _ = std::fs::remove_dir_all(&folder);
        create_private_dir(&relay.folder)?;
        create_private_dir(&team.folders.member(&account.id))?;
        let api = UnixListener::bind(&socket)?;
        let models = tokio::net::UnixListener::bind(relay.socket())?;
        let hosts = tokio::net::UnixListener::bind(relay.proxy_socket())?;
        api.set_nonblocking(true)?;
        let folders = vec![team.folders.member(&account.id), team.folders.temporary(&account.id)];
        let spending = Arc::new(Spending::new(&team.folders, &account.id)?);
        let member = Arc::new(Self {
            spending,
            quota: Arc::new(Quota::new(&team.config.settings.team, folders)),
            id: account.id.clone(),
            name: account.name.clone(),
            relay,
            client: crate::system::net::over_socket(socket)?,
            permits: Arc::new(Semaphore::new(MAX_REQUESTS)),
            tunnel_permits: Arc::new(Semaphore::new(MAX_TUNNELS)),
            woken: Notify::new(),
            last_failure: Mutex::default(),
        });
        let proxy = ModelProxy::new(team.clone(), member.spending.clone(), member.quota.clone()).serve(models);
        let team = team.clone();
        let supervised = member.clone();
        tokio::spawn(async move {
            tokio::select! {
                _ = proxy => {}
                () = serve_proxy(team.config.settings.team.clone(), hosts) => {}
                () = supervised.supervise(&team, &api) => {}
                () = team.stopping.cancelled() => {}
            }
        });
        Ok(member)
    }

    pub fn wake(&self) {
        self.woken.notify_one();
    }

    /// Starts the member's process whenever it is needed, until the account is removed.
    async fn supervise(&self, team: &TeamContext, api: &UnixListener) {
        let mut has_failed = false;
        loop {
            // A listener that is treated as a stream is readable while a caller waits, and this accepts no connection.
            let request_waiting = async {
                api.set_nonblocking(true)?;
                UnixStream::from_std(OwnedFd::from(api.try_clone()?).into())?.readable().await
            };
            tokio::select! {
                _ = request_waiting => {}
                () = self.woken.notified() => {}
                () = tokio::time::sleep(RESTART_DELAY), if has_failed => {}
            }
            let removed = async {
                while !matches!(team.accounts.account(&self.id), Ok(None)) {
                    tokio::time::sleep(RECHECK_INTERVAL).await;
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
                *self.last_failure.lock().unwrap_or_else(PoisonError::into_inner) = why;
                tokio::time::sleep(Duration::from_secs(1)).await;
                // This disconnects the callers who are waiting. The member's process shared the socket, and may have
                // made it blocking.
                while api.set_nonblocking(true).is_ok() && api.accept().is_ok() {}
            }
        }
    }

    async fn run(&self, team: &TeamContext, api: &UnixListener) -> anyhow::Result<()> {
        team.models.write_relay_files(&team.config, &self.relay)?;
        let (home, temporary) = (team.folders.member(&self.id), team.folders.temporary(&self.id));
        let left_over = temporary.clone();
        let _ = tokio::task::spawn_blocking(|| std::fs::remove_dir_all(left_over)).await;
        create_private_dir(&temporary)?;

        let mut command = team.sandbox.command(&self.name, [&home, &temporary], &self.relay.folder);
        command.args(["team", "member", &team.config.settings.team.max_processes.to_string()]);
        command.stdin(OwnedFd::from(api.try_clone()?)).stdout(Stdio::null()).stderr(Stdio::piped());
        let process = command.spawn()?;
        let id = process.id().unwrap_or_default();
        tokio::select! {
            ended = wait(process) => ended,
            why = self.quota.exceeded(id) => anyhow::bail!("it was stopped, because {why}."),
        }
    }

    /// Connects to a port in the member's sandbox.
    pub async fn connect(&self, port: u16) -> anyhow::Result<impl Connection + use<>> {
        let permit = tokio::time::timeout(PERMIT_TIMEOUT, self.tunnel_permits.clone().acquire_owned()).await??;
        let request = self.client.get(format!("http://member/ports/{port}"));
        let response = request.header("connection", "upgrade").header("upgrade", "tcp").send().await?;
        Ok(counted(response.error_for_status()?.upgrade().await?, permit))
    }

    pub async fn forward(&self, request: Request) -> ApiResult<Response> {
        if request.uri().path().ends_with("/uploads") {
            self.quota.check_disk().map_err(|why| ApiError(StatusCode::INSUFFICIENT_STORAGE, why))?;
        }
        let permit =
            tokio::time::timeout(PERMIT_TIMEOUT, self.permits.clone().acquire_owned()).await.map_err(|_| {
                ApiError(
                    StatusCode::TOO_MANY_REQUESTS,
                    format!("you have {MAX_REQUESTS} requests open. Close some pages."),
                )
            })??;
        let (head, body) = request.into_parts();
        let address = format!("http://member{}", head.uri.path_and_query().map_or("/", |path| path.as_str()));
        let mut request = self.client.request(head.method, address).headers(head.headers);
        if !body.is_end_stream() {
            request = request.body(reqwest::Body::wrap_stream(body.into_data_stream()));
        }
        let response = request.send().await.map_err(|error| {
            let last = self.last_failure.lock().unwrap_or_else(PoisonError::into_inner);
            Unavailable(format!("your agent did not answer: {}. Try again. {last}", root_cause(&error)))
        })?;
        // The response body owns the permit, so a stream counts for as long as it is open.
        let hold_permit = move |_: &_| {
            let _held = &permit;
        };
        Ok(Response::from(response)
            .map(|body| Body::from_stream(Body::new(body).into_data_stream().inspect(hold_permit))))
    }
}

/// Waits for a member's process. If it fails, the error has the last line that it printed.
async fn wait(mut process: tokio::process::Child) -> anyhow::Result<()> {
    let mut last_line = String::new();
    let mut stderr = process.stderr.take().map(ReaderStream::new);
    while let Some(stderr) = &mut stderr
        && let Some(Ok(chunk)) = stderr.next().await
    {
        let text = String::from_utf8_lossy(&chunk);
        last_line = headline(&sanitize(text.trim().lines().last().unwrap_or_default()), 400);
    }
    let status = process.wait().await?;
    anyhow::ensure!(status.success(), "{status}. {last_line}");
    Ok(())
}
