//! The slash commands that belong to no feature, in the order in which `/help` lists them.

use linkme::distributed_slice;

use super::registry::{SLASH_COMMANDS, SlashCommand as Slash};
use super::{choose, extensions, memory, permissions, proof, report, session, undo};
use crate::agent::checkpoints::Step;
use crate::conversation::Output;

#[distributed_slice(SLASH_COMMANDS)]
static BUILT_IN: &[Slash] = &[
    Slash::look("help", "", report::help).navigation(),
    Slash::change("new", "", session::new).navigation(),
    Slash::change("sessions", "[ID]", session::resume).navigation(),
    Slash::change("resume", "[ID]", session::resume).navigation(),
    Slash::change("clear", "", session::clear).navigation(),
    Slash::work("back", "[N]", |agent, rest| Box::pin(session::back(agent, rest))),
    Slash::work("rewind", "[N]", |agent, rest| Box::pin(undo::rewind(agent, rest))).not_from_pipe(),
    Slash::change("fork", "", session::fork).navigation(),
    Slash::work("rename", "TITLE", |agent, rest| Box::pin(session::rename(agent, rest))),
    Slash::change("export", "[FILE]", session::export).not_from_pipe(),
    Slash::work("compact", "[FOCUS]", |agent, rest| Box::pin(session::compact(agent, rest)))
        .not_with_guest()
        .replayed(),
    Slash::look("context", "", report::context),
    Slash::change("usage", "", report::usage).only_shows(),
    Slash::change("diff", "[session]", undo::diff).only_shows(),
    Slash::work("undo", "[--force]", |agent, rest| Box::pin(undo::step(agent, Step::Undo, rest)))
        .not_from_pipe()
        .replayed(),
    Slash::work("redo", "[--force]", |agent, rest| Box::pin(undo::step(agent, Step::Redo, rest)))
        .not_from_pipe()
        .replayed(),
    Slash::work("proof", "", |agent, _| Box::pin(proof::proof(agent))).replayed(),
    Slash::work("bisect", "COMMAND", |agent, rest| Box::pin(proof::bisect(agent, rest))).not_from_pipe().replayed(),
    Slash::work("merge", "", |agent, _| Box::pin(proof::merge(agent))).not_from_pipe().replayed(),
    Slash::change("model", "[PRESET]", choose::model).not_with_guest(),
    Slash::change("effort", "[EFFORT]", choose::effort).not_with_guest(),
    Slash::change("approval", "[MODE]", choose::approval).not_from_pipe(),
    Slash::change("permissions", "[…]", permissions::slash).not_from_pipe(),
    Slash::work("btw", "QUESTION", |agent, rest| Box::pin(session::side_question(agent, rest))).not_with_guest(),
    Slash::change("goal", "[COMMAND]", choose::goal).not_from_pipe(),
    Slash::work("init", "[WISHES]", |agent, rest| Box::pin(extensions::init(agent, rest))).sent_as_message(),
    Slash::change("skills", "", extensions::skills).only_shows(),
    Slash::work("mcp", "", |agent, rest| Box::pin(extensions::mcp(agent, rest))).only_shows(),
    Slash::change("memory", "[…]", memory::memory).not_from_pipe(),
    Slash::look("status", "", report::status),
    Slash::look("copy", "", report::copy).navigation(),
    Slash::look("quit", "", |_, _| vec![Output::Quit]).navigation(),
];
