//! Converts what an editor sends into kongming's own types.

use agent_client_protocol::v1::schema;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Map, Value, json};
use tokio_util::sync::CancellationToken;

use crate::agent::Attacher;
use crate::config::McpServer;
use crate::kernel::Part;

pub fn server(from_editor: &schema::McpServer) -> serde_json::Result<McpServer> {
    let mut entry = json!(from_editor);
    entry["server_id"] = entry["name"].clone();
    for key in ["env", "headers"] {
        let pairs = entry[key].as_array().into_iter().flatten();
        let pairs = pairs.filter_map(|pair| Some((pair["name"].as_str()?.to_owned(), pair["value"].clone())));
        entry[key] = pairs.collect::<Map<_, _>>().into();
    }
    serde_json::from_value(entry).map(|server| McpServer { source: "the editor".to_owned(), ..server })
}

/// Whether a prompt holds an image. Fitting an image to a model's limits takes long enough to delay other sessions.
pub fn has_image(blocks: &Value) -> bool {
    blocks.as_array().into_iter().flatten().any(|block| block["type"] == "image")
}

/// Returns the line that the user typed, with each mention named in it, and its attachments. This function blocks.
pub fn prompt(blocks: &Value, attacher: &Attacher, cancel: &CancellationToken) -> (String, Vec<Part>) {
    let mut line = String::new();
    let mut attached = Vec::new();
    let mut room = attacher.room();
    for block in blocks.as_array().into_iter().flatten() {
        let inner = block.get("resource").unwrap_or(block);
        let field = |key: &str| inner[key].as_str().unwrap_or_default();
        let path = url::Url::parse(field("uri")).ok().and_then(|url| url.to_file_path().ok());
        let location = path.map_or(field("uri").to_owned(), |path| path.display().to_string());
        match block["type"].as_str() {
            Some("text") => line.push_str(field("text")),
            Some("image") => attached.push(attacher.image(STANDARD.decode(field("data")).unwrap_or_default(), cancel)),
            _ => {
                line.push_str(&format!(" `{location}` "));
                if let Some(text) = inner["text"].as_str() {
                    attached.push(Attacher::text(&location, text, &mut room));
                }
            }
        }
    }
    (line.trim_end().to_owned(), attached)
}
