//! The options that a program sets before it opens an agent.

use std::path::PathBuf;
use std::sync::Arc;

use serde_json::Value;

use super::listener::Listener;
use super::{Agent, Error, Tool};
use crate::agent::{Options, SessionChoice};
use crate::config::{Config, Layers, Overrides};
use crate::conversation::{self, Conversation, HostTraits};
use crate::kernel::Capabilities;

/// Sets up an [`Agent`]. Mistakes are reported by [`Builder::open`].
#[must_use]
pub struct Builder {
    overrides: Overrides,
    settings: Vec<(String, Value)>,
    session: Option<String>,
    tools: Vec<Tool>,
    listener: Listener,
}

impl Agent {
    /// Starts from the user's own settings.
    pub fn builder() -> Builder {
        Builder::new()
    }
}

impl Builder {
    fn new() -> Self {
        let overrides = Overrides::default();
        let listener = Listener::default();
        Self { overrides, settings: Vec::new(), session: None, tools: Vec::new(), listener }
    }

    /// The folder of settings, keys and sessions, in place of `$KONGMING_HOME` or `~/.kongming`.
    pub fn home(mut self, folder: impl Into<PathBuf>) -> Self {
        self.overrides.home = Some(folder.into());
        self
    }

    /// The folder to work in, in place of the current one.
    pub fn workdir(mut self, folder: impl Into<PathBuf>) -> Self {
        self.overrides.workdir = Some(folder.into());
        self
    }

    /// Resumes this session, or creates it. By default there is a new one.
    pub fn session(mut self, id: impl Into<String>) -> Self {
        self.session = Some(id.into());
        self
    }

    /// Sets any key of `kongming config show`, such as `model.preset_id`, over files and variables.
    /// Rules, MCP servers and hooks add to the user's.
    pub fn setting(mut self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        self.settings.push((key.into(), value.into()));
        self
    }

    /// Offers the model one more tool. Its calls pass the gate like any other: allow it by name in
    /// `safety.allow`, or answer in [`Builder::on_approval`].
    pub fn tool(mut self, tool: Tool) -> Self {
        self.tools.push(tool);
        self
    }

    /// Receives each event as it happens, in the form of `--output-format jsonl`. The run waits for it.
    pub fn on_event(mut self, listen: impl Fn(&Value) + Send + Sync + 'static) -> Self {
        self.listener.on_event = Some(Box::new(listen));
        self
    }

    /// Answers in place of the user when the gate asks: `true` runs the call, outside the sandbox. The callback gets
    /// the payload of the `question` event, with `tool`, `summary`, `reason` and `diff`.
    pub fn on_approval<Answer>(mut self, decide: impl Fn(Value) -> Answer + Send + Sync + 'static) -> Self
    where
        Answer: Future<Output = bool> + Send + 'static,
    {
        self.listener.on_approval = Some(Box::new(move |question| Box::pin(decide(question))));
        self
    }

    /// Loads the settings, opens the session and starts the MCP servers. Nothing is sent to the model.
    pub async fn open(self) -> Result<Agent, Error> {
        let conversation = self.open_conversation().map_err(|error| Error(format!("{error:#}")))?;
        conversation.start();
        conversation.idle().await;
        Ok(Agent::new(conversation))
    }

    fn open_conversation(self) -> anyhow::Result<Conversation> {
        let Self { mut overrides, settings, session, tools, listener } = self;
        for (key, value) in settings {
            overrides.flags.push((Layers::check_key(&key)?, value, "Builder::setting"));
        }
        let session = session.map(|id| id.parse().map_err(anyhow::Error::msg)).transpose()?;
        let options = Options {
            session: session.map_or(SessionChoice::New, SessionChoice::Named),
            // Learning is off, because an unfinished review continues by starting the current program again, and that
            // program is not kongming.
            capabilities: Capabilities::all() - Capabilities::LEARN,
            tools: tools.into_iter().map(Tool::checked).collect::<anyhow::Result<_>>()?,
            ..Options::default()
        };
        let traits = HostTraits { waits_for_servers: true, ..HostTraits::default() };
        conversation::open(Config::load(&overrides)?, options, traits, Arc::new(listener))
    }
}

impl std::fmt::Debug for Builder {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Builder").field("session", &self.session).field("tools", &self.tools).finish_non_exhaustive()
    }
}
