//! Empties the outbox into one app: in order within a chat, at the app's pace, and with no chat holding up another.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use tokio::time::{Instant, sleep, timeout_at};
use tokio_util::sync::CancellationToken;

use super::app::{App, Service};
use super::outbox::{OutgoingMessage, POSTED};
use super::retry::{Fault, Retry};
use super::store::Store;

/// Other processes post too.
const POLL: Duration = Duration::from_secs(1);
/// Over all chats, Telegram takes 30 messages a second and Feishu 50.
const GAP: Duration = Duration::from_millis(40);
/// A message that has failed for so long is taken to be the cause.
const PATIENCE: Duration = Duration::from_secs(24 * 3600);

struct Pace {
    ready: Instant,
    /// When the latest calls ended.
    calls: VecDeque<Instant>,
    retry: Retry,
    failing_since: Option<Instant>,
}

struct OutboxSender<'a> {
    service: &'a dyn Service,
    store: &'a Store,
    warn: fn(&str),
    paces: HashMap<String, Pace>,
}

/// A message under way when `stop` fires is seen through, so that it is not sent again.
pub async fn deliver(service: &dyn Service, store: &Store, warn: fn(&str), stop: &CancellationToken) {
    let mut sender = OutboxSender { service, store, warn, paces: HashMap::new() };
    let mut retry = Retry::new(service.app(), warn);
    while !stop.is_cancelled() {
        let posted = POSTED.notified();
        let next = sender.step().await.unwrap_or_else(|error| Instant::now() + retry.after(error.into()));
        stop.run_until_cancelled(timeout_at(next, posted)).await;
    }
}

impl OutboxSender<'_> {
    /// Sends one letter if any may go, and says when to look again.
    async fn step(&mut self) -> anyhow::Result<Instant> {
        let (letters, now) = (self.store.next_letters(self.service.app())?, Instant::now());
        let (_, window) = self.service.app().rate();
        self.paces.retain(|_, pace| pace.failing_since.is_some() || now < pace.ready + window);
        let ready = |letter: &OutgoingMessage| self.paces.get(&letter.chat).map_or(now, |pace| pace.ready);
        let Some(letter) = letters.iter().find(|letter| ready(letter) <= now) else {
            return Ok(letters.iter().map(ready).fold(now + POLL, Instant::min));
        };
        self.send(letter).await?;
        sleep(GAP).await;
        Ok(now)
    }

    async fn send(&mut self, letter: &OutgoingMessage) -> anyhow::Result<()> {
        let (app, sent, now) = (self.service.app(), self.service.send(letter).await, Instant::now());
        let fresh =
            || Pace { ready: now, calls: VecDeque::new(), retry: Retry::new(app, self.warn), failing_since: None };
        let pace = self.paces.entry(letter.chat.clone()).or_insert_with(fresh);
        pace.count(app, now);
        let is_hopeless = pace.failing_since.is_some_and(|since| now - since > PATIENCE);
        let lost = match sent {
            Ok(()) => None,
            Err(Fault::Refused(why)) => Some(why),
            Err(Fault::Passing(why)) if is_hopeless => Some(why),
            Err(fault) => {
                pace.failing_since.get_or_insert(now);
                pace.ready = pace.ready.max(now + pace.retry.after(fault));
                return Ok(());
            }
        };
        lost.iter().for_each(|why| (self.warn)(&format!("{app}: a message was dropped: {why}")));
        pace.failing_since = None;
        pace.retry.reset();
        self.store.strike(letter)
    }
}

impl Pace {
    fn count(&mut self, app: App, now: Instant) {
        let (most, window) = app.rate();
        self.calls.push_back(now);
        let oldest = if self.calls.len() >= most { self.calls.pop_front() } else { None };
        self.ready = oldest.map_or(now, |oldest| now.max(oldest + window));
    }
}
