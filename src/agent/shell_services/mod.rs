//! Services: commands that outlive the run that started them. Each has a process of ours, its supervisor, which holds
//! the sandbox, keeps the log, and ends the command when it is told to.

mod launcher;
mod registry;
mod supervisor;

pub use launcher::{FollowedService, ServiceLauncher};
pub use registry::ShellService;
pub use supervisor::supervise;
