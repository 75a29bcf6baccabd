//! `kongming eval check`: tests whether a suite can tell a solution from no work at all. It calls no model.

use serde_json::json;

use super::preflight::check_tool_names;
use super::selection::Selection;
use crate::config::Config;
use crate::features::evals::{Batch, Harness, ModelSource, Task, Trial};
use crate::system::console;
use crate::system::progress::{Progress, cancel_on_signal};
use crate::system::text::headline;

pub async fn execute(selection: &Selection, config: Config, as_json: bool) -> anyhow::Result<u8> {
    let suite = selection.load()?;
    let mut harness = Harness::new(config.clone())?;
    check_tool_names(&suite, &config)?;
    harness.jobs = selection.jobs.map_or(4, usize::from);
    let solved: Vec<Task> = suite.tasks.iter().filter(|task| task.has_fixture()).cloned().collect();
    let progress = Progress::new(solved.len() + 2 * suite.tasks.len());
    let checking = async {
        let mut faults = Vec::new();
        for (model_source, tasks) in
            [(ModelSource::Fixture, &solved), (ModelSource::Idle, &suite.tasks), (ModelSource::Echo, &suite.tasks)]
        {
            let batch = Batch { tasks, repeat: 1, model_source, sessions: None, skill: None };
            let trials = harness.run(batch, &|_| progress.step(None)).await;
            faults.extend(trials.iter().filter_map(|trial| Some((trial.id.clone(), fault(model_source, trial)?))));
        }
        faults
    };
    let (mut faults, signal) = cancel_on_signal(&harness.cancel, checking).await?;
    drop(progress);
    if let Some(signal) = signal {
        return Ok(signal.exit_code());
    }
    faults.sort();
    faults.dedup();
    let count = suite.tasks.len();
    let unsolved = suite.tasks.len() - solved.len();
    if as_json {
        let faults: Vec<_> = faults.iter().map(|(id, fault)| json!({"id": id, "fault": fault})).collect();
        console::json(&json!({"tasks": count, "without_fixture": unsolved, "faults": faults}))?;
    } else {
        for (id, fault) in &faults {
            console::line(&format!("{id}: {}", headline(fault, 400)))?;
        }
        console::line(&format!("Tasks: {count}. Without a fixture: {unsolved}. Faults: {}.", faults.len()))?;
    }
    Ok(u8::from(!faults.is_empty()))
}

fn fault(model_source: ModelSource, trial: &Trial) -> Option<String> {
    match (model_source, trial.passed) {
        _ if trial.error.is_some() => trial.error.clone(),
        (ModelSource::Fixture, false) => Some(format!("its own solution fails: {}", trial.failures.join("; "))),
        (ModelSource::Idle, true) => Some("an agent that does nothing passes".to_owned()),
        (ModelSource::Echo, true) => Some("an agent that repeats the prompt passes".to_owned()),
        _ => None,
    }
}
