//! One round of improving a skill: try it, have a model patch it, and put the result through the gates.

mod gates;
mod patch;

use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use serde_json::{Value, json};

use crate::agent::skills::{Candidate, Ledger, Skill, Source, State, Verdict};
use crate::config::{Config, ConfigError};
use crate::features::evals::{Batch, Harness, ModelSource, Split, Suite, Task, Trial};
use crate::features::support::services::ACCEPTED_LESSONS;
use crate::system::fs::RealPath;
use crate::system::text::{clip, headline};
use gates::PairedTrials;
use patch::{MAX_PATCHES, Proposal};

const PROMPT: &str = include_str!("../../../../config/prompts/skill-evolve.md");
/// The folder is hidden, so the skill tool does not read it and a trial's copy of the skill leaves it out.
const CASES_FOLDER: &str = ".evals";
const MAX_FAILURES: usize = 20;
const MAX_LESSONS: usize = 30;
const MAX_CALLS: usize = 12;
const PIECE_BYTES: usize = 2000;

pub struct Cases {
    train: Vec<Task>,
    selection: Vec<Task>,
    test: Vec<Task>,
    pub source: PathBuf,
    pub warnings: Vec<String>,
}

impl Cases {
    pub fn load(skill: &Skill, folder: Option<&Path>) -> Result<Self, ConfigError> {
        let own = skill.folder().unwrap_or(Path::new("")).join(CASES_FOLDER);
        let advice = "Each case is an eval task with `split: train`, `selection` or `test`";
        if folder.is_none() && !own.exists() {
            return Err(ConfigError(format!(
                "{} has no cases. Write them in {}. {advice}.",
                skill.name,
                own.display()
            )));
        }
        let Suite { tasks, source, warnings, .. } = Suite::load(folder.unwrap_or(&own))?;
        let inside = skill.folder().and_then(|folder| source.strip_prefix(folder.real_path().ok()?).ok());
        if inside.is_some_and(|path| path.iter().all(|part| !part.as_encoded_bytes().starts_with(b"."))) {
            return Err(ConfigError(format!(
                "the agent would get the cases as files of the skill. Move them to {}.",
                own.display()
            )));
        }
        if let Some(task) = tasks.iter().find(|task| task.split.is_none()) {
            return Err(ConfigError(format!("the case {} has no split. {advice}.", &*task.id)));
        }
        // Cases that differ only in their ids would show the proposer what it is judged on.
        let duplicates = tasks.iter().filter(|task| task.split == Some(Split::Train)).find_map(|train| {
            Some((train, tasks.iter().find(|other| other.split != train.split && other.starts_like(train))?))
        });
        if let Some((train, other)) = duplicates {
            let train = &*train.id;
            let other = &*other.id;
            return Err(ConfigError(format!("{other} is the same as the train case {train}. Change one of them.")));
        }
        let of = |split| {
            let cases: Vec<Task> = tasks.iter().filter(|task| task.split == Some(split)).cloned().collect();
            let missing = || ConfigError(format!("{} has no {split} case. {advice}.", skill.name));
            if cases.is_empty() { Err(missing()) } else { Ok(cases) }
        };
        Ok(Self {
            train: of(Split::Train)?,
            selection: of(Split::Selection)?,
            test: of(Split::Test)?,
            source,
            warnings,
        })
    }
}

pub struct Round<'a> {
    pub config: &'a Config,
    pub harness: &'a Harness,
    pub ledger: &'a Ledger,
    /// The version of the skill that is in use now.
    pub skill: &'a Skill,
    pub cases: &'a Cases,
    pub repeat: u32,
    /// The model that writes the patches. `None` means the model that runs the cases.
    pub proposer: Option<&'a str>,
}

type OnTrial<'a> = &'a dyn Fn(&Trial);

pub enum Ending {
    /// Why there is no candidate.
    Unchanged(&'static str),
    /// The candidate's gates stop at the first one that it failed.
    Judged(Candidate),
}

impl Round<'_> {
    pub fn max_trials(&self) -> usize {
        let Cases { train, selection, test, .. } = self.cases;
        train.len() + 2 * (selection.len() + test.len()) * self.repeat as usize
    }

    pub async fn run(&self, on_trial: OnTrial<'_>) -> anyhow::Result<Ending> {
        let old_text = self.skill.text().map_err(anyhow::Error::msg)?;
        let keys = self.config.redactor();
        if let Some(finding) = gates::suspicions(&old_text, &keys).first() {
            bail!(ConfigError(format!("the skill would fail the security gate as it is ({finding}). Edit it first.")));
        }
        let trained = self.trials(self.skill, &self.cases.train, 1, on_trial).await?;
        let failures = self.failures(&trained);
        let lessons = self.lessons()?;
        if failures.is_empty() && lessons.is_empty() {
            return Ok(Ending::Unchanged("every train case passes, and there is no accepted lesson to learn from"));
        }
        let proposal = self.propose(&old_text, failures, lessons).await?;
        if proposal.patches.is_empty() {
            return Ok(Ending::Unchanged("the model proposed no patch"));
        }
        let (text, faults) = proposal.apply(&old_text);
        let mut gates = vec![gates::validity((self.skill, &old_text), &text, faults)];
        if let Some(new) = self.skill.with_text(text.clone()).ok().filter(|_| all_pass(&gates)) {
            gates.push(gates::security(self.skill, &new, &text, &keys));
            if all_pass(&gates) {
                let selection = self.compare_versions(&new, &self.cases.selection, on_trial).await?;
                gates.extend([selection.dynamic(), selection.regression()]);
            }
            if all_pass(&gates) {
                gates.push(self.compare_versions(&new, &self.cases.test, on_trial).await?.gain());
            }
        }
        for gate in &mut gates {
            gate.detail = keys.redact(std::mem::take(&mut gate.detail));
        }
        let reasons = proposal.patches.iter().map(|patch| headline(&keys.redact(patch.reason.clone()), 200));
        let reasons = reasons.filter(|reason| !reason.is_empty()).take(MAX_PATCHES).collect();
        Ok(Ending::Judged(Candidate { text: keys.redact(text), parent: self.ledger.current(), reasons, gates }))
    }

    /// A trial that could not be scored ends the round, since counting it as a failure would favour one version.
    async fn trials(
        &self,
        skill: &Skill,
        tasks: &[Task],
        repeat: u32,
        on_trial: OnTrial<'_>,
    ) -> anyhow::Result<Vec<Trial>> {
        let copy = skill.copy_to_temp().context("cannot copy the skill")?;
        let skill = Some((skill.name.as_str(), copy.path()));
        let batch = Batch { tasks, repeat, model_source: ModelSource::Model, sessions: None, skill };
        let trials = self.harness.run(batch, on_trial).await;
        if let Some((id, error)) = trials.iter().find_map(|trial| Some((&trial.id, trial.error.as_ref()?))) {
            bail!("the case {id} could not be scored, so nothing was changed: {error}");
        }
        ensure!(trials.len() == tasks.len() * repeat as usize, "it was stopped early, and nothing was changed");
        Ok(trials)
    }

    async fn compare_versions(
        &self,
        new: &Skill,
        tasks: &[Task],
        on_trial: OnTrial<'_>,
    ) -> anyhow::Result<PairedTrials> {
        let before = self.trials(self.skill, tasks, self.repeat, on_trial).await?;
        Ok(PairedTrials { before, after: self.trials(new, tasks, self.repeat, on_trial).await? })
    }

    fn failures(&self, trained: &[Trial]) -> Vec<Value> {
        let failed = self.cases.train.iter().zip(trained).filter(|(_, trial)| !trial.passed).take(MAX_FAILURES);
        let described = failed.map(|(task, trial)| {
            let calls = trial.calls.iter().take(MAX_CALLS).map(|call| {
                json!({"tool": call.name, "arguments": clip(&call.arguments.to_string(), 300), "result": call.result})
            });
            json!({
                "request": clip(&task.prompt, PIECE_BYTES),
                "calls": calls.collect::<Vec<_>>(),
                "answer": clip(&trial.answer, PIECE_BYTES),
                "wrong": clip(&trial.failures.join("\n"), PIECE_BYTES),
            })
        });
        // A command in a trial can still find the held-out cases. A failure that quotes one must not reach the
        // proposer.
        let held_out = || self.cases.selection.iter().chain(&self.cases.test);
        let is_clean = |failure: &Value| {
            let seen = failure["calls"].to_string() + &failure["answer"].to_string();
            let own = failure["request"].to_string();
            let marks = held_out()
                .map(|case| json!(clip(case.prompt.trim().lines().next().unwrap_or_default(), 80)).to_string());
            marks.into_iter().all(|mark| !seen.contains(mark.trim_matches('"')) || own.contains(mark.trim_matches('"')))
        };
        described.filter(is_clean).collect()
    }

    /// A project's skill learns nothing from other projects.
    fn lessons(&self) -> anyhow::Result<Vec<String>> {
        let mut all = Vec::new();
        for accepted in ACCEPTED_LESSONS {
            all.extend(accepted(self.config).map_err(anyhow::Error::msg)?);
        }
        // A project's skill learns only from lessons of that project.
        let is_this_project = |workspace: &String| self.config.workspace == Path::new(workspace);
        all.retain(|lesson| {
            self.skill.source != Source::Project || lesson.workspace.as_ref().is_none_or(is_this_project)
        });
        Ok(all.iter().rev().take(MAX_LESSONS).map(|lesson| clip(&lesson.content, PIECE_BYTES).to_owned()).collect())
    }

    async fn propose(&self, text: &str, failures: Vec<Value>, lessons: Vec<String>) -> anyhow::Result<Proposal> {
        let siblings = self.ledger.versions.iter().filter(|version| version.parent == Some(self.ledger.current()));
        let tried = siblings.filter(|version| version.state == State::Rejected).flat_map(|version| &version.notes);
        let evidence = json!({
            "text": text,
            "max_characters": gates::max_chars(text),
            "failed_cases": failures,
            "lessons": lessons,
            "tried_in_vain": tried.rev().take(2 * MAX_PATCHES).collect::<Vec<_>>(),
        });
        let asked = self.harness.ask(self.proposer, format!("{PROMPT}\n{evidence:#}"), Proposal::schema()).await;
        asked.map_err(|why| anyhow::anyhow!("the model proposed nothing usable, so nothing was changed: {why}"))
    }
}

pub fn all_pass(gates: &[Verdict]) -> bool {
    gates.iter().all(|gate| gate.passed)
}
