//! Gives a copy of the workspace the packages that are installed in the original.
//!
//! A link to the whole folder would not do: an editable install, or a package of a monorepo, points back into the
//! workspace, so the tests would run the original's code. Links to single packages would not do either, because an
//! installer deletes files through them. The copy therefore gets real folders, in which whatever points into the
//! workspace points into the copy.

use std::io;
use std::path::Path;

use tokio_util::sync::CancellationToken;

use crate::system::fs::read_file;
use crate::system::platform;

/// Node's packages are copied up to this total, and linked beyond it.
const MAX_COPIED_MIB: u64 = 1024;
/// Linux cuts a longer first line of a script.
const MAX_SHEBANG_BYTES: usize = 127;

/// Whether it is a Python virtual environment or a `node_modules`.
pub fn is_dependency_folder(folder: &Path) -> bool {
    folder.ends_with("node_modules") || folder.join("pyvenv.cfg").is_file()
}

/// Whether a file in `site-packages` may name the source folder of an editable install.
pub fn is_editable_install(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    name.ends_with(".pth")
        || name.ends_with(".egg-link")
        || (name.ends_with(".py") && (name.starts_with("__editable__") || name.starts_with("_editable_impl_")))
}

/// Copies the dependency folders of the workspace `from` into its copy `to`.
pub struct PackageCopy<'a> {
    pub from: &'a Path,
    pub to: &'a Path,
    pub may_hard_link: bool,
    pub cancel: &'a CancellationToken,
    pub copied_bytes: u64,
}

impl PackageCopy<'_> {
    pub fn run(&mut self, folder: &Path) -> io::Result<()> {
        let counterpart =
            |path: &Path| path.strip_prefix(self.from).map_or(path.to_owned(), |inside| self.to.join(inside));
        // Node follows a link before it looks for a package's own imports, and would then find those of the workspace.
        let needs_real_files = folder.ends_with("node_modules");
        let mut folders = vec![folder.to_owned()];
        while let Some(current) = folders.pop().filter(|_| !self.cancel.is_cancelled()) {
            std::fs::create_dir_all(counterpart(&current))?;
            for entry in current.read_dir().into_iter().flatten().flatten() {
                let path = entry.path();
                let copy = counterpart(&path);
                let metadata = entry.metadata()?;
                if current == folder && is_left_out(&path) {
                    continue;
                } else if metadata.is_symlink() {
                    let target = path.read_link()?;
                    platform::symlink(counterpart(&target), copy)?;
                } else if metadata.is_dir() {
                    folders.push(path);
                } else if let Some(text) = relocated(&path, self.from, self.to) {
                    std::fs::write(&copy, text)?;
                    std::fs::set_permissions(&copy, metadata.permissions())?;
                } else if !needs_real_files || !metadata.is_file() || self.copied_bytes > MAX_COPIED_MIB << 20 {
                    // Windows lets few users link to a file.
                    platform::symlink(&path, &copy).or_else(|_| copy_file(&path, &copy))?;
                } else if !(self.may_hard_link && std::fs::hard_link(&path, &copy).is_ok()) {
                    // A worktree gets no hard links, because an agent could change the workspace's files through them.
                    self.copied_bytes += metadata.len();
                    copy_file(&path, &copy)?;
                }
            }
        }
        // A project that does not ignore this folder must not have the copy committed.
        let rules = counterpart(folder).join(".gitignore");
        std::fs::create_dir_all(counterpart(folder)).and_then(|()| std::fs::write(rules, "*\n"))
    }
}

/// Tools write to these caches, so the copy makes its own.
fn is_left_out(path: &Path) -> bool {
    [".gitignore", ".cache", ".vite", ".vite-temp", ".vitest"].iter().any(|name| path.ends_with(name))
}

/// The text with the path `to` wherever it has the whole path `from`, so that `/work/app` leaves `/work/app-tools` alone.
pub fn with_moved_path(text: &str, from: &Path, to: &Path) -> String {
    let (from, to) = (from.to_string_lossy(), to.to_string_lossy());
    let is_in_name = |character: char| character.is_alphanumeric() || "._-".contains(character);
    let mut moved = String::new();
    let mut position = 0;
    for (start, _) in text.match_indices(&*from) {
        let end = start + from.len();
        if !text[..start].ends_with(is_in_name) && !text[end..].starts_with(is_in_name) {
            moved.extend([&text[position..start], &*to]);
            position = end;
        }
    }
    moved + &text[position..]
}

/// The text of a script or an editable install with the copy's path in place of the workspace's, if it has that path.
fn relocated(file: &Path, from: &Path, to: &Path) -> Option<String> {
    let is_script = file.parent().is_some_and(|folder| folder.ends_with("bin") || folder.ends_with(".bin"));
    if !is_script && !is_editable_install(file) && !file.ends_with("pyvenv.cfg") && !file.ends_with("direct_url.json") {
        return None;
    }
    let original = String::from_utf8(read_file(file, 1).ok()?).ok()?;
    let text = Some(with_moved_path(&original, from, to)).filter(|text| *text != original)?;
    let to = to.to_str()?;

    let Some((first_line, rest)) = text.split_once('\n') else { return Some(text) };
    match first_line.strip_prefix("#!").filter(|program| program.starts_with(to)) {
        // These three lines are a shell script that starts Python, and Python reads them as a string.
        Some(program) if to.contains(' ') || first_line.len() > MAX_SHEBANG_BYTES => {
            Some(format!("#!/bin/sh\n'''exec' {} \"$0\" \"$@\"\n' '''\n{rest}", shlex::try_quote(program).ok()?))
        }
        _ => Some(text),
    }
}

/// Keeps the time of the last change, by which build tools decide what is out of date.
pub fn copy_file(from: &Path, to: &Path) -> io::Result<()> {
    std::fs::copy(from, to)?;
    platform::set_modified(to, from.metadata()?.modified()?)
}
