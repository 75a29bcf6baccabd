//! Shows an app that has a dev server of its own. Such an app expects to be at the top of its origin and must not share
//! ours, so it gets a second port. There a cookie says whose app, and which, the browser may reach.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::extract::{Query, Request, State};
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::get;
use axum::serve::ListenerExt;
use axum::{Json, Router};
use futures_util::StreamExt;
use hyper_util::rt::TokioIo;
use serde::{Deserialize, Serialize};
use tokio::net::{TcpListener, TcpStream};
use url::Url;

use super::accounts::Login;
use super::gateway::{AppVisit, Gateway};
use super::login::{COOKIE_PREFIX, cookies};
use crate::features::support::http::{ApiError, ApiResult, JsonResult, header_text};
use crate::system::net::Connection;

const ENTRY_PATH: &str = "/.kongming-enter";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// Connects to a port of this machine. A server for `localhost` may listen on either of its addresses.
pub async fn connect(port: u16) -> std::io::Result<TcpStream> {
    let addresses = [SocketAddr::from((Ipv4Addr::LOCALHOST, port)), (Ipv6Addr::LOCALHOST, port).into()];
    let stream = tokio::time::timeout(CONNECT_TIMEOUT, TcpStream::connect(&addresses[..])).await??;
    stream.set_nodelay(true)?;
    Ok(stream)
}

async fn connect_as(gateway: &Gateway, login: &Login, port: u16) -> ApiResult<Box<dyn Connection>> {
    let is_ours = port == gateway.address.port() || gateway.apps.port.get() == Some(&port);
    let connection = match gateway.team() {
        Some(team) => team.connect(&login.account, port).await.ok(),
        None if is_ours => return Err(ApiError::bad_request("that port is this server's own, not an app's.")),
        None => connect(port).await.ok().map(|stream| Box::new(stream) as Box<dyn Connection>),
    };
    let why = || format!("nothing answers on port {port}. Ask the agent to start the app as a service.");
    connection.ok_or_else(|| ApiError(StatusCode::BAD_GATEWAY, why()))
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct AppRequest {
    port: u16,
    /// The page to open, with its query. It is `/` by default.
    path: Option<String>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct AppEntry {
    /// It works once, within a minute.
    url: String,
}

/// Gives the address at which a browser reaches the app that listens on one of the user's ports.
pub async fn open(
    State(gateway): State<Arc<Gateway>>,
    login: Login,
    headers: HeaderMap,
    Json(AppRequest { port, path }): Json<AppRequest>,
) -> JsonResult<AppEntry> {
    connect_as(&gateway, &login, port).await?;
    let origin = origin_for(&gateway, &headers).await?;
    let page = format!("{origin}/{}", path.unwrap_or_default().trim_start_matches('/'));
    let page = crate::system::net::parse(&page).map_err(ApiError::bad_request)?;
    let ticket = gateway.apps.entries.issue(login.account.clone(), AppVisit { login, port, page })?;
    Ok(Json(AppEntry { url: format!("{origin}{ENTRY_PATH}?ticket={ticket}") }))
}

/// The origin of the second port for the browser that sent these headers. The port is opened at the first call.
async fn origin_for(gateway: &Arc<Gateway>, headers: &HeaderMap) -> ApiResult<String> {
    let serialised = |url: &Url| url.origin().ascii_serialization();
    let is_proxied = gateway.origin.as_ref().is_some_and(|it| header_text(headers, "origin") == Some(&serialised(it)));
    if is_proxied && gateway.apps.origin.is_none() {
        return Err(ApiError::bad_request(match gateway.team() {
            Some(_) => "this server has no address for apps. Ask whoever runs this server.",
            None => "behind a proxy, apps need an address of their own. Set web.app_port and web.app_origin.",
        }));
    }
    let port = *gateway.apps.port.get_or_try_init(|| listen(gateway.clone())).await?;
    if let Some(proxy) = gateway.apps.origin.as_ref().filter(|_| is_proxied) {
        return Ok(serialised(proxy));
    }
    let ours = Url::parse(&format!("http://{}", header_text(headers, "host").unwrap_or_default()))?;
    Ok(format!("http://{}:{port}", ours.host_str().unwrap_or_default()))
}

async fn listen(gateway: Arc<Gateway>) -> ApiResult<u16> {
    let address = SocketAddr::new(gateway.address.ip(), gateway.config.settings.web.app_port);
    let listener = TcpListener::bind(address).await;
    let listener =
        listener.map_err(|error| anyhow::anyhow!("cannot listen on {address}, the port for apps: {error}."))?;
    let port = listener.local_addr()?.port();
    let routes = Router::new().route(ENTRY_PATH, get(enter)).fallback(pass_on).with_state(gateway);
    tokio::spawn(axum::serve(listener.tap_io(|stream| drop(stream.set_nodelay(true))), routes).into_future());
    Ok(port)
}

fn cookie_name(gateway: &Gateway) -> String {
    format!("{COOKIE_PREFIX}{}app", gateway.address.port())
}

/// The second port serves no page of ours, so this is plain text in both languages.
fn not_logged_in() -> Response {
    let text = "Open the app from kongming's page.\n请从 kongming 的页面打开此应用。\n";
    (StatusCode::UNAUTHORIZED, text).into_response()
}

#[derive(Deserialize)]
struct EntryQuery {
    ticket: String,
}

/// Trades the ticket in the address for a cookie.
async fn enter(State(gateway): State<Arc<Gateway>>, Query(query): Query<EntryQuery>) -> ApiResult<Response> {
    let Some(visit) = gateway.apps.entries.take(&query.ticket) else { return Ok(not_logged_in()) };
    let secure = if visit.page.scheme() == "https" { "; Secure" } else { "" };
    let redirect = Redirect::to(visit.page.as_str());
    let secret = gateway.apps.visits.issue(visit.login.account.clone(), visit)?;
    let cookie = format!("{}={secret}; Path=/; HttpOnly; SameSite=Lax{secure}", cookie_name(&gateway));
    Ok(([(header::SET_COOKIE, cookie)], redirect).into_response())
}

async fn pass_on(State(gateway): State<Arc<Gateway>>, request: Request) -> Response {
    let prefix = cookie_name(&gateway) + "=";
    let visit = cookies(request.headers()).find_map(|cookie| gateway.apps.visits.get(cookie.strip_prefix(&prefix)?));
    let Some(visit) = visit.filter(|visit| gateway.access.accounts.is_logged_in(&visit.login)) else {
        return not_logged_in();
    };
    let origin = visit.page.origin().ascii_serialization();
    let is_foreign = request.headers().get(header::ORIGIN).is_some_and(|sender| *sender != origin);
    // A service worker would outlast the visit, and see the apps that this browser opens later.
    if is_foreign || request.headers().contains_key("service-worker") {
        return StatusCode::FORBIDDEN.into_response();
    }
    exchange(&gateway, &visit, request).await.unwrap_or_else(|ApiError(status, why)| (status, why).into_response())
}

/// Passes one request to the app. Its response, or the WebSocket that it opens, ends when the login does.
async fn exchange(gateway: &Gateway, visit: &AppVisit, mut request: Request) -> ApiResult<Response> {
    let connection = connect_as(gateway, &visit.login, visit.port).await?;
    let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(connection)).await?;
    tokio::spawn(connection.with_upgrades());

    let browser = hyper::upgrade::on(&mut request);
    as_if_local(request.headers_mut(), visit.port)?;
    let mut response = sender.send_request(request).await?;
    let logged_out = gateway.access.logged_out(visit.login.clone());
    if response.status() == StatusCode::SWITCHING_PROTOCOLS {
        let app = hyper::upgrade::on(&mut response);
        tokio::spawn(async move {
            let (mut browser, mut app) = (TokioIo::new(browser.await.ok()?), TokioIo::new(app.await.ok()?));
            tokio::select! {
                copied = tokio::io::copy_bidirectional(&mut browser, &mut app) => copied.ok(),
                () = logged_out => None,
            }
        });
        return Ok(response.map(|_| Body::empty()));
    }
    for_browser(response.headers_mut(), visit);
    Ok(response.map(|body| Body::from_stream(Body::new(body).into_data_stream().take_until(logged_out))))
}

/// Dev servers refuse any name but their own. The app gets its own cookies, and none of ours.
fn as_if_local(headers: &mut HeaderMap, port: u16) -> ApiResult<()> {
    let own: Vec<&str> = cookies(headers).filter(|cookie| !cookie.starts_with(COOKIE_PREFIX)).collect();
    match HeaderValue::try_from(own.join("; "))? {
        own if own.is_empty() => headers.remove(header::COOKIE),
        own => headers.insert(header::COOKIE, own),
    };
    headers.insert(header::HOST, format!("localhost:{port}").try_into()?);
    if headers.contains_key(header::ORIGIN) {
        headers.insert(header::ORIGIN, format!("http://localhost:{port}").try_into()?);
    }
    for name in ["forwarded", "x-forwarded-host", "x-forwarded-proto"] {
        headers.remove(name);
    }
    Ok(())
}

fn for_browser(headers: &mut HeaderMap, visit: &AppVisit) {
    let own: Vec<HeaderValue> = headers.get_all(header::SET_COOKIE).iter().cloned().collect();
    headers.remove(header::SET_COOKIE);
    for cookie in own.into_iter().filter(|it| !it.as_bytes().trim_ascii().starts_with(COOKIE_PREFIX.as_bytes())) {
        headers.append(header::SET_COOKIE, cookie);
    }
    let target = header_text(headers, "location").and_then(|location| Url::parse(location).ok());
    if let Some(target) = target.filter(|it| crate::system::net::is_loopback(it) && it.port() == Some(visit.port))
        && let Ok(moved) = (visit.page.origin().ascii_serialization() + &target[url::Position::BeforePath..]).try_into()
    {
        headers.insert(header::LOCATION, moved);
    }
    // Every member's apps have these addresses, so no cache may answer for one.
    headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    // It would end the login too, since a browser shares cookies among ports.
    headers.remove("clear-site-data");
}
