//! The settings with which a guest's program is started.

use std::path::PathBuf;

use crate::config::Guest;
use crate::kernel::Pricing;

pub struct Setup {
    pub kind: Guest,
    /// The program, perhaps with arguments.
    pub command: String,
    pub model: Option<String>,
    /// The prompt of a role. It is empty if there is no role.
    pub instructions: String,
    pub cwd: PathBuf,
    pub user_home: PathBuf,
    /// The environment variables that hold keys. The program gets only those of its own vendor.
    pub hidden: Vec<String>,
    /// The prices of its model, where a cost limit needs them. Claude Code knows its own.
    pub pricing: Option<Pricing>,
}
