//! Reads a document as Markdown. The parsers run in a child process, so no file can hang or crash this one.

mod allowance;
mod compound;
mod compound_file;
mod delimited;
mod external_converter;
mod fault;
mod html;
mod kind;
mod limits;
mod mail;
mod office;
mod old_office;
mod parser_process;
mod pdf;
mod picture;
mod reader;
mod reading;
mod rich_text;
mod rtf;
mod sheets;
mod symbols;
mod table;

pub use allowance::UnpackBudget;
pub use fault::Fault;
use kind::Kind;
pub use office::{Element, Package};
pub use parser_process::serve;
pub use reader::{Reader, Wanted};
pub use reading::{Reading, Section};
