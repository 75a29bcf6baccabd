//! `/diff`, `/undo`, `/redo` and `/rewind`.

use super::{Effect, session};
use crate::agent::Agent;
use crate::agent::checkpoints::{Conflicts, Restored, Step, UndoError};
use crate::agent::sessions::Store;
use crate::config::{Config, Words};
use crate::conversation::Output;
use crate::conversation::{Item, Menu};
use crate::kernel::{Activity, Entry, Record};
use crate::system::process::now_ms;

/// These two are the answers to the question about a HEAD that has moved.
const CANCEL: &str = "--cancel";
const KEEP_COMMITS: &str = "--keep-commits";

pub fn diff(agent: &mut Agent, argument: &str) -> anyhow::Result<Effect> {
    let step = match argument.to_lowercase().as_str() {
        "" => Step::Undo,
        "session" | "all" => Step::Rewind(agent.session_id(), 0),
        _ => anyhow::bail!(agent.config().words().fill("needs_argument", &[&"/diff [session]"])),
    };
    let diffs = agent.undo().diffs(&step, agent.config().settings.text.decoder)?;
    Ok(if diffs.is_empty() {
        Effect::text(agent.config().words().get("diff.none").to_owned())
    } else {
        Output::Diffs(diffs).into()
    })
}

pub async fn step(agent: &mut Agent, step: Step<'_>, argument: &str) -> anyhow::Result<Effect> {
    let words = agent.config().words();
    let (rest, conflicts) = split_force(argument);
    if rest == CANCEL {
        return Ok(Effect::text(words.get("undo.none").to_owned()));
    }
    anyhow::ensure!(rest.is_empty(), words.fill("needs_argument", &[&"/undo [--force], /redo [--force]"]));
    let restored = agent.restore(&step, conflicts).await;
    match restored.as_ref().err().and_then(anyhow::Error::downcast_ref) {
        Some(UndoError::HeadMoved(then, now)) => {
            let item = |(value, phrase): (&str, &str)| Item {
                value: value.to_owned(),
                label: words.get(phrase).to_owned(),
                detail: String::new(),
            };
            let items = [(CANCEL, "undo.keep"), (KEEP_COMMITS, "undo.anyway")].map(item).into();
            Ok(Effect::menu(Menu {
                title: words.fill("undo.head_moved", &[then, now]),
                command: "undo",
                items,
                preview: None,
                current: None,
            }))
        }
        _ => Ok(Effect::text(describe(&restored?, &step, words))),
    }
}

pub async fn rewind(agent: &mut Agent, argument: &str) -> anyhow::Result<Effect> {
    let words = agent.config().words();
    let (which, conflicts) = split_force(argument);
    if let Some(menu) = session::earlier_messages(agent, "rewind").filter(|_| which.is_empty()) {
        return Ok(Effect::menu(menu));
    }
    let (seq, text) = session::earlier_message(agent, which)?;
    let session_id = agent.session_id().clone();
    let step = Step::Rewind(&session_id, seq);
    let restored = agent.restore(&step, conflicts).await?;
    agent.rewind(seq).await?;
    Ok(Effect::Draft { notice: format!("{}\n{}", words.get("rewind.done"), describe(&restored, &step, words)), text })
}

fn split_force(argument: &str) -> (&str, Conflicts) {
    if argument == KEEP_COMMITS {
        return ("", Conflicts::StopAtFiles);
    }
    argument.strip_suffix("--force").map_or((argument, Conflicts::Stop), |rest| (rest.trim(), Conflicts::Overwrite))
}

pub fn describe(report: &Restored, step: &Step<'_>, words: Words) -> String {
    const NAMED: usize = 20;
    let Restored { turn_ms, restored, removed, not_saved, not_watched, failed, .. } = report;
    let phrase = match step {
        _ if restored.is_empty() => "undo.none",
        Step::Undo => "undo.done",
        Step::Redo => "undo.redone",
        Step::Rewind(..) => "undo.rewound",
    };
    let head = words.fill(phrase, &[&crate::system::process::local_time(turn_ms.unwrap_or(0))]);
    let kept: Vec<String> = restored.iter().filter(|file| !removed.contains(*file)).cloned().collect();
    let lists = [
        ("undo.restored", kept),
        ("undo.removed", removed.iter().cloned().collect()),
        ("undo.not_saved", not_saved.clone()),
        ("undo.not_watched", not_watched.iter().cloned().collect()),
        ("undo.failed", failed.clone()),
    ];
    let lines = lists.into_iter().filter(|(_, files)| !files.is_empty()).map(|(phrase, files)| {
        let named = files.iter().take(NAMED).map(String::as_str).chain((files.len() > NAMED).then_some("…"));
        words.fill(phrase, &[&files.len(), &named.collect::<Vec<_>>().join(", ")])
    });
    [head].into_iter().chain(lines).collect::<Vec<_>>().join("\n")
}

/// Adds an undo or a redo that was made outside any conversation to the session whose turn it was, so that a replay
/// shows it. A session that another process holds is left alone.
pub async fn note_in_session(config: &Config, restored: &Restored, step: &Step<'_>) {
    let store = Store::new(&config.settings.session);
    let id = restored.session_id.as_ref().and_then(|id| id.parse().ok()).filter(|id| store.has(id).unwrap_or(false));
    let Some((mut session, log)) = id.and_then(|id| store.open(&id).ok()) else { return };
    let line = if matches!(step, Step::Redo) { "kongming redo" } else { "kongming undo" }.to_owned();
    let text = describe(restored, step, config.words());
    let activities = [Activity::Command { line }, Activity::Reply { text, is_markdown: false }];
    let next_seq = log.entries.last().map_or(1, |last| last.seq + 1);
    for (seq, activity) in (next_seq..).zip(activities) {
        // The files are restored already, so a session that cannot be written is no reason to fail.
        let _ = session.append(&Entry::new(seq, now_ms(), Record::Activity(activity))).await;
    }
    let _ = session.sync().await;
}
