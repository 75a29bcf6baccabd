//! Finds another agent's sessions for the working folder.

use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use serde_json::Value;

use super::log::{MAX_LOG_MIB, records};
use super::transcript::Transcript;
use super::{claude, codex, pi};
use crate::config::ConfigError;
use crate::config::foreign::Folders;
use crate::system::fs::RealPath;
use crate::system::text::{choices, headline};

/// The first message of a session is usually within this much of its log.
const HEAD_BYTES: usize = 1 << 20;
const MAX_LOGS: usize = 5000;

choices!(OtherAgent { Claude = "claude" | "claude-code", Codex = "codex", Pi = "pi" });

pub struct SessionFile {
    agent: OtherAgent,
    file: PathBuf,
    pub updated_ms: u64,
    pub title: String,
}

impl OtherAgent {
    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "Claude Code",
            Self::Codex => "Codex",
            Self::Pi => "pi",
        }
    }

    /// Its sessions that began in the working folder or at the top of the workspace, latest first. With `id`, only those
    /// whose file has that in its name.
    pub fn sessions<'a>(self, folders: &'a Folders, id: &str) -> impl Iterator<Item = SessionFile> + use<'a> {
        let places = [folders.cwd.as_path(), &folders.workspace];
        let mut log_folders: Vec<PathBuf> = match self {
            Self::Claude => places.iter().flat_map(|place| claude::folders(&folders.claude, place)).collect(),
            Self::Codex => codex::folders(&folders.codex),
            Self::Pi => places.iter().flat_map(|place| pi::folders(&folders.pi, place)).collect(),
        };
        log_folders.dedup();

        let entries = log_folders.iter().flat_map(|folder| folder.read_dir().into_iter().flatten().flatten());
        let logs = entries.filter(|entry| {
            entry.file_name().to_str().is_some_and(|name| name.ends_with(".jsonl") && name.contains(id))
        });
        let with_time = |entry: std::fs::DirEntry| {
            let updated = entry.metadata().ok()?.modified().ok()?.duration_since(UNIX_EPOCH).ok()?;
            Some((updated.as_millis() as u64, entry.path()))
        };
        let mut logs: Vec<(u64, PathBuf)> = logs.filter_map(with_time).take(MAX_LOGS).collect();
        logs.sort_unstable_by(|a, b| b.cmp(a));

        logs.into_iter().filter_map(move |(updated_ms, file)| {
            let folder = records(&file, usize::MAX).ok()?.find_map(|record| folder_of(&record))?;
            if !places.contains(&folder.real_path().unwrap_or(folder).as_path()) {
                return None;
            }
            let mut reads =
                [HEAD_BYTES, usize::MAX].into_iter().filter_map(|max_bytes| self.read(&file, max_bytes).ok());
            let start = reads.find(|start| !start.is_empty())?;
            let title = headline(start.prompts().next().unwrap_or_default(), 70);
            Some(SessionFile { agent: self, file, updated_ms, title })
        })
    }

    fn read(self, file: &Path, max_bytes: usize) -> std::io::Result<Transcript> {
        let records = records(file, max_bytes)?;
        let mut transcript = match self {
            Self::Claude => claude::read(records),
            Self::Codex => codex::read(records),
            Self::Pi => pi::read(records),
        };
        transcript.agent = self.name();
        Ok(transcript)
    }
}

fn folder_of(record: &Value) -> Option<PathBuf> {
    record["cwd"].as_str().or(record["payload"]["cwd"].as_str()).map(PathBuf::from)
}

impl SessionFile {
    pub fn read(&self) -> Result<Transcript, ConfigError> {
        let unreadable = |why: String| ConfigError(format!("cannot read {}: {why}.", self.file.display()));
        if self.file.metadata().is_ok_and(|metadata| metadata.len() > MAX_LOG_MIB << 20) {
            return Err(unreadable(format!("it is larger than {MAX_LOG_MIB} MiB. Start a new session")));
        }
        self.agent.read(&self.file, usize::MAX).map_err(|error| unreadable(error.to_string()))
    }
}
