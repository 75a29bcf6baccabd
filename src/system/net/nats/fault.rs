//! The ways in which a NATS operation fails, and retrying while the server is down.

use std::time::{Duration, Instant};

use crate::system::net::NatsAddress;

/// How long an operation is retried while the server is down.
const RETRY_TIMEOUT: Duration = Duration::from_secs(100);

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("another writer has taken over")]
    Fenced,
    #[error("cannot use NATS at {place}: {cause}. Check that it runs with JetStream (-js), and cluster.nats_url.")]
    Server { place: String, cause: String },
}

impl NatsAddress {
    pub fn fault(&self, cause: impl std::fmt::Display) -> Fault {
        Fault::Server { place: self.place(), cause: cause.to_string() }
    }
}

/// Tries again while the server fails, as it does during a restart.
pub async fn with_retries<T, F: Future<Output = Result<T, Fault>>>(mut attempt: impl FnMut() -> F) -> Result<T, Fault> {
    let started = Instant::now();
    loop {
        match attempt().await {
            Err(Fault::Server { .. }) if started.elapsed() < RETRY_TIMEOUT => {
                tokio::time::sleep(Duration::from_millis(250)).await
            }
            ended => return ended,
        }
    }
}
