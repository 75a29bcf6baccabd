//! Installs skills from a folder or a git repository, and records where they came from.

use std::path::{Path, PathBuf};

use anyhow::Context;
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

pub use super::files::{copy, set_aside};
use super::skill::{FILE, Place, Skill, Source, is_name};
use crate::system::fs::RealPath;
use crate::system::process::Git;
use crate::system::text::Decoder;

const ORIGIN_FILE: &str = ".origin.json";
const FORMAT_VERSION: u32 = 1;
const MAX_DEPTH: usize = 4;

#[derive(Serialize, Deserialize)]
pub struct Origin {
    version: u32,
    pub source: String,
    pub commit: Option<String>,
}

impl Origin {
    pub fn of(skill: &Skill) -> Option<Self> {
        Self::in_folder(skill.folder()?)
    }

    pub fn in_folder(folder: &Path) -> Option<Self> {
        let bytes = crate::config::read_bytes(&folder.join(ORIGIN_FILE)).ok()??;
        crate::system::text::versioned(&bytes, "version", FORMAT_VERSION).ok()
    }
}

/// A folder to install from, which may be a temporary clone.
pub struct Download {
    pub root: PathBuf,
    pub origin: Origin,
    _clone: Option<TempDir>,
}

impl Download {
    /// `source` is a folder, or a git address with an optional `#branch`, `#tag` or `#commit`.
    pub fn fetch(source: &str) -> anyhow::Result<Self> {
        let (url, revision) = source.rsplit_once('#').unwrap_or((source, "HEAD"));
        if !Path::new(source).is_dir() && (url.contains("://") || url.contains('@') || url.ends_with(".git")) {
            return Self::clone_git(url, revision);
        }
        let root =
            Path::new(source).real_path().with_context(|| format!("{source} is neither a folder nor a git address"))?;
        let origin = Origin { version: FORMAT_VERSION, source: root.display().to_string(), commit: None };
        Ok(Self { root, origin, _clone: None })
    }

    pub fn clone_git(url: &str, revision: &str) -> anyhow::Result<Self> {
        let scratch = tempfile::tempdir()?;
        let root = scratch.path().join(repository_name(url).unwrap_or("skill"));
        let commit = shallow_clone(url, revision, &root)?;
        let origin = Origin { version: FORMAT_VERSION, source: without_credentials(url), commit: Some(commit) };
        Ok(Self { root, origin, _clone: Some(scratch) })
    }
}

/// Skills that have been fetched, and are not installed yet.
pub struct SkillPackage {
    pub skills: Vec<Skill>,
    pub faults: Vec<String>,
    pub download: Download,
}

impl SkillPackage {
    pub fn fetch(source: &str, decoder: Decoder) -> anyhow::Result<Self> {
        let download = Download::fetch(source)?;
        let (skills, faults) = Self::skills_in(&download.root, decoder);
        Ok(Self { skills, faults, download })
    }

    /// Finds the skills under `root`, and the faults of those that cannot be read. A skill inside another skill's folder
    /// is only one of that skill's files.
    pub fn skills_in(root: &Path, decoder: Decoder) -> (Vec<Skill>, Vec<String>) {
        let mut skills: Vec<Skill> = Vec::new();
        let mut faults = Vec::new();
        let walk = ignore::WalkBuilder::new(root)
            .standard_filters(false)
            .max_depth(Some(MAX_DEPTH))
            .sort_by_file_name(Ord::cmp)
            .build();
        for entry in walk.flatten().filter(|entry| entry.file_type().is_some_and(|kind| kind.is_dir())) {
            let is_nested = skills.iter().filter_map(Skill::folder).any(|outer| entry.path().starts_with(outer));
            if is_nested {
                continue;
            }
            match Skill::read(&Place::Folder(entry.into_path()), Source::Home, decoder) {
                Some(Ok(skill)) if skills.iter().all(|other| other.name != skill.name) => skills.push(skill),
                Some(Err(fault)) => faults.push(fault),
                _ => {}
            }
        }
        (skills, faults)
    }

    pub fn install(&self, skill: &Skill, root: &Path) -> anyhow::Result<PathBuf> {
        let from = skill.folder().context("it is built in")?;
        place_in(root, &skill.name, &self.download.origin, |fresh| {
            copy(from, fresh)?;
            crate::system::fs::find_named(fresh, &[FILE])
                .context("its SKILL.md is a link, and links are not copied")?;
            Ok(())
        })
    }
}

/// Makes the folder `name` in `root`. It is filled under another name and then renamed, so a failure installs nothing.
pub fn place_in(
    root: &Path,
    name: &str,
    origin: &Origin,
    fill: impl FnOnce(&Path) -> anyhow::Result<()>,
) -> anyhow::Result<PathBuf> {
    let to = root.join(name);
    crate::system::fs::create_private_dir(root)?;
    let staging = tempfile::Builder::new().prefix(".new-").tempdir_in(root)?;
    let fresh = staging.path().join("fresh");
    fill(&fresh)?;
    crate::system::fs::replace_private(&fresh.join(ORIGIN_FILE), &serde_json::to_vec(origin)?)?;

    if to.symlink_metadata().is_ok() {
        set_aside(&to)?;
    }
    std::fs::rename(fresh, &to)?;
    Ok(to)
}

/// The last part of a git address, if that can be a skill's name.
fn repository_name(url: &str) -> Option<&str> {
    let name = url.trim_end_matches('/').trim_end_matches(".git").rsplit(['/', ':']).next()?;
    is_name(name).then_some(name)
}

/// Checks out one revision in a new folder, and returns its commit.
fn shallow_clone(url: &str, revision: &str, folder: &Path) -> anyhow::Result<String> {
    std::fs::create_dir(folder)?;
    git(folder, &["init", "--quiet"])?;
    git(folder, &["fetch", "--quiet", "--depth=1", "--", url, revision])?;
    git(folder, &["checkout", "--quiet", "FETCH_HEAD"])?;
    git(folder, &["rev-parse", "HEAD"])
}

/// An address may carry a password, and over HTTP its user name may be a token.
fn without_credentials(address: &str) -> String {
    let Ok(mut url) = url::Url::parse(address) else { return address.to_owned() };
    let _ = url.set_password(None);
    if url.scheme().starts_with("http") {
        let _ = url.set_username("");
    }
    url.into()
}

fn git(folder: &Path, arguments: &[&str]) -> anyhow::Result<String> {
    Git::new(folder).run(arguments).with_context(|| format!("git {} failed", arguments[0]))
}

/// Sets a skill and its history aside, and returns where its files are now.
pub fn remove(skill: &Skill, home: &Path) -> anyhow::Result<PathBuf> {
    let Some(folder) = skill.folder().filter(|_| skill.source != Source::BuiltIn) else {
        let why = format!("{} is built in. A skill of your own with that name takes its place.", skill.name);
        return Err(super::selection::refusal(why));
    };
    // A linked skill keeps its history, because that belongs to the link's target, which is not removed.
    let versions = super::Versions::of(skill, home).filter(|_| !folder.is_symlink());
    let kept = set_aside(folder)?;
    if let Some(versions) = versions {
        versions.set_aside()?;
    }
    Ok(kept)
}
