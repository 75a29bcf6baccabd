//! Finds the command that checks a project, and recognises it among the model's commands.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use serde::Deserialize;

use crate::config::Config;
use crate::system::fs::read_file;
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
    same_as: Pattern,
}

#[derive(Clone)]
pub struct ProjectCheck {
    pub command: String,
    pub folder: PathBuf,
    /// The Runner itself runs the command of `--until`.
    pub is_until: bool,
    same_as: Option<&'static Pattern>,
}

impl ProjectCheck {
    /// `changed` is the folder that holds the changes. Its check applies if the working folder has none.
    pub fn find(config: &Config, until: Option<&str>, changed: Option<&Path>) -> Option<Self> {
        let settings = &config.settings.check;
        let given = |command: &str, folder: &Path, is_until| Self {
            command: command.trim().to_owned(),
            folder: folder.to_owned(),
            is_until,
            same_as: None,
        };
        match (settings.command.as_deref().filter(|command| settings.enabled && !command.trim().is_empty()), until) {
            (Some(command), _) => Some(given(command, &config.workspace, false)),
            (None, Some(command)) => Some(given(command, &config.cwd, true)),
            (None, None) if settings.enabled => {
                let folders = config.cwd.ancestors().chain(changed.into_iter().flat_map(Path::ancestors));
                let mut folders = folders.filter(|folder| folder.starts_with(&config.workspace));
                folders.find_map(|folder| Self::detect(folder, &config.workspace))
            }
            (None, None) => None,
        }
    }

    fn detect(folder: &Path, workspace: &Path) -> Option<Self> {
        PROJECTS.iter().filter(|kind| kind.fits(folder, workspace)).find_map(|kind| {
            let command = match kind.command.strip_prefix("{pytest}") {
                Some(arguments) => format!("{}{arguments}", pytest(folder, workspace)?),
                None => kind.command.clone(),
            };
            which::which_in(command.split(' ').next()?, std::env::var_os("PATH"), folder).ok()?;
            Some(Self { command, folder: folder.to_owned(), is_until: false, same_as: Some(&kind.same_as) })
        })
    }

    /// Whether a shell line is this check, so that its exit code is the check's result. That of a pipe is not. Another
    /// spelling counts only if it has passed, since it may have failed for its own reasons, such as another Python.
    pub fn is_run_by(&self, line: &str, cwd: &Path, has_passed: bool) -> bool {
        let line = line.trim();
        if line == self.command && cwd == self.folder {
            return true;
        }
        let line = line.strip_suffix("2>&1").unwrap_or(line);
        let (cwd, line) = match line.strip_prefix("cd ").and_then(|rest| rest.split_once("&&")) {
            Some((folder, line)) => match shlex::split(folder).as_deref() {
                Some([folder]) => (cwd.join(folder).canonicalize().unwrap_or_default(), line),
                _ => return false,
            },
            None => (cwd.to_owned(), line),
        };
        let line = line.trim();
        let is_other_spelling = || self.same_as.is_some_and(|same| same.strip(line) == Some(""));
        cwd == self.folder && (line == self.command || (has_passed && is_other_spelling()))
    }
}

impl ProjectKind {
    fn fits(&self, folder: &Path, workspace: &Path) -> bool {
        let has_text = |file: &PathBuf| {
            let Some(has) = &self.has else { return true };
            let text = Decoder::default().decode(&read_file(file, 4).unwrap_or_default());
            has.is_match(&text) && !self.lacks.is_match(&text)
        };
        let is_beside = |name: &String| up_to(workspace, folder).any(|folder| folder.join(name).exists());
        self.files.iter().filter_map(|name| first_file(folder, name)).any(|file| has_text(&file))
            && (self.beside.is_empty() || self.beside.iter().any(is_beside))
    }
}

fn up_to<'a>(workspace: &'a Path, folder: &'a Path) -> impl Iterator<Item = &'a Path> {
    folder.ancestors().take_while(move |folder| folder.starts_with(workspace))
}

fn first_file(folder: &Path, name: &str) -> Option<PathBuf> {
    if !name.contains('*') {
        return Some(folder.join(name)).filter(|file| file.is_file());
    }
    glob::glob(&format!("{}/{name}", glob::Pattern::escape(folder.to_str()?))).ok()?.flatten().next()
}

/// `python -m pytest` is preferred, because it lets the tests import the modules of the working folder.
fn pytest(folder: &Path, workspace: &Path) -> Option<String> {
    for (depth, above) in up_to(workspace, folder).enumerate() {
        if let Some(name) = [".venv", "venv"].into_iter().find(|name| above.join(name).join("bin/pytest").exists()) {
            return Some(format!("{}{name}/bin/python -m pytest", "../".repeat(depth)));
        }
    }
    let pytest = which::which("pytest").ok()?;
    let has_same_python = which::which("python3").is_ok_and(|python| python.parent() == pytest.parent());
    Some(if has_same_python { "python3 -m pytest" } else { "pytest" }.to_owned())
}
