//! `kongming skills evolve`.

use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use super::preflight::{MAX_REPEAT, check_models};
use crate::agent::skills::Skills;
use crate::agent::skills::selection::{self, named, refusal};
use crate::config::flags::LocationFlags;
use crate::config::{Config, ConfigError, Preset};
use crate::features::evals::Harness;
use crate::features::evals::skill_evolution::{Cases, Ending, Round, all_pass};
use crate::system::console;
use crate::system::progress::{Progress, cancel_on_signal};

#[derive(Args)]
pub struct EvolveSkill {
    /// The skill
    name: String,
    /// The model that does the cases; by default your usual one
    #[arg(short, long, visible_alias = "model", value_name = "ID")]
    model_preset: Option<String>,
    /// The model that writes the patches; by default the same
    #[arg(long, value_name = "ID")]
    teacher_preset: Option<String>,
    /// The model that judges answers; by default another than the one that writes the patches, if you have one
    #[arg(long, value_name = "ID")]
    judge_preset: Option<String>,
    /// A folder of cases, in place of the skill's .evals
    #[arg(long, value_name = "DIR")]
    cases: Option<PathBuf>,
    /// Run each selection and test case this many times
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=MAX_REPEAT.into()))]
    repeat: u32,
    /// Give up once it has cost this much
    #[arg(long, value_name = "AMOUNT")]
    max_cost: Option<f64>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    place: LocationFlags,
}

impl EvolveSkill {
    pub async fn execute(self) -> anyhow::Result<u8> {
        let mut overrides = self.place.overrides();
        overrides.flags.extend(self.model_preset.iter().map(|id| ("model.preset_id", json!(id), "--model-preset")));
        let config = &Config::load(&overrides)?;
        for warning in &config.warnings {
            console::warn(warning);
        }
        let all = Skills::find(config);
        let live = named(&all, &self.name)?;
        let versions = selection::of(config, live)?;
        let cases = &Cases::load(live, self.cases.as_deref())?;
        for warning in &cases.warnings {
            console::warn(warning);
        }
        let model = check_models(config, self.teacher_preset.as_deref(), self.max_cost, false)?;
        let judge = choose_judge(config, self.teacher_preset.as_deref(), self.judge_preset.as_deref())?;
        let (ledger, skill) = &selection::change(&versions, |it| Ok((it.clone(), versions.skill(it, it.current())?)))?;

        let mut harness = Harness::new(config.clone())?;
        harness.hide(&cases.source);
        harness.judge_preset = Some(judge.clone());
        harness.max_cost = self.max_cost;
        let harness = &harness;
        let proposer = self.teacher_preset.as_deref();
        let round = Round { config, harness, ledger, skill, cases, repeat: self.repeat, proposer };
        let name = &live.name;
        let max_trials = round.max_trials();
        console::note(&format!(
            "Trying version {} of {name} on {model}, in up to {max_trials} trials. A rubric is judged by {judge}.",
            ledger.current()
        ));
        let progress = Progress::new(max_trials);
        let (ending, signal) = cancel_on_signal(&harness.cancel, round.run(&|_| progress.step(None))).await?;
        drop(progress);
        if let Some(signal) = signal {
            console::note("Interrupted. Nothing was changed.");
            return Ok(signal.exit_code());
        }

        let (record, text, code) = match ending? {
            Ending::Unchanged(why) => {
                let record = json!({"name": name, "staged": false, "version": null, "reason": why});
                (record, format!("Nothing was changed: {why}."), 0)
            }
            Ending::Judged(candidate) => {
                let has_passed = all_pass(&candidate.gates);
                let mut notices = Vec::new();
                let version = versions.add(&mut notices, candidate, has_passed).map_err(refusal)?;
                for notice in &notices {
                    console::warn(notice);
                }
                let mut text = format!("{}\n\nTo read it: kongming skills diff {name}", selection::describe(&version));
                let is_current = selection::change(&versions, |now| Ok(version.parent == Some(now.current())))?;
                if has_passed && is_current {
                    text += &format!("\nTo try it in 10% of sessions: kongming skills promote {name}");
                } else if has_passed {
                    text += "\nThe skill has changed meanwhile, so this cannot be promoted. Evolve it again.";
                }
                (json!({"name": name, "staged": has_passed, "version": version}), text, u8::from(!has_passed))
            }
        };
        if self.json {
            console::json(&record)?;
        } else {
            console::line(&text)?;
        }
        Ok(code)
    }
}

/// A model favours its own writing, so the judge is another model if there is one. The cases go to no provider that the
/// user has not chosen: the candidates are their own model, its fallbacks, and other models at those addresses.
fn choose_judge(config: &Config, writer: Option<&str>, named: Option<&str>) -> Result<String, ConfigError> {
    if let Some(id) = named {
        return Ok(config.model_named(id, None)?.preset.id);
    }
    let runner = config.model()?.preset;
    let writer = writer.map_or(Ok(runner.clone()), |id| config.model_named(id, None).map(|model| model.preset))?;
    let fallbacks =
        config.settings.model.fallbacks.iter().filter_map(|id| Some(config.model_named(id, None).ok()?.preset));
    let chosen: Vec<Preset> = [runner].into_iter().chain(fallbacks).collect();
    let is_beside = |other: &&Preset| chosen.iter().chain([&writer]).any(|preset| preset.base_url == other.base_url);
    let mut candidates = chosen.iter().chain(config.keyed_presets().into_iter().filter(is_beside));
    Ok(candidates.find(|preset| preset.model != writer.model).unwrap_or(&writer).id.clone())
}
