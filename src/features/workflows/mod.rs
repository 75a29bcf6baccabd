//! Workflows: work for many agents in a fixed pattern, which can resume after a crash. A strategy is one file and a
//! line in `MODES`. This module reaches agents only through `Launcher`.

macro_rules! prompt {
    ($name:literal) => {
        include_str!(concat!("../../../config/prompts/workflows/", $name, ".md"))
    };
}

mod cli;
mod commands;
mod deep_research;
mod inputs;
mod map_reduce;
mod modes;
mod parallel;
mod payload;
mod register;
mod roundtable_review;
#[cfg(feature = "web")]
mod routes;
mod run;
mod shards;
mod slash;
mod sources;
mod store;
mod strategy;
mod task_flow;
mod tool;
