//! Windows 10 and later.

mod access;
mod call;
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

pub use access::*;
pub use files::*;
pub use locks::*;
pub use machine::*;
pub use mailbox::*;
pub use paths::*;
pub use pipes::*;
pub use programs::*;
pub use signals::*;
pub use terminal::*;
