//! The `cron` folder: its lock, its format, and a file for each task.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::error::io_error;
use super::task::{Lifecycle, Task};
use super::{Result, when};
use crate::config::{ConfigError, Home};
use crate::system::fs::{append_lines, append_private, read_file, replace_private, wait_for_lock};
use crate::system::platform;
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

fn damaged(path: &Path) -> impl Fn(serde_json::Error) -> ConfigError {
    move |error| ConfigError(format!("{} is damaged: {error}. Mend or remove it.", path.display()))
}

fn refuse_newer(path: &Path, found: Option<u64>, known: u64) -> Result<()> {
    check_version(found, known).map_err(|newer| ConfigError(newer.explain(path.display())))
}

fn read_if_exists(path: &Path) -> Result<Option<Vec<u8>>> {
    match read_file(path, 256) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        read => read.map(Some).map_err(io_error(path)),
    }
}

fn without_version(mut record: Value, path: &Path) -> Result<Value> {
    let version = record.as_object_mut().and_then(|fields| fields.shift_remove("v")?.as_u64());
    refuse_newer(path, version, VERSION)?;
    Ok(record)
}

fn encode(record: &impl Serialize, path: &Path) -> Result<String> {
    #[derive(Serialize)]
    struct Versioned<T> {
        v: u64,
        #[serde(flatten)]
        record: T,
    }

    let text =
        serde_json::to_string(&Versioned { v: VERSION, record }).map_err(|error| io_error(path)(error.into()))?;
    Ok(text + "\n")
}

pub fn read<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let Some(bytes) = read_if_exists(path)? else { return Ok(None) };
    let record = without_version(serde_json::from_slice(&bytes).map_err(damaged(path))?, path)?;
    serde_json::from_value(record).map(Some).map_err(damaged(path))
}

/// Skips lines that do not parse, because a crash may have left one half written.
pub fn read_lines<T: DeserializeOwned>(path: &Path) -> Result<Vec<T>> {
    let bytes = read_if_exists(path)?.unwrap_or_default();
    let mut records = Vec::new();
    for line in bytes.split(|byte| *byte == b'\n') {
        let Ok(value) = serde_json::from_slice(line) else { continue };
        if let Ok(record) = serde_json::from_value(without_version(value, path)?) {
            records.push(record);
        }
    }
    Ok(records)
}

pub fn write<T: Serialize>(path: &Path, records: &[T]) -> Result<()> {
    let text = records.iter().map(|record| encode(record, path)).collect::<Result<String>>()?;
    replace_private(path, text.as_bytes()).map_err(io_error(path))
}

/// Returns the file's new size. It fails if a newer kongming wrote the file's last line.
pub fn append(path: &Path, record: &impl Serialize) -> Result<u64> {
    let file = append_private(path).map_err(io_error(path))?;
    let size = file.metadata().map_err(io_error(path))?.len();
    let mut tail = vec![0; size.min(64 * 1024) as usize];
    let start = size - tail.len() as u64;
    crate::system::fs::read_at(&file, &mut tail, start).map_err(io_error(path))?;
    if let Some(last) = tail.rsplit(|byte| *byte == b'\n').find_map(|line| serde_json::from_slice(line).ok()) {
        without_version(last, path)?;
    }

    let text = encode(record, path)?;
    append_lines(path, &text).and_then(|file| platform::sync(&file)).map_err(io_error(path))?;
    Ok(size + text.len() as u64)
}

/// Lists the names in a folder that end with `suffix`, without that suffix.
pub fn file_stems(folder: &Path, suffix: &'static str) -> impl Iterator<Item = String> + use<> {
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
        let lock = wait_for_lock(&path).map_err(io_error(&path))?;
        Ok(Self { root, _lock: lock })
    }

    fn task_file(&self, id: &str) -> PathBuf {
        self.root.join(format!("tasks/{id}.json"))
    }

    pub fn ids(&self) -> impl Iterator<Item = String> + use<> {
        file_stems(&self.root.join("tasks"), ".json")
    }

    /// The file's name is the id, so a copy of the file is another task.
    pub fn task(&self, id: &str) -> Result<Option<Task>> {
        let stored = if is_id(id) { read::<Task>(&self.task_file(id))? } else { None };
        let Some(mut task) = stored.map(|task| Task { task_id: id.to_owned(), ..task }) else { return Ok(None) };
        if task.correct_for_clock(when::now()) {
            self.save(&task)?;
        }
        Ok(Some(task))
    }

    /// Notifies the daemons before it writes. They then read the task once the lock is free, even if this process
    /// dies right after the write.
    pub fn save(&self, task: &Task) -> Result<()> {
        self.notify_daemons(&task.task_id);
        write(&self.task_file(&task.task_id), &[task])
    }

    /// Copies in the Python kongming-agent's tasks that we have not seen, and leaves its file alone.
    /// Returns a warning for each that cannot be read.
    pub fn import(&self) -> Result<Vec<String>> {
        #[derive(Deserialize)]
        struct PythonTasks<'a> {
            schema_version: u64,
            #[serde(borrow, default)]
            tasks: Vec<&'a RawValue>,
        }

        let path = self.root.join("scheduled_tasks.json");
        let marker = self.root.join("imported.json");
        let Ok(file) = path.metadata() else { return Ok(Vec::new()) };
        let fingerprint = json!({"size": file.len(), "modified": crate::system::fs::modified_time(&file)});
        if read::<Value>(&marker)?.as_ref() == Some(&fingerprint) {
            return Ok(Vec::new());
        }

        let text = Decoder::default().decode(&read_if_exists(&path)?.unwrap_or_default());
        let python: PythonTasks<'_> = serde_json::from_str(&text).map_err(damaged(&path))?;
        refuse_newer(&path, Some(python.schema_version), PYTHON_VERSION)?;

        let mut warnings = Vec::new();
        for (index, raw) in python.tasks.iter().enumerate() {
            let left_out = |why: &str| format!("task {} of {} is left out: {why}.", index + 1, path.display());
            match serde_json::from_str::<Task>(raw.get()) {
                Err(error) => warnings.push(left_out(&error.to_string())),
                Ok(task) if !is_id(&task.task_id) => warnings.push(left_out("its id cannot name a file")),
                Ok(task) if self.task_file(&task.task_id).exists() => {}
                Ok(mut task) => {
                    if task.lifecycle == Lifecycle::Scheduled && task.scheduled_at().is_none() {
                        let now = when::now();
                        task.next_run_at = task.trigger.next(now, now).map(|next| task.format_timestamp(next));
                    }
                    self.save(&task)?;
                }
            }
        }

        if warnings.is_empty() {
            write(&marker, &[fingerprint])?;
        }
        Ok(warnings)
    }
}
