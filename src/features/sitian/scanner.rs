//! Scans one source of any kind, and keeps what it found so that unchanged logs are not read again.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::chat::Chats;
use super::files::Files;
use super::finding::Finding;
use super::log_reader::{self, RecordReader};
use super::logs::{FileStamp, logs_under};
use super::source::{Kind, Source, codex_sessions};
use super::text_cleaner::TextCleaner;
use super::thread::{Thread, ThreadBuilder};
use super::{chat, claude, codex, folder, git, tasks, thread};
use crate::config::Config;

/// How many of a source's logs are opened to find those of one project.
const MAX_LOGS: usize = 300;

/// What a source showed when it was last scanned. This type is a stored format.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SourceSnapshot {
    pub kind: Kind,
    pub at_ms: u64,
    pub is_active: bool,
    pub notes: Vec<String>,
    pub findings: Vec<Finding>,
    threads: BTreeMap<String, Thread>,
}

/// Where an agent's logs are, and how to read them.
struct LogFolder {
    root: PathBuf,
    depth: usize,
    max_logs: usize,
    read_record: RecordReader,
}

pub struct Scanner<'a> {
    pub config: &'a Config,
    pub files: &'a Files,
    pub chats: &'a Chats<'a>,
    pub cleaner: TextCleaner,
    pub now_ms: u64,
    pub since_ms: u64,
}

impl Scanner<'_> {
    /// A source that cannot be read keeps its findings, unless it is gone.
    pub fn scan(&self, source: &Source, snapshot: &mut SourceSnapshot) {
        snapshot.kind = source.kind;
        snapshot.at_ms = self.now_ms;
        snapshot.notes = Vec::new();

        let found = if source.path.exists() || matches!(source.kind, Kind::Schedules | Kind::GenericChat) {
            self.findings(source, snapshot)
        } else {
            snapshot.findings.clear();
            Err(format!("{} does not exist. Correct its path, or remove the source.", source.path.display()))
        };

        snapshot.is_active = found.is_ok();
        match found {
            Ok(findings) => snapshot.findings = findings.into_iter().map(|finding| self.clean(finding)).collect(),
            Err(why) => snapshot.notes.push(self.cleaner.unshortened_line(&format!("{}: {why}", source.id))),
        }
    }

    fn clean(&self, finding: Finding) -> Finding {
        Finding {
            place: self.cleaner.unshortened_line(&finding.place),
            project: self.cleaner.unshortened_line(&finding.project),
            subject: self.cleaner.line(&finding.subject),
            evidence: self.cleaner.lines(&finding.evidence),
            ..finding
        }
    }

    fn findings(&self, source: &Source, snapshot: &mut SourceSnapshot) -> Result<Vec<Finding>, String> {
        let path = &source.path;
        let max_logs = source.top_n();
        let mut only_project = None;
        let (agent, mut threads) = match source.kind {
            Kind::GitRepo => return git::findings(source, self.since_ms),
            Kind::GenericChannel => {
                return folder::findings(source, self.since_ms, &self.files.root, self.config.settings.text.decoder);
            }
            Kind::Schedules => return Ok(tasks::findings(path, self.since_ms)),
            Kind::GenericChat => ("kongming", self.read_chats(source, snapshot)?),
            Kind::ClaudeProject => {
                let root = claude::project_logs(self.config, path);
                let logs = LogFolder { root, depth: 1, max_logs, read_record: claude::read_record };
                ("claude", self.read_logs(source, snapshot, &logs)?)
            }
            Kind::ClaudeWorkspace => {
                let root = subfolder_or_self(path, "projects");
                let logs = LogFolder { root, depth: 2, max_logs, read_record: claude::read_record };
                ("claude", self.read_logs(source, snapshot, &logs)?)
            }
            Kind::CodexProject => {
                let root = subfolder_or_self(path, "sessions");
                let mut logs = LogFolder { root, depth: 4, max_logs, read_record: codex::read_record };
                if !is_codex_log_folder(&logs.root) {
                    // The path names a project, and Codex keeps the logs of all projects together.
                    logs.root = codex_sessions(self.config);
                    logs.max_logs = MAX_LOGS;
                    only_project = Some(path);
                }
                ("codex", self.read_logs(source, snapshot, &logs)?)
            }
        };

        snapshot.threads = threads.iter().cloned().collect();
        for (place, thread) in &threads {
            if let Some(why) = &thread.read_error {
                snapshot.notes.push(format!("{}: {place}: {why}", source.id));
            }
        }

        if let Some(project) = only_project {
            threads.retain(|(_, thread)| Path::new(&thread.project).starts_with(project));
        }
        threads.truncate(source.top_n());
        Ok(thread::findings(agent, &threads, self.now_ms))
    }

    fn read_logs(
        &self,
        source: &Source,
        snapshot: &SourceSnapshot,
        logs: &LogFolder,
    ) -> Result<Vec<(String, Thread)>, String> {
        let root = &logs.root;
        let is_wanted = source.filter()?;
        root.read_dir().map_err(|error| format!("cannot list {}: {error}. Check the path.", root.display()))?;

        let files = logs_under(root, logs.depth, self.since_ms).into_iter();
        let wanted = files.filter(|(path, _)| is_wanted(path.strip_prefix(root).unwrap_or(path)));
        let mut threads = Vec::new();
        for (path, stamp) in wanted.take(logs.max_logs) {
            let place = path.display().to_string();
            let read = || log_reader::read(&path, stamp.size, logs.read_record);
            let thread = self.read_if_changed(snapshot.threads.get(&place), stamp, read);
            threads.push((place, thread));
        }
        Ok(threads)
    }

    /// A path outside kongming's own files narrows the sessions to that project's.
    fn read_chats(&self, source: &Source, snapshot: &SourceSnapshot) -> Result<Vec<(String, Thread)>, String> {
        let path = &source.path;
        let home = &self.config.home;
        let resolve = |path: &Path| crate::system::fs::resolve(path, &home.user, &home.user);
        let wants_all = resolve(path).starts_with(resolve(&home.root))
            || *path == resolve(&home.user)
            || path.ends_with("sessions");

        let listed = (self.chats.list)().map_err(|error| error.to_string())?;
        let recent = listed.iter().filter(|chat| chat.updated_ms >= self.since_ms);
        let wanted = recent.filter(|chat| wants_all || Path::new(&chat.workspace).starts_with(path));
        let mut threads = Vec::new();
        for chat in wanted.take(source.top_n()) {
            let place = format!("session:{}", chat.id);
            let stamp = FileStamp { size: 0, at_ms: chat.updated_ms };
            let read = || chat::read(chat, self.chats.archive);
            let thread = self.read_if_changed(snapshot.threads.get(&place), stamp, read);
            threads.push((place, thread));
        }
        Ok(threads)
    }

    fn read_if_changed(
        &self,
        cached: Option<&Thread>,
        stamp: FileStamp,
        read: impl Fn() -> Result<ThreadBuilder, String>,
    ) -> Thread {
        if let Some(cached) = cached
            && cached.stamp == stamp
        {
            return cached.clone();
        }

        let mut thread = Thread::default();
        match read() {
            Ok(builder) => thread = builder.finish(&self.cleaner),
            Err(why) => thread.read_error = Some(why),
        }
        thread.stamp = stamp;
        thread
    }
}

fn subfolder_or_self(path: &Path, name: &str) -> PathBuf {
    let subfolder = path.join(name);
    if subfolder.is_dir() { subfolder } else { path.to_owned() }
}

/// Codex's folder of logs differs from a project in that it has a subfolder for each year.
fn is_codex_log_folder(folder: &Path) -> bool {
    let is_year = |name: std::ffi::OsString| name.len() == 4 && name.to_string_lossy().parse::<u16>().is_ok();
    folder.ends_with("sessions")
        && folder.read_dir().is_ok_and(|entries| entries.flatten().any(|entry| is_year(entry.file_name())))
}
