//! `kongming worktree`: lists, merges and removes the worktrees of this workspace.

use clap::{Args, Subcommand};
use serde_json::json;

use crate::agent::merge_worktree;
use crate::agent::worktree::Worktree;
use crate::config::flags::LocationFlags;
use crate::config::{Config, ConfigError};
use crate::kernel::SessionId;
use crate::system::console;
use crate::system::process::Signals;
use crate::system::text::table;

#[derive(Args)]
pub struct Worktrees {
    #[command(subcommand)]
    action: Option<Action>,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
    #[command(flatten)]
    place: LocationFlags,
}

#[derive(Subcommand)]
enum Action {
    /// List this workspace's worktrees
    List,
    /// Bring a worktree's commits and uncommitted changes into the workspace
    Merge {
        /// Its session; it may be left out if there is only one worktree
        id: Option<SessionId>,
    },
    /// Delete a worktree
    Remove {
        /// Its session
        id: SessionId,
        /// Delete it even if it has work that was not merged
        #[arg(long)]
        force: bool,
    },
}

impl Worktrees {
    pub async fn execute(self) -> anyhow::Result<u8> {
        let config = self.place.load()?;
        match self.action.unwrap_or(Action::List) {
            Action::List => list(&config, self.json)?,
            Action::Merge { id } => {
                // A signal then leaves the merge a few seconds to finish.
                let _signals = Signals::listen()?;
                let merged = merge_worktree(&find(&config, id)?, &config.overrides).await?;
                if self.json { console::json(&merged)? } else { console::line(&merged.describe(config.words()))? }
            }
            Action::Remove { id, force } => {
                let tree = find(&config, Some(id.clone()))?;
                anyhow::ensure!(!tree.is_in_use(), "an agent is working in that worktree. End its session first.");
                anyhow::ensure!(
                    force || !tree.has_work()?,
                    "that worktree has work that was not merged. Run `kongming worktree merge {id}`, or add --force to lose it."
                );
                tree.remove();
            }
        }
        Ok(0)
    }
}

fn list(config: &Config, as_json: bool) -> anyhow::Result<()> {
    let trees = Worktree::all(&config.home, &config.workspace);
    // A worktree that cannot be looked at may well hold work.
    let has_work = |tree: &Worktree| tree.has_work().unwrap_or(true);
    if as_json {
        let item = |tree: &Worktree| json!({"session_id": tree.session_id, "path": tree.root, "branch": tree.branch, "has_work": has_work(tree)});
        return Ok(console::json(&trees.iter().map(item).collect::<Vec<_>>())?);
    }
    if trees.is_empty() {
        console::note("This workspace has no worktrees. `kongming cli --worktree` starts one.");
        return Ok(());
    }
    let row = |tree: &Worktree| {
        let state = if has_work(tree) { "not merged" } else { "nothing to merge" };
        vec![tree.session_id.to_string(), state.to_owned(), config.home.show(&tree.root)]
    };
    Ok(console::line(&table(&trees.iter().map(row).collect::<Vec<_>>()))?)
}

fn find(config: &Config, id: Option<SessionId>) -> anyhow::Result<Worktree> {
    let found = match &id {
        Some(id) => Worktree::of(&config.home, id)?,
        None => <[Worktree; 1]>::try_from(Worktree::all(&config.home, &config.workspace)).ok().map(|[only]| only),
    };
    let why = match id {
        Some(id) => format!("the session {id} has no worktree"),
        None => "this workspace does not have exactly one worktree, so name its session".to_owned(),
    };
    Ok(found.ok_or(ConfigError(format!("{why}. `kongming worktree list` shows them.")))?)
}
