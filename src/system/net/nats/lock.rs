//! A lock that expires one lease after its holder stops renewing it. It only spares others a wasted start. What keeps
//! a late holder from writing is that its [`super::Appender`] fails.

use std::sync::Arc;
use std::time::Duration;

use async_nats::jetstream::kv::CreateErrorKind;
use bytes::Bytes;
use tokio::task::JoinHandle;

use super::bus::Bus;
use super::fault::Fault;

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
    /// Returns the key's revision, if the lock is still ours.
    async fn revision(&self) -> Option<u64> {
        let entry = self.bus.locks.entry(&self.key).await.ok()??;
        (entry.value == self.holder).then_some(entry.revision)
    }

    async fn keep_renewing(self: Arc<Self>) {
        let Self { bus, key, holder } = &*self;
        loop {
            tokio::time::sleep(bus.lease / 3).await;
            match self.revision().await {
                Some(revision) => drop(bus.locks.update(key, holder.clone(), revision).await),
                // The lock may have expired while the server was down.
                None => drop(bus.locks.create(key, holder.clone()).await),
            }
        }
    }
}

impl Lock {
    /// `holder` must be unique. The inner `Err` names the holder who has the lock.
    pub async fn take(bus: &Arc<Bus>, key: &str, holder: String) -> Result<Result<Self, String>, Fault> {
        let claim = Arc::new(Claim { bus: bus.clone(), key: key.to_owned(), holder: holder.into() });
        match bus.locks.create(key, claim.holder.clone()).await {
            Ok(_) => {
                let renewal = bus.runtime.spawn(claim.clone().keep_renewing());
                Ok(Ok(Self { claim, renewal }))
            }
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
        // The deletion fails if a renewal was still on its way, and is then tried again.
        let release = async {
            while let Some(revision) = self.claim.revision().await {
                if bus.locks.delete_expect_revision(key, Some(revision)).await.is_ok() {
                    break;
                }
            }
        };
        if bus.is_connected() {
            let _ = bus.block_on(async { Ok(tokio::time::timeout(Duration::from_secs(2), release).await) });
        }
    }
}
