//! The arguments that `kongming docs search` and `kongming docs ask` share.

use std::path::PathBuf;

use clap::Args;

use crate::config::Config;
use crate::features::documents::index::Hit;
use crate::features::documents::operations;
use crate::system::console;

#[derive(Args)]
pub struct SearchArguments {
    /// A question, or some words
    #[arg(required = true)]
    text: Vec<String>,
    /// Look only in this file or folder; may be repeated
    #[arg(long = "in", value_name = "PATH")]
    within: Vec<PathBuf>,
    /// The most passages
    #[arg(short = 'n', long, value_name = "N", default_value_t = 8, value_parser = clap::value_parser!(u16).range(1..=1000))]
    limit: u16,
}

impl SearchArguments {
    pub fn text(&self) -> String {
        self.text.join(" ")
    }

    pub async fn find(&self, config: &Config) -> anyhow::Result<Vec<Hit>> {
        let (hits, warning) = operations::find(config, self.text(), &self.within, self.limit.into()).await?;
        if let Some(warning) = warning {
            console::warn(&warning);
        }
        Ok(hits)
    }
}
