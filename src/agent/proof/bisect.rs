//! `/bisect`: finds the step of a session after which a command fails, by running it on earlier states in a scratch copy.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::changes::is_work;
use super::environment::ProofEnvironment;
use super::output::NOT_FOUND;
use crate::agent::checkpoints::{State, Turn};
use crate::agent::worktree::Scratch;
use crate::kernel::{CheckRunner, Confinement, Exit, Halt};
use crate::system::text::headline;

const MAX_DIFFS: usize = 10;

type States = BTreeMap<PathBuf, State>;

/// The states that a session's files have gone through. Point 0 is the start, and point N follows step N.
#[derive(Default)]
struct Timeline {
    start: States,
    steps: Vec<Step>,
}

struct Step {
    /// The entry with which its turn began. `None` for changes that were made between two turns, by someone else.
    turn_seq: Option<u64>,
    command: Option<String>,
    files: States,
}

/// What a bisection has found.
pub struct Finding {
    pub text: String,
    /// The files that the step changed, each with its diff.
    pub diffs: Vec<(String, String)>,
}

impl Timeline {
    fn of(turns: &[Turn], workspace: &Path) -> Self {
        let mut timeline = Self::default();
        let mut now = States::new();
        for turn in turns {
            let mut edited_meanwhile = States::new();
            for (path, change) in &turn.changes {
                timeline.start.entry(path.0.clone()).or_insert(change.before.clone());
                if now.get(&path.0).is_some_and(|state| *state != change.before) {
                    edited_meanwhile.insert(path.0.clone(), change.before.clone());
                }
            }
            timeline.steps.push(Step { turn_seq: None, command: None, files: edited_meanwhile });

            let last_states: States =
                turn.changes.iter().map(|(path, change)| (path.0.clone(), change.after.clone())).collect();
            if turn.steps.is_empty() {
                timeline.steps.push(Step { turn_seq: Some(turn.seq), command: None, files: last_states.clone() });
            }
            for step in &turn.steps {
                let files = step.files.iter().map(|(path, state)| (path.0.clone(), state.clone())).collect();
                timeline.steps.push(Step { turn_seq: Some(turn.seq), command: step.command.clone(), files });
            }
            now.extend(last_states);
        }

        // A file of which some state was not saved stays as it is now at every point.
        let all_states = timeline.steps.iter().flat_map(|step| &step.files).chain(&timeline.start);
        let unsaved: Vec<PathBuf> =
            all_states.filter(|(_, state)| **state == State::Unsaved).map(|(path, _)| path.clone()).collect();
        let is_kept = |path: &PathBuf| is_work(path, workspace) && !unsaved.contains(path);
        timeline.start.retain(|path, _| is_kept(path));
        for step in &mut timeline.steps {
            step.files.retain(|path, state| is_kept(path) && !matches!(state, State::Folder | State::Skipped(_)));
        }
        timeline.steps.retain(|step| !step.files.is_empty());
        timeline
    }

    fn states_at(&self, point: usize) -> States {
        let mut states = self.start.clone();
        states.extend(self.steps[..point].iter().flat_map(|step| step.files.clone()));
        states
    }
}

struct Bisection<'a> {
    environment: &'a ProofEnvironment,
    timeline: &'a Timeline,
    scratch: Scratch,
    command: &'a str,
}

impl Bisection<'_> {
    /// The user typed the command, so it needs no gate.
    async fn run(&self, remark: String, runner: &mut dyn CheckRunner) -> Result<Option<Exit>, Halt> {
        let environment = self.environment;
        let check = environment.in_scratch(&self.scratch, self.command, &environment.config.cwd, remark);
        let output = runner.run(&check, Confinement::Free).await?;
        if runner.cancellation().is_cancelled() { Err(Halt::Cancelled) } else { Ok(output.details.exit) }
    }

    /// Each point gets a new copy, since what one run has left behind could decide the next.
    async fn passes_at(&mut self, point: usize, runner: &mut dyn CheckRunner) -> Result<bool, Halt> {
        let states = self.timeline.states_at(point).into_iter().collect();
        let scratch = self.environment.scratch(states, runner.cancellation()).await.map_err(Halt::Failed)?;
        scratch.take_build_of(&self.scratch);
        self.scratch = scratch;
        let remark = self.environment.config.words().fill("bisect.at", &[&point, &self.timeline.steps.len()]);
        Ok(self.run(remark, runner).await? == Some(Exit::Code(0)))
    }

    /// The step that turned a pass into a failure. `None` if the command passes at no point that was tried.
    ///
    /// It first goes back in growing strides, and not straight to the start, because a test that the session has added
    /// cannot pass there.
    async fn breaking_step(&mut self, runner: &mut dyn CheckRunner) -> Result<Option<usize>, Halt> {
        let mut failing = self.timeline.steps.len();
        let mut stride = 1;
        let mut passing = loop {
            if failing == 0 {
                return Ok(None);
            }
            let point = failing.saturating_sub(stride);
            if self.passes_at(point, runner).await? {
                break point;
            }
            failing = point;
            stride *= 2;
        };
        while failing - passing > 1 {
            let middle = passing.midpoint(failing);
            if self.passes_at(middle, runner).await? { passing = middle } else { failing = middle }
        }
        Ok(Some(failing))
    }
}

impl ProofEnvironment {
    pub async fn bisect(&self, command: &str, runner: &mut dyn CheckRunner) -> Result<Finding, Halt> {
        let words = self.config.words();
        let only = |phrase: &str| Ok(Finding { text: words.get(phrase).to_owned(), diffs: Vec::new() });
        let timeline = Timeline::of(&self.recorder.turns_of(&self.session_id), &self.config.workspace);
        if timeline.steps.is_empty() {
            return only("proof.no_change");
        }
        let scratch = self.scratch(Vec::new(), runner.cancellation()).await.map_err(Halt::Failed)?;
        let mut bisection = Bisection { environment: self, timeline: &timeline, scratch, command };
        let exit_now = bisection.run(words.get("bisect.now").to_owned(), runner).await?;
        if exit_now == Some(Exit::Code(0)) {
            return only("bisect.passes");
        }
        if bisection.passes_at(timeline.steps.len(), runner).await? {
            return only("bisect.after_last");
        }
        let Some(number) = bisection.breaking_step(runner).await? else {
            return only(if exit_now == Some(Exit::Code(NOT_FOUND)) { "bisect.not_started" } else { "bisect.never" });
        };

        let step = &timeline.steps[number - 1];
        let message = step.turn_seq.and_then(|seq| runner.history().prompts().find(|(at, _)| *at >= seq));
        let mut lines = vec![words.fill("bisect.found", &[&number, &timeline.steps.len()])];
        match (step.turn_seq, message) {
            (None, _) => lines.push(words.get("bisect.by_others").to_owned()),
            (_, Some((_, text))) => lines.push(words.fill("bisect.message", &[&headline(text, 120)])),
            (_, None) => {}
        }
        lines.extend(step.command.iter().map(|command| words.fill("bisect.command", &[&headline(command, 200)])));
        Ok(Finding { text: lines.join("\n"), diffs: self.diffs(&timeline.states_at(number - 1), &step.files) })
    }

    fn diffs(&self, before: &States, after: &States) -> Vec<(String, String)> {
        let text = |state: &State| self.recorder.store().text_of(state, self.config.settings.text.decoder);
        let diff = |(path, state): (&PathBuf, &State)| {
            let texts = before.get(path).and_then(text).zip(text(state));
            let diff = texts.map(|(old, new)| crate::system::text::unified_diff(&old, &new)).unwrap_or_default();
            (path.strip_prefix(&self.config.workspace).unwrap_or(path).display().to_string(), diff)
        };
        after.iter().take(MAX_DIFFS).map(diff).collect()
    }
}
