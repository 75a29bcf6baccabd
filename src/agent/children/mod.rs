//! Starting sub-agents: their roles, what they inherit from their parent, and attempts at one task.
//! The tools and commands that use them are features.

mod attempts;
mod inheritance;
mod launcher;
mod registry;
mod roles;

pub use attempts::AttemptLauncher;
pub use launcher::launchers;
pub use registry::{ChildRegistry, tree};
pub use roles::{Role, Roles};
