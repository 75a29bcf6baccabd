//! All that this feature adds to kongming.

use linkme::distributed_slice;

use super::cli;
use crate::features::support::subcommand::{Group, SUBCOMMANDS, Subcommand, subcommand};

#[distributed_slice(SUBCOMMANDS)]
static COMMANDS: &[Subcommand] = &[
    subcommand!("eval", Group::Measuring, cli::Eval, "Measure the agent on suites of tasks"),
    subcommand!(
        "evolve",
        Group::Under("skills"),
        cli::EvolveSkill,
        "Have a model improve a skill from its failed cases, and stage the result if it passes five gates"
    ),
];
