//! Brings the system prompt and its notes up to date before each run. Changes reach the model as messages.

use super::Agent;
use super::assembly::prompt;
use super::context::{Instructions, place};
use super::memory::{HEADING, Memory};
use super::skills::SkillTool;
use crate::kernel::Capabilities;

impl Agent {
    pub(super) fn update_prompt(&mut self) {
        let setup = self.setup.clone();
        let config = &setup.config;
        let resources = &setup.resources;
        resources.serving.enter(self.session_id().as_str());
        if let Some(host_prompt) = &setup.options.host_prompt {
            self.runner.parts.system_prompt.prompt.clone_from(&host_prompt.prompt);
            self.runner.parts.system_prompt.workspace.clone_from(&host_prompt.workspace);
        }

        let tools = self.toolbox.toolset(self.history().epoch(), &self.runner.parts);
        let skills = resources.skills();
        let library = config.for_discovery();
        let mut instructions = Instructions::gather(&library, &self.secret_filter(), self.runner.window());
        let mut warnings = std::mem::take(&mut instructions.warnings);
        let instructions_note = instructions.note.take();
        let scoped = instructions.into_scoped(config.clone(), self.secret_filter());

        let mut tool_notes = Vec::new();
        if tools.has(SkillTool::NAME) {
            tool_notes.push((SkillTool::NAME, skills.note(self.toolbox.profile)));
        }
        for extension in resources.extensions.iter() {
            tool_notes.extend(extension.tool_note(&library, &tools, &mut warnings));
        }
        let memory = self.memory_note().unwrap_or_else(|why| {
            warnings.push(why);
            None
        });

        // A user who is asked about every read does not want the folder listed unasked.
        let may_look = tools.has("list_dir") && !config.settings.approval.ask_for_reads;
        let place = may_look.then(|| place::describe(config, &self.secret_filter(), self.check_command()));

        let parts = &mut self.runner.parts;
        parts.system_prompt.tool_notes = tool_notes;
        parts.system_prompt.server_note = resources.hub.note().filter(|_| config.settings.tool.enabled.is_none());
        parts.system_prompt.user_notes = match &setup.options.host_prompt {
            Some(host_prompt) => host_prompt.notes.clone(),
            None => memory.into_iter().chain(instructions_note).collect(),
        };
        parts.system_prompt.surroundings = prompt::surroundings(config);
        parts.system_prompt.scoped = Some(scoped);
        parts.system_prompt.place = place;
        parts.tools = tools;
        warnings.extend(skills.faults().cloned());
        self.warn_once(warnings);
    }

    /// Returns the memory as it was when the session began. A later change would invalidate the provider's cache.
    fn memory_note(&self) -> Result<Option<String>, String> {
        let is_wanted = self.config().settings.evolution.memory.inject_prompt;
        if !is_wanted || !self.setup.capabilities().contains(Capabilities::READ_MEMORY) {
            return Ok(None);
        }
        if self.history().epoch().prompt.is_empty() {
            return Memory::new(self.config()).snapshot(self.runner.window());
        }
        Ok(self.history().notes().iter().find(|note| note.lines().next() == HEADING.lines().next()).cloned())
    }
}
