//! Sub-agents: their roles, the tools that start and watch them, and their worktrees.

mod registry;
mod roles;
mod spawn;
mod status;
mod worktree;

pub use registry::{ChildRegistry, tree};
pub use roles::{Role, Roles};
pub use spawn::SpawnTool;
pub use status::StatusTool;
pub use worktree::Worktree;
