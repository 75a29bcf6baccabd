//! Stores one workspace's checkpoints in kongming's home: file contents by digest, and a record of each turn.

use std::collections::HashSet;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

use super::record::{AnyPath, FORMAT_VERSION, State, Turn};
use crate::kernel::SecretFilter;
use crate::system::fs::{create_private_dir, open_regular, replace_private};
use crate::system::platform;
use crate::system::text::{Decoder, Redactor, Unreadable, hex, is_binary, random_id, sha256, versioned};

pub const MAX_FILE_MIB: u64 = 256;
/// A larger file is stored in chunks of this size, so that a change costs only the chunks that it touches.
const CHUNK_BYTES: usize = 256 << 10;
/// Each chunk is searched for API keys together with this much of the one before, so a key that spans both is found.
const OVERLAP_BYTES: usize = 1024;
const DAY: Duration = Duration::from_secs(24 * 3600);
const KEPT_DAYS: u32 = 14;
const KEPT_TURNS: usize = 200;

/// Saves files to the store, leaving out those that have a secret name or hold one of our API keys.
#[derive(Clone)]
pub struct Snapshotter {
    pub store: Store,
    pub secret_filter: SecretFilter,
    pub redactor: Redactor,
}

impl Snapshotter {
    /// Saves what is at `path`. An `Err` means that the store failed. A file that cannot be read is just `Unsaved`.
    pub fn capture(&self, path: &Path) -> io::Result<State> {
        let Ok(metadata) = path.symlink_metadata() else { return Ok(State::Absent) };
        if metadata.is_dir() {
            return Ok(State::Folder);
        }
        if metadata.is_symlink() {
            return Ok(path.read_link().map_or(State::Unsaved, |target| State::Link(AnyPath(target))));
        }

        if metadata.len() > MAX_FILE_MIB << 20 || (self.secret_filter)(path) {
            return Ok(State::Unsaved);
        }
        let Ok(file) = open_regular(path) else { return Ok(State::Unsaved) };
        match self.save(file.take(MAX_FILE_MIB << 20))? {
            Some(digest) => Ok(State::File { digest, mode: platform::mode(&metadata) }),
            None => Ok(State::Unsaved),
        }
    }

    /// Stores the content and returns its digest. `None` if it cannot be read, or holds an API key.
    fn save(&self, mut file: impl Read) -> io::Result<Option<String>> {
        let mut whole = Sha256::new();
        let mut chunks = Vec::new();
        let mut recent = Vec::new();
        loop {
            recent.drain(..recent.len().saturating_sub(OVERLAP_BYTES));
            let start = recent.len();
            let read = file.by_ref().take(CHUNK_BYTES as u64).read_to_end(&mut recent);
            if read.is_err() || self.redactor.finds(&recent) {
                return Ok(None);
            }

            let chunk = &recent[start..];
            let is_last = chunk.len() < CHUNK_BYTES;
            let digest = sha256(chunk);
            self.store.put(&digest, chunk)?;
            if is_last && chunks.is_empty() {
                return Ok(Some(digest));
            }

            whole.update(chunk);
            chunks.push(digest);
            if is_last {
                let digest = hex(&whole.finalize());
                self.store.put(&format!("{digest}.chunks"), chunks.join("\n").as_bytes())?;
                return Ok(Some(digest));
            }
        }
    }
}

#[derive(Clone)]
pub struct Store {
    root: PathBuf,
}

impl Store {
    pub fn new(home: &Path, workspace: &Path) -> Self {
        Self { root: home.join("checkpoints").join(sha256(workspace.as_os_str().as_encoded_bytes())) }
    }

    /// A store in the system's temporary folder. Nothing is created until something is put in it.
    pub fn temporary() -> Self {
        Self { root: std::env::temp_dir().join(random_id("kongming-changes")) }
    }

    pub fn delete(&self) {
        let _ = std::fs::remove_dir_all(&self.root);
    }

    /// The text that a diff shows for a state. `None` if it is binary or was not saved.
    pub fn text_of(&self, state: &State, decoder: Decoder) -> Option<String> {
        match state {
            State::Absent | State::Folder => Some(String::new()),
            State::File { digest, .. } => {
                let bytes = self.content(digest).ok()?;
                if is_binary(&bytes) { None } else { Some(decoder.decode(&bytes)) }
            }
            State::Link(target) => Some(format!("-> {}\n", target.display())),
            State::Unsaved | State::Skipped(_) => None,
        }
    }

    fn put(&self, name: &str, bytes: &[u8]) -> io::Result<()> {
        let object = self.object(name);
        // The length is compared, because a power cut may have left a short copy.
        if object.metadata().is_ok_and(|copy| copy.len() == bytes.len() as u64) {
            // Another process removes old copies that no stored turn names, and this turn is not stored yet.
            return platform::set_modified(&object, std::time::SystemTime::now());
        }

        let folder = self.root.join("objects");
        let mut temporary = tempfile::NamedTempFile::new_in(&folder)
            .or_else(|_| create_private_dir(&folder).and_then(|()| tempfile::NamedTempFile::new_in(&folder)))?;
        temporary.write_all(bytes)?;
        platform::persist(temporary.into_temp_path(), &object)
    }

    /// The objects that make up a content, in order.
    fn parts(&self, digest: &str) -> Vec<PathBuf> {
        let chunks = std::fs::read_to_string(self.object(&format!("{digest}.chunks")));
        chunks.as_deref().unwrap_or(digest).lines().map(|name| self.object(name)).collect()
    }

    pub fn content(&self, digest: &str) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        for part in self.parts(digest) {
            std::fs::File::open(part)?.read_to_end(&mut bytes)?;
        }
        if sha256(&bytes) == digest { Ok(bytes) } else { Err(io::Error::other("its saved copy is damaged")) }
    }

    fn object(&self, digest: &str) -> PathBuf {
        self.root.join("objects").join(digest)
    }

    pub fn read<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        serde_json::from_slice(&std::fs::read(self.root.join(name)).ok()?).ok()
    }

    pub fn write(&self, name: &str, value: &impl Serialize) -> io::Result<()> {
        replace_private(&self.root.join(name), &serde_json::to_vec(value)?)
    }

    pub fn save_turn(&self, turn: &Turn) -> io::Result<()> {
        self.write(&format!("turns/{}-{}.json", turn.at_ms, &sha256(&turn.session_id)[..8]), turn)
    }

    /// Returns the turns, oldest first. `None` if a newer kongming has written any of them.
    pub fn turns(&self) -> Option<Vec<Turn>> {
        let mut turns = Vec::new();
        for bytes in files_in(&self.root.join("turns")).iter().flat_map(std::fs::read) {
            match versioned(&bytes, "version", FORMAT_VERSION) {
                Ok(turn) => turns.push(turn),
                Err(Unreadable::Newer(_)) => return None,
                Err(Unreadable::Damaged(_)) => {}
            }
        }
        Some(turns)
    }

    /// At most once a day, removes old turns, the copies that nothing needs, and the stores of unused workspaces.
    pub fn expire<'a>(&self, in_use: impl Iterator<Item = &'a State>) -> io::Result<()> {
        let stamp = self.root.join("expired");
        if age(&stamp).is_some_and(|age| age < DAY) {
            return Ok(());
        }
        crate::system::fs::append_private(&stamp)?;
        platform::set_modified(&stamp, std::time::SystemTime::now())?;

        self.remove_old_turns()?;
        let Some(turns) = self.turns() else { return Ok(()) };
        self.remove_unneeded_objects(&turns, in_use)?;
        self.remove_unused_stores()
    }

    fn remove_old_turns(&self) -> io::Result<()> {
        for (newer_turns, turn) in files_in(&self.root.join("turns")).into_iter().rev().enumerate() {
            if newer_turns >= KEPT_TURNS || is_older(&turn, DAY * KEPT_DAYS) {
                std::fs::remove_file(turn)?;
            }
        }
        Ok(())
    }

    fn remove_unneeded_objects<'a>(&self, turns: &[Turn], in_use: impl Iterator<Item = &'a State>) -> io::Result<()> {
        let objects = |state: &State| match state {
            State::File { digest, .. } => [self.parts(digest), vec![self.object(&format!("{digest}.chunks"))]].concat(),
            _ => Vec::new(),
        };
        let of_turns = turns.iter().flat_map(|turn| turn.changes.values()).flat_map(|it| [&it.before, &it.after]);
        let of_steps = turns.iter().flat_map(|turn| &turn.steps).flat_map(|step| step.files.values());
        let needed: HashSet<PathBuf> =
            in_use.flat_map(objects).chain(of_turns.chain(of_steps).flat_map(objects)).collect();

        for object in files_in(&self.root.join("objects")) {
            // A recent copy may belong to a turn that is still running in another process.
            if !needed.contains(&object) && is_older(&object, DAY) {
                std::fs::remove_file(object)?;
            }
        }
        Ok(())
    }

    fn remove_unused_stores(&self) -> io::Result<()> {
        for store in self.root.parent().map(files_in).unwrap_or_default() {
            if is_older(&store.join("expired"), DAY * (KEPT_DAYS + 1)) {
                std::fs::remove_dir_all(store)?;
            }
        }
        Ok(())
    }
}

fn age(path: &Path) -> Option<Duration> {
    path.metadata().ok()?.modified().ok()?.elapsed().ok()
}

fn is_older(path: &Path, limit: Duration) -> bool {
    age(path).is_some_and(|age| age > limit)
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let mut files: Vec<PathBuf> = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    files.sort_unstable();
    files
}
