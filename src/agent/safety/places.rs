//! What a path is to the gate: a credential, a secret, a setting, or something too big to lose.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::danger::DANGER;
use crate::config::Config;

/// Something that nobody means to delete as a whole.
#[derive(Clone, Copy)]
pub enum Vital {
    System,
    Home,
    Workspace,
    GitHistory,
}

impl std::fmt::Display for Vital {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(match self {
            Self::System => "the system",
            Self::Home => "a home folder",
            Self::Workspace => "the workspace",
            Self::GitHistory => "the workspace's git history",
        })
    }
}

/// Every path that its methods take has been resolved.
#[derive(Clone)]
pub struct Places {
    pub workspace: PathBuf,
    /// More folders that count as the workspace.
    added: Vec<PathBuf>,
    pub user_home: PathBuf,
    /// Our home.
    pub home: PathBuf,
    /// Where the settings keep sessions and the trace, which may be outside the home.
    records: Vec<PathBuf>,
    /// The person's workspace. It differs in a child's worktree.
    original: PathBuf,
    /// Our home, and any settings or catalog that lives outside it.
    own: Vec<PathBuf>,
    key_files: Vec<PathBuf>,
    stores: OnceLock<Vec<PathBuf>>,
    private: OnceLock<Vec<PathBuf>>,
}

impl Places {
    pub fn new(config: &Config) -> Self {
        let real = |path: &Path| crate::system::fs::resolve(path, &config.cwd, &config.home.user);
        let settings = &config.settings;
        let named = ["KONGMING_CONFIG", "KONGMING_MODEL_PROVIDER_CATALOG"]
            .iter()
            .filter_map(|name| config.env.get(name))
            .map(Path::new);
        let own =
            [config.home.root.as_path()].into_iter().chain(config.layers.files()).chain(named).map(real).collect();
        let key_files =
            [&config.env.file, &config.home.root.join(".env"), &config.home.logins()].map(|path| real(path)).into();
        Self {
            workspace: config.workspace.clone(),
            original: config.project.workspace().to_owned(),
            user_home: real(&config.home.user),
            added: config.added_folders.clone(),
            home: real(&config.home.root),
            records: [&settings.session.file_store_path, &settings.session.store_path, &settings.trace.output_path]
                .map(|path| real(path))
                .into(),
            own,
            key_files,
            stores: OnceLock::new(),
            private: OnceLock::new(),
        }
    }

    #[cfg(test)]
    pub fn at(user_home: &Path, workspace: &Path) -> Self {
        let home = user_home.join(".kongming");
        Self {
            workspace: workspace.into(),
            original: workspace.into(),
            user_home: user_home.into(),
            key_files: vec![home.join(".env")],
            own: vec![home.clone()],
            home,
            added: Vec::new(),
            records: Vec::new(),
            private: OnceLock::new(),
            stores: OnceLock::new(),
        }
    }

    pub fn resolve(&self, path: &str, cwd: &Path) -> PathBuf {
        crate::system::fs::resolve(path.as_ref(), cwd, &self.user_home)
    }

    /// A worktree's copy of a file, or the file of which that is a copy.
    pub fn twin(&self, path: &Path) -> Option<PathBuf> {
        let moved = |from: &Path, to: &Path| Some(to.join(path.strip_prefix(from).ok().filter(|_| from != to)?));
        moved(&self.workspace, &self.original).or_else(|| moved(&self.original, &self.workspace))
    }

    /// The folders whose secret files are hidden: the workspace, those added to it, and the one that a worktree copies.
    pub fn workspaces(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.workspace].into_iter().chain(&self.added).chain(Some(&self.original).filter(|it| **it != self.workspace))
    }

    pub fn is_in_workspace(&self, path: &Path) -> bool {
        path.starts_with(&self.workspace) || self.added.iter().any(|folder| path.starts_with(folder))
    }

    fn resolved<'c>(&self, cache: &'c OnceLock<Vec<PathBuf>>, paths: &[String]) -> &'c [PathBuf] {
        cache.get_or_init(|| paths.iter().map(|path| self.resolve(path, &self.user_home)).collect())
    }

    fn credentials(&self) -> impl Iterator<Item = &PathBuf> {
        self.resolved(&self.stores, &DANGER.credential_stores).iter().chain(&self.key_files)
    }

    /// All that is hidden in the sandbox, outside a project and our home.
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

    /// Why changing this file needs a person, if it does.
    pub fn protection(&self, path: &Path) -> Option<&'static str> {
        let named = |part: &std::ffi::OsStr, name: &str| part.eq_ignore_ascii_case(name);
        // A workspace may itself lie in our home.
        let inside = path.strip_prefix(&self.workspace).ok();
        let is_own = |own: &PathBuf| {
            path.starts_with(own) && !(inside.is_some() && self.workspace.starts_with(own) && self.workspace != *own)
        };
        if self.own.iter().any(is_own)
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
        from_git
            .any(|part| ["hooks", "config", "config.worktree"].iter().any(|name| named(part, name)))
            .then_some("git would run it later, outside any sandbox")
    }

    /// What deleting this folder would wipe, if that is never meant.
    pub fn wiped_by(&self, path: &Path) -> Option<Vital> {
        let depth = path.iter().count();
        let git = self.workspace.join(".git");
        if depth <= 2 && !path.starts_with("/tmp") && (depth == 1 || path.is_dir()) {
            Some(Vital::System)
        } else if self.user_home.starts_with(path)
            || (depth == 3 && (path.starts_with("/home") || path.starts_with("/Users")))
        {
            Some(Vital::Home)
        } else if self.workspaces().any(|workspace| workspace.starts_with(path)) {
            Some(Vital::Workspace)
        } else {
            (path == git || ["objects", "refs"].iter().any(|vital| path == git.join(vital)))
                .then_some(Vital::GitHistory)
        }
    }

    /// Inside the workspace, and not the workspace itself.
    pub fn is_inside(&self, path: &Path) -> bool {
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
        path.ancestors().take_while(|folder| self.is_inside(folder)).any(is_generated)
    }
}

/// Letter case does not count, since some file systems ignore it.
fn is_within(path: &Path, folder: &Path) -> bool {
    let mut parts = path.iter();
    folder.iter().all(|part| parts.next().is_some_and(|ours| ours.eq_ignore_ascii_case(part)))
}
