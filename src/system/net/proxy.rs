//! The HTTP proxy on loopback through which one sandboxed command reaches the network. A gate decides on each host,
//! and the person's own proxy, if they have one, carries what passes.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use async_trait::async_trait;
use hyper::body::Incoming;
use hyper::{HeaderMap, Method, Request, Response, StatusCode, Uri};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use hyper_util::rt::TokioIo;
use reqwest::Body;
use tokio::net::{TcpListener, TcpStream};
use tokio_util::sync::{CancellationToken, DropGuard};
use tower::ServiceExt;
use url::Url;

use super::{CONNECT_TIMEOUT, Connection, is_private, looks_private, root_cause};

/// The variables that name a proxy. The person's own may hold a password.
pub const VARIABLES: [&str; 6] = ["http_proxy", "https_proxy", "all_proxy", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"];
const LOOPBACK_NAMES: [&str; 4] = ["localhost", "127.0.0.1", "::1", "0.0.0.0"];
/// This port is closed, because a lookup reaches anybody's name server, and the name can carry any data.
const DNS_PORT: u16 = 53;
const SOCKS_PORT: u16 = 1080;
/// Behind a proxy, names may not resolve here at all.
const PROXIED_LOOKUP_TIMEOUT: Duration = Duration::from_secs(2);
const MAX_REFUSALS: usize = 20;
/// These are about one connection, and the client sets `host` itself.
const HOP_BY_HOP_HEADERS: [&str; 7] =
    ["connection", "keep-alive", "proxy-connection", "proxy-authorization", "transfer-encoding", "upgrade", "host"];

#[async_trait]
pub trait HostGate: Send + Sync {
    /// An `Err` says why the host is refused. If its name resolves to a private address, the gate is asked again.
    async fn admit(&self, host: &str, is_private: bool) -> Result<(), String>;

    /// Whether the gate is asked about this machine too. A sandboxed command reaches that without the proxy anyway.
    fn guards_loopback(&self) -> bool {
        false
    }
}

/// The gate of a command that the person has written themselves.
pub struct AnyHost;

#[async_trait]
impl HostGate for AnyHost {
    async fn admit(&self, _: &str, _: bool) -> Result<(), String> {
        Ok(())
    }
}

/// Dropping it closes its port and its connections.
pub struct Proxy {
    port: u16,
    shared: Arc<Shared>,
    _stop: DropGuard,
}

struct Shared {
    gate: Arc<dyn HostGate>,
    upstream: Matcher,
    closed_ports: Vec<u16>,
    stop: CancellationToken,
    /// How many connections wait for the gate.
    waiting: AtomicUsize,
    refusals: Mutex<BTreeMap<String, String>>,
}

/// The status and the text of our own answer.
type Failure = (StatusCode, String);

impl Proxy {
    pub fn start(gate: Arc<dyn HostGate>) -> io::Result<Self> {
        let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        let port = listener.local_addr()?.port();
        let listener = TcpListener::from_std(listener)?;

        let proxy = Self { port, ..Self::without_port(gate) };
        proxy.shared.spawn(proxy.shared.clone().accept(listener));
        Ok(proxy)
    }

    /// For a caller that accepts the connections itself, and passes each to [`Self::serve`].
    pub fn without_port(gate: Arc<dyn HostGate>) -> Self {
        let shared = Arc::new(Shared {
            gate,
            upstream: Matcher::from_env(),
            closed_ports: closed_ports(),
            stop: CancellationToken::new(),
            waiting: 0.into(),
            refusals: Mutex::default(),
        });
        Self { port: 0, _stop: shared.stop.clone().drop_guard(), shared }
    }

    pub fn serve(&self, connection: impl Connection) {
        self.shared.serve(connection);
    }

    /// Returns the environment variables that make programs use this proxy.
    pub fn variables(&self) -> Vec<(&'static str, String)> {
        Self::variables_for(self.port)
    }

    pub fn variables_for(port: u16) -> Vec<(&'static str, String)> {
        let mut variables = VARIABLES.map(|name| (name, format!("http://127.0.0.1:{port}"))).to_vec();
        variables.extend(["no_proxy", "NO_PROXY"].map(|name| (name, LOOPBACK_NAMES.join(","))));
        variables.push(("NODE_USE_ENV_PROXY", "1".to_owned()));
        let java = ["http", "https"].map(|kind| format!(" -D{kind}.proxyHost=127.0.0.1 -D{kind}.proxyPort={port}"));
        let with_java = |name| (name, std::env::var(name).unwrap_or_default() + &java.concat());
        variables.extend(["MAVEN_OPTS", "GRADLE_OPTS"].map(with_java));
        variables
    }

    /// The ports on loopback that lead to other hosts without the gate.
    pub fn closed_ports(&self) -> Vec<u16> {
        self.shared.closed_ports.clone()
    }

    pub fn is_waiting(&self) -> bool {
        self.shared.waiting.load(Ordering::Relaxed) > 0
    }

    /// Programs seldom show a proxy's answer, so the model gets these beside the output.
    pub fn take_refusals(&self) -> Vec<String> {
        std::mem::take(&mut *self.shared.refusals.lock().unwrap_or_else(PoisonError::into_inner))
            .into_values()
            .collect()
    }
}

impl Shared {
    fn spawn<T: Send + 'static>(&self, work: impl Future<Output = T> + Send + 'static) {
        tokio::spawn(self.stop.clone().run_until_cancelled_owned(work));
    }

    async fn accept(self: Arc<Self>, listener: TcpListener) {
        loop {
            let Ok((stream, _)) = listener.accept().await else {
                // The process is out of descriptors. It gets one back when a connection ends.
                tokio::time::sleep(Duration::from_millis(50)).await;
                continue;
            };
            // Without this, each small write would wait for the acknowledgement of the one before.
            let _ = stream.set_nodelay(true);
            self.serve(stream);
        }
    }

    fn serve(self: &Arc<Self>, connection: impl Connection) {
        let shared = self.clone();
        let service = hyper::service::service_fn(move |request| shared.clone().answer(request));
        let server = hyper::server::conn::http1::Builder::new();
        self.spawn(server.serve_connection(TokioIo::new(connection), service).with_upgrades());
    }

    async fn answer(self: Arc<Self>, request: Request<Incoming>) -> Result<Response<Body>, Infallible> {
        match self.relay(request).await {
            Ok(response) => Ok(response),
            Err((status, text)) => {
                let mut response = Response::new(Body::from(format!("{text}.\n")));
                *response.status_mut() = status;
                Ok(response)
            }
        }
    }

    async fn relay(&self, request: Request<Incoming>) -> Result<Response<Body>, Failure> {
        let is_tunnel = request.method() == Method::CONNECT;
        let written = if is_tunnel { format!("https://{}", request.uri()) } else { request.uri().to_string() };
        let url =
            super::parse(&written).map_err(|why| (StatusCode::BAD_REQUEST, format!("Not a proxy request: {why}")))?;
        let host = url.host_str().unwrap_or_default();
        let port = url.port_or_known_default().unwrap_or_default();
        let failed = |why: String| (StatusCode::BAD_GATEWAY, format!("{host} cannot be reached: {why}"));
        let target: Uri =
            format!("{}://{host}:{port}", url.scheme()).parse().map_err(|error| failed(root_cause(&error)))?;

        let upstream = self.upstream.intercept(&target).filter(|_| !is_loopback(host));
        let addresses = self.admit(&url, port, upstream.is_some()).await?;
        if !is_tunnel {
            return forward(request, &url, &addresses).await.map_err(|error| failed(super::explain(&error)));
        }

        let connecting = tokio::time::timeout(CONNECT_TIMEOUT * 4, connect(target, &addresses, upstream));
        let mut server = connecting.await.unwrap_or_else(|_| Err("it did not answer".to_owned())).map_err(failed)?;
        let _ = server.set_nodelay(true);
        self.spawn(async move {
            let mut client = TokioIo::new(hyper::upgrade::on(request).await.ok()?);
            tokio::io::copy_bidirectional(&mut client, &mut server).await.ok()
        });
        Ok(Response::new(Body::default()))
    }

    /// The addresses of a host that may be reached. Its name is looked up only once the gate has let it pass.
    async fn admit(&self, url: &Url, port: u16, has_upstream: bool) -> Result<Vec<SocketAddr>, Failure> {
        let host = url.host_str().unwrap_or_default().trim_end_matches('.');
        if !is_loopback(host) || self.gate.guards_loopback() {
            self.ask_gate(host, looks_private(url)).await?;
        } else if self.closed_ports.contains(&port) {
            return Err(self.refuse(host, "that port leads around the gate"));
        }

        let timeout = if has_upstream { PROXIED_LOOKUP_TIMEOUT } else { CONNECT_TIMEOUT * 4 };
        let lookup =
            tokio::time::timeout(timeout, tokio::net::lookup_host((host.trim_matches(['[', ']']), port))).await;
        let addresses: Vec<SocketAddr> = lookup.into_iter().flatten().flatten().collect();
        if addresses.is_empty() && !has_upstream {
            return Err((StatusCode::BAD_GATEWAY, format!("The name {host} does not resolve")));
        }

        if !looks_private(url) && addresses.iter().any(|address| is_private(address.ip())) {
            self.ask_gate(host, true).await?;
        }
        Ok(addresses)
    }

    async fn ask_gate(&self, host: &str, is_private: bool) -> Result<(), Failure> {
        self.waiting.fetch_add(1, Ordering::Relaxed);
        // The question is a task of its own, so that it stays open for the user when the program gives up waiting.
        let gate = self.gate.clone();
        let name = host.to_owned();
        let asking = tokio::spawn(async move { gate.admit(&name, is_private).await });
        let _count = DecrementOnDrop(&self.waiting);
        asking.await.unwrap_or_else(|error| Err(error.to_string())).map_err(|why| self.refuse(host, &why))
    }

    fn refuse(&self, host: &str, why: &str) -> Failure {
        let text = format!("The sandbox refused the host {host}: {why}");
        let mut refusals = self.refusals.lock().unwrap_or_else(PoisonError::into_inner);
        if refusals.len() < MAX_REFUSALS {
            refusals.insert(host.to_owned(), text.clone());
        }
        (StatusCode::FORBIDDEN, text)
    }
}

/// Takes one off the count when it is dropped.
struct DecrementOnDrop<'a>(&'a AtomicUsize);

impl Drop for DecrementOnDrop<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Relaxed);
    }
}

/// The ports of DNS, and of each proxy on this machine that the person's variables name.
fn closed_ports() -> Vec<u16> {
    let is_here = |host: &str| is_loopback(host) || host.eq_ignore_ascii_case(&crate::system::platform::host_name());
    let port = |address: String| {
        let address = if address.contains("://") { address } else { format!("http://{address}") };
        let url = Url::parse(&address).ok()?;
        is_here(url.host_str()?).then(|| url.port_or_known_default().unwrap_or(SOCKS_PORT))
    };
    VARIABLES.iter().flat_map(std::env::var).filter_map(port).chain([DNS_PORT]).collect()
}

fn is_loopback(host: &str) -> bool {
    let host = host.trim_matches(['[', ']']);
    LOOPBACK_NAMES.contains(&host) || host.parse::<Ipv4Addr>().is_ok_and(|address| address.is_loopback())
}

fn without_hop_by_hop_headers(mut headers: HeaderMap) -> HeaderMap {
    for name in HOP_BY_HOP_HEADERS {
        headers.remove(name);
    }
    headers
}

/// Forwards a plain HTTP request. The client finds the user's proxy itself.
async fn forward(request: Request<Incoming>, url: &Url, addresses: &[SocketAddr]) -> reqwest::Result<Response<Body>> {
    let client = super::client(url).resolve_to_addrs(url.host_str().unwrap_or_default(), addresses).build()?;
    let (head, body) = request.into_parts();
    let request = client
        .request(head.method, url.clone())
        .headers(without_hop_by_hop_headers(head.headers))
        .body(Body::wrap(body));
    let (mut head, body) = Response::from(request.send().await?).into_parts();
    head.headers = without_hop_by_hop_headers(head.headers);
    Ok(Response::from_parts(head, body))
}

async fn connect(target: Uri, addresses: &[SocketAddr], upstream: Option<Intercept>) -> Result<TcpStream, String> {
    match upstream {
        Some(proxy) => connect_through(proxy, target).await,
        None => connect_directly(addresses).await,
    }
}

/// The attempts overlap, so that an address that does not answer, as is common with IPv6, does not hold up the others.
async fn connect_directly(addresses: &[SocketAddr]) -> Result<TcpStream, String> {
    let attempts = addresses.iter().zip(0..).map(|(address, place)| {
        Box::pin(async move {
            tokio::time::sleep(Duration::from_millis(250) * place).await;
            TcpStream::connect(address).await
        })
    });
    let (stream, _) = futures_util::future::select_ok(attempts).await.map_err(|error| error.to_string())?;
    Ok(stream)
}

async fn connect_through(proxy: Intercept, target: Uri) -> Result<TcpStream, String> {
    let address = proxy.uri().clone();
    let mut connector = HttpConnector::new();
    connector.enforce_http(false);
    let connected = match address.scheme_str() {
        Some("http") => {
            let mut tunnel = Tunnel::new(address, connector);
            if let Some(credentials) = proxy.basic_auth() {
                tunnel = tunnel.with_auth(credentials.clone());
            }
            tunnel.oneshot(target).await.map_err(|error| root_cause(&error))
        }
        Some("socks5" | "socks5h") => {
            let with_port =
                format!("socks5://{}:{}", address.host().unwrap_or_default(), address.port_u16().unwrap_or(SOCKS_PORT));
            let mut socks = SocksV5::new(with_port.parse().unwrap_or(address), connector);
            if let Some((user, password)) = proxy.raw_auth() {
                socks = socks.with_auth(user.to_owned(), password.to_owned());
            }
            socks.oneshot(target).await.map_err(|error| root_cause(&error))
        }
        _ => Err("the sandbox can use only an http:// or socks5:// proxy".to_owned()),
    };
    connected.map(TokioIo::into_inner).map_err(|why| format!("the user's proxy failed ({why})"))
}
