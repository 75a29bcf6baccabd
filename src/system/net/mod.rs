//! What every HTTP client here shares, and the checks for private addresses. The sandbox's proxy and the NATS client
//! are in the modules below.

pub mod fetch;
#[cfg(feature = "cluster")]
pub mod nats;
mod nats_address;
pub mod proxy;

pub use nats_address::NatsAddress;

use std::net::{IpAddr, Ipv4Addr};
use std::time::Duration;

use reqwest::{Client, ClientBuilder, Response};
use tokio::io::{AsyncRead, AsyncWrite};
use url::{Host, Url};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(8);

/// A stream of bytes in both directions, of whatever kind.
pub trait Connection: AsyncRead + AsyncWrite + Unpin + Send + 'static {}

impl<T: AsyncRead + AsyncWrite + Unpin + Send + 'static> Connection for T {}

/// A client for this one address. It follows no redirect, which would carry a key to any host.
pub fn client(url: &Url) -> ClientBuilder {
    let mut builder = Client::builder().redirect(reqwest::redirect::Policy::none()).connect_timeout(CONNECT_TIMEOUT);
    builder = builder.user_agent(concat!("kongming/", env!("CARGO_PKG_VERSION")));
    if is_loopback(url) {
        builder = builder.no_proxy();
    }
    // Loading the system's roots takes longer than all the rest of start-up.
    if url.scheme() == "http" { builder.tls_certs_only([]) } else { builder }
}

/// A client that reaches only this Unix socket. It keeps no connection, since the other end may be replaced.
pub fn over_socket(path: std::path::PathBuf) -> reqwest::Result<Client> {
    let builder = Client::builder().redirect(reqwest::redirect::Policy::none()).no_proxy().tls_certs_only([]);
    super::platform::over_socket(builder, path).pool_max_idle_per_host(0).build()
}

pub fn parse(address: &str) -> Result<Url, String> {
    let url = Url::parse(address.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| "it is not an http:// or https:// address".to_owned())
}

/// At most `limit` bytes of the body, and whether there was more.
pub async fn body(mut response: Response, limit: usize) -> reqwest::Result<(Vec<u8>, bool)> {
    let mut bytes = Vec::new();
    while bytes.len() <= limit
        && let Some(chunk) = response.chunk().await?
    {
        bytes.extend_from_slice(&chunk);
    }
    let is_cut = bytes.len() > limit;
    bytes.truncate(limit);
    Ok((bytes, is_cut))
}

pub fn root_cause(mut error: &dyn std::error::Error) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    error.to_string()
}

/// Says what the user can do, if the cause of a failed connection is the server's certificate.
pub fn certificate_advice(cause: &str) -> Option<&'static str> {
    let cause = cause.to_lowercase();
    if !cause.contains("certificate") {
        None
    } else if cause.contains("expired") || cause.contains("not valid yet") {
        Some("check this machine's clock, or have the server's certificate renewed")
    } else if cause.contains("not valid for name") {
        Some("use the host name that the certificate is for")
    } else {
        Some("if a company's proxy or your own authority signed it, set SSL_CERT_FILE to that authority's PEM file")
    }
}

/// Returns the root cause of a failed request, with advice if there is any.
pub fn explain(error: &dyn std::error::Error) -> String {
    let cause = root_cause(error);
    match certificate_advice(&cause) {
        Some(advice) => format!("{cause}; {advice}"),
        None => cause,
    }
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => {
            let name = name.trim_end_matches('.');
            name == "localhost" || name.ends_with(".localhost") || name == "host.docker.internal"
        }
        Some(Host::Ipv4(address)) => address.is_loopback() || address.is_unspecified(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

/// Whether the address shows that it is private, with no name looked up.
pub fn looks_private(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => is_private(address.into()),
        Some(Host::Ipv6(address)) => is_private(address.into()),
        _ => is_loopback(url),
    }
}

/// Whether the address is outside the public internet. 198.18/15 counts as public, because proxies that take over DNS
/// hand it out for public hosts.
pub fn is_private(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(v4) => {
            v4.is_private()
                || v4.is_link_local()
                || matches!(v4.octets(), [0 | 127 | 224.., ..] | [100, 64..128, ..] | [192, 0, 0, _])
        }
        IpAddr::V6(v6) => match v6.segments() {
            // These carry an IPv4 address: mapped, NAT64 and 6to4.
            [0, 0, 0, 0, 0, 0xffff, high, low] | [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
                is_private(Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)).into())
            }
            [first, ..] => !(0x2000..0x4000).contains(&first),
        },
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn private_addresses_are_known_in_every_spelling() {
        let looks = |host: &str| super::looks_private(&super::parse(&format!("http://{host}/")).unwrap());
        let private = "localhost. a.localhost 127.1 0x7f000001 2130706433 0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.100.1.1 [::1] [::] [fe80::1] [fd00::1] [::ffff:10.0.0.1] [64:ff9b::a00:1] [2002:a00:1::] example.com@10.0.0.1";
        for host in private.split(' ') {
            assert!(looks(host), "{host}");
        }
        for host in "example.com 8.8.8.8 172.32.0.1 198.18.0.9 [2606:4700::1]".split(' ') {
            assert!(!looks(host), "{host}");
        }
    }
}
