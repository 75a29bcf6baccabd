//! `kongming eval add`.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Context;
use clap::Args;
use serde_json::json;

use crate::agent::Safeguards;
use crate::agent::sessions::Store;
use crate::config::flags::LocationFlags;
use crate::config::{Config, ConfigError, Overrides};
use crate::features::evals::{Draft, Task, Verdict};
use crate::kernel::{Approval, History, SessionId};
use crate::system::console;
use crate::system::text::is_binary;

#[derive(Args)]
pub struct Add {
    /// A session's id, the start of that, or its title
    session: String,
    /// The suite that gets the task
    #[arg(long, value_name = "DIR", default_value = "evals/mine")]
    suite: PathBuf,
    /// The task's id; by default the session's
    #[arg(long)]
    id: Option<SessionId>,
    /// The task's category
    #[arg(long, default_value = "session")]
    category: String,
    /// It passes if this command does. By default a judge compares the answer with the session's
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
    pub fn execute(self, place: &LocationFlags, as_json: bool) -> anyhow::Result<u8> {
        let here = place.load()?;
        let store = Store::new(&here.settings.session);
        let session = crate::conversation::commands::session::find(&store, &self.session)?;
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
        let draft = Draft {
            id,
            category: &self.category,
            session_id: session.as_str(),
            history: &History::new(&exported.entries),
            workspace: &workspace,
            verdict: verdict.into_iter().flatten().next().unwrap_or(Verdict::AsBefore),
            changed: originals.keys().cloned().collect(),
            original: &original,
        };
        let (yaml, too_large) = draft.write()?;
        let file = self.suite.join(format!("tasks/{id}.yaml"));
        save(&here.cwd.join(&file), &config.redactor().redact(yaml))?;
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
