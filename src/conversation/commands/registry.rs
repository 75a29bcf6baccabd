//! The slash commands that are built in, and where each may be used.

use anyhow::bail;
use futures_util::future::BoxFuture;

use super::{
    Author, Effect, Line, agents, choose, extensions, learning, permissions, report, schedule, session, sitian, undo,
    workflow,
};
use crate::agent::checkpoints::Step;
use crate::agent::{Agent, Summary};
use crate::config::Words;

/// A command's help is the phrase `slash.<name>`.
pub const REGISTRY: &[Slash] = &[
    look("help", "", report::help),
    change("new", "", session::new),
    change("sessions", "[ID]", session::resume),
    change("resume", "[ID]", session::resume),
    change("clear", "", session::clear),
    work("back", "[N]", |agent, rest| Box::pin(session::back(agent, rest))),
    work("rewind", "[N]", |agent, rest| Box::pin(undo::rewind(agent, rest))).not_from_pipe(),
    change("fork", "", session::fork),
    work("rename", "TITLE", |agent, rest| Box::pin(session::rename(agent, rest))),
    change("export", "[FILE]", session::export).not_from_pipe(),
    work("compact", "[FOCUS]", |agent, rest| Box::pin(session::compact(agent, rest))).not_with_guest(),
    look("context", "", report::context),
    change("usage", "", report::usage).only_shows(),
    change("diff", "", undo::diff).only_shows(),
    work("undo", "[--force]", |agent, rest| Box::pin(undo::step(agent, Step::Undo, rest))).not_from_pipe(),
    work("redo", "[--force]", |agent, rest| Box::pin(undo::step(agent, Step::Redo, rest))).not_from_pipe(),
    change("model", "[PRESET]", choose::model).not_with_guest(),
    change("effort", "[EFFORT]", choose::effort).not_with_guest(),
    change("approval", "[MODE]", choose::approval).not_from_pipe(),
    change("permissions", "[…]", permissions::slash).not_from_pipe(),
    work("btw", "QUESTION", |agent, rest| Box::pin(session::aside(agent, rest))).not_with_guest(),
    change("goal", "[COMMAND]", choose::goal).not_from_pipe(),
    work("init", "[WISHES]", |agent, rest| Box::pin(extensions::init(agent, rest))),
    change("skills", "", extensions::skills).only_shows(),
    work("mcp", "", |agent, rest| Box::pin(extensions::mcp(agent, rest))).only_shows(),
    look("agents", "[cancel] [N]", agents::agents),
    work("workflow", "[MODE TASK]", |agent, rest| Box::pin(workflow::workflow(agent, rest))),
    change("schedule", "[…]", schedule::schedule).not_from_pipe(),
    change("inbox", "[…]", schedule::inbox),
    work("sitian", "[ID]", |agent, rest| Box::pin(sitian::sitian(agent, rest))).not_from_pipe(),
    change("memory", "[…]", learning::memory).not_from_pipe(),
    change("evolve", "[…]", learning::evolve).not_from_pipe(),
    look("status", "", report::status),
    look("copy", "", report::copy),
    look("quit", "", |_, _, _| Effect::Quit),
];

pub struct Slash {
    pub name: &'static str,
    /// In brackets if it may be left out.
    pub argument: &'static str,
    action: Action,
    is_taken_from_pipe: bool,
    applies_to_guest: bool,
    only_shows: bool,
}

enum Action {
    Look(Look),
    Change(Change),
    Work(Work),
}

/// Needs only a summary, so it also works while the agent is busy.
type Look = fn(&Summary, &str, Words) -> Effect;
type Change = fn(&mut Agent, &str) -> anyhow::Result<Effect>;
type Work = for<'a> fn(&'a mut Agent, &'a str) -> BoxFuture<'a, anyhow::Result<Effect>>;

const fn look(name: &'static str, argument: &'static str, action: Look) -> Slash {
    Slash::new(name, argument, Action::Look(action))
}

const fn change(name: &'static str, argument: &'static str, action: Change) -> Slash {
    Slash::new(name, argument, Action::Change(action))
}

const fn work(name: &'static str, argument: &'static str, action: Work) -> Slash {
    Slash::new(name, argument, Action::Work(action))
}

impl Slash {
    const fn new(name: &'static str, argument: &'static str, action: Action) -> Self {
        let only_shows = matches!(action, Action::Look(_));
        Self { name, argument, action, is_taken_from_pipe: true, applies_to_guest: true, only_shows }
    }

    /// It starts and changes nothing, so words after it do no harm.
    const fn only_shows(self) -> Self {
        Self { only_shows: true, ..self }
    }

    /// It can change files or permissions.
    const fn not_from_pipe(self) -> Self {
        Self { is_taken_from_pipe: false, ..self }
    }

    /// It is about our own model, whose place a guest has taken.
    const fn not_with_guest(self) -> Self {
        Self { applies_to_guest: false, ..self }
    }

    pub fn usage(&self) -> String {
        format!("/{} {}", self.name, self.argument).trim_end().to_owned()
    }

    pub fn help(&self, words: Words) -> String {
        words.get(&format!("slash.{}", self.name)).to_owned()
    }

    pub fn needs_argument(&self) -> bool {
        !self.argument.is_empty() && !self.argument.starts_with('[')
    }

    pub(super) async fn run(&self, agent: &mut Agent, argument: &str, author: Author) -> anyhow::Result<Effect> {
        let words = agent.config.words();
        // Words after a command that takes none may be a subcommand that the person expects it to have.
        let is_surplus = self.argument.is_empty() && !argument.is_empty() && !self.only_shows;
        if (self.needs_argument() && argument.is_empty()) || is_surplus {
            bail!(words.fill("needs_argument", &[&self.usage()]));
        }
        if let Some(guest) = agent.config.settings.guest.name.filter(|_| !self.applies_to_guest) {
            bail!(words.fill("not_with_guest", &[&self.name, &guest]));
        }
        if author == Author::Pipe && !self.is_taken_from_pipe {
            bail!(words.fill("not_from_pipe", &[&self.name]));
        }
        match self.action {
            Action::Look(look) => Ok(look(&agent.summary(), argument, words)),
            Action::Change(change) => change(agent, argument),
            Action::Work(work) => work(agent, argument).await,
        }
    }
}

pub fn find(name: &str) -> Option<&'static Slash> {
    let name = if name == "exit" { "quit" } else { name };
    REGISTRY.iter().find(|slash| slash.name.eq_ignore_ascii_case(name))
}

/// The effect of a line that does not need the agent, if this is one.
pub fn without_agent(line: &str, summary: &Summary, words: Words) -> Option<Effect> {
    let Line::Slash { name, argument } = Line::parse(line) else { return None };
    match find(name)?.action {
        Action::Look(look) => Some(look(summary, argument, words)),
        _ => None,
    }
}
