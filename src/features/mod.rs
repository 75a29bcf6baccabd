//! The features. Each is one folder that registers its own tools, slash commands, subcommands, routes and background
//! work in its `register.rs`. Nothing else names it, so removing its line below removes it from kongming.

#[cfg(feature = "cluster")]
mod cluster;
#[cfg(feature = "desktop")]
mod desktop;
mod documents;
mod evals;
mod evolution;
mod images;
mod schedules;
mod sitian;
mod slides;
mod subagents;
pub mod support;
mod workflows;

#[cfg(fuzzing)]
pub use schedules::fuzz;
