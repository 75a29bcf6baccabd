//! Protects the files in a writable folder that would run a program later, outside any sandbox: git's hooks and
//! configuration, and the settings of agents. Where the system cannot make one read-only, as when it does not exist
//! yet, a change to it is reverted when the command ends.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::system::fs::{AGENT_SETTINGS, RealPath, git_folder, is_behind_a_link, outer_git_folder, read_file};
use crate::system::platform;

const GIT_FILES: [&str; 4] = ["config", "config.worktree", "commondir", "hooks"];
const MAX_ENTRIES: usize = 2000;
const MAX_MODULE_DEPTH: usize = 8;
/// What `git init`, `git clone` and daily work put in a configuration, as `section.key`. None runs a program.
const HARMLESS_KEYS: &str = "core.repositoryformatversion core.filemode core.bare core.logallrefupdates core.symlinks \
    core.ignorecase core.precomposeunicode core.autocrlf core.quotepath core.sparsecheckout extensions.objectformat \
    extensions.refstorage user.name user.email remote.url remote.fetch remote.promisor remote.partialclonefilter \
    remote.tagopt remote.gh-resolved branch.remote branch.merge branch.rebase branch.vscode-merge-base pull.rebase \
    submodule.url submodule.active init.defaultbranch commit.gpgsign lfs.repositoryformatversion";

#[derive(Clone, Default)]
pub struct Protected {
    /// Files, and folders with all that they hold. They need not exist.
    pub read_only: BTreeSet<PathBuf>,
    /// The folders above those, which must not be moved or removed.
    pub pinned: BTreeSet<PathBuf>,
    /// The paths of `read_only` that nothing but the system protects.
    unwatched: Vec<PathBuf>,
}

impl Protected {
    pub fn find(workspaces: &[PathBuf], more: Vec<PathBuf>, is_writable: impl Fn(&Path) -> bool) -> Self {
        let mut found = Self { read_only: more.iter().cloned().collect(), unwatched: more, ..Self::default() };
        for workspace in workspaces {
            for name in AGENT_SETTINGS {
                found.add(workspace, workspace.join(name));
            }
            found.add_repository(workspace);
        }

        // The target of a protected link is protected too.
        let targets: Vec<PathBuf> =
            found.read_only.iter().filter(|path| path.exists()).flat_map(|path| path.real_path()).collect();
        found.read_only.extend(targets);
        found.read_only.retain(|path| is_writable(path));
        found.pinned.retain(|path| is_writable(path));
        found
    }

    fn add_repository(&mut self, workspace: &Path) {
        let dot_git = workspace.join(".git");
        if !dot_git.is_file() {
            self.add_git_folder(workspace, &dot_git, 0);
            return;
        }

        // In a linked worktree or a submodule, `.git` is a file that points into another repository's git folder.
        self.add(workspace, dot_git);
        if let Some(outer) = outer_git_folder(workspace) {
            self.add_git_folder(&outer, &outer, 0);
            if let Ok(own) = git_folder(workspace).real_path() {
                self.add_git_folder(&outer, &own, 0);
            }
        }
    }

    fn add(&mut self, top: &Path, path: PathBuf) {
        self.pinned.extend(path.ancestors().skip(1).take_while(|folder| *folder != top).map(Path::to_owned));
        self.read_only.insert(path);
    }

    fn add_git_folder(&mut self, top: &Path, folder: &Path, depth: usize) {
        for name in GIT_FILES {
            self.add(top, folder.join(name));
        }
        self.add_submodules(top, &folder.join("modules"), depth);
    }

    /// A submodule's name may have slashes, so its folder may lie at any depth.
    fn add_submodules(&mut self, top: &Path, folder: &Path, depth: usize) {
        if depth >= MAX_MODULE_DEPTH {
            return;
        }
        let entries = folder.read_dir().into_iter().flatten().flatten();
        for entry in entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())) {
            let path = entry.path();
            if path.join("HEAD").exists() {
                self.add_git_folder(top, &path, depth + 1);
            } else {
                self.add_submodules(top, &path, depth + 1);
            }
        }
    }
}

#[derive(PartialEq)]
enum Entry {
    Folder,
    Link(PathBuf),
    /// There is no content if it is too large, or is not a regular file.
    File {
        content: Option<Vec<u8>>,
        mode: u32,
    },
}

type Entries = BTreeMap<PathBuf, Entry>;

#[derive(Default)]
pub struct Snapshot {
    watched: Protected,
    entries: Entries,
}

impl Snapshot {
    /// Leaves out the paths that the system itself protects. A change there can only be the user's own, so it stays.
    pub fn take(protected: &Protected, system_closes_existing: bool) -> Self {
        let mut watched = protected.clone();
        let is_closed =
            |path: &Path| system_closes_existing && path.symlink_metadata().is_ok_and(|it| !it.is_symlink());
        watched.read_only.retain(|path| !is_closed(path) && !protected.unwatched.contains(path));
        Self { entries: scan(&watched), watched }
    }

    /// Reverts the changes since the snapshot, and returns a note on each.
    pub fn restore(&self) -> Vec<String> {
        let mut notes = self.set_aside_changes();
        notes.extend(self.recreate_missing());
        notes
    }

    /// The new content is kept beside its old place, since the user may have written it.
    fn set_aside_changes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        for (path, now) in scan(&self.watched) {
            let before = self.entries.get(&path);
            let config = config_text(&path, &now);
            let (harmless, has_others) = harmless_lines(&config.clone().unwrap_or_default());
            // No program reads a sample, or a file that has been set aside already.
            let extension = path.extension().unwrap_or_default().to_string_lossy();
            let is_inert = extension == "sample" || (extension.starts_with("refused-") && before.is_none());
            let is_harmless_config = config.is_some() && !has_others;
            let is_harmless_addition = before.is_none() && (now == Entry::Folder || is_harmless_config);
            if before == Some(&now) || is_inert || is_harmless_addition {
                continue;
            }

            let aside = set_aside(&path).unwrap_or_else(|error| format!("its place, as it cannot be moved ({error})"));
            notes.push(format!("A sandboxed command may not change {}. The new content is in {aside}", path.display()));
            if before.is_none() && config.is_some() {
                let _ = create_entry(&path, &Entry::File { content: Some(harmless.into_bytes()), mode: 0o644 });
            }
        }
        notes
    }

    fn recreate_missing(&self) -> Vec<String> {
        let mut notes = Vec::new();
        for (path, entry) in &self.entries {
            let is_missing = path.symlink_metadata().is_err() && !self.watched.pinned.contains(path);
            if is_missing && !is_behind_a_link(path) && create_entry(path, entry).is_ok() && *entry != Entry::Folder {
                notes.push(format!("{} is as it was before", path.display()));
            }
        }
        notes
    }
}

/// No link is followed, so whatever a command has planted, nothing outside these paths is seen or changed.
fn scan(watched: &Protected) -> Entries {
    let exists = |path: &&PathBuf| path.symlink_metadata().is_ok() && !is_behind_a_link(path);
    let mut entries = Entries::new();
    let mut record = |path: PathBuf| {
        if let Some(entry) = read_entry(&path) {
            entries.insert(path, entry);
        }
    };

    for folder in watched.pinned.iter().filter(exists) {
        record(folder.clone());
    }
    for top in watched.read_only.iter().filter(exists) {
        record(top.clone());
        if !top.is_symlink() {
            let walk = ignore::WalkBuilder::new(top).standard_filters(false).build();
            for found in walk.flatten().take(MAX_ENTRIES) {
                record(found.into_path());
            }
        }
    }
    entries
}

fn read_entry(path: &Path) -> Option<Entry> {
    let metadata = path.symlink_metadata().ok()?;
    Some(match path.read_link() {
        Ok(target) => Entry::Link(target),
        Err(_) if metadata.is_dir() => Entry::Folder,
        Err(_) => Entry::File { content: read_file(path, 1).ok(), mode: platform::mode(&metadata) },
    })
}

fn set_aside(path: &Path) -> std::io::Result<String> {
    let names = (1..).map(|number| path.with_added_extension(format!("refused-{number}")));
    let aside = names.into_iter().find(|name| name.symlink_metadata().is_err()).unwrap_or_default();
    std::fs::rename(path, &aside).map(|()| aside.display().to_string())
}

fn create_entry(path: &Path, entry: &Entry) -> std::io::Result<()> {
    match entry {
        Entry::Folder => std::fs::create_dir(path),
        Entry::Link(target) => platform::symlink(target, path),
        Entry::File { content, mode } => {
            let content = content.as_ref().ok_or(std::io::ErrorKind::FileTooLarge)?;
            let mut file = std::fs::File::create_new(path)?;
            std::io::Write::write_all(&mut file, content)?;
            platform::set_mode(path, *mode)
        }
    }
}

/// The text of a repository's configuration, if the entry is one.
fn config_text(path: &Path, entry: &Entry) -> Option<String> {
    let is_config = path.ends_with("config") && path.with_file_name("HEAD").exists();
    match entry {
        Entry::File { content: Some(content), .. } if is_config => Some(String::from_utf8_lossy(content).into_owned()),
        _ => None,
    }
}

/// A configuration with only its harmless lines, and whether it had others. A line in any but the
/// form that git itself writes is not harmless.
fn harmless_lines(text: &str) -> (String, bool) {
    let mut harmless = String::new();
    let mut has_others = false;
    let mut header = "";
    for line in text.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let is_header = line.starts_with('[') && line.find(']') == Some(line.len() - 1);
        if is_header {
            header = line;
        }
        let section = header.trim_matches(['[', ']']).split(' ').next().unwrap_or_default();
        let key = format!("{section}.{}", line.split('=').next().unwrap_or_default().trim()).to_lowercase();
        let is_plain = !line.contains(['\\', '\r']);
        if is_plain && (is_header || HARMLESS_KEYS.split_whitespace().any(|known| known == key)) {
            harmless.extend([line, "\n"]);
        } else {
            has_others = true;
        }
    }
    (harmless, has_others)
}
