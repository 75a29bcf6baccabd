//! What the actions of hooks need in order to run.

use std::path::PathBuf;
use std::sync::Arc;

use super::state::HookState;
use crate::agent::safety::ModeSwitch;
use crate::config::foreign::Foreign;
use crate::config::{Environment, Hook, Project};
use crate::kernel::{Approval, Control, Launcher, NoticeSender};
use crate::system::process::{Sandbox, Shell};
use crate::system::text::Decoder;

pub struct HookContext {
    pub hooks: Vec<Hook>,
    pub foreign: Arc<Foreign>,
    pub mode: ModeSwitch,
    pub decoder: Decoder,
    pub cwd: PathBuf,
    pub project: Project,
    pub user_home: PathBuf,
    pub env: Option<Environment>,
    pub shell: Shell,
    pub sandbox: Arc<Sandbox>,
    pub gate: Arc<dyn Approval>,
    pub notice_sender: NoticeSender,
    pub control: Control,
    pub lasting: Arc<HookState>,
    pub launcher: Arc<dyn Launcher>,
}

impl HookContext {
    pub fn env_variable(&self, name: &str) -> Option<String> {
        self.env.as_ref()?.get(name).map(str::to_owned)
    }
}
