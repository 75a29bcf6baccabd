//! Finds the file that keeps the settings from loading, by trying each of the user's files alone.

use std::path::{Path, PathBuf};

use super::catalog::Catalog;
use super::environment::Environment;
use super::home::Home;
use super::layers::Layers;

/// Call it after loading has failed. `None` means that the fault is in the shared base, which is not the user's own.
pub fn broken_file(home: &Home, workspace: &Path) -> Option<PathBuf> {
    let env_file = home.root.join(".env");
    let Ok(env) = Environment::load(home, &mut Vec::new()) else { return Some(env_file) };
    if env.get("KONGMING_BASE").is_some_and(|base| !is_valid(&Path::new(base).join("setting.yaml"))) {
        return None;
    }

    let settings_files = [home.settings_file(), workspace.join(".kongming/setting.yaml")];
    if let Some(file) = settings_files.into_iter().find(|file| !is_valid(file)) {
        return Some(file);
    }

    let catalog = home.root.join("model-providers.yaml");
    if catalog.exists() && Catalog::load(home, &env, &mut Vec::new()).is_err() {
        return Some(catalog);
    }
    // Every other file is valid, so a variable holds a wrong value.
    Some(env_file)
}

fn is_valid(settings_file: &Path) -> bool {
    let mut layers = Layers::built_in();
    layers.add_file_if_present(settings_file, &mut Vec::new()).is_ok() && layers.settings().is_ok()
}
