//! `/evolve`, and the decisions on lessons that `kongming evolve` and the web share.

use anyhow::{anyhow, ensure};

use super::reviewer::Reviewer;
use crate::agent::Agent;
use crate::config::Config;
use crate::conversation::commands::{Effect, ensure_no_typo};
use crate::conversation::{Item, Menu, first_word};
use crate::features::evolution::{self, Choice, Lesson, Lessons};
use crate::system::text::headline;

const DECISIONS: [&str; 5] = ["accept", "memory", "skill", "ignore", "revert"];

/// With no argument: the open lessons to pick from, or else a review.
pub fn evolve(agent: &mut Agent, line: &str) -> anyhow::Result<Effect> {
    let (config, words) = (agent.config(), agent.config().words());
    let lessons = Lessons::new(config).all().map_err(|why| anyhow!(why))?;
    let ((verb, rest), named) = (first_word(line), |id: &str| lessons.iter().rfind(|lesson| lesson.nutrient_id == id));
    let menu = |title: String, items: Vec<Item>| Menu { title, command: "evolve", items, preview: None, current: None };
    if let Some(lesson) = named(line) {
        let item = |choice: &&str| Item {
            value: format!("{choice} {line}"),
            label: words.get(&format!("evolve.{choice}")).to_owned(),
            detail: String::new(),
        };
        let mut choices = ["memory", "skill", "ignore"];
        choices.swap(0, usize::from(lesson.usual_choice() == Choice::Skill));
        let shown = describe(lesson);
        return Ok(Effect::menu(Menu {
            preview: Some(Box::new(move |_| shown.clone())),
            ..menu(lesson.title.clone(), choices.iter().map(item).collect())
        }));
    }
    ensure_no_typo("evolve", line, &[&DECISIONS[..], &["list", "review"]].concat(), words)?;
    if DECISIONS.contains(&verb) {
        return act(config, verb, rest).map(Effect::text).map_err(|why| anyhow!(why));
    }
    let open: Vec<Lesson> = lessons.into_iter().rev().filter(Lesson::is_open).collect();
    if (line.is_empty() || verb == "list") && !open.is_empty() {
        let item = |lesson: &Lesson| Item {
            value: lesson.nutrient_id.clone(),
            label: headline(&lesson.title, 80),
            detail: lesson.kind.clone(),
        };
        let items = open.iter().map(item).collect();
        let preview =
            move |id: &str| open.iter().find(|lesson| lesson.nutrient_id == id).map(describe).unwrap_or_default();
        return Ok(Effect::menu(Menu {
            preview: Some(Box::new(preview)),
            ..menu(words.get("evolve.title").to_owned(), items)
        }));
    }
    if verb == "list" {
        return Ok(Effect::text(words.get("evolve.none").to_owned()));
    }
    ensure!(config.can_learn(), words.get("evolve.off").to_owned());
    let reviewer = agent.extension::<Reviewer>().ok_or_else(|| anyhow!(words.get("evolve.off").to_owned()))?;
    reviewer.start(&agent.view(), if verb == "review" { rest } else { line }, "manual", true)?;
    Ok(Effect::text(words.get("evolve.started").to_owned()))
}

pub fn describe(Lesson { content, evidence, confidence, .. }: &Lesson) -> String {
    format!("{content}\n“{}” ({confidence})", headline(evidence, 300))
}

/// `verb` is accept, memory, skill, ignore or revert.
pub fn act(config: &Config, verb: &str, id: &str) -> Result<String, String> {
    let (lesson, words) = (Lessons::new(config).named(id)?, config.words());
    if verb == "revert" {
        return evolution::revert(&lesson, config).map(|()| words.fill("evolve.reverted", &[&id]));
    }
    Ok(match evolution::decide(&lesson, verb.parse().unwrap_or(lesson.usual_choice()), config)? {
        Some(path) => words.fill("memory.added", &[&config.home.show(&path)]),
        None => words.fill("evolve.ignored", &[&id]),
    })
}
