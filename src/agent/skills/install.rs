//! Brings skills in from a folder or a git repository, and remembers where from.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use super::skill::{FILE, is_name};
use super::{Place, Skill, Source};
use crate::system::process::Git;
use crate::system::text::Decoder;

const ORIGIN_FILE: &str = ".origin.json";
const FORMAT_VERSION: u32 = 1;
const MAX_FILES: usize = 2000;
const MAX_BYTES: u64 = 100 << 20;
const MAX_DEPTH: usize = 4;

#[derive(Serialize, Deserialize)]
pub struct Origin {
    version: u32,
    pub source: String,
    pub commit: Option<String>,
}

impl Origin {
    pub fn of(skill: &Skill) -> Option<Self> {
        let bytes = crate::config::read_bytes(&skill.folder()?.join(ORIGIN_FILE)).ok()??;
        crate::system::text::versioned(&bytes, "version", FORMAT_VERSION).ok()
    }
}

/// Skills that have been fetched, and are not installed yet.
pub struct SkillPackage {
    pub skills: Vec<Skill>,
    pub faults: Vec<String>,
    pub origin: Origin,
    _clone: Option<TempDir>,
}

impl SkillPackage {
    /// `source` is a folder, or a git address with an optional `#branch`, `#tag` or `#commit`.
    pub fn fetch(source: &str, decoder: Decoder) -> anyhow::Result<Self> {
        let (url, revision) = source.rsplit_once('#').unwrap_or((source, "HEAD"));
        let is_remote =
            !Path::new(source).is_dir() && (url.contains("://") || url.contains('@') || url.ends_with(".git"));
        let (root, commit, clone) = if is_remote {
            let scratch = tempfile::tempdir()?;
            let name = url
                .trim_end_matches('/')
                .trim_end_matches(".git")
                .rsplit(['/', ':'])
                .next()
                .filter(|name| is_name(name));
            let root = scratch.path().join(name.unwrap_or("skill"));
            std::fs::create_dir(&root)?;
            git(&root, &["init", "--quiet"])?;
            git(&root, &["fetch", "--quiet", "--depth=1", "--", url, revision])?;
            git(&root, &["checkout", "--quiet", "FETCH_HEAD"])?;
            (root.clone(), Some(git(&root, &["rev-parse", "HEAD"])?), Some(scratch))
        } else {
            (
                Path::new(source)
                    .canonicalize()
                    .with_context(|| format!("{source} is neither a folder nor a git address"))?,
                None,
                None,
            )
        };
        let (mut skills, mut faults) = (Vec::<Skill>::new(), Vec::new());
        let walk = ignore::WalkBuilder::new(&root)
            .standard_filters(false)
            .max_depth(Some(MAX_DEPTH))
            .sort_by_file_name(Ord::cmp)
            .build();
        for entry in walk.flatten().filter(|entry| entry.file_type().is_some_and(|kind| kind.is_dir())) {
            let is_nested = skills.iter().filter_map(Skill::folder).any(|outer| entry.path().starts_with(outer));
            match Skill::read(&Place::Folder(entry.into_path()), Source::Home, decoder).filter(|_| !is_nested) {
                Some(Ok(skill)) if skills.iter().all(|other| other.name != skill.name) => skills.push(skill),
                Some(Err(fault)) => faults.push(fault),
                _ => {}
            }
        }
        // An address may carry a password.
        let shown = url::Url::parse(url).map_or(url.to_owned(), |mut url| {
            let _ = (url.set_password(None), url.scheme().starts_with("http").then(|| url.set_username("")));
            url.into()
        });
        let source = if is_remote { shown } else { root.display().to_string() };
        Ok(Self { skills, faults, origin: Origin { version: FORMAT_VERSION, source, commit }, _clone: clone })
    }

    /// All or nothing.
    pub fn install(&self, skill: &Skill, root: &Path) -> anyhow::Result<PathBuf> {
        let (from, to) = (skill.folder().context("it is built in")?, root.join(&skill.name));
        crate::system::fs::create_private_dir(root)?;
        let draft = tempfile::Builder::new().prefix(".new-").tempdir_in(root)?;
        let fresh = draft.path().join("fresh");
        copy(from, &fresh)?;
        crate::system::fs::find_named(&fresh, &[FILE]).context("its SKILL.md is a link, and links are not copied")?;
        crate::system::fs::replace_private(&fresh.join(ORIGIN_FILE), &serde_json::to_vec(&self.origin)?)?;
        if to.symlink_metadata().is_ok() {
            set_aside(&to)?;
        }
        std::fs::rename(fresh, &to)?;
        Ok(to)
    }
}

/// Links are left out, since they could lead anywhere.
pub(super) fn copy(from: &Path, to: &Path) -> anyhow::Result<()> {
    let from = &from.canonicalize()?;
    let files: Vec<PathBuf> = files(from).filter(|file| !file.is_symlink()).take(MAX_FILES + 1).collect();
    let bytes: u64 = files.iter().flat_map(|file| file.metadata()).map(|file| file.len()).sum();
    if files.len() > MAX_FILES || bytes > MAX_BYTES {
        bail!(
            "it is over the limit of {MAX_FILES} files or 100 MiB for a copy. A link in a skills folder has no limit"
        );
    }
    for file in files {
        let copy = to.join(file.strip_prefix(from)?);
        copy.parent().map(crate::system::fs::create_private_dir).transpose()?;
        std::fs::copy(&file, copy).with_context(|| format!("cannot copy {}", file.display()))?;
    }
    Ok(())
}

/// It may be the only copy of someone's work, so it goes to a hidden folder beside the others.
pub fn set_aside(folder: &Path) -> anyhow::Result<PathBuf> {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    let kept = folder.with_file_name(format!(".removed-{name}-{:08x}", fastrand::u32(..)));
    std::fs::rename(folder, &kept).with_context(|| format!("cannot move {}", folder.display()))?;
    Ok(kept)
}

/// All but hidden ones.
pub(super) fn files(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let walk =
        ignore::WalkBuilder::new(folder).standard_filters(false).hidden(true).sort_by_file_name(Ord::cmp).build();
    walk.flatten().map(ignore::DirEntry::into_path).filter(|path| path.is_file())
}

fn git(folder: &Path, arguments: &[&str]) -> anyhow::Result<String> {
    Git::new(folder).run(arguments).with_context(|| format!("git {} failed", arguments[0]))
}
