//! The subcommands that belong to no feature, in the order in which `--help` lists them within a group.

use linkme::distributed_slice;

use super::{acp, plugins, services, sessions, skills, trust, undo, usage, worktree};
use super::{chat, config, daemon, doctor, init, local, manual, mcp, memory, models, permissions, replay, run, safety};
use crate::features::support::subcommand::{Group, SUBCOMMANDS, Subcommand, subcommand};

#[distributed_slice(SUBCOMMANDS)]
static BUILT_IN: &[Subcommand] = &[
    subcommand!("cli", Group::Everyday, chat::Chat, "Chat with the agent").also_called(&["chat"]),
    subcommand!("run", Group::Everyday, run::Run, "Do one task and exit").also_called(&["exec"]),
    subcommand!("undo", Group::Everyday, undo::Undo, "Restore the files of this folder's last turn"),
    subcommand!("redo", Group::Everyday, undo::Redo, "Take back the last undo"),
    subcommand!(
        "sessions",
        Group::Everyday,
        sessions::Sessions,
        "List, search, fork, export, delete and migrate sessions"
    ),
    subcommand!("usage", Group::Everyday, usage::Usage, "Show tokens and cost"),
    subcommand!("worktree", Group::Everyday, worktree::Worktrees, "List, merge and remove the worktrees of sessions"),
    subcommand!(
        "services",
        Group::Everyday,
        services::Services,
        "List and stop the servers that agents have left running"
    ),
    subcommand!("init", Group::Setup, init::Init, "Choose a model, store its key and test it"),
    subcommand!("doctor", Group::Setup, doctor::Doctor, "Check settings, keys, endpoints and the home"),
    subcommand!("models", Group::Setup, models::Models, "List the model presets"),
    subcommand!("config", Group::Setup, config::Settings, "Show or change settings"),
    subcommand!("local", Group::Setup, local::Local, "Serve a model on this machine with llama.cpp"),
    subcommand!("completions", Group::Setup, manual::Completions, "Print a completion script for a shell"),
    subcommand!("man", Group::Setup, manual::Man, "Write the man pages into a folder, such as ~/.local/share/man/man1"),
    subcommand!("permissions", Group::Safety, permissions::Permissions, "List, add and remove saved rules"),
    subcommand!(
        "trust",
        Group::Safety,
        trust::Trust,
        "Let this project's own settings, MCP servers and skills' permissions apply"
    ),
    subcommand!("safety", Group::Safety, safety::Safety, "Ask the gate about a command"),
    subcommand!(
        "plugins",
        Group::Extending,
        plugins::Plugins,
        "List, add and remove plugins that were made for Claude Code"
    ),
    subcommand!(
        "skills",
        Group::Extending,
        skills::Skills,
        "List, write, add and check skills, and improve them version by version"
    ),
    subcommand!("mcp", Group::Extending, mcp::Mcp, "Add, list and try MCP servers"),
    subcommand!("memory", Group::Extending, memory::Memory, "Show and change what the agent remembers"),
    subcommand!("daemon", Group::Unattended, daemon::Daemon, "Run the schedules, Sitian's scans and the chat apps"),
    #[cfg(feature = "web")]
    subcommand!(
        "serve",
        Group::Serving,
        super::serve::Serve,
        "Use the agent from a browser or a phone, alone or as a team"
    ),
    #[cfg(feature = "web")]
    subcommand!("team", Group::Serving, super::team::Team, "Manage the accounts of `serve --team`"),
    subcommand!("acp", Group::Serving, acp::Acp, "Serve an editor over the Agent Client Protocol"),
    #[cfg(feature = "chat-apps")]
    subcommand!(
        "channels",
        Group::Serving,
        super::channels::Channels,
        "Pair people who may talk to the daemon through Telegram or Feishu"
    ),
    subcommand!("replay", Group::Measuring, replay::Replay, "Watch a session again, with no model and no effects"),
    #[cfg(not(feature = "web"))]
    left_out!("serve", "web"),
    #[cfg(not(feature = "web"))]
    left_out!("team", "web"),
    #[cfg(not(feature = "chat-apps"))]
    left_out!("channels", "chat-apps"),
    #[cfg(not(feature = "cluster"))]
    left_out!("worker", "cluster"),
];

/// Stands for a subcommand whose Cargo feature is off. It takes any arguments, and says how to get the feature.
#[cfg(not(all(feature = "web", feature = "chat-apps", feature = "cluster")))]
macro_rules! left_out {
    ($name:literal, $feature:literal) => {
        Subcommand {
            name: $name,
            group: Group::Serving,
            about: concat!("Not in this build; it needs the Cargo feature ", $feature),
            aliases: &[],
            arguments: |command| {
                let anything = clap::Arg::new("arguments").num_args(..).allow_hyphen_values(true).hide(true);
                command.disable_help_flag(true).arg(anything)
            },
            execute: |_, _| {
                Box::pin(async {
                    Err(crate::config::missing_feature($feature, concat!("`kongming ", $name, "`")).into())
                })
            },
        }
    };
}
#[cfg(not(all(feature = "web", feature = "chat-apps", feature = "cluster")))]
use left_out;
