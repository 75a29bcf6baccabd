//! Commands that change how the agent works, for this conversation only. With no argument they offer a menu.

use anyhow::anyhow;

use super::Effect;
use crate::agent::Agent;
use crate::config::{ApprovalMode, Choices, Effort};
use crate::conversation::{Item, Menu};

fn menu(
    agent: &Agent,
    command: &'static str,
    current: Option<String>,
    choices: impl Iterator<Item = (String, String)>,
) -> anyhow::Result<Effect> {
    let words = agent.config().words();
    let mut choices: Vec<_> = choices.collect();
    // A model given as PRESET:MODEL is in no catalog.
    let unlisted = current.clone().filter(|current| choices.iter().all(|(value, _)| value != current));
    choices.extend(unlisted.map(|value| (value, String::new())));
    let item = |(value, detail): (String, String)| {
        let label = if Some(&value) == current.as_ref() { words.fill("current", &[&value]) } else { value.clone() };
        Item { label, value, detail }
    };
    let title = words.get(&format!("slash.{command}")).to_owned();
    let items = choices.into_iter().map(item).collect();
    Ok(Effect::menu(Menu { title, command, items, preview: None, current }))
}

pub fn model(agent: &mut Agent, preset_id: &str) -> anyhow::Result<Effect> {
    let config = agent.config();
    let words = config.words();
    if preset_id.is_empty() {
        let mut presets: Vec<_> = config.catalog.presets().iter().collect();
        presets.sort_by_key(|preset| (preset.missing_key(&config.env).is_some(), preset.key(&config.env).is_none()));
        let items = presets.into_iter().map(|preset| {
            let lack = preset.missing_key(&config.env).map(|name| format!(" · {}", words.fill("needs_key", &[&name])));
            (preset.id.clone(), format!("{} · {}K{}", preset.model, preset.window() / 1000, lack.unwrap_or_default()))
        });
        return menu(agent, "model", Some(agent.state().preset_id), items);
    }
    let choices = Choices { preset: Some(preset_id.to_owned()), ..Choices::default() };
    Ok(Effect::Choose { choices, notice: |now| now.words.fill("now.model", &[&now.preset_id]) })
}

pub fn effort(agent: &mut Agent, word: &str) -> anyhow::Result<Effect> {
    if word.is_empty() {
        let current = agent.state().effort.map(|effort| effort.to_string());
        return menu(agent, "effort", current, Effort::WORDS.iter().map(|word| ((*word).to_owned(), String::new())));
    }
    let effort: Effort = word.parse().map_err(|why: String| anyhow!(why))?;
    let choices = Choices { effort: Some(effort), ..Choices::default() };
    Ok(Effect::Choose {
        choices,
        notice: |now| now.words.fill("now.effort", &[&now.effort.map_or("", Effort::as_str)]),
    })
}

pub fn approval(agent: &mut Agent, word: &str) -> anyhow::Result<Effect> {
    let words = agent.config().words();
    if word.is_empty() {
        return menu(
            agent,
            "approval",
            Some(agent.state().approval.get().to_string()),
            ApprovalMode::WORDS.iter().map(|mode| ((*mode).to_owned(), words.get(&format!("mode.{mode}")).to_owned())),
        );
    }
    let mode: ApprovalMode = word.parse().map_err(|why: String| anyhow!(why))?;
    let choices = Choices { approval: Some(mode), ..Choices::default() };
    Ok(Effect::Choose { choices, notice: |now| now.words.fill("now.approval", &[&now.approval.get()]) })
}

pub fn goal(agent: &mut Agent, command: &str) -> anyhow::Result<Effect> {
    let words = agent.config().words();
    agent.goal = (!command.is_empty()).then(|| command.to_owned());
    Ok(Effect::text(if command.is_empty() {
        words.get("goal.cleared").to_owned()
    } else {
        words.fill("goal.set", &[&command])
    }))
}
