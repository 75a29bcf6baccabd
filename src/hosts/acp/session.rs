//! One session of an editor: a conversation, and the answer to each of the editor's prompts.

use std::sync::Arc;

use anyhow::Context;
use serde_json::{Value, json};

use super::input;
use super::protocol::Editor;
use super::updates::Updates;
use crate::agent::{AgentState, Options, SessionChoice};
use crate::config::{ApprovalMode, Choices, Config};
use crate::conversation::{self, Author, Conversation, Ended, HostTraits, Input, Op, commands};
use crate::kernel::{Audience, Status};

const TRAITS: HostTraits =
    HostTraits { has_draft: false, greets: false, waits_for_servers: true, can_ask: true, has_own_navigation: true };

#[derive(Clone)]
pub struct Session {
    conversation: Conversation,
    updates: Arc<Updates>,
}

impl Session {
    /// The editor is sent the replay before this returns.
    pub fn open(config: Config, session: SessionChoice, editor: Editor, is_first: bool) -> anyhow::Result<Self> {
        let updates = Arc::new(Updates::new(editor, config.cwd.clone()));
        let options = Options { session, audience: Audience::Person, is_whole_program: is_first, ..Options::default() };
        Ok(Self { conversation: conversation::open(config, options, TRAITS, updates.clone())?, updates })
    }

    pub fn agent(&self) -> anyhow::Result<AgentState> {
        self.conversation.agent_state().context("the session is closed")
    }

    /// Starts the conversation. Call this once the editor knows the session's id, and so can receive updates about it.
    pub fn begin(&self) {
        self.conversation.start();
        let Ok(agent) = self.agent() else { return };
        let updates = self.updates.clone();
        let closing = self.conversation.closing().clone();
        tokio::spawn(closing.run_until_cancelled_owned(async move {
            // MCP servers add commands too, so wait for them to start.
            agent.resources.hub.wait_until_started().await;
            updates.send("available_commands_update", json!({"availableCommands": available_commands(&agent)}));
        }));
    }

    /// Returns the reason why the agent stopped.
    pub async fn prompt(&self, blocks: Value) -> anyhow::Result<&'static str> {
        let attacher = self.agent()?.attacher;
        let cancel = self.conversation.closing().clone();
        let (line, attachments) = if input::has_image(&blocks) {
            tokio::task::spawn_blocking(move || input::prompt(&blocks, &attacher, &cancel)).await?
        } else {
            input::prompt(&blocks, &attacher, &cancel)
        };
        anyhow::ensure!(!line.is_empty() || !attachments.is_empty(), "the prompt is empty");
        let text = if line.is_empty() { "(see the attachment)".to_owned() } else { line };
        let ended = self.conversation.run(Input::Line { text, author: Author::Person, attachments }).await?;
        let Ended::Ran(outcome) = ended else { return Ok("end_turn") };
        Ok(match outcome.status {
            Status::Completed | Status::Blocked | Status::Unproven => "end_turn",
            Status::Cancelled => "cancelled",
            Status::Limit => "max_turn_requests",
            Status::Failed => anyhow::bail!(outcome.error.unwrap_or_default()),
        })
    }

    pub fn set_mode(&self, mode: ApprovalMode) -> anyhow::Result<()> {
        self.updates.record_mode(mode);
        self.conversation.send(Op::Choose(Choices { approval: Some(mode), ..Choices::default() }))
    }

    pub fn interrupt(&self) {
        self.conversation.interrupt();
    }

    pub async fn close(self) {
        self.conversation.stop().await;
        self.conversation.closed().await;
    }
}

fn available_commands(agent: &AgentState) -> Value {
    let entry = |name: &str, description: &str, hint: &str| json!({"name": name, "description": description, "input": {"hint": hint}});
    let built_in = commands::all().filter(|command| !command.is_navigation);
    let built_in = built_in.map(|command| entry(command.name, &command.help(agent.words), command.argument));
    let added = agent.resources.commands().into_iter().map(|command| entry(&command.name, &command.description, ""));
    built_in.chain(added).collect()
}
