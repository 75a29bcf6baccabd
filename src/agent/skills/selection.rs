//! Finds the skill and the version that a user names on a command line, with errors that say what to do.

use std::sync::Arc;

use super::{GATES, Ledger, Skill, Skills, Version, Versions};
use crate::config::{Config, ConfigError};
use crate::system::console;
use crate::system::process::local_time;
use crate::system::text::{did_you_mean, table};

pub fn refusal(text: String) -> anyhow::Error {
    ConfigError(text).into()
}

pub fn named<'a>(all: &'a Skills, name: &str) -> anyhow::Result<&'a Arc<Skill>> {
    all.named(name).ok_or_else(|| {
        let hint = did_you_mean(name, all.all().map(|skill| skill.name.as_str()));
        refusal(format!("there is no skill \"{name}\".{hint} `kongming skills list` shows them."))
    })
}

pub fn of<'a>(config: &Config, skill: &'a Skill) -> anyhow::Result<Versions<'a>> {
    Versions::of(skill, &config.home.root).ok_or_else(|| {
        let name = &skill.name;
        refusal(format!("{name} is built in, and has no versions. A skill of your own with that name takes its place."))
    })
}

pub fn change<T>(versions: &Versions, change: impl FnOnce(&mut Ledger) -> Result<T, String>) -> anyhow::Result<T> {
    let mut notices = Vec::new();
    let changed = versions.change(&mut notices, change);
    for notice in &notices {
        console::warn(notice);
    }
    changed.map_err(|why| refusal(format!("{why}.")))
}

/// The version that serves in this workspace.
pub fn here(config: &Config, ledger: &Ledger) -> u32 {
    ledger.bound(&config.workspace.to_string_lossy()).unwrap_or(ledger.current())
}

/// The skill in that version, or in the one that serves here.
pub fn served(config: &Config, skill: &Arc<Skill>, number: Option<u32>) -> anyhow::Result<Arc<Skill>> {
    if number.is_none() && !Versions::of(skill, &config.home.root).is_some_and(|versions| versions.exist()) {
        return Ok(skill.clone());
    }
    let versions = of(config, skill)?;
    change(&versions, |ledger| versions.skill(ledger, number.unwrap_or(here(config, ledger)))).map(Arc::new)
}

pub fn describe(version: &Version) -> String {
    let mut lines = vec![summary(version), gate_table(version)];
    lines.extend(version.notes.iter().map(|note| format!("  - {note}")));
    lines.retain(|line| !line.is_empty());
    crate::system::text::sanitize(&lines.join("\n"))
}

fn summary(version: &Version) -> String {
    let Version { number, parent, author, state, uses, errors, .. } = version;
    let mut parts = vec![format!("Version {number}: {}", state.as_str().replace('_', " "))];
    if version.disabled {
        parts.push("disabled".to_owned());
    }
    parts.push(match parent {
        Some(parent) => format!("by a {author} from version {parent}"),
        None => format!("by a {author}"),
    });
    parts.push(local_time(version.created_ms).to_string());
    if *uses > 0 {
        parts.push(format!("{errors} failed of {uses} used"));
    }
    parts.join(", ")
}

/// One row for each gate. It has no rows for a version that no gate has checked.
fn gate_table(version: &Version) -> String {
    let mut rows = Vec::new();
    if !version.gates.is_empty() {
        for name in GATES {
            let (mark, detail) = match version.gates.iter().find(|gate| gate.gate == name) {
                Some(gate) => (if gate.passed { "pass" } else { "FAIL" }, gate.detail.as_str()),
                None => ("-", "not run"),
            };
            rows.push(vec![format!("  {name}"), mark.to_owned(), detail.to_owned()]);
        }
    }
    table(&rows)
}
