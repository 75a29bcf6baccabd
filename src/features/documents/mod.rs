//! Documents as Markdown, and an index to search them.

mod cli;
mod index;
mod operations;
mod register;
#[cfg(feature = "web")]
mod routes;
mod writing;
