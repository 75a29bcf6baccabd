//! What checking an agent's work takes: its settings, its checkpoints and its shell.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::changes::ChangeSet;
use super::project_check::{ProjectCheck, Search, may_show_a_check};
use crate::agent::checkpoints::{Recorder, State};
use crate::agent::tools::{Commands, ShellCheck};
use crate::agent::worktree::{Scratch, variables, with_moved_path};
use crate::config::Config;
use crate::kernel::{CheckPurpose, SecretFilter, SessionId};
use crate::system::fs::blocking;

#[derive(Clone)]
pub struct ProofEnvironment {
    pub config: Arc<Config>,
    pub recorder: Arc<Recorder>,
    pub commands: Arc<Commands>,
    pub session_id: SessionId,
    /// Gives the filter for secret files. Making one reads the saved rules, which most runs never need.
    pub secret_filter: Arc<dyn Fn() -> SecretFilter + Send + Sync>,
    /// The command of `--until`.
    pub until: Option<String>,
}

impl ProofEnvironment {
    /// The check as the model would have to type it in the working folder.
    pub fn check_command(&self) -> Option<String> {
        let check = self.find_check(&ChangeSet::default())?;
        let steps_up = self.config.cwd.strip_prefix(&check.folder).ok()?.components().count();
        Some(if steps_up == 0 { check.command } else { format!("cd {} && {}", "../".repeat(steps_up), check.command) })
    }

    pub(super) fn find_check(&self, changes: &ChangeSet) -> Option<ProjectCheck> {
        self.search_for(changes.common_folder().as_deref(), &changes.extensions(), &HashMap::new()).find()
    }

    /// The check that would have been found before these changes. This call blocks.
    pub(super) fn find_earlier_check(&self, changes: &ChangeSet) -> Option<ProjectCheck> {
        let workspace = &self.config.workspace;
        let mut earlier: HashMap<PathBuf, Option<String>> = HashMap::new();
        for file in changes.texts(self.recorder.store(), self.config.settings.text.decoder, may_show_a_check) {
            earlier.insert(workspace.join(file.path), Some(file.before.unwrap_or_default()));
        }
        let created = changes.files().filter(|(_, change)| change.before == State::Absent);
        earlier.extend(created.map(|(path, _)| (path.to_owned(), None)));
        self.search_for(changes.common_folder().as_deref(), &changes.extensions(), &earlier).find()
    }

    /// Every check that a command in this folder could be.
    pub(super) fn checks_in(&self, folder: &Path) -> Vec<ProjectCheck> {
        let (extensions, earlier_files) = (HashSet::new(), HashMap::new());
        let search = self.search_for(Some(folder), &extensions, &earlier_files);
        search.given().map_or_else(|| search.detect_in(folder).collect(), |given| vec![given])
    }

    fn search_for<'a>(
        &'a self,
        changed_folder: Option<&'a Path>,
        changed_extensions: &'a HashSet<String>,
        earlier_files: &'a HashMap<PathBuf, Option<String>>,
    ) -> Search<'a> {
        Search { config: &self.config, until: self.until.as_deref(), changed_folder, changed_extensions, earlier_files }
    }

    pub(super) fn shell_check(&self, command: &str, folder: &Path) -> ShellCheck {
        ShellCheck::new(self.commands.clone(), command.to_owned(), folder.to_owned(), CheckPurpose::Check)
            .with_timeout(self.config.settings.check.timeout_seconds)
    }

    /// Copies the workspace, and gives these of its paths these states in the copy.
    pub(super) async fn scratch(
        &self,
        states: Vec<(PathBuf, State)>,
        cancel: CancellationToken,
    ) -> Result<Scratch, String> {
        let this = self.clone();
        blocking(move || {
            let create = || {
                let scratch = Scratch::create(&this.config, &(this.secret_filter)(), &cancel)?;
                scratch.restore(states.iter().map(|(path, state)| (path.as_path(), state)), this.recorder.store())?;
                anyhow::Ok(scratch)
            };
            create().map_err(|why| format!("{why:#}"))
        })
        .await
    }

    /// The same command in the copy. `remark` tells the user what the copy holds.
    pub(super) fn in_scratch(&self, scratch: &Scratch, command: &str, folder: &Path, remark: String) -> ShellCheck {
        let mut variables = variables(self.config.project.workspace(), &scratch.root);
        // Python takes a compiled file for current if its source has the same size and was written in the same second.
        variables.push(("PYTHONDONTWRITEBYTECODE".to_owned(), "1".to_owned()));
        let cwd = scratch.counterpart(folder).unwrap_or(scratch.root.clone());
        let command = with_moved_path(command, &self.config.workspace, &scratch.root);
        self.shell_check(&command, folder).in_copy(cwd, variables, remark)
    }
}
