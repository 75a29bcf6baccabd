//! The folders that a sandboxed command may write to.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::system::fs::{RealPath, outer_git_folder, read_file, resolve};
use crate::system::platform::IS_MACOS;
use crate::system::text::Decoder;

#[derive(Deserialize)]
struct Cache {
    #[serde(default)]
    programs: Vec<String>,
    paths: Vec<String>,
    /// A variable, and the start of the paths that it replaces.
    moved_by: Option<(String, String)>,
    #[serde(default)]
    only_macos: bool,
}

pub struct Root {
    pub path: PathBuf,
    /// The programs for which it is made if it is missing.
    programs: Vec<String>,
}

/// Lists the writable folders: the workspaces and their git folders, the temporary folders, those that the user has
/// added, and the caches of build tools.
pub fn find(workspaces: &[PathBuf], user_home: &Path, extra_writable: &[PathBuf]) -> Vec<Root> {
    let base = workspaces.first().map_or(user_home, PathBuf::as_path);
    let real = |path: &Path| resolve(path, base, user_home);
    let home = real(user_home);
    // A folder that is or holds a home folder also holds its start-up files, which run outside the sandbox.
    let is_too_wide = |root: &PathBuf| {
        home.starts_with(root) || root.parent().is_some_and(|parent| parent == "/home" || parent == "/Users")
    };

    let mut paths = workspaces.to_vec();
    paths.extend([std::env::temp_dir(), "/tmp".into()]);
    // On macOS the user's temporary folder is named T, and clang and Swift keep their modules beside it, in C.
    paths
        .extend(Some(std::env::temp_dir()).filter(|it| IS_MACOS && it.ends_with("T")).map(|it| it.with_file_name("C")));
    paths.extend(workspaces.iter().filter_map(|workspace| outer_git_folder(workspace)));
    let mut paths: Vec<PathBuf> = paths.iter().map(|path| real(path)).filter(|path| !is_too_wide(path)).collect();
    paths.extend(extra_writable.iter().map(|path| real(path)));
    let mut roots: Vec<Root> = paths.into_iter().map(|path| Root { path, programs: Vec::new() }).collect();

    let on_path: Vec<PathBuf> =
        std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).map(|folder| real(&folder)).collect();
    for cache in caches() {
        let path = real(&cache.path);
        let holds_programs = on_path.iter().any(|folder| folder.starts_with(&path));
        if !is_too_wide(&path) && !holds_programs {
            roots.push(Root { path, ..cache });
        }
    }
    roots
}

/// Creates the roots that the programs in `line` need, and then returns all those that exist.
pub fn existing(roots: &[Root], line: &str) -> Vec<PathBuf> {
    let words: Vec<&str> = line.split(|c: char| !c.is_ascii_alphanumeric()).collect();
    for root in roots.iter().filter(|root| root.programs.iter().any(|name| words.contains(&&**name))) {
        // If this fails, the program says so itself.
        let _ = std::fs::create_dir_all(&root.path);
    }
    let paths = roots.iter().map(|root| root.path.clone());
    paths.filter(|path| path.exists() && path.real_path().is_ok_and(|real| real == *path)).collect()
}

/// Returns the registry that `~/.npmrc` names. The sandbox hides that file if it holds a token, so npm has to be told.
pub fn npm_registry(user_home: &Path) -> Option<String> {
    let settings = Decoder::default().decode(&read_file(&user_home.join(".npmrc"), 1).ok()?);
    let is_set = ["npm_config_registry", "NPM_CONFIG_REGISTRY"].iter().any(|name| std::env::var_os(name).is_some());
    let mut pairs = settings.lines().filter_map(|line| line.split_once('='));
    let address = pairs.rfind(|(key, _)| key.trim() == "registry")?.1.trim();
    let has_token = settings.contains(":_");
    let has_password_in_address = address.contains('@');
    (!is_set && has_token && !has_password_in_address).then(|| address.to_owned())
}

fn caches() -> Vec<Root> {
    let caches: Vec<Cache> = crate::system::text::built_in!("sandbox");
    let mut roots = Vec::new();
    for Cache { programs, paths, moved_by, .. } in caches.into_iter().filter(|cache| IS_MACOS || !cache.only_macos) {
        let moved = moved_by.and_then(|(variable, default_prefix)| {
            let actual_prefix = std::env::var(variable).ok().filter(|path| !path.is_empty())?;
            Some((default_prefix, actual_prefix))
        });
        for mut path in paths {
            if let Some((default_prefix, actual_prefix)) = &moved {
                path = path.replacen(default_prefix, actual_prefix, 1);
            }
            roots.push(Root { path: path.into(), programs: programs.clone() });
        }
    }
    roots
}
