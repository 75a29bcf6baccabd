//! Stores sessions as `<root>/<id>/<id>.jsonl`, one entry a line, with large outputs in `outputs/<seq>.txt`.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use async_trait::async_trait;

use super::codec::{decode, encode};
use super::log::Log;
use super::storage::{Outputs, Storage, Stored, lock, storage_error};
use crate::kernel::{Entry, Session, SessionError, SessionId};
use crate::system::fs::{PidLock, append_private, open_regular, replace_private};
use crate::system::platform;

/// The file in which the Python kongming-agent records a session's working directory.
const MANIFEST: &str = "manifest.json";

pub struct FileStore {
    pub root: PathBuf,
}

impl FileStore {
    fn folder(&self, id: &SessionId) -> PathBuf {
        self.root.join(id.as_str())
    }

    fn path(&self, id: &SessionId) -> PathBuf {
        self.folder(id).join(format!("{id}.jsonl"))
    }
}

fn output_path(log: &Path, seq: u64) -> PathBuf {
    log.with_file_name("outputs").join(format!("{seq}.txt"))
}

fn write(path: &Path, bytes: &[u8]) -> Result<(), SessionError> {
    replace_private(path, bytes).map_err(|error| storage_error(path, error))
}

fn read_all(mut file: &File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes).map(|_| bytes)
}

fn read_log(path: &Path) -> io::Result<Stored> {
    let file = open_regular(path)?;
    let updated_ms = file.metadata()?.modified()?.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis();

    let manifest = open_regular(&path.with_file_name(MANIFEST)).and_then(|file| read_all(&file));
    let manifest: serde_json::Value = serde_json::from_slice(&manifest.unwrap_or_default()).unwrap_or_default();
    let cwd = manifest["cwd"].as_str().map(str::to_owned);

    Ok(Stored { lines: read_all(&file)?, cwd, updated_ms: updated_ms as u64 })
}

fn none_if_missing<T>(path: &Path, found: io::Result<T>) -> Result<Option<T>, SessionError> {
    match found {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some).map_err(|error| storage_error(path, error)),
    }
}

fn names(folder: &Path) -> Result<impl Iterator<Item = String> + use<>, SessionError> {
    let entries = none_if_missing(folder, folder.read_dir())?.into_iter().flatten().flatten();
    Ok(entries.filter_map(|entry| entry.file_name().into_string().ok()))
}

impl Storage for FileStore {
    fn place(&self, id: &SessionId) -> String {
        self.path(id).display().to_string()
    }

    fn open(&self, id: &SessionId) -> Result<(Box<dyn Session>, Log), SessionError> {
        let path = self.path(id);
        let lock = lock(&self.folder(id), "lock", id)?;
        let failed = |error| storage_error(&path, error);
        let file = append_private(&path).map_err(failed)?;
        let bytes = read_all(&file).map_err(failed)?;
        let log = decode(&bytes, self.place(id))?;

        let session = FileSession {
            id: id.clone(),
            path,
            file: Arc::new(file),
            length: bytes.len() as u64,
            has_partial_line: !bytes.is_empty() && !bytes.ends_with(b"\n"),
            is_new: bytes.is_empty(),
            next_seq: log.entries.last().map_or(1, |entry| entry.seq + 1),
            lock: Some(lock),
        };
        Ok((Box::new(session), log))
    }

    fn load(&self, id: &SessionId) -> Result<Option<Stored>, SessionError> {
        let path = self.path(id);
        let stored = none_if_missing(&path, read_log(&path))?;
        Ok(stored.filter(|stored| !stored.lines.is_empty()))
    }

    fn output(&self, id: &SessionId, seq: u64) -> Result<Option<String>, SessionError> {
        let path = output_path(&self.path(id), seq);
        let bytes = none_if_missing(&path, open_regular(&path).and_then(|file| read_all(&file)))?;
        Ok(bytes.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
    }

    fn outputs(&self, id: &SessionId) -> Result<Vec<u64>, SessionError> {
        let names = names(&self.folder(id).join("outputs"))?;
        Ok(names.filter_map(|name| name.strip_suffix(".txt")?.parse().ok()).collect())
    }

    fn put(&self, id: &SessionId, stored: &Stored, outputs: Outputs<'_>) -> Result<(), SessionError> {
        let path = self.path(id);
        let _lock = lock(&self.folder(id), "lock", id)?;

        for output in outputs {
            let (seq, text) = output?;
            write(&output_path(&path, seq), text.as_bytes())?;
        }
        if let Some(cwd) = &stored.cwd
            && !path.with_file_name(MANIFEST).exists()
        {
            write(&path.with_file_name(MANIFEST), serde_json::json!({"cwd": cwd}).to_string().as_bytes())?;
        }

        write(&path, &stored.lines)?;
        let updated = UNIX_EPOCH + Duration::from_millis(stored.updated_ms);
        platform::set_modified(&path, updated).map_err(|error| storage_error(&path, error))
    }

    fn remove(&self, id: &SessionId) -> Result<(), SessionError> {
        let folder = self.folder(id);
        let lock = lock(&folder, "lock", id)?;
        let removed = std::fs::remove_dir_all(&folder);
        // Some disks on Windows keep a folder for as long as a deleted file in it is open.
        drop(lock);
        removed
            .or_else(|error| std::fs::remove_dir(&folder).map_err(|_| error))
            .map_err(|it| storage_error(&folder, it))
    }

    fn ids(&self) -> Result<Vec<SessionId>, SessionError> {
        Ok(names(&self.root)?.filter_map(|name| name.parse().ok()).collect())
    }

    fn generation(&self) -> Result<Option<String>, SessionError> {
        let folder = none_if_missing(&self.root, self.root.join(".").metadata())?;
        Ok(folder.map(|folder| {
            let [seconds, nanoseconds] = crate::system::fs::modified_time(&folder);
            format!("{seconds}.{nanoseconds} {}", platform::status(&self.root, &folder).links)
        }))
    }
}

struct FileSession {
    id: SessionId,
    path: PathBuf,
    file: Arc<File>,
    /// The length that the file should have. Any other length means that another process has written to it.
    length: u64,
    /// Whether the last line lacks its newline, which must then be written before the next entry.
    has_partial_line: bool,
    /// Whether the folders that list this file still need to be synced.
    is_new: bool,
    next_seq: u64,
    lock: Option<PidLock>,
}

#[async_trait]
impl Session for FileSession {
    fn id(&self) -> &SessionId {
        &self.id
    }

    async fn append(&mut self, entry: &Entry) -> Result<(), SessionError> {
        let failed = |error| storage_error(&self.path, error);
        let on_disk = self.file.metadata().map_err(failed)?;
        let is_deleted = platform::status_of_open(&self.file, &on_disk).links == 0;
        if entry.seq != self.next_seq || on_disk.len() != self.length || is_deleted {
            return Err(SessionError::Stale(self.id.clone()));
        }

        let line = format!("{}{}\n", if self.has_partial_line { "\n" } else { "" }, encode(entry));
        if let Err(error) = (&*self.file).write_all(line.as_bytes()) {
            // A full disk leaves half a line. Take it back, so that the session can go on later.
            let _ = crate::system::fs::truncate(&self.path, self.length);
            return Err(failed(error));
        }

        self.length += line.len() as u64;
        self.has_partial_line = false;
        self.next_seq = entry.seq + 1;
        Ok(())
    }

    async fn store_output(&mut self, seq: u64, text: &str) -> Result<(), SessionError> {
        write(&output_path(&self.path, seq), text.as_bytes())
    }

    async fn drop_output(&mut self, seq: u64) -> Result<(), SessionError> {
        let path = output_path(&self.path, seq);
        none_if_missing(&path, std::fs::remove_file(&path)).map(drop)
    }

    async fn sync(&mut self) -> Result<(), SessionError> {
        // A new session added an entry to two folders: its own, and the root.
        let changed_folders = if std::mem::take(&mut self.is_new) { 2 } else { 0 };
        let folders: Vec<PathBuf> = self.path.ancestors().skip(1).take(changed_folders).map(Path::to_owned).collect();
        let file = self.file.clone();
        let synced = tokio::task::spawn_blocking(move || {
            platform::sync(&file)?;
            // Some file systems cannot sync a folder, and do not need to.
            for folder in &folders {
                let _ = File::open(folder).and_then(|folder| platform::sync(&folder));
            }
            Ok(())
        });
        let result = synced.await.unwrap_or_else(|panic| Err(io::Error::other(panic)));
        result.map_err(|error| storage_error(&self.path, error))
    }
}

impl Drop for FileSession {
    /// Removes the file and the folder of a session that has no entries.
    fn drop(&mut self) {
        if self.file.metadata().is_ok_and(|on_disk| on_disk.len() == 0) {
            let _ = std::fs::remove_file(&self.path);
            self.lock = None;
            if let Some(folder) = self.path.parent() {
                let _ = std::fs::remove_dir(folder);
            }
        }
    }
}
