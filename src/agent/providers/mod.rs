//! Talks to models over HTTP. Each protocol implements `Wire` and `Reader`. What differs between the vendors of one
//! protocol is data in the catalog.

mod anthropic;
mod body;
mod chat;
mod content;
mod dump;
mod ending;
mod endpoint;
mod failure;
mod frames;
#[cfg(fuzzing)]
pub mod fuzz;
mod image_generator;
mod json;
mod provider;
pub mod relay;
mod repetition;
mod responses;
mod schema;
mod search;
mod service;
mod think;
mod throttle;
mod wire;

pub use dump::RawDump;
pub use endpoint::Endpoint;
pub use image_generator::ImageGenerator;
pub use provider::HttpProvider;
pub use search::VendorSearch;
pub use service::{HttpService, Meter};
