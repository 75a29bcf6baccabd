//! What is in the model's window: people's instructions, previews of large outputs, and summaries of older turns.

mod compactor;
mod instruction_files;
mod instructions;
pub mod place;
mod recall;
mod scoped_instructions;
mod summary;

pub use compactor::Compactor;
pub use instructions::Instructions;
pub use recall::Recall;
