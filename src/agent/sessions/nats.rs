//! Sessions in JetStream, a subject for each. Opening one fences off whoever wrote before, awake or not.

use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, Mutex, PoisonError};

use async_trait::async_trait;
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use futures_util::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};

use super::codec::{decode, encode};
use super::{Log, Outputs, Storage, Stored};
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
enum Kind {
    Fence,
    Entry {
        at_ms: u64,
    },
    Output {
        seq: u64,
    },
    Unshelve {
        seq: u64,
    },
    /// All earlier lines are void, and the body takes their place. So are the outputs from before `kept_from`.
    Whole {
        at_ms: u64,
        cwd: Option<String>,
        kept_from: u64,
    },
}

impl Kind {
    fn header(&self) -> String {
        serde_json::json!(self).to_string()
    }
}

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
    String::from_utf8(URL_SAFE_NO_PAD.decode(subject.rsplit('.').next()?).ok()?).ok()?.parse().ok()
}

fn error(id: &SessionId, fault: Fault) -> SessionError {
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
        Ok(Topic::new(&Bus::at(&self.address)?, |bus| &bus.sessions, &key(id)))
    }

    fn read<T>(&self, id: &SessionId, look: impl FnOnce(&Replay) -> T) -> Result<T, SessionError> {
        let (topic, mut cache) = (self.topic(id)?, self.last_read.lock().unwrap_or_else(PoisonError::into_inner));
        let mut replay = cache.take().filter(|(known, _)| known == id).map(|(_, replay)| replay).unwrap_or_default();
        for record in topic.bus.wait(topic.all_after(replay.sequence))? {
            // A record has no version of its own. One of an unknown kind is from the format after ours.
            let format = crate::system::text::NewerFormat(u64::from(crate::kernel::FORMAT_VERSION) + 1);
            let newer = |_| SessionError::Newer { place: self.place(id), format };
            let body =
                || if record.blob.is_some() { topic.bus.wait(topic.body(&record)) } else { Ok(record.inline.clone()) };
            replay.sequence = record.sequence;
            match serde_json::from_str(&record.kind).map_err(newer)? {
                Kind::Fence => {}
                Kind::Entry { at_ms } => {
                    replay.stored.lines.extend_from_slice(&body()?);
                    replay.stored.lines.push(b'\n');
                    replay.stored.updated_ms = at_ms;
                }
                Kind::Output { seq } => drop(replay.outputs.insert(seq, record)),
                Kind::Unshelve { seq } => drop(replay.outputs.remove(&seq)),
                Kind::Whole { at_ms, cwd, kept_from } => {
                    replay.stored = Stored { lines: body()?.into(), cwd, updated_ms: at_ms };
                    replay.outputs.retain(|_, output| output.sequence >= kept_from);
                }
            }
        }
        Ok(look(&cache.insert((id.clone(), replay)).1))
    }

    fn hold(&self, id: &SessionId) -> Result<(Lock, Appender, Arc<Bus>), SessionError> {
        let (topic, here) = (self.topic(id)?, host_name());
        let holder = format!("{here} {} {}", std::process::id(), random_id("lock"));
        let lock = topic.bus.wait(Lock::take(&topic.bus, &key(id), holder))?.map_err(|holder| {
            let pid = holder.strip_prefix(&format!("{here} ")).and_then(|rest| rest.split(' ').next()?.parse().ok());
            SessionError::Held { id: id.clone(), pid }
        })?;
        Ok((lock, topic.bus.wait(topic.take(&Kind::Fence.header(), Vec::new()))?, topic.bus.clone()))
    }
}

impl Storage for NatsStore {
    fn place(&self, id: &SessionId) -> String {
        format!("session {id} at {}", self.address.place())
    }

    fn open(&self, id: &SessionId) -> Result<(Box<dyn Session>, Log), SessionError> {
        let (_lock, pen, _) = self.hold(id)?;
        let log = self.read(id, |replay| decode(&replay.stored.lines, self.place(id)))??;
        let next_seq = log.entries.last().map_or(1, |entry| entry.seq + 1);
        Ok((Box::new(NatsSession { id: id.clone(), pen, next_seq, _lock }), log))
    }

    fn load(&self, id: &SessionId) -> Result<Option<Stored>, SessionError> {
        self.read(id, |replay| (!replay.stored.lines.is_empty()).then(|| replay.stored.clone()))
    }

    fn output(&self, id: &SessionId, seq: u64) -> Result<Option<String>, SessionError> {
        let Some(record) = self.read(id, |replay| replay.outputs.get(&seq).cloned())? else { return Ok(None) };
        let topic = self.topic(id)?;
        Ok(Some(String::from_utf8_lossy(&topic.bus.wait(topic.body(&record))?).into_owned()))
    }

    fn outputs(&self, id: &SessionId) -> Result<Vec<u64>, SessionError> {
        self.read(id, |replay| replay.outputs.keys().copied().collect())
    }

    fn put(&self, id: &SessionId, stored: &Stored, outputs: Outputs<'_>) -> Result<(), SessionError> {
        let (_lock, mut pen, bus) = self.hold(id)?;
        let (kept_from, mut lines) = (pen.last, stored.lines.clone());
        for output in outputs {
            let (seq, text) = output?;
            bus.wait(pen.write(&Kind::Output { seq }.header(), text.into())).map_err(|fault| error(id, fault))?;
        }
        lines.extend(lines.last().filter(|last| **last != b'\n').map(|_| b'\n'));
        let whole = Kind::Whole { at_ms: stored.updated_ms, cwd: stored.cwd.clone(), kept_from };
        bus.wait(pen.write(&whole.header(), lines)).map_err(|fault| error(id, fault))
    }

    /// An empty record stays, which tells other hosts' indexes.
    fn remove(&self, id: &SessionId) -> Result<(), SessionError> {
        let (_lock, mut pen, bus) = self.hold(id)?;
        let erase = async {
            pen.write(&Kind::Whole { at_ms: now_ms(), cwd: None, kept_from: pen.last }.header(), Vec::new()).await?;
            pen.erase_earlier().await
        };
        bus.wait(erase).map_err(|fault| error(id, fault))
    }

    fn ids(&self) -> Result<Vec<SessionId>, SessionError> {
        let bus = Bus::at(&self.address)?;
        let list = async {
            let subjects = bus.sessions.stream.info_with_subjects(format!("{}.>", bus.sessions.prefix)).await?;
            subjects.try_filter_map(async |(subject, _)| Ok(id_of(&subject))).try_collect().await
        };
        Ok(bus.wait(async { list.await.map_err(|error| self.address.fault(error)) })?)
    }

    /// When the stream was made, and its last record.
    fn generation(&self) -> Result<Option<String>, SessionError> {
        let bus = Bus::at(&self.address)?;
        let info =
            bus.wait(async { bus.sessions.stream.get_info().await.map_err(|error| self.address.fault(error)) })?;
        Ok(Some(format!("{} {}", info.created.unix_timestamp(), info.state.last_sequence)))
    }

    fn changed_elsewhere(&self, then: &str, now: &str) -> Result<Vec<SessionId>, SessionError> {
        let [then, now] =
            [then, now].map(|it| it.split_once(' ').and_then(|(made, last)| Some((made, last.parse::<u64>().ok()?))));
        let records = match then.zip(now) {
            Some(((made, old), (same, new))) if made == same && new.wrapping_sub(old) <= MAX_CHANGES => old + 1..=new,
            _ => return self.ids(),
        };
        let bus = Bus::at(&self.address)?;
        let records = stream::iter(records).map(|sequence| bus.sessions.stream.get_raw_message(sequence));
        let ids = records.buffer_unordered(64).filter_map(async |message| id_of(&message.ok()?.subject));
        Ok(bus.wait(async { Ok(ids.collect::<HashSet<_>>().await) })?.into_iter().collect())
    }
}

struct NatsSession {
    id: SessionId,
    pen: Appender,
    next_seq: u64,
    _lock: Lock,
}

impl NatsSession {
    async fn write(&mut self, kind: Kind, body: String) -> Result<(), SessionError> {
        self.pen.write(&kind.header(), body.into()).await.map_err(|fault| error(&self.id, fault))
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
        self.write(Kind::Entry { at_ms: entry.at_ms }, encode(entry)).await?;
        self.next_seq += 1;
        Ok(())
    }

    async fn store_output(&mut self, seq: u64, text: &str) -> Result<(), SessionError> {
        self.write(Kind::Output { seq }, text.to_owned()).await
    }

    async fn drop_output(&mut self, seq: u64) -> Result<(), SessionError> {
        self.write(Kind::Unshelve { seq }, String::new()).await
    }

    /// When a record reaches the disk is the server's choice.
    async fn sync(&mut self) -> Result<(), SessionError> {
        Ok(())
    }
}
