//! `kongming write`: makes a Word or an Excel file from Markdown.

use std::path::PathBuf;

use anyhow::{Context, anyhow, ensure};
use clap::Args;

use crate::config::ConfigError;
use crate::config::flags::LocationFlags;
use crate::features::documents::writing::{Format, MAX_SOURCE_MIB};
use crate::features::support::office_file::is_replaceable;
use crate::system::console;
use crate::system::fs::{read_file, replace, resolve};

#[derive(Args)]
pub struct Write {
    /// A Markdown file
    source: PathBuf,
    /// The new file, which ends in .docx or .xlsx
    output: PathBuf,
    /// Replace it even if another program has saved it
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    place: LocationFlags,
}

impl Write {
    pub async fn execute(self) -> anyhow::Result<u8> {
        let config = self.place.load()?;
        let [source, output] = [&self.source, &self.output].map(|path| resolve(path, &config.cwd, &config.home.user));
        let (source_name, name) = (self.source.display(), self.output.display());
        let format = Format::of(&output).map_err(|why| ConfigError(format!("{why}.")))?;
        let refusal = format!("{name} holds someone's own work. Name another file, or pass --force.");
        ensure!(self.force || is_replaceable(&output), ConfigError(refusal));

        let bytes = read_file(&source, MAX_SOURCE_MIB).with_context(|| format!("cannot read {source_name}"))?;
        ensure!(
            !crate::system::text::is_binary(&bytes),
            ConfigError(format!("{source_name} is not text. Name the Markdown file first."))
        );
        let made = format.make(&config.settings.text.decoder.decode(&bytes));
        let made = made.map_err(|why| anyhow!("nothing was made from {source_name}: {why}."))?;
        replace(&output, &made.bytes).with_context(|| format!("cannot write {name}"))?;
        for warning in &made.warnings {
            console::warn(&format!("{warning}."));
        }
        console::line(&format!("Saved {name}."))?;
        Ok(0)
    }
}
