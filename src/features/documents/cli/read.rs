//! `kongming read`: prints a document as Markdown. It is also the entry point of the child process that parses one.

use std::path::PathBuf;

use clap::Args;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use crate::agent::readers::{Reader, Wanted, serve};
use crate::config::flags::LocationFlags;
use crate::system::console;
use crate::system::fs::{blocking, resolve};
use crate::system::process::Signals;

#[derive(Args)]
pub struct Read {
    /// A PDF, Word, Excel, PowerPoint, OpenDocument, RTF, EPUB, mail, HTML, CSV or text file
    #[arg(required_unless_present = "parse")]
    file: Option<PathBuf>,
    /// Give it to the command in documents.converter, even if kongming can read it
    #[arg(long)]
    convert: bool,
    /// Show the formula of each cell of a workbook beside its value
    #[arg(long, conflicts_with = "convert")]
    formulas: bool,
    /// Print JSON, with an entry for each page, sheet or slide
    #[arg(long)]
    json: bool,
    /// Parse stdin for another kongming process
    #[arg(long, value_name = "REQUEST", hide = true)]
    parse: Option<String>,
    #[command(flatten)]
    place: LocationFlags,
}

impl Read {
    pub async fn execute(self) -> anyhow::Result<u8> {
        if let Some(request) = &self.parse {
            console::write(&serve(request)?)?;
            return Ok(0);
        }

        let config = self.place.load()?;
        let file = self.file.unwrap_or_default();
        let reader = Reader::new(&config);
        let path = resolve(&file, &config.cwd, &config.home.user);
        let cancel = CancellationToken::new();
        let mut signals = Signals::listen()?;

        let token = cancel.clone();
        let mut work = std::pin::pin!(blocking(move || {
            let wanted = Wanted { formulas: self.formulas, ..Wanted::default() };
            if self.convert { reader.converted(&path, &token) } else { reader.read(&path, wanted, &token) }
        }));
        let reading = tokio::select! {
            reading = &mut work => reading.map_err(|why| anyhow::anyhow!("cannot read {}: {why}.", file.display()))?,
            signal = signals.next() => {
                // Waiting lets a converter's scratch folder be removed.
                cancel.cancel();
                let _ = work.await;
                return Ok(signal.exit_code());
            }
        };

        let markdown = reading.markdown();
        let mut warning = reading.warning.clone();
        if warning.is_none() && markdown.is_empty() {
            warning = Some("it holds no text".to_owned());
        }
        if let Some(warning) = &warning {
            console::warn(&format!("{}: {warning}.", file.display()));
        }

        if self.json {
            console::json(&json!({
                "path": file.to_string_lossy(),
                "sections": reading.sections,
                "unread_pages": reading.unread_pages,
                "warning": warning,
            }))?;
        } else {
            console::write(&markdown)?;
        }
        Ok(0)
    }
}
