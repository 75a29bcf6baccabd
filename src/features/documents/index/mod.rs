//! The index of the user's documents: passages in SQLite, found by their words and by their meaning.
//! It knows neither which files are secret nor how to reach a model; its callers bring both.

mod answer;
mod chunks;
mod discovery;
mod embedding;
mod fulltext;
mod refresh;
mod rerank;
mod running_headers;
mod scope;
mod search;
mod store;
mod terms;
mod tokens;
mod tool;
mod update;
mod vectors;
mod writer;

pub use answer::QuestionWithPassages;
pub use search::{Hit, Query, search};
pub use store::{Index, ListedFile};
pub use terms::excerpt;
pub use tool::SearchDocs;
pub use update::{ProgressReporter, Update, UpdateCounts};
pub use writer::Writer;
