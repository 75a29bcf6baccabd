//! The routes for logging in and out, signing up and pairing a phone, and the extractor that requires a login.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use axum::Json;
use axum::extract::{ConnectInfo, FromRequestParts, Path, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use fast_qr::QRBuilder;
use fast_qr::convert::svg::SvgBuilder;
use serde::{Deserialize, Serialize};

use super::accounts::Login;
use super::gateway::Gateway;
use super::guard::caller_address;
use crate::features::support::http::{ApiError, ApiResult, Done, JsonResult, done, header_text};

/// A browser keeps no cookie for longer. A login that is not used ends sooner, in `Accounts`.
const COOKIE_DAYS: i64 = 400;

/// The name of each cookie of ours starts with this.
pub const COOKIE_PREFIX: &str = "kongming";

type SetCookie = [(header::HeaderName, String); 1];

/// A browser shares cookies among the ports of a host, so each server puts its port in the name.
fn cookie_name(gateway: &Gateway) -> String {
    format!("{COOKIE_PREFIX}{}", gateway.address.port())
}

/// Each is `NAME=VALUE`. Other servers of this host may have set cookies that are not UTF-8, and those are left out.
pub fn cookies(headers: &HeaderMap) -> impl Iterator<Item = &str> {
    let all = headers.get_all(header::COOKIE).iter().flat_map(|line| line.as_bytes().split(|byte| *byte == b';'));
    all.flat_map(std::str::from_utf8).map(str::trim)
}

fn set_cookie(gateway: &Gateway, headers: &HeaderMap, value: &str, days: i64) -> SetCookie {
    let is_secure = header_text(headers, "origin").is_some_and(|origin| origin.starts_with("https:"));
    let secure = if is_secure { "; Secure" } else { "" };
    let name = cookie_name(gateway);
    let age = days * 86_400;
    [(header::SET_COOKIE, format!("{name}={value}; Path=/api; HttpOnly; SameSite=Strict; Max-Age={age}{secure}"))]
}

/// Tells a caller who is not logged in which ways of logging in there are.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct NotLoggedIn {
    error: String,
    team: bool,
    sign_up: bool,
}

impl FromRequestParts<Arc<Gateway>> for Login {
    type Rejection = Response;

    async fn from_request_parts(parts: &mut Parts, gateway: &Arc<Gateway>) -> Result<Self, Response> {
        if let Some(login) = identify(gateway, parts).map_err(IntoResponse::into_response)? {
            return Ok(login);
        }
        let team = gateway.team().is_some();
        let fix = if team { "Give your name and password." } else { "Open the link that `kongming serve` printed." };
        let sign_up = team && gateway.config.settings.team.sign_up;
        let body = NotLoggedIn { error: format!("you are not logged in. {fix}"), team, sign_up };
        Err((StatusCode::UNAUTHORIZED, Json(body)).into_response())
    }
}

#[cfg(test)]
impl crate::features::support::openapi::Input for Login {}

fn identify(gateway: &Gateway, Parts { headers, uri, .. }: &Parts) -> ApiResult<Option<Login>> {
    let prefix = cookie_name(gateway) + "=";
    let cookie = cookies(headers).find_map(|cookie| cookie.strip_prefix(&prefix));
    let key_in_query = || uri.query()?.split('&').find_map(|pair| pair.strip_prefix("key="));
    let key = header_text(headers, "x-kongming-key").or_else(key_in_query);
    let authorization = header_text(headers, "authorization").and_then(|line| line.split_once(' '));
    let login = match (authorization, cookie, key) {
        (Some((scheme, token)), _, _) if scheme.eq_ignore_ascii_case("bearer") => {
            gateway.access.is_token(token.trim()).then(Login::default)
        }
        (_, Some(cookie), Some(key)) => gateway.access.accounts.find_login(cookie, key)?,
        _ => None,
    };
    if let Some(login) = &login {
        gateway.access.count_request(login)?;
    }
    Ok(login)
}

/// Names the caller's browser and system, such as "Safari, iPhone".
fn device_label(headers: &HeaderMap) -> String {
    const BROWSERS: &[&str] = &["MicroMessenger", "Edg", "Firefox", "Chrome", "Safari"];
    const SYSTEMS: &[&str] = &["iPhone", "iPad", "HarmonyOS", "Android", "Windows", "Mac", "Linux"];
    let agent = header_text(headers, "user-agent").unwrap_or_default();
    let first_of = |names: &[&'static str]| names.iter().copied().find(|name| agent.contains(name));
    let found: Vec<&str> = [first_of(BROWSERS), first_of(SYSTEMS)].into_iter().flatten().collect();
    let label = found.join(", ").replace("Edg", "Edge").replace("MicroMessenger", "WeChat");
    if label.is_empty() { agent.to_owned() } else { label }
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct LoginKey {
    /// Every later request has to send this together with the cookie.
    key: String,
}

fn start_login(
    gateway: &Gateway,
    headers: &HeaderMap,
    account: &str,
    is_paired: bool,
) -> ApiResult<(SetCookie, Json<LoginKey>)> {
    let (cookie, key) = gateway.access.accounts.log_in(account, &device_label(headers), is_paired)?;
    Ok((set_cookie(gateway, headers, &cookie, COOKIE_DAYS), Json(LoginKey { key })))
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(untagged, expecting = "it takes a token, a pairing_code, or a name and a password")]
pub enum Credentials {
    Token { token: String },
    Pairing { pairing_code: String },
    Password(Password),
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Password {
    name: String,
    password: String,
}

/// Logs in, which sets the cookie.
pub async fn log_in(
    State(gateway): State<Arc<Gateway>>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    headers: HeaderMap,
    Json(credentials): Json<Credentials>,
) -> ApiResult<(SetCookie, Json<LoginKey>)> {
    let access = &gateway.access;
    let address = caller_address(&gateway, peer, &headers).to_string();
    access.attempts_by_address.take(&address, "failed logins from this address")?;
    let is_paired = matches!(credentials, Credentials::Pairing { .. });
    let account = match credentials {
        Credentials::Token { token } => {
            let why = "that link is not this server's. Open the one that `kongming serve` printed at its last start.";
            // The owner of a server for one user has the empty account id.
            if access.is_token(token.trim()) { Ok(String::new()) } else { Err(why) }
        }
        Credentials::Pairing { pairing_code } => {
            let why = "that code was used, or has run out. Show a new one in the settings.";
            let issuer = access.pairings.take(&pairing_code).filter(|issuer| access.accounts.is_logged_in(issuer));
            issuer.map(|issuer| issuer.account).ok_or(why)
        }
        Credentials::Password(Password { name, password }) => {
            access.verify(name, password).await?.ok_or("the name or the password is wrong.")
        }
    };
    let account = account.map_err(|why| ApiError(StatusCode::UNAUTHORIZED, why.to_owned()))?;
    access.attempts_by_address.give_back(&address);
    start_login(&gateway, &headers, &account, is_paired)
}

/// Signs up and logs in, if `team.sign_up` is on.
pub async fn sign_up(
    State(gateway): State<Arc<Gateway>>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    headers: HeaderMap,
    Json(Password { name, password }): Json<Password>,
) -> ApiResult<(SetCookie, Json<LoginKey>)> {
    if gateway.team().is_none() || !gateway.config.settings.team.sign_up {
        return Err(ApiError::forbidden("sign-up is off. Whoever runs this server can make you an account."));
    }
    let address = caller_address(&gateway, peer, &headers).to_string();
    gateway.access.attempts_by_address.take(&address, "sign-ups and failed logins from this address")?;
    let account = gateway.access.run_hashing(move |accounts| accounts.add(&name, &password)).await?;
    start_login(&gateway, &headers, &account, false)
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct CurrentLogin {
    /// The account's name, or null if the server has no team.
    name: Option<String>,
    team: bool,
    can_pair: bool,
}

/// Says who is logged in. A 401 also has `team` and `sign_up`.
pub async fn show(State(gateway): State<Arc<Gateway>>, login: Login) -> JsonResult<CurrentLogin> {
    let name = gateway.access.accounts.account(&login.account)?.map(|account| account.name);
    Ok(Json(CurrentLogin { name, team: gateway.team().is_some(), can_pair: !login.is_paired }))
}

/// Logs out.
pub async fn log_out(
    State(gateway): State<Arc<Gateway>>,
    login: Login,
    headers: HeaderMap,
) -> ApiResult<(SetCookie, Json<Done>)> {
    gateway.access.accounts.revoke(&login.account, &login.id)?;
    gateway.access.notify_revoked();
    Ok((set_cookie(&gateway, &headers, "", 0), Json(Done {})))
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct PasswordChange {
    old: String,
    new: String,
}

/// Changes a team member's password, which ends their other logins.
pub async fn change_password(
    State(gateway): State<Arc<Gateway>>,
    login: Login,
    Json(change): Json<PasswordChange>,
) -> JsonResult<Done> {
    let access = &gateway.access;
    let account =
        access.accounts.account(&login.account)?.ok_or(ApiError::bad_request("only a team has passwords."))?;
    if access.verify(account.name, change.old).await?.is_none() {
        return Err(ApiError::forbidden("the old password is wrong."));
    }
    access.run_hashing(move |accounts| accounts.set_password(&login.account, &change.new, &login.id)).await?;
    access.notify_revoked();
    done()
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Device {
    id: String,
    label: String,
    is_paired: bool,
    created_ms: i64,
    seen_ms: i64,
    is_current: bool,
}

/// Lists the caller's logins.
pub async fn devices(State(gateway): State<Arc<Gateway>>, login: Login) -> JsonResult<Vec<Device>> {
    let devices = gateway.access.accounts.logins(&login.account)?.into_iter().map(|device| Device {
        is_current: device.id == login.id,
        id: device.id,
        label: device.label,
        is_paired: device.is_paired,
        created_ms: device.created_ms,
        seen_ms: device.seen_ms,
    });
    Ok(Json(devices.collect()))
}

/// Ends a login.
pub async fn revoke(State(gateway): State<Arc<Gateway>>, login: Login, Path(id): Path<String>) -> JsonResult<Done> {
    if !gateway.access.accounts.revoke(&login.account, &id)? {
        return Err(ApiError::not_found("you have no such device."));
    }
    gateway.access.notify_revoked();
    done()
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Pairing {
    url: String,
    qr_svg: String,
    /// How long the link is valid.
    seconds: u64,
}

/// Makes a link that logs a phone in once.
pub async fn pair(State(gateway): State<Arc<Gateway>>, login: Login) -> JsonResult<Pairing> {
    if login.is_paired {
        return Err(ApiError::forbidden("a paired device cannot pair another. Do it where you logged in."));
    }
    let Some(origin) = origin_for_phones(&gateway) else {
        let fix = match gateway.team() {
            Some(_) => "Ask whoever runs this server",
            None => "Start it with --host 0.0.0.0, or put a proxy in front and set web.server_origin",
        };
        return Err(ApiError::bad_request(format!("no phone can reach this server. {fix}.")));
    };
    let pairings = &gateway.access.pairings;
    let url = format!("{origin}/#pair={}", pairings.issue(login.account.clone(), login)?);
    let code =
        QRBuilder::new(url.as_str()).build().map_err(|why| ApiError::bad_request(format!("cannot draw it: {why}")))?;
    Ok(Json(Pairing { url, qr_svg: SvgBuilder::default().to_str(&code), seconds: pairings.lifetime.as_secs() }))
}

fn origin_for_phones(gateway: &Gateway) -> Option<String> {
    if let Some(proxy) = &gateway.origin {
        return Some(proxy.origin().ascii_serialization());
    }
    let ip = match gateway.address.ip() {
        ip if ip.is_loopback() => return None,
        ip if ip.is_unspecified() => local_network_address()?,
        ip => ip,
    };
    Some(format!("http://{}", SocketAddr::new(ip, gateway.address.port())))
}

fn local_network_address() -> Option<IpAddr> {
    let all = if_addrs::get_if_addrs().unwrap_or_default().into_iter().map(|interface| interface.ip());
    // An address that starts with 172 is probably a container's bridge, which a phone cannot reach, so it comes last.
    let is_likely_bridge = |ip: &IpAddr| matches!(ip, IpAddr::V4(ip) if ip.octets()[0] == 172);
    all.filter(|ip| ip.is_ipv4() && !ip.is_loopback()).min_by_key(is_likely_bridge)
}
