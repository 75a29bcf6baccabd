//! One subject of a stream as a log. It is read in order, followed as it grows, and has one writer at a time.

use std::sync::Arc;
use std::time::Duration;

use async_nats::jetstream::context::PublishErrorKind;
use async_nats::jetstream::message::PublishMessage;
use async_nats::jetstream::stream::RawMessageErrorKind;
use async_nats::{HeaderMap, Subscriber};
use bytes::Bytes;
use futures_util::{FutureExt, StreamExt};

use super::bus::{Bus, StreamStore};
use super::fault::{Fault, with_retries};

const KIND_HEADER: &str = "Kongming-Kind";
const BLOB_HEADER: &str = "Kongming-Blob";
/// Well under the server's usual limit of 1 MiB for a message.
const MAX_INLINE_BYTES: usize = 128 << 10;
/// A follower also polls, because a notification that is sent while the connection is down is lost.
const POLL_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct Topic {
    pub bus: Arc<Bus>,
    store: fn(&Bus) -> &StreamStore,
    subject: String,
}

#[derive(Clone)]
pub struct Record {
    /// Its place in the stream.
    pub sequence: u64,
    pub kind: String,
    /// The object that holds its body, if that is large.
    pub blob: Option<String>,
    pub inline: Bytes,
}

impl Record {
    pub fn new(sequence: u64, headers: Option<&HeaderMap>, inline: Bytes) -> Self {
        let header = |name| Some(headers?.get(name)?.to_string());
        Self { sequence, kind: header(KIND_HEADER).unwrap_or_default(), blob: header(BLOB_HEADER), inline }
    }
}

impl Topic {
    pub fn new(bus: &Arc<Bus>, store: fn(&Bus) -> &StreamStore, name: &str) -> Self {
        Self { subject: format!("{}.{name}", store(bus).prefix), bus: bus.clone(), store }
    }

    fn store(&self) -> &StreamStore {
        (self.store)(&self.bus)
    }

    async fn after(&self, sequence: u64) -> Result<Option<Record>, Fault> {
        match self.store().stream.get_first_raw_message_by_subject(&self.subject, sequence + 1).await {
            Ok(message) => Ok(Some(Record::new(message.sequence, Some(&message.headers), message.payload))),
            Err(error) if error.kind() == RawMessageErrorKind::NoMessageFound => Ok(None),
            Err(error) => Err(self.bus.address.fault(error)),
        }
    }

    pub async fn all_after(&self, mut sequence: u64) -> Result<Vec<Record>, Fault> {
        let mut records = Vec::new();
        while let Some(record) = self.after(sequence).await? {
            sequence = record.sequence;
            records.push(record);
        }
        Ok(records)
    }

    pub async fn body(&self, record: &Record) -> Result<Bytes, Fault> {
        match &record.blob {
            Some(name) => self.store().blobs.get(name).await.map(Bytes::from),
            None => Ok(record.inline.clone()),
        }
    }

    /// Appends a record, whoever wrote last, and returns the right to append more. Earlier appenders then fail.
    pub async fn take(&self, kind: &str, body: Vec<u8>) -> Result<Appender, Fault> {
        Ok(Appender { last: self.publish(kind, body, None).await?, topic: self.clone() })
    }

    async fn publish(&self, kind: &str, body: Vec<u8>, after: Option<u64>) -> Result<u64, Fault> {
        // The id lets the server recognise a retry, and store the message only once.
        let id = format!("{:032x}", fastrand::u128(..));
        let mut message = PublishMessage::build().header(KIND_HEADER, kind).message_id(&id);
        if body.len() > MAX_INLINE_BYTES {
            self.store().blobs.put(&id, &body).await?;
            message = message.header(BLOB_HEADER, id.as_str());
        } else {
            message = message.payload(body.into());
        }
        if let Some(sequence) = after {
            message = message.expected_last_subject_sequence(sequence);
        }

        let attempt = || async {
            let sent = async { self.bus.jetstream.send_publish(self.subject.clone(), message.clone()).await?.await };
            sent.await.map(|ack| ack.sequence).map_err(|error| match error.kind() {
                PublishErrorKind::WrongLastSequence => Fault::Fenced,
                _ => self.bus.address.fault(error),
            })
        };
        with_retries(attempt).await
    }

    /// This is only for the stream of runs, because only that one sends notifications.
    pub async fn follow(&self) -> Result<Follower, Fault> {
        let subscribed = self.bus.client.subscribe(format!("bell.{}", self.subject)).await;
        let notifications = subscribed.map_err(|error| self.bus.address.fault(error))?;
        Ok(Follower { topic: self.clone(), notifications, last: 0 })
    }
}

/// The right to append to a topic. It ends when another writer appends a record.
pub struct Appender {
    topic: Topic,
    pub last: u64,
}

impl Appender {
    pub async fn write(&mut self, kind: &str, body: Vec<u8>) -> Result<(), Fault> {
        self.last = self.topic.publish(kind, body, Some(self.last)).await?;
        Ok(())
    }

    /// Removes all that came before its last record.
    pub async fn erase_earlier(&self) -> Result<(), Fault> {
        let Self { topic, last } = self;
        let earlier = topic.all_after(0).await?.into_iter().filter(|record| record.sequence < *last);
        let blobs: Vec<String> = earlier.filter_map(|record| record.blob).collect();
        let purge = topic.store().stream.purge().filter(&topic.subject).sequence(*last);
        purge.await.map_err(|error| topic.bus.address.fault(error))?;
        for name in blobs {
            topic.store().blobs.remove(&name).await?;
        }
        Ok(())
    }
}

pub struct Follower {
    topic: Topic,
    notifications: Subscriber,
    last: u64,
}

impl Follower {
    /// Returns the next record and its body. It waits while the server is down, and can be cancelled without loss.
    pub async fn next(&mut self) -> Result<(Record, Bytes), Fault> {
        loop {
            // The read below covers every notification that has arrived so far.
            while self.notifications.next().now_or_never().flatten().is_some() {}
            if let Ok(Some(record)) = self.topic.after(self.last).await {
                let body = self.topic.body(&record).await?;
                self.last = record.sequence;
                return Ok((record, body));
            }
            let _ = tokio::time::timeout(POLL_INTERVAL, self.notifications.next()).await;
        }
    }
}
