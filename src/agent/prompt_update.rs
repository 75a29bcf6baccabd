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
        let is_secret = self.secret_filter();
        // A user who is asked about every read does not want the folder listed unasked.
        let may_look = tools.has("list_dir") && !config.settings.approval.ask_for_reads;
        // It is made on a thread of its own, while this one reads the instructions, skills and roles.
        let describing = may_look.then(|| {
            let (config, is_secret, proof) = (config.clone(), is_secret.clone(), self.proof_environment());
            std::thread::Builder::new().spawn(move || place::describe(&config, &is_secret, proof.check_command()))
        });

        let skills = resources.skills();
        let library = config.for_discovery();
        let mut instructions = Instructions::gather(&library, &is_secret, self.runner.window());
        let mut warnings = std::mem::take(&mut instructions.warnings);
        let instructions_note = instructions.note.take();
        let scoped = instructions.into_scoped(config.clone(), is_secret);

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

        let place = describing.and_then(|thread| thread.ok()?.join().ok());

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
