//! Turns a line that is no built-in command into a request: its text, its files, and the skills that it names.

use anyhow::bail;

use super::registry;
use crate::agent::{Agent, Request};
use crate::config::ConfigError;
use crate::conversation::{Author, Line, mentions};
use crate::kernel::Part;
use crate::system::text::nearest;

/// Commands of other agents. The phrase `instead.<name>` says what to use here.
const OTHER_AGENTS_COMMANDS: [&str; 3] = ["config", "cost", "plan"];

pub async fn message(agent: &Agent, line: &str, author: Author) -> anyhow::Result<Request> {
    let (message, warning) = match author {
        Author::Person => with_files(agent, line).await?,
        Author::Pipe => (vec![Part::text(line)], None),
    };
    let mut request = Request::from(message);
    let is_invocation = add_invocations(agent, line, author, &mut request).await?;
    if let Line::Slash { name, .. } = Line::parse(line)
        && !is_invocation
        && looks_like_a_command(name)
    {
        bail!(no_such_command(agent, name));
    }
    if let Some(warning) = warning {
        agent.warn(warning);
    }
    Ok(request)
}

/// Adds what the line brings in as `/name`, `$name` or `@server:uri`. Says whether it is a `/name` that exists.
pub async fn add_invocations(
    agent: &Agent,
    line: &str,
    author: Author,
    request: &mut Request,
) -> Result<bool, ConfigError> {
    let invoker = agent.invoker();
    let mut is_invocation = false;
    if let Line::Slash { name, argument } = Line::parse(line) {
        is_invocation = agent.add_custom_command(name, argument, author == Author::Person, request)?
            || invoker.add_named(name, argument, request, &agent.control().cancellation()).await?;
    } else if author == Author::Person {
        invoker.add_mentioned(line, request)?;
        invoker.add_resources(line, request, &agent.control().cancellation()).await?;
    }
    if author == Author::Pipe {
        request.grants.clear();
    }
    Ok(is_invocation)
}

async fn with_files(agent: &Agent, line: &str) -> anyhow::Result<(Vec<Part>, Option<String>)> {
    let attacher = agent.attacher();
    let words = agent.config().words();
    let cancel = agent.control().cancellation();
    if !mentions::is_slow(&attacher, line) {
        return Ok(mentions::message(&attacher, line, words, &cancel)?);
    }
    let line = line.to_owned();
    Ok(tokio::task::spawn_blocking(move || mentions::message(&attacher, &line, words, &cancel)).await??)
}

/// Anything else after a slash, such as a file's name or Chinese prose, is a message.
fn looks_like_a_command(name: &str) -> bool {
    name.is_ascii() && !name.contains('.') && name.starts_with(char::is_alphabetic)
}

fn no_such_command(agent: &Agent, name: &str) -> String {
    let words = agent.config().words();
    if OTHER_AGENTS_COMMANDS.contains(&name) {
        return words.get(&format!("instead.{name}")).to_owned();
    }
    let added = agent.resources().commands();
    let known = registry::all().map(|command| command.name).chain(added.iter().map(|command| &*command.name));
    let known: Vec<&str> = known.collect();
    match known.iter().copied().find(|known| known.starts_with(name)).or_else(|| nearest(name, known.iter().copied())) {
        Some(near) => words.fill("nearest_command", &[&name, &near]),
        None => words.fill("unknown_command", &[&name]),
    }
}
