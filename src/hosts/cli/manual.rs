//! `kongming completions` and `kongming man`: what a shell and `man` know of the command line.

use std::path::Path;

use anyhow::Context;
use clap::CommandFactory;

use super::Cli;
use crate::hosts::headless::console;

pub fn completions(shell: clap_complete::Shell) -> anyhow::Result<u8> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "kongming", &mut script);
    console::write(&String::from_utf8_lossy(&script))?;
    Ok(0)
}

pub fn pages(folder: &Path) -> anyhow::Result<u8> {
    std::fs::create_dir_all(folder)
        .and_then(|()| clap_mangen::generate_to(Cli::command(), folder))
        .with_context(|| format!("cannot write the man pages in {}", folder.display()))?;
    Ok(0)
}
