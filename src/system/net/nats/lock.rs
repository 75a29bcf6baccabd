//! A lock that runs out a lease after its holder falls silent. It only spares others a wasted start:
//! what keeps a late holder from writing is its [`super::Appender`].

use std::sync::Arc;
use std::time::Duration;

use async_nats::jetstream::kv::CreateErrorKind;
use bytes::Bytes;
use tokio::task::JoinHandle;

use super::{Bus, Fault};

pub struct Lock {
    claim: Arc<Claim>,
    renewal: JoinHandle<()>,
}

struct Claim {
    bus: Arc<Bus>,
    key: String,
    holder: Bytes,
}

impl Claim {
    /// The key's revision, while it is ours.
    async fn revision(&self) -> Option<u64> {
        let entry = self.bus.locks.entry(&self.key).await.ok()??;
        (entry.value == self.holder).then_some(entry.revision)
    }

    async fn keep(self: Arc<Self>) {
        let Self { bus, key, holder } = &*self;
        loop {
            tokio::time::sleep(bus.lease / 3).await;
            match self.revision().await {
                Some(revision) => drop(bus.locks.update(key, holder.clone(), revision).await),
                // It may have run out while the server was away.
                None => drop(bus.locks.create(key, holder.clone()).await),
            }
        }
    }
}

impl Lock {
    /// No other holder may have this name. The inner `Err` names the one who has the lock.
    pub async fn take(bus: &Arc<Bus>, key: &str, holder: String) -> Result<Result<Self, String>, Fault> {
        let claim = Arc::new(Claim { bus: bus.clone(), key: key.to_owned(), holder: holder.into() });
        match bus.locks.create(key, claim.holder.clone()).await {
            Ok(_) => Ok(Ok(Self { renewal: bus.runtime.spawn(claim.clone().keep()), claim })),
            Err(error) if error.kind() == CreateErrorKind::AlreadyExists => {
                let other = bus.locks.get(key).await.ok().flatten().unwrap_or_default();
                Ok(Err(String::from_utf8_lossy(&other).into_owned()))
            }
            Err(error) => Err(bus.address.fault(error)),
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        self.renewal.abort();
        let Claim { bus, key, .. } = &*self.claim;
        // It fails if a renewal was still on its way.
        let release = async {
            while let Some(revision) = self.claim.revision().await
                && bus.locks.delete_expect_revision(key, Some(revision)).await.is_err()
            {}
        };
        if bus.is_connected() {
            let _ = bus.wait(async { Ok(tokio::time::timeout(Duration::from_secs(2), release).await) });
        }
    }
}
