//! `kongming undo` and `kongming redo`.

use clap::Args;

use crate::agent::Safeguards;
use crate::agent::checkpoints::{Conflicts, Step, UndoError};
use crate::config::flags::LocationFlags;
use crate::conversation::commands::undo::{describe, note_in_session};
use crate::kernel::{Approval, SessionId};
use crate::system::console;
use crate::system::process::Terminal;

#[derive(Args)]
pub struct Undo {
    /// Also overwrite files that have been changed since, and go on if HEAD has moved
    #[arg(long)]
    force: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    place: LocationFlags,
}

#[derive(Args)]
pub struct Redo {
    #[command(flatten)]
    flags: Undo,
}

impl Redo {
    pub async fn execute(self) -> anyhow::Result<u8> {
        self.flags.apply(&Step::Redo).await
    }
}

impl Undo {
    pub async fn execute(self) -> anyhow::Result<u8> {
        self.apply(&Step::Undo).await
    }

    async fn apply(self, step: &Step<'_>) -> anyhow::Result<u8> {
        let config = self.place.load()?;
        let safeguards = Safeguards::new(&config);
        let undo = safeguards.recorder.undo(safeguards.gate(&config).secret_filter(&SessionId::random()));
        let restored = match undo.take(step, if self.force { Conflicts::Overwrite } else { Conflicts::Stop }) {
            Err(UndoError::HeadMoved(then, now)) if let Some(mut terminal) = Terminal::open() => {
                let question = format!(
                    "HEAD has moved since that turn began, from {then} to {now}. Restore its files, and leave the commits? [y/N] "
                );
                if !matches!(terminal.ask(&question).await?.to_lowercase().as_str(), "y" | "yes") {
                    return Ok(1);
                }
                undo.take(step, Conflicts::StopAtFiles)?
            }
            restored => restored?,
        };
        note_in_session(&config, &restored, step).await;
        if self.json {
            console::json(&restored)?;
        } else {
            console::line(&describe(&restored, step, config.words()))?;
        }
        if let Some(id) = restored.session_id.as_ref().filter(|_| !self.json) {
            console::note(&format!("kongming: that turn belongs to the session {id}"));
        }
        Ok(u8::from(!restored.failed.is_empty()))
    }
}
