//! The host for browsers. The gateway faces the network and knows who is calling, and the API serves one user.
//! For a single user, both are in this process. In a team, each member's API is a process in a sandbox.

mod access;
mod accounts;
mod api;
mod apps;
mod assets;
#[cfg(test)]
mod codegen;
mod feed;
mod gateway;
mod guard;
mod login;
mod preview;
mod rate_limit;
mod routes;
mod server;
mod socket;
pub mod team;
mod tickets;
mod view;
mod wire;

pub use accounts::{Account, Accounts};
pub use server::Server;
