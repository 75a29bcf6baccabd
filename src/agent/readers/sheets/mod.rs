//! Spreadsheets. Each format's reader fills a [`Sheet`], so that all formats read alike.

pub mod binary;
mod number_format;
mod records;
mod sheet;

pub use number_format::{Format, with_stored_value};
pub use sheet::{Formula, Sheet, position};
