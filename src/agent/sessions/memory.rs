//! Stores sessions in memory. They last as long as the process, and never touch the disk.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;

use super::codec::{decode, encode};
use super::log::Log;
use super::storage::{Outputs, Storage, Stored};
use crate::kernel::{Entry, Session, SessionError, SessionId};

#[derive(Clone, Default)]
pub struct MemoryStore(Arc<Mutex<HashMap<SessionId, Slot>>>);

#[derive(Default)]
struct Slot {
    stored: Stored,
    outputs: HashMap<u64, String>,
    is_held: bool,
}

impl MemoryStore {
    fn slots(&self) -> MutexGuard<'_, HashMap<SessionId, Slot>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn unless_held<T>(&self, id: &SessionId, change: impl FnOnce(&mut Slot) -> T) -> Result<T, SessionError> {
        match self.slots().entry(id.clone()).or_default() {
            Slot { is_held: true, .. } => Err(SessionError::Held { id: id.clone(), pid: Some(std::process::id()) }),
            slot => Ok(change(slot)),
        }
    }
}

impl Storage for MemoryStore {
    fn place(&self, id: &SessionId) -> String {
        format!("session {id}")
    }

    fn open(&self, id: &SessionId) -> Result<(Box<dyn Session>, Log), SessionError> {
        let log = self.unless_held(id, |slot| {
            let log = decode(&slot.stored.lines, self.place(id));
            slot.is_held = log.is_ok();
            log
        })??;
        let next_seq = log.entries.last().map_or(1, |entry| entry.seq + 1);
        Ok((Box::new(MemorySession { id: id.clone(), store: self.clone(), next_seq }), log))
    }

    fn load(&self, id: &SessionId) -> Result<Option<Stored>, SessionError> {
        Ok(self.slots().get(id).map(|slot| slot.stored.clone()).filter(|stored| !stored.lines.is_empty()))
    }

    fn output(&self, id: &SessionId, seq: u64) -> Result<Option<String>, SessionError> {
        Ok(self.slots().get(id).and_then(|slot| slot.outputs.get(&seq).cloned()))
    }

    fn outputs(&self, id: &SessionId) -> Result<Vec<u64>, SessionError> {
        Ok(self.slots().get(id).into_iter().flat_map(|slot| slot.outputs.keys().copied()).collect())
    }

    fn put(&self, id: &SessionId, stored: &Stored, outputs: Outputs<'_>) -> Result<(), SessionError> {
        let outputs = outputs.collect::<Result<_, _>>()?;
        self.unless_held(id, |slot| *slot = Slot { stored: stored.clone(), outputs, is_held: false })
    }

    fn remove(&self, id: &SessionId) -> Result<(), SessionError> {
        self.unless_held(id, |slot| *slot = Slot::default())
    }

    fn ids(&self) -> Result<Vec<SessionId>, SessionError> {
        Ok(self.slots().keys().cloned().collect())
    }

    fn generation(&self) -> Result<Option<String>, SessionError> {
        Ok(Some(self.slots().len().to_string()))
    }
}

struct MemorySession {
    id: SessionId,
    store: MemoryStore,
    next_seq: u64,
}

#[async_trait]
impl Session for MemorySession {
    fn id(&self) -> &SessionId {
        &self.id
    }

    async fn append(&mut self, entry: &Entry) -> Result<(), SessionError> {
        if entry.seq != self.next_seq {
            return Err(SessionError::Stale(self.id.clone()));
        }
        let mut slots = self.store.slots();
        let stored = &mut slots.entry(self.id.clone()).or_default().stored;
        stored.lines.extend((encode(entry) + "\n").bytes());
        stored.updated_ms = entry.at_ms;
        self.next_seq = entry.seq + 1;
        Ok(())
    }

    async fn store_output(&mut self, seq: u64, text: &str) -> Result<(), SessionError> {
        self.store.slots().entry(self.id.clone()).or_default().outputs.insert(seq, text.to_owned());
        Ok(())
    }

    async fn drop_output(&mut self, seq: u64) -> Result<(), SessionError> {
        self.store.slots().entry(self.id.clone()).or_default().outputs.remove(&seq);
        Ok(())
    }

    async fn sync(&mut self) -> Result<(), SessionError> {
        Ok(())
    }
}

impl Drop for MemorySession {
    fn drop(&mut self) {
        self.store.slots().entry(self.id.clone()).or_default().is_held = false;
    }
}
