//! How Windows reads a path. One file has many spellings here, and the gate must see through all of them.

use std::borrow::Cow;
use std::io;
use std::path::{Component, Path, PathBuf, Prefix};

const DEVICE_NAMES: [&str; 6] = ["con", "prn", "aux", "nul", "conin$", "conout$"];

/// Turns `\\?\C:\x` into `C:\x` and `\\?\UNC\host\share` into `\\host\share`. Few programs take the first forms, and
/// the standard library goes back to them where a path is too long.
fn without_verbatim_prefix(path: PathBuf) -> PathBuf {
    let text = path.to_string_lossy();
    match prefix(&path) {
        Some(Prefix::VerbatimDisk(_)) => text[r"\\?\".len()..].into(),
        Some(Prefix::VerbatimUNC(..)) => format!(r"\\{}", &text[r"\\?\UNC\".len()..]).into(),
        _ => path,
    }
}

fn prefix(path: &Path) -> Option<Prefix<'_>> {
    if let Some(Component::Prefix(prefix)) = path.components().next() { Some(prefix.kind()) } else { None }
}

#[allow(clippy::disallowed_methods, reason = "this is its replacement")]
pub fn canonicalize(path: &Path) -> io::Result<PathBuf> {
    path.canonicalize().map(without_verbatim_prefix)
}

/// Reads `/c/x` and `/tmp` as Git Bash does, since models mix its paths with those of Windows. Windows then removes
/// `..` without regard to links, and the dots and spaces at the end of a name.
pub fn absolute(path: &Path, cwd: &Path) -> PathBuf {
    let text = path.to_string_lossy();
    let top_and_rest = text.strip_prefix('/').map(|rest| rest.split_once('/').unwrap_or((rest, "")));
    let joined = match (top_and_rest, prefix(path)) {
        (Some((drive, rest)), _) if drive.len() == 1 && drive.starts_with(char::is_alphabetic) => {
            format!(r"{drive}:\{rest}").into()
        }
        (Some(("tmp", rest)), _) => std::env::temp_dir().join(rest),
        // `C:x` is relative to the working folder on that drive.
        (_, Some(drive @ Prefix::Disk(_))) if !path.has_root() && prefix(cwd) == Some(drive) => cwd.join(&text[2..]),
        _ => without_verbatim_prefix(cwd.join(path)),
    };
    std::path::absolute(&joined).unwrap_or(joined)
}

/// The part that exists gets its stored letter case, long names in place of short ones, and the true drive or share.
pub fn true_spelling(path: PathBuf) -> PathBuf {
    let spell = |existing: &Path| {
        let rest = path.strip_prefix(existing).ok()?;
        Some(canonicalize(existing).ok()?.components().chain(rest.components()).collect())
    };
    path.ancestors().find_map(spell).unwrap_or(path)
}

pub fn is_known_to_be_direct(_: &Path) -> bool {
    false
}

/// Windows logs in to the host of a share as soon as a path names it, which hands that host a hash of the password.
pub fn is_foreign(path: &Path, cwd: &Path) -> bool {
    let top = |path: &Path| path.components().next().map(|top| top.as_os_str().to_ascii_lowercase());
    !matches!(prefix(path), None | Some(Prefix::Disk(_) | Prefix::VerbatimDisk(_))) && top(path) != top(cwd)
}

pub fn why_no_file(path: &Path) -> Option<&'static str> {
    let mut names = path.components().filter(|part| matches!(part, Component::Normal(_)));
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let stem = name.split('.').next().unwrap_or_default().trim_end();
    let number = stem.strip_prefix("com").or(stem.strip_prefix("lpt"));
    let is_port = number.is_some_and(|it| it.chars().count() == 1 && it.starts_with(char::is_numeric));
    if is_port || DEVICE_NAMES.contains(&stem) || matches!(prefix(path), Some(Prefix::DeviceNS(_))) {
        Some("Windows reserves that name for a device")
    } else if names.any(|name| name.as_os_str().as_encoded_bytes().contains(&b':')) {
        Some("on Windows, a colon in a name leads to a hidden stream of another file")
    } else {
        None
    }
}

pub fn without_streams(path: PathBuf) -> PathBuf {
    let strip = |part: Component<'_>| match part {
        Component::Normal(name) => name.to_string_lossy().split(':').next().unwrap_or_default().into(),
        other => other.as_os_str().to_owned(),
    };
    path.components().map(strip).collect()
}

pub fn with_slashes(text: &str) -> Cow<'_, str> {
    text.replace('\\', "/").into()
}

pub fn path_from_bytes(bytes: &[u8]) -> PathBuf {
    String::from_utf8_lossy(bytes).into_owned().into()
}

pub fn link_target(stored: PathBuf) -> PathBuf {
    without_verbatim_prefix(stored)
}
