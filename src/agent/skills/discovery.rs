//! Finds the skills in the project, in the home folders and built in, and lists them for the model.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use super::built_in;
use super::skill::{Place, Skill, Source};
use crate::config::{Config, Profile, Project};
use crate::system::text::{Decoder, headline};

const MAX_SKILLS: usize = 5000;
const LIST_CHARS: usize = 8000;
const LEAN_LIST_CHARS: usize = 2000;
/// A description is cut to its share of the list, within these bounds.
const MIN_DESCRIPTION_CHARS: usize = 100;
const MAX_DESCRIPTION_CHARS: usize = 1024;
const HEADING: &str = "# Skills\nBefore a task that one of these fits, load it with the skill tool.";

/// Every skill, in order of precedence. A skill is read only when it is needed, so a large number costs little.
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

impl Found {
    fn new(place: Place, source: Source) -> Self {
        Self { place, source, read: OnceLock::new() }
    }

    /// Reads the skill on first use. `None` if the place holds no valid skill.
    fn skill(&self, decoder: Decoder) -> Option<&Arc<Skill>> {
        let read = || Some(Skill::read(&self.place, self.source, decoder)?.map(Arc::new));
        self.read.get_or_init(read).as_ref()?.as_ref().ok()
    }
}

/// The folders that may hold skills, in order of precedence.
fn search_roots(config: &Config) -> Vec<(PathBuf, Source)> {
    let of_other_agents = |folder: &PathBuf| [".agents/skills", ".claude/skills"].map(|name| folder.join(name));
    let mut roots = vec![(config.home.root.join("skills"), Source::Home)];
    roots.extend(of_other_agents(&config.home.user).map(|root| (root, Source::Home)));
    roots.extend(config.base.iter().map(|base| (base.join("skills"), Source::Base)));

    let homes = roots.clone();
    for folder in config.project_folders() {
        let own = [folder.join(".kongming/skills")].into_iter().chain(of_other_agents(&folder));
        let own = own.filter(|root| homes.iter().all(|(home, _)| home != root));
        roots.splice(0..0, own.map(|root| (root, Source::Project)));
    }
    roots
}

impl Skills {
    pub fn find(config: &Config) -> Self {
        let mut found = Vec::new();
        for (root, source) in search_roots(config) {
            let entries = root.read_dir().into_iter().flatten().flatten().take(MAX_SKILLS);
            let mut names: Vec<_> = entries.map(|entry| entry.file_name()).collect();
            names.retain(|name| !name.as_encoded_bytes().starts_with(b"."));
            names.sort_unstable();
            found.extend(names.into_iter().map(|name| Found::new(Place::Folder(root.join(name)), source)));
        }
        found.extend(built_in::ALL.iter().map(|files| Found::new(Place::BuiltIn(files), Source::BuiltIn)));

        Self { found, decoder: config.settings.text.decoder, project: config.project.clone() }
    }

    /// The skills that are valid, and not shadowed by an earlier one of the same name.
    pub fn all(&self) -> impl Iterator<Item = &Arc<Skill>> {
        let valid = self.found.iter().filter_map(|found| found.skill(self.decoder));
        let mut names = HashSet::new();
        valid.filter(move |skill| names.insert(skill.name.to_lowercase()))
    }

    pub fn named(&self, name: &str) -> Option<&Arc<Skill>> {
        let name = name.trim().trim_start_matches(['/', '$']).to_lowercase();
        self.all().find(|skill| skill.name.to_lowercase() == name)
    }

    /// The errors of the skills that have been read so far.
    pub fn faults(&self) -> impl Iterator<Item = &String> {
        self.found.iter().filter_map(|found| found.read.get()?.as_ref()?.as_ref().err())
    }

    /// The allow rules that the skill brings. A project's skill brings them only if the user has trusted exactly these.
    pub fn grants(&self, skill: &Skill) -> Vec<String> {
        let is_trusted =
            skill.source != Source::Project || skill.claim().is_some_and(|claim| self.project.trusts(&claim));
        if is_trusted { skill.allowed_tools.clone() } else { Vec::new() }
    }

    /// The list of skills for the model.
    pub fn note(&self, profile: Profile) -> String {
        let mut chars_left = if profile == Profile::Lean { LEAN_LIST_CHARS } else { LIST_CHARS } - 300;
        let description_chars =
            (chars_left / self.found.len()).saturating_sub(24).clamp(MIN_DESCRIPTION_CHARS, MAX_DESCRIPTION_CHARS);

        let mut note = HEADING.to_owned();
        let mut names = Vec::new();
        for skill in self.all().filter(|skill| skill.is_for_model) {
            if profile == Profile::Lean && skill.source == Source::BuiltIn {
                names.push(skill.name.as_str());
                continue;
            }
            let line = format!("\n- {}: {}", skill.name, headline(&skill.description, description_chars));
            let Some(left) = chars_left.checked_sub(line.chars().count()) else {
                return note + "\nThere are more: give the tool a few words in place of a name to search them.";
            };
            chars_left = left;
            note.push_str(&line);
        }
        if names.is_empty() { note } else { format!("{note}\n{}", names.join(", ")) }
    }
}
