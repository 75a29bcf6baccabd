//! A member's own process, inside the sandbox. Its standard input is the socket that it serves.

use std::os::fd::AsFd;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use axum::body::Body;
use axum::extract::{self, Request, State};
use axum::http::StatusCode;
use axum::middleware::{self, Next};
use axum::response::Response;
use axum::routing::get;
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};
use tokio::sync::watch;

use crate::config::{Config, Home, Overrides, Relay};
use crate::features::support::background::BACKGROUND_TASKS;
use crate::features::support::http::ApiResult;
use crate::hosts::web::view::{Threads, WebView};
use crate::hosts::web::{api, apps};

/// How long the process stays up after its last request.
const IDLE_TIMEOUT: Duration = Duration::from_secs(30 * 60);
/// How long the process stays up if no request comes at all.
const FIRST_REQUEST_TIMEOUT: Duration = Duration::from_secs(10);

pub async fn serve(
    max_processes: u32,
    run_background_tasks: impl AsyncFnOnce(&Config) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    super::quota::limit_processes(max_processes);
    let listener = std::os::unix::net::UnixListener::from(std::io::stdin().as_fd().try_clone_to_owned()?);
    listener.local_addr().context("only `kongming serve --team` starts this")?;
    listener.set_nonblocking(true)?;
    rustix::stdio::dup2_stdin(std::fs::File::open("/dev/null")?)?;
    let config = load_config()?;
    let relay = Relay::of(&config.env).context("only `kongming serve --team` starts this")?;
    super::network::open_proxy_port(relay).await?;
    let threads = Threads::start(&config, "web", |_| WebView::default())?;
    let requests = watch::Sender::new(());
    let routes = api::routes(threads.clone()).route("/ports/{port}", get(open_tunnel));
    let routes = routes.layer(middleware::from_fn_with_state(requests.clone(), track_request));
    tokio::select! {
        failed = axum::serve(tokio::net::UnixListener::from_std(listener)?, routes).into_future() => failed?,
        failed = run_background_tasks(&config) => failed?,
        () = until_idle(&threads, requests) => {}
    }
    threads.stop().await;
    Ok(())
}

/// Turns the server's connection into one to a port of the sandbox. No page can ask for it, as it is not under `/api`.
async fn open_tunnel(extract::Path(port): extract::Path<u16>, request: Request) -> ApiResult<Response> {
    let mut app = apps::connect(port).await?;
    tokio::spawn(async move {
        let mut server = TokioIo::new(hyper::upgrade::on(request).await.ok()?);
        tokio::io::copy_bidirectional(&mut server, &mut app).await.ok()
    });
    let response = Response::builder().status(StatusCode::SWITCHING_PROTOCOLS);
    Ok(response.header("connection", "upgrade").header("upgrade", "tcp").body(Body::empty())?)
}

/// Nobody else can repair a member's settings, so a broken file is moved aside and the process starts without it.
fn load_config() -> anyhow::Result<Config> {
    let home = Home::locate()?;
    let workspace = home.user.join("workspace");
    let set_aside = |file: &Path, folder: &Path, stem: &str, extension: &str| {
        let mut names = crate::system::fs::numbered(stem).map(|name| folder.join(name + extension));
        std::fs::rename(file, names.find(|name| name.symlink_metadata().is_err()).unwrap_or_default())
    };
    for folder in [&workspace, &home.root] {
        if folder.symlink_metadata().is_ok() && !folder.is_dir() {
            set_aside(folder, &home.user, "not-a-folder", "")?;
        }
    }
    std::fs::create_dir_all(&workspace)?;
    let fixed = [("session.backend", json!("file")), ("cluster.nats_url", Value::Null)];
    let flags = fixed.map(|(key, value)| (key, value, "the team")).into();
    let overrides = Overrides { workdir: Some(workspace.clone()), flags, ..Overrides::default() };
    loop {
        let broken = match Config::load(&overrides) {
            Ok(config) => return Ok(config),
            Err(broken) => broken,
        };
        let moved = match crate::config::broken_file(&home, &workspace) {
            Some(file) if file.ends_with(".env") => set_aside(&file, &workspace, ".env.broken", ""),
            Some(file) => set_aside(&file, &workspace, "broken-settings", ".yaml"),
            None => return Err(broken.into()),
        };
        if moved.is_err() {
            return Err(broken.into());
        }
    }
}

/// Signals each request, and holds a receiver while it is in progress so that [`until_idle`] can count it.
async fn track_request(State(requests): State<watch::Sender<()>>, request: Request, next: Next) -> Response {
    requests.send_replace(());
    let _in_progress = requests.subscribe();
    next.run(request).await
}

/// Resolves when no request has come for a while, no page is watching, nothing runs and nothing is scheduled.
async fn until_idle(threads: &Arc<Threads>, requests: watch::Sender<()>) {
    let mut received = requests.subscribe();
    let mut timeout = FIRST_REQUEST_TIMEOUT;
    let has_work_ahead = || BACKGROUND_TASKS.iter().any(|task| (task.has_work_ahead)(threads.config()));
    loop {
        let is_quiet =
            tokio::time::timeout(timeout, received.changed()).await.is_err() && requests.receiver_count() == 1;
        if is_quiet && threads.changed.receiver_count() == 0 && threads.busy().is_empty() && !has_work_ahead() {
            return;
        }
        timeout = IDLE_TIMEOUT;
    }
}
