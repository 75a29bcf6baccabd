//! The state of the routes that face the network, and the way from them to a user's own API.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::Request;
use axum::response::Response;
use tokio::sync::{OnceCell, Semaphore};
use tower::ServiceExt;
use url::Url;

use super::access::Access;
use super::accounts::Login;
use super::team::Team;
use super::tickets::Tickets;
use super::view::Threads;
use crate::config::Config;
use crate::features::support::http::ApiResult;

const PREVIEW_LIFETIME: Duration = Duration::from_secs(12 * 3600);
const MAX_CPU_JOBS: usize = 2;

pub struct Gateway {
    pub config: Config,
    pub address: SocketAddr,
    /// The origin of a proxy in front of this server, if there is one.
    pub origin: Option<Url>,
    pub access: Access,
    pub previews: Tickets<PreviewSite>,
    pub apps: Apps,
    pub backend: Backend,
    /// Limits how many jobs that each keep a core busy run at once.
    cpu_permits: Arc<Semaphore>,
}

pub enum Backend {
    SingleUser { threads: Arc<Threads>, api: Router },
    Team(Arc<Team>),
}

/// The folder that a preview's ticket may read, and the login that it reads as.
#[derive(Clone)]
pub struct PreviewSite {
    pub login: Login,
    pub thread: String,
    /// It is empty, or ends in a slash.
    pub folder: String,
}

/// The state of the port at which apps with a dev server are shown.
pub struct Apps {
    /// The origin of a proxy in front of that port, if there is one.
    pub origin: Option<Url>,
    /// It is set once the port is open.
    pub port: OnceCell<u16>,
    /// The tickets in addresses, each of which is traded for one of `visits`.
    pub entries: Tickets<AppVisit>,
    pub visits: Tickets<AppVisit>,
}

#[derive(Clone)]
pub struct AppVisit {
    pub login: Login,
    /// The port of the app itself.
    pub port: u16,
    /// The first page, as the browser reaches it.
    pub page: Url,
}

impl Gateway {
    /// `origins` are those of the proxies in front of the pages and of the apps.
    pub fn new(
        config: Config,
        address: SocketAddr,
        origins: [Option<Url>; 2],
        access: Access,
        backend: Backend,
    ) -> Self {
        let [origin, app_origin] = origins;
        let (entries, visits) = (Tickets::new(Duration::from_secs(60)), Tickets::new(PREVIEW_LIFETIME));
        let apps = Apps { origin: app_origin, port: OnceCell::new(), entries, visits };
        let previews = Tickets::new(PREVIEW_LIFETIME);
        let cpu_permits = Arc::new(Semaphore::new(MAX_CPU_JOBS));
        Self { config, address, origin, access, previews, apps, backend, cpu_permits }
    }

    pub fn team(&self) -> Option<&Arc<Team>> {
        if let Backend::Team(team) = &self.backend { Some(team) } else { None }
    }

    /// Runs work that keeps a core busy on another thread.
    pub async fn compute<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> ApiResult<T> {
        let permit = self.cpu_permits.clone().acquire_owned().await?;
        let job = tokio::task::spawn_blocking(move || {
            let _permit = permit;
            work()
        });
        Ok(job.await?)
    }

    /// Sends a request to the API of the user who has logged in.
    pub async fn call_api(&self, login: &Login, request: Request) -> ApiResult<Response> {
        match &self.backend {
            Backend::SingleUser { api, .. } => Ok(api.clone().oneshot(request).await?),
            Backend::Team(team) => team.forward(&login.account, request).await,
        }
    }
}
