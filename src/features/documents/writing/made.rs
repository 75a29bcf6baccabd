//! What a writer returns.

/// The new file, and what the user should know about it, such as a part that was left out.
pub struct Made {
    pub bytes: Vec<u8>,
    pub warnings: Vec<String>,
}
