//! Sends the outbox to one app. Messages go in order within a chat and within the app's rate limit, and no chat delays
//! another.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use tokio::time::{Instant, sleep, timeout_at};
use tokio_util::sync::CancellationToken;

use super::app::App;
use super::outbox::{OutgoingMessage, POSTED};
use super::retry::{Fault, Retry};
use super::service::Service;
use super::store::Store;

/// The outbox is polled because other processes add to it too.
const POLL_INTERVAL: Duration = Duration::from_secs(1);
/// The pause between any two messages. Over all chats, Telegram accepts 30 messages a second and Feishu 50.
const SEND_INTERVAL: Duration = Duration::from_millis(40);
/// A message that has kept failing for this long is assumed to be the cause of the failure, and is dropped.
const GIVE_UP_AFTER: Duration = Duration::from_secs(24 * 3600);

struct ChatThrottle {
    ready_at: Instant,
    /// When the latest calls ended.
    calls: VecDeque<Instant>,
    retry: Retry,
    failing_since: Option<Instant>,
}

struct OutboxSender<'a> {
    service: &'a dyn Service,
    store: &'a Store,
    warn: fn(&str),
    throttles: HashMap<String, ChatThrottle>,
}

/// Sends messages until `stop` fires. A send that is in progress then is completed, so that the message is not sent
/// twice.
pub async fn deliver(service: &dyn Service, store: &Store, warn: fn(&str), stop: &CancellationToken) {
    let mut sender = OutboxSender { service, store, warn, throttles: HashMap::new() };
    let mut retry = Retry::new(service.app(), warn);
    while !stop.is_cancelled() {
        let posted = POSTED.notified();
        let next = sender.step().await.unwrap_or_else(|error| Instant::now() + retry.after(error.into()));
        stop.run_until_cancelled(timeout_at(next, posted)).await;
    }
}

impl OutboxSender<'_> {
    /// Sends one message if any is ready, and returns when to check again.
    async fn step(&mut self) -> anyhow::Result<Instant> {
        let messages = self.store.next_messages(self.service.app())?;
        let now = Instant::now();
        let (_, window) = self.service.app().rate_limit();
        self.throttles.retain(|_, throttle| throttle.failing_since.is_some() || now < throttle.ready_at + window);
        let ready_at =
            |message: &OutgoingMessage| self.throttles.get(&message.chat).map_or(now, |throttle| throttle.ready_at);
        let Some(message) = messages.iter().find(|message| ready_at(message) <= now) else {
            return Ok(messages.iter().map(ready_at).fold(now + POLL_INTERVAL, Instant::min));
        };
        self.send(message).await?;
        sleep(SEND_INTERVAL).await;
        Ok(now)
    }

    async fn send(&mut self, message: &OutgoingMessage) -> anyhow::Result<()> {
        let app = self.service.app();
        let sent = self.service.send(message).await;
        let now = Instant::now();
        let new_throttle = || ChatThrottle {
            ready_at: now,
            calls: VecDeque::new(),
            retry: Retry::new(app, self.warn),
            failing_since: None,
        };
        let throttle = self.throttles.entry(message.chat.clone()).or_insert_with(new_throttle);
        throttle.record_call(app, now);
        let should_give_up = throttle.failing_since.is_some_and(|since| now - since > GIVE_UP_AFTER);
        let drop_reason = match sent {
            Ok(()) => None,
            Err(Fault::Refused(why)) => Some(why),
            Err(Fault::Transient(why)) if should_give_up => Some(why),
            Err(fault) => {
                throttle.failing_since.get_or_insert(now);
                throttle.ready_at = throttle.ready_at.max(now + throttle.retry.after(fault));
                return Ok(());
            }
        };
        if let Some(why) = drop_reason {
            (self.warn)(&format!("{app}: a message was dropped: {why}"));
        }
        throttle.failing_since = None;
        throttle.retry.reset();
        self.store.remove_from_outbox(message)
    }
}

impl ChatThrottle {
    fn record_call(&mut self, app: App, now: Instant) {
        let (max_calls, window) = app.rate_limit();
        self.calls.push_back(now);
        let oldest = if self.calls.len() >= max_calls { self.calls.pop_front() } else { None };
        self.ready_at = oldest.map_or(now, |oldest| now.max(oldest + window));
    }
}
