//! Parses a shell line into the simple commands that it may run, each with the folders that it may run in.
//! It makes no decision about them.

mod dialects;
mod expansion;
mod flow;
mod reader;
mod script;
mod statements;
mod syntax;
mod word;
mod wrappers;

pub use script::{Script, SimpleCommand};
pub use statements::parse;
pub use word::Word;
