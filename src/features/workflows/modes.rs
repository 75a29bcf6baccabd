//! The list of workflow modes.

use serde_json::Value;

use super::strategy::Mode;
use super::{deep_research, map_reduce, parallel, roundtable_review, task_flow};
use crate::system::text::{did_you_mean, headline};

const MODES: &[Mode] =
    &[parallel::MODE, map_reduce::MODE, deep_research::MODE, roundtable_review::MODE, task_flow::MODE];

pub fn mode_named(name: &str) -> Result<&'static Mode, String> {
    let wanted = name.trim().to_lowercase().replace('-', "_");
    MODES.iter().find(|mode| mode.name == wanted).ok_or_else(|| {
        let names: Vec<&str> = MODES.iter().map(|mode| mode.name).collect();
        let hint = did_you_mean(name, names.iter().copied());
        format!("There is no mode \"{}\".{hint} The modes are {}.", headline(name, 60), names.join(", "))
    })
}

/// The name of each mode, and the first line of its guide.
pub fn summaries() -> impl Iterator<Item = (&'static str, &'static str)> {
    MODES.iter().map(|mode| (mode.name, mode.guide.lines().next().unwrap_or_default()))
}

/// A line for each mode.
pub fn listing() -> String {
    summaries().map(|(name, summary)| format!("{name}: {summary}")).collect::<Vec<_>>().join("\n")
}

/// A mode's fields, their defaults and an example.
pub fn describe(mode: &str) -> Result<String, String> {
    mode_named(mode).map(|mode| format!("{}: {}{}", mode.name, mode.guide, prompt!("every-mode").trim_end()))
}

/// Checks that the mode accepts the payload. Roles and paths are checked only when the workflow runs.
pub fn check(mode: &str, payload: &Value) -> Result<(), String> {
    mode_named(mode)?.job(payload).map(drop)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_mode_takes_its_example_and_plain_text() {
        for Mode { name, guide, .. } in MODES {
            let example = guide.lines().find_map(|line| line.strip_prefix("Example: "));
            assert_eq!(check(name, &json!(example)), Ok(()));
            assert_eq!(check(name, &json!("a question")), Ok(()));
            assert!(check(name, &json!({})).is_err());
        }
    }

    #[test]
    fn a_plan_with_a_cycle_is_refused() {
        let nodes = [("a", "b"), ("b", "a")].map(|(id, need)| json!({"id": id, "title": id, "depends_on": [need]}));
        let refusal = check("task_flow", &json!({"plan": {"nodes": nodes}}));
        assert!(refusal.is_err_and(|why| why.contains("a cycle among a, b")));
    }
}
