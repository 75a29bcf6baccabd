//! What features register themselves in, and the helpers that several of them use. Tools are registered through
//! `agent::extension`, and slash commands through `conversation::commands`.

pub mod background;
#[cfg(feature = "web")]
pub mod http;
pub mod model_caller;
pub mod office_file;
#[cfg(test)]
#[cfg(feature = "web")]
pub mod openapi;
pub mod services;
pub mod subcommand;
