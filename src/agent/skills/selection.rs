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
    notices.iter().for_each(|notice| console::warn(notice));
    changed.map_err(|why| refusal(format!("{why}.")))
}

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
    let Version { number, parent, author, state, uses, errors, gates, notes, .. } = version;
    let head = [
        Some(format!("Version {number}: {}", state.as_str().replace('_', " "))),
        version.disabled.then(|| "disabled".to_owned()),
        Some(format!("by a {author}{}", parent.map(|parent| format!(" from version {parent}")).unwrap_or_default())),
        Some(local_time(version.created_ms).to_string()),
        (*uses > 0).then(|| format!("{errors} failed of {uses} used")),
    ];
    let rows = GATES.iter().filter(|_| !gates.is_empty()).map(|name| {
        let (mark, detail) = match gates.iter().find(|gate| gate.gate == *name) {
            Some(gate) => (if gate.passed { "pass" } else { "FAIL" }, gate.detail.as_str()),
            None => ("-", "not run"),
        };
        vec![format!("  {name}"), mark.to_owned(), detail.to_owned()]
    });
    let head = [head.into_iter().flatten().collect::<Vec<_>>().join(", "), table(&rows.collect::<Vec<_>>())];
    let lines = head.into_iter().chain(notes.iter().map(|note| format!("  - {note}")));
    crate::system::text::sanitize(&lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n"))
}
