//! Classifies paths for the gate: credentials, secrets, protected settings, and folders that must never be wiped.

use std::path::{Component, Path, PathBuf};
use std::sync::OnceLock;

use super::danger::DANGER;
use crate::config::Config;
use crate::system::fs::resolve_from;
use crate::system::platform;

/// Something that nobody means to delete as a whole.
#[derive(Clone, Copy)]
pub enum CriticalFolder {
    System,
    Home,
    Workspace,
    GitHistory,
}

impl std::fmt::Display for CriticalFolder {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(match self {
            Self::System => "the system",
            Self::Home => "a home folder",
            Self::Workspace => "the workspace",
            Self::GitHistory => "the workspace's git history",
        })
    }
}

/// The locations that the gate knows. Every path that its methods take must already be resolved.
#[derive(Clone)]
pub struct Places {
    pub workspace: PathBuf,
    /// More folders that count as the workspace.
    added: Vec<PathBuf>,
    pub user_home: PathBuf,
    /// Kongming's home folder.
    pub home: PathBuf,
    /// Where the settings keep sessions and the trace, which may be outside the home.
    records: Vec<PathBuf>,
    /// The user's workspace. It differs from `workspace` in a worktree.
    original_workspace: PathBuf,
    pub is_worktree: bool,
    /// Kongming's home, and any settings file or catalog that lives outside it.
    own_files: Vec<PathBuf>,
    key_files: Vec<PathBuf>,
    credential_stores: OnceLock<Vec<PathBuf>>,
    private: OnceLock<Vec<PathBuf>>,
}

impl Places {
    pub fn new(config: &Config) -> Self {
        let resolve = |path: &Path| crate::system::fs::resolve(path, &config.cwd, &config.home.user);
        let home = resolve(&config.home.root);
        let real = |path: &Path| match path.strip_prefix(&config.home.root) {
            Ok(rest) => resolve_from(&home, rest),
            Err(_) => resolve(path),
        };
        let settings = &config.settings;
        let named = ["KONGMING_CONFIG", "KONGMING_MODEL_PROVIDER_CATALOG"]
            .iter()
            .filter_map(|name| config.env.get(name))
            .map(Path::new);
        let own_files =
            [config.home.root.as_path()].into_iter().chain(config.layers.files()).chain(named).map(real).collect();
        let key_files =
            [&config.env.file, &config.home.root.join(".env"), &config.home.logins()].map(|path| real(path)).into();
        Self {
            workspace: config.workspace.clone(),
            original_workspace: config.project.workspace().to_owned(),
            is_worktree: config.overrides.worktree.is_some(),
            user_home: real(&config.home.user),
            added: config.added_folders.clone(),
            records: [&settings.session.file_store_path, &settings.session.store_path, &settings.trace.output_path]
                .map(|path| real(path))
                .into(),
            home,
            own_files,
            key_files,
            credential_stores: OnceLock::new(),
            private: OnceLock::new(),
        }
    }

    #[cfg(test)]
    pub fn at(user_home: &Path, workspace: &Path) -> Self {
        let home = user_home.join(".kongming");
        Self {
            workspace: workspace.into(),
            original_workspace: workspace.into(),
            is_worktree: false,
            user_home: user_home.into(),
            key_files: vec![home.join(".env")],
            own_files: vec![home.clone()],
            home,
            added: Vec::new(),
            records: Vec::new(),
            private: OnceLock::new(),
            credential_stores: OnceLock::new(),
        }
    }

    pub fn resolve(&self, path: &str, cwd: &Path) -> PathBuf {
        crate::system::fs::resolve(path.as_ref(), cwd, &self.user_home)
    }

    /// Whether even a look at the path would reach another machine, or a device.
    pub fn is_foreign(&self, path: &Path) -> bool {
        self.workspaces().all(|workspace| platform::is_foreign(path, workspace))
    }

    /// Maps a path in a worktree to the same path in the user's workspace, or the other way round.
    pub fn worktree_counterpart(&self, path: &Path) -> Option<PathBuf> {
        if self.workspace == self.original_workspace {
            return None;
        }
        if let Ok(relative) = path.strip_prefix(&self.workspace) {
            return Some(self.original_workspace.join(relative));
        }
        let relative = path.strip_prefix(&self.original_workspace).ok()?;
        Some(self.workspace.join(relative))
    }

    /// Whether an agent in a worktree would reach the user's own workspace by this path.
    pub fn is_in_original(&self, path: &Path) -> bool {
        self.is_worktree && path.starts_with(&self.original_workspace) && !self.is_in_workspace(path)
    }

    /// What a command in a worktree must not change of the user's own workspace. A commit has to write to `.git`.
    pub fn entries_of_original(&self) -> Vec<PathBuf> {
        if !self.is_worktree {
            return Vec::new();
        }
        let entries = self.original_workspace.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        let is_needed = |path: &PathBuf| {
            path.ends_with(".git")
                || path.is_symlink()
                || self.workspace.starts_with(path)
                || self.is_in_workspace(path)
        };
        entries.filter(|path| !is_needed(path)).collect()
    }

    /// The folders whose secret files are hidden: the workspace, those added to it, and the one that a worktree copies.
    pub fn workspaces(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.workspace]
            .into_iter()
            .chain(&self.added)
            .chain(Some(&self.original_workspace).filter(|it| **it != self.workspace))
    }

    pub fn is_in_workspace(&self, path: &Path) -> bool {
        path.starts_with(&self.workspace) || self.added.iter().any(|folder| path.starts_with(folder))
    }

    fn resolved<'c>(&self, cache: &'c OnceLock<Vec<PathBuf>>, paths: &[String]) -> &'c [PathBuf] {
        let resolve = |path: &String| resolve_from(&self.user_home, path.strip_prefix("~/").unwrap_or(path).as_ref());
        // Each path costs system calls, so those of Windows are left out elsewhere.
        let applies = |path: &&String| platform::IS_WINDOWS || !path.starts_with("~/AppData/");
        cache.get_or_init(|| paths.iter().filter(applies).map(resolve).collect())
    }

    fn credentials(&self) -> impl Iterator<Item = &PathBuf> {
        self.resolved(&self.credential_stores, &DANGER.credential_stores).iter().chain(&self.key_files)
    }

    /// The paths that the sandbox hides, apart from those in a project or in kongming's home.
    pub fn private(&self) -> impl Iterator<Item = &PathBuf> {
        self.credentials().chain(self.resolved(&self.private, &DANGER.private_files)).chain(&self.records)
    }

    pub fn is_credential(&self, path: &Path) -> bool {
        self.credentials().any(|store| is_within(path, store)) && path.extension().is_none_or(|kind| kind != "pub")
    }

    /// Whether it is a shell history, a browser's profile or the like.
    pub fn is_private(&self, path: &Path) -> bool {
        (!self.is_in_workspace(path) || self.user_home.starts_with(&self.workspace))
            && self.resolved(&self.private, &DANGER.private_files).iter().any(|it| is_within(path, it))
    }

    pub fn has_secret_name(&self, path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        DANGER.secret_files.has(&name) && !DANGER.not_secret.has(&name)
    }

    pub fn is_secret(&self, path: &Path) -> bool {
        self.has_secret_name(path) && !path.is_dir()
    }

    /// Returns why a change of this file needs manual approval, if it does.
    pub fn protection_reason(&self, path: &Path) -> Option<&'static str> {
        let named = |part: &std::ffi::OsStr, name: &str| part.eq_ignore_ascii_case(name);
        // A workspace may itself lie in kongming's home, and its ordinary files are not protected then.
        let inside = path.strip_prefix(&self.workspace).ok();
        let is_own = |own_files: &PathBuf| {
            path.starts_with(own_files)
                && !(inside.is_some() && self.workspace.starts_with(own_files) && self.workspace != *own_files)
        };
        if self.own_files.iter().any(is_own)
            || inside.is_some_and(|inside| inside.iter().any(|part| named(part, ".kongming")))
        {
            return Some("it changes kongming's own settings or permissions");
        }

        if self
            .workspaces()
            .any(|top| crate::system::fs::AGENT_SETTINGS.iter().any(|name| is_within(path, &top.join(name))))
        {
            return Some("an agent would run it later, outside any sandbox");
        }

        let mut from_git = path.iter().skip_while(|part| !named(part, ".git")).skip(1);
        let is_history = from_git.clone().next().is_some_and(|part| {
            ["objects", "refs", "HEAD", "index", "packed-refs"].iter().any(|name| named(part, name))
        });
        if is_history && path.extension().is_none_or(|kind| kind != "lock") {
            return Some("it changes git's own records");
        }
        let may_run_code =
            from_git.any(|part| ["hooks", "config", "config.worktree"].iter().any(|name| named(part, name)));
        may_run_code.then_some("git would run it later, outside any sandbox")
    }

    /// The critical folder that deleting this path would wipe, if any.
    pub fn wiped_by(&self, path: &Path) -> Option<CriticalFolder> {
        let names: Vec<_> = path.components().filter(|part| matches!(part, Component::Normal(_))).collect();
        let is_under = |top: &str| names.first().is_some_and(|name| name.as_os_str() == top);
        let git = self.workspace.join(".git");
        if names.len() <= 1 && !is_under("tmp") && (names.is_empty() || path.is_dir()) {
            Some(CriticalFolder::System)
        } else if self.user_home.starts_with(path) || (names.len() == 2 && (is_under("home") || is_under("Users"))) {
            Some(CriticalFolder::Home)
        } else if self.workspaces().any(|workspace| workspace.starts_with(path)) {
            Some(CriticalFolder::Workspace)
        } else if path == git || ["objects", "refs"].iter().any(|name| path == git.join(name)) {
            Some(CriticalFolder::GitHistory)
        } else {
            None
        }
    }

    /// Whether the path is inside a workspace, and is not a workspace itself.
    pub fn is_below_workspace_root(&self, path: &Path) -> bool {
        self.is_in_workspace(path) && self.workspaces().all(|workspace| workspace != path)
    }

    pub fn is_build_output(&self, path: &Path) -> bool {
        // Source trees have folders named `build` too, so only the top of a project or package counts.
        let is_generated = |folder: &Path| {
            let name = folder.file_name().unwrap_or_default().to_string_lossy();
            let is_ambiguous = ["build", "dist", "target", "coverage"].contains(&&*name);
            let is_at_a_top = || {
                self.workspaces().any(|workspace| folder.parent() == Some(workspace))
                    || ["Cargo.toml", "package.json", "pom.xml", "pyproject.toml"]
                        .iter()
                        .any(|mark| folder.with_file_name(mark).exists())
            };
            DANGER.build_output.has(&name) && (!is_ambiguous || is_at_a_top())
        };
        path.ancestors().take_while(|folder| self.is_below_workspace_root(folder)).any(is_generated)
    }
}

/// Both paths are resolved, so they can be compared as bytes. Letter case does not count, since some file systems
/// ignore it.
fn is_within(path: &Path, folder: &Path) -> bool {
    let (path, folder) = (path.as_os_str().as_encoded_bytes(), folder.as_os_str().as_encoded_bytes());
    let is_separator = |byte: &u8| std::path::is_separator(char::from(*byte));
    let folder = folder.split_last().filter(|(last, _)| is_separator(last)).map_or(folder, |(_, rest)| rest);
    let Some((start, rest)) = path.split_at_checked(folder.len()) else { return false };
    let is_same = |(a, b): (&u8, &u8)| a.eq_ignore_ascii_case(b) || (is_separator(a) && is_separator(b));
    rest.first().is_none_or(is_separator) && start.iter().zip(folder).rev().all(is_same)
}
