//! What all kinds of action share: their outcome and their default timeout.

use std::time::Duration;

pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

pub enum ActionOutcome {
    Nothing,
    /// Text for the model to read.
    Remark(String),
    /// The reason why the tool call is blocked.
    Refusal(String),
}
