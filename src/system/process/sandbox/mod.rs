//! Confines a command: what it can read and write, which processes it can reach, and its way to the network.

#[cfg(target_os = "linux")]
mod linux;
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

/// The paths that are closed to a command. All are resolved.
#[derive(Clone, Default)]
pub struct OffLimits {
    /// Files and folders that it cannot open.
    pub hidden: Vec<PathBuf>,
    /// Folders that it cannot change, also where they lie in a writable one.
    pub read_only: Vec<PathBuf>,
}

/// How one command is confined.
pub struct Terms<'a> {
    pub sandbox: &'a Sandbox,
    pub off_limits: OffLimits,
    pub reach: Reach,
    pub is_in_background: bool,
}

impl<'a> Terms<'a> {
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

/// What the system is to enforce.
#[derive(Default)]
struct Profile {
    writable: Vec<PathBuf>,
    hidden: Vec<PathBuf>,
    protected: Protected,
    /// The protected paths that the system closes: those that exist, and in the background, all.
    closed: Vec<PathBuf>,
    is_in_background: bool,
    /// `None` is no network. Otherwise it can reach this machine's loopback, except for these ports.
    closed_ports: Option<Vec<u16>>,
}

impl Profile {
    #[cfg(target_os = "linux")]
    fn may_change(&self, path: &Path) -> bool {
        self.is_writable(path) && !self.hidden.iter().chain(&self.closed).any(|closed| path.starts_with(closed))
    }

    fn is_writable(&self, path: &Path) -> bool {
        self.writable.iter().any(|root| path.starts_with(root))
    }
}

pub struct Sandbox {
    /// The workspace, and the folders that were added to it.
    workspaces: Vec<PathBuf>,
    user_home: PathBuf,
    /// What the person has listed as writable.
    listed: Vec<PathBuf>,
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
    confined: Arc<system::Started>,
}

impl Sandbox {
    pub fn new(workspaces: Vec<PathBuf>, user_home: PathBuf, listed: Vec<PathBuf>, network: Network) -> Self {
        Self { workspaces, user_home, listed, network, roots: OnceLock::new(), started: Arc::default() }
    }

    /// Its commands may reach what those of `earlier` have started.
    pub fn after(self, earlier: &Self) -> Self {
        Self { started: earlier.started.clone(), ..self }
    }

    pub fn is_available() -> bool {
        system::is_available()
    }

    /// Whether a file can be closed inside a folder that is writable.
    pub fn can_hide_in_writable_folders() -> bool {
        system::can_hide_in_writable_folders()
    }

    pub fn lets_write(&self, path: &Path) -> bool {
        self.roots().iter().any(|root| path.starts_with(&root.path))
    }

    /// One of these paths that this system cannot hide from a command that may write.
    pub fn unhideable<'p>(&self, hidden: &'p [PathBuf]) -> Option<&'p PathBuf> {
        hidden.iter().find(|path| self.lets_write(path)).filter(|_| !Self::can_hide_in_writable_folders())
    }

    pub fn note_command(&self, number: u32) {
        self.started.commands.lock().unwrap_or_else(PoisonError::into_inner).insert(number);
    }

    /// Whether a command of this session, or something that it started, listens on this TCP port.
    pub fn serves(&self, port: u16) -> bool {
        let commands = self.started.commands.lock().unwrap_or_else(PoisonError::into_inner);
        super::servers::is_served_by(port, &commands)
    }

    fn roots(&self) -> &[Root] {
        self.roots.get_or_init(|| roots::find(&self.workspaces, &self.user_home, &self.listed))
    }
}

impl Terms<'_> {
    /// Starts a shell confined. `line` is what it is going to run.
    pub(super) fn spawn(self, mut invocation: Invocation, line: &str) -> io::Result<(Process, Watch)> {
        let Self { sandbox, off_limits: OffLimits { hidden, read_only }, reach, is_in_background } = self;
        let (mut profile, mut proxy) = (Profile { hidden, is_in_background, ..Profile::default() }, None);
        if let Reach::Ordinary(gate) = reach {
            if let Some(path) = sandbox.unhideable(&profile.hidden) {
                return Err(io::Error::other(format!("this system's sandbox cannot hide {}", path.display())));
            }
            profile.writable = roots::existing(sandbox.roots(), line);
            profile.protected = Protected::find(&sandbox.workspaces, read_only, |path| profile.is_writable(path));
            let closed = profile.protected.read_only.iter().filter(|path| is_in_background || path.exists());
            profile.closed = closed.cloned().collect();
            proxy = (sandbox.network == Network::On).then(|| Proxy::start(gate)).transpose()?;
            profile.closed_ports = proxy.as_ref().map(Proxy::closed_ports);
        }
        let snapshot = match is_in_background || profile.writable.is_empty() {
            true => Snapshot::default(),
            false => Snapshot::take(&profile.protected, Sandbox::can_hide_in_writable_folders()),
        };
        invocation.unset(&crate::system::net::proxy::VARIABLES);
        invocation.set(proxy.iter().flat_map(Proxy::variables));
        invocation.set(roots::npm_registry(&sandbox.user_home).map(|address| ("npm_config_registry", address)));
        Ok((system::spawn(invocation, profile, &sandbox.started.confined)?, Watch { proxy, snapshot }))
    }
}

/// What has to live for as long as a confined command does.
#[derive(Default)]
pub(super) struct Watch {
    proxy: Option<Proxy>,
    snapshot: Snapshot,
}

impl Watch {
    /// Whether the command waits for a person to allow a host.
    pub fn is_waiting(&self) -> bool {
        self.proxy.as_ref().is_some_and(Proxy::is_waiting)
    }

    /// What the model is told of the hosts that were refused since the last call.
    pub fn take_refusals(&self) -> Vec<String> {
        self.proxy.as_ref().map(Proxy::take_refusals).unwrap_or_default()
    }

    /// Takes back the changes to protected files that the system could not prevent, and says what it did.
    pub fn restore(&self) -> Vec<String> {
        self.snapshot.restore()
    }
}
