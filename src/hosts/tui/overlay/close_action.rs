//! What the interface does once an overlay has closed.

pub enum CloseAction {
    Dismissed,
    Submit(String),
    Draft(String),
}
