//! `kongming eval compare`: sets two earlier runs side by side, or runs one suite with and without each aid.

use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::json;

use super::preflight::{MAX_REPEAT, check_models, check_tool_names};
use super::run::{new_folder, run_batch, runs_folder};
use super::selection::load_suite;
use crate::config::flags::LocationFlags;
use crate::config::{Config, ConfigError};
use crate::features::evals::{Aid, AidReport, Batch, Comparison, Harness, ModelSource, Record};
use crate::system::console;
use crate::system::fs::replace_private;

#[derive(Args)]
pub struct Compare {
    /// A suite to run with and without each aid, or the folders of two runs, the earlier first. By default, the latest
    /// two runs of one suite
    #[arg(num_args = 0..=2, value_name = "SUITE | RUN RUN")]
    folders: Vec<PathBuf>,
    /// The model that runs the suite, at a cost in tokens
    #[arg(short, long, visible_alias = "model", value_name = "ID")]
    model_preset: Option<String>,
    /// The number of attempts that is tried as an aid; 1 leaves that aid out
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u8).range(1..=16))]
    attempts: u8,
    /// Run each task this many times with each aid
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=i64::from(MAX_REPEAT)))]
    repeat: u32,
    /// Only this task or category; may be repeated
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    only: Vec<String>,
    /// Run this many trials at once (4 by default; 1 for a local model)
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=64))]
    jobs: Option<u8>,
    /// Start no more trials once all the runs together have cost this much
    #[arg(long, value_name = "AMOUNT")]
    max_cost: Option<f64>,
    /// A new or empty folder for the reports; by default one under the home
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
}

impl Compare {
    pub async fn execute(self, place: &LocationFlags, as_json: bool) -> anyhow::Result<u8> {
        match (&self.folders[..], &self.model_preset) {
            ([suite], Some(preset)) => self.compare_aids(suite, preset, place, as_json).await,
            ([_], None) | (_, Some(_)) => anyhow::bail!(ConfigError(
                "name a suite and a model, as in `kongming eval compare evals/proof -m deepseek`, or name two runs."
                    .to_owned()
            )),
            (_, None) => compare_runs(self.folders, &place.load()?, as_json),
        }
    }

    async fn compare_aids(
        &self,
        suite: &Path,
        preset: &str,
        place: &LocationFlags,
        as_json: bool,
    ) -> anyhow::Result<u8> {
        let suite = load_suite(suite, &self.only)?;
        let mut overrides = place.overrides();
        overrides.flags.push(("model.preset_id", json!(preset), "--model-preset"));
        let config = Config::load(&overrides)?;
        for warning in &config.warnings {
            console::warn(warning);
        }
        check_tool_names(&suite, &config)?;
        let model = check_models(&config, None, self.max_cost, false)?;
        let folder = new_folder(self.output.as_deref(), &config, &format!("{}-aids", suite.name))?;

        let mut harness = Harness::new(config.clone())?;
        harness.hide(&suite.source);
        harness.jobs = self.jobs.map_or(harness.jobs, usize::from);
        harness.max_cost = self.max_cost;
        let attempts = Some(Aid::Attempts(self.attempts.into())).filter(|_| self.attempts > 1);
        let mut runs = Vec::new();
        let mut code = 0;
        for aid in [Aid::None, Aid::Check].into_iter().chain(attempts) {
            console::note(&format!("Aid: {}", aid.name()));
            harness.aid = Some(aid);
            let mut record = Record::new(&suite.name, Some(model.clone()), self.repeat, folder.join(aid.name()));
            let sessions = record.summary.dir.join("sessions");
            let model_source = ModelSource::Model;
            let batch = Batch {
                tasks: &suite.tasks,
                repeat: self.repeat,
                model_source,
                sessions: Some(&sessions),
                skill: None,
            };
            let stopped = run_batch(&harness, batch, &mut record).await?;
            runs.push((aid, record));
            if let Some(stopped) = stopped {
                code = stopped;
                break;
            }
        }

        let report = AidReport::new(&runs);
        replace_private(&folder.join("aids.txt"), format!("{}\n", report.text()).as_bytes())?;
        if as_json {
            console::json(&report)?;
        } else {
            console::line(&format!("\n{}\nReports: {}", report.text(), config.home.show(&folder)))?;
        }
        Ok(code)
    }
}

fn compare_runs(mut runs: Vec<PathBuf>, config: &Config, as_json: bool) -> anyhow::Result<u8> {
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
