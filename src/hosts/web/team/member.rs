//! A member's own process, inside the sandbox. Its standard input is the socket that it serves.

use std::os::fd::AsFd;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use axum::extract::{Request, State};
use axum::middleware::{self, Next};
use axum::response::Response;
use serde_json::{Value, json};
use tokio::sync::watch;

use crate::config::{Config, Home, Overrides};
use crate::features::support::background::BACKGROUND_TASKS;
use crate::hosts::web::api;
use crate::hosts::web::view::{Threads, WebView};

/// How long it stays after its last request, and if none has come.
const LINGER: Duration = Duration::from_secs(30 * 60);
const FIRST_LOOK: Duration = Duration::from_secs(10);

pub async fn serve(run_background_tasks: impl AsyncFnOnce(&Config) -> anyhow::Result<()>) -> anyhow::Result<()> {
    let listener = std::os::unix::net::UnixListener::from(std::io::stdin().as_fd().try_clone_to_owned()?);
    listener.local_addr().context("only `kongming serve --team` starts this")?;
    listener.set_nonblocking(true)?;
    rustix::stdio::dup2_stdin(std::fs::File::open("/dev/null")?)?;
    let config = load()?;
    let (threads, calls) = (Threads::start(&config, "web", |_| WebView::default())?, watch::Sender::new(()));
    let routes = api::routes(threads.clone()).layer(middleware::from_fn_with_state(calls.clone(), note_call));
    tokio::select! {
        failed = axum::serve(tokio::net::UnixListener::from_std(listener)?, routes).into_future() => failed?,
        failed = run_background_tasks(&config) => failed?,
        () = idleness(&threads, calls) => {}
    }
    threads.stop().await;
    Ok(())
}

/// Nobody else can mend a member's settings, so broken ones are set aside and not fatal.
fn load() -> anyhow::Result<Config> {
    let home = Home::locate()?;
    let workspace = home.user.join("workspace");
    let set_aside = |file: &Path, folder: &Path, stem: &str, ending: &str| {
        let mut names = crate::system::fs::numbered(stem).map(|name| folder.join(name + ending));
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
    let own = [home.settings_file(), home.root.join("model-providers.yaml"), workspace.join(".kongming/setting.yaml")];
    loop {
        let broken = match Config::load(&overrides) {
            Ok(config) => return Ok(config),
            Err(broken) => broken,
        };
        match own.iter().find(|file| broken.0.contains(&*file.to_string_lossy())) {
            Some(file) => set_aside(file, &workspace, "broken-settings", ".yaml"),
            None if broken.0.contains("/base/") => return Err(broken.into()),
            None => set_aside(&home.root.join(".env"), &workspace, ".env.broken", ""),
        }
        .map_err(|_| broken)?;
    }
}

async fn note_call(State(calls): State<watch::Sender<()>>, request: Request, next: Next) -> Response {
    calls.send_replace(());
    let _under_way = calls.subscribe();
    next.run(request).await
}

/// Ready when nobody has called for long, nobody watches, nothing runs and nothing is scheduled.
async fn idleness(threads: &Arc<Threads>, calls: watch::Sender<()>) {
    let (mut called, mut patience) = (calls.subscribe(), FIRST_LOOK);
    let has_work_ahead = || BACKGROUND_TASKS.iter().any(|task| (task.has_work_ahead)(threads.config()));
    loop {
        let is_quiet = tokio::time::timeout(patience, called.changed()).await.is_err() && calls.receiver_count() == 1;
        if is_quiet && threads.changed.receiver_count() == 0 && threads.busy().is_empty() && !has_work_ahead() {
            return;
        }
        patience = LINGER;
    }
}
