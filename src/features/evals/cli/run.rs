//! `kongming eval run`.

use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::json;

use super::preflight::{MAX_REPEAT, check_models, check_tool_names};
use super::selection::Selection;
use crate::agent::skills::Skills;
use crate::agent::skills::selection;
use crate::config::flags::LocationFlags;
use crate::config::{Config, ConfigError, Effort};
use crate::features::evals::{Batch, Harness, ModelSource, Record, Trial};
use crate::system::console;
use crate::system::process::{local_time, now_ms};
use crate::system::progress::{Progress, cancel_on_signal};
use crate::system::text::{headline, table, tail_tokens};

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    selection: Selection,
    /// A real model, at a cost in tokens. Without one, a scripted model tests the harness
    #[arg(short, long, visible_alias = "model", value_name = "ID")]
    model_preset: Option<String>,
    /// none, low, medium, high or max
    #[arg(long, value_name = "EFFORT")]
    reasoning_effort: Option<Effort>,
    /// The model of the judge scorer; by default the one under test
    #[arg(long, value_name = "ID")]
    judge_preset: Option<String>,
    /// Run each task this many times, up to 100
    #[arg(long, value_name = "N")]
    repeat: Option<u32>,
    /// Take the model, repeats and prices from this entry of the suite's environments.yaml
    #[arg(long, value_name = "NAME")]
    environment: Option<String>,
    /// Invoke this skill in each task
    #[arg(long, value_name = "NAME")]
    skill: Option<String>,
    /// Start no more trials once the run has cost this much
    #[arg(long, value_name = "AMOUNT")]
    max_cost: Option<f64>,
    /// A new or empty folder for the reports; by default one under the home
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
}

impl Run {
    pub async fn execute(self, place: &LocationFlags, as_json: bool) -> anyhow::Result<u8> {
        let suite = self.selection.load()?;
        let environment =
            self.environment.as_ref().map(|name| suite.environment(name)).transpose()?.unwrap_or_default();
        let repeat = self.repeat.or(environment.repeat).unwrap_or(1);
        if !(1..=MAX_REPEAT).contains(&repeat) {
            anyhow::bail!(ConfigError(format!("a task is repeated 1 to {MAX_REPEAT} times, not {repeat}.")));
        }
        let mut overrides = place.overrides();
        let preset = self.model_preset.clone().or(environment.preset.clone());
        // An environment's prices apply only to its own model.
        let pricing = environment.pricing.filter(|_| preset == environment.preset);
        let given = [
            ("model.preset_id", json!(preset), "--model-preset"),
            ("model.reasoning_effort", json!(self.reasoning_effort), "--reasoning-effort"),
            ("runner.max_turns", json!(environment.runner.max_turns), "--environment"),
        ];
        overrides.flags.extend(given.into_iter().filter(|(_, value, _)| !value.is_null()));
        let config = Config::load(&overrides)?;
        for warning in &config.warnings {
            console::warn(warning);
        }
        check_tool_names(&suite, &config)?;
        let checked = |_| check_models(&config, self.judge_preset.as_deref(), self.max_cost, pricing.is_some());
        let model = preset.map(checked).transpose()?;
        if model.is_none() && !suite.tasks.iter().any(|task| task.has_fixture()) {
            let name = &suite.name;
            anyhow::bail!(ConfigError(format!("no task of {name} has a fixture_response. Pass --model-preset.")));
        }

        let all = Skills::find(&config);
        let skill = self.skill.as_ref().map(|name| selection::served(&config, selection::named(&all, name)?, None));
        let copied = skill.transpose()?.map(|skill| skill.copy_to_temp().map(|copy| (skill, copy))).transpose()?;
        let skill = copied.as_ref().map(|(skill, copy)| (skill.name.as_str(), copy.path()));

        let mut harness = Harness::new(config.clone())?;
        harness.hide(&suite.source);
        harness.jobs = self.selection.jobs.map_or(harness.jobs, usize::from);
        harness.judge_preset = self.judge_preset.clone();
        harness.pricing = pricing;
        harness.max_cost = self.max_cost;
        let model_source = if model.is_some() { ModelSource::Model } else { ModelSource::Fixture };
        let mut record =
            Record::new(&suite.name, model, repeat, new_folder(self.output.as_deref(), &config, &suite.name)?);
        let sessions = record.summary.dir.join("sessions");
        let batch = Batch { tasks: &suite.tasks, repeat, model_source, sessions: Some(&sessions), skill };
        let stopped = run_batch(&harness, batch, &mut record).await?;

        let summary = &record.summary;
        if as_json {
            console::json(summary)?;
        } else {
            let reports = format!("Reports: {}", config.home.show(&summary.dir.join("report.html")));
            let head = [format!("\n{}", record.title()), table(&record.categories()), String::new()];
            console::line(&[&head[..], &record.caveats(), &[reports]].concat().join("\n"))?;
        }
        Ok(stopped.unwrap_or(u8::from(summary.total.failed > 0)))
    }
}

/// Runs the trials with their progress on stderr, and saves the record. Returns the exit code if the run was cut short.
pub async fn run_batch(harness: &Harness, batch: Batch<'_>, record: &mut Record) -> anyhow::Result<Option<u8>> {
    let planned = batch.tasks.len() * batch.repeat as usize;
    let progress = Progress::new(planned);
    let on_trial = |trial: &Trial| progress.step(Some(&line(trial, batch.repeat)));
    let (trials, signal) = cancel_on_signal(&harness.cancel, harness.run(batch, &on_trial)).await?;
    drop(progress);

    record.fill(trials, planned);
    record.save()?;
    let summary = &record.summary;
    Ok(match signal {
        Some(signal) => Some(signal.exit_code()),
        None if summary.total.errors > 0 && summary.total.errors == summary.total.trials() => Some(1),
        None if summary.skipped > 0 => Some(4),
        None => None,
    })
}

/// Creates the folder for the reports: the one that the user has named, or a new one under the home.
pub fn new_folder(named: Option<&Path>, config: &Config, suite: &str) -> anyhow::Result<PathBuf> {
    let now = local_time(now_ms());
    let name = crate::system::text::random_id(&format!("{suite}-{}-{}", now.date, now.time.replace(':', "")));
    let default_folder = || runs_folder(config).join(&name[..name.len() - 8]);
    let folder = named.map_or_else(default_folder, |folder| config.home.expand(folder));
    let refused = |why: &dyn std::fmt::Display| {
        ConfigError(format!("cannot put the reports in {}: {why}. Name another with -o.", folder.display()))
    };
    crate::system::fs::create_private_dir(&folder).map_err(|error| refused(&error))?;
    anyhow::ensure!(folder.read_dir()?.next().is_none(), refused(&"it is not empty"));
    Ok(folder)
}

pub fn runs_folder(config: &Config) -> PathBuf {
    config.home.root.join("evals")
}

fn line(trial: &Trial, repeat: u32) -> String {
    let name = trial.name(repeat);
    match trial.reasons().next() {
        None => format!("pass  {name}"),
        Some(why) => {
            // The end of a program's output is the most informative part.
            let (first, output) = why.split_once('\n').unwrap_or((why, ""));
            let why = &format!("{first} {}", tail_tokens(output, 30));
            format!("{} {name}: {}", if trial.error.is_some() { "error" } else { "FAIL " }, headline(why, 160))
        }
    }
}
