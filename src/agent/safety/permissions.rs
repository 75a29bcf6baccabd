//! The rules that the user has saved, for one thread or one project. The format is the Python
//! kongming-agent's, with a few more fields.

use std::io;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::config::{Home, Rule, Subject};
use crate::kernel::{Scope, SessionId, Verdict};
use crate::system::fs::{read_file, replace_private, wait_for_lock};
use crate::system::platform;
use crate::system::text::{Decoder, check_version, sha256};

const SCHEMA_VERSION: u32 = 2;

/// A rule, with the conditions under which it was saved.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Grant {
    #[serde(rename = "expression")]
    pub rule: Rule,
    /// The only folder in which it allows a command.
    #[serde(rename = "scope_cwd")]
    pub only_in: Option<PathBuf>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub outside_sandbox: bool,
}

impl From<Rule> for Grant {
    fn from(rule: Rule) -> Self {
        Self { rule, only_in: None, outside_sandbox: false }
    }
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct SavedPermissions {
    schema_version: u32,
    /// A session's id, or a project's folder.
    pub(super) thread_id: String,
    revision: u64,
    pub allow: Vec<Grant>,
    pub deny: Vec<Grant>,
    /// This field and the next two serve to recognise a project that has been moved.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) folder_id: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(super) has_moved: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(super) was_announced: bool,
    #[serde(flatten)]
    other: Map<String, Value>,
}

/// One file of saved rules.
pub struct Permissions {
    pub scope: Scope,
    owner: String,
    path: PathBuf,
}

impl Permissions {
    pub fn of_thread(home: &Home, id: &SessionId) -> Self {
        Self::new(home, Scope::Thread, id.to_string())
    }

    pub fn of_project(home: &Home, workspace: &Path) -> Self {
        Self::new(home, Scope::Project, workspace.to_string_lossy().into_owned())
    }

    pub(super) fn of_all_projects(home: &Home) -> impl Iterator<Item = (Self, SavedPermissions)> + use<> {
        let files = home.root.join("safety/project_permissions").read_dir().into_iter().flatten().flatten();
        files.filter_map(|entry| {
            let file = Self { scope: Scope::Project, owner: String::new(), path: entry.path() };
            let saved = file.load().ok()?;
            Some((Self { owner: saved.thread_id.clone(), ..file }, saved))
        })
    }

    fn new(home: &Home, scope: Scope, owner: String) -> Self {
        Self { path: home.root.join(format!("safety/{scope}_permissions/{}.json", sha256(&owner))), scope, owner }
    }

    pub fn clear(&self) -> io::Result<()> {
        match std::fs::remove_file(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            result => result,
        }
    }

    pub fn load(&self) -> Result<SavedPermissions, String> {
        let unusable = |why: String| format!("the saved permissions in {} cannot be read: {why}", self.path.display());
        let bytes = match read_file(&self.path, 4) {
            Ok(bytes) => bytes,
            Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
                return Ok(SavedPermissions::default());
            }
            Err(error) => return Err(unusable(error.to_string())),
        };
        let damaged = |error: serde_json::Error| unusable(format!("{error}; fix or delete that file"));
        let mut stored: Map<String, Value> =
            serde_json::from_str(&Decoder::default().decode(&bytes)).map_err(damaged)?;
        let version = stored.get("schema_version").and_then(Value::as_u64).unwrap_or(1);
        check_version(Some(version), SCHEMA_VERSION).map_err(|newer| newer.explain(self.path.display()))?;

        wrap_bare_expressions(&mut stored);
        let mut saved: SavedPermissions = serde_json::from_value(stored.into()).map_err(damaged)?;
        // Version 1 does not say in which folder a command is allowed, so its rules for commands are ignored.
        saved.allow.retain(|grant| version > 1 || !matches!(grant.rule.subject, Subject::Command { .. }));
        Ok(saved)
    }

    pub fn add(&self, verdict: Verdict, grants: Vec<Grant>) -> Result<(), String> {
        self.change(|saved| {
            let list = if verdict == Verdict::Allow { &mut saved.allow } else { &mut saved.deny };
            list.retain(|old| !grants.iter().any(|new| new.rule.text == old.rule.text));
            list.extend(grants);
        })
    }

    /// Says whether the rule was there.
    pub fn remove(&self, rule: &str) -> Result<bool, String> {
        let saved = self.load()?;
        let is_there = saved.allow.iter().chain(&saved.deny).any(|grant| grant.rule.text == rule);
        if is_there {
            self.change(|saved| {
                saved.allow.retain(|grant| grant.rule.text != rule);
                saved.deny.retain(|grant| grant.rule.text != rule);
            })?;
        }
        Ok(is_there)
    }

    pub(super) fn change(&self, change: impl FnOnce(&mut SavedPermissions)) -> Result<(), String> {
        let failed = |error: io::Error| format!("cannot save {}: {error}", self.path.display());
        // Two sessions may save a rule at the same moment.
        let _lock = wait_for_lock(&self.path.with_file_name(".lock")).map_err(failed)?;

        let mut saved = self.load()?;
        if self.scope == Scope::Project && Path::new(&self.owner).exists() {
            saved.folder_id = folder_id(self.owner.as_ref());
            saved.has_moved = false;
            saved.was_announced = false;
        }
        change(&mut saved);

        saved.schema_version = SCHEMA_VERSION;
        saved.thread_id = self.owner.clone();
        saved.revision = saved.revision.saturating_add(1);
        saved.other.insert("updated_at".to_owned(), (crate::system::process::now_ms() as f64 / 1000.0).into());
        let bytes = serde_json::to_vec_pretty(&saved).map_err(|error| failed(error.into()))?;
        replace_private(&self.path, &bytes).map_err(failed)
    }
}

/// Version 1 of the format stores a rule as a string, and version 2 as an object.
fn wrap_bare_expressions(stored: &mut Map<String, Value>) {
    for name in ["allow", "deny"] {
        let Some(Value::Array(list)) = stored.get_mut(name) else { continue };
        for item in list.iter_mut().filter(|item| item.is_string()) {
            *item = serde_json::json!({"expression": item});
        }
    }
}

/// An id that a folder keeps when it is moved within one disk. It has the creation time, as inodes are reused.
pub(super) fn folder_id(folder: &Path) -> Option<String> {
    let metadata = folder.metadata().ok()?;
    let created = metadata.created().ok()?.duration_since(UNIX_EPOCH).ok()?;
    Some(format!("{}-{}", platform::status(folder, &metadata).inode, created.as_nanos()))
}
