//! One scan: looks at the sources, records what is new, and stores the result.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::chat::Chats;
use super::files::{Files, RUNTIME, STATE, SUGGESTIONS};
use super::finding::{Cause, Finding};
use super::report;
use super::scanner::{Scanner, SourceSnapshot};
use super::source::{Kind, Source, offers, sources};
use super::state::{Sources, State, Status, VERSION, WorkItem, format_timestamp};
use super::text_cleaner::TextCleaner;
use crate::config::{Config, ConfigError};
use crate::system::process::now_ms;
use crate::system::text::sha256;

pub enum Scope {
    All,
    /// The sources whose interval has passed, and those that have these ids.
    Due(Vec<String>),
}

pub struct Scan {
    pub state: State,
    /// Whether any source was due.
    pub has_scanned: bool,
    pub observations: usize,
    pub until_next: Duration,
    /// All the sources, each with whether it was scanned.
    pub sources: Vec<(Source, bool)>,
}

#[derive(Default, Serialize, Deserialize)]
struct Runtime {
    version: u64,
    sources: BTreeMap<String, SourceSnapshot>,
}

pub fn scan(config: &Config, files: &Files, chats: &Chats<'_>, scope: Scope) -> anyhow::Result<Scan> {
    let _lock = files.lock()?;
    let before = files.state()?;
    let earlier: Runtime = files.read(RUNTIME)?;
    // This fails if a newer kongming wrote the file, before anything is overwritten.
    files.read::<Value>(SUGGESTIONS)?;

    let settings = &config.settings.sitian;
    let max_chars = settings.scanner.session_message_max_chars as usize;
    let cleaner = TextCleaner { redactor: config.redactor(), max_chars };
    let scanner =
        Scanner { config, files, chats, cleaner, now_ms: now_ms(), since_ms: report::window_start_ms(config) };

    let unclosed = before.work_items.iter().filter(|item| item.status != Status::Closed);
    let unclosed_ids = unclosed.flat_map(|item| &item.source_ids).map(String::as_str);
    let mut risks = Vec::new();
    let mut runtime = Runtime { version: VERSION, sources: BTreeMap::new() };
    let mut has_scanned = false;
    let mut all_sources = Vec::new();
    let mut wait_ms = u64::MAX;
    for source in sources(config, unclosed_ids, &mut risks) {
        let interval_seconds = source.scan_interval_sec.unwrap_or(settings.default_scan_interval_sec).max(1);
        let interval_ms = u64::from(interval_seconds) * 1000;
        let mut snapshot = earlier.sources.get(&source.id).cloned().unwrap_or_default();
        // A source is also due if the clock was set back since its last scan.
        let is_due = scanner.now_ms.checked_sub(snapshot.at_ms).is_none_or(|age| age >= interval_ms);
        let is_due = is_due || !matches!(&scope, Scope::Due(changed) if !changed.contains(&source.id));
        if is_due {
            scanner.scan(&source, &mut snapshot);
            has_scanned = true;
        }
        wait_ms = wait_ms.min(snapshot.at_ms.saturating_add(interval_ms).saturating_sub(scanner.now_ms));
        risks.extend(snapshot.notes.iter().cloned());
        runtime.sources.insert(source.id.clone(), snapshot);
        all_sources.push((source, is_due));
    }
    let until_next = Duration::from_millis(wait_ms);
    if !has_scanned {
        return Ok(Scan { state: before, has_scanned, observations: 0, until_next, sources: all_sources });
    }

    let now = format_timestamp(scanner.now_ms);
    let findings: Vec<_> = runtime.findings().map(|(id, _, finding)| (id, finding)).collect();
    let mut state = before.clone();
    state.merge(&findings, config.words(), &now);
    state.sources = runtime.source_counts();
    state.risks = TextCleaner { max_chars: 500, ..scanner.cleaner }.lines(&risks);
    state.offers = offers(config);
    if state != before || state.updated_at.is_empty() {
        state.updated_at.clone_from(&now);
    }

    let observations = new_observations(&earlier, &runtime, &now);
    files.append_observations(&observations)?;
    // This file is written next, because it keeps the same observations from being recorded again.
    files.write(RUNTIME, &runtime)?;
    files.write(STATE, &state)?;
    report::publish(files, &state, config.words(), &now)?;
    Ok(Scan { state, has_scanned, observations: observations.len(), until_next, sources: all_sources })
}

pub fn dismiss(config: &Config, files: &Files, id: &str) -> anyhow::Result<WorkItem> {
    let _lock = files.lock_if_exists()?;
    let mut state = files.state()?;
    let suggestions: Value = files.read(SUGGESTIONS)?;

    let item = state.work_items.iter_mut().find(|item| item.id == id && item.status != Status::Closed);
    let item = item.ok_or_else(|| ConfigError(config.words().fill("sitian.unknown", &[&id])))?;
    item.status = Status::Dismissed;
    let item = item.clone();

    state.update_blockers();
    files.write(STATE, &state)?;
    report::publish(files, &state, config.words(), suggestions["generatedAt"].as_str().unwrap_or(&state.updated_at))?;
    Ok(item)
}

impl Runtime {
    /// The scheduled tasks are always scanned, so they do not count as a source.
    fn source_counts(&self) -> Sources {
        let watched = || self.sources.values().filter(|snapshot| snapshot.kind != Kind::Schedules);
        Sources { total: watched().count(), active: watched().filter(|snapshot| snapshot.is_active).count() }
    }

    fn findings(&self) -> impl Iterator<Item = (&str, Kind, &Finding)> {
        self.sources
            .iter()
            .flat_map(|(id, snapshot)| snapshot.findings.iter().map(|finding| (id.as_str(), snapshot.kind, finding)))
    }
}

/// Returns a record for each finding that appeared or changed, and for each whose cause went away.
fn new_observations(earlier: &Runtime, later: &Runtime, now: &str) -> Vec<Value> {
    let mut observations = Vec::new();
    let mut recorded_ids = HashSet::new();
    for (source, kind, finding) in later.findings() {
        let is_known = earlier.findings().any(|(.., old)| old.has_same_content(finding));
        if !is_known && recorded_ids.insert(finding.id()) {
            observations.push(observation(source, kind, finding, false, now));
        }
    }

    let current_ids: HashSet<String> = later.findings().map(|(.., finding)| finding.id()).collect();
    for (source, kind, finding) in earlier.findings() {
        let is_resolved = finding.cause != Cause::Activity && !current_ids.contains(&finding.id());
        if is_resolved && recorded_ids.insert(finding.id()) {
            observations.push(observation(source, kind, finding, true, now));
        }
    }
    observations
}

fn observation(source: &str, kind: Kind, finding: &Finding, is_resolved: bool, now: &str) -> Value {
    let mut payload = json!(finding);
    payload["resolved"] = is_resolved.into();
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
}
