//! Listing and changing saved rules, for `/permissions` and `kongming permissions`.

use anyhow::bail;
use serde::Serialize;

use super::Effect;
use crate::agent::Agent;
use crate::agent::safety::Permissions;
use crate::config::{Config, ConfigError, Rule};
use crate::conversation::first_word;
use crate::kernel::{Scope, SessionId, Verdict};

#[derive(Serialize)]
pub struct Listed {
    effect: Verdict,
    rule: String,
    /// `thread`, `project` or `settings`.
    scope: &'static str,
    outside_sandbox: bool,
}

impl std::fmt::Display for Listed {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "{:<5}  {:<8}  {}{}",
            self.effect,
            if self.scope == Scope::Thread.as_str() { "session" } else { self.scope },
            self.rule,
            if self.outside_sandbox { "  (outside the sandbox)" } else { "" }
        )
    }
}

/// The thread's file, if there is a thread, and the project's.
fn files(config: &Config, thread: Option<&SessionId>) -> Vec<Permissions> {
    let mut files = Vec::new();
    if let Some(id) = thread {
        files.push(Permissions::of_thread(&config.home, id));
    }
    files.push(Permissions::of_project(&config.home, &config.workspace));
    files
}

pub fn list(config: &Config, thread: Option<&SessionId>) -> Result<Vec<Listed>, ConfigError> {
    let mut listed = Vec::new();
    for file in files(config, thread) {
        let saved = file.load().map_err(ConfigError)?;
        for (effect, grants) in [(Verdict::Deny, saved.deny), (Verdict::Allow, saved.allow)] {
            listed.extend(grants.into_iter().map(|grant| Listed {
                effect,
                rule: grant.rule.text,
                scope: file.scope.as_str(),
                outside_sandbox: grant.outside_sandbox,
            }));
        }
    }
    for (effect, rules) in [
        (Verdict::Deny, &config.settings.safety.deny),
        (Verdict::Ask, &config.settings.safety.ask),
        (Verdict::Allow, &config.settings.safety.allow),
    ] {
        listed.extend(rules.iter().map(|rule| Listed {
            effect,
            rule: rule.text.clone(),
            scope: "settings",
            outside_sandbox: false,
        }));
    }
    Ok(listed)
}

pub fn remove(config: &Config, thread: Option<&SessionId>, rule: &str) -> Result<(), ConfigError> {
    let mut was_removed = false;
    for file in files(config, thread) {
        was_removed |= file.remove(rule.trim()).map_err(ConfigError)?;
    }
    if !was_removed {
        return Err(ConfigError(format!(
            "no saved rule is \"{rule}\". Write it as the list shows it; one from the settings is changed there."
        )));
    }
    Ok(())
}

pub fn slash(agent: &mut Agent, argument: &str) -> anyhow::Result<Effect> {
    let config = agent.config();
    let words = config.words();
    let thread = agent.session_id();
    let (argument, file) = match argument.strip_suffix("--project") {
        Some(rest) => (rest.trim(), Permissions::of_project(&config.home, &config.workspace)),
        None => (argument, Permissions::of_thread(&config.home, thread)),
    };
    let add = |verdict, rule: &str| {
        rule.parse::<Rule>().and_then(|rule| file.add(verdict, vec![rule.into()])).map_err(ConfigError)
    };
    match first_word(argument) {
        ("" | "list", "") => {}
        ("allow", rule) => add(Verdict::Allow, rule)?,
        ("deny", rule) => add(Verdict::Deny, rule)?,
        ("remove", rule) => remove(config, Some(thread), rule)?,
        _ => bail!(words.fill("needs_argument", &[&"/permissions [allow|deny|remove RULE [--project]]"])),
    }
    let rows: Vec<String> = list(config, Some(thread))?.iter().map(Listed::to_string).collect();
    Ok(Effect::text(if rows.is_empty() { words.get("permissions.none").to_owned() } else { rows.join("\n") }))
}
