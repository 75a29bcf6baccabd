//! Safety: the gate that decides every tool call, and the rules, checks and audit log behind it.

mod audit;
mod danger;
mod decision;
#[cfg(fuzzing)]
pub mod fuzz;
mod gate;
mod git;
mod guard;
mod hidden_paths;
mod judge;
mod limits;
mod mode_switch;
mod moved_projects;
mod permissions;
mod places;
mod reading;
mod rules;
mod shell;
#[cfg(test)]
mod tests;

pub use audit::Audit;
pub use gate::{Gate, network, outside_projects};
pub use limits::InheritedLimits;
pub use mode_switch::ModeSwitch;
pub use moved_projects::notice_of_lost_rules;
pub use permissions::{Grant, Permissions};
