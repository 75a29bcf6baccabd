//! A suite: a folder of tasks, and the named environments in which they can run.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::Task;
use crate::config::{ConfigError, read_yaml};
use crate::kernel::Pricing;
use crate::system::fs::{RealPath, find_named};
use crate::system::text::{choices, did_you_mean, nearest};

const MAX_TASKS: usize = 5000;

pub struct Suite {
    pub name: String,
    folder: PathBuf,
    pub tasks: Vec<Task>,
    /// The folder or file that holds the tasks.
    pub source: PathBuf,
    pub warnings: Vec<String>,
}

choices!(Mode { Fixture = "fixture", Preset = "preset" });

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Environment {
    mode: Option<Mode>,
    /// `None` means the scripted model.
    pub preset: Option<String>,
    pub repeat: Option<u32>,
    pub pricing: Option<Pricing>,
    pub runner: Limits,
    #[serde(flatten)]
    other: BTreeMap<String, serde_json::Value>,
}

#[derive(Default, Deserialize)]
pub struct Limits {
    pub max_turns: Option<std::num::NonZeroU32>,
}

#[derive(Deserialize)]
struct Environments {
    environments: BTreeMap<String, Environment>,
}

impl Suite {
    /// `path` is a folder with `tasks/` in it, a folder of tasks, or one task.
    pub fn load(path: &Path) -> Result<Self, ConfigError> {
        let unusable = |why: &dyn std::fmt::Display| {
            ConfigError(format!("cannot use {} as a suite: {why}. Name a folder with tasks/*.yaml.", path.display()))
        };
        let folder = path.real_path().map_err(|error| unusable(&error))?;
        let mut files = vec![folder.clone()];
        let source = find_named(&folder, &["tasks"]).unwrap_or(folder.clone());
        if folder.is_dir() {
            let entries = source.read_dir();
            files = entries.map_err(|error| unusable(&error))?.flatten().map(|entry| entry.path()).collect();
            files.retain(|file| is_task(file));
            files.sort();
        }
        match files.len() {
            0 => return Err(unusable(&"it has no tasks")),
            1..=MAX_TASKS => {}
            _ => return Err(unusable(&format_args!("it has more than {MAX_TASKS} tasks"))),
        }
        let mut tasks = Vec::new();
        let mut warnings = Vec::new();
        let mut seen = BTreeMap::new();
        for file in &files {
            let task = Task::load(file, &mut warnings)?;
            if let Some(other) = seen.insert(task.id.to_lowercase(), file) {
                let id = &*task.id;
                let file = file.display();
                let other = other.display();
                return Err(ConfigError(format!("{file} and {other} both have the id \"{id}\". Rename one.")));
            }
            tasks.push(task);
        }
        let name = folder.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        Ok(Self { name, folder, tasks, source, warnings })
    }

    /// Keeps the tasks whose id or category is one of `names`, if there are any.
    pub fn keep_only(&mut self, names: &[String]) -> Result<(), ConfigError> {
        let fits =
            |task: &Task, name: &str| [&task.id, &task.category].iter().any(|own| own.eq_ignore_ascii_case(name));
        if let Some(name) = names.iter().find(|name| !self.tasks.iter().any(|task| fits(task, name))) {
            let hint = did_you_mean(name, self.tasks.iter().flat_map(|task| [&*task.id, &*task.category]));
            return Err(ConfigError(format!("{} has no task or category \"{name}\".{hint}", self.name)));
        }
        self.tasks.retain(|task| names.is_empty() || names.iter().any(|name| fits(task, name)));
        Ok(())
    }

    pub fn environment(&self, name: &str) -> Result<Environment, ConfigError> {
        let missing = || ConfigError(format!("{} has no environments.yaml.", self.folder.display()));
        let mut folders = self.folder.ancestors().take(3);
        let file = folders.find_map(|folder| find_named(folder, &["environments.yaml", "environments.yml"]));
        let file = file.ok_or_else(missing)?;
        let all = read_yaml::<Environments>(&file)?.environments;
        let known = all.keys().cloned().collect::<Vec<_>>().join(", ");
        let found = all.into_iter().find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, found)| found);
        // The Python kongming-agent has more fields, so an unknown field is an error only if it looks like a
        // misspelling.
        for key in found.iter().flat_map(|found| found.other.keys()) {
            if let Some(meant) = nearest(key, ["mode", "preset", "repeat", "pricing", "runner"]) {
                let meant = if key == "model" { "preset" } else { meant };
                return Err(ConfigError(format!(
                    "{}: {name} has \"{key}\". Did you mean \"{meant}\"?",
                    file.display()
                )));
            }
        }
        match found {
            None => Err(ConfigError(format!("{} has no environment \"{name}\". It has: {known}.", file.display()))),
            Some(Environment { mode: Some(Mode::Preset), preset: None, .. }) => {
                Err(ConfigError(format!("{}: {name} has the mode preset, and names no preset.", file.display())))
            }
            Some(found @ Environment { mode: Some(Mode::Fixture), .. }) => Ok(Environment { preset: None, ..found }),
            Some(found) => Ok(found),
        }
    }
}

fn is_task(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    [".yaml", ".yml", ".json"].iter().any(|ending| name.ends_with(ending))
        && !name.starts_with('.')
        && !name.starts_with("environments.")
}
