//! `kongming completions` and `kongming man`: generate shell completions and man pages.

use std::path::PathBuf;

use anyhow::Context;
use clap::Args;

use super::grammar;
use crate::system::console;

#[derive(Args)]
pub struct Completions {
    /// The shell that will load it
    shell: clap_complete::Shell,
}

impl Completions {
    pub async fn execute(self) -> anyhow::Result<u8> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut grammar::command(), "kongming", &mut script);
        console::write(&String::from_utf8_lossy(&script))?;
        Ok(0)
    }
}

#[derive(Args)]
pub struct Man {
    /// It is created if need be
    folder: PathBuf,
}

impl Man {
    pub async fn execute(self) -> anyhow::Result<u8> {
        std::fs::create_dir_all(&self.folder)
            .and_then(|()| clap_mangen::generate_to(grammar::command(), &self.folder))
            .with_context(|| format!("cannot write the man pages in {}", self.folder.display()))?;
        Ok(0)
    }
}
