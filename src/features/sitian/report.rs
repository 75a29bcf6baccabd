//! The state for people: ranked suggestions, the summary, and the lines that open a chat.

use serde_json::{Value, json};

use super::files::{Files, SUGGESTIONS, SUMMARY, VERSION};
use super::logs::{list, text};
use super::state::{State, in_project};
use crate::config::{Config, Words};
use crate::system::process::{local_time, now_ms};
use crate::system::text::{headline, sanitize};

const SUGGESTED: usize = 20;
const EVIDENCE_SHOWN: usize = 6;
const DAY_MS: u64 = 86_400_000;

pub fn window_start_ms(config: &Config) -> u64 {
    now_ms().saturating_sub(u64::from(config.settings.sitian.scanner.recent_session_window_days) * DAY_MS)
}

pub fn publish(files: &Files, state: &State, words: Words, now: &str) -> anyhow::Result<()> {
    let items = state.open().take(SUGGESTED).map(|item| {
        json!({
            "workItemId": item.id,
            "title": item.title,
            "priority": item.priority,
            "status": item.status,
            "reason": headline(&item.finding.evidence.join("; "), 300),
            "nextAction": item.next_actions.concat(),
        })
    });
    let (items, open): (Vec<Value>, _) = (items.collect(), state.open().count());
    files.write(SUGGESTIONS, &json!({"version": VERSION, "generatedAt": now, "open": open, "items": items}))?;
    files.write_text(SUMMARY, &summary(state, words))
}

pub fn summary(state: &State, words: Words) -> String {
    if state.updated_at.is_empty() {
        return words.get("sitian.never").to_owned();
    }
    let mut next = Vec::new();
    for (rank, item) in state.open().take(SUGGESTED).enumerate() {
        next.push(format!("{}. {} [{}]\n   {}", rank + 1, item.title, item.id, item.next_actions.concat()));
        let evidence = &item.finding.evidence;
        // A session is named first, and output says most at its end.
        let is_shown = |index: usize| match item.finding.thread_id {
            Some(_) => index == 0 || index + EVIDENCE_SHOWN > evidence.len(),
            None => index < EVIDENCE_SHOWN,
        };
        let shown = evidence.iter().enumerate().filter(|(index, _)| is_shown(*index));
        next.extend(shown.map(|(_, line)| format!("   > {}", headline(line, 160))));
    }
    match state.open().count() {
        0 => next.push(words.get("sitian.none").to_owned()),
        open if open > SUGGESTED => next.push(words.fill("sitian.more", &[&(open - SUGGESTED)])),
        _ => {}
    }
    let recent = state
        .recent
        .iter()
        .map(|fact| format!("{}  {}", local_time(fact.at_ms), in_project(fact, &headline(&fact.subject, 100))));
    let bullets = |lines: &[String]| lines.iter().map(|line| format!("- {line}")).collect::<Vec<_>>();
    let sections = [
        (words.get("sitian.next"), next),
        (words.get("sitian.recent"), bullets(&recent.collect::<Vec<_>>())),
        (words.get("sitian.skipped"), bullets(&state.risks)),
        (words.get("sitian.offers"), bullets(&state.offers)),
    ];
    let filled = sections.iter().filter(|(_, lines)| !lines.is_empty());
    sanitize(&filled.map(|(head, lines)| format!("## {head}\n\n{}", lines.join("\n"))).collect::<Vec<_>>().join("\n\n"))
}

/// At most three lines, from the last scan's suggestions.
pub fn greeting(config: &Config) -> Vec<String> {
    let files = Files::new(config).ok().filter(|_| config.settings.sitian.greet);
    let stored: Value = files.and_then(|files| files.read(SUGGESTIONS).ok()).unwrap_or_default();
    let scanned = text(&stored["generatedAt"]).parse::<jiff::Timestamp>().ok();
    let at_ms = scanned.and_then(|at| u64::try_from(at.as_millisecond()).ok()).unwrap_or(0);
    let items = list(&stored["items"]);
    if items.is_empty() || at_ms == 0 || at_ms < window_start_ms(config) {
        return Vec::new();
    }
    let open = stored["open"].as_u64().unwrap_or(items.len() as u64);
    let titles = items.iter().take(2).map(|item| format!("  {}", headline(&sanitize(text(&item["title"])), 100)));
    [config.words().fill("sitian.greeting", &[&open, &local_time(at_ms)])].into_iter().chain(titles).collect()
}
