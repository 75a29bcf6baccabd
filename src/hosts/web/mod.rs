//! The host for browsers. The front faces the network and knows who calls; a studio serves one person.
//! Alone, both are this process. In a team, each studio is a process in a sandbox.

mod access;
mod accounts;
mod api;
mod assets;
mod feed;
mod gateway;
mod guard;
mod preview;
pub mod team;
mod tickets;
mod view;
mod wire;

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use axum::serve::ListenerExt;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use tokio::net::TcpListener;

use crate::config::{Config, ConfigError};
use crate::conversation::threads::Threads;
use crate::system::process::Signal;
use access::Access;
pub use accounts::{Account, Accounts};
use gateway::{Backend, Gateway};
use team::Team;
use tickets::Tickets;

const PREVIEW_LIFE: Duration = Duration::from_secs(12 * 3600);

pub struct Server {
    listener: TcpListener,
    gateway: Arc<Gateway>,
    /// What logs its owner in. A team has none.
    pub token: Option<String>,
}

impl Server {
    pub async fn bind(config: &Config, is_team: bool, warn: fn(&str)) -> anyhow::Result<Self> {
        let web = &config.settings.web;
        let origin =
            web.server_origin.as_deref().filter(|origin| !origin.trim().is_empty()).map(crate::system::net::parse);
        let origin = origin.transpose().map_err(|why| ConfigError(format!("web.server_origin: {why}.")))?;
        // The Python kongming-agent's settings come with a placeholder.
        let origin = origin.filter(|url| url.domain().is_none_or(|name| !name.ends_with(".example.com")));
        let listener = TcpListener::bind((web.host.trim_matches(['[', ']']), web.port)).await.map_err(|error| {
            ConfigError(format!(
                "cannot listen on {}:{}: {error}. Choose another --port or --host.",
                web.host, web.port
            ))
        })?;
        let (backend, register, token) = if is_team {
            let team = Team::start(config, warn).await?;
            (Backend::Team(team.clone()), team.register.clone(), None)
        } else {
            let (threads, register) =
                (Threads::start(config, "web", |_| view::WebView::default())?, Accounts::open(&config.home.root)?);
            let backend = Backend::Own { api: api::routes(threads.clone()), threads };
            (backend, Arc::new(register), Some(crate::system::process::secret(32)?))
        };
        let access = Access::new(register, token.as_deref(), web.requests_per_minute);
        let (address, previews) = (listener.local_addr()?, Tickets::new(PREVIEW_LIFE));
        let cores = Arc::new(tokio::sync::Semaphore::new(2));
        let gateway = Gateway { config: config.clone(), address, origin, access, previews, backend, cores };
        Ok(Self { listener, gateway: Arc::new(gateway), token })
    }

    pub fn address(&self) -> SocketAddr {
        self.gateway.address
    }

    /// Where a browser on this machine finds it.
    pub fn url(&self) -> String {
        let mut address = self.address();
        if address.ip().is_unspecified() {
            address.set_ip(Ipv4Addr::LOCALHOST.into());
        }
        format!("http://{address}")
    }

    /// Only Ctrl-C interrupts the runs. After any other end they resume at the next start.
    pub async fn serve(self, stop: impl Future<Output = Signal>) -> anyhow::Result<()> {
        let routes = gateway::routes(self.gateway.clone()).into_make_service_with_connect_info::<SocketAddr>();
        let listener = self.listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        let signal = tokio::select! {
            failed = axum::serve(listener, routes).into_future() => return Ok(failed?),
            signal = stop => signal,
        };
        match &self.gateway.backend {
            Backend::Own { threads, .. } if signal == Signal::Interrupt => threads.stop().await,
            Backend::Own { .. } => {}
            Backend::Team(team) => team.stop(),
        }
        Ok(())
    }
}

/// As one part of an address.
fn encoded(text: &str) -> String {
    const SPECIAL: &percent_encoding::AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');
    utf8_percent_encode(text, SPECIAL).to_string()
}
