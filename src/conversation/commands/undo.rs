//! `/diff`, `/undo`, `/redo` and `/rewind`.

use super::{Effect, Item, Menu, session};
use crate::agent::Agent;
use crate::agent::checkpoints::{Conflicts, Restored, Step, UndoError};
use crate::config::Words;

/// These two are the answers to the question about a HEAD that has moved.
const CANCEL: &str = "--cancel";
const KEEP_COMMITS: &str = "--keep-commits";

pub fn diff(agent: &mut Agent, _: &str) -> anyhow::Result<Effect> {
    let diffs = agent.undo().diffs(agent.config.settings.text.decoder)?;
    Ok(if diffs.is_empty() {
        Effect::Text(agent.config.words().get("diff.none").to_owned())
    } else {
        Effect::Diffs(diffs)
    })
}

pub async fn step(agent: &mut Agent, step: Step<'_>, argument: &str) -> anyhow::Result<Effect> {
    let (words, (rest, conflicts)) = (agent.config.words(), split_force(argument));
    if rest == CANCEL {
        return Ok(Effect::Text(words.get("undo.none").to_owned()));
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
            Ok(Effect::Pick(Menu {
                title: words.fill("undo.head_moved", &[then, now]),
                command: "undo",
                items,
                preview: None,
                current: None,
            }))
        }
        _ => Ok(Effect::Text(describe(&restored?, &step, words))),
    }
}

pub async fn rewind(agent: &mut Agent, argument: &str) -> anyhow::Result<Effect> {
    let (words, (which, conflicts)) = (agent.config.words(), split_force(argument));
    if let Some(menu) = session::earlier_messages(agent, "rewind").filter(|_| which.is_empty()) {
        return Ok(Effect::Pick(menu));
    }
    let ((seq, text), session_id) = (session::earlier_message(agent, which)?, agent.session_id().clone());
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
    let Restored { turn_ms, restored, removed, not_saved, not_watched, failed } = report;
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
