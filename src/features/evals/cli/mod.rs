//! `kongming eval`: run, check, compare and add tasks.

mod add;
mod check;
mod preflight;
mod run;
mod selection;
mod skill;

use std::path::PathBuf;

use clap::{Args, Subcommand};

use crate::config::flags::LocationFlags;
use crate::config::{Config, ConfigError};
use crate::features::evals::{Comparison, Record};
use crate::system::console;
use run::runs_folder;
use selection::Selection;
pub use skill::EvolveSkill;

#[derive(Args)]
pub struct Eval {
    #[command(subcommand)]
    action: Action,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
    #[command(flatten)]
    place: LocationFlags,
}

#[derive(Subcommand)]
enum Action {
    /// Run a suite, on a scripted model or a real one, and write its reports
    Run(run::Run),
    /// See that each task passes its own solution, and fails an agent that idles or repeats the prompt
    Check(Selection),
    /// Set two runs side by side
    Compare {
        /// The folders of two runs, the earlier first; by default the latest two of one suite
        #[arg(num_args = 2, value_name = "RUN")]
        runs: Vec<PathBuf>,
    },
    /// Turn a session into a task
    Add(add::Add),
}

impl Eval {
    pub async fn execute(self) -> anyhow::Result<u8> {
        match self.action {
            Action::Run(run) => run.execute(&self.place, self.json).await,
            Action::Check(selection) => check::execute(&selection, self.place.load()?, self.json).await,
            Action::Compare { runs } => compare(runs, &self.place.load()?, self.json),
            Action::Add(add) => add.execute(&self.place, self.json),
        }
    }
}

fn compare(mut runs: Vec<PathBuf>, config: &Config, as_json: bool) -> anyhow::Result<u8> {
    let root = runs_folder(config);
    if runs.is_empty() {
        runs.extend(root.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()));
        runs.retain(|run| run.join("summary.json").exists());
        runs.sort_by_key(|run| run.join("summary.json").metadata().and_then(|file| file.modified()).ok());
        let suite = |run: &PathBuf| Record::load(run).ok().map(|record| record.summary.suite);
        let latest = runs.last().and_then(suite);
        runs.retain(|run| suite(run) == latest);
    }
    let [.., before, after] = &runs[..] else {
        anyhow::bail!(ConfigError(
            "there are not two runs of one suite to compare. Make them with `kongming eval run`.".to_owned()
        ));
    };
    let load = |run: &PathBuf| Record::load(&if run.exists() { run.clone() } else { root.join(run) });
    let comparison = Comparison::new(load(before)?, load(after)?);
    if as_json {
        console::json(&comparison)?;
    } else {
        console::line(&comparison.text())?;
    }
    Ok(0)
}
