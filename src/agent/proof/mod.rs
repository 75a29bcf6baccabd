//! Evidence of a run's work that does not rest on the model's word: the project's check, the receipt, `/proof` and
//! `/bisect`.

mod baseline;
mod bisect;
mod changes;
mod display;
mod environment;
mod file_kinds;
mod makefile;
mod new_tests;
mod output;
mod project_check;
mod settings_files;
mod statement;
mod test_source;
mod verifier;
mod weakening;

pub use bisect::Finding;
pub use display::{Severity, attempt_lines, receipt_lines, receipt_text};
pub use environment::ProofEnvironment;
pub use verifier::Verifier;
