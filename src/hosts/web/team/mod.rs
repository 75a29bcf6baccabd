//! A team's members. Each has a folder, a sandboxed process while they are active, and proxies to the models and to other hosts.

#[cfg(unix)]
mod context;
mod folders;
#[cfg(unix)]
mod limited;
#[cfg(unix)]
mod member;
#[cfg(unix)]
mod members;
#[cfg(unix)]
mod model_proxy;
#[cfg(unix)]
mod models;
#[cfg(unix)]
mod network;
#[cfg(unix)]
mod quota;
#[cfg(unix)]
mod sandbox;
mod spending;
#[cfg(unix)]
mod supervisor;
#[cfg(not(unix))]
mod unsupported;

pub use folders::Folders;
#[cfg(unix)]
pub use member::serve as serve_member;
#[cfg(unix)]
pub use members::Team;
pub use spending::{Budget, Spending};
#[cfg(not(unix))]
pub use unsupported::{Team, serve_member};
