//! `generate_image`: has an image model draw a picture into a file.

use std::sync::Arc;

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::Value;

use crate::agent::services;
use crate::agent::tools::SeenFileGuard;
use crate::agent::tools::ToolEnvironment;
use crate::config::Config;
use crate::kernel::{
    Access, Capabilities, FileView, Intent, Param, Tool, ToolContext, ToolKind, ToolOutput, ToolSpec, ToolTraits,
    ViewSource, parse_arguments,
};
use crate::system::text::headline;

pub struct GenerateImage {
    pub environment: Arc<ToolEnvironment>,
    pub config: Arc<Config>,
}

#[derive(Deserialize)]
struct Arguments {
    prompt: String,
    path: String,
    size: Option<String>,
}

#[async_trait]
impl Tool for GenerateImage {
    fn spec(&self) -> ToolSpec {
        ToolSpec::new(
            "generate_image",
            "Draw a picture from a description, into a .png or .jpg file. Each one costs money.",
            [
                Param::string("prompt").required(),
                Param::string("path").required(),
                Param::string("size").about("Such as 1024x1024"),
            ],
        )
    }

    fn traits(&self) -> ToolTraits {
        ToolTraits::new(ToolKind::Other, Capabilities::WRITE_FILES | Capabilities::PAID_SERVICES).unlisted()
    }

    fn intent(&self, arguments: &Value) -> Result<Intent, String> {
        let Arguments { path, prompt, .. } = parse_arguments(arguments)?;
        let Intent { access, summary } = self.environment.intent(&path, Access::Write);
        Ok(Intent { access, summary: format!("{summary}: {}", headline(&prompt, 200)) })
    }

    async fn run(&self, arguments: &Value, context: &ToolContext) -> Result<ToolOutput, String> {
        let Arguments { prompt, path, size } = parse_arguments(arguments)?;
        let mut image_generator = services::image_generator(&self.config, context.meter()).map_err(|error| error.0)?;
        let path = self.environment.resolve(&path);
        image_generator.size = size.filter(|size| !size.is_empty()).or(image_generator.size);
        self.environment.ensure_cwd_exists(&path)?;
        let existing = crate::system::fs::read_file(&path, 64).ok();
        if let Some(existing) = &existing
            && SeenFileGuard::of(context).ensure_seen(&self.environment, &path, existing, "").is_err()
        {
            let shown = self.environment.show(&path);
            return Err(format!("{shown} exists, and you have not seen it. Choose another path, or read it first."));
        }
        let drawn = context.cancel.run_until_cancelled(image_generator.draw(&prompt, &path)).await;
        let bytes = drawn.ok_or("The user interrupted it.")?.map_err(|why| format!("No picture was saved: {why}"))?;
        let shown = self.environment.show(&path);
        let saved = crate::system::fs::replace_if_unchanged(&path, existing.as_deref(), &bytes);
        if !saved.map_err(|error| self.environment.explain_io_error("write", &path, &error))? {
            return Err(format!("{shown} was changed while the picture was drawn, so it was not replaced."));
        }
        let text = format!("Saved {shown} ({} KB).", bytes.len().div_ceil(1000));
        Ok(ToolOutput { file: Some(FileView::new(&path, &bytes, ViewSource::Write)), ..text.into() })
    }
}
