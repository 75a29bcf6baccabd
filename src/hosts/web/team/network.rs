//! A member's way to other hosts. Their sandbox has a network of its own, in which one port leads to a proxy in the
//! server, and the team's settings decide on each host.

use std::net::Ipv4Addr;
use std::sync::Arc;

use async_trait::async_trait;
use axum::serve::Listener;
use tokio::net::{TcpListener, UnixListener, UnixStream};

use super::limited::LimitedListener;
use crate::config::{Relay, TeamSettings};
use crate::system::net::proxy::{HostGate, Proxy};

/// The proxy's port inside a member's sandbox.
pub const PROXY_PORT: u16 = 31280;
const MAX_CONNECTIONS: usize = 128;

struct TeamHosts(TeamSettings);

#[async_trait]
impl HostGate for TeamHosts {
    async fn admit(&self, host: &str, is_private: bool) -> Result<(), String> {
        let is_allowed = (self.0.network && !is_private) || self.0.hosts.iter().any(|it| it.names_network_host(host));
        is_allowed.then_some(()).ok_or("the team may not reach it. Ask whoever runs this server".to_owned())
    }

    fn guards_loopback(&self) -> bool {
        true
    }
}

/// Runs one member's proxy, in the server.
pub async fn serve_proxy(settings: TeamSettings, listener: UnixListener) {
    let mut listener = LimitedListener::new(listener, MAX_CONNECTIONS);
    let proxy = Proxy::without_port(Arc::new(TeamHosts(settings)));
    loop {
        proxy.serve(listener.accept().await.0);
    }
}

/// Opens the proxy's port, in the member's process.
pub async fn open_proxy_port(relay: Relay) -> std::io::Result<()> {
    let mut listener = TcpListener::bind((Ipv4Addr::LOCALHOST, PROXY_PORT)).await?;
    tokio::spawn(async move {
        loop {
            let (mut client, _) = Listener::accept(&mut listener).await;
            let socket = relay.proxy_socket();
            tokio::spawn(async move {
                client.set_nodelay(true)?;
                tokio::io::copy_bidirectional(&mut client, &mut UnixStream::connect(socket).await?).await
            });
        }
    });
    Ok(())
}
