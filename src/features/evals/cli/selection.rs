//! The arguments that choose which tasks of a suite to run.

use std::path::{Path, PathBuf};

use clap::Args;

use crate::config::ConfigError;
use crate::features::evals::Suite;
use crate::system::console;

#[derive(Args)]
pub struct Selection {
    /// A folder with tasks/*.yaml, or one task's file
    suite: PathBuf,
    /// Only this task or category; may be repeated
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    only: Vec<String>,
    /// Run this many trials at once (4 by default; 1 for a local model)
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=64))]
    pub jobs: Option<u8>,
}

impl Selection {
    pub fn load(&self) -> Result<Suite, ConfigError> {
        load_suite(&self.suite, &self.only)
    }
}

pub fn load_suite(path: &Path, only: &[String]) -> Result<Suite, ConfigError> {
    let mut suite = Suite::load(path)?;
    for warning in &suite.warnings {
        console::warn(warning);
    }
    suite.keep_only(only)?;
    Ok(suite)
}
