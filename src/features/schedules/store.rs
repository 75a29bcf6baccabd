//! The `cron` folder: its lock, its format, and a file for each task.

use std::fs::File;
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::task::{Lifecycle, Task};
use super::{Result, when};
use crate::config::{ConfigError, Home};
use crate::system::fs::{append_lines, append_private, read_file, replace_private, wait_for_lock};
use crate::system::text::{Decoder, check_version};

pub const VERSION: u64 = 1;
const PYTHON_VERSION: u64 = 6;

/// The folder, locked against every other process. Never hold one across an `await`.
pub struct Store {
    pub root: PathBuf,
    _lock: File,
}

pub fn folder(home: &Home) -> PathBuf {
    home.root.join("cron")
}

pub fn failure(path: &Path) -> impl Fn(io::Error) -> ConfigError {
    move |error| ConfigError(format!("cannot use {}: {error}. Check its permissions and the disk.", path.display()))
}

fn damaged(path: &Path) -> impl Fn(serde_json::Error) -> ConfigError {
    move |error| ConfigError(format!("{} is damaged: {error}. Mend or remove it.", path.display()))
}

fn refuse_newer(path: &Path, found: Option<u64>, known: u64) -> Result<()> {
    check_version(found, known).map_err(|newer| ConfigError(newer.explain(path.display())))
}

fn bytes(path: &Path) -> Result<Option<Vec<u8>>> {
    match read_file(path, 256) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        read => read.map(Some).map_err(failure(path)),
    }
}

fn without_version(mut record: Value, path: &Path) -> Result<Value> {
    let version = record.as_object_mut().and_then(|fields| fields.shift_remove("v")?.as_u64());
    refuse_newer(path, version, VERSION).map(|()| record)
}

fn encode(record: &impl Serialize, path: &Path) -> Result<String> {
    #[derive(Serialize)]
    struct Versioned<T> {
        v: u64,
        #[serde(flatten)]
        record: T,
    }
    let text = serde_json::to_string(&Versioned { v: VERSION, record });
    text.map(|text| text + "\n").map_err(|error| failure(path)(error.into()))
}

pub fn read<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let Some(bytes) = bytes(path)? else { return Ok(None) };
    let record = without_version(serde_json::from_slice(&bytes).map_err(damaged(path))?, path)?;
    serde_json::from_value(record).map(Some).map_err(damaged(path))
}

/// A line that a crash has torn is passed over.
pub fn read_lines<T: DeserializeOwned>(path: &Path) -> Result<Vec<T>> {
    let (bytes, mut records) = (bytes(path)?.unwrap_or_default(), Vec::new());
    for line in bytes.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()) {
        records.extend(serde_json::from_value(without_version(line, path)?).ok());
    }
    Ok(records)
}

pub fn write<T: Serialize>(path: &Path, records: &[T]) -> Result<()> {
    let text = records.iter().map(|record| encode(record, path)).collect::<Result<String>>()?;
    replace_private(path, text.as_bytes()).map_err(failure(path))
}

/// Returns the file's new size. Its last line tells whether a newer kongming has taken it over.
pub fn append(path: &Path, record: &impl Serialize) -> Result<u64> {
    let file = append_private(path).map_err(failure(path))?;
    let size = file.metadata().map_err(failure(path))?.len();
    let mut tail = vec![0; size.min(64 * 1024) as usize];
    let start = size - tail.len() as u64;
    file.read_exact_at(&mut tail, start).map_err(failure(path))?;
    if let Some(last) = tail.rsplit(|byte| *byte == b'\n').find_map(|line| serde_json::from_slice(line).ok()) {
        without_version(last, path)?;
    }
    let text = encode(record, path)?;
    append_lines(path, &text).and_then(|file| file.sync_data()).map_err(failure(path))?;
    Ok(size + text.len() as u64)
}

/// What is left of the names in a folder that end so.
pub fn stems(folder: &Path, suffix: &'static str) -> impl Iterator<Item = String> + use<> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    entries.filter_map(move |entry| Some(entry.file_name().to_str()?.strip_suffix(suffix)?.to_owned()))
}

fn is_id(text: &str) -> bool {
    (1..=100).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
}

impl Store {
    pub fn lock(home: &Home) -> Result<Self> {
        let root = folder(home);
        let path = root.join(".scheduler.lock");
        let lock = wait_for_lock(&path).map_err(failure(&path))?;
        Ok(Self { root, _lock: lock })
    }

    fn task_file(&self, id: &str) -> PathBuf {
        self.root.join(format!("tasks/{id}.json"))
    }

    pub fn ids(&self) -> impl Iterator<Item = String> + use<> {
        stems(&self.root.join("tasks"), ".json")
    }

    /// The file's name is the id, so a copy of the file is another task.
    pub fn task(&self, id: &str) -> Result<Option<Task>> {
        let task = if is_id(id) { read::<Task>(&self.task_file(id))? } else { None };
        Ok(task.map(|task| Task { task_id: id.to_owned(), ..task }))
    }

    /// The bell comes first: a daemon looks once the lock is free, even if this process dies before then.
    pub fn save(&self, task: &Task) -> Result<()> {
        self.ring(&task.task_id);
        write(&self.task_file(&task.task_id), &[task])
    }

    /// Copies in the Python kongming-agent's tasks that we have not seen, and leaves its file alone.
    /// Returns a warning for each that cannot be read.
    pub fn import(&self) -> Result<Vec<String>> {
        #[derive(Deserialize)]
        struct Python<'a> {
            schema_version: u64,
            #[serde(borrow, default)]
            tasks: Vec<&'a RawValue>,
        }
        let (path, mark) = (self.root.join("scheduled_tasks.json"), self.root.join("imported.json"));
        let Ok(file) = path.metadata() else { return Ok(Vec::new()) };
        let stamp = json!({"size": file.len(), "modified": [file.mtime(), file.mtime_nsec()]});
        if read::<Value>(&mark)?.as_ref() == Some(&stamp) {
            return Ok(Vec::new());
        }
        let text = Decoder::default().decode(&bytes(&path)?.unwrap_or_default());
        let python: Python<'_> = serde_json::from_str(&text).map_err(damaged(&path))?;
        refuse_newer(&path, Some(python.schema_version), PYTHON_VERSION)?;
        let mut warnings = Vec::new();
        for (index, raw) in python.tasks.iter().enumerate() {
            let unread = |why: &str| format!("task {} of {} is left out: {why}.", index + 1, path.display());
            match serde_json::from_str::<Task>(raw.get()) {
                Err(error) => warnings.push(unread(&error.to_string())),
                Ok(task) if !is_id(&task.task_id) => warnings.push(unread("its id cannot name a file")),
                Ok(task) if self.task_file(&task.task_id).exists() => {}
                Ok(mut task) => {
                    if task.lifecycle == Lifecycle::Scheduled && task.scheduled().is_none() {
                        let now = when::now();
                        task.next_run_at = task.trigger.next(now, now).map(|next| task.stamp(next));
                    }
                    self.save(&task)?;
                }
            }
        }
        if warnings.is_empty() {
            write(&mark, &[stamp])?;
        }
        Ok(warnings)
    }
}
