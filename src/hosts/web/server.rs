//! Binds the port, builds the gateway, and serves until a signal arrives.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use axum::serve::ListenerExt;
use tokio::net::TcpListener;

use super::access::Access;
use super::accounts::Accounts;
use super::gateway::{Backend, Gateway};
use super::team::Team;
use super::view::WebView;
use super::{api, routes};
use crate::config::{Config, ConfigError};
use crate::conversation::threads::Threads;
use crate::system::process::Signal;

pub struct Server {
    listener: TcpListener,
    gateway: Arc<Gateway>,
    /// The token that logs the server's owner in. A team's server has none.
    pub token: Option<String>,
}

fn parse_origin(key: &str, value: &Option<String>) -> Result<Option<url::Url>, ConfigError> {
    let parsed = value.as_deref().filter(|origin| !origin.trim().is_empty()).map(crate::system::net::parse);
    parsed.transpose().map_err(|why| ConfigError(format!("{key}: {why}.")))
}

impl Server {
    pub async fn bind(config: &Config, is_team: bool, warn: fn(&str)) -> anyhow::Result<Self> {
        let web = &config.settings.web;
        let origin = parse_origin("web.server_origin", &web.server_origin)?;
        let app_origin = parse_origin("web.app_origin", &web.app_origin)?;
        if let Some(apps) = &app_origin
            && (web.app_port == 0 || origin.as_ref().is_none_or(|pages| pages.origin() == apps.origin()))
        {
            let fix = "Set web.app_port to the port that its proxy leads to, and web.server_origin to another address";
            return Err(ConfigError(format!("web.app_origin cannot be used so. {fix}.")).into());
        }
        // The Python kongming-agent's settings come with a placeholder under example.com, which is ignored.
        let origin = origin.filter(|url| url.domain().is_none_or(|name| !name.ends_with(".example.com")));
        let listener = TcpListener::bind((web.host.trim_matches(['[', ']']), web.port)).await.map_err(|error| {
            ConfigError(format!(
                "cannot listen on {}:{}: {error}. Choose another --port or --host.",
                web.host, web.port
            ))
        })?;
        let (backend, accounts, token) = if is_team {
            let team = Team::start(config, warn).await?;
            (Backend::Team(team.clone()), team.accounts(), None)
        } else {
            let threads = Threads::start(config, "web", |_| WebView::default())?;
            let accounts = Arc::new(Accounts::open(&config.home.root)?);
            let backend = Backend::SingleUser { api: api::routes(threads.clone()), threads };
            (backend, accounts, Some(crate::system::process::secret(32)?))
        };
        let access = Access::new(accounts, token.as_deref(), web.requests_per_minute);
        let gateway = Gateway::new(config.clone(), listener.local_addr()?, [origin, app_origin], access, backend);
        Ok(Self { listener, gateway: Arc::new(gateway), token })
    }

    pub fn address(&self) -> SocketAddr {
        self.gateway.address
    }

    /// The URL at which a browser on this machine finds the server.
    pub fn url(&self) -> String {
        let mut address = self.address();
        if address.ip().is_unspecified() {
            address.set_ip(Ipv4Addr::LOCALHOST.into());
        }
        format!("http://{address}")
    }

    /// Only Ctrl-C interrupts the runs. After any other signal they resume at the next start.
    pub async fn serve(self, stop: impl Future<Output = Signal>) -> anyhow::Result<()> {
        let routes = routes::routes(self.gateway.clone()).into_make_service_with_connect_info::<SocketAddr>();
        let listener = self.listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        let signal = tokio::select! {
            failed = axum::serve(listener, routes).into_future() => return Ok(failed?),
            signal = stop => signal,
        };
        match &self.gateway.backend {
            Backend::SingleUser { threads, .. } if signal == Signal::Interrupt => threads.stop().await,
            Backend::SingleUser { .. } => {}
            Backend::Team(team) => team.stop(),
        }
        Ok(())
    }
}
