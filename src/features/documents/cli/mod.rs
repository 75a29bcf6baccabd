//! `kongming docs`, which manages and searches the index, and `kongming read`.

mod add;
mod ask;
mod docs;
mod messages;
mod read;
mod search_arguments;
mod write;

pub use docs::Docs;
pub use read::Read;
pub use write::Write;
