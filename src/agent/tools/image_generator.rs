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
    /// The bytes of a picture, in the format that `file`'s name stands for.
    pub async fn draw(&self, prompt: &str, file: &Path) -> Result<Vec<u8>, String> {
        let format = ImageFormat::from_path(file).ok().filter(|it| matches!(it, ImageFormat::Png | ImageFormat::Jpeg));
        let format = format.ok_or("a picture's name has to end in .png or .jpg.")?;
        // A picture that has been paid for must have somewhere to go.
        let folder = file.ancestors().skip(1).find(|folder| folder.exists()).unwrap_or(Path::new("."));
        let room =
            if file.is_dir() { Err(std::io::ErrorKind::IsADirectory.into()) } else { tempfile::tempfile_in(folder) };
        room.map_err(|error| format!("cannot write {}: {error}.", file.display()))?;
        if prompt.trim().is_empty() {
            return Err("the prompt is empty. Describe the picture.".to_owned());
        }
        // Some models refuse `response_format`, so both kinds of answer are taken.
        let mut request = json!({"prompt": prompt});
        self.size.iter().for_each(|size| request["size"] = size.trim().replace(['×', 'X'], "x").into());
        let answer = self.service.call("images/generations", request).await.map_err(|error| error.message)?;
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
        crate::system::fs::blocking(move || in_format(bytes, format).map_err(unusable)).await
    }

    /// No key goes with it, since pictures lie on other hosts.
    async fn download(&self, url: url::Url) -> Result<Vec<u8>, String> {
        let fetching = async {
            let response = super::web_fetch::follow(&url, |_| self.may_reach_private, |_| false).await?;
            match net::body(response, MAX_BYTES).await.map_err(|error| root_cause(&error))? {
                (_, true) => Err(format!("it is larger than the limit of {} MiB", MAX_BYTES >> 20)),
                (bytes, false) => Ok(bytes),
            }
        };
        tokio::time::timeout(DOWNLOAD_TIMEOUT, fetching).await.map_err(|_| "it took over two minutes")?
    }
}

/// One that is in that format already stays as it is, with its provenance data.
fn in_format(bytes: Vec<u8>, format: ImageFormat) -> image::ImageResult<Vec<u8>> {
    let picture = image::load_from_memory(&bytes)?;
    if image::guess_format(&bytes)? == format {
        return Ok(bytes);
    }
    let picture = if format == ImageFormat::Jpeg { on_white(&picture) } else { picture };
    let mut converted = Cursor::new(Vec::new());
    picture.write_to(&mut converted, format).map(|()| converted.into_inner())
}

fn on_white(picture: &DynamicImage) -> DynamicImage {
    let mut paper = RgbaImage::from_pixel(picture.width(), picture.height(), [255; 4].into());
    image::imageops::overlay(&mut paper, &picture.to_rgba8(), 0, 0);
    DynamicImage::from(paper).into_rgb8().into()
}
