//! Where a cluster's NATS server is. The settings hold one of these even in a build without the cluster.

use std::time::Duration;

use percent_encoding::percent_decode_str;
use url::Url;

#[derive(Clone, PartialEq)]
pub struct NatsAddress {
    url: Url,
    pub name: String,
    pub lease: Duration,
    pub replicas: usize,
}

impl NatsAddress {
    pub fn new(url: &str, name: &str, lease: Duration, replicas: usize) -> Result<Self, String> {
        let url = Url::parse(url.trim()).ok().filter(|url| matches!(url.scheme(), "nats" | "tls") && url.has_host());
        let url = url.ok_or("cluster.nats_url is not an address such as nats://host:4222 or tls://host:4222.")?;
        if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-') {
            return Err("cluster.name takes only ASCII letters, digits and \"-\".".to_owned());
        }
        Ok(Self { url, name: name.to_owned(), lease, replicas })
    }

    /// Returns the server's address without its credentials, so it is safe to show.
    pub fn place(&self) -> String {
        let host = self.url.host_str().unwrap_or_default();
        let port = self.url.port().unwrap_or(4222);
        format!("{}://{host}:{port}", self.url.scheme())
    }

    /// The password, or else the token.
    pub fn secret(&self) -> Option<String> {
        let token = Some(self.url.username()).filter(|token| !token.is_empty());
        self.url.password().or(token).map(decoded)
    }

    /// The user's name, if the address has a password.
    pub fn user(&self) -> Option<String> {
        self.url.password().map(|_| decoded(self.url.username()))
    }
}

fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}
