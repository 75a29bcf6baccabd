//! What a server returns, as text and images for a model.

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
    /// Of a call, a prompt or a resource.
    pub(super) async fn of_result(result: Value, converter: Arc<dyn Converter>, cancel: CancellationToken) -> Self {
        let reading = move || {
            let mut content = Self { is_error: result["isError"] == true, ..Self::default() };
            let list = |key: &str| result[key].as_array().into_iter().flatten();
            list("content")
                .chain(list("contents"))
                .chain(list("messages").map(|message| &message["content"]))
                .for_each(|block| content.add(block, &*converter, &cancel));
            content.add_structured(&result["structuredContent"]);
            if content.lines.is_empty() {
                content.lines.push("[no output]".to_owned());
            }
            Ok(content)
        };
        crate::system::fs::blocking(reading).await.unwrap_or_else(|why| Self {
            lines: vec![why],
            images: Vec::new(),
            is_error: true,
        })
    }

    fn add(&mut self, block: &Value, converter: &dyn Converter, cancel: &CancellationToken) {
        let block = block.get("resource").unwrap_or(block);
        let field = |key: &str| block[key].as_str();
        let (kind, uri) = (field("mimeType").unwrap_or("data"), field("uri").unwrap_or_default());
        let data = field("data").or(field("blob")).map(|data| STANDARD.decode(data.trim()).unwrap_or_default());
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

    /// Most servers repeat it as text, and then it is not paid for twice. Some wrap a lone text in one field.
    fn add_structured(&mut self, data: &Value) {
        let lone = data.as_object().filter(|fields| fields.len() == 1).and_then(|fields| fields.values().next());
        let repeats = |line: &String| {
            let parsed = serde_json::from_str::<Value>(line).ok();
            parsed.as_ref() == Some(data) || lone.is_some_and(|lone| lone == line || parsed.as_ref() == Some(lone))
        };
        if !data.is_null() && !self.lines.iter().any(repeats) {
            self.lines.push(data.to_string());
        }
    }
}
