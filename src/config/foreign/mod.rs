//! The files that people have made for other agents: Claude Code, Codex, opencode, pi, Cursor, Copilot and VS Code.
//! Every foreign format is read here, in place, and turned into kongming's own values.

mod arguments;
mod claude_tools;
mod commands;
mod endpoints;
mod files;
mod folders;
mod hook_protocol;
mod hooks;
mod imports;
mod loader;
mod marketplace;
mod permissions;
mod plugins;
mod roles;
mod rule_files;
mod servers;
mod sessions;

pub use arguments::{Piece, fill_indexed_arguments};
pub use commands::{Command, Commands};
pub(super) use endpoints::providers_in_environment;
pub use folders::Folders;
pub use hook_protocol::{HookAnswer, HookInput};
pub use hooks::ClaudeHook;
pub use imports::{imports, without_comments};
pub use loader::{Claim, Foreign, Reading, personal_trust};
pub use marketplace::{Marketplace, PluginSource};
pub use plugins::{MANIFEST, Plugin, fill_root_of_skill};
pub use roles::{denied_by_permissions, role_folders, unused_role_keys};
pub use rule_files::{Applies, RuleFile};
pub use sessions::{OtherAgent, SessionFile, Transcript};
