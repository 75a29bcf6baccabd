//! Work items, and how findings open, change and close them. These types are a stored format.

use std::cmp::Reverse;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::finding::{Cause, Finding};
use crate::config::Words;
use crate::system::text::{headline, sha256};

/// The version of the format of all of Sitian's files.
pub const VERSION: u64 = 1;
const CLOSED_KEPT: usize = 50;
const RECENT_KEPT: usize = 10;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct State {
    pub version: u64,
    /// When the state last changed. It is empty before the first scan.
    pub updated_at: String,
    pub sources: Sources,
    /// The most urgent item comes first.
    pub work_items: Vec<WorkItem>,
    pub blockers: Vec<String>,
    pub pending_approvals: Vec<String>,
    /// What could not be read.
    pub risks: Vec<String>,
    pub recent: Vec<Finding>,
    /// Sources that the user could add to the settings.
    pub offers: Vec<String>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Sources {
    pub total: usize,
    pub active: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Blocked,
    Active,
    Dismissed,
    Closed,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct WorkItem {
    pub id: String,
    pub title: String,
    pub status: Status,
    pub priority: String,
    pub source_ids: Vec<String>,
    pub thread_ids: Vec<String>,
    pub project_paths: Vec<String>,
    pub blockers: Vec<String>,
    pub artifacts: Vec<String>,
    pub next_actions: Vec<String>,
    pub risks: Vec<String>,
    pub updated_at: String,
    pub finding: Finding,
}

impl Default for State {
    fn default() -> Self {
        Self {
            version: VERSION,
            updated_at: String::new(),
            sources: Sources::default(),
            work_items: Vec::new(),
            blockers: Vec::new(),
            pending_approvals: Vec::new(),
            risks: Vec::new(),
            recent: Vec::new(),
            offers: Vec::new(),
        }
    }
}

impl State {
    pub fn open(&self) -> impl Iterator<Item = &WorkItem> {
        self.work_items.iter().filter(|item| item.is_open())
    }

    pub fn item(&self, id: &str) -> Option<&WorkItem> {
        self.work_items.iter().find(|item| item.id == id && item.status != Status::Closed)
    }

    /// Returns a hash that changes with the findings, and not with the language or the time.
    pub fn digest(&self) -> String {
        let findings = self.open().map(|item| &item.finding).chain(&self.recent);
        let mut facts: Vec<_> =
            findings.map(|fact| format!("{} {} {:?}", fact.id(), fact.subject, fact.evidence)).collect();
        facts.sort();
        sha256(facts.join("\n"))
    }

    /// Updates the work items from `found`, which holds every current finding with the id of its source.
    pub(super) fn merge(&mut self, found: &[(&str, &Finding)], words: Words, now: &str) {
        let mut earlier = std::mem::take(&mut self.work_items);
        self.recent.clear();
        for &(source, finding) in found {
            let id = finding.id();
            if finding.cause == Cause::Activity {
                if self.recent.iter().all(|known| known.place != finding.place) {
                    self.recent.push(finding.clone());
                }
            } else if let Some(known) = self.work_items.iter_mut().find(|item| item.id == id) {
                known.source_ids.push(source.to_owned());
            } else {
                let old = earlier.iter().position(|item| item.id == id).map(|index| earlier.remove(index));
                self.work_items.push(WorkItem::new(source, finding, words, now).carry_over(old));
            }
        }

        // An earlier item that is left over has no finding any more.
        for item in earlier.iter_mut().filter(|item| item.status != Status::Closed) {
            item.status = Status::Closed;
            item.updated_at = now.to_owned();
        }
        earlier.sort_by(|a, b| b.updated_at.cmp(&a.updated_at));
        self.work_items.sort_by_key(|item| (item.finding.cause, Reverse(item.finding.at_ms), item.id.clone()));
        self.work_items.extend(earlier.into_iter().take(CLOSED_KEPT));

        self.recent.sort_by_key(|finding| Reverse(finding.at_ms));
        self.recent.truncate(RECENT_KEPT);
        self.update_blockers();
    }

    pub(super) fn update_blockers(&mut self) {
        self.blockers = self.open().flat_map(|item| item.blockers.clone()).collect();
        let questions = self.open().filter(|item| item.finding.cause == Cause::Question);
        self.pending_approvals = questions.map(|item| item.title.clone()).collect();
    }
}

impl WorkItem {
    fn new(source: &str, finding: &Finding, words: Words, now: &str) -> Self {
        let cause = finding.cause.name();
        let is_blocking = finding.cause.is_blocking();
        let what = words.fill(&format!("sitian.title.{cause}"), &[&headline(&finding.subject, 100)]);
        let title = with_project_name(finding, &what);
        Self {
            id: finding.id(),
            status: if is_blocking { Status::Blocked } else { Status::Active },
            priority: finding.cause.priority().to_owned(),
            source_ids: vec![source.to_owned()],
            thread_ids: finding.thread_id.iter().cloned().collect(),
            project_paths: if finding.project.is_empty() { Vec::new() } else { vec![finding.project.clone()] },
            blockers: if is_blocking { vec![title.clone()] } else { Vec::new() },
            artifacts: vec![finding.place.clone()],
            next_actions: vec![words.get(&format!("sitian.next.{cause}")).to_owned()],
            risks: Vec::new(),
            updated_at: now.to_owned(),
            finding: finding.clone(),
            title,
        }
    }

    /// Keeps the dismissal and the time of the item's earlier version. A dismissal lasts as long as its cause does.
    /// In a session, a different question or test counts as a new cause.
    fn carry_over(mut self, old: Option<Self>) -> Self {
        let Some(old) = old.filter(|old| old.status != Status::Closed) else { return self };
        if old.status == Status::Dismissed
            && (self.thread_ids.is_empty() || old.finding.subject == self.finding.subject)
        {
            self.status = Status::Dismissed;
        }
        if old.finding.has_same_content(&self.finding) {
            self.updated_at = old.updated_at;
        }
        self
    }

    pub fn is_open(&self) -> bool {
        matches!(self.status, Status::Blocked | Status::Active)
    }
}

pub fn with_project_name(finding: &Finding, text: &str) -> String {
    match Path::new(&finding.project).file_name() {
        Some(name) => format!("{}: {text}", name.display()),
        None => text.to_owned(),
    }
}

/// Formats a time as RFC 3339, in UTC.
pub fn format_timestamp(ms: u64) -> String {
    jiff::Timestamp::from_second((ms / 1000) as i64).unwrap_or_default().to_string()
}
