//! The Landlock rules of a command. Landlock can only grant, so a path is hidden by granting all that lies beside it.

use std::collections::HashSet;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};
use std::time::SystemTime;

use landlock::{ABI, AccessFs, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetError, Scope, path_beneath_rules};

use crate::system::fs::settled_change_time_of;
use crate::system::process::sandbox::profile::Profile;

/// One is for read-only commands, and one for the others.
const MAX_CACHED_RULESETS: usize = 2;
const DEVICES: [&str; 6] = ["/dev/zero", "/dev/full", "/dev/tty", "/dev/ptmx", "/dev/pts", "/dev/shm"];

/// It is 0 or less if the kernel has no Landlock.
pub fn version() -> libc::c_long {
    const ASK_FOR_VERSION: u32 = 1;
    static VERSION: LazyLock<libc::c_long> = LazyLock::new(|| {
        // SAFETY: with this flag the call reads no memory.
        unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0usize, 0usize, ASK_FOR_VERSION) }
    });
    *VERSION
}

/// Whether the kernel itself keeps a command's signals inside its sandbox.
pub fn has_scopes() -> bool {
    version() >= 6
}

/// A ruleset, with all that it was made from. Making one opens hundreds of files, so the last few are kept.
pub struct CachedRuleset {
    hidden: Vec<PathBuf>,
    /// The folders that were listed. A rule holds for an inode, so it is stale once one of them has changed.
    listed: Vec<(PathBuf, Option<(u64, SystemTime)>)>,
    /// The writable folders with their inodes.
    writable: Vec<(PathBuf, Option<u64>)>,
    ruleset: Arc<OwnedFd>,
}

pub fn ruleset(profile: &Profile, cache: &mut Vec<CachedRuleset>) -> io::Result<Arc<OwnedFd>> {
    let hidden: Vec<PathBuf> = profile.hidden.iter().filter(|path| !profile.is_writable(path)).cloned().collect();
    let inode = |root: &Path| Some(root.metadata().ok()?.ino());
    let writable: Vec<_> = profile.writable.iter().map(|root| (root.clone(), inode(root))).collect();

    let fits = |rules: &&CachedRuleset| {
        rules.hidden == hidden
            && rules.writable == writable
            && rules.listed.iter().all(|(folder, then)| then.is_some() && inode_and_change_time(folder) == *then)
    };
    if let Some(rules) = cache.iter().find(fits) {
        return Ok(rules.ruleset.clone());
    }

    let listed: HashSet<&Path> = hidden.iter().flat_map(|path| path.ancestors().skip(1)).collect();
    let listed = listed.into_iter().map(|folder| (folder.to_owned(), inode_and_change_time(folder))).collect();
    let ruleset = Arc::new(build_ruleset(profile, &hidden)?);
    cache.truncate(MAX_CACHED_RULESETS - 1);
    cache.insert(0, CachedRuleset { hidden, listed, writable, ruleset: ruleset.clone() });
    Ok(ruleset)
}

fn inode_and_change_time(folder: &Path) -> Option<(u64, SystemTime)> {
    let metadata = folder.metadata().ok()?;
    Some((metadata.ino(), settled_change_time_of(folder, &metadata)?))
}

fn build_ruleset(profile: &Profile, hidden: &[PathBuf]) -> io::Result<OwnedFd> {
    let mut readable = Vec::new();
    collect_all_except(&Vec::from_iter(hidden.iter().map(PathBuf::as_path)), Path::new("/"), &mut readable);
    let devices = DEVICES.iter().filter(|_| !profile.writable.is_empty()).chain(&["/dev/null"]).map(Path::new);
    let writable = profile.writable.iter().map(PathBuf::as_path).chain(devices);

    let handled = AccessFs::from_write(ABI::V3) | AccessFs::ReadFile | AccessFs::ResolveUnix;
    // Root could make a device file and reach a disk through it.
    let granted = handled & !(AccessFs::MakeBlock | AccessFs::MakeChar);
    let build = || -> Result<Option<OwnedFd>, RulesetError> {
        let ruleset = Ruleset::default().handle_access(handled)?.scope(Scope::Signal | Scope::AbstractUnixSocket)?;
        let ruleset = ruleset.create()?.add_rules(path_beneath_rules(readable, AccessFs::ReadFile))?;
        Ok(ruleset.add_rules(path_beneath_rules(writable, granted))?.into())
    };
    build().map_err(io::Error::other)?.ok_or(io::ErrorKind::Unsupported.into())
}

/// Adds the fewest paths that hold everything in `folder` except what is hidden. A link is judged where it leads.
fn collect_all_except(hidden: &[&Path], folder: &Path, paths: &mut Vec<PathBuf>) {
    let inside: Vec<&Path> = hidden.iter().copied().filter(|path| path.starts_with(folder)).collect();
    if inside.is_empty() {
        paths.push(folder.to_owned());
        return;
    }
    if inside.contains(&folder) {
        return;
    }

    let entries = folder.read_dir().into_iter().flatten().flatten();
    let mut below: Vec<PathBuf> = entries
        .filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink()))
        .map(|entry| entry.path())
        .collect();
    if below.is_empty() {
        // On a shared machine `/home` can be entered but not listed, so the hidden paths have to name its entries.
        let first_component = |path: &&Path| Some(folder.join(path.strip_prefix(folder).ok()?.iter().next()?));
        below.extend(inside.iter().filter_map(first_component));
        below.dedup();
    }
    for path in &below {
        collect_all_except(&inside, path, paths);
    }
}
