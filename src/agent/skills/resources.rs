//! The files of a skill other than its `SKILL.md`, such as scripts and templates, which are part of each version.

use std::collections::BTreeMap;
use std::path::Path;

use crate::system::fs::{create_private_dir, read_file};
use crate::system::platform;
use crate::system::text::sha256;

const MAX_FILES: usize = 500;
const MAX_MIB: u64 = 20;
/// Running a skill's scripts fills these, and that is no edit of the skill.
const GENERATED: [&str; 3] = ["__pycache__", "node_modules", "venv"];

/// The digest of each file, by its path in the skill's folder.
#[derive(Default)]
pub struct Resources(BTreeMap<String, String>);

impl Resources {
    /// `None` if they are too many or too large to keep a copy for each version. Hidden files, links and what a
    /// `.gitignore` in the folder names are left out.
    pub fn of(folder: &Path) -> Option<Self> {
        let mut walk = ignore::WalkBuilder::new(folder);
        walk.parents(false).git_global(false).require_git(false);
        walk.filter_entry(|entry| !GENERATED.iter().any(|name| entry.file_name() == *name));
        let (mut files, mut bytes_left) = (BTreeMap::new(), (MAX_MIB << 20) as usize);
        for entry in walk.build().flatten().filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file())) {
            let name = entry.path().strip_prefix(folder).ok()?.to_str()?;
            if !name.eq_ignore_ascii_case("SKILL.md") {
                let bytes = read_file(entry.path(), MAX_MIB).ok()?;
                bytes_left = bytes_left.checked_sub(bytes.len()).filter(|_| files.len() < MAX_FILES)?;
                files.insert(name.to_owned(), sha256(bytes));
            }
        }
        Some(Self(files))
    }

    pub fn digest(&self) -> String {
        sha256(self.0.iter().map(|(name, digest)| format!("{name}\0{digest}\0")).collect::<String>())
    }

    /// Copies the wanted files into a new folder, which appears whole or not at all. An existing folder is kept.
    pub fn copy(&self, from: &Path, to: &Path, is_wanted: impl Fn(&Path) -> bool) -> std::io::Result<()> {
        let Some(parent) = to.parent().filter(|_| !to.exists()) else { return Ok(()) };
        create_private_dir(parent)?;
        let copy = tempfile::tempdir_in(parent)?;
        for name in self.0.keys().map(Path::new).filter(|name| is_wanted(name)) {
            let target = copy.path().join(name);
            create_private_dir(target.parent().unwrap_or(copy.path()))?;
            std::fs::copy(from.join(name), target)?;
        }
        std::fs::rename(copy.path(), to).or_else(|error| if to.exists() { Ok(()) } else { Err(error) })
    }

    /// Whether it has all the files of `earlier`, unchanged.
    pub fn includes(&self, earlier: &Self) -> bool {
        earlier.0.iter().all(|(name, digest)| self.0.get(name) == Some(digest))
    }

    /// Links a copy to the hidden and generated files at the top of the skill's own folder, which its scripts may need.
    pub fn link_unversioned(own: &Path, copy: &Path, is_wanted: impl Fn(&Path) -> bool) -> std::io::Result<()> {
        for name in std::fs::read_dir(own)?.flatten().map(|entry| entry.file_name()) {
            let is_unversioned = name.as_encoded_bytes().starts_with(b".") || GENERATED.iter().any(|it| name == *it);
            if is_unversioned && name != ".git" && is_wanted(name.as_ref()) && !copy.join(&name).is_symlink() {
                platform::symlink(own.join(&name), copy.join(&name))?;
            }
        }
        Ok(())
    }

    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.0.keys()
    }

    /// A line for each file that differs from that of an earlier version.
    pub fn changes_since(&self, earlier: &Self) -> String {
        let removed =
            earlier.0.keys().filter(|name| !self.0.contains_key(*name)).map(|name| format!("removed {name}\n"));
        let written = self.0.iter().filter_map(|(name, digest)| match earlier.0.get(name) {
            None => Some(format!("added {name}\n")),
            Some(old) => (old != digest).then(|| format!("changed {name}\n")),
        });
        written.chain(removed).collect()
    }
}
