//! Commands that move between sessions, or within one.

use anyhow::Context;

use super::Effect;
use crate::agent::Agent;
use crate::agent::safety::Permissions;
use crate::agent::sessions::{ExportFormat, Store, Trace};
use crate::config::{Backend, Config, ConfigError, SessionSettings};
use crate::conversation::{Item, Menu};
use crate::kernel::{Block, History, Message, Origin, Part, SessionError, SessionId};
use crate::system::process::local_time;
use crate::system::text::headline;

const LISTED_SESSIONS: usize = 500;
const NAMED_SESSIONS: usize = 5;
const PREVIEWED_MESSAGES: usize = 6;

pub fn new(agent: &mut Agent, _: &str) -> anyhow::Result<Effect> {
    agent.switch_session(&SessionId::random())?;
    let notice = agent.config().words().fill("session.new", &[agent.session_id()]);
    Ok(Effect::Opened { notice, clears_screen: false })
}

pub fn clear(agent: &mut Agent, _: &str) -> anyhow::Result<Effect> {
    Ok(match new(agent, "")? {
        Effect::Opened { notice, .. } => Effect::Opened { notice, clears_screen: true },
        other => other,
    })
}

pub fn resume(agent: &mut Agent, id: &str) -> anyhow::Result<Effect> {
    if id.is_empty() {
        return sessions(agent);
    }
    let words = agent.config().words();
    let id = named(agent.store(), id)?.with_context(|| words.fill("session.unknown", &[&id]))?;
    agent.switch_session(&id)?;
    Ok(Effect::Opened { notice: words.fill("session.resumed", &[&id]), clears_screen: false })
}

/// The one session that a person means by an id, the start of one, or a title.
pub fn named(store: &Store, name: &str) -> anyhow::Result<Option<SessionId>> {
    let mut found = store.find(name)?;
    if found.len() > 1 {
        let latest = found.iter().take(NAMED_SESSIONS).map(SessionId::as_str).collect::<Vec<_>>().join(", ");
        anyhow::bail!(ConfigError(format!(
            "\"{name}\" fits {} sessions. Give an id; the latest are {latest}.",
            found.len()
        )));
    }
    Ok(found.pop())
}

fn ensure_not_empty(agent: &Agent) -> anyhow::Result<()> {
    anyhow::ensure!(agent.history().prompts().next().is_some(), agent.config().words().get("session.empty").to_owned());
    Ok(())
}

pub fn fork(agent: &mut Agent, _: &str) -> anyhow::Result<Effect> {
    ensure_not_empty(agent)?;
    let original = agent.session_id().clone();
    agent.switch_session(&agent.store().fork(&original)?)?;
    // The screen already shows all that the fork holds.
    agent.take_opened_log();
    Ok(Effect::text(agent.config().words().fill("session.forked", &[agent.session_id(), &original])))
}

pub async fn rename(agent: &mut Agent, title: &str) -> anyhow::Result<Effect> {
    ensure_not_empty(agent)?;
    let title = headline(title, 200);
    agent.rename(title.clone()).await?;
    Ok(Effect::text(agent.config().words().fill("session.renamed", &[&title])))
}

pub fn export(agent: &mut Agent, file: &str) -> anyhow::Result<Effect> {
    ensure_not_empty(agent)?;
    let config = agent.config();
    let id = agent.session_id();
    let name = if file.is_empty() { format!("{id}.md") } else { file.to_owned() };
    let path = crate::system::fs::resolve(name.as_ref(), &config.cwd, &config.home.user);
    save_export(&path, &agent.store().export(id)?.render(ExportFormat::of_file(&path)))?;
    Ok(Effect::text(config.words().fill("session.exported", &[&config.home.show(&path)])))
}

/// Refuses to overwrite a file, because a mistake such as `README.md` would destroy it.
pub fn save_export(path: &std::path::Path, text: &str) -> anyhow::Result<()> {
    anyhow::ensure!(!path.exists(), "{} exists. Remove it, or name another file.", path.display());
    crate::system::fs::replace(path, text.as_bytes()).with_context(|| format!("cannot write {}", path.display()))
}

pub async fn compact(agent: &mut Agent, focus: &str) -> anyhow::Result<Effect> {
    ensure_not_empty(agent)?;
    Ok(Effect::Ran(agent.compact(focus).await))
}

/// This workspace's sessions come first.
fn sessions(agent: &Agent) -> anyhow::Result<Effect> {
    let config = agent.config();
    let words = config.words();
    let mut listings = agent.store().list(None, LISTED_SESSIONS)?;
    listings.retain(|listing| listing.session_id != *agent.session_id());
    listings.sort_by_key(|listing| config.workspace != listing.workspace);
    if listings.is_empty() {
        return Ok(Effect::text(words.get("session.none").to_owned()));
    }
    let items = listings.into_iter().map(|listing| Item {
        detail: format!(
            "{} · {} · {}",
            local_time(listing.updated_ms),
            config.home.show(listing.workspace.as_ref()),
            listing.session_id
        ),
        value: listing.session_id.to_string(),
        label: listing.title,
    });
    let store = agent.store().clone();
    let preview = move |id: &str| {
        let log = id.parse().ok().and_then(|id| store.read(&id).ok()).unwrap_or_default();
        preview_text(&History::new(&log.entries))
    };
    Ok(Effect::menu(Menu {
        title: words.get("slash.sessions").to_owned(),
        command: "resume",
        items: items.collect(),
        preview: Some(Box::new(preview)),
        current: None,
    }))
}

fn preview_text(history: &History) -> String {
    let messages = history.transcript().rev().filter_map(|(_, message)| match &**message {
        Message::User { origin: Origin::Person, parts } => Some(format!("› {}", headline(Part::typed(parts), 200))),
        Message::Assistant { blocks } => Some(headline(&Block::text_of(blocks), 300)).filter(|text| !text.is_empty()),
        _ => None,
    });
    let mut lines: Vec<String> = messages.take(PREVIEWED_MESSAGES).collect();
    lines.reverse();
    lines.join("\n")
}

/// The person's messages, latest first. `None` if there are none.
pub fn earlier_messages(agent: &Agent, command: &'static str) -> Option<Menu> {
    let numbered = agent.history().prompts().rev().zip(1..);
    let items: Vec<Item> = numbered
        .map(|((_, text), number)| Item {
            value: format!("{number}"),
            label: headline(text, 200),
            detail: String::new(),
        })
        .collect();
    if items.is_empty() {
        return None;
    }
    Some(Menu {
        title: agent.config().words().get(&format!("slash.{command}")).to_owned(),
        command,
        items,
        preview: None,
        current: None,
    })
}

/// The entry and text of a message. `which` counts from the latest, which is 1.
pub fn earlier_message(agent: &Agent, which: &str) -> anyhow::Result<(u64, String)> {
    let chosen =
        which.parse::<usize>().ok().and_then(|number| agent.history().prompts().nth_back(number.checked_sub(1)?));
    chosen.map(|(seq, text)| (seq, text.to_owned())).with_context(|| agent.config().words().get("back.none").to_owned())
}

pub async fn back(agent: &mut Agent, which: &str) -> anyhow::Result<Effect> {
    if let Some(menu) = earlier_messages(agent, "back").filter(|_| which.is_empty()) {
        return Ok(Effect::menu(menu));
    }
    let words = agent.config().words();
    let (seq, text) = earlier_message(agent, which)?;
    agent.rewind(seq).await?;
    Ok(Effect::Draft { notice: words.get("back.done").to_owned(), text })
}

pub async fn side_question(agent: &mut Agent, question: &str) -> anyhow::Result<Effect> {
    Ok(Effect::Ran(agent.ask_aside(question).await))
}

/// Deletes the session from every backend, since a migration leaves a copy behind.
pub fn delete(config: &Config, id: &SessionId) -> anyhow::Result<()> {
    let settings = &config.settings.session;
    let mut is_known = false;
    for backend in settings.nats.iter().map(|_| Backend::Nats).chain([Backend::File, Backend::Sqlite]) {
        let store = Store::new(&SessionSettings { backend, ..settings.clone() });
        if store.has(id)? {
            store.delete(id)?;
            is_known = true;
        }
    }
    anyhow::ensure!(is_known, SessionError::Unknown(id.clone()));
    // A later session of the same name must not inherit this one's rules.
    Permissions::of_thread(&config.home, id).clear()?;
    let trace = &config.settings.trace.output_path;
    Trace::erase(trace, id)
        .with_context(|| format!("the session is deleted, but its text is still in {}", trace.display()))
}

/// As [`named`], for a command line, where an unknown name is a mistake.
pub fn find(store: &Store, name: &str) -> anyhow::Result<SessionId> {
    let unknown = || ConfigError(format!("there is no session \"{name}\". `kongming sessions list` shows them."));
    Ok(named(store, name)?.ok_or_else(unknown)?)
}
