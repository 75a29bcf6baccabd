//! Finds the command that checks a project, and recognises it among the model's commands.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use serde::Deserialize;

use crate::config::Config;
use crate::system::fs::{RealPath, read_file};
use crate::system::platform;
use crate::system::text::{Decoder, Pattern, built_in};

static PROJECTS: LazyLock<Vec<ProjectKind>> = LazyLock::new(|| {
    #[derive(Default, Deserialize)]
    struct Table {
        projects: Vec<ProjectKind>,
    }
    let Table { projects } = built_in!("checks");
    projects
});

/// An entry of `config/checks.yaml`, which explains the fields.
#[derive(Deserialize)]
struct ProjectKind {
    files: Vec<String>,
    has: Option<Pattern>,
    #[serde(default)]
    lacks: Pattern,
    #[serde(default)]
    beside: Vec<String>,
    command: String,
    #[serde(default)]
    covers: Vec<String>,
    #[serde(default)]
    same_as: Pattern,
}

#[derive(Clone)]
pub struct ProjectCheck {
    pub command: String,
    pub folder: PathBuf,
    /// The Runner itself runs the command of `--until`.
    pub is_until: bool,
    /// The file that shows it, unless the user has named the command.
    pub source: Option<PathBuf>,
    kind: Option<&'static ProjectKind>,
}

/// Where to look for a check.
pub struct Search<'a> {
    pub config: &'a Config,
    pub until: Option<&'a str>,
    /// The innermost folder that holds the changed code.
    pub changed_folder: Option<&'a Path>,
    pub changed_extensions: &'a HashSet<String>,
    /// The texts that take the place of what is on the disk. `None` stands for no file.
    pub earlier_files: &'a HashMap<PathBuf, Option<String>>,
}

impl Search<'_> {
    pub fn find(&self) -> Option<ProjectCheck> {
        self.given().or_else(|| self.detect())
    }

    /// The check that the user has named.
    pub fn given(&self) -> Option<ProjectCheck> {
        let config = self.config;
        let settings = &config.settings.check;
        let given = |command: &str, folder: &Path, is_until| ProjectCheck {
            command: command.trim().to_owned(),
            folder: folder.to_owned(),
            is_until,
            source: None,
            kind: None,
        };
        match (settings.command.as_deref().filter(|command| settings.enabled && !command.trim().is_empty()), self.until)
        {
            (Some(command), _) => Some(given(command, &config.workspace, false)),
            (None, Some(command)) => Some(given(command, &config.cwd, true)),
            (None, None) => None,
        }
    }

    /// Looks from the working folder outwards, and then inwards to the changed code. A check whose folder does not hold
    /// that code would say nothing about it.
    fn detect(&self) -> Option<ProjectCheck> {
        let workspace = &self.config.workspace;
        let changed = self.changed_folder.unwrap_or(&self.config.cwd);
        let mut inwards: Vec<&Path> = up_to(workspace, changed).filter(|it| !self.config.cwd.starts_with(it)).collect();
        inwards.reverse();
        let folders = up_to(workspace, &self.config.cwd).chain(inwards);
        let checks: Vec<ProjectCheck> = folders.flat_map(|folder| self.detect_in(folder)).collect();

        let holds_changes = |check: &ProjectCheck| changed.starts_with(&check.folder);
        let covers_changes = |check: &ProjectCheck| {
            let covers = check.kind.map_or(&[][..], |kind| &kind.covers);
            covers.is_empty() || covers.iter().any(|extension| self.changed_extensions.contains(extension))
        };
        // Of equally good checks, `min_by_key` takes the first.
        checks.into_iter().min_by_key(|check| (!holds_changes(check), !covers_changes(check)))
    }

    pub fn detect_in(&self, folder: &Path) -> impl Iterator<Item = ProjectCheck> {
        PROJECTS.iter().filter(|_| self.config.settings.check.enabled).filter_map(move |kind| {
            let source = Some(self.source_of(kind, folder)?);
            let command = match kind.command.strip_prefix("{pytest}") {
                Some(arguments) => format!("{}{arguments}", pytest(folder, &self.config.workspace)?),
                None => kind.command.clone(),
            };
            which::which_in(command.split(' ').next()?, std::env::var_os("PATH"), folder).ok()?;
            Some(ProjectCheck { command, folder: folder.to_owned(), is_until: false, source, kind: Some(kind) })
        })
    }

    /// The file by which the folder is a project of this kind.
    fn source_of(&self, kind: &ProjectKind, folder: &Path) -> Option<PathBuf> {
        let has_text = |file: &PathBuf| {
            let Some(has) = &kind.has else { return true };
            let on_disk = || Decoder::default().decode(&read_file(file, 4).unwrap_or_default());
            let text = self.earlier_files.get(file).cloned().flatten().unwrap_or_else(on_disk);
            has.is_match(&text) && !kind.lacks.is_match(&text)
        };
        let is_beside = |name: &String| up_to(&self.config.workspace, folder).any(|folder| folder.join(name).exists());
        let source = kind.files.iter().filter_map(|name| self.first_file(folder, name)).find(has_text)?;
        (kind.beside.is_empty() || kind.beside.iter().any(is_beside)).then_some(source)
    }

    fn first_file(&self, folder: &Path, name: &str) -> Option<PathBuf> {
        let exists = |file: &PathBuf| self.earlier_files.get(file).map_or_else(|| file.is_file(), Option::is_some);
        matching_paths(folder, name).into_iter().filter(exists).min()
    }
}

impl ProjectCheck {
    pub fn is_same_as(&self, other: &Self) -> bool {
        self.command == other.command && self.folder == other.folder
    }

    /// Whether a shell line is this check, so that its exit code is the check's result. That of a pipe is not. Another
    /// spelling counts only if it has passed, since it may have failed for its own reasons, such as another Python.
    pub fn is_run_by(&self, line: &str, cwd: &Path, has_passed: bool) -> bool {
        if line.trim() == self.command && cwd == self.folder {
            return true;
        }
        let (cwd, line) = without_cd(line, cwd);
        let line = line.strip_suffix("2>&1").unwrap_or(line).trim();
        let is_other_spelling = || self.kind.is_some_and(|kind| kind.same_as.strip(line) == Some(""));
        cwd == self.folder && (line == self.command || (has_passed && is_other_spelling()))
    }
}

/// Splits `cd FOLDER && REST` into that folder and the rest. Any other line is returned as it is.
pub fn without_cd<'l>(line: &'l str, cwd: &Path) -> (PathBuf, &'l str) {
    let line = line.trim();
    if let Some((folder, rest)) = line.strip_prefix("cd ").and_then(|rest| rest.split_once("&&"))
        && let Some([folder]) = shlex::split(folder).as_deref()
        && let Ok(folder) = cwd.join(folder).real_path()
    {
        return (folder, rest.trim());
    }
    (cwd.to_owned(), line)
}

/// Whether a file of this name may decide which check a folder has.
pub fn may_show_a_check(path: &Path) -> bool {
    PROJECTS.iter().flat_map(|kind| &kind.files).any(|name| path.ends_with(name))
}

/// The paths under `folder` that a pattern may stand for. It runs before the first request, and `glob::glob` would look
/// at every folder from the top of the disk for each pattern.
fn matching_paths(folder: &Path, pattern: &str) -> Vec<PathBuf> {
    let mut paths = vec![folder.to_owned()];
    for segment in pattern.split('/') {
        paths = match glob::Pattern::new(segment) {
            Ok(wanted) if segment.contains('*') => {
                let entries = paths.iter().flat_map(|folder| folder.read_dir().into_iter().flatten().flatten());
                entries
                    .filter(|entry| wanted.matches(&entry.file_name().to_string_lossy()))
                    .map(|entry| entry.path())
                    .collect()
            }
            _ => paths.iter().map(|folder| folder.join(segment)).collect(),
        };
    }
    paths
}

fn up_to<'a>(workspace: &'a Path, folder: &'a Path) -> impl Iterator<Item = &'a Path> {
    folder.ancestors().take_while(move |folder| folder.starts_with(workspace))
}

/// `python -m pytest` is preferred, because it lets the tests import the modules of the working folder.
fn pytest(folder: &Path, workspace: &Path) -> Option<String> {
    for (depth, above) in up_to(workspace, folder).enumerate() {
        let (programs, pytest) = if platform::IS_WINDOWS { ("Scripts", "pytest.exe") } else { ("bin", "pytest") };
        if let Some(name) = [".venv", "venv"].into_iter().find(|it| above.join(it).join(programs).join(pytest).exists())
        {
            let python = format!("{}{name}/{programs}/python", "../".repeat(depth));
            let is_bash = platform::dialect() == platform::Dialect::Bash;
            return Some(format!("{} -m pytest", if is_bash { python } else { python.replace('/', "\\") }));
        }
    }
    let pytest = which::which("pytest").ok()?;
    let has_same_python = which::which("python3").is_ok_and(|python| python.parent() == pytest.parent());
    Some(if has_same_python { "python3 -m pytest" } else { "pytest" }.to_owned())
}
