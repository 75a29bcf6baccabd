//! What an agent keeps when its settings, its model or its session change.

use std::sync::{Arc, Mutex, PoisonError};

use crate::agent::children::ChildRegistry;
use crate::agent::extension::{self, Extension};
use crate::agent::hooks;
use crate::agent::mcp::Hub;
use crate::agent::skills::{Serving, Skills};
use crate::config::Config;

#[derive(Clone)]
pub struct Resources {
    pub hub: Arc<Hub>,
    pub children: Arc<ChildRegistry>,
    pub(in crate::agent) skills: Arc<Mutex<Arc<Skills>>>,
    pub(in crate::agent) serving: Arc<Serving>,
    pub(in crate::agent) hooks: Arc<hooks::HookState>,
    pub(in crate::agent) extensions: Arc<[Box<dyn Extension>]>,
}

/// A slash command that a skill, a file or an MCP server adds.
pub struct AddedCommand {
    pub name: String,
    pub description: String,
    pub needs_argument: bool,
}

impl Resources {
    pub fn new(config: &Config) -> Self {
        Self {
            hub: Arc::default(),
            children: Arc::default(),
            skills: Arc::new(Mutex::new(Arc::new(Skills::find(&config.for_discovery())))),
            serving: Arc::new(Serving::new(config)),
            hooks: Arc::default(),
            extensions: extension::create_all(),
        }
    }

    pub fn skills(&self) -> Arc<Skills> {
        self.skills.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub(in crate::agent) fn find_skills(&self, config: &Config) {
        *self.skills.lock().unwrap_or_else(PoisonError::into_inner) = Arc::new(Skills::find(&config.for_discovery()));
    }

    pub fn commands(&self) -> Vec<AddedCommand> {
        let skills = self.skills();
        let of_skills = skills.all().filter(|skill| skill.is_for_person).map(|skill| AddedCommand {
            name: skill.name.clone(),
            description: skill.description.clone(),
            needs_argument: true,
        });
        let of_servers = self.hub.prompts().into_iter().map(|(_, prompt)| AddedCommand {
            needs_argument: !prompt.arguments.is_empty(),
            name: prompt.command,
            description: prompt.description,
        });
        let custom = skills.commands.all().filter(|command| !skills.shadows_command(&command.name)).map(|command| {
            AddedCommand {
                name: command.name.clone(),
                description: command.description.clone(),
                needs_argument: command.takes_arguments(),
            }
        });
        let mut names = std::collections::HashSet::new();
        custom.chain(of_skills).chain(of_servers).filter(|command| names.insert(command.name.clone())).collect()
    }
}
