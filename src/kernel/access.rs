//! Describes what a tool call would touch, and how tightly a command is confined.

use std::path::PathBuf;

/// What a call would touch. Paths are absolute, with symlinks resolved.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Access {
    Read(PathBuf),
    Write(PathBuf),
    /// `asked` is the confinement that the model asked for.
    Command {
        line: String,
        cwd: PathBuf,
        asked: Confinement,
    },
    /// Text for a running command, which may well be a shell.
    Input(String),
    /// Fetches a page, or searches if there is no host. `is_private` is judged from the address as it is written.
    Web {
        host: Option<String>,
        is_private: bool,
    },
    /// A host that a sandboxed command connects to.
    Host {
        host: String,
        is_private: bool,
    },
    /// Calls another program's tool. `reads_only` is that program's own claim, which we cannot check.
    Foreign {
        reads_only: bool,
    },
    /// It looks at the desktop.
    Screen,
    /// It uses the mouse or the keyboard, and types this text, perhaps into a shell.
    Desktop(String),
    /// It starts other agents, whose own calls come to the gate.
    Delegate,
    /// It changes what later sessions are told.
    Memory,
    /// It sets up work that runs unattended.
    Schedule,
    /// Nothing outside the agent's own state.
    Internal,
}

impl Access {
    /// Whether the call itself changes nothing.
    pub fn only_reads(&self) -> bool {
        matches!(
            self,
            Self::Read(_) | Self::Screen | Self::Delegate | Self::Web { .. } | Self::Foreign { reads_only: true }
        )
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Confinement {
    /// In a sandbox with nothing to write to, and no network.
    ReadOnly,
    Sandboxed,
    Free,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Intent {
    pub access: Access,
    /// What a person needs to recognise the call: the path, the pattern, the whole command.
    pub summary: String,
}
