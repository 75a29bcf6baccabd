//! Two runs side by side, and whether their difference is more than chance.

use serde::Serialize;

use super::Record;
use super::record::Summary;
use super::report::{MEASURES, percent};
use super::statistics::sign_test;
use crate::system::text::table;

#[derive(Serialize)]
pub struct Comparison {
    before: Summary,
    after: Summary,
    /// How many tasks are in both runs. Only these tasks are compared.
    shared_tasks: usize,
    better: Vec<Change>,
    worse: Vec<Change>,
    p_value: f64,
    #[serde(skip)]
    titles: [String; 2],
    #[serde(skip)]
    caveats: Vec<String>,
}

/// A task's pass rate in each run.
#[derive(Serialize)]
struct Change {
    id: String,
    before: f64,
    after: f64,
}

impl Comparison {
    pub fn new(before: Record, after: Record) -> Self {
        let old = before.grouped_by(|trial| &trial.id);
        let new = after.grouped_by(|trial| &trial.id);
        let shared = old.iter().filter_map(|(id, old)| {
            Some(Change { id: id.clone(), before: old.pass_rate, after: new.get(id)?.pass_rate })
        });
        let (better, others): (Vec<_>, Vec<_>) = shared.partition(|task| task.after > task.before);
        let shared_tasks = better.len() + others.len();
        let worse: Vec<Change> = others.into_iter().filter(|task| task.after < task.before).collect();
        let named = |name: &str, run: &Record| run.caveats().iter().map(|text| format!("{name}: {text}")).collect();
        let mut caveats = <[Vec<String>]>::concat(&[named("Before", &before), named("After", &after)]);
        let is_uneven = shared_tasks < old.len().max(new.len());
        if is_uneven {
            caveats.push("The runs differ in their tasks, so the totals are not alike.".to_owned());
        }
        Self {
            p_value: sign_test(better.len(), worse.len()),
            titles: [before.title(), after.title()],
            before: before.summary,
            after: after.summary,
            shared_tasks,
            better,
            worse,
            caveats,
        }
    }

    pub fn text(&self) -> String {
        let row = |name: &str, before: &str, after: &str| vec![name.to_owned(), before.to_owned(), after.to_owned()];
        let [before, after] = [&self.before, &self.after].map(|run| run.total.cells());
        let mut rows = vec![row("", "Before", "After"), row("Run", &self.titles[0], &self.titles[1])];
        rows.push(row("Started", &self.before.started, &self.after.started));
        rows.extend(MEASURES.iter().zip(before.iter().zip(&after)).map(|(name, (old, new))| row(name, old, new)));
        for (sign, changes) in [("+", &self.better), ("-", &self.worse)] {
            let line = |task: &Change| row(&format!("{sign} {}", task.id), &percent(task.before), &percent(task.after));
            rows.extend(changes.iter().map(line));
        }
        let better = self.better.len();
        let worse = self.worse.len();
        let shared = self.shared_tasks;
        let reading = if self.p_value < 0.05 { "more than chance" } else { "chance could explain that" };
        let verdict = format!(
            "Of {shared} shared tasks, {better} got better and {worse} worse: {reading} (p = {:.3}).",
            self.p_value
        );
        [table(&rows), String::new(), verdict].into_iter().chain(self.caveats.clone()).collect::<Vec<_>>().join("\n")
    }
}
