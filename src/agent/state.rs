//! The state of an agent at one moment, for a host to show.

use std::sync::Arc;

use super::context::Instructions;
use super::{Agent, Attacher, Invoker, Resources};
use crate::agent::safety::ModeSwitch;
use crate::config::{Backend, Config, Effort, Words};
use crate::kernel::{Attached, Block, History, Message, Origin, Part, Purpose, SecretFilter, SessionId, Spend, Tally};
use crate::system::text::estimate_tokens;

/// A conversation takes this snapshot before and after each job. During a run, only `approval`, `spent` and the token
/// count of `context` are kept up to date.
#[derive(Clone)]
pub struct AgentState {
    pub session_id: SessionId,
    pub preset_id: String,
    pub model: String,
    pub effort: Option<Effort>,
    pub approval: ModeSwitch,
    pub folder: String,
    pub branch: Option<String>,
    pub goal: Option<String>,
    pub window: u64,
    pub context: ContextUsage,
    /// What the whole session has used.
    pub spent: Tally,
    pub last_answer: Option<String>,
    pub attacher: Attacher,
    pub invoker: Invoker,
    pub resources: Resources,
    pub words: Words,
    resume_command: Option<String>,
    config: Arc<Config>,
    is_secret: SecretFilter,
    pub store: Arc<crate::agent::sessions::Store>,
}

impl Agent {
    /// The command that resumes this session, if there is anything to resume.
    fn resume_command(&self) -> Option<String> {
        let is_stored =
            self.config().settings.session.backend != Backend::Memory && !self.history().messages().is_empty();
        let flag = if self.session_id().as_str().starts_with('-') { "--session-id=" } else { "--session-id " };
        // A worktree with no work in it is removed at the end, so the flag is needed to get another.
        let worktree = if self.config().overrides.worktree.is_some() { " --worktree" } else { "" };
        is_stored.then(|| format!("kongming cli {flag}{}{worktree}", self.session_id()))
    }

    pub fn invoker(&self) -> Invoker {
        let page_tokens = self.toolbox.environment.page_tokens;
        Invoker {
            resources: self.resources().clone(),
            session_id: self.session_id().clone(),
            page_tokens,
            is_secret: self.secret_filter(),
        }
    }

    pub fn attacher(&self) -> Attacher {
        Attacher::new(self.config(), &self.model, self.secret_filter())
    }

    pub fn state(&self) -> AgentState {
        let config = self.config();
        let history = self.history();
        let window = self.runner.window();
        let mut answers = history.transcript().rev().filter_map(|(_, message)| match &**message {
            Message::Assistant { blocks } => Some(Block::text_of(blocks)),
            _ => None,
        });

        AgentState {
            session_id: self.session_id().clone(),
            preset_id: self.runner.parts.provider.preset_id().to_owned(),
            model: self.model.preset.model.clone(),
            effort: self.model.effort,
            approval: self.setup.safeguards.mode.clone(),
            folder: config.home.show(&config.cwd),
            branch: crate::system::fs::branch(&config.workspace),
            goal: self.goal.clone(),
            window,
            context: ContextUsage::of(history, config.settings.compactor.threshold(window)),
            spent: history.spent().clone(),
            last_answer: answers.find(|text| !text.trim().is_empty()),
            attacher: self.attacher(),
            invoker: self.invoker(),
            resources: self.resources().clone(),
            words: config.words(),
            resume_command: self.resume_command(),
            config: self.setup.config.clone(),
            is_secret: self.secret_filter(),
            store: self.store().clone(),
        }
    }
}

/// What fills the window, in tokens. The parts are estimates, scaled to the provider's count.
#[derive(Clone)]
pub struct ContextUsage {
    pub tokens: u64,
    pub compacts_at: Option<u64>,
    /// The key of each part's phrase, and the part's size.
    pub parts: [(&'static str, u64); 6],
    /// The files of instructions that have arrived during the conversation, with their sizes.
    scoped_instructions: Vec<(String, u64)>,
}

impl ContextUsage {
    fn of(history: &History, compacts_at: Option<u64>) -> Self {
        let mut summary = 0;
        let mut user = 0;
        let mut assistant = 0;
        let mut results = 0;
        let mut scoped_instructions = Vec::new();
        for message in history.messages() {
            if let Message::User { origin: Origin::Instructions, parts } = &**message {
                scoped_instructions.extend(parts.iter().filter_map(|part| match part {
                    Part::Text { text, attached: Some(Attached::Instructions { path }) } => {
                        Some((path.clone(), estimate_tokens(text.as_bytes())))
                    }
                    _ => None,
                }));
            }
            let total = match **message {
                Message::User { origin: Origin::Summary, .. } => &mut summary,
                Message::User { .. } => &mut user,
                Message::Assistant { .. } => &mut assistant,
                Message::Tool(_) => &mut results,
            };
            *total += message.tokens();
        }

        let (prompt, tools) = history.epoch_tokens();
        let parts = [
            ("fill.prompt", prompt),
            ("fill.tools", tools),
            ("fill.summary", summary),
            ("fill.user", user),
            ("fill.assistant", assistant),
            ("fill.results", results),
        ];
        let tokens = history.tokens();
        let estimated = history.estimated_tokens().max(1);
        Self {
            tokens,
            compacts_at,
            scoped_instructions,
            parts: parts.map(|(name, size)| (name, size.saturating_mul(tokens) / estimated)),
        }
    }
}

impl AgentState {
    /// The last line of a chat, if there is a session to come back to.
    pub fn resume_hint(&self) -> Option<String> {
        self.resume_command.as_ref().map(|command| self.words.fill("resume", &[command]))
    }

    /// Each file of instructions that the model gets, with its size in tokens. It reads the files.
    pub fn instruction_files(&self) -> Vec<(String, u64)> {
        let in_prompt = Instructions::gather(&self.config.for_discovery(), &self.is_secret, self.window).sizes;
        [in_prompt, self.context.scoped_instructions.clone()].concat()
    }

    pub fn count(&mut self, spend: &Spend) {
        self.spent.add(spend);
        if spend.purpose == Purpose::Chat && spend.usage.input_tokens > 0 {
            self.context.tokens = spend.usage.input_tokens.saturating_add(spend.usage.output_tokens);
        }
    }

    pub fn context_percent(&self) -> u64 {
        self.context.tokens.saturating_mul(100) / self.window
    }
}
