//! Finds what a sandboxed command must not open: the user's private files, ours, and the project's secret ones.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};
use std::time::SystemTime;

use super::danger::DANGER;
use super::guard::FileAccess;
use super::places::Places;
use super::{git, rules};
use crate::config::{Rule, Subject};
use crate::system::fs::{RealPath, read_file, settled_change_time};
use crate::system::platform;
use crate::system::process::OffLimits;
use crate::system::text::Decoder;

/// Commands need these folders of kongming's home: the scripts of skills and plugins, and the folders in which agents work.
const OPEN_IN_HOME: [&str; 5] = ["skills", "skill-files", "plugins", "worktrees", "workspaces"];
const MAX_FOLDERS: usize = 100_000;
const MAX_QUICK_FOLDERS: usize = 50;
const MAX_HIDDEN_FILES: usize = 2000;

static DISKS: LazyLock<Vec<PathBuf>> = LazyLock::new(platform::readable_disks);

pub struct HiddenPaths {
    places: Arc<Places>,
    cache: Mutex<Cache>,
}

/// What the last search found, so that the next one lists only the folders that have changed.
#[derive(Default)]
struct Cache {
    /// The deny rules by which the listings were made.
    rules: Vec<String>,
    listings: HashMap<PathBuf, Listing>,
    /// What is off limits outside the project, with the change times of the paths on which that depends.
    outside: Option<(OffLimits, HashMap<PathBuf, Option<SystemTime>>)>,
    /// For each file, its change time when git was asked, and whether git held its content.
    in_git: HashMap<PathBuf, (Option<SystemTime>, bool)>,
}

#[derive(Default)]
struct Listing {
    /// The folder's change time. `None` if it is too recent to be relied on.
    changed: Option<SystemTime>,
    folders: Vec<PathBuf>,
    files: Vec<PathBuf>,
}

fn entries(folder: &Path) -> impl Iterator<Item = std::fs::DirEntry> + use<> {
    folder.read_dir().into_iter().flatten().flatten()
}

fn is_unchanged(path: &Path, then: &Option<SystemTime>) -> bool {
    then.is_some() && settled_change_time(path) == *then
}

impl HiddenPaths {
    pub fn new(places: Arc<Places>) -> Self {
        Self { places, cache: Mutex::default() }
    }

    /// Whether [`Self::off_limits`] need not search the workspace or ask git. It is then quicker than waking another thread.
    pub fn is_quick(&self, deny: &[Rule]) -> bool {
        let Ok(cache) = self.cache.try_lock() else { return false };
        let has_asked_git = |file: &PathBuf| cache.in_git.get(file).is_some_and(|(then, _)| is_unchanged(file, then));
        let is_current = |(folder, listing): (&PathBuf, &Listing)| {
            is_unchanged(folder, &listing.changed) && listing.files.iter().all(has_asked_git)
        };
        cache.rules.is_empty()
            && !deny.iter().any(|rule| matches!(rule.subject, Subject::Read(_)))
            && (1..=MAX_QUICK_FOLDERS).contains(&cache.listings.len())
            && cache.listings.iter().all(is_current)
    }

    /// This call blocks. An `Err` says why the project's secret files cannot be hidden.
    pub fn off_limits(&self, deny: &[Rule], allow: &[Rule]) -> Result<OffLimits, String> {
        let places = &*self.places;
        let deny: Vec<&Rule> = deny.iter().filter(|rule| matches!(rule.subject, Subject::Read(_))).collect();
        let is_denied = |path: &Path| deny.iter().any(|rule| rules::denies_path(rule, path, FileAccess::Read, places));
        let is_opened = |path: &Path| allow.iter().any(|rule| rules::opens_secret(rule, path, places));

        let mut cache = self.cache.lock().unwrap_or_else(PoisonError::into_inner);
        if !cache.rules.iter().eq(deny.iter().map(|rule| &rule.text)) {
            *cache = Cache { rules: deny.iter().map(|rule| rule.text.clone()).collect(), ..Cache::default() };
        }

        let mut off_limits = cache.outside_projects(places);
        // The workspace may lie in a folder that every command can write to, such as the temporary one.
        off_limits.read_only.extend(places.entries_of_original());
        let mut files = cache.search(places, &|path| places.has_secret_name(path) || is_denied(path))?;
        files.retain(|path| path.is_file() && (is_denied(path) || !is_opened(path)));
        if files.len() > MAX_HIDDEN_FILES {
            return Err(format!("the workspace has over {MAX_HIDDEN_FILES} secret files, too many to hide"));
        }

        cache.ask_git(&files, places);
        // Git can print such a file anyway. Hiding it would only make it look changed, which would block every commit.
        files.retain(|path| is_denied(path) || cache.in_git.get(path).is_none_or(|(_, is_in_git)| !is_in_git));
        let denied_elsewhere = deny.iter().flat_map(|rule| rules::paths_outside_workspace(rule, places));
        off_limits.hidden.extend(files.into_iter().chain(denied_elsewhere).filter_map(|path| path.real_path().ok()));
        Ok(off_limits)
    }
}

/// Everything that is off limits, other than a project's own files.
pub fn outside_projects(places: &Places) -> OffLimits {
    let is_needed = |path: &PathBuf| places.workspaces().any(|workspace| workspace.starts_with(path));
    let ours = entries(&places.home).filter(|entry| !OPEN_IN_HOME.iter().any(|name| entry.file_name() == *name));
    let ours = ours.filter_map(|entry| {
        let is_link = entry.file_type().ok()?.is_symlink();
        if is_link { entry.path().real_path().ok() } else { Some(entry.path()) }
    });
    let text = |path: &Path| read_file(path, 1).map(|bytes| Decoder::default().decode(&bytes));
    let has_no_token = |path: &PathBuf| {
        path.ends_with(".npmrc")
            && text(path).is_ok_and(|text| !["_auth", "_password", "@"].iter().any(|sign| text.contains(sign)))
    };
    // Each hidden path makes the sandbox list a folder, so paths that the user cannot read anyway are left out.
    let is_readable = |path: &PathBuf| platform::check_access(path, FileAccess::Read).is_ok();
    let hidden = ours.chain(DISKS.iter().chain(places.private()).cloned());
    OffLimits {
        hidden: hidden.filter(|path| is_readable(path) && !is_needed(path) && !has_no_token(path)).collect(),
        read_only: if is_needed(&places.home) { Vec::new() } else { vec![places.home.clone()] },
    }
}

impl Cache {
    fn outside_projects(&mut self, places: &Places) -> OffLimits {
        if let Some((off_limits, change_times)) = &self.outside
            && change_times.iter().all(|(path, then)| is_unchanged(path, then))
        {
            return off_limits.clone();
        }

        // A new file changes the nearest folder that exists. For `.npmrc`, a change of its content matters too.
        let folders = places.private().filter_map(|path| path.ancestors().skip(1).find(|folder| folder.exists()));
        let more = places.private().filter(|path| path.ends_with(".npmrc") && path.exists()).chain([&places.home]);
        let watched: HashSet<&Path> = folders.chain(more.map(PathBuf::as_path)).collect();
        let change_times = watched.into_iter().map(|path| (path.to_owned(), settled_change_time(path))).collect();
        let off_limits = outside_projects(places);
        self.outside = Some((off_limits.clone(), change_times));
        off_limits
    }

    fn search(&mut self, places: &Places, is_wanted: &dyn Fn(&Path) -> bool) -> Result<Vec<PathBuf>, String> {
        let mut earlier = std::mem::take(&mut self.listings);
        let mut folders: Vec<PathBuf> = places.workspaces().cloned().collect();
        let mut files = Vec::new();
        while let Some(folder) = folders.pop() {
            if self.listings.len() >= MAX_FOLDERS {
                return Err(format!(
                    "the workspace has over {MAX_FOLDERS} folders, too many to search for secret files"
                ));
            }
            if self.listings.contains_key(&folder) {
                continue;
            }
            let changed = settled_change_time(&folder);
            let listing = match earlier.remove(&folder) {
                Some(listing) if changed.is_some() && listing.changed == changed => listing,
                _ => Listing { changed, ..list(&folder, places, is_wanted) },
            };
            folders.extend(listing.folders.iter().cloned());
            files.extend(listing.files.iter().cloned());
            self.listings.insert(folder, listing);
        }
        Ok(files)
    }

    fn ask_git(&mut self, files: &[PathBuf], places: &Places) {
        let stamped = files.iter().map(|path| (path, settled_change_time(path)));
        let is_known = |(path, changed): &(&PathBuf, Option<SystemTime>)| {
            changed.is_some() && self.in_git.get(*path).is_some_and(|(then, _)| then == changed)
        };
        let unknown: Vec<_> = stamped.filter(|file| !is_known(file)).collect();
        for workspace in places.workspaces().filter(|workspace| workspace.join(".git").exists()) {
            let own: Vec<_> = unknown.iter().filter(|(path, _)| path.starts_with(workspace)).collect();
            let paths: Vec<&Path> = own.iter().map(|(path, _)| path.as_path()).collect();
            let answers = git::has_contents(workspace, &paths, places).unwrap_or_default();
            for (position, (path, changed)) in own.into_iter().enumerate() {
                self.in_git.insert((*path).clone(), (*changed, answers.get(position) == Some(&true)));
            }
        }
    }
}

/// Lists one folder. Installed packages are skipped, because they hold certificates and test keys that programs need.
/// So are the dot folders in the user's home, which belong to no project.
fn list(folder: &Path, places: &Places, is_wanted: &dyn Fn(&Path) -> bool) -> Listing {
    let mut listing = Listing::default();
    for entry in entries(folder) {
        let path = entry.path();
        let name = entry.file_name().to_string_lossy().into_owned();
        let is_skipped = || {
            [".git", "site-packages"].contains(&&*name)
                || (DANGER.build_output.has(&name) && places.is_build_output(&path))
                || (folder == places.user_home && (name.starts_with('.') || name == "Library"))
        };
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            if !is_skipped() {
                listing.folders.push(path);
            }
        } else if is_wanted(&path) {
            listing.files.push(path);
        }
    }
    listing
}
