//! Sitian's own folder: its files, their version, and the lock on them.

use std::io;
use std::path::{Component, Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{anyhow, bail};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::state::{State, VERSION, format_timestamp};
use crate::config::{Config, ConfigError};
use crate::system::fs::{self, LockError, PidLock, RotatingLog};

pub const STATE: &str = "workspace_state.json";
pub const RUNTIME: &str = "runtime_state.json";
pub const SUGGESTIONS: &str = "latest_suggestions.json";
pub const SUMMARY: &str = "latest_summary.md";
const OBSERVATIONS: &str = "observations.jsonl";
const REPORT: &str = "sitian_report.json";
const ANALYSIS: &str = "latest_analysis.md";
const LOCK_WAIT: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub struct Files {
    pub root: PathBuf,
}

impl Files {
    pub fn new(config: &Config) -> Result<Self, ConfigError> {
        Self::under(&config.home.root.join("sitian"), config)
    }

    pub fn under(root: &Path, config: &Config) -> Result<Self, ConfigError> {
        let subdir = Path::new(config.settings.sitian.output_subdir.as_deref().unwrap_or_default());
        if !subdir.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
            let subdir = subdir.display();
            let root = root.display();
            return Err(ConfigError(format!("sitian.output_subdir: {subdir} is not under {root}. Give a plain name.")));
        }
        Ok(Self { root: root.join(subdir).components().collect() })
    }

    fn io_error(&self, name: &str, error: io::Error) -> anyhow::Error {
        anyhow!("cannot use {}: {error}. Check its permissions and the free space.", self.root.join(name).display())
    }

    pub(super) fn lock(&self) -> anyhow::Result<PidLock> {
        fs::create_private_dir(&self.root).map_err(|error| self.io_error("", error))?;
        let started = Instant::now();
        loop {
            match PidLock::acquire(&self.root.join(".lock")) {
                Ok(lock) => return Ok(lock),
                Err(LockError::Io(error)) => return Err(self.io_error(".lock", error)),
                Err(LockError::Held { .. }) if started.elapsed() > LOCK_WAIT => {
                    bail!("another scan has held {} for a minute. Try again when it has ended.", self.root.display())
                }
                Err(LockError::Held { .. }) => std::thread::sleep(Duration::from_millis(25)),
            }
        }
    }

    /// Locks the folder only if it exists, so that a command with nothing to change does not create it.
    pub(super) fn lock_if_exists(&self) -> anyhow::Result<Option<PidLock>> {
        if self.root.exists() { self.lock().map(Some) } else { Ok(None) }
    }

    /// Returns `None` while another process is analysing.
    pub fn lock_analysis(&self) -> Option<PidLock> {
        PidLock::acquire(&self.root.join(".analysis.lock")).ok()
    }

    fn bytes(&self, name: &str) -> io::Result<Vec<u8>> {
        fs::read_file(&self.root.join(name), 64)
    }

    /// A file that is garbled, or is the Python kongming-agent's, counts as empty: a scan makes it again.
    pub(super) fn read<T: DeserializeOwned + Default>(&self, name: &str) -> anyhow::Result<T> {
        let value: Value = match self.bytes(name) {
            Ok(bytes) => serde_json::from_slice(&bytes).unwrap_or_default(),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Value::Null,
            Err(error) => return Err(self.io_error(name, error)),
        };
        crate::system::text::check_version(value["version"].as_u64(), VERSION)
            .map_err(|newer| ConfigError(newer.explain(self.root.join(name).display())))?;
        Ok(serde_json::from_value(value).unwrap_or_default())
    }

    pub fn state(&self) -> anyhow::Result<State> {
        self.read(STATE)
    }

    pub(super) fn write(&self, name: &str, record: &impl Serialize) -> anyhow::Result<()> {
        self.write_text(name, &serde_json::to_string_pretty(record)?)
    }

    pub(super) fn write_text(&self, name: &str, text: &str) -> anyhow::Result<()> {
        let text = format!("{}\n", text.trim_end());
        if self.bytes(name).is_ok_and(|old| old == text.as_bytes()) {
            return Ok(());
        }
        fs::replace_private(&self.root.join(name), text.as_bytes()).map_err(|error| self.io_error(name, error))
    }

    pub(super) fn append_observations(&self, observations: &[Value]) -> anyhow::Result<()> {
        RotatingLog::open(self.root.join(OBSERVATIONS))
            .and_then(|log| observations.iter().try_for_each(|observation| log.write(observation)))
            .map_err(|error| self.io_error(OBSERVATIONS, error))
    }

    /// Returns the model's last analysis, unless the findings have changed since.
    pub fn analysis(&self, state: &State) -> anyhow::Result<Option<String>> {
        let report: Value = self.read(REPORT)?;
        Ok(report["analysis"].as_str().filter(|_| report["digest"] == state.digest()).map(str::to_owned))
    }

    pub fn store_analysis(&self, state: &State, analysis: &str) -> anyhow::Result<()> {
        let digest = state.digest();
        let now = format_timestamp(crate::system::process::now_ms());
        self.write_text(ANALYSIS, analysis)?;
        self.write(REPORT, &json!({"version": VERSION, "generatedAt": now, "digest": digest, "analysis": analysis}))
    }

    /// Removes the files that Sitian writes, and returns their names.
    pub fn clean(&self) -> anyhow::Result<Vec<&'static str>> {
        let mut removed = Vec::new();
        let _lock = self.lock_if_exists()?;
        for name in [OBSERVATIONS, "observations.jsonl.1", STATE, RUNTIME, SUGGESTIONS, SUMMARY, REPORT, ANALYSIS] {
            match std::fs::remove_file(self.root.join(name)) {
                Ok(()) => removed.push(name),
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                Err(error) => return Err(self.io_error(name, error)),
            }
        }
        Ok(removed)
    }
}
