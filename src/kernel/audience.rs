//! Says who gets a run's answers.

/// Whether anyone is there to reply to the model.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Audience {
    Person,
    Program,
}

impl Audience {
    /// The start of a sentence that says how to go on after a run has stopped.
    pub fn how_to_continue(self) -> &'static str {
        match self {
            Self::Person => "Send another message",
            Self::Program => "Resume the session",
        }
    }
}
