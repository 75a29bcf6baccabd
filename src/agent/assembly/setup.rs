//! A snapshot of everything that an agent's parts are built from.

use std::sync::Arc;

use super::{Resources, Safeguards};
use crate::agent::options::{Options, SessionChoice};
use crate::agent::sessions::Store;
use crate::config::{Backend, Config};
use crate::kernel::{Audience, Capabilities, NoticeSender};

#[derive(Clone)]
pub struct Setup {
    pub config: Arc<Config>,
    pub options: Options,
    pub safeguards: Safeguards,
    pub store: Arc<Store>,
    pub resources: Resources,
}

impl Setup {
    pub fn new(mut config: Config, options: Options) -> Self {
        // These two options are written into the settings, because that is where every part looks for them.
        if matches!(options.session, SessionChoice::Temporary) {
            config.settings.session.backend = Backend::Memory;
        }
        if !options.capabilities.contains(Capabilities::GUEST) {
            config.settings.guest.name = None;
        }
        Self {
            safeguards: Safeguards::new(&config),
            store: Arc::new(Store::new(&config.settings.session)),
            resources: Resources::new(&config),
            config: Arc::new(config),
            options,
        }
    }

    /// What the agent may do: what its caller allows, less what its audience and the settings rule out.
    pub fn capabilities(&self) -> Capabilities {
        let mut capabilities = self.options.capabilities;
        let settings = &self.config.settings;
        let ruled_out = [
            (Capabilities::TALK_TO_USER, self.options.audience == Audience::Program),
            (Capabilities::RUN_COMMANDS, !settings.tool.shell.enabled),
            (Capabilities::DELEGATE, settings.subagent.max_depth == 0),
            (Capabilities::DESKTOP, !settings.tool.computer.enabled),
            (Capabilities::READ_MEMORY, !settings.evolution.memory.enabled),
            (Capabilities::LEARN, !self.config.can_learn()),
        ];
        for (capability, is_ruled_out) in ruled_out {
            if is_ruled_out {
                capabilities.remove(capability);
            }
        }
        capabilities
    }

    pub fn notice_sender(&self) -> NoticeSender {
        NoticeSender { sink: self.options.sink.clone(), redactor: self.config.redactor() }
    }
}
