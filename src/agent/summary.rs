//! The state of an agent at one moment, for a host to show.

use super::{Agent, Attacher, Extensions};
use crate::agent::safety::ModeSwitch;
use crate::config::{Backend, Effort};
use crate::kernel::{Block, History, Message, Origin, Purpose, SessionId, Spend, Tally};

#[derive(Clone)]
pub struct Summary {
    pub session_id: SessionId,
    pub preset_id: String,
    pub model: String,
    pub effort: Option<Effort>,
    pub approval: ModeSwitch,
    pub folder: String,
    pub branch: Option<String>,
    pub goal: Option<String>,
    pub window: u64,
    pub context: Fill,
    /// Of the whole session.
    pub spent: Tally,
    pub last_answer: Option<String>,
    pub attacher: Attacher,
    pub extensions: Extensions,
    pub store: std::sync::Arc<crate::agent::sessions::Store>,
}

impl Agent {
    /// The command that resumes this session, if there is anything to resume.
    pub fn resume_hint(&self) -> Option<String> {
        let is_stored =
            self.config.settings.session.backend != Backend::Memory && !self.history().messages().is_empty();
        let flag = if self.session_id().as_str().starts_with('-') { "--session-id=" } else { "--session-id " };
        is_stored.then(|| self.config.words().fill("resume", &[&format!("kongming cli {flag}{}", self.session_id())]))
    }

    /// What has happened while the person was away.
    pub fn greeting(&self) -> Vec<String> {
        let lessons = crate::features::evolution::Lessons::new(&self.config).news();
        let lessons = Vec::from_iter(lessons.map(|open| self.config.words().fill("evolve.found", &[&open])));
        [crate::features::schedules::greeting(&self.config), crate::features::sitian::greeting(&self.config), lessons]
            .concat()
    }

    /// The conversation as it was held, for a host to show again.
    pub fn transcript(&self) -> Vec<std::sync::Arc<Message>> {
        self.history().transcript().map(|(_, message)| message.clone()).collect()
    }

    pub fn attacher(&self) -> Attacher {
        Attacher::new(&self.config, &self.model, self.secret_filter())
    }

    pub fn summary(&self) -> Summary {
        let (config, history, window) = (&self.config, self.history(), self.runner.window());
        let answers = history.transcript().rev().filter_map(|(_, message)| match &**message {
            Message::Assistant { blocks } => Some(Block::spoken(blocks)),
            _ => None,
        });
        Summary {
            session_id: self.session_id().clone(),
            preset_id: self.runner.parts.provider.preset_id().to_owned(),
            model: self.model.preset.model.clone(),
            effort: self.model.effort,
            approval: self.safeguards.mode.clone(),
            folder: config.home.show(&config.cwd),
            branch: crate::system::fs::branch(&config.workspace),
            goal: self.goal.clone(),
            window,
            context: Fill::of(history, config.settings.compactor.threshold(window)),
            spent: history.spent().clone(),
            last_answer: answers.into_iter().find(|text| !text.trim().is_empty()),
            attacher: self.attacher(),
            extensions: self.extensions.clone(),
            store: self.store.clone(),
        }
    }
}

/// What fills the window, in tokens. The parts are estimates, scaled to the provider's count.
#[derive(Clone)]
pub struct Fill {
    pub tokens: u64,
    pub compacts_at: Option<u64>,
    /// Each part's phrase and size.
    pub parts: [(&'static str, u64); 6],
}

impl Fill {
    fn of(history: &History, compacts_at: Option<u64>) -> Self {
        let epoch = history.epoch();
        let mut parts = [
            ("fill.prompt", epoch.prompt_tokens()),
            ("fill.tools", epoch.tool_tokens()),
            ("fill.summary", 0),
            ("fill.user", 0),
            ("fill.assistant", 0),
            ("fill.results", 0),
        ];
        for message in history.messages() {
            let part = match **message {
                Message::User { origin: Origin::Summary, .. } => 2,
                Message::User { .. } => 3,
                Message::Assistant { .. } => 4,
                Message::Tool(_) => 5,
            };
            parts[part].1 += message.tokens();
        }
        let (tokens, estimated) = (history.tokens(), history.estimated_tokens().max(1));
        Self { tokens, compacts_at, parts: parts.map(|(name, size)| (name, size.saturating_mul(tokens) / estimated)) }
    }
}

impl Summary {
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
