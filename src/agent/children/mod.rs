//! Starting sub-agents: their roles, their worktrees, and what they inherit from their parent.
//! The tools and commands that use them are features.

mod inheritance;
mod launcher;
mod registry;
mod roles;
mod worktree;

pub use launcher::launchers;
pub use registry::{ChildRegistry, tree};
pub use roles::{Role, Roles};
pub use worktree::Worktree;
