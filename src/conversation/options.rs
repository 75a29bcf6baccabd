//! What a host declares about itself. These are the only ways in which conversations differ between hosts.

#[derive(Clone, Copy, Default)]
pub struct HostTraits {
    /// The user is watching, and has a draft to take lines back into. The lines that wait are then returned when a turn
    /// goes wrong, and so is a message that is interrupted before any answer. Otherwise the lines that wait go on.
    pub has_draft: bool,
    /// The conversation opens with the version, and with what has happened while the user was away.
    pub greets: bool,
    /// The user cannot send a message again, so it waits until the MCP servers have started.
    pub waits_for_servers: bool,
    /// Someone can answer a question, so one that was open when the session ended is asked again.
    pub can_ask: bool,
    /// The host has its own ways to change sessions, copy, get help and quit, so those commands are not offered.
    pub has_own_navigation: bool,
}
