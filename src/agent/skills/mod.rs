//! Skills in the open `SKILL.md` format: where they are found, and what the model is told of them.

mod built_in;
mod discovery;
mod files;
#[cfg(fuzzing)]
pub mod fuzz;
pub mod install;
mod ledger;
mod resources;
pub mod scan;
pub mod selection;
mod serving;
mod skill;
mod tool;
mod versions;

pub use discovery::Skills;
pub use ledger::{GATES, Ledger, State, Verdict, Version};
pub use serving::Serving;
pub use skill::{FILE, Place, Skill, Source, is_name};
pub use tool::SkillTool;
pub use versions::{Candidate, Versions};
