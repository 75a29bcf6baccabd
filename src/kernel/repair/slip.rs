//! The kinds of mistake in a tool call that can be repaired.

use crate::system::text::choices;

choices!(
    /// What was wrong with a call that has been repaired.
    Slip {
        /// It was written as text, or inside the reasoning.
        Markup = "markup",
        Name = "name",
        /// Its arguments were almost JSON, or encoded twice.
        Json = "json",
        /// Its arguments were wrapped, or had other names or types.
        Arguments = "arguments",
    }
);
