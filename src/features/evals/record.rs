//! What a run of a suite came to, and its folder. These types are a stored format.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::recorder::{Call, Seen};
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
    /// The task's.
    pub id: String,
    pub category: String,
    /// Which of the task's repeats it is, from 1.
    pub number: u32,
    pub passed: bool,
    /// What the agent did wrong.
    pub failures: Vec<String>,
    /// Why it could not be scored: a fault of the provider, the task or the machine.
    pub error: Option<String>,
    pub answer: String,
    pub calls: Vec<Call>,
    pub turns: u32,
    pub usage: Usage,
    pub cost: Option<f64>,
    pub currency: Option<String>,
    /// The agent's, without set-up and scoring.
    pub seconds: f64,
    /// Its log, for `kongming replay`.
    pub session: Option<PathBuf>,
}

impl Trial {
    pub(super) fn count(&mut self, seen: &Seen, time: Duration, pricing: Option<&Pricing>) {
        (self.calls, self.turns, self.usage) = (seen.calls.clone(), seen.turns, seen.spent.usage);
        self.seconds = time.as_millis() as f64 / 1000.0;
        (self.cost, self.currency) = match pricing {
            Some(pricing) => (Some(pricing.cost(self.usage)), Some(pricing.currency.clone())),
            None => (seen.spent.cost, seen.spent.currency.clone()),
        };
    }

    /// Why it did not pass.
    pub fn reasons(&self) -> impl Iterator<Item = &String> {
        self.error.iter().chain(&self.failures)
    }
}

/// The sums of some trials.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Figures {
    pub tasks: usize,
    pub passed: usize,
    pub failed: usize,
    /// Those of the failed that could not be scored.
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
        let (mut sum, mut ids) = (Self::default(), BTreeSet::new());
        for trial in trials {
            ids.insert(&trial.id);
            *if trial.passed { &mut sum.passed } else { &mut sum.failed } += 1;
            sum.errors += usize::from(trial.error.is_some());
            sum.turns += u64::from(trial.turns);
            sum.usage += trial.usage;
            sum.cost = sum.cost.into_iter().chain(trial.cost).reduce(|a, b| a + b);
            sum.currency = sum.currency.or_else(|| trial.currency.clone());
            sum.seconds += trial.seconds;
        }
        (sum.tasks, sum.pass_rate) = (ids.len(), sum.each(sum.passed as f64));
        sum.interval = interval(sum.pass_rate, sum.tasks);
        sum.cache_share = sum.usage.cached_tokens as f64 / sum.usage.input_tokens.max(1) as f64;
        sum
    }

    pub fn trials(&self) -> usize {
        self.passed + self.failed
    }

    /// A sum as the mean of a trial.
    pub fn each(&self, sum: f64) -> f64 {
        sum / self.trials().max(1) as f64
    }
}

#[derive(Serialize, Deserialize)]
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
    /// With no trials yet. `model` is `None` for the scripted one.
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
        (self.summary.total, self.summary.skipped) = (Figures::of(&self.trials), planned - self.trials.len());
        self.summary.categories = self.by(|trial| &trial.category);
    }

    pub(super) fn by(&self, key: impl Fn(&Trial) -> &String) -> BTreeMap<String, Figures> {
        let mut groups: BTreeMap<&String, Vec<&Trial>> = BTreeMap::new();
        self.trials.iter().for_each(|trial| groups.entry(key(trial)).or_default().push(trial));
        groups.into_iter().map(|(key, trials)| (key.clone(), Figures::of(trials))).collect()
    }

    /// The summary comes last, so a folder that has one is whole.
    pub fn save(&self) -> anyhow::Result<()> {
        let trials = Trials { version: FORMAT_VERSION, trials: self.trials.clone() };
        let files = [
            ("tasks.json", serde_json::to_string_pretty(&trials)? + "\n"),
            ("report.md", self.markdown()),
            ("report.html", self.html()),
            ("summary.json", serde_json::to_string_pretty(&self.summary)? + "\n"),
        ];
        files.iter().try_for_each(|(name, text)| {
            let path = self.summary.dir.join(name);
            anyhow::Context::with_context(replace_private(&path, text.as_bytes()), || {
                format!("cannot write {}", path.display())
            })
        })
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
