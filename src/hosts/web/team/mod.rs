//! A team's members. Each has a folder, a sandboxed process while they are active, and proxies to the models and to other hosts.

mod context;
mod folders;
mod limited;
mod member;
mod members;
mod model_proxy;
mod models;
mod network;
mod quota;
mod sandbox;
mod spending;
mod supervisor;

pub use folders::Folders;
pub use member::serve as serve_member;
pub use members::Team;
pub use spending::{Budget, Spending};
