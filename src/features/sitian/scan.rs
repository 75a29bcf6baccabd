//! One scan: looks at the sources, records what is new, and stores the result.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::chat::Chats;
use super::files::{Files, RUNTIME, STATE, SUGGESTIONS, VERSION};
use super::finding::{Cause, Finding, Quoter};
use super::logs::{Stamp, logs_under};
use super::source::{Kind, Source, codex_sessions, offers, sources};
use super::state::{Sources, State, Status, WorkItem, stamp};
use super::thread::{Reading, Thread};
use super::{chat, claude, codex, folder, git, logs, report, tasks, thread};
use crate::config::{Config, ConfigError};
use crate::system::process::now_ms;
use crate::system::text::sha256;

/// How many of a source's logs are opened to find those of one project.
const MAX_LOGS: usize = 300;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    All,
    /// The sources whose interval has passed.
    Due,
}

pub struct Scan {
    pub state: State,
    pub has_looked: bool,
    pub observations: usize,
    pub until_next: Duration,
}

#[derive(Default, Serialize, Deserialize)]
struct Runtime {
    version: u64,
    sources: BTreeMap<String, Seen>,
}

/// What a source showed when it was last looked at.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Seen {
    kind: Kind,
    at_ms: u64,
    is_active: bool,
    notes: Vec<String>,
    findings: Vec<Finding>,
    threads: BTreeMap<String, Thread>,
}

pub fn scan(config: &Config, files: &Files, chats: &Chats<'_>, scope: Scope) -> anyhow::Result<Scan> {
    let _lock = files.lock()?;
    let (before, earlier): (State, Runtime) = (files.state()?, files.read(RUNTIME)?);
    files.read::<Value>(SUGGESTIONS)?;
    let settings = &config.settings.sitian;
    let quoter = Quoter { redactor: config.redactor(), chars: settings.scanner.session_message_max_chars as usize };
    let eye = Eye { config, files, chats, quoter, now_ms: now_ms(), since_ms: report::window_start_ms(config) };

    let unsettled = before.work_items.iter().filter(|item| item.status != Status::Closed);
    let (mut risks, mut runtime) = (Vec::new(), Runtime { version: VERSION, sources: BTreeMap::new() });
    let (mut has_looked, mut wait_ms) = (false, u64::MAX);
    for source in sources(config, unsettled.flat_map(|item| &item.source_ids).map(String::as_str), &mut risks) {
        let interval_ms =
            u64::from(source.scan_interval_sec.unwrap_or(settings.default_scan_interval_sec).max(1)) * 1000;
        let mut seen = earlier.sources.get(&source.id).cloned().unwrap_or_default();
        // A clock that was set back makes it due.
        if scope == Scope::All || eye.now_ms.checked_sub(seen.at_ms).is_none_or(|age| age >= interval_ms) {
            eye.look(&source, &mut seen);
            has_looked = true;
        }
        wait_ms = wait_ms.min(seen.at_ms.saturating_add(interval_ms).saturating_sub(eye.now_ms));
        risks.extend(seen.notes.iter().cloned());
        runtime.sources.insert(source.id, seen);
    }
    let until_next = Duration::from_millis(wait_ms);
    if !has_looked {
        return Ok(Scan { state: before, has_looked, observations: 0, until_next });
    }

    let (mut state, now) = (before.clone(), stamp(eye.now_ms));
    state.merge(&runtime.findings().map(|(id, _, finding)| (id, finding)).collect::<Vec<_>>(), config.words(), &now);
    let watched = || runtime.sources.values().filter(|seen| seen.kind != Kind::Schedules);
    state.sources = Sources { total: watched().count(), active: watched().filter(|seen| seen.is_active).count() };
    let plain = Quoter { chars: 500, ..eye.quoter };
    (state.risks, state.offers) = (plain.lines(&risks), offers(config));
    if state != before || state.updated_at.is_empty() {
        state.updated_at.clone_from(&now);
    }
    let news = news(&earlier, &runtime, &now);
    files.observe(&news)?;
    // Next, because it is what keeps these facts from being recorded again.
    files.write(RUNTIME, &runtime)?;
    files.write(STATE, &state)?;
    report::publish(files, &state, config.words(), &now)?;
    Ok(Scan { state, has_looked, observations: news.len(), until_next })
}

pub fn dismiss(config: &Config, files: &Files, id: &str) -> anyhow::Result<WorkItem> {
    let _lock = files.root.exists().then(|| files.lock()).transpose()?;
    let (mut state, suggestions): (State, Value) = (files.state()?, files.read(SUGGESTIONS)?);
    let item = state.work_items.iter_mut().find(|item| item.id == id && item.status != Status::Closed);
    let item = item.ok_or_else(|| ConfigError(config.words().fill("sitian.unknown", &[&id])))?;
    item.status = Status::Dismissed;
    let item = item.clone();
    state.tally();
    files.write(STATE, &state)?;
    report::publish(files, &state, config.words(), suggestions["generatedAt"].as_str().unwrap_or(&state.updated_at))?;
    Ok(item)
}

impl Runtime {
    fn findings(&self) -> impl Iterator<Item = (&str, Kind, &Finding)> {
        self.sources.iter().flat_map(|(id, seen)| seen.findings.iter().map(|finding| (id.as_str(), seen.kind, finding)))
    }
}

/// The facts that appeared or changed, and the causes that went away.
fn news(earlier: &Runtime, later: &Runtime, now: &str) -> Vec<Value> {
    let appeared = later.findings().filter(|(.., new)| !earlier.findings().any(|(.., old)| old.says_the_same(new)));
    let standing: HashSet<String> = later.findings().map(|(.., finding)| finding.id()).collect();
    let gone = earlier.findings().filter(|(.., old)| old.cause != Cause::Activity && !standing.contains(&old.id()));
    let mut told = HashSet::new();
    let facts = appeared.map(|fact| (fact, false)).chain(gone.map(|fact| (fact, true)));
    let observations =
        facts.filter(|((.., finding), _)| told.insert(finding.id())).map(|((source, kind, finding), is_gone)| {
            let mut payload = json!(finding);
            payload["resolved"] = is_gone.into();
            let entity = match (kind, &finding.thread_id) {
                (_, Some(_)) => "thread",
                (Kind::GenericChannel, _) => "artifact",
                _ => "status",
            };
            json!({
                "version": VERSION,
                "id": format!("obs-{}", &sha256(format!("{now}{payload}"))[..16]),
                "sourceId": source,
                "sourceKind": kind,
                "observedAt": now,
                "entityType": entity,
                "entityKey": finding.id(),
                "payload": payload,
                "evidenceRefs": [finding.place],
            })
        });
    observations.collect()
}

struct Eye<'a> {
    config: &'a Config,
    files: &'a Files,
    chats: &'a Chats<'a>,
    quoter: Quoter,
    now_ms: u64,
    since_ms: u64,
}

impl Eye<'_> {
    /// A source that cannot be read keeps its findings, unless it is gone.
    fn look(&self, source: &Source, seen: &mut Seen) {
        (seen.kind, seen.at_ms, seen.notes) = (source.kind, self.now_ms, Vec::new());
        let found = if source.path.exists() || matches!(source.kind, Kind::Schedules | Kind::GenericChat) {
            self.findings(source, seen)
        } else {
            seen.findings.clear();
            Err(format!("{} does not exist. Correct its path, or remove the source.", source.path.display()))
        };
        seen.is_active = found.is_ok();
        let whole = |text: &str| self.quoter.redactor.redact(crate::system::text::sanitize(text)).replace('\n', " ");
        let quoted = |finding: Finding| Finding {
            place: whole(&finding.place),
            project: whole(&finding.project),
            subject: self.quoter.line(&finding.subject),
            evidence: self.quoter.lines(&finding.evidence),
            ..finding
        };
        match found {
            Ok(findings) => seen.findings = findings.into_iter().map(quoted).collect(),
            Err(why) => seen.notes.push(whole(&format!("{}: {why}", source.id))),
        }
    }

    fn findings(&self, source: &Source, seen: &mut Seen) -> Result<Vec<Finding>, String> {
        let path = &source.path;
        let inner = |name: &str| Some(path.join(name)).filter(|inner| inner.is_dir()).unwrap_or_else(|| path.clone());
        let (agent, mut threads, project) = match source.kind {
            Kind::GitRepo => return git::findings(source, self.since_ms),
            Kind::GenericChannel => {
                return folder::findings(source, self.since_ms, &self.files.root, self.config.settings.text.decoder);
            }
            Kind::Schedules => return Ok(tasks::findings(path, self.since_ms)),
            Kind::GenericChat => ("kongming", self.chats(source, seen)?, None),
            Kind::ClaudeProject => {
                let root = claude::project_logs(self.config, path);
                ("claude", self.logs(source, seen, (&root, 1), source.top_n(), claude::take)?, None)
            }
            Kind::ClaudeWorkspace => {
                ("claude", self.logs(source, seen, (&inner("projects"), 2), source.top_n(), claude::take)?, None)
            }
            Kind::CodexProject if holds_rollouts(&inner("sessions")) => {
                ("codex", self.logs(source, seen, (&inner("sessions"), 4), source.top_n(), codex::take)?, None)
            }
            Kind::CodexProject => (
                "codex",
                self.logs(source, seen, (&codex_sessions(self.config), 4), MAX_LOGS, codex::take)?,
                Some(path),
            ),
        };
        seen.threads = threads.iter().cloned().collect();
        let troubles = threads.iter().filter_map(|(place, thread)| Some((place, thread.trouble.as_ref()?)));
        seen.notes.extend(troubles.map(|(place, why)| format!("{}: {place}: {why}", source.id)));
        threads.retain(|(_, thread)| project.is_none_or(|project| Path::new(&thread.project).starts_with(project)));
        threads.truncate(source.top_n());
        Ok(thread::findings(agent, &threads, self.now_ms))
    }

    fn logs(
        &self,
        source: &Source,
        seen: &Seen,
        (root, depth): (&Path, usize),
        limit: usize,
        take: fn(&mut Reading, &Value),
    ) -> Result<Vec<(String, Thread)>, String> {
        let is_wanted = source.filter()?;
        root.read_dir().map_err(|error| format!("cannot list {}: {error}. Check the path.", root.display()))?;
        let files = logs_under(root, depth, self.since_ms).into_iter();
        let wanted = files.filter(|(path, _)| is_wanted(path.strip_prefix(root).unwrap_or(path))).take(limit);
        let read = |(path, stamp): (PathBuf, Stamp)| {
            self.thread(seen, path.display().to_string(), stamp, || logs::read(&path, stamp.size, take))
        };
        Ok(wanted.map(read).collect())
    }

    /// A path outside kongming's own files narrows the sessions to that project's.
    fn chats(&self, source: &Source, seen: &Seen) -> Result<Vec<(String, Thread)>, String> {
        let (path, home) = (&source.path, &self.config.home);
        let real = |path: &Path| crate::system::fs::resolve(path, &home.user, &home.user);
        let is_all =
            real(path).starts_with(real(&home.root)) || *path == real(&home.user) || path.ends_with("sessions");
        let listed = (self.chats.list)().map_err(|error| error.to_string())?;
        let recent = listed.iter().filter(|chat| chat.updated_ms >= self.since_ms);
        let wanted = recent.filter(|chat| is_all || Path::new(&chat.workspace).starts_with(path)).take(source.top_n());
        let read = |chat: &chat::Chat| {
            let stamp = Stamp { size: 0, at_ms: chat.updated_ms };
            self.thread(seen, format!("session:{}", chat.id), stamp, || chat::read(chat, self.chats.archive))
        };
        Ok(wanted.map(read).collect())
    }

    /// Reads a log only if it has changed.
    fn thread(
        &self,
        seen: &Seen,
        place: String,
        stamp: Stamp,
        read: impl Fn() -> Result<Reading, String>,
    ) -> (String, Thread) {
        let known = seen.threads.get(&place).filter(|known| known.stamp == stamp).cloned();
        let mut thread = known.unwrap_or_else(|| {
            let mut unread = Thread::default();
            read().map(|reading| reading.finish(&self.quoter)).unwrap_or_else(|why| {
                unread.trouble = Some(why);
                unread
            })
        });
        thread.stamp = stamp;
        (place, thread)
    }
}

/// Whether this is Codex's folder of years, as opposed to a project.
fn holds_rollouts(folder: &Path) -> bool {
    let is_year = |name: std::ffi::OsString| name.len() == 4 && name.to_string_lossy().parse::<u16>().is_ok();
    folder.ends_with("sessions")
        && folder.read_dir().into_iter().flatten().flatten().any(|entry| is_year(entry.file_name()))
}
