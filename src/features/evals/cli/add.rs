//! `kongming eval add`.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Context;
use clap::Args;
use serde_json::json;

use crate::agent::Safeguards;
use crate::agent::sessions::Store;
use crate::config::flags::LocationFlags;
use crate::config::{Config, ConfigError, Overrides};
use crate::features::evals::{Batch, Draft, Harness, ModelSource, Task, Verdict};
use crate::kernel::{Activity, Approval, CheckStatus, Entry, History, Record, SessionId};
use crate::system::console;
use crate::system::text::is_binary;

#[derive(Args)]
pub struct Add {
    /// A session's id, the start of that, or its title; by default the last one in this project
    session: Option<String>,
    /// The suite that gets the task
    #[arg(long, value_name = "DIR", default_value = "evals/mine")]
    suite: PathBuf,
    /// The task's id; by default the session's
    #[arg(long)]
    id: Option<SessionId>,
    /// The task's category
    #[arg(long, default_value = "session")]
    category: String,
    /// It passes if this command does. By default the session's own check must pass, and a judge compares the answers
    #[arg(long, group = "verdict")]
    command: Option<String>,
    /// It passes if the answer is exactly this
    #[arg(long, value_name = "TEXT", group = "verdict")]
    expected: Option<String>,
    /// It passes if a judge finds that it meets this
    #[arg(long, value_name = "TEXT", group = "verdict")]
    rubric: Option<String>,
}

impl Add {
    pub async fn execute(self, place: &LocationFlags, as_json: bool) -> anyhow::Result<u8> {
        let here = place.load()?;
        let store = Store::new(&here.settings.session);
        let session = match &self.session {
            Some(name) => crate::conversation::commands::session::find(&store, name)?,
            None => {
                let last = store.list_personal(here.workspace.to_str(), 1)?.pop();
                last.ok_or(ConfigError(
                    "this project has no session yet. Name one from `kongming sessions list`.".to_owned(),
                ))?
                .session_id
            }
        };
        let exported = store.export(&session)?;
        let workspace = PathBuf::from(&exported.listing.workspace);
        // The secret filter and the checkpoints have to come from the session's own project.
        let workdir = Some(workspace.clone()).filter(|folder| folder.is_dir());
        let config = Config::load(&Overrides { workdir, ..place.overrides() })?;
        let safeguards = Safeguards::new(&config);
        let is_secret = safeguards.gate(&config).secret_filter(&session);
        let originals = safeguards.recorder.undo(is_secret.clone()).originals(&session)?;
        let original = |path: &Path| {
            let bytes = originals
                .get(path.to_str()?)
                .cloned()
                .unwrap_or_else(|| crate::system::fs::read_file(path, 10).ok())?;
            (!is_secret(path) && !is_binary(&bytes)).then(|| config.settings.text.decoder.decode(&bytes))
        };

        let id = self.id.as_ref().unwrap_or(&session).as_str();
        let verdict = [
            self.command.map(Verdict::Command),
            self.expected.map(Verdict::Expected),
            self.rubric.map(Verdict::Rubric),
        ];
        let history = History::new(&exported.entries);
        let write = |verdict, more_files: BTreeSet<String>| {
            let more_files = originals.keys().cloned().chain(more_files).collect();
            let (category, session_id, original) = (&*self.category, session.as_str(), &original);
            let draft = Draft {
                id,
                category,
                session_id,
                history: &history,
                workspace: &workspace,
                verdict,
                more_files,
                original,
            };
            draft.write().map(|(yaml, too_large)| (config.redactor().redact(yaml), too_large))
        };

        let named = verdict.into_iter().flatten().next();
        let check = passed_check(&exported.entries).filter(|_| named.is_none());
        let (mut yaml, too_large) = write(named.unwrap_or(Verdict::AsBefore), BTreeSet::new())?;
        if let Some(command) = check {
            let (checked, too_large) = write(
                Verdict::AsBeforeAndChecked(command.clone()),
                project_files(&workspace, &here.cwd.join(&self.suite)),
            )?;
            if too_large.is_empty() && passes_its_own_solution(&config, &checked).await? {
                yaml = checked;
            } else {
                console::warn(&format!(
                    "only a judge scores this task: `{command}` does not pass on a copy of the project's text files of up to 512 KiB. Give the task a setup, or use --command."
                ));
            }
        }
        let file = self.suite.join(format!("tasks/{id}.yaml"));
        save(&here.cwd.join(&file), &yaml)?;
        for name in &too_large {
            console::warn(&format!("left out {name}: a task's files may total 512 KiB"));
        }
        let shown = file.display();
        if as_json {
            console::json(&json!({"id": id, "path": here.cwd.join(&file)}))?;
        } else {
            console::line(&format!(
                "Wrote {shown}. It holds your words and files, so read it before you share it.\nTo try it: kongming eval check {shown}"
            ))?;
        }
        Ok(0)
    }
}

/// The project's check, if it passed on the files as the session left them.
fn passed_check(entries: &[Entry]) -> Option<String> {
    let receipt = entries.iter().rev().find_map(|entry| match &entry.record {
        Record::Activity(Activity::Receipt(receipt)) => Some(receipt),
        _ => None,
    })?;
    receipt.check.command.clone().filter(|_| receipt.check.status == CheckStatus::Passed)
}

fn project_files(workspace: &Path, suite: &Path) -> BTreeSet<String> {
    const MAX_FILES: usize = 2000;
    let paths = crate::system::fs::walker(workspace).hidden(true).build().flatten().map(|entry| entry.into_path());
    let files = paths.filter(|path| path.is_file() && !path.starts_with(suite));
    files.take(MAX_FILES).map(|path| path.display().to_string()).collect()
}

/// Plays the session's calls back in a scratch workspace, and scores the result. No model is called.
async fn passes_its_own_solution(config: &Config, yaml: &str) -> anyhow::Result<bool> {
    let mut file = tempfile::Builder::new().suffix(".yaml").tempfile()?;
    file.write_all(yaml.as_bytes())?;
    let Ok(task) = Task::load(file.path(), &mut Vec::new()) else { return Ok(false) };
    let batch = Batch { tasks: &[task], repeat: 1, model_source: ModelSource::Fixture, sessions: None, skill: None };
    Ok(Harness::new(config.clone())?.run(batch, &|_| ()).await.first().is_some_and(|trial| trial.passed))
}

/// Writes a task's file. An existing task is never replaced, and a file that cannot be loaded is removed again.
fn save(file: &Path, yaml: &str) -> anyhow::Result<()> {
    let is_free = !file.exists();
    anyhow::ensure!(is_free, ConfigError(format!("{} exists. Choose another --id.", file.display())));
    file.parent()
        .map_or(Ok(()), std::fs::create_dir_all)
        .and_then(|()| std::fs::File::create_new(file)?.write_all(yaml.as_bytes()))
        .with_context(|| format!("cannot write {}", file.display()))?;
    Task::load(file, &mut Vec::new()).inspect_err(|_| drop(std::fs::remove_file(file)))?;
    Ok(())
}
