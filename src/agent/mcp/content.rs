//! Converts what a server returns into text and images for a model.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::kernel::{Converter, Part};
use crate::system::text::Decoder;

const MAX_IMAGES: usize = 8;

#[derive(Default)]
pub struct Content {
    pub lines: Vec<String>,
    pub images: Vec<Part>,
    pub is_error: bool,
}

impl Content {
    /// Converts the result of a tool call, a prompt or a resource. Scaling images blocks, so it runs on another thread.
    pub(super) async fn of_result(result: Value, converter: Arc<dyn Converter>, cancel: CancellationToken) -> Self {
        let convert = move || Ok(Self::convert(&result, &*converter, &cancel));
        match crate::system::fs::blocking(convert).await {
            Ok(content) => content,
            Err(why) => Self { lines: vec![why], images: Vec::new(), is_error: true },
        }
    }

    fn convert(result: &Value, converter: &dyn Converter, cancel: &CancellationToken) -> Self {
        let mut content = Self { is_error: result["isError"] == true, ..Self::default() };
        let list = |key: &str| result[key].as_array().into_iter().flatten();
        let messages = list("messages").map(|message| &message["content"]);
        for block in list("content").chain(list("contents")).chain(messages) {
            content.add(block, converter, cancel);
        }
        content.add_structured(&result["structuredContent"]);
        if content.lines.is_empty() {
            content.lines.push("[no output]".to_owned());
        }
        content
    }

    fn add(&mut self, block: &Value, converter: &dyn Converter, cancel: &CancellationToken) {
        let block = block.get("resource").unwrap_or(block);
        let field = |key: &str| block[key].as_str();
        let kind = field("mimeType").unwrap_or("data");
        let uri = field("uri").unwrap_or_default();
        let Ok(data) = field("data").or(field("blob")).map(|data| STANDARD.decode(data.trim())).transpose() else {
            self.lines.push(format!("[The server sent {kind} that is not valid base64.]"));
            return;
        };

        self.lines.push(match (field("text"), data) {
            (Some(text), _) => text.to_owned(),
            (None, Some(bytes)) if kind.starts_with("text/") || kind.ends_with("json") => {
                Decoder::default().decode(&bytes)
            }
            (None, Some(bytes)) if infer::is_image(&bytes) && self.images.len() < MAX_IMAGES => {
                match converter.fit_image(bytes, cancel) {
                    Ok((image, about)) => {
                        self.images.push(image);
                        format!("[image {} ({about})]", self.images.len())
                    }
                    Err(why) => format!("[An image is left out: {why}.] {uri}"),
                }
            }
            (None, Some(bytes)) => format!("[{kind} of {} bytes is left out] {uri}", bytes.len()),
            (None, None) => format!("[resource {uri}] {}", field("description").or(field("name")).unwrap_or_default()),
        });
    }

    /// Adds structured content unless the text already has it, as with most servers, so that it costs tokens only once.
    /// Some servers wrap their text in an object with a single field, which counts as a repeat too.
    fn add_structured(&mut self, data: &Value) {
        let only_field = data.as_object().filter(|fields| fields.len() == 1).and_then(|fields| fields.values().next());
        let repeats = |line: &String| {
            let parsed = serde_json::from_str::<Value>(line).ok();
            parsed.as_ref() == Some(data)
                || only_field.is_some_and(|only_field| only_field == line || parsed.as_ref() == Some(only_field))
        };
        if !data.is_null() && !self.lines.iter().any(repeats) {
            self.lines.push(data.to_string());
        }
    }
}
