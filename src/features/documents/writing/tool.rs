//! The tool `make_document`, with which the agent writes a Word or an Excel file.

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::Value;

use super::Format;
use crate::config::Config;
use crate::features::support::office_file::is_replaceable;
use crate::kernel::{
    Access, Capabilities, Intent, Param, Tool, ToolContext, ToolKind, ToolOutput, ToolSpec, ToolTraits, parse_arguments,
};
use crate::system::fs::{blocking, replace, resolve};

pub struct MakeDocument(pub Arc<Config>);

#[derive(Deserialize)]
struct Arguments {
    path: String,
    markdown: String,
}

impl MakeDocument {
    fn resolve(&self, path: &str) -> PathBuf {
        resolve(path.as_ref(), &self.0.cwd, &self.0.home.user)
    }
}

#[async_trait]
impl Tool for MakeDocument {
    fn spec(&self) -> ToolSpec {
        ToolSpec::new(
            "make_document",
            "Write a Word (.docx) or Excel (.xlsx) file from Markdown. In Excel each table is a sheet, named by the \
             heading above it, with its header in row 1 from column A. Put a formula in backticks, as `=SUM(B2:B9)`, \
             and use formulas for all that is calculated. Numbers such as 1,200.50 or 7% and dates such as 2030-01-31 \
             become values; other text in backticks stays text.",
            [Param::string("path").required(), Param::string("markdown").required()],
        )
    }

    fn traits(&self) -> ToolTraits {
        ToolTraits::new(ToolKind::Other, Capabilities::WRITE_FILES).unlisted()
    }

    fn intent(&self, arguments: &Value) -> Result<Intent, String> {
        let Arguments { path, .. } = parse_arguments(arguments)?;
        Ok(Intent { access: Access::Write(self.resolve(&path)), summary: path })
    }

    async fn run(&self, arguments: &Value, _: &ToolContext) -> Result<ToolOutput, String> {
        let Arguments { path: name, markdown } = parse_arguments(arguments)?;
        let path = self.resolve(&name);
        let format = Format::of(&path).map_err(|why| format!("Nothing was written: {why}."))?;
        if !is_replaceable(&path) {
            return Err(format!("{name} holds someone's own work, so it was not replaced. Choose another path."));
        }
        let made =
            blocking(move || format.make(&markdown)).await.map_err(|why| format!("Nothing was written: {why}."))?;
        replace(&path, &made.bytes).map_err(|error| format!("Cannot write {name}: {error}."))?;
        let warnings: String = made.warnings.iter().map(|warning| format!("\nNote: {warning}.")).collect();
        Ok(format!("Saved {name}.{warnings}").into())
    }
}
