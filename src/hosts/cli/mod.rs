//! The command line: one file for each subcommand, and the exit code of each kind of error.

mod agent_flags;
mod agents;
mod channels;
mod chat;
mod config;
mod consult;
mod daemon;
mod docs;
mod doctor;
mod eval;
mod evolve;
mod image;
mod init;
mod local;
mod manual;
mod mcp;
mod memory;
mod models;
mod own_server;
mod permissions;
mod progress;
mod read;
mod replay;
mod run;
mod safety;
mod schedule;
mod serve;
mod sessions;
mod sitian;
mod skills;
mod slides;
mod smoke;
mod team;
mod trust;
mod undo;
mod usage;
mod worker;
mod workflow;

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, Parser, Subcommand};
use futures_util::future::LocalBoxFuture;

use crate::agent::checkpoints::Step;
use crate::config::{Config, ConfigError, Overrides};
use crate::hosts::headless::console;
use crate::kernel::SessionError;

const EXAMPLES: &str = "\
Examples:
  kongming init                           choose a model
  kongming                                chat
  kongming \"fix the failing test\"         chat, starting with this message
  kongming --continue                     go on with the latest session
  git diff | kongming run \"review this\"   one task, with the answer on stdout";

/// A general-purpose agent for the terminal. With no command: `cli` on a terminal, `run` on a pipe.
#[derive(Parser)]
#[command(name = "kongming", version, max_term_width = 100, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Chat with the agent
    #[command(visible_alias = "chat")]
    Cli(chat::Chat),
    /// Do one task and exit
    #[command(visible_alias = "exec")]
    Run(run::Run),
    /// Choose a model, store its key and test it
    Init(init::Init),
    /// Serve a model on this machine with llama.cpp
    Local(local::Local),
    /// Check settings, keys, endpoints and the home
    Doctor(doctor::Doctor),
    /// List the model presets
    Models(models::Models),
    /// Show or change settings
    Config(config::Settings),
    /// List, search, fork, export, delete and migrate sessions
    Sessions(sessions::Sessions),
    /// Show tokens and cost
    Usage(usage::Usage),
    /// List, write, add and check skills, and improve them version by version
    Skills(skills::Skills),
    /// Add, list and try MCP servers
    Mcp(mcp::Mcp),
    /// List the roles of sub-agents
    Agents(agents::Agents),
    /// Run, resume and look at workflows of many agents
    Workflow(workflow::Workflow),
    /// Add, list and run tasks that work while you are away
    Schedule(schedule::Schedule),
    /// Run the schedules, Sitian's scans and the chat apps
    Daemon(daemon::Daemon),
    /// Pair people who may talk to the daemon through Telegram or Feishu
    Channels(channels::Channels),
    /// Use the agent from a browser or a phone, alone or as a team
    Serve(serve::Serve),
    /// Manage the accounts of `serve --team`
    Team(team::Team),
    /// Do the runs of other machines, through a NATS server
    Worker(worker::Worker),
    /// See what you were doing, what is stuck and what is next
    Sitian(sitian::Sitian),
    /// Show and change what the agent remembers
    Memory(memory::Memory),
    /// Decide on the lessons that reviews of your sessions propose
    Evolve(evolve::Evolve),
    /// Print a PDF, Word, Excel, PowerPoint, HTML or CSV file as Markdown
    Read(read::Read),
    /// Index your documents, search them and ask about them
    Docs(docs::Docs),
    /// Make a PowerPoint deck from a topic, from files or from an outline
    Slides(slides::Slides),
    /// Have a model draw a picture
    Image(image::Image),
    /// Measure the agent on suites of tasks
    Eval(eval::Eval),
    /// Watch a session again, with no model and no effects
    Replay(replay::Replay),
    /// Serve an editor over the Agent Client Protocol
    Acp(agent_flags::AgentFlags),
    /// Restore the files of this folder's last turn
    Undo(undo::Undo),
    /// Take back the last undo
    Redo(undo::Undo),
    /// List, add and remove saved rules
    Permissions(permissions::Permissions),
    /// Ask the gate about a command
    #[command(subcommand)]
    Safety(safety::Safety),
    /// Let this project's own settings, MCP servers and skills' permissions apply
    Trust(trust::Trust),
    /// Print a completion script for a shell
    Completions {
        /// The shell that will load it
        shell: clap_complete::Shell,
    },
    /// Write the man pages into a folder, such as ~/.local/share/man/man1
    Man {
        /// It is created if need be
        folder: PathBuf,
    },
}

// The flags that say which settings apply. A doc comment would replace each subcommand's own.
#[derive(Args, Clone)]
struct Place {
    /// A settings file to apply over the home's
    #[arg(short, long, value_name = "FILE", global = true)]
    config: Option<PathBuf>,
    /// Work in this folder
    #[arg(short = 'C', long, value_name = "DIR", global = true)]
    workdir: Option<PathBuf>,
}

impl Place {
    fn overrides(&self) -> Overrides {
        Overrides { file: self.config.clone(), workdir: self.workdir.clone(), ..Overrides::default() }
    }

    /// The settings, with their warnings printed.
    fn load(&self) -> Result<Config, ConfigError> {
        let mut config = Config::load(&self.overrides())?;
        config.warnings.drain(..).for_each(|warning| console::warn(&warning));
        Ok(config)
    }
}

pub fn main() -> ExitCode {
    crate::system::process::limited::claim_program();
    let command = Cli::parse_from(arguments()).command;
    let ended =
        tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(anyhow::Error::from).and_then(
            |runtime| {
                let ended = runtime.block_on(dispatch(command));
                // A read that hangs on a dead disk must not hold up the exit.
                runtime.shutdown_background();
                ended
            },
        );
    ExitCode::from(ended.unwrap_or_else(|error| report(&error)))
}

/// The arguments, with a subcommand put in if they are empty, or start with a flag or a prompt.
/// One ASCII word is more likely a mistyped command than a prompt worth paying for.
fn arguments() -> Vec<std::ffi::OsString> {
    let mut arguments: Vec<_> = std::env::args_os().collect();
    let first = arguments.get(1).map(|first| first.to_string_lossy());
    let is_flag = |first: &str| first.starts_with('-') && !["-h", "--help", "-V", "--version"].contains(&first);
    let is_prompt = |first: &str| !first.is_ascii() || first.trim().contains(char::is_whitespace);
    if !arguments.is_empty() && first.is_none_or(|first| is_flag(&first) || is_prompt(&first)) {
        arguments.insert(1, if io::stdin().is_terminal() { "cli" } else { "run" }.into());
    }
    arguments
}

/// Boxed, so that each stays a function of its own and a run pages in none of the others.
fn dispatch(command: Command) -> LocalBoxFuture<'static, anyhow::Result<u8>> {
    match command {
        Command::Cli(chat) => Box::pin(chat.execute()),
        Command::Run(run) => Box::pin(run.execute()),
        Command::Init(init) => Box::pin(init.execute()),
        Command::Local(local) => Box::pin(local.execute()),
        Command::Doctor(doctor) => Box::pin(doctor.execute()),
        Command::Models(models) => Box::pin(async move { models.execute() }),
        Command::Config(settings) => Box::pin(async move { settings.execute() }),
        Command::Sessions(sessions) => Box::pin(async move { sessions.execute() }),
        Command::Usage(usage) => Box::pin(async move { usage.execute() }),
        Command::Skills(skills) => Box::pin(skills.execute()),
        Command::Mcp(mcp) => Box::pin(mcp.execute()),
        Command::Agents(agents) => Box::pin(async move { agents.execute() }),
        Command::Workflow(workflow) => Box::pin(workflow.execute()),
        Command::Schedule(schedule) => Box::pin(schedule.execute()),
        Command::Daemon(daemon) => Box::pin(daemon.execute()),
        Command::Channels(channels) => Box::pin(async move { channels.execute() }),
        Command::Serve(serve) => Box::pin(serve.execute()),
        Command::Team(team) => Box::pin(team.execute()),
        Command::Worker(worker) => Box::pin(worker.execute()),
        Command::Sitian(sitian) => Box::pin(sitian.execute()),
        Command::Memory(memory) => Box::pin(async move { memory.execute() }),
        Command::Evolve(evolve) => Box::pin(evolve.execute()),
        Command::Read(read) => Box::pin(read.execute()),
        Command::Docs(docs) => Box::pin(docs.execute()),
        Command::Slides(slides) => Box::pin(slides.execute()),
        Command::Image(image) => Box::pin(image.execute()),
        Command::Eval(eval) => Box::pin(eval.execute()),
        Command::Replay(replay) => Box::pin(async move { replay.execute() }),
        Command::Acp(flags) => Box::pin(async move { crate::hosts::acp::serve(flags.overrides()?).await }),
        Command::Undo(undo) => Box::pin(async move { undo.execute(&Step::Undo).await }),
        Command::Redo(undo) => Box::pin(async move { undo.execute(&Step::Redo).await }),
        Command::Permissions(permissions) => Box::pin(async move { permissions.execute() }),
        Command::Safety(safety::Safety::Check(check)) => Box::pin(check.execute()),
        Command::Trust(trust) => Box::pin(trust.execute()),
        Command::Completions { shell } => Box::pin(async move { manual::completions(shell) }),
        Command::Man { folder } => Box::pin(async move { manual::pages(&folder) }),
    }
}

fn report(error: &anyhow::Error) -> u8 {
    if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
        return 0;
    }
    console::note(&format!("kongming: {error:#}"));
    let is_refusal = matches!(
        error.downcast_ref(),
        Some(SessionError::Held { .. } | SessionError::Newer { .. } | SessionError::Unknown(_))
    );
    if is_refusal || error.is::<ConfigError>() { 2 } else { 1 }
}
