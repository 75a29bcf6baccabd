//! `/evolve`, and the decisions on lessons that `kongming evolve` and the web share.

use anyhow::{anyhow, ensure};

use super::reviewer::Reviewer;
use crate::agent::Agent;
use crate::config::{Config, Words};
use crate::conversation::commands::{Effect, ensure_no_typo};
use crate::conversation::{Item, Menu, first_word};
use crate::features::evolution::{self, Choice, Lesson, LessonStore};
use crate::system::text::headline;

const DECISIONS: [&str; 5] = ["accept", "memory", "skill", "ignore", "revert"];

/// With no argument, it offers the open lessons to pick from, or starts a review if there are none.
pub fn evolve(agent: &mut Agent, line: &str) -> anyhow::Result<Effect> {
    let config = agent.config();
    let words = config.words();
    let lessons = LessonStore::new(config).all().map_err(|why| anyhow!(why))?;
    if let Some(lesson) = lessons.iter().rfind(|lesson| lesson.nutrient_id == line) {
        return Ok(Effect::menu(decision_menu(lesson, words)));
    }

    ensure_no_typo("evolve", line, &[&DECISIONS[..], &["list", "review"]].concat(), words)?;
    let (verb, rest) = first_word(line);
    if DECISIONS.contains(&verb) {
        return apply_decision(config, verb, rest).map(Effect::text).map_err(|why| anyhow!(why));
    }

    let open: Vec<Lesson> = lessons.into_iter().rev().filter(Lesson::is_open).collect();
    if (line.is_empty() || verb == "list") && !open.is_empty() {
        return Ok(Effect::menu(lesson_menu(open, words)));
    }
    if verb == "list" {
        return Ok(Effect::text(words.get("evolve.none").to_owned()));
    }

    ensure!(config.can_learn(), words.get("evolve.off").to_owned());
    let reviewer = agent.extension::<Reviewer>().ok_or_else(|| anyhow!(words.get("evolve.off").to_owned()))?;
    let focus = if verb == "review" { rest } else { line };
    reviewer.start(&agent.view(), focus, "manual", true)?;
    Ok(Effect::text(words.get("evolve.started").to_owned()))
}

/// Offers the decisions on one lesson, with the usual one first.
fn decision_menu(lesson: &Lesson, words: Words) -> Menu {
    let choices = if lesson.default_choice() == Choice::Skill {
        ["skill", "memory", "ignore"]
    } else {
        ["memory", "skill", "ignore"]
    };
    let items = choices.iter().map(|choice| Item {
        value: format!("{choice} {}", lesson.nutrient_id),
        label: words.get(&format!("evolve.{choice}")).to_owned(),
        detail: String::new(),
    });
    let description = describe(lesson);
    Menu {
        title: lesson.title.clone(),
        command: "evolve",
        items: items.collect(),
        preview: Some(Box::new(move |_| description.clone())),
        current: None,
    }
}

fn lesson_menu(lessons: Vec<Lesson>, words: Words) -> Menu {
    let item = |lesson: &Lesson| Item {
        value: lesson.nutrient_id.clone(),
        label: headline(&lesson.title, 80),
        detail: lesson.kind.clone(),
    };
    let items = lessons.iter().map(item).collect();
    let preview =
        move |id: &str| lessons.iter().find(|lesson| lesson.nutrient_id == id).map(describe).unwrap_or_default();
    Menu {
        title: words.get("evolve.title").to_owned(),
        command: "evolve",
        items,
        preview: Some(Box::new(preview)),
        current: None,
    }
}

pub fn describe(Lesson { content, evidence, confidence, .. }: &Lesson) -> String {
    format!("{content}\n“{}” ({confidence})", headline(evidence, 300))
}

/// `verb` is accept, memory, skill, ignore or revert.
pub fn apply_decision(config: &Config, verb: &str, id: &str) -> Result<String, String> {
    let lesson = LessonStore::new(config).find(id)?;
    let words = config.words();
    if verb == "revert" {
        evolution::revert(&lesson, config)?;
        return Ok(words.fill("evolve.reverted", &[&id]));
    }

    let choice = verb.parse().unwrap_or(lesson.default_choice());
    Ok(match evolution::decide(&lesson, choice, config)? {
        Some(path) => words.fill("memory.added", &[&config.home.show(&path)]),
        None => words.fill("evolve.ignored", &[&id]),
    })
}
