//! Documents as Markdown, and an index to search them.

pub mod index;
