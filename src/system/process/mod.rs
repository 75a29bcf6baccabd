//! Child processes, signals, the clock and the controlling terminal.

mod capture;
mod child;
mod clock;
pub mod desktop;
mod git;
mod job;
pub mod limited;
mod pseudo_terminal;
mod sandbox;
#[cfg(feature = "desktop")]
mod screen;
mod secret;
mod servers;
mod service;
mod shell;

pub use crate::system::net::proxy::HostGate;
pub use capture::Capture;
pub use clock::{local_time, now_ms};
pub use git::{Git, GitError};
pub use job::{Ending, Job};
pub use pseudo_terminal::key_sequence;
pub use sandbox::{Network, OffLimits, Reach, Sandbox, SandboxPolicy};
#[cfg(feature = "desktop")]
pub use screen::Screen;
pub use secret::secret;
pub use servers::{SERVICE_VARIABLE, served_ports};
pub use service::Service;
pub use shell::{Input, Shell};

pub use super::platform::{Signal, Signals, Terminal, allow_many_files, host_name};
