//! The tool `make_slides`, with which the agent turns an outline file into a deck.

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::Value;

use super::{DeckBuilder, MAX_MIB, Outline, is_deck};
use crate::config::Config;
use crate::features::support::office_file::is_replaceable;
use crate::kernel::{
    Access, Capabilities, Intent, Param, Tool, ToolContext, ToolKind, ToolOutput, ToolSpec, ToolTraits, parse_arguments,
};
use crate::system::fs::{abbreviate, blocking, read_file, replace, resolve};

pub struct MakeSlides(pub Arc<Config>);

#[derive(Deserialize)]
struct Arguments {
    outline: String,
    path: Option<String>,
}

impl MakeSlides {
    fn config(&self) -> &Config {
        &self.0
    }

    /// The paths of the outline and of the deck.
    fn paths(&self, arguments: &Value) -> Result<[PathBuf; 2], String> {
        let Arguments { outline, path } = parse_arguments(arguments)?;
        let config = self.config();
        let deck =
            path.filter(|path| !path.is_empty()).map_or(PathBuf::from(&outline).with_extension("pptx"), PathBuf::from);
        let [outline, deck] = [outline.into(), deck].map(|path| resolve(&path, &config.cwd, &config.home.user));
        if !is_deck(&deck) {
            return Err("The path has to end in .pptx.".to_owned());
        }
        Ok([outline, deck])
    }

    fn show(&self, path: &std::path::Path) -> String {
        let config = self.config();
        path.strip_prefix(&config.cwd)
            .map_or_else(|_| abbreviate(path, &config.home.user), |it| it.display().to_string())
    }
}

#[async_trait]
impl Tool for MakeSlides {
    fn spec(&self) -> ToolSpec {
        ToolSpec::new(
            "make_slides",
            "Turn a Markdown outline file into a PowerPoint deck. The skill slides has the format.",
            [Param::string("outline").required().about("Its path"), Param::string("path").about("Of the .pptx")],
        )
    }

    fn traits(&self) -> ToolTraits {
        ToolTraits::new(ToolKind::Other, Capabilities::READ_FILES | Capabilities::WRITE_FILES).unlisted()
    }

    fn intent(&self, arguments: &Value) -> Result<Intent, String> {
        let [_, deck] = self.paths(arguments)?;
        Ok(Intent { summary: self.show(&deck), access: Access::Write(deck) })
    }

    async fn run(&self, arguments: &Value, context: &ToolContext) -> Result<ToolOutput, String> {
        let [source, deck] = self.paths(arguments)?;
        let config = self.config();
        let name = self.show(&source);
        let shown = self.show(&deck);
        if !is_replaceable(&deck) {
            return Err(format!("{shown} holds someone's own work, so it was not replaced. Choose another path."));
        }
        // The gate has approved only writing the deck, so the files that are read have to be checked here.
        let is_secret = context.secret_filter();
        let workspace = config.workspace.clone();
        let mut builder = DeckBuilder::new(config, source.parent().unwrap_or(&config.cwd));
        builder.may_read = Box::new(move |path| path.starts_with(&workspace) && !is_secret(path));
        if !(builder.may_read)(&source) {
            return Err(format!("{name} is secret, or lies outside the workspace."));
        }
        let bytes = read_file(&source, MAX_MIB)
            .map_err(|error| format!("Cannot read {name}: {error}. Write the outline first."))?;
        let text = config.settings.text.decoder.decode(&bytes);
        let cancel = context.cancel.clone();
        let built = blocking(move || builder.build(&Outline::parse(&text)?, &cancel)).await;
        let built = built.map_err(|why| format!("No deck was made from {name}: {why}."))?;
        replace(&deck, &built.bytes).map_err(|error| format!("Cannot write {shown}: {error}."))?;
        let warnings: String = built.warnings.iter().map(|warning| format!("\nNote: {warning}.")).collect();
        Ok(format!("Saved {shown}. Slides: {}.{warnings}", built.slides).into())
    }
}
