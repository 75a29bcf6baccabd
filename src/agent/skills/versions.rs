//! Stores a skill's versions in kongming's home. Nothing here writes in the skill's own folder.

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::{Value, json};

use super::files::set_aside;
use super::ledger::{Author, FORMAT_VERSION, Ledger, State, Verdict, Version};
use super::resources::Resources;
use super::skill::{Place, Skill};
use crate::system::fs::{RealPath, read_file, replace_private, wait_for_lock};
use crate::system::text::{clip, sha256, unified_diff, versioned};

const LEDGER_FILE: &str = "versions.json";
const MAX_MIB: u64 = 64;

pub struct Versions<'a> {
    skill: &'a Skill,
    folder: PathBuf,
}

/// A text that a model has proposed, with what the gates said of it.
pub struct Candidate {
    pub text: String,
    pub parent: u32,
    pub reasons: Vec<String>,
    pub gates: Vec<Verdict>,
}

#[derive(Serialize)]
pub struct Difference {
    pub from: Option<u32>,
    pub to: u32,
    pub diff: String,
    gates: Vec<Verdict>,
}

fn failed(path: &Path, why: impl std::fmt::Display) -> String {
    format!("cannot use {}: {why}", path.display())
}

impl<'a> Versions<'a> {
    /// `None` for a built-in skill.
    pub fn of(skill: &'a Skill, home: &Path) -> Option<Self> {
        let real = skill.folder()?.real_path().ok()?;
        let name = real.file_name()?.to_string_lossy();
        let hash = sha256(real.as_os_str().as_encoded_bytes());
        Some(Self { skill, folder: home.join("skill-versions").join(format!("{}-{}", clip(&name, 100), &hash[..12])) })
    }

    pub fn exist(&self) -> bool {
        self.folder.join(LEDGER_FILE).exists()
    }

    /// Sets the versions aside when the skill is removed, so that the next skill of that name starts a new history.
    pub fn set_aside(&self) -> anyhow::Result<()> {
        if self.exist() {
            set_aside(&self.folder)?;
        }
        Ok(())
    }

    pub fn path(&self, number: u32) -> PathBuf {
        self.folder.join(format!("{number}.md"))
    }

    pub fn text(&self, ledger: &Ledger, number: u32) -> Result<String, String> {
        let digest = &ledger.get(number)?.digest;
        let path = self.path(number);
        let bytes = read_file(&path, MAX_MIB).map_err(|error| failed(&path, error))?;
        match String::from_utf8(bytes) {
            Ok(text) if sha256(&text) == *digest => Ok(text),
            _ => Err(failed(&path, "it was changed, and a version is immutable; edit SKILL.md instead")),
        }
    }

    /// Compares two versions. By default, it compares the newest one with its parent.
    pub fn difference(&self, ledger: &Ledger, from: Option<u32>, to: Option<u32>) -> Result<Difference, String> {
        let to = ledger.get(to.or(ledger.versions.last().map(|newest| newest.number)).unwrap_or(0))?;
        let from = from.or(to.parent);
        let before = match from {
            Some(from) => self.text(ledger, from)?,
            None => String::new(),
        };
        let mut diff = unified_diff(&before, &self.text(ledger, to.number)?);
        let resources = |version: &Version| self.resources_folder(version).and_then(|folder| Resources::of(&folder));
        if let Some((earlier, later)) = from.and_then(|from| resources(ledger.get(from).ok()?)).zip(resources(to)) {
            diff += &later.changes_since(&earlier);
        }
        Ok(Difference { from, to: to.number, diff, gates: to.gates.clone() })
    }

    /// The history as JSON, for other programs.
    pub fn record(&self, ledger: &Ledger, workspace: &str) -> Value {
        json!({
            "name": self.skill.name,
            "serving": ledger.current(),
            "rollout": ledger.rollout(),
            "bound": ledger.bound(workspace),
            "in_file": ledger.in_file,
            "versions": ledger.versions,
        })
    }

    fn resources_folder(&self, version: &Version) -> Option<PathBuf> {
        Some(self.folder.join(format!("files-{}", clip(&sha256(version.resources.as_ref()?), 16))))
    }

    /// The skill as it is in that version. Its folder is a stored copy if the skill's own files have changed since.
    pub fn skill(&self, ledger: &Ledger, number: u32) -> Result<Skill, String> {
        let (mut skill, version) = (self.skill.with_text(self.text(ledger, number)?)?, ledger.get(number)?);
        if let Some(folder) = self.resources_folder(version).filter(|_| version.resources != ledger.resources) {
            if Resources::of(&folder).map(|stored| stored.digest()) != version.resources {
                return Err(failed(
                    &folder,
                    "it was changed, and a version is immutable; edit the skill's own files instead",
                ));
            }
            skill.place = Place::Folder(folder);
        }
        Ok(skill)
    }

    /// Changes the ledger under a lock, after recording any edit of the skill. If `change` fails, the ledger is not
    /// saved. What the user should know about such an edit goes to `notices`.
    pub fn change<T>(
        &self,
        notices: &mut Vec<String>,
        change: impl FnOnce(&mut Ledger) -> Result<T, String>,
    ) -> Result<T, String> {
        let _lock = wait_for_lock(&self.folder.join(".lock")).map_err(|error| failed(&self.folder, error))?;
        let file = self.folder.join(LEDGER_FILE);
        let text = self.skill.text()?;
        let stored =
            if self.exist() { read_file(&file, MAX_MIB).map_err(|error| failed(&file, error))? } else { vec![] };
        let mut ledger: Ledger = if self.exist() {
            versioned(&stored, "version", FORMAT_VERSION).map_err(|why| {
                format!("{} {why}. Move its folder away to start the skill's history anew", file.display())
            })?
        } else {
            Ledger::default()
        };

        let superseded = self.record_edits(&mut ledger, &text)?;
        let changed = change(&mut ledger)?;

        ledger.version = FORMAT_VERSION;
        let bytes = serde_json::to_vec(&ledger).map_err(|error| failed(&file, error))?;
        if bytes != stored {
            replace_private(&file, &bytes).map_err(|error| failed(&file, error))?;
        }

        if let Some(old) = superseded {
            let name = &self.skill.name;
            let new = ledger.in_file;
            notices.push(
            format!("your edit of the skill {name} now serves in place of the promoted version {old}. To see what it lacks: kongming skills diff {name} {new} {old}")
            );
        }
        Ok(changed)
    }

    /// Returns the promoted version that an edit of `SKILL.md` has replaced, if any.
    fn record_edits(&self, ledger: &mut Ledger, text: &str) -> Result<Option<u32>, String> {
        let own_folder = self.skill.folder().unwrap_or(&self.folder);
        let resources = Resources::of(own_folder);
        if resources.as_ref().is_some_and(|resources| self.keeps_rollback(ledger, text, resources)) {
            return Ok(None);
        }
        let has_new_resources = ledger.record_resources(resources.as_ref().map(Resources::digest));
        let before = ledger.in_file;
        let superseded = ledger.record_file_text(text);
        if ledger.in_file != before {
            self.store_text(ledger.in_file, text)?;
        } else if has_new_resources {
            // The text that serves stays, even if a model wrote it.
            let serving = self.text(ledger, ledger.current())?;
            let number = ledger.serve_edit(&serving);
            self.store_text(number, &serving)?;
            ledger.in_file = if serving == text { number } else { before };
        }

        let newest = ledger.versions.iter().rfind(|version| version.resources == ledger.resources);
        if let Some((resources, copy)) = resources.zip(newest.and_then(|version| self.resources_folder(version))) {
            resources.copy(own_folder, &copy, |_| true).map_err(|error| failed(&copy, error))?;
        }
        Ok(superseded)
    }

    /// Whether the skill's own files were rolled back and have only gained others since, such as a script's output.
    fn keeps_rollback(&self, ledger: &Ledger, text: &str, resources: &Resources) -> bool {
        let is_rolled_back = ledger.get(ledger.current()).is_ok_and(|serving| serving.resources != ledger.resources);
        let recorded = || {
            let version = ledger.versions.iter().rfind(|version| version.resources == ledger.resources)?;
            Resources::of(&self.resources_folder(version)?)
        };
        is_rolled_back
            && ledger.get(ledger.in_file).is_ok_and(|version| version.digest == sha256(text))
            && recorded().is_some_and(|recorded| resources.includes(&recorded))
    }

    /// Adds a proposed version. It is staged if `is_fit`, and rejected otherwise.
    pub fn add(&self, notices: &mut Vec<String>, candidate: Candidate, is_fit: bool) -> Result<Version, String> {
        let Candidate { text, parent, reasons, gates } = candidate;
        self.change(notices, |ledger| {
            let state = if is_fit { State::Staged } else { State::Rejected };
            let version = ledger.add(&text, Author::Model, state, Some(parent));
            version.notes = reasons;
            version.gates = gates;
            self.store_text(version.number, &text)?;
            Ok(version.clone())
        })
    }

    /// A text is written before the ledger names it, so a crash between the two loses nothing.
    fn store_text(&self, number: u32, text: &str) -> Result<(), String> {
        let path = self.path(number);
        if read_file(&path, MAX_MIB).is_ok_and(|other| other != text.as_bytes()) {
            // If a ledger was lost, the file that is already there may be the only copy of an older version.
            set_aside(&path).map_err(|error| failed(&path, error))?;
        }
        replace_private(&path, text.as_bytes()).map_err(|error| failed(&path, error))
    }
}
