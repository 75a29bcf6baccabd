//! A client for NATS with JetStream: our streams, and the logs, locks and large objects that are kept in them.

mod blobs;
mod bus;
mod fault;
mod lock;
mod topic;

pub use blobs::Blobs;
pub use bus::Bus;
pub use fault::{Fault, with_retries};
pub use lock::Lock;
pub use topic::{Appender, Record, Topic};
