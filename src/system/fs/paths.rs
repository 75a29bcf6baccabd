//! Paths as people write them, and as the system follows them.

use std::ffi::{OsStr, OsString};
use std::path::{Component, Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use unicode_normalization::UnicodeNormalization;
use unicode_width::UnicodeWidthChar;

use crate::system::platform;

/// Linux gives up on a chain of links at the same length.
const MAX_LINKS: usize = 40;
const MAX_COMPARED_NAMES: usize = 100_000;

pub trait RealPath {
    /// The absolute path of a file that exists, without links, in the form in which people write it.
    fn real_path(&self) -> std::io::Result<PathBuf>;
}

impl RealPath for Path {
    fn real_path(&self) -> std::io::Result<PathBuf> {
        platform::canonicalize(self)
    }
}

/// The text of a path with `/` between its names, which globs, git, bash and other machines all read alike.
pub fn with_slashes(path: &Path) -> String {
    platform::with_slashes(&path.to_string_lossy()).into_owned()
}

/// The absolute path that opening `path` from `cwd` reaches, with `~`, `..` and symlinks
/// resolved. The file need not exist: a dangling link resolves to what it would create.
pub fn resolve(path: &Path, cwd: &Path, user_home: &Path) -> PathBuf {
    resolve_with(path, cwd, user_home, |_, _| None)
}

/// As [`resolve`], from a folder that is already resolved. It saves a system call for each name in that folder's path.
pub fn resolve_from(folder: &Path, path: &Path) -> PathBuf {
    let (mut resolved, mut links_left) = (folder.to_owned(), MAX_LINKS);
    follow(&mut resolved, path, folder, &mut links_left, |_, _| None);
    resolved
}

/// As [`resolve`], but a name that does not exist stands for the one that looks the same: it differs only in
/// Unicode form, in the kind of a space, or in a space beside a Chinese character. Models retype names so.
pub fn resolve_loosely(path: &Path, cwd: &Path, user_home: &Path) -> PathBuf {
    resolve_with(path, cwd, user_home, lookalike)
}

/// Gives the entry of a folder that a name stands for, if that is not the name itself.
type NameResolver = fn(&Path, &OsStr) -> Option<OsString>;

fn resolve_with(path: &Path, cwd: &Path, user_home: &Path, resolve_name: NameResolver) -> PathBuf {
    let absolute = match path.strip_prefix("~") {
        Ok(rest) => platform::absolute(rest, user_home),
        Err(_) => platform::absolute(path, cwd),
    };
    let mut resolved = PathBuf::new();
    let mut links_left = if platform::is_known_to_be_direct(&absolute) { 0 } else { MAX_LINKS };
    follow(&mut resolved, &absolute, cwd, &mut links_left, resolve_name);
    if platform::is_foreign(&resolved, cwd) { resolved } else { platform::true_spelling(resolved) }
}

fn follow(resolved: &mut PathBuf, path: &Path, cwd: &Path, links_left: &mut usize, resolve_name: NameResolver) {
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => {
                resolved.pop();
            }
            Component::RootDir | Component::Prefix(_) => resolved.push(component),
            Component::Normal(name) if platform::is_foreign(resolved, cwd) => resolved.push(name),
            Component::Normal(name) => {
                resolved.push(resolve_name(resolved, name).as_deref().unwrap_or(name));
                if *links_left > 0
                    && let Ok(target) = resolved.read_link()
                {
                    *links_left -= 1;
                    resolved.pop();
                    follow(resolved, &platform::link_target(target), cwd, links_left, |_, _| None);
                }
            }
        }
    }
}

fn lookalike(folder: &Path, name: &OsStr) -> Option<OsString> {
    let written = name.to_str().filter(|name| !name.is_ascii() || name.contains(' '))?;
    if folder.join(name).symlink_metadata().is_ok() {
        return None;
    }

    let wanted = normalize_name(written);
    let entries = folder.read_dir().ok()?.flatten().take(MAX_COMPARED_NAMES);
    let names = entries.map(|entry| entry.file_name());
    // If several names look alike, every call takes the same one, so none creates yet another.
    names.filter(|name| name.to_str().is_some_and(|name| normalize_name(name) == wanted)).min()
}

fn normalize_name(name: &str) -> String {
    let chars: Vec<char> = name.nfc().map(|c| if c.is_whitespace() { ' ' } else { c }).collect();
    let is_wide = |at: usize| chars.get(at).is_some_and(|c| c.width() == Some(2));
    let is_padding = |at: usize| chars[at] == ' ' && (is_wide(at + 1) || is_wide(at.wrapping_sub(1)));
    (0..chars.len()).filter(|&at| !is_padding(at)).map(|at| chars[at]).collect()
}

/// The path for a person to read, with `~` for their home.
pub fn abbreviate(path: &Path, user_home: &Path) -> String {
    match path.strip_prefix(user_home) {
        Ok(rest) if rest.as_os_str().is_empty() => "~".to_owned(),
        Ok(rest) if user_home.parent().is_some() => format!("~/{}", with_slashes(rest)),
        _ => path.display().to_string(),
    }
}

/// The entry of `folder` with the first of these names that is there, in any letter case.
pub fn find_named(folder: &Path, names: &[&str]) -> Option<PathBuf> {
    const MAX_ENTRIES: usize = 2000;
    let mut entries: Option<Vec<OsString>> = None;
    for name in names {
        let exact = folder.join(name);
        if exact.exists() {
            return Some(exact);
        }

        let entries = entries.get_or_insert_with(|| {
            let listing = folder.read_dir().into_iter().flatten().flatten();
            listing.take(MAX_ENTRIES).map(|entry| entry.file_name()).collect()
        });
        if let Some(entry) = entries.iter().find(|entry| entry.eq_ignore_ascii_case(name)) {
            return Some(folder.join(entry));
        }
    }
    None
}

/// `stem`, `stem-2`, `stem-3` and so on, to find a name that is free.
pub fn numbered(stem: &str) -> impl Iterator<Item = String> {
    std::iter::once(stem.to_owned()).chain((2_u64..).map(move |number| format!("{stem}-{number}")))
}

/// Whether one of the folders above this path is a link.
pub fn is_behind_a_link(path: &Path) -> bool {
    path.parent().is_some_and(|folder| resolve(folder, folder, folder) != folder)
}

/// When a file, or a folder's list of entries, was last changed. File times are coarse, so this is `None` for a
/// change so recent that the next one could have the same time.
pub fn settled_change_time(path: &Path) -> Option<SystemTime> {
    settled_change_time_of(path, &path.metadata().ok()?)
}

/// As [`settled_change_time`], for a caller that has the file's metadata.
pub fn settled_change_time_of(path: &Path, file: &std::fs::Metadata) -> Option<SystemTime> {
    const CLOCK_RESOLUTION: Duration = Duration::from_millis(20);
    let changed = UNIX_EPOCH + Duration::from_nanos(platform::status(path, file).changed_ns.try_into().ok()?);
    changed.elapsed().is_ok_and(|age| age > CLOCK_RESOLUTION).then_some(changed)
}

/// When a file's content was last set, in seconds since 1970 and nanoseconds.
pub fn modified_time(file: &std::fs::Metadata) -> [i64; 2] {
    let nanoseconds = match file.modified().unwrap_or(UNIX_EPOCH).duration_since(UNIX_EPOCH) {
        Ok(after) => after.as_nanos() as i128,
        Err(before) => -(before.duration().as_nanos() as i128),
    };
    [nanoseconds.div_euclid(1_000_000_000) as i64, nanoseconds.rem_euclid(1_000_000_000) as i64]
}

/// The path under which a file is stored, if a disk that ignores letter case opens it by this other one.
pub fn other_spelling(path: &Path) -> Option<PathBuf> {
    path.symlink_metadata().ok()?;
    let stored = path.iter().fold(PathBuf::new(), |folder, name| {
        let entries = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.file_name());
        let lower_case = name.to_string_lossy().to_lowercase();
        let alike = entries.filter(|entry| entry.to_string_lossy().to_lowercase() == lower_case);
        folder.join(alike.max_by_key(|entry| entry == name).as_deref().unwrap_or(name))
    });
    (stored != path).then_some(stored)
}
