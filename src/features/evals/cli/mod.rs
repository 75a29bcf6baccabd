//! `kongming eval`: run, check, compare and add tasks.

mod add;
mod check;
mod run;
mod skill;

use std::path::PathBuf;

use clap::{Args, Subcommand};

use crate::config::flags::Place;
use crate::config::{AUTO, Config, ConfigError};
use crate::features::evals::{Comparison, Record, Suite, Task};
use crate::system::console;
pub use skill::EvolveSkill;

pub(super) const MAX_REPEAT: u32 = 100;

#[derive(Args)]
pub struct Eval {
    #[command(subcommand)]
    action: Action,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
    #[command(flatten)]
    place: Place,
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

#[derive(Args)]
struct Selection {
    /// A folder with tasks/*.yaml, or one task's file
    suite: PathBuf,
    /// Only this task or category; may be repeated
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    only: Vec<String>,
    /// Run this many trials at once (4 by default; 1 for a local model)
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=64))]
    jobs: Option<u8>,
}

impl Selection {
    fn load(&self) -> Result<Suite, ConfigError> {
        let mut suite = Suite::load(&self.suite)?;
        suite.warnings.iter().for_each(|warning| console::warn(warning));
        suite.narrow(&self.only).map(|()| suite)
    }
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

/// Finds what would fail every trial, and returns the model's name.
pub(super) fn check_models(
    config: &Config,
    judge: Option<&str>,
    max_cost: Option<f64>,
    has_prices: bool,
) -> Result<String, ConfigError> {
    if config.settings.model.preset_id.eq_ignore_ascii_case(AUTO) {
        return Err(ConfigError("an eval is of one model. Name one from `kongming models` with -m.".to_owned()));
    }
    let preset = config.model()?.preset;
    judge.into_iter().try_for_each(|id| config.model_named(id, None).map(drop))?;
    match max_cost {
        Some(limit) if limit.is_nan() || limit <= 0.0 => Err(ConfigError("--max-cost takes more than 0.".to_owned())),
        Some(_) if !has_prices && preset.pricing.is_none() => {
            Err(ConfigError(format!("--max-cost cannot hold for {}, which has no prices.", preset.id)))
        }
        _ => Ok(format!("{} ({})", preset.id, preset.model)),
    }
}

/// A misspelt name would switch a check off.
fn check_tool_names(suite: &Suite, config: &Config) -> Result<(), ConfigError> {
    let names: Vec<String> = suite.tasks.iter().flat_map(Task::tool_names).collect();
    let warnings = crate::agent::check_tool_names(config, &names)?;
    warnings.iter().for_each(|warning| console::warn(&format!("{}: {warning}", suite.name)));
    Ok(())
}

fn runs_folder(config: &Config) -> PathBuf {
    config.home.root.join("evals")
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
    if as_json { console::json(&comparison) } else { console::line(&comparison.text()) }?;
    Ok(0)
}
