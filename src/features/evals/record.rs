//! The results of a run of a suite, and the folder that holds them. These types are a stored format.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::recorder::{Activity, Call};
use super::statistics::interval;
use crate::config::ConfigError;
use crate::kernel::{Pricing, Usage};
use crate::system::fs::{read_file, replace_private};
use crate::system::text::versioned;

const FORMAT_VERSION: u32 = 1;
const MAX_FILE_MIB: u64 = 256;
const FIXTURE_NOTE: &str = "A scripted model gave each task's own solution. This tests the harness, not a model.";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Trial {
    /// The task's id.
    pub id: String,
    pub category: String,
    /// Which repeat of the task this trial is, counted from 1.
    pub number: u32,
    pub passed: bool,
    /// What the agent did wrong.
    pub failures: Vec<String>,
    /// Why the trial could not be scored: a fault of the provider, the task or the machine.
    pub error: Option<String>,
    pub answer: String,
    /// Whether the run finished without admitting a failure. Only a comparison of aids asks the model to admit one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub claims_success: Option<bool>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub has_clean_receipt: Option<bool>,
    pub calls: Vec<Call>,
    pub turns: u32,
    pub usage: Usage,
    pub cost: Option<f64>,
    pub currency: Option<String>,
    /// The time that the agent took, without set-up and scoring.
    pub seconds: f64,
    /// The trial's session log, for `kongming replay`.
    pub session: Option<PathBuf>,
}

impl Trial {
    pub(super) fn record_activity(&mut self, activity: &Activity, time: Duration, pricing: Option<&Pricing>) {
        self.calls = activity.calls.clone();
        self.turns = activity.turns;
        self.usage = activity.spent.usage;
        self.seconds = time.as_millis() as f64 / 1000.0;
        match pricing {
            Some(pricing) => {
                self.cost = Some(pricing.list_cost(self.usage));
                self.currency = Some(pricing.currency.clone());
            }
            None => {
                self.cost = activity.spent.cost;
                self.currency = activity.spent.currency.clone();
            }
        }
    }

    /// Why the trial did not pass.
    pub fn reasons(&self) -> impl Iterator<Item = &String> {
        self.error.iter().chain(&self.failures)
    }
}

/// The totals of a group of trials.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Figures {
    pub tasks: usize,
    pub passed: usize,
    pub failed: usize,
    /// How many of the failed trials could not be scored.
    pub errors: usize,
    pub pass_rate: f64,
    pub interval: [f64; 2],
    pub turns: u64,
    pub usage: Usage,
    pub cache_share: f64,
    pub cost: Option<f64>,
    pub currency: Option<String>,
    pub seconds: f64,
}

impl Figures {
    fn of<'a>(trials: impl IntoIterator<Item = &'a Trial>) -> Self {
        let mut sum = Self::default();
        let mut ids = BTreeSet::new();
        for trial in trials {
            ids.insert(&trial.id);
            if trial.passed {
                sum.passed += 1;
            } else {
                sum.failed += 1;
            }
            sum.errors += usize::from(trial.error.is_some());
            sum.turns += u64::from(trial.turns);
            sum.usage += trial.usage;
            sum.cost = sum.cost.into_iter().chain(trial.cost).reduce(|a, b| a + b);
            sum.currency = sum.currency.or_else(|| trial.currency.clone());
            sum.seconds += trial.seconds;
        }
        sum.tasks = ids.len();
        sum.pass_rate = sum.per_trial(sum.passed as f64);
        sum.interval = interval(sum.pass_rate, sum.tasks);
        sum.cache_share = sum.usage.cached_tokens as f64 / sum.usage.input_tokens.max(1) as f64;
        sum
    }

    pub fn trials(&self) -> usize {
        self.passed + self.failed
    }

    /// Turns a total into the mean per trial.
    pub fn per_trial(&self, sum: f64) -> f64 {
        sum / self.trials().max(1) as f64
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Summary {
    version: u32,
    pub suite: String,
    /// `fixture` or `preset`.
    pub mode: String,
    /// The preset and its model.
    pub model: Option<String>,
    pub note: Option<String>,
    pub started: String,
    pub repeat: u32,
    /// Trials that an interrupt or the cost limit left undone.
    pub skipped: usize,
    #[serde(flatten)]
    pub total: Figures,
    pub categories: BTreeMap<String, Figures>,
    pub dir: PathBuf,
}

#[derive(Serialize, Deserialize)]
struct Trials {
    version: u32,
    trials: Vec<Trial>,
}

pub struct Record {
    pub summary: Summary,
    pub trials: Vec<Trial>,
}

impl Record {
    /// Creates a record with no trials yet. `model` is `None` for the scripted model.
    pub fn new(suite: &str, model: Option<String>, repeat: u32, dir: PathBuf) -> Self {
        let summary = Summary {
            version: FORMAT_VERSION,
            suite: suite.to_owned(),
            mode: if model.is_some() { "preset" } else { "fixture" }.to_owned(),
            note: model.is_none().then(|| FIXTURE_NOTE.to_owned()),
            model,
            started: crate::system::process::local_time(crate::system::process::now_ms()).to_string(),
            repeat,
            skipped: 0,
            total: Figures::default(),
            categories: BTreeMap::new(),
            dir,
        };
        Self { summary, trials: Vec::new() }
    }

    pub fn fill(&mut self, trials: Vec<Trial>, planned: usize) {
        self.trials = trials;
        self.summary.total = Figures::of(&self.trials);
        self.summary.skipped = planned - self.trials.len();
        self.summary.categories = self.grouped_by(|trial| &trial.category);
    }

    /// The same run with only some of its trials.
    pub(super) fn with_only(&self, is_wanted: impl Fn(&Trial) -> bool) -> Self {
        let mut record = Self { summary: self.summary.clone(), trials: Vec::new() };
        record.fill(self.trials.iter().filter(|trial| is_wanted(trial)).cloned().collect(), self.trials.len());
        record
    }

    pub(super) fn grouped_by(&self, key: impl Fn(&Trial) -> &String) -> BTreeMap<String, Figures> {
        let mut groups: BTreeMap<&String, Vec<&Trial>> = BTreeMap::new();
        for trial in &self.trials {
            groups.entry(key(trial)).or_default().push(trial);
        }
        groups.into_iter().map(|(key, trials)| (key.clone(), Figures::of(trials))).collect()
    }

    /// The summary is written last, so a folder that has one is complete.
    pub fn save(&self) -> anyhow::Result<()> {
        let trials = Trials { version: FORMAT_VERSION, trials: self.trials.clone() };
        let files = [
            ("tasks.json", serde_json::to_string_pretty(&trials)? + "\n"),
            ("report.md", self.markdown()),
            ("report.html", self.html()),
            ("summary.json", serde_json::to_string_pretty(&self.summary)? + "\n"),
        ];
        for (name, text) in &files {
            let path = self.summary.dir.join(name);
            replace_private(&path, text.as_bytes()).with_context(|| format!("cannot write {}", path.display()))?;
        }
        Ok(())
    }

    pub fn load(dir: &Path) -> Result<Self, ConfigError> {
        fn read<T: DeserializeOwned>(path: &Path) -> Result<T, ConfigError> {
            let advice = "Name the folder that `kongming eval run` printed";
            let bytes = read_file(path, MAX_FILE_MIB)
                .map_err(|error| ConfigError(format!("cannot read {}: {error}. {advice}.", path.display())))?;
            versioned(&bytes, "version", FORMAT_VERSION)
                .map_err(|why| ConfigError(format!("{} {why}.", path.display())))
        }
        let summary = Summary { dir: dir.to_owned(), ..read(&dir.join("summary.json"))? };
        Ok(Self { summary, trials: read::<Trials>(&dir.join("tasks.json"))?.trials })
    }
}
