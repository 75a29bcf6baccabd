//! Sessions: where their logs are kept, how they are found and moved, and what they cost.

mod codec;
mod export;
mod file;
#[cfg(fuzzing)]
pub mod fuzz;
mod index;
mod ledger;
mod log;
mod memory;
#[cfg(feature = "cluster")]
mod nats;
mod python;
mod sqlite;
mod storage;
mod store;
#[cfg(test)]
#[cfg(feature = "cluster")]
mod suite;
mod trace;
mod upgrade;

pub use codec::decode;
pub use export::ExportFormat;
pub use ledger::{Grouping, Ledger, Report};
pub use log::{Listing, Log};
pub use store::{Copied, Store};
pub use trace::{Detail, Trace};
