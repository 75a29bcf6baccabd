//! Confines a command: what it can read and write, which processes it can reach, and its way to the network.

#[cfg(target_os = "linux")]
mod linux;
mod profile;
mod protected;
mod roots;
#[cfg(any(test, not(target_os = "linux")))]
mod seatbelt;

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use crate::system::net::proxy::{AnyHost, HostGate, Proxy};
#[cfg(target_os = "linux")]
use linux as system;
use profile::Profile;
use protected::{Protected, Snapshot};
use roots::Root;
#[cfg(not(target_os = "linux"))]
use seatbelt as system;

use super::child::{Invocation, Process};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Network {
    On,
    Off,
}

/// The paths that a command may not use. All of them are resolved.
#[derive(Clone, Default)]
pub struct OffLimits {
    /// Files and folders that it cannot open.
    pub hidden: Vec<PathBuf>,
    /// Folders that it cannot change, also where they lie in a writable one.
    pub read_only: Vec<PathBuf>,
}

/// How one command is confined.
pub struct SandboxPolicy<'a> {
    pub sandbox: &'a Sandbox,
    pub off_limits: OffLimits,
    pub reach: Reach,
    pub is_in_background: bool,
}

impl<'a> SandboxPolicy<'a> {
    /// For a command that the person has set up, such as a hook. Nobody is asked about the hosts that it reaches.
    pub fn with_any_host(sandbox: &'a Sandbox, off_limits: OffLimits) -> Self {
        Self { sandbox, off_limits, reach: Reach::Ordinary(Arc::new(AnyHost)), is_in_background: false }
    }
}

pub enum Reach {
    /// It can write nothing, and has no network.
    ReadOnly,
    /// It can write to the sandbox's folders, and reach the hosts that this gate admits.
    Ordinary(Arc<dyn HostGate>),
}

pub struct Sandbox {
    /// The workspace, and the folders that were added to it.
    workspaces: Vec<PathBuf>,
    user_home: PathBuf,
    /// The folders that the user has made writable in the settings.
    extra_writable: Vec<PathBuf>,
    pub network: Network,
    /// Resolved once, so that a command cannot move them by planting a link.
    roots: OnceLock<Vec<Root>>,
    started: Arc<Started>,
}

/// What a session's commands have started. A later command may reach it.
#[derive(Default)]
struct Started {
    /// The numbers of all commands, sandboxed or not.
    commands: Mutex<HashSet<u32>>,
    services: Mutex<HashSet<String>>,
    confined: Arc<system::Started>,
}

impl Sandbox {
    pub fn new(workspaces: Vec<PathBuf>, user_home: PathBuf, extra_writable: Vec<PathBuf>, network: Network) -> Self {
        Self { workspaces, user_home, extra_writable, network, roots: OnceLock::new(), started: Arc::default() }
    }

    /// Lets this sandbox's commands reach what the commands of `earlier` have started.
    pub fn after(self, earlier: &Self) -> Self {
        Self { started: earlier.started.clone(), ..self }
    }

    pub fn is_available() -> bool {
        system::is_available()
    }

    /// Whether this system can hide or protect a file inside a writable folder.
    pub fn can_hide_in_writable_folders() -> bool {
        system::can_hide_in_writable_folders()
    }

    pub fn lets_write(&self, path: &Path) -> bool {
        self.roots().iter().any(|root| path.starts_with(&root.path))
    }

    /// Returns one of these paths that this system cannot hide from a command that may write, if there is any.
    pub fn unhideable<'p>(&self, hidden: &'p [PathBuf]) -> Option<&'p PathBuf> {
        let path = hidden.iter().find(|path| self.lets_write(path))?;
        if Self::can_hide_in_writable_folders() { None } else { Some(path) }
    }

    pub fn note_command(&self, number: u32) {
        self.started.commands.lock().unwrap_or_else(PoisonError::into_inner).insert(number);
    }

    pub fn note_service(&self, id: String) {
        self.started.services.lock().unwrap_or_else(PoisonError::into_inner).insert(id);
    }

    /// Whether a command of this session, or something that it started, listens on this TCP port.
    pub fn serves(&self, port: u16) -> bool {
        let commands = self.started.commands.lock().unwrap_or_else(PoisonError::into_inner);
        let services = self.started.services.lock().unwrap_or_else(PoisonError::into_inner);
        super::servers::is_served_by(port, &commands, &services)
    }

    fn roots(&self) -> &[Root] {
        self.roots.get_or_init(|| roots::find(&self.workspaces, &self.user_home, &self.extra_writable))
    }
}

impl SandboxPolicy<'_> {
    /// Starts a shell confined. `line` is what it is going to run.
    pub(super) fn spawn(self, mut invocation: Invocation, line: &str) -> io::Result<(Process, SandboxGuard)> {
        let Self { sandbox, off_limits: OffLimits { hidden, read_only }, reach, is_in_background } = self;
        let mut profile = Profile { hidden, is_in_background, ..Profile::default() };
        let mut proxy = None;
        if let Reach::Ordinary(gate) = reach {
            if let Some(path) = sandbox.unhideable(&profile.hidden) {
                return Err(io::Error::other(format!("this system's sandbox cannot hide {}", path.display())));
            }
            profile.writable = roots::existing(sandbox.roots(), line);
            profile.protected = Protected::find(&sandbox.workspaces, read_only, |path| profile.is_writable(path));
            let closed = profile.protected.read_only.iter().filter(|path| is_in_background || path.exists());
            profile.closed = closed.cloned().collect();
            if sandbox.network == Network::On {
                proxy = Some(Proxy::start(gate)?);
            }
            profile.closed_ports = proxy.as_ref().map(Proxy::closed_ports);
        }

        let snapshot = if is_in_background || profile.writable.is_empty() {
            Snapshot::default()
        } else {
            Snapshot::take(&profile.protected, Sandbox::can_hide_in_writable_folders())
        };

        invocation.unset(&crate::system::net::proxy::VARIABLES);
        invocation.set(proxy.iter().flat_map(Proxy::variables));
        invocation.set(roots::npm_registry(&sandbox.user_home).map(|address| ("npm_config_registry", address)));
        let process = system::spawn(invocation, profile, &sandbox.started.confined)?;
        Ok((process, SandboxGuard { proxy, snapshot }))
    }
}

/// What has to live for as long as a confined command does.
#[derive(Default)]
pub(super) struct SandboxGuard {
    proxy: Option<Proxy>,
    snapshot: Snapshot,
}

impl SandboxGuard {
    /// Whether the command waits for a person to allow a host.
    pub fn is_waiting(&self) -> bool {
        self.proxy.as_ref().is_some_and(Proxy::is_waiting)
    }

    /// What the model is told of the hosts that were refused since the last call.
    pub fn take_refusals(&self) -> Vec<String> {
        self.proxy.as_ref().map(Proxy::take_refusals).unwrap_or_default()
    }

    /// Reverts the changes to protected files that the system could not prevent, and says what it did.
    pub fn restore(&self) -> Vec<String> {
        self.snapshot.restore()
    }
}
