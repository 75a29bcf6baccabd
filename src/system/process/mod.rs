//! Child processes, signals, the clock and the controlling terminal. Unix only.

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
mod signals;
mod terminal;
mod watchdog;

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
pub use signals::{Signal, Signals};
pub use terminal::Terminal;
pub use watchdog::in_own_session;

/// Raises the limit on open files. Each running agent holds a few files and sockets, and the usual limit is 1,024.
pub fn allow_many_files() {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let wanted = Some(maximum.unwrap_or(u64::MAX).min(10_240));
    if current.is_some() && current < wanted {
        let _ = setrlimit(Resource::Nofile, Rlimit { current: wanted, maximum });
    }
}

pub fn host_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}
