//! Secrets that stand for something for a while. They end with the server.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crate::system::text::sha256;

/// Of one owner, whose oldest then goes.
const MAX_TICKETS: usize = 100;

pub struct Tickets<T> {
    pub life: Duration,
    by_hash: Mutex<HashMap<String, (Instant, String, T)>>,
}

impl<T: Clone> Tickets<T> {
    pub fn new(life: Duration) -> Self {
        Self { life, by_hash: Mutex::default() }
    }

    fn valid(&self) -> MutexGuard<'_, HashMap<String, (Instant, String, T)>> {
        let (mut all, now) = (self.by_hash.lock().unwrap_or_else(PoisonError::into_inner), Instant::now());
        all.retain(|_, (end, ..)| *end > now);
        all
    }

    pub fn issue(&self, owner: String, meaning: T) -> std::io::Result<String> {
        let (ticket, mut all) = (crate::system::process::secret(32)?, self.valid());
        let ends = || all.values().filter(|(_, of, _)| *of == owner).map(|(end, ..)| *end);
        let oldest = ends().min().filter(|_| ends().count() >= MAX_TICKETS);
        all.retain(|_, (end, of, _)| *of != owner || Some(*end) != oldest);
        all.insert(sha256(&ticket), (Instant::now() + self.life, owner, meaning));
        Ok(ticket)
    }

    pub fn get(&self, ticket: &str) -> Option<T> {
        self.valid().get(&sha256(ticket)).map(|(.., meaning)| meaning.clone())
    }

    pub fn take(&self, ticket: &str) -> Option<T> {
        self.valid().remove(&sha256(ticket)).map(|(.., meaning)| meaning)
    }
}
