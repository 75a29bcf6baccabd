//! Opens, finds, copies and deletes sessions, on whichever backend the settings choose.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;

use super::codec::{TITLE_CHARS, decode, encode, lines, listing};
use super::export::Export;
use super::log::{Listing, Log};
use super::storage::{Storage, Stored};
use super::{file, index, memory, sqlite};
use crate::config::{Backend, SessionSettings};
use crate::kernel::{Archive, Entry, Message, Record, Session, SessionError, SessionId};
use crate::system::process::now_ms;
use crate::system::text::{Redactor, excerpt, find_all, headline};

pub struct Store {
    storage: Box<dyn Storage>,
    /// The folder of the index. `None` keeps it in memory.
    index: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Copied {
    Now,
    Already,
}

impl Store {
    pub fn new(settings: &SessionSettings) -> Self {
        let root = &settings.file_store_path;
        let path = &settings.store_path;
        let (storage, index): (Box<dyn Storage>, _) = match settings.backend {
            #[cfg(feature = "cluster")]
            Backend::Nats if let Some(address) = &settings.nats => {
                let digest = crate::system::text::sha256(address.place() + &address.name);
                let index = format!("nats-{}.index", &digest[..12]);
                (Box::new(super::nats::NatsStore::new(address.clone())), Some(path.with_file_name(index)))
            }
            Backend::File | Backend::Nats => {
                (Box::new(file::FileStore { root: root.clone() }), Some(root.join(".index")))
            }
            Backend::Sqlite => {
                (Box::new(sqlite::SqliteStore::new(path.clone())), Some(path.with_added_extension("index")))
            }
            Backend::Memory => (Box::new(memory::MemoryStore::default()), None),
        };
        Self { storage, index }
    }

    /// Opens a session for writing, creating it if need be. It has one writer at a time.
    pub fn open(&self, id: &SessionId) -> Result<(Box<dyn Session>, Log), SessionError> {
        let (session, log) = self.storage.open(id)?;
        let possible_orphan = log.entries.last().map(|entry| entry.seq + 1);
        Ok((Box::new(Writer { session, index: self.index.clone(), _marker: None, possible_orphan }), log))
    }

    /// Reads a session without locking it, so the returned handle refuses to write. A missing session reads as empty.
    pub fn open_read_only(&self, id: &SessionId) -> Result<(Box<dyn Session>, Log), SessionError> {
        let stored = self.storage.load(id)?.unwrap_or_default();
        Ok((Self::read_only_handle(id), decode(&stored.lines, self.storage.place(id))?))
    }

    /// Does `work` on another thread. A long session takes time to read and a NATS server may hang, and a host has
    /// other threads to serve meanwhile.
    pub async fn without_blocking<T: Send + 'static>(
        self: &Arc<Self>,
        id: &SessionId,
        work: fn(&Self, &SessionId) -> Result<T, SessionError>,
    ) -> Result<T, SessionError> {
        let (store, id, place) = (self.clone(), id.clone(), self.storage.place(id));
        let done = tokio::task::spawn_blocking(move || work(&store, &id)).await;
        done.map_err(|panic| SessionError::Storage { place, cause: panic.to_string() })?
    }

    /// Closes a session on another thread, since releasing its lock may wait for a NATS server.
    pub async fn close(session: Box<dyn Session>) {
        let _ = tokio::task::spawn_blocking(|| drop(session)).await;
    }

    /// Returns a handle for a session that this process has not locked. It refuses every write.
    pub fn read_only_handle(id: &SessionId) -> Box<dyn Session> {
        Box::new(ReadOnlySession(id.clone()))
    }

    pub fn has(&self, id: &SessionId) -> Result<bool, SessionError> {
        Ok(self.storage.load(id)?.is_some())
    }

    /// Finds the session with this id. Failing that, it finds those with this title, and then those whose id starts
    /// with `name`, with or without its `cli-`. The latest comes first.
    pub fn find(&self, name: &str) -> Result<Vec<SessionId>, SessionError> {
        if let Ok(id) = name.parse::<SessionId>()
            && self.has(&id)?
        {
            return Ok(vec![id]);
        }

        let (titled, others): (Vec<Listing>, Vec<Listing>) =
            self.list(None, usize::MAX)?.into_iter().partition(|listing| listing.title.eq_ignore_ascii_case(name));
        let has_id_prefix = |listing: &Listing| {
            let id = listing.session_id.as_str();
            !name.is_empty() && (id.starts_with(name) || id.trim_start_matches("cli-").starts_with(name))
        };
        let found = if titled.is_empty() { others.into_iter().filter(has_id_prefix).collect() } else { titled };
        Ok(found.into_iter().map(|listing| listing.session_id).collect())
    }

    /// Reads a session that another process may be writing.
    pub fn read(&self, id: &SessionId) -> Result<Log, SessionError> {
        decode(&self.stored(id)?.lines, self.storage.place(id))
    }

    fn stored(&self, id: &SessionId) -> Result<Stored, SessionError> {
        self.storage.load(id)?.ok_or_else(|| SessionError::Unknown(id.clone()))
    }

    /// Lists the sessions that have a message from the user, latest first.
    pub fn list(&self, workspace: Option<&str>, limit: usize) -> Result<Vec<Listing>, SessionError> {
        index::query(&*self.storage, self.index.as_deref(), |index| index.list(workspace, limit, false))
    }

    /// Like `list`, but leaves out the sessions that a schedule started.
    pub fn list_personal(&self, workspace: Option<&str>, limit: usize) -> Result<Vec<Listing>, SessionError> {
        index::query(&*self.storage, self.index.as_deref(), |index| index.list(workspace, limit, true))
    }

    /// Sessions that hold every word of the text, latest first.
    pub fn search(&self, text: &str, limit: usize) -> Result<Vec<Listing>, SessionError> {
        let terms: Vec<&str> = text.split_whitespace().filter(|term| term.contains(char::is_alphanumeric)).collect();
        let Some(first) = terms.first() else { return Ok(Vec::new()) };
        let text_of = |id: &SessionId| self.export(id).map(|export| export.plain()).unwrap_or_default();
        let mut found =
            index::query(&*self.storage, self.index.as_deref(), |index| index.search(&terms, limit, text_of))?;

        for listing in &mut found {
            let text = text_of(&listing.session_id);
            listing.excerpt = find_all(&text, first).next().map(|at| excerpt(&text, at).1);
        }
        Ok(found)
    }

    pub fn export(&self, id: &SessionId) -> Result<Export, SessionError> {
        let stored = self.stored(id)?;
        let Log { entries, warning } = decode(&stored.lines, self.storage.place(id))?;
        let listing = listing(id, &stored).ok_or_else(|| SessionError::Unknown(id.clone()))?;
        Ok(Export { listing, entries, outputs: self.outputs(id)?.collect::<Result<_, _>>()?, warning })
    }

    fn outputs(
        &self,
        id: &SessionId,
    ) -> Result<impl Iterator<Item = Result<(u64, String), SessionError>>, SessionError> {
        let read = move |seq| self.storage.output(id, seq).map(|text| (seq, text.unwrap_or_default()));
        Ok(self.storage.outputs(id)?.into_iter().map(read))
    }

    /// A new session that starts as a copy of this one.
    pub fn fork(&self, id: &SessionId) -> Result<SessionId, SessionError> {
        let mut stored = self.stored(id)?;
        let fork = SessionId::random();
        let seq = decode(&stored.lines, self.storage.place(id))?.entries.last().map_or(1, |entry| entry.seq + 1);
        let title = listing(id, &stored).ok_or_else(|| SessionError::Unknown(id.clone()))?.title;
        let record = Record::Title(format!("{} (fork)", headline(title.trim_end_matches(" (fork)"), TITLE_CHARS)));

        // A line that the session's writer has only begun is not part of the copy.
        let complete_bytes = stored.lines.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1);
        stored.lines.truncate(complete_bytes);
        stored.updated_ms = now_ms();
        let entry = Entry::new(seq, stored.updated_ms, record);
        stored.lines.extend((encode(&entry) + "\n").bytes());

        self.put(&fork, &stored, self, id)?;
        Ok(fork)
    }

    /// Stores a new session that starts with these messages, without any keys that they hold.
    pub fn create(
        &self,
        id: &SessionId,
        workspace: &Path,
        messages: Vec<Message>,
        redactor: &Redactor,
    ) -> Result<(), SessionError> {
        let start = Record::Start { workspace: workspace.display().to_string(), child_of: None };
        let records = [start].into_iter().chain(messages.into_iter().map(|message| Record::Message(message.into())));
        let updated_ms = now_ms();
        let lines: String =
            records.zip(1..).map(|(record, seq)| encode(&Entry::new(seq, updated_ms, record)) + "\n").collect();
        let stored = Stored { lines: redactor.redact(lines).into_bytes(), cwd: None, updated_ms };
        let _marker = self.index.as_ref().and_then(|folder| index::mark(folder, id));
        self.storage.put(id, &stored, &mut std::iter::empty())
    }

    fn put(&self, id: &SessionId, stored: &Stored, source: &Self, from: &SessionId) -> Result<(), SessionError> {
        let _marker = self.index.as_ref().and_then(|folder| index::mark(folder, id));
        self.storage.put(id, stored, &mut source.outputs(from)?)
    }

    pub fn delete(&self, id: &SessionId) -> Result<(), SessionError> {
        let marker = self.index.as_ref().and_then(|folder| index::mark(folder, id));
        self.storage.remove(id)?;
        drop(marker);
        index::query(&*self.storage, self.index.as_deref(), |index| index.purge())
    }

    pub fn ids(&self) -> Result<Vec<SessionId>, SessionError> {
        self.storage.ids()
    }

    /// Copies a session line for line, and reads it back. A copy that is there already gets the
    /// lines that it lacks.
    pub fn copy_to(&self, target: &Self, id: &SessionId) -> Result<Copied, SessionError> {
        if !self.has(id)? {
            return Ok(Copied::Already);
        }

        // The lock keeps a writer from adding to the session during the copy.
        let _locked = self.storage.open(id)?;
        let ours = self.stored(id)?;
        match target.storage.load(id)? {
            Some(theirs) if starts_with_log(&theirs, &ours) => return Ok(Copied::Already),
            Some(theirs) if !starts_with_log(&ours, &theirs) => return Err(SessionError::Diverged(id.clone())),
            _ => target.put(id, &ours, self, id)?,
        }

        if !starts_with_log(&target.stored(id)?, &ours) {
            return Err(SessionError::Storage {
                place: target.storage.place(id),
                cause: "the copy differs".to_owned(),
            });
        }
        Ok(Copied::Now)
    }
}

/// Whether the first log starts with all the lines of the second.
fn starts_with_log(longer: &Stored, shorter: &Stored) -> bool {
    let mut lines_of_longer = lines(&longer.lines);
    lines(&shorter.lines).all(|line| lines_of_longer.next() == Some(line))
}

impl Archive for Store {
    fn entries(&self, id: &SessionId) -> Result<Vec<Entry>, SessionError> {
        Ok(self.read(id)?.entries)
    }

    fn output(&self, id: &SessionId, seq: u64) -> Result<Option<String>, SessionError> {
        self.storage.output(id, seq)
    }
}

/// Wraps a session of any backend. It marks the session as changed for the index, and removes an output that a failed
/// write left behind, so that the next entry does not inherit it.
struct Writer {
    session: Box<dyn Session>,
    /// The folder of the index. It is taken when the first entry is written, which creates the marker.
    index: Option<PathBuf>,
    _marker: Option<File>,
    /// The sequence number under which an output may have been stored just before a crash or a full disk.
    possible_orphan: Option<u64>,
}

#[async_trait]
impl Session for Writer {
    fn id(&self) -> &SessionId {
        self.session.id()
    }

    async fn append(&mut self, entry: &Entry) -> Result<(), SessionError> {
        if let Some(folder) = self.index.take() {
            self._marker = index::mark(&folder, self.session.id());
        }
        if self.possible_orphan == Some(entry.seq) {
            self.session.drop_output(entry.seq).await?;
        }

        let appended = self.session.append(entry).await;
        self.possible_orphan = match appended {
            Err(SessionError::Storage { .. } | SessionError::Remote(_)) => Some(entry.seq),
            _ => None,
        };
        appended
    }

    async fn store_output(&mut self, seq: u64, text: &str) -> Result<(), SessionError> {
        self.session.store_output(seq, text).await?;
        self.possible_orphan = None;
        Ok(())
    }

    async fn drop_output(&mut self, seq: u64) -> Result<(), SessionError> {
        self.session.drop_output(seq).await
    }

    async fn sync(&mut self) -> Result<(), SessionError> {
        self.session.sync().await
    }
}

struct ReadOnlySession(SessionId);

#[async_trait]
impl Session for ReadOnlySession {
    fn id(&self) -> &SessionId {
        &self.0
    }

    async fn append(&mut self, _: &Entry) -> Result<(), SessionError> {
        Err(SessionError::Stale(self.0.clone()))
    }

    async fn store_output(&mut self, _: u64, _: &str) -> Result<(), SessionError> {
        Err(SessionError::Stale(self.0.clone()))
    }

    async fn drop_output(&mut self, _: u64) -> Result<(), SessionError> {
        Err(SessionError::Stale(self.0.clone()))
    }

    async fn sync(&mut self) -> Result<(), SessionError> {
        Ok(())
    }
}
