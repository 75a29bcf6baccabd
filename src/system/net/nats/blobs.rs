//! Keeps bodies of any size in an object store. A name is never reused for other content.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use async_nats::jetstream::Context;
use async_nats::jetstream::object_store::{Config, GetErrorKind, ObjectStore};
use tokio::io::AsyncReadExt;

use super::fault::{Fault, with_retries};
use crate::system::net::NatsAddress;

pub(super) const DAY: Duration = Duration::from_secs(86_400);
/// How long an object is assumed to exist without asking. It is short, because the server may lose its store.
const CACHE_LIFETIME: Duration = Duration::from_secs(300);
const MAX_REMEMBERED: usize = 100_000;
/// Without a timeout, a reader would wait for ever for chunks that were replaced during its read.
const READ_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct Blobs {
    store: ObjectStore,
    address: NatsAddress,
    /// The objects that are known to exist, each with the time at which that was seen.
    known: Arc<Mutex<HashMap<String, Instant>>>,
}

impl Blobs {
    /// A `max_age` of zero keeps objects for ever.
    pub(super) async fn open(
        jetstream: &Context,
        address: &NatsAddress,
        kind: &str,
        max_age: Duration,
    ) -> anyhow::Result<Self> {
        let bucket = format!("{}-{kind}", address.name);
        let store = match jetstream.get_object_store(&bucket).await {
            Ok(store) => store,
            Err(_) => {
                let config = Config { bucket, max_age, num_replicas: address.replicas, ..Config::default() };
                jetstream.create_object_store(config).await?
            }
        };
        Ok(Self { store, address: address.clone(), known: Arc::default() })
    }

    fn known(&self) -> MutexGuard<'_, HashMap<String, Instant>> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn remember(&self, name: &str) {
        let mut known = self.known();
        if known.len() >= MAX_REMEMBERED {
            known.clear();
        }
        known.insert(name.to_owned(), Instant::now());
    }

    /// Whether the object exists, and will not expire before any job that waits has run.
    pub async fn has(&self, name: &str) -> bool {
        if self.known().get(name).is_some_and(|since| since.elapsed() < CACHE_LIFETIME) {
            return true;
        }
        let stored = self.store.info(name).await.ok().filter(|info| !info.deleted).and_then(|info| info.modified);
        let is_fresh = stored.is_some_and(|at| SystemTime::from(at).elapsed().unwrap_or_default() < 6 * DAY);
        if is_fresh {
            self.remember(name);
        }
        is_fresh
    }

    pub async fn put(&self, name: &str, bytes: &[u8]) -> Result<(), Fault> {
        with_retries(|| async { self.store.put(name, &mut &*bytes).await.map_err(|error| self.address.fault(error)) })
            .await?;
        self.remember(name);
        Ok(())
    }

    pub async fn get(&self, name: &str) -> Result<Vec<u8>, Fault> {
        let attempt = || async {
            let mut object = match self.store.get(name).await {
                Err(error) if error.kind() == GetErrorKind::NotFound => return Ok(None),
                found => found.map_err(|error| self.address.fault(error))?,
            };
            let mut bytes = Vec::with_capacity(object.info().size.min(1 << 26));
            while bytes.len() < object.info().size {
                let read = tokio::time::timeout(READ_TIMEOUT, object.read_buf(&mut bytes)).await;
                if !matches!(read, Ok(Ok(1..))) {
                    return Err(self.address.fault("an object broke off"));
                }
            }
            Ok(Some(bytes))
        };
        with_retries(attempt).await?.ok_or_else(|| self.address.fault(format!("the object {name} is gone")))
    }

    pub async fn remove(&self, name: &str) -> Result<(), Fault> {
        self.store.delete(name).await.map_err(|error| self.address.fault(error))
    }
}
