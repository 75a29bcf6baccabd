//! The folders that a sandboxed command may write to.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::system::fs::{outer_git_folder, read_file, resolve};
use crate::system::text::Decoder;

#[derive(Deserialize)]
struct Cache {
    #[serde(default)]
    programs: Vec<String>,
    paths: Vec<String>,
    /// A variable, and the start of the paths that it replaces.
    moved_by: Option<(String, String)>,
}

pub struct Root {
    pub path: PathBuf,
    /// The programs for which it is made if it is missing.
    programs: Vec<String>,
}

pub fn find(workspaces: &[PathBuf], user_home: &Path, listed: &[PathBuf]) -> Vec<Root> {
    let real = |path: &Path| resolve(path, workspaces.first().map_or(user_home, PathBuf::as_path), user_home);
    let home = real(user_home);
    // Whatever holds a home folder holds its start-up files too.
    let is_too_wide = |root: &PathBuf| {
        home.starts_with(root) || root.parent().is_some_and(|parent| parent == "/home" || parent == "/Users")
    };
    let git_folders = workspaces.iter().filter_map(|workspace| outer_git_folder(workspace));
    let ours = workspaces.iter().cloned().chain([std::env::temp_dir(), "/tmp".into()]).chain(git_folders);
    let ours = ours.map(|root| real(&root)).filter(|root| !is_too_wide(root)).chain(listed.iter().map(|it| real(it)));
    let on_path: Vec<PathBuf> =
        std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).map(|folder| real(&folder)).collect();
    let caches = caches()
        .map(|cache| Root { path: real(&cache.path), ..cache })
        .filter(|cache| !is_too_wide(&cache.path) && !on_path.iter().any(|folder| folder.starts_with(&cache.path)));
    ours.map(|path| Root { path, programs: Vec::new() }).chain(caches).collect()
}

/// The roots that exist, after those have been made that the programs in `line` need.
pub fn existing(roots: &[Root], line: &str) -> Vec<PathBuf> {
    let words: Vec<&str> = line.split(|c: char| !c.is_ascii_alphanumeric()).collect();
    for root in roots.iter().filter(|root| root.programs.iter().any(|name| words.contains(&&**name))) {
        // If this fails, the program says so itself.
        let _ = std::fs::create_dir_all(&root.path);
    }
    let paths = roots.iter().map(|root| root.path.clone());
    paths.filter(|path| path.exists() && path.canonicalize().is_ok_and(|real| real == *path)).collect()
}

/// The mirror that `~/.npmrc` names. That file is hidden if it holds a token, and npm would then not know of it.
pub fn npm_registry(user_home: &Path) -> Option<String> {
    let settings = Decoder::default().decode(&read_file(&user_home.join(".npmrc"), 1).ok()?);
    let is_set = ["npm_config_registry", "NPM_CONFIG_REGISTRY"].iter().any(|name| std::env::var_os(name).is_some());
    let mut pairs = settings.lines().filter_map(|line| line.split_once('='));
    let address = pairs.rfind(|(key, _)| key.trim() == "registry")?.1.trim();
    (!is_set && settings.contains(":_") && !address.contains('@')).then(|| address.to_owned())
}

fn caches() -> impl Iterator<Item = Root> {
    let caches: Vec<Cache> = crate::system::text::built_in!("sandbox");
    caches.into_iter().flat_map(|Cache { programs, paths, moved_by }| {
        let moved =
            moved_by.and_then(|(name, usual)| Some((usual, std::env::var(name).ok().filter(|path| !path.is_empty())?)));
        paths.into_iter().map(move |path| Root {
            path: moved.as_ref().map_or(path.clone(), |(usual, actual)| path.replacen(usual, actual, 1)).into(),
            programs: programs.clone(),
        })
    })
}
