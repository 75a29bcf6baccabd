//! The services of one home. Each has a folder with its record, its log and its supervisor's lock. The record is a
//! stored format.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context;
use serde::{Deserialize, Serialize};

use crate::config::Home;
use crate::system::fs::{PidLock, create_private_dir, read_file, replace_private};
use crate::system::platform;
use crate::system::process::now_ms;
use crate::system::text::versioned;

const FORMAT_VERSION: u32 = 1;
const RECORD_FILE: &str = "service.json";
/// The log of a service that has ended is kept until this many later ones have started.
const KEPT_SERVICES: u32 = 20;
const POLL_INTERVAL: Duration = Duration::from_millis(20);
const STOP_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Clone, Serialize, Deserialize)]
pub struct ShellService {
    version: u32,
    pub service_id: u32,
    pub command: String,
    pub cwd: PathBuf,
    pub started_ms: u64,
    #[serde(skip)]
    folder: PathBuf,
}

impl ShellService {
    pub(super) fn create(home: &Home, command: String, cwd: &Path) -> io::Result<Self> {
        create_private_dir(&root(home))?;
        let mut service_id = ids(home).into_iter().max().unwrap_or(0).saturating_add(1);
        // Another process may take the same number at the same moment.
        while let Err(error) = std::fs::create_dir(folder_of(home, service_id)) {
            if error.kind() != io::ErrorKind::AlreadyExists || service_id == u32::MAX {
                return Err(error);
            }
            service_id += 1;
        }
        for old in Self::all(home).iter().filter(|old| service_id.saturating_sub(old.service_id) > KEPT_SERVICES) {
            if !old.is_running() {
                let _ = std::fs::remove_dir_all(&old.folder);
            }
        }

        let folder = folder_of(home, service_id);
        let service =
            Self { version: FORMAT_VERSION, service_id, command, cwd: cwd.to_owned(), started_ms: now_ms(), folder };
        replace_private(&service.folder.join(RECORD_FILE), &serde_json::to_vec_pretty(&service)?)?;
        Ok(service)
    }

    /// `None` if there is no such service.
    pub fn open(home: &Home, id: u32) -> anyhow::Result<Option<Self>> {
        let folder = folder_of(home, id);
        let file = folder.join(RECORD_FILE);
        if !file.exists() {
            return Ok(None);
        }
        let bytes = read_file(&file, 4).with_context(|| format!("cannot read {}", file.display()))?;
        let service: Self =
            versioned(&bytes, "version", FORMAT_VERSION).map_err(|why| anyhow::anyhow!("{} {why}", file.display()))?;
        Ok(Some(Self { folder, service_id: id, ..service }))
    }

    /// Those whose records can be read, oldest first.
    pub fn all(home: &Home) -> Vec<Self> {
        ids(home).into_iter().filter_map(|id| Self::open(home, id).ok()?).collect()
    }

    pub fn log_file(&self) -> PathBuf {
        self.folder.join("output.log")
    }

    pub(super) fn lock_file(&self) -> PathBuf {
        self.folder.join("supervisor.pid")
    }

    pub fn is_running(&self) -> bool {
        PidLock::holder(&self.lock_file()).is_some()
    }

    pub async fn ended(&self) {
        while self.is_running() {
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }

    /// If the supervisor has to be killed, its command still ends with it.
    pub async fn stop(&self) -> anyhow::Result<()> {
        for is_forced in [false, true] {
            let Some(supervisor) = PidLock::holder(&self.lock_file()) else { break };
            platform::tree::stop_process(supervisor, is_forced)
                .with_context(|| format!("cannot stop the process {supervisor}"))?;
            let _ = tokio::time::timeout(STOP_TIMEOUT, self.ended()).await;
        }
        Ok(())
    }
}

fn root(home: &Home) -> PathBuf {
    home.root.join("services")
}

fn folder_of(home: &Home, id: u32) -> PathBuf {
    root(home).join(id.to_string())
}

fn ids(home: &Home) -> Vec<u32> {
    let entries = root(home).read_dir().into_iter().flatten().flatten();
    let mut ids: Vec<u32> = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    ids.sort_unstable();
    ids
}
