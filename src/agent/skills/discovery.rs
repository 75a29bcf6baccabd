//! Finds the skills in the project, in the home folders and built in, and lists them for the model.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::built_in;
use super::skill::{Place, Skill, Source};
use crate::config::foreign::Commands;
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
    /// Claude Code treats its commands as skills, and they are looked for at the same times.
    pub commands: Commands,
}

struct Found {
    place: Place,
    source: Source,
    /// The name of the plugin that it belongs to, which goes before its own.
    plugin: Option<String>,
    read: OnceLock<Option<Result<Arc<Skill>, String>>>,
}

impl Found {
    fn new(place: Place, source: Source) -> Self {
        Self { place, source, plugin: None, read: OnceLock::new() }
    }

    /// Reads the skill on first use. `None` if the place holds no valid skill.
    fn skill(&self, decoder: Decoder) -> Option<&Arc<Skill>> {
        let with_full_name = |mut skill: Skill| {
            if let Some(plugin) = &self.plugin {
                skill.name = format!("{plugin}:{}", skill.name);
            }
            Arc::new(skill)
        };
        let read = || Some(Skill::read(&self.place, self.source, decoder)?.map(with_full_name));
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

fn folders_in(root: &Path) -> impl Iterator<Item = Place> {
    let entries = root.read_dir().into_iter().flatten().flatten().take(MAX_SKILLS);
    let mut names: Vec<_> = entries.map(|entry| entry.file_name()).collect();
    names.retain(|name| !name.as_encoded_bytes().starts_with(b"."));
    names.sort_unstable();
    names.into_iter().map(|name| Place::Folder(root.join(name)))
}

impl Skills {
    pub fn find(config: &Config) -> Self {
        let mut found = Vec::new();
        for (root, source) in search_roots(config) {
            found.extend(folders_in(&root).map(|place| Found::new(place, source)));
        }
        for plugin in &config.foreign.plugins {
            for root in plugin.skill_folders() {
                let places = [Place::Folder(root.clone())].into_iter().chain(folders_in(&root));
                found.extend(
                    places.map(|place| Found { plugin: Some(plugin.name.clone()), ..Found::new(place, Source::Home) }),
                );
            }
        }
        found.extend(built_in::ALL.iter().map(|files| Found::new(Place::BuiltIn(files), Source::BuiltIn)));

        Self {
            found,
            decoder: config.settings.text.decoder,
            project: config.project.clone(),
            commands: Commands::find(&config.foreign_folders(), &config.foreign.plugins),
        }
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

    /// Whether a skill takes the place of the custom command of this name. A built-in one does not.
    pub fn shadows_command(&self, name: &str) -> bool {
        self.named(name).is_some_and(|skill| skill.source != Source::BuiltIn)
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
