//! Logging in and out, signing up, and pairing a phone.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::extract::{ConnectInfo, FromRequestParts, Path, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use fast_qr::QRBuilder;
use fast_qr::convert::svg::SvgBuilder;
use serde::Deserialize;
use serde_json::json;
use tokio::sync::{Semaphore, watch};

use super::accounts::{Accounts, Login, plain_name};
use super::gateway::Gateway;
use super::guard::{Rate, caller_address, text};
use super::tickets::Tickets;
use crate::features::support::http::{Answer, ApiError, done};
use crate::system::text::sha256;

const ATTEMPT_WINDOW: Duration = Duration::from_secs(15 * 60);
/// How soon a stream ends when another process has revoked its login.
pub const RECHECK: Duration = Duration::from_secs(5);

pub struct Access {
    pub register: Arc<Accounts>,
    /// The owner's, for as long as the server runs. A team has none.
    token_hash: Option<String>,
    pairings: Tickets<Login>,
    requests: Rate,
    attempts_by_name: Rate,
    attempts_by_address: Rate,
    /// A password's hash takes 19 MiB.
    hashing: Arc<Semaphore>,
    revoked: watch::Sender<()>,
}

impl Access {
    pub fn new(register: Arc<Accounts>, token: Option<&str>, requests_per_minute: u32) -> Self {
        Self {
            register,
            token_hash: token.map(sha256),
            pairings: Tickets::new(Duration::from_secs(5 * 60)),
            requests: Rate::new(requests_per_minute, Duration::from_secs(60)),
            attempts_by_name: Rate::new(5, ATTEMPT_WINDOW),
            attempts_by_address: Rate::new(50, ATTEMPT_WINDOW),
            hashing: Arc::new(Semaphore::new(2)),
            revoked: watch::Sender::new(()),
        }
    }

    fn is_token(&self, token: &str) -> bool {
        self.token_hash == Some(sha256(token))
    }

    pub fn count(&self, login: &Login) -> Answer<()> {
        self.requests.take(&login.id, "requests in a minute (web.requests_per_minute)")
    }

    /// Ready once the login has ended.
    pub fn end_of(&self, login: Login) -> impl Future<Output = ()> + use<> {
        let (register, mut revoked) = (self.register.clone(), self.revoked.subscribe());
        async move {
            while !matches!(tokio::time::timeout(RECHECK, revoked.changed()).await, Ok(Err(_)))
                && register.still_holds(&login)
            {}
        }
    }

    async fn hash<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Accounts) -> anyhow::Result<T> + Send + 'static,
    ) -> Answer<T> {
        let (turn, register) = (self.hashing.clone().acquire_owned().await?, self.register.clone());
        Ok(tokio::task::spawn_blocking(move || (work(&register), turn).0).await??)
    }

    /// An attempt is counted before it is tried, so that guesses cannot race.
    async fn verify(&self, name: String, password: String) -> Answer<Option<String>> {
        // A new password starts a new count.
        let counted = self.register.named(&name)?.map_or(plain_name(&name), |account| account.password_hash);
        self.attempts_by_name.take(&counted, "wrong passwords for this name")?;
        let account = self.hash(move |register| register.verify(&name, &password)).await?;
        Ok(account.inspect(|_| self.attempts_by_name.give_back(&counted)))
    }
}

/// Cookies are shared among ports, so each server names its own.
fn cookie_name(gateway: &Gateway) -> String {
    format!("kongming{}", gateway.address.port())
}

fn cookie(gateway: &Gateway, headers: &HeaderMap, value: &str, days: i64) -> [(header::HeaderName, String); 1] {
    let is_secure = text(headers, "origin").is_some_and(|origin| origin.starts_with("https:"));
    let (name, age, secure) = (cookie_name(gateway), days * 86_400, if is_secure { "; Secure" } else { "" });
    [(header::SET_COOKIE, format!("{name}={value}; Path=/api; HttpOnly; SameSite=Strict; Max-Age={age}{secure}"))]
}

impl FromRequestParts<Arc<Gateway>> for Login {
    type Rejection = Response;

    async fn from_request_parts(parts: &mut Parts, gateway: &Arc<Gateway>) -> Result<Self, Response> {
        let found = identify(gateway, parts).map_err(IntoResponse::into_response)?;
        found.ok_or_else(|| {
            let (team, sign_up) = (gateway.team().is_some(), gateway.config.settings.team.sign_up);
            let fix =
                if team { "Give your name and password." } else { "Open the link that `kongming serve` printed." };
            let body =
                json!({"error": format!("you are not logged in. {fix}"), "team": team, "sign_up": team && sign_up});
            (StatusCode::UNAUTHORIZED, Json(body)).into_response()
        })
    }
}

fn identify(gateway: &Gateway, Parts { headers, uri, .. }: &Parts) -> Answer<Option<Login>> {
    let name = cookie_name(gateway) + "=";
    // Other servers of this host may have set cookies that are not ASCII.
    let cookies = headers.get_all(header::COOKIE).iter().flat_map(|line| line.as_bytes().split(|byte| *byte == b';'));
    let cookie = cookies.flat_map(std::str::from_utf8).find_map(|cookie| cookie.trim().strip_prefix(&name));
    let in_query = || uri.query()?.split('&').find_map(|pair| pair.strip_prefix("key="));
    let bearer = text(headers, "authorization").and_then(|line| line.split_once(' '));
    let login = match (bearer, cookie.zip(text(headers, "x-kongming-key").or_else(in_query))) {
        (Some((scheme, token)), _) if scheme.eq_ignore_ascii_case("bearer") => {
            gateway.access.is_token(token.trim()).then(Login::default)
        }
        (_, Some((cookie, key))) => gateway.access.register.recognise(cookie, key)?,
        _ => None,
    };
    login.iter().try_for_each(|login| gateway.access.count(login)).map(|()| login)
}

/// Such as "Safari, iPhone".
fn device(headers: &HeaderMap) -> String {
    let agent = text(headers, "user-agent").unwrap_or_default();
    let lists: [&[&str]; 2] = [
        &["MicroMessenger", "Edg", "Firefox", "Chrome", "Safari"],
        &["iPhone", "iPad", "HarmonyOS", "Android", "Windows", "Mac", "Linux"],
    ];
    let known = lists.iter().filter_map(|names| names.iter().find(|name| agent.contains(**name)).copied());
    let label = known.collect::<Vec<_>>().join(", ").replace("Edg", "Edge").replace("MicroMessenger", "WeChat");
    if label.is_empty() { agent.to_owned() } else { label }
}

fn admit(gateway: &Gateway, headers: &HeaderMap, account: &str, is_paired: bool) -> Answer<Response> {
    let (secret, key) = gateway.access.register.log_in(account, &device(headers), is_paired)?;
    // The register ends a login that lies unused; a browser keeps no cookie longer than this.
    Ok((cookie(gateway, headers, &secret, 400), Json(json!({"key": key}))).into_response())
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "it takes a token, a pairing_code, or a name and a password")]
pub enum Proof {
    Token { token: String },
    Pairing { pairing_code: String },
    Password(Password),
}

#[derive(Deserialize)]
pub struct Password {
    name: String,
    password: String,
}

pub async fn log_in(
    State(gateway): State<Arc<Gateway>>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    headers: HeaderMap,
    Json(proof): Json<Proof>,
) -> Answer<Response> {
    let (access, address) = (&gateway.access, caller_address(&gateway, peer, &headers).to_string());
    access.attempts_by_address.take(&address, "failed logins from this address")?;
    let is_paired = matches!(proof, Proof::Pairing { .. });
    let (account, why) = match proof {
        Proof::Token { token } => (
            access.is_token(token.trim()).then(String::new),
            "that link is not this server's. Open the one that `kongming serve` printed at its last start.",
        ),
        Proof::Pairing { pairing_code } => (
            access.pairings.take(&pairing_code).filter(|by| access.register.still_holds(by)).map(|by| by.account),
            "that code was used, or has run out. Show a new one in the settings.",
        ),
        Proof::Password(Password { name, password }) => {
            (access.verify(name, password).await?, "the name or the password is wrong.")
        }
    };
    let account = account.ok_or(ApiError(StatusCode::UNAUTHORIZED, why.to_owned()))?;
    access.attempts_by_address.give_back(&address);
    admit(&gateway, &headers, &account, is_paired)
}

pub async fn sign_up(
    State(gateway): State<Arc<Gateway>>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    headers: HeaderMap,
    Json(Password { name, password }): Json<Password>,
) -> Answer<Response> {
    if gateway.team().is_none() || !gateway.config.settings.team.sign_up {
        return Err(ApiError::forbidden("sign-up is off. Whoever runs this server can make you an account."));
    }
    let address = caller_address(&gateway, peer, &headers).to_string();
    gateway.access.attempts_by_address.take(&address, "sign-ups and failed logins from this address")?;
    let account = gateway.access.hash(move |register| register.add(&name, &password)).await?;
    admit(&gateway, &headers, &account, false)
}

pub async fn show(State(gateway): State<Arc<Gateway>>, login: Login) -> Answer {
    let name = gateway.access.register.account(&login.account)?.map(|account| account.name);
    Ok(Json(json!({"name": name, "team": gateway.team().is_some(), "can_pair": !login.is_paired})))
}

pub async fn log_out(State(gateway): State<Arc<Gateway>>, login: Login, headers: HeaderMap) -> Answer<Response> {
    gateway.access.register.revoke(&login.account, &login.id)?;
    gateway.access.revoked.send_replace(());
    Ok((cookie(&gateway, &headers, "", 0), done()).into_response())
}

#[derive(Deserialize)]
pub struct NewPassword {
    old: String,
    new: String,
}

pub async fn change_password(
    State(gateway): State<Arc<Gateway>>,
    login: Login,
    Json(asked): Json<NewPassword>,
) -> Answer {
    let access = &gateway.access;
    let account = access.register.account(&login.account)?.ok_or(ApiError::refused("only a team has passwords."))?;
    access.verify(account.name, asked.old).await?.ok_or(ApiError::forbidden("the old password is wrong."))?;
    access.hash(move |register| register.set_password(&login.account, &asked.new, &login.id)).await?;
    access.revoked.send_replace(());
    done()
}

pub async fn devices(State(gateway): State<Arc<Gateway>>, login: Login) -> Answer {
    let listed = gateway.access.register.logins(&login.account)?.into_iter().map(|device| {
        let mut record = json!(device);
        record["is_current"] = (device.id == login.id).into();
        record
    });
    Ok(Json(listed.collect()))
}

pub async fn revoke(State(gateway): State<Arc<Gateway>>, login: Login, Path(id): Path<String>) -> Answer {
    if !gateway.access.register.revoke(&login.account, &id)? {
        return Err(ApiError::unknown("you have no such device."));
    }
    gateway.access.revoked.send_replace(());
    done()
}

pub async fn pair(State(gateway): State<Arc<Gateway>>, login: Login) -> Answer {
    if login.is_paired {
        return Err(ApiError::forbidden("a paired device cannot pair another. Do it where you logged in."));
    }
    let of_network = || {
        let all = if_addrs::get_if_addrs().unwrap_or_default().into_iter().map(|interface| interface.ip());
        // A home network is likelier to be the phone's than a container's bridge is.
        let rank = |ip: &IpAddr| matches!(ip, IpAddr::V4(ip) if ip.octets()[0] == 172);
        all.filter(|ip| ip.is_ipv4() && !ip.is_loopback()).min_by_key(rank)
    };
    let bound = gateway.address.ip();
    let ip = if bound.is_unspecified() { of_network() } else { Some(bound).filter(|ip| !ip.is_loopback()) };
    let direct = ip.map(|ip| format!("http://{}", SocketAddr::new(ip, gateway.address.port())));
    let origin = gateway.origin.as_ref().map(|url| url.origin().ascii_serialization()).or(direct).ok_or(ApiError::refused(
        "no phone can reach this server. Start it with --host 0.0.0.0, or put a proxy in front and set web.server_origin.",
    ))?;
    let url = format!("{origin}/#pair={}", gateway.access.pairings.issue(login.account.clone(), login)?);
    let code =
        QRBuilder::new(url.as_str()).build().map_err(|why| ApiError::refused(format!("cannot draw it: {why}")))?;
    let seconds = gateway.access.pairings.life.as_secs();
    Ok(Json(json!({"url": url, "qr_svg": SvgBuilder::default().to_str(&code), "seconds": seconds})))
}
