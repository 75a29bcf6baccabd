//! What a line that a person types means: a message, `!command` or `/command`. Every host shares it.
//! A command acts on the agent and returns an [`Effect`]; how that looks is up to the host.

mod agents;
mod choose;
pub mod documents;
mod effect;
mod extensions;
pub mod learning;
mod line;
pub mod mentions;
pub mod permissions;
mod registry;
pub mod report;
pub mod retell;
pub mod schedule;
pub mod session;
pub mod sitian;
pub mod undo;
pub mod workflow;

use anyhow::bail;

use crate::agent::Agent;
use crate::config::Words;
use crate::kernel::Part;
use crate::system::text::nearest;
pub use effect::{Effect, Item, Menu};
use line::first_word;
pub use line::{Line, is_in_name};
pub use registry::{REGISTRY, without_agent};

/// Commands of other agents. The phrase `instead.<name>` says what to use here.
const FOREIGN: [&str; 3] = ["config", "cost", "plan"];

/// Piped text may be anybody's, so it runs no command and attaches no file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Author {
    Person,
    Pipe,
}

pub async fn submit(agent: &mut Agent, line: &str, author: Author) -> anyhow::Result<Effect> {
    submit_with(agent, line, Vec::new(), author).await
}

/// `attached` goes with the line if that is a message.
pub async fn submit_with(agent: &mut Agent, line: &str, attached: Vec<Part>, author: Author) -> anyhow::Result<Effect> {
    agent.reload();
    let parsed = Line::parse(line);
    match parsed {
        Line::Shell(command) if author == Author::Person => {
            return Ok(Effect::Ran(agent.share(command.to_owned()).await));
        }
        Line::Slash { name, argument } if let Some(found) = registry::find(name) => {
            return found.run(agent, argument, author).await;
        }
        _ => {}
    }
    let (mut message, warning) = match author {
        Author::Person => with_files(agent, line).await?,
        Author::Pipe => (vec![Part::text(line)], None),
    };
    let brought = invocations(agent, line, author).await?;
    // Only a word that looks like one of our commands is taken for a mistyped one.
    if let (Line::Slash { name, .. }, true) = (parsed, brought.is_empty())
        && name.is_ascii()
        && !name.contains('.')
        && name.starts_with(char::is_alphabetic)
    {
        bail!(no_such_command(agent, name));
    }
    warning.into_iter().for_each(|warning| agent.announce(warning));
    message.extend(brought.into_iter().chain(attached));
    let outcome = agent.run(message).await;
    agent.learn(author == Author::Person);
    Ok(Effect::Ran(outcome))
}

async fn with_files(agent: &Agent, line: &str) -> anyhow::Result<(Vec<Part>, Option<String>)> {
    let (attacher, words, cancel) = (agent.attacher(), agent.config.words(), agent.control().cancellation());
    if !mentions::is_slow(&attacher, line) {
        return Ok(mentions::message(&attacher, line, words, &cancel)?);
    }
    let line = line.to_owned();
    let message = tokio::task::spawn_blocking(move || mentions::message(&attacher, &line, words, &cancel)).await?;
    // No run follows a refusal, so none would clear an interrupt.
    Ok(message.inspect_err(|_| agent.control().reset())?)
}

/// Refuses an argument whose first word is nearly one of a command's subcommands, and would else be taken for free text.
fn ensure_no_typo(command: &str, argument: &str, subcommands: &[&str], words: Words) -> anyhow::Result<()> {
    let (word, rest) = first_word(argument);
    // A longer text is a sentence, whose first word may be anything.
    let is_short = rest.split_whitespace().count() <= 2 && !subcommands.contains(&word);
    let means_list = ["ls", "show", "status", "help", "列表", "查看", "帮助"].contains(&word) && rest.is_empty();
    let near = nearest(word, subcommands.iter().copied())
        .or(subcommands.iter().copied().find(|it| means_list && *it == "list"));
    match near.filter(|_| is_short) {
        Some(near) => {
            bail!(words.fill("nearest_command", &[&format!("{command} {word}"), &format!("{command} {near}")]))
        }
        None => Ok(()),
    }
}

fn no_such_command(agent: &Agent, name: &str) -> String {
    let (words, extras) = (agent.config.words(), agent.extensions.commands());
    if FOREIGN.contains(&name) {
        return words.get(&format!("instead.{name}")).to_owned();
    }
    let known = REGISTRY.iter().map(|slash| slash.name).chain(extras.iter().map(|extra| &*extra.name));
    match known.clone().find(|known| known.starts_with(name)).or_else(|| nearest(name, known)) {
        Some(near) => words.fill("nearest_command", &[&name, &near]),
        None => words.fill("unknown_command", &[&name]),
    }
}

/// What a line brings in as `/name` or `$name`: skills, or a server's prompt.
pub async fn invocations(agent: &mut Agent, line: &str, author: Author) -> anyhow::Result<Vec<Part>> {
    agent.grants.clear();
    let parts = match (Line::parse(line), author) {
        (Line::Slash { name, argument }, _) => agent.invoke(name, argument).await?.unwrap_or_default(),
        (_, Author::Person) => agent.mentioned_skills(line)?,
        (_, Author::Pipe) => Vec::new(),
    };
    agent.grants.retain(|_| author == Author::Person);
    Ok(parts)
}
