//! Skills in the open `SKILL.md` format: where they are found, and what the model is told of them.

mod built_in;
#[cfg(fuzzing)]
pub mod fuzz;
pub mod install;
mod ledger;
pub mod scan;
pub mod selection;
mod serving;
mod skill;
mod tool;
mod versions;

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use crate::config::{Config, Profile, Project};
use crate::system::text::{Decoder, choices, headline};
pub use ledger::{GATES, Ledger, State, Verdict, Version};
pub use serving::Serving;
pub use skill::{FILE, Place, Skill, is_name};
pub use tool::SkillTool;
pub use versions::{Candidate, Versions};

const MAX_SKILLS: usize = 5000;
const LIST_CHARS: usize = 8000;
const LEAN_LIST_CHARS: usize = 2000;
/// A description is cut to its share of the list, within these bounds.
const DESCRIPTION_CHARS: (usize, usize) = (100, 1024);
const HEADING: &str = "# Skills\nBefore a task that one of these fits, load it with the skill tool.";

choices!(Source { BuiltIn = "built-in", Base = "base", Home = "home", Project = "project" });

/// Every skill, strongest first. A skill is read only when it is needed, so many cost little.
pub struct Skills {
    found: Vec<Found>,
    decoder: Decoder,
    project: Project,
}

struct Found {
    place: Place,
    source: Source,
    read: OnceLock<Option<Result<Arc<Skill>, String>>>,
}

impl Skills {
    pub fn find(config: &Config) -> Self {
        let of = |folder: &PathBuf| [".agents/skills", ".claude/skills"].map(|name| folder.join(name));
        let mut roots = vec![(config.home.root.join("skills"), Source::Home)];
        roots.extend(of(&config.home.user).map(|root| (root, Source::Home)));
        roots.extend(config.base.iter().map(|base| (base.join("skills"), Source::Base)));
        let homes = roots.clone();
        for folder in config.project_folders() {
            let own = [folder.join(".kongming/skills")].into_iter().chain(of(&folder));
            let own = own.filter(|root| homes.iter().all(|(home, _)| home != root));
            roots.splice(0..0, own.map(|root| (root, Source::Project)));
        }
        let on_disk = roots.into_iter().flat_map(|(root, source)| {
            let entries = root.read_dir().into_iter().flatten().flatten().take(MAX_SKILLS);
            let mut names: Vec<_> = entries.map(|entry| entry.file_name()).collect();
            names.retain(|name| !name.as_encoded_bytes().starts_with(b"."));
            names.sort_unstable();
            names.into_iter().map(move |name| (Place::Folder(root.join(name)), source))
        });
        let all = on_disk.chain(built_in::ALL.iter().map(|files| (Place::BuiltIn(files), Source::BuiltIn)));
        Self {
            found: all.map(|(place, source)| Found { place, source, read: OnceLock::new() }).collect(),
            decoder: config.settings.text.decoder,
            project: config.project.clone(),
        }
    }

    /// Those that are whole, and not shadowed by a stronger one of the same name.
    pub fn all(&self) -> impl Iterator<Item = &Arc<Skill>> {
        let read = |found: &Found| Skill::read(&found.place, found.source, self.decoder).map(|read| read.map(Arc::new));
        let whole =
            self.found.iter().filter_map(move |found| found.read.get_or_init(|| read(found)).as_ref()?.as_ref().ok());
        let mut names = HashSet::new();
        whole.filter(move |skill| names.insert(skill.name.to_lowercase()))
    }

    pub fn named(&self, name: &str) -> Option<&Arc<Skill>> {
        let name = name.trim().trim_start_matches(['/', '$']).to_lowercase();
        self.all().find(|skill| skill.name.to_lowercase() == name)
    }

    /// What is wrong with those that have been read.
    pub fn faults(&self) -> impl Iterator<Item = &String> {
        self.found.iter().filter_map(|found| found.read.get()?.as_ref()?.as_ref().err())
    }

    /// The rules that the skill may bring. A project's skill needs trust for exactly these.
    pub fn grants(&self, skill: &Skill) -> Vec<String> {
        let is_trusted =
            skill.source != Source::Project || skill.claim().is_some_and(|claim| self.project.trusts(&claim));
        if is_trusted { skill.allowed_tools.clone() } else { Vec::new() }
    }

    pub fn note(&self, profile: Profile) -> String {
        let mut room = if profile == Profile::Lean { LEAN_LIST_CHARS } else { LIST_CHARS } - 300;
        let share = (room / self.found.len()).saturating_sub(24).clamp(DESCRIPTION_CHARS.0, DESCRIPTION_CHARS.1);
        let (mut note, mut names) = (HEADING.to_owned(), Vec::new());
        for skill in self.all().filter(|skill| skill.is_for_model) {
            if profile == Profile::Lean && skill.source == Source::BuiltIn {
                names.push(skill.name.as_str());
                continue;
            }
            let line = format!("\n- {}: {}", skill.name, headline(&skill.description, share));
            let Some(left) = room.checked_sub(line.chars().count()) else {
                return note + "\nThere are more: give the tool a few words in place of a name to search them.";
            };
            (room, note) = (left, note + &line);
        }
        if names.is_empty() { note } else { format!("{note}\n{}", names.join(", ")) }
    }
}
