//! The index of a person's documents: passages in SQLite, found by their words and by their meaning.
//! It knows neither which files are secret nor how to reach a model; its callers bring both.

mod answer;
mod chunks;
mod embedding;
mod fulltext;
mod search;
mod store;
mod survey;
mod terms;
mod tokens;
mod tool;
mod update;
mod vectors;
mod writer;

use std::sync::Arc;

use crate::config::{Config, ConfigError};
use crate::kernel::Service;
pub use answer::Inquiry;
pub use search::{Hit, Query, search};
pub use store::{Index, Listed};
pub use terms::excerpt;
pub use tool::SearchDocs;
pub use update::{Tally, Update, Watcher};
pub use writer::Writer;

/// Opens the model of `documents.embedding_preset_id`, if one is set.
pub type Embedder = fn(&Config) -> Result<Option<Arc<dyn Service>>, ConfigError>;
