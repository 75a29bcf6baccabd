//! What an agent may do, and what each tool declares about itself.
//!
//! A tool names the capabilities that it needs. An agent is offered the tool only if it has all of them, so no
//! code has to keep a list of tool names. The gate still judges every single call.

use crate::system::text::choices;

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Capabilities: u16 {
        /// Calling any tool at all.
        const TOOLS = 1;
        const READ_FILES = 1 << 1;
        const WRITE_FILES = 1 << 2;
        const RUN_COMMANDS = 1 << 3;
        const NETWORK = 1 << 4;
        /// Starting and watching sub-agents.
        const DELEGATE = 1 << 5;
        /// Asking the user a question.
        const TALK_TO_USER = 1 << 6;
        /// Using the screen, the mouse and the keyboard.
        const DESKTOP = 1 << 7;
        /// Having effects that outlast the session, such as a memory or a schedule.
        const PERSIST = 1 << 8;
        /// Spending money on a model other than a language model.
        const PAID_SERVICES = 1 << 9;
        /// Starting the MCP servers of the user's settings.
        const MCP_SERVERS = 1 << 10;
        /// Running the hooks of the user's settings.
        const HOOKS = 1 << 11;
        /// Being told what the user's memory files hold.
        const READ_MEMORY = 1 << 12;
        /// Reviewing the conversation for lessons, which may go on in another kongming process.
        const LEARN = 1 << 13;
        /// Letting another agent's program, such as Claude Code, take the model's place.
        const GUEST = 1 << 14;
        /// Showing the plan of the whole task.
        const SHOW_PLAN = 1 << 15;
    }
}

impl Capabilities {
    /// For a run that nobody watches, or whose home is not the user's.
    pub const UNATTENDED: Self = Self::all().difference(Self::PERSIST);

    /// The most that a sub-agent can have. The user, the plan and the one mouse belong to the main agent.
    pub const SUBAGENT: Self =
        Self::UNATTENDED.difference(Self::TALK_TO_USER.union(Self::SHOW_PLAN).union(Self::DESKTOP));
}

choices!(
    /// The sort of work that a tool does. Hosts choose an icon and a layout by it.
    #[derive(Default)]
    ToolKind {
        Read = "read",
        Search = "search",
        Edit = "edit",
        Execute = "execute",
        Fetch = "fetch",
        /// It only asks the user something, so it is safe to call again after a restart.
        Ask = "ask",
        #[default]
        Other = "other",
    }
);

/// When a tool's description is part of every request. An unlisted tool is reached through `find_tools`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Listing {
    Always,
    /// Left out for a model with a small window.
    FullProfile,
    Never,
}

/// What a tool declares about itself.
#[derive(Clone, Copy, Debug)]
pub struct ToolTraits {
    pub kind: ToolKind,
    pub needs: Capabilities,
    pub listing: Listing,
    /// Whether its results hold only the words of the user and of the agent itself. Text from a file, a command or
    /// a server may carry injected instructions, so the gate is stricter once a session has read any.
    pub is_trusted: bool,
}

impl ToolTraits {
    pub const fn new(kind: ToolKind, needs: Capabilities) -> Self {
        Self { kind, needs, listing: Listing::FullProfile, is_trusted: false }
    }

    pub const fn always_listed(self) -> Self {
        Self { listing: Listing::Always, ..self }
    }

    pub const fn unlisted(self) -> Self {
        Self { listing: Listing::Never, ..self }
    }

    pub const fn trusted(self) -> Self {
        Self { is_trusted: true, ..self }
    }
}
