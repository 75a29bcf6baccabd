//! Short-lived secrets that each stand for a value. They are kept in memory, so they end with the server.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crate::system::text::sha256;

/// When an owner has this many, a new ticket replaces their oldest.
const MAX_TICKETS_PER_OWNER: usize = 100;

pub struct Tickets<T> {
    pub lifetime: Duration,
    by_hash: Mutex<HashMap<String, Ticket<T>>>,
}

struct Ticket<T> {
    expires: Instant,
    owner: String,
    value: T,
}

impl<T: Clone> Tickets<T> {
    pub fn new(lifetime: Duration) -> Self {
        Self { lifetime, by_hash: Mutex::default() }
    }

    fn unexpired(&self) -> MutexGuard<'_, HashMap<String, Ticket<T>>> {
        let mut tickets = self.by_hash.lock().unwrap_or_else(PoisonError::into_inner);
        let now = Instant::now();
        tickets.retain(|_, ticket| ticket.expires > now);
        tickets
    }

    /// Returns the secret of a new ticket.
    pub fn issue(&self, owner: String, value: T) -> std::io::Result<String> {
        let secret = crate::system::process::secret(32)?;
        let mut tickets = self.unexpired();
        let expiries: Vec<Instant> =
            tickets.values().filter(|ticket| ticket.owner == owner).map(|ticket| ticket.expires).collect();
        if expiries.len() >= MAX_TICKETS_PER_OWNER {
            let oldest = expiries.into_iter().min();
            tickets.retain(|_, ticket| ticket.owner != owner || Some(ticket.expires) != oldest);
        }
        tickets.insert(sha256(&secret), Ticket { expires: Instant::now() + self.lifetime, owner, value });
        Ok(secret)
    }

    pub fn get(&self, secret: &str) -> Option<T> {
        self.unexpired().get(&sha256(secret)).map(|ticket| ticket.value.clone())
    }

    pub fn take(&self, secret: &str) -> Option<T> {
        self.unexpired().remove(&sha256(secret)).map(|ticket| ticket.value)
    }
}
