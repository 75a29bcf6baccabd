//! Presents the state to the user: the ranked suggestions, the summary, and the greeting at the start of a chat.

use serde_json::{Value, json};

use super::files::{Files, SUGGESTIONS, SUMMARY};
use super::finding::Finding;
use super::logs::{list, text};
use super::state::{State, VERSION, with_project_name};
use crate::config::{Config, Words};
use crate::system::process::{local_time, now_ms};
use crate::system::text::{headline, sanitize};

const MAX_SUGGESTIONS: usize = 20;
const EVIDENCE_SHOWN: usize = 6;
const DAY_MS: u64 = 86_400_000;

pub fn window_start_ms(config: &Config) -> u64 {
    now_ms().saturating_sub(u64::from(config.settings.sitian.scanner.recent_session_window_days) * DAY_MS)
}

pub fn publish(files: &Files, state: &State, words: Words, now: &str) -> anyhow::Result<()> {
    let items = state.open().take(MAX_SUGGESTIONS).map(|item| {
        json!({
            "workItemId": item.id,
            "title": item.title,
            "priority": item.priority,
            "status": item.status,
            "reason": headline(&item.finding.evidence.join("; "), 300),
            "nextAction": item.next_actions.concat(),
        })
    });
    let items: Vec<Value> = items.collect();
    let open = state.open().count();
    files.write(SUGGESTIONS, &json!({"version": VERSION, "generatedAt": now, "open": open, "items": items}))?;
    files.write_text(SUMMARY, &summary(state, words))
}

pub fn summary(state: &State, words: Words) -> String {
    if state.updated_at.is_empty() {
        return words.get("sitian.never").to_owned();
    }

    let recent: Vec<String> = state
        .recent
        .iter()
        .map(|fact| format!("{}  {}", local_time(fact.at_ms), with_project_name(fact, &headline(&fact.subject, 100))))
        .collect();
    let sections = [
        (words.get("sitian.next"), next_steps(state, words)),
        (words.get("sitian.recent"), bullets(&recent)),
        (words.get("sitian.skipped"), bullets(&state.risks)),
        (words.get("sitian.offers"), bullets(&state.offers)),
    ];

    let mut rendered = Vec::new();
    for (heading, lines) in sections {
        if !lines.is_empty() {
            rendered.push(format!("## {heading}\n\n{}", lines.join("\n")));
        }
    }
    sanitize(&rendered.join("\n\n"))
}

fn next_steps(state: &State, words: Words) -> Vec<String> {
    let mut lines = Vec::new();
    for (rank, item) in state.open().take(MAX_SUGGESTIONS).enumerate() {
        lines.push(format!("{}. {} [{}]\n   {}", rank + 1, item.title, item.id, item.next_actions.concat()));
        for (index, line) in item.finding.evidence.iter().enumerate() {
            if is_evidence_shown(&item.finding, index) {
                lines.push(format!("   > {}", headline(line, 160)));
            }
        }
    }

    let open = state.open().count();
    if open == 0 {
        lines.push(words.get("sitian.none").to_owned());
    } else if open > MAX_SUGGESTIONS {
        lines.push(words.fill("sitian.more", &[&(open - MAX_SUGGESTIONS)]));
    }
    lines
}

/// For a session, the first line names it, and the last lines of a command's output say the most.
fn is_evidence_shown(finding: &Finding, index: usize) -> bool {
    match finding.thread_id {
        Some(_) => index == 0 || index + EVIDENCE_SHOWN > finding.evidence.len(),
        None => index < EVIDENCE_SHOWN,
    }
}

fn bullets(lines: &[String]) -> Vec<String> {
    lines.iter().map(|line| format!("- {line}")).collect()
}

/// Returns at most three lines about the last scan's suggestions.
pub fn greeting(config: &Config) -> Vec<String> {
    if !config.settings.sitian.greet {
        return Vec::new();
    }
    let Ok(files) = Files::new(config) else { return Vec::new() };
    let stored: Value = files.read(SUGGESTIONS).unwrap_or_default();
    let scanned = text(&stored["generatedAt"]).parse::<jiff::Timestamp>().ok();
    let at_ms = scanned.and_then(|at| u64::try_from(at.as_millisecond()).ok()).unwrap_or(0);
    let items = list(&stored["items"]);
    if items.is_empty() || at_ms == 0 || at_ms < window_start_ms(config) {
        return Vec::new();
    }

    let open = stored["open"].as_u64().unwrap_or(items.len() as u64);
    let mut lines = vec![config.words().fill("sitian.greeting", &[&open, &local_time(at_ms)])];
    for item in items.iter().take(2) {
        lines.push(format!("  {}", headline(&sanitize(text(&item["title"])), 100)));
    }
    lines
}
