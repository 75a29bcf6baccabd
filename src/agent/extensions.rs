//! What people bring to an agent: instructions, skills, MCP servers and hooks.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, PoisonError};

use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::{Agent, brief};
use crate::agent::context::Instructions;
use crate::agent::hooks;
use crate::agent::mcp::Hub;
use crate::agent::skills::{Serving, SkillTool, Skills};
use crate::config::{Config, ConfigError};
use crate::features::subagents::{ChildRegistry, Roles, SpawnTool};
use crate::kernel::{HookEvent, Outcome, Part, SessionId};

const MAX_MENTIONS: usize = 8;

/// These outlive a change of settings, model or session.
#[derive(Clone)]
pub struct Extensions {
    pub hub: Arc<Hub>,
    pub registry: Arc<ChildRegistry>,
    pub(super) skills: Arc<Mutex<Arc<Skills>>>,
    pub(super) serving: Arc<Serving>,
    pub(super) requested_review: crate::features::evolution::Requested,
    pub(super) hooks: Arc<hooks::Lasting>,
}

/// A slash command that a skill or a server brings.
pub struct Extra {
    pub name: String,
    pub description: String,
    pub needs_argument: bool,
}

impl Extensions {
    pub fn new(config: &Config) -> Self {
        Self {
            hub: Arc::default(),
            registry: Arc::default(),
            requested_review: Arc::default(),
            skills: Arc::new(Mutex::new(Arc::new(Skills::find(&config.for_finding())))),
            serving: Arc::new(Serving::new(config)),
            hooks: Arc::default(),
        }
    }

    pub fn skills(&self) -> Arc<Skills> {
        self.skills.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub(super) fn find_skills(&self, config: &Config) {
        *self.skills.lock().unwrap_or_else(PoisonError::into_inner) = Arc::new(Skills::find(&config.for_finding()));
    }

    pub fn commands(&self) -> Vec<Extra> {
        let skills = self.skills();
        let of_skills = skills.all().filter(|skill| skill.is_for_person).map(|skill| Extra {
            name: skill.name.clone(),
            description: skill.description.clone(),
            needs_argument: true,
        });
        let of_servers = self.hub.prompts().into_iter().map(|(_, prompt)| Extra {
            needs_argument: !prompt.arguments.is_empty(),
            name: prompt.command,
            description: prompt.description,
        });
        of_skills.chain(of_servers).collect()
    }
}

/// Which hooks have marked a beginning, and which warnings the person has had.
#[derive(Default)]
pub(super) struct Progress {
    has_started: bool,
    greeted: Option<SessionId>,
    told: HashSet<String>,
}

impl Agent {
    /// Brings what the model is told up to date. Changes reach it as messages.
    pub(super) fn brief(&mut self) {
        self.extensions.serving.enter(self.session_id().as_str());
        if let Some(lent) = &self.lent {
            let brief = &mut self.runner.parts.brief;
            (brief.prompt, brief.workspace) = (lent.prompt.clone(), lent.workspace.clone());
        }
        let (skills, secret_filter) = (self.extensions.skills(), self.secret_filter());
        let tools = self.toolbox.toolset(&self.config, self.history().epoch(), &self.runner.parts);
        let library = self.config.for_finding();
        let (instructions, mut warnings) = Instructions::gather(&library, &secret_filter, self.runner.window());
        let has_skills = tools.fixed.iter().any(|(spec, _)| spec.name == SkillTool::NAME);
        let of_servers = self.extensions.hub.note().filter(|_| self.config.settings.tool.enabled.is_none());
        let roles = tools.listed.iter().any(|spec| spec.name == SpawnTool::NAME).then(|| Roles::find(&library));
        warnings.extend(roles.iter().flat_map(|roles| roles.faults.clone()));
        let remembered = self.remembered().unwrap_or_else(|why| {
            warnings.push(why);
            None
        });
        let notes =
            [has_skills.then(|| skills.note(self.toolbox.profile)), roles.map(|roles| roles.note()), of_servers];
        let personal = self
            .lent
            .as_ref()
            .map_or_else(|| remembered.into_iter().chain(instructions).collect(), |lent| lent.notes.clone());
        let parts = &mut self.runner.parts;
        parts.brief.notes = notes.into_iter().flatten().chain(personal).collect();
        parts.brief.surroundings = brief::surroundings(&self.config, self.safeguards.mode.get());
        parts.tools = tools;
        warnings.extend(skills.faults().cloned());
        self.tell_once(warnings);
    }

    /// Counts a run for the versions of skills that it used.
    pub(super) fn count_uses(&mut self, outcome: &Outcome) {
        self.tell_once(self.extensions.serving.settle(outcome.status));
    }

    pub(super) fn tell_once(&mut self, mut warnings: Vec<String>) {
        warnings.retain(|warning| self.progress.told.insert(warning.clone()));
        warnings.into_iter().for_each(|warning| self.announce(warning));
    }

    /// Waits for the MCP servers, for a caller that cannot send its message again.
    pub async fn await_servers(&self) {
        self.host.control.cancellation().run_until_cancelled(self.extensions.hub.settle()).await;
    }

    /// What `/name arguments` adds to a message, if a skill or a server has that name.
    pub async fn invoke(&mut self, name: &str, arguments: &str) -> Result<Option<Vec<Part>>, ConfigError> {
        if let Some(part) = self.invoke_skill(name, arguments)? {
            return Ok(Some(vec![part]));
        }
        if name.contains(':') {
            self.await_servers().await;
        }
        let prompts = self.extensions.hub.prompts();
        let Some((server, prompt)) = prompts.iter().find(|(_, prompt)| prompt.command.eq_ignore_ascii_case(name))
        else {
            return Ok(None);
        };
        let content = self.host.control.cancellation().run_until_cancelled(server.prompt(prompt, arguments)).await;
        let content = content.unwrap_or(Err("interrupted.".to_owned())).map_err(ConfigError)?;
        Ok(Some([Part::text(content.lines.join("\n\n"))].into_iter().chain(content.images).collect()))
    }

    /// The skills that a message names as `$name`.
    pub fn mentioned_skills(&mut self, text: &str) -> Result<Vec<Part>, ConfigError> {
        let marks: Vec<&str> = text.split('$').skip(1).filter(|rest| rest.starts_with(char::is_alphabetic)).collect();
        if marks.is_empty() {
            return Ok(Vec::new());
        }
        let skills = self.extensions.skills();
        // Chinese puts no space after a name.
        let names = |rest: &str, name: &str| {
            rest.strip_prefix(name)
                .is_some_and(|after| !after.starts_with(|c: char| c.is_ascii_alphanumeric() || "-_".contains(c)))
        };
        let named = skills.all().filter(|skill| marks.iter().any(|rest| names(rest, &skill.name))).take(MAX_MENTIONS);
        named.filter_map(|skill| self.invoke_skill(&skill.name, "").transpose()).collect()
    }

    fn invoke_skill(&mut self, name: &str, arguments: &str) -> Result<Option<Part>, ConfigError> {
        let skills = self.extensions.skills();
        let Some(skill) = skills.named(name).filter(|skill| skill.is_for_person) else { return Ok(None) };
        self.extensions.serving.enter(self.session_id().as_str());
        let skill = &self.extensions.serving.version_of(skill);
        let text =
            SkillTool::invocation(skill, arguments, self.session_id().as_str(), self.toolbox.environment.page_tokens);
        let text = text.map_err(|why| ConfigError(format!("cannot load the skill {name}: {why}.")))?;
        self.grants.extend(skills.grants(skill));
        Ok(Some(Part::text(text)))
    }

    /// Fires the hooks of a program or a session that has begun since the last call.
    pub async fn greet(&mut self) {
        let (id, cancel) = (self.session_id().clone(), self.host.control.cancellation());
        if !std::mem::replace(&mut self.progress.has_started, true) && self.host.is_whole_program {
            self.mark(HookEvent::ProgramStart, &id, &cancel).await;
        }
        match self.progress.greeted.replace(id.clone()) {
            Some(old) if old == id => return,
            Some(old) => self.mark(HookEvent::SessionEnd, &old, &cancel).await,
            None => {}
        }
        self.mark(HookEvent::SessionStart, &id, &cancel).await;
    }

    /// Fires the hooks of the end, and waits for those in the background.
    pub async fn close(&mut self) {
        self.hand_over_review();
        let Some(id) = self.progress.greeted.take() else { return };
        self.mark(HookEvent::SessionEnd, &id, &CancellationToken::new()).await;
        if self.host.is_whole_program {
            self.mark(HookEvent::ProgramExit, &id, &CancellationToken::new()).await;
        }
        self.extensions.hooks.settle().await;
    }

    async fn mark(&self, moment: HookEvent, id: &SessionId, cancel: &CancellationToken) {
        let hooks = &self.runner.parts.hooks;
        if hooks.listens(moment) {
            let remarks = hooks.fire(moment, json!({"session_id": id}), cancel, None).await.remarks;
            let is_heard = matches!(moment, HookEvent::ProgramStart | HookEvent::SessionStart);
            remarks.into_iter().filter(|_| is_heard).for_each(|remark| self.host.control.post(remark));
        }
    }
}
