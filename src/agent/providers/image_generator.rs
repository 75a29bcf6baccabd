//! Asks an OpenAI-style images endpoint for a picture.

use std::io::Cursor;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT;
use image::{DynamicImage, ImageFormat, RgbaImage};
use serde_json::json;

use crate::kernel::Service;
use crate::system::net::{self, root_cause};

const MAX_BYTES: usize = 32 << 20;
const DOWNLOAD_TIMEOUT: Duration = Duration::from_secs(120);

#[derive(Clone)]
pub struct ImageGenerator {
    pub service: Arc<dyn Service>,
    pub size: Option<String>,
    /// Whether a picture may be fetched from this machine or the private network.
    pub may_reach_private: bool,
}

impl ImageGenerator {
    /// Returns the bytes of a new picture, in the format that `file`'s extension names.
    pub async fn draw(&self, prompt: &str, file: &Path) -> Result<Vec<u8>, String> {
        let format = ImageFormat::from_path(file).ok().filter(|it| matches!(it, ImageFormat::Png | ImageFormat::Jpeg));
        let format = format.ok_or("a picture's name has to end in .png or .jpg.")?;
        ensure_writable(file).map_err(|error| format!("cannot write {}: {error}.", file.display()))?;
        if prompt.trim().is_empty() {
            return Err("the prompt is empty. Describe the picture.".to_owned());
        }

        let mut request = json!({"prompt": prompt});
        if let Some(size) = &self.size {
            request["size"] = size.trim().replace(['×', 'X'], "x").into();
        }
        let answer = self.service.call("images/generations", request).await.map_err(|error| error.message)?;

        // Some models refuse `response_format`, so the answer may hold either base64 or a URL.
        let fields = ["/data/0/b64_json", "/data/0/url", "/images/0/url"];
        let found = fields.iter().find_map(|field| answer.pointer(field)?.as_str().filter(|text| !text.is_empty()));
        let found = found.ok_or("the server's answer holds no picture. Check that image.preset_id draws.")?;
        let bytes = match net::parse(found) {
            Ok(url) => self.download(url).await.map_err(|why| format!("it was drawn, but {found} fails: {why}."))?,
            Err(_) => STANDARD_PAD_INDIFFERENT
                .decode(found.rsplit(',').next().unwrap_or_default().replace(char::is_whitespace, ""))
                .map_err(|error| format!("the server's picture is not base64: {error}"))?,
        };

        let unusable = |error| format!("the server sent no usable picture: {error}.");
        crate::system::fs::blocking(move || convert(bytes, format).map_err(unusable)).await
    }

    /// The API key is not sent, since pictures are served by other hosts.
    async fn download(&self, url: url::Url) -> Result<Vec<u8>, String> {
        let fetching = async {
            let response = net::fetch::get_following_redirects(&url, |_| self.may_reach_private, |_| false).await?;
            let (bytes, is_cut) = net::body(response, MAX_BYTES).await.map_err(|error| root_cause(&error))?;
            if is_cut {
                return Err(format!("it is larger than the limit of {} MiB", MAX_BYTES >> 20));
            }
            Ok(bytes)
        };
        tokio::time::timeout(DOWNLOAD_TIMEOUT, fetching).await.map_err(|_| "it took over two minutes")?
    }
}

/// Checks that the file can be saved, before the picture is paid for.
fn ensure_writable(file: &Path) -> std::io::Result<()> {
    let folder = file.ancestors().skip(1).find(|folder| folder.exists()).unwrap_or(Path::new("."));
    if file.is_dir() {
        return Err(std::io::ErrorKind::IsADirectory.into());
    }
    tempfile::tempfile_in(folder).map(drop)
}

/// A picture that is already in that format is not encoded again, so that it keeps its provenance data.
fn convert(bytes: Vec<u8>, format: ImageFormat) -> image::ImageResult<Vec<u8>> {
    let picture = image::load_from_memory(&bytes)?;
    if image::guess_format(&bytes)? == format {
        return Ok(bytes);
    }
    let picture = if format == ImageFormat::Jpeg { on_white(&picture) } else { picture };
    let mut converted = Cursor::new(Vec::new());
    picture.write_to(&mut converted, format)?;
    Ok(converted.into_inner())
}

fn on_white(picture: &DynamicImage) -> DynamicImage {
    let mut background = RgbaImage::from_pixel(picture.width(), picture.height(), [255; 4].into());
    image::imageops::overlay(&mut background, &picture.to_rgba8(), 0, 0);
    DynamicImage::from(background).into_rgb8().into()
}
