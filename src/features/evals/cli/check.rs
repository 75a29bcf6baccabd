//! `kongming eval check`: whether a suite can tell good work from none. It asks no model.

use serde_json::json;

use super::Selection;
use crate::config::Config;
use crate::features::evals::{Batch, Harness, ModelSource, Task, Trial};
use crate::system::console;
use crate::system::progress::{Progress, cancel_on_signal};
use crate::system::text::headline;

pub async fn execute(selection: &Selection, config: Config, as_json: bool) -> anyhow::Result<u8> {
    let (suite, mut harness) = (selection.load()?, Harness::new(config.clone())?);
    super::check_tool_names(&suite, &config)?;
    harness.jobs = selection.jobs.map_or(4, usize::from);
    let solved: Vec<Task> = suite.tasks.iter().filter(|task| task.has_fixture()).cloned().collect();
    let progress = Progress::new(solved.len() + 2 * suite.tasks.len());
    let checking = async {
        let mut faults = Vec::new();
        for (player, tasks) in
            [(ModelSource::Fixture, &solved), (ModelSource::Idle, &suite.tasks), (ModelSource::Parrot, &suite.tasks)]
        {
            let batch = Batch { tasks, repeat: 1, player, sessions: None, skill: None };
            let trials = harness.run(batch, &|_| progress.step(None)).await;
            faults.extend(trials.iter().filter_map(|trial| Some((trial.id.clone(), fault(player, trial)?))));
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
    let (count, unsolved) = (suite.tasks.len(), suite.tasks.len() - solved.len());
    if as_json {
        let faults: Vec<_> = faults.iter().map(|(id, fault)| json!({"id": id, "fault": fault})).collect();
        console::json(&json!({"tasks": count, "without_fixture": unsolved, "faults": faults}))?;
    } else {
        faults.iter().try_for_each(|(id, fault)| console::line(&format!("{id}: {}", headline(fault, 400))))?;
        console::line(&format!("Tasks: {count}. Without a fixture: {unsolved}. Faults: {}.", faults.len()))?;
    }
    Ok(u8::from(!faults.is_empty()))
}

fn fault(player: ModelSource, trial: &Trial) -> Option<String> {
    match (player, trial.passed) {
        _ if trial.error.is_some() => trial.error.clone(),
        (ModelSource::Fixture, false) => Some(format!("its own solution fails: {}", trial.failures.join("; "))),
        (ModelSource::Idle, true) => Some("an agent that does nothing passes".to_owned()),
        (ModelSource::Parrot, true) => Some("an agent that repeats the prompt passes".to_owned()),
        _ => None,
    }
}
