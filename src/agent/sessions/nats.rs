//! Stores sessions in JetStream, each under its own subject. Opening a session writes a fence record, after which the
//! writes of any earlier holder fail, even if that process is still running.

use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, Mutex, PoisonError};

use async_trait::async_trait;
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use futures_util::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};

use super::codec::{decode, encode};
use super::log::Log;
use super::storage::{Outputs, Storage, Stored};
use crate::kernel::{Entry, Session, SessionError, SessionId};
use crate::system::net::NatsAddress;
use crate::system::net::nats::{Appender, Bus, Fault, Lock, Record, Topic};
use crate::system::process::{host_name, now_ms};
use crate::system::text::random_id;

/// Past this many new records, reading every session again is the quicker way to learn which have changed.
const MAX_CHANGES: u64 = 20_000;

pub struct NatsStore {
    address: NatsAddress,
    /// The session that was read last, so that reading it again fetches only what is new.
    last_read: Mutex<Option<(SessionId, Replay)>>,
}

/// What a record is, in its header. These types are a stored format.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum RecordKind {
    Fence,
    Entry {
        at_ms: u64,
    },
    Output {
        seq: u64,
    },
    #[serde(rename = "unshelve")]
    DropOutput {
        seq: u64,
    },
    /// The body replaces all earlier lines. The outputs that were recorded before `kept_from` are dropped.
    Whole {
        at_ms: u64,
        cwd: Option<String>,
        kept_from: u64,
    },
}

impl RecordKind {
    fn header(&self) -> String {
        serde_json::json!(self).to_string()
    }
}

/// The state of a session after its records up to `sequence` have been applied.
#[derive(Default)]
struct Replay {
    sequence: u64,
    stored: Stored,
    outputs: BTreeMap<u64, Record>,
}

fn key(id: &SessionId) -> String {
    URL_SAFE_NO_PAD.encode(id.as_str())
}

fn id_of(subject: &str) -> Option<SessionId> {
    let key = subject.rsplit('.').next()?;
    let bytes = URL_SAFE_NO_PAD.decode(key).ok()?;
    String::from_utf8(bytes).ok()?.parse().ok()
}

fn parse_generation(generation: &str) -> Option<(&str, u64)> {
    let (created, last_sequence) = generation.split_once(' ')?;
    Some((created, last_sequence.parse().ok()?))
}

fn session_error(id: &SessionId, fault: Fault) -> SessionError {
    if matches!(fault, Fault::Fenced) { SessionError::Stale(id.clone()) } else { fault.into() }
}

impl From<Fault> for SessionError {
    fn from(fault: Fault) -> Self {
        Self::Remote(fault.to_string())
    }
}

impl NatsStore {
    pub fn new(address: NatsAddress) -> Self {
        Self { address, last_read: Mutex::default() }
    }

    fn topic(&self, id: &SessionId) -> Result<Topic, Fault> {
        Ok(Topic::new(&Bus::shared(&self.address)?, |bus| &bus.sessions, &key(id)))
    }

    fn read<T>(&self, id: &SessionId, inspect: impl FnOnce(&Replay) -> T) -> Result<T, SessionError> {
        let topic = self.topic(id)?;
        let mut cache = self.last_read.lock().unwrap_or_else(PoisonError::into_inner);
        let mut replay = match cache.take() {
            Some((cached_id, replay)) if cached_id == *id => replay,
            _ => Replay::default(),
        };

        for record in topic.bus.block_on(topic.all_after(replay.sequence))? {
            // A record has no version of its own. One of an unknown kind is from the format after ours.
            let format = crate::system::text::NewerFormat(u64::from(crate::kernel::FORMAT_VERSION) + 1);
            let newer = |_| SessionError::Newer { place: self.place(id), format };
            let body = || {
                if record.blob.is_some() { topic.bus.block_on(topic.body(&record)) } else { Ok(record.inline.clone()) }
            };
            replay.sequence = record.sequence;
            match serde_json::from_str(&record.kind).map_err(newer)? {
                RecordKind::Fence => {}
                RecordKind::Entry { at_ms } => {
                    replay.stored.lines.extend_from_slice(&body()?);
                    replay.stored.lines.push(b'\n');
                    replay.stored.updated_ms = at_ms;
                }
                RecordKind::Output { seq } => {
                    replay.outputs.insert(seq, record);
                }
                RecordKind::DropOutput { seq } => {
                    replay.outputs.remove(&seq);
                }
                RecordKind::Whole { at_ms, cwd, kept_from } => {
                    replay.stored = Stored { lines: body()?.into(), cwd, updated_ms: at_ms };
                    replay.outputs.retain(|_, output| output.sequence >= kept_from);
                }
            }
        }

        let (_, replay) = cache.insert((id.clone(), replay));
        Ok(inspect(replay))
    }

    /// Takes the session's lock, and writes the fence that stops any earlier writer.
    fn lock_and_fence(&self, id: &SessionId) -> Result<(Lock, Appender, Arc<Bus>), SessionError> {
        let topic = self.topic(id)?;
        let host = host_name();
        let holder = format!("{host} {} {}", std::process::id(), random_id("lock"));
        let lock = topic.bus.block_on(Lock::take(&topic.bus, &key(id), holder))?.map_err(|holder| {
            let pid = holder.strip_prefix(&format!("{host} ")).and_then(|rest| rest.split(' ').next()?.parse().ok());
            SessionError::Held { id: id.clone(), pid }
        })?;
        let appender = topic.bus.block_on(topic.take(&RecordKind::Fence.header(), Vec::new()))?;
        Ok((lock, appender, topic.bus.clone()))
    }
}

impl Storage for NatsStore {
    fn place(&self, id: &SessionId) -> String {
        format!("session {id} at {}", self.address.place())
    }

    fn open(&self, id: &SessionId) -> Result<(Box<dyn Session>, Log), SessionError> {
        let (_lock, appender, _) = self.lock_and_fence(id)?;
        let log = self.read(id, |replay| decode(&replay.stored.lines, self.place(id)))??;
        let next_seq = log.entries.last().map_or(1, |entry| entry.seq + 1);
        Ok((Box::new(NatsSession { id: id.clone(), appender, next_seq, _lock }), log))
    }

    fn load(&self, id: &SessionId) -> Result<Option<Stored>, SessionError> {
        self.read(id, |replay| (!replay.stored.lines.is_empty()).then(|| replay.stored.clone()))
    }

    fn output(&self, id: &SessionId, seq: u64) -> Result<Option<String>, SessionError> {
        let Some(record) = self.read(id, |replay| replay.outputs.get(&seq).cloned())? else { return Ok(None) };
        let topic = self.topic(id)?;
        Ok(Some(String::from_utf8_lossy(&topic.bus.block_on(topic.body(&record))?).into_owned()))
    }

    fn outputs(&self, id: &SessionId) -> Result<Vec<u64>, SessionError> {
        self.read(id, |replay| replay.outputs.keys().copied().collect())
    }

    fn put(&self, id: &SessionId, stored: &Stored, outputs: Outputs<'_>) -> Result<(), SessionError> {
        let (_lock, mut appender, bus) = self.lock_and_fence(id)?;
        let kept_from = appender.last;
        for output in outputs {
            let (seq, text) = output?;
            bus.block_on(appender.write(&RecordKind::Output { seq }.header(), text.into()))
                .map_err(|fault| session_error(id, fault))?;
        }

        let mut lines = stored.lines.clone();
        if !lines.is_empty() && !lines.ends_with(b"\n") {
            lines.push(b'\n');
        }
        let whole = RecordKind::Whole { at_ms: stored.updated_ms, cwd: stored.cwd.clone(), kept_from };
        bus.block_on(appender.write(&whole.header(), lines)).map_err(|fault| session_error(id, fault))
    }

    /// Leaves one empty record, from which the indexes of other hosts learn that the session is gone.
    fn remove(&self, id: &SessionId) -> Result<(), SessionError> {
        let (_lock, mut appender, bus) = self.lock_and_fence(id)?;
        let erase = async {
            let empty = RecordKind::Whole { at_ms: now_ms(), cwd: None, kept_from: appender.last };
            appender.write(&empty.header(), Vec::new()).await?;
            appender.erase_earlier().await
        };
        bus.block_on(erase).map_err(|fault| session_error(id, fault))
    }

    fn ids(&self) -> Result<Vec<SessionId>, SessionError> {
        let bus = Bus::shared(&self.address)?;
        let list = async {
            let subjects = bus.sessions.stream.info_with_subjects(format!("{}.>", bus.sessions.prefix)).await?;
            subjects.try_filter_map(async |(subject, _)| Ok(id_of(&subject))).try_collect().await
        };
        Ok(bus.block_on(async { list.await.map_err(|error| self.address.fault(error)) })?)
    }

    /// The generation is the stream's creation time and the sequence number of its last record.
    fn generation(&self) -> Result<Option<String>, SessionError> {
        let bus = Bus::shared(&self.address)?;
        let info =
            bus.block_on(async { bus.sessions.stream.get_info().await.map_err(|error| self.address.fault(error)) })?;
        Ok(Some(format!("{} {}", info.created.unix_timestamp(), info.state.last_sequence)))
    }

    fn changed_elsewhere(&self, then: &str, now: &str) -> Result<Vec<SessionId>, SessionError> {
        let records = match (parse_generation(then), parse_generation(now)) {
            (Some((created_then, last_then)), Some((created_now, last_now)))
                if created_then == created_now && last_now.wrapping_sub(last_then) <= MAX_CHANGES =>
            {
                last_then + 1..=last_now
            }
            _ => return self.ids(),
        };
        let bus = Bus::shared(&self.address)?;
        let records = stream::iter(records).map(|sequence| bus.sessions.stream.get_raw_message(sequence));
        let ids = records.buffer_unordered(64).filter_map(async |message| id_of(&message.ok()?.subject));
        Ok(bus.block_on(async { Ok(ids.collect::<HashSet<_>>().await) })?.into_iter().collect())
    }
}

struct NatsSession {
    id: SessionId,
    appender: Appender,
    next_seq: u64,
    _lock: Lock,
}

impl NatsSession {
    async fn write(&mut self, kind: RecordKind, body: String) -> Result<(), SessionError> {
        self.appender.write(&kind.header(), body.into()).await.map_err(|fault| session_error(&self.id, fault))
    }
}

#[async_trait]
impl Session for NatsSession {
    fn id(&self) -> &SessionId {
        &self.id
    }

    async fn append(&mut self, entry: &Entry) -> Result<(), SessionError> {
        if entry.seq != self.next_seq {
            return Err(SessionError::Stale(self.id.clone()));
        }
        self.write(RecordKind::Entry { at_ms: entry.at_ms }, encode(entry)).await?;
        self.next_seq += 1;
        Ok(())
    }

    async fn store_output(&mut self, seq: u64, text: &str) -> Result<(), SessionError> {
        self.write(RecordKind::Output { seq }, text.to_owned()).await
    }

    async fn drop_output(&mut self, seq: u64) -> Result<(), SessionError> {
        self.write(RecordKind::DropOutput { seq }, String::new()).await
    }

    /// Does nothing, because the server decides when a record reaches the disk.
    async fn sync(&mut self) -> Result<(), SessionError> {
        Ok(())
    }
}
