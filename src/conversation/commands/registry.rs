//! What a slash command is, and where each may be used. The linker collects the lists in [`SLASH_COMMANDS`], so nothing
//! here names a feature.

use std::sync::LazyLock;

use anyhow::bail;
use futures_util::future::BoxFuture;
use linkme::distributed_slice;

use super::Effect;
use crate::agent::{Agent, AgentState};
use crate::config::Words;
use crate::conversation::{Author, HostTraits, Line, Output};

#[distributed_slice]
pub static SLASH_COMMANDS: [&'static [SlashCommand]];

/// Its help is the phrase `slash.<name>` in `config/words.yaml`.
pub struct SlashCommand {
    pub name: &'static str,
    /// In brackets if it may be left out.
    pub argument: &'static str,
    /// It changes sessions, copies, gives help or quits, which an editor does in its own way.
    pub is_navigation: bool,
    /// It and its reply are stored, because a replay would mislead without them.
    pub(in crate::conversation) is_replayed: bool,
    /// The line itself becomes a message, and is shown as one.
    pub(in crate::conversation) sends_a_message: bool,
    action: Action,
    is_taken_from_pipe: bool,
    applies_to_guest: bool,
    ignores_extra_words: bool,
}

enum Action {
    Look(Look),
    Change(Change),
    Work(Work),
}

type Look = fn(&AgentState, &str) -> Vec<Output>;
type Change = fn(&mut Agent, &str) -> anyhow::Result<Effect>;
type Work = for<'a> fn(&'a mut Agent, &'a str) -> BoxFuture<'a, anyhow::Result<Effect>>;

impl SlashCommand {
    /// A command that needs only the agent's state, so it also answers while the agent is busy.
    pub const fn look(name: &'static str, argument: &'static str, action: Look) -> Self {
        Self::new(name, argument, Action::Look(action)).only_shows()
    }

    /// A command that needs the agent, so it waits for its turn.
    pub const fn change(name: &'static str, argument: &'static str, action: Change) -> Self {
        Self::new(name, argument, Action::Change(action))
    }

    /// As [`Self::change`], for an `async` function.
    pub const fn work(name: &'static str, argument: &'static str, action: Work) -> Self {
        Self::new(name, argument, Action::Work(action))
    }

    const fn new(name: &'static str, argument: &'static str, action: Action) -> Self {
        Self {
            name,
            argument,
            is_navigation: false,
            is_replayed: false,
            sends_a_message: false,
            action,
            is_taken_from_pipe: true,
            applies_to_guest: true,
            ignores_extra_words: false,
        }
    }

    /// It starts and changes nothing, so words after it do no harm.
    pub const fn only_shows(self) -> Self {
        Self { ignores_extra_words: true, ..self }
    }

    /// It can change files or permissions, so piped text, which may be anybody's, cannot use it.
    pub const fn not_from_pipe(self) -> Self {
        Self { is_taken_from_pipe: false, ..self }
    }

    /// It is about our own model, whose place a guest has taken.
    pub const fn not_with_guest(self) -> Self {
        Self { applies_to_guest: false, ..self }
    }

    pub const fn navigation(self) -> Self {
        Self { is_navigation: true, ..self }
    }

    pub const fn replayed(self) -> Self {
        Self { is_replayed: true, ..self }
    }

    pub const fn sent_as_message(self) -> Self {
        Self { sends_a_message: true, ..self }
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

    pub(in crate::conversation) fn check_use(
        &self,
        agent: &Agent,
        argument: &str,
        author: Author,
        host: HostTraits,
    ) -> anyhow::Result<()> {
        let words = agent.config().words();
        if self.is_navigation && host.has_own_navigation {
            bail!("/{} is for the terminal; use the editor's own way", self.name);
        }
        // Words after a command that takes none may be a subcommand that the user expects it to have.
        let has_extra_words = self.argument.is_empty() && !argument.is_empty() && !self.ignores_extra_words;
        if (self.needs_argument() && argument.is_empty()) || has_extra_words {
            bail!(words.fill("needs_argument", &[&self.usage()]));
        }
        if let Some(guest) = agent.config().settings.guest.name.filter(|_| !self.applies_to_guest) {
            bail!(words.fill("not_with_guest", &[&self.name, &guest]));
        }
        if author == Author::Pipe && !self.is_taken_from_pipe {
            bail!(words.fill("not_from_pipe", &[&self.name]));
        }
        Ok(())
    }

    pub(in crate::conversation) async fn run(&self, agent: &mut Agent, argument: &str) -> anyhow::Result<Effect> {
        match self.action {
            Action::Look(look) => Ok(Effect::Show(look(&agent.state(), argument))),
            Action::Change(change) => change(agent, argument),
            Action::Work(work) => work(agent, argument).await,
        }
    }
}

/// The built-in commands in their own order, and then those of the features by name.
pub fn all() -> impl Iterator<Item = &'static SlashCommand> {
    static SORTED: LazyLock<Vec<&[SlashCommand]>> = LazyLock::new(|| {
        let mut lists = SLASH_COMMANDS.to_vec();
        lists.sort_by_key(|list| list.first().map(|first| (first.name != "help", first.name)));
        lists
    });
    SORTED.iter().copied().flatten()
}

pub fn find(name: &str) -> Option<&'static SlashCommand> {
    let name = if name.eq_ignore_ascii_case("exit") { "quit" } else { name };
    all().find(|command| command.name.eq_ignore_ascii_case(name))
}

/// What a line shows, if it is a command that does not need the agent.
pub fn without_agent(line: &str, state: &AgentState) -> Option<Vec<Output>> {
    let Line::Slash { name, argument } = Line::parse(line) else { return None };
    match find(name)?.action {
        Action::Look(look) => Some(look(state, argument)),
        _ => None,
    }
}

pub fn is_built_in_command(name: &str) -> bool {
    find(name).is_some()
}
