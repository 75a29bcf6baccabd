//! Linux, macOS and other Unix systems.

mod files;
mod locks;
mod machine;
mod mailbox;
mod paths;
mod pipes;
mod programs;
mod signals;
mod terminal;
pub mod tree;

pub use files::*;
pub use locks::*;
pub use machine::*;
pub use mailbox::*;
pub use paths::*;
pub use pipes::*;
pub use programs::*;
pub use signals::*;
pub use terminal::*;
