//! Checks an image, and scales it to what every provider takes.

use std::io::Cursor;

use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::PngEncoder;
use image::metadata::Orientation;
use image::{
    DynamicImage, ExtendedColorType, ImageDecoder, ImageEncoder, ImageFormat, ImageReader, RgbImage, imageops,
};
use serde::{Deserialize, Serialize};

use super::{Fault, encode};
use crate::kernel::Part;

pub const DECODED: [&str; 2] = ["image/png", "image/jpeg"];
/// Anthropic refuses a longer side once a request holds many images.
const MAX_SIDE: u32 = 2000;

#[derive(Serialize, Deserialize)]
pub struct Fitted {
    pub about: String,
    /// `None` if the file will do as it is.
    pub smaller: Option<Part>,
}

pub fn fit(bytes: &[u8]) -> Result<Fitted, Fault> {
    let mut reader = ImageReader::new(Cursor::new(bytes)).with_guessed_format()?;
    let is_png = reader.format() == Some(ImageFormat::Png);
    // The process has a limit of its own, which the user can raise.
    reader.no_limits();
    let mut decoder = reader.into_decoder().map_err(Fault::broken)?;
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    let mut image = DynamicImage::from_decoder(decoder).map_err(Fault::broken)?;
    image.apply_orientation(orientation);
    let (width, height) = (image.width(), image.height());
    let about = format!("{width}×{height} pixels");
    if bytes.len() <= Part::MAX_IMAGE_BYTES && width.max(height) <= MAX_SIDE && orientation == Orientation::NoTransforms
    {
        return Ok(Fitted { about, smaller: None });
    }

    let (mut image, mut side) = (on_white(image), width.max(height).min(MAX_SIDE));
    loop {
        let scale = |length: u32| ((u64::from(length) * u64::from(side) / u64::from(width.max(height))) as u32).max(1);
        let (new_width, new_height) = (scale(width), scale(height));
        if (new_width, new_height) != image.dimensions() {
            image = imageops::thumbnail(&image, new_width, new_height);
        }
        // PNG keeps the small print of a screenshot sharp.
        for media_type in &DECODED[usize::from(!is_png)..] {
            let mut saved = Vec::new();
            if *media_type == "image/png" {
                PngEncoder::new(&mut saved).write_image(&image, new_width, new_height, ExtendedColorType::Rgb8)
            } else {
                JpegEncoder::new_with_quality(&mut saved, 85).encode(
                    &image,
                    new_width,
                    new_height,
                    ExtendedColorType::Rgb8,
                )
            }
            .map_err(Fault::broken)?;
            if saved.len() <= Part::MAX_IMAGE_BYTES {
                let about =
                    if new_width < width { format!("{about}, scaled to {new_width}×{new_height}") } else { about };
                let smaller = Part::Image { media_type: (*media_type).to_owned(), data: encode(&saved) };
                return Ok(Fitted { about, smaller: Some(smaller) });
            }
        }
        side = side * 3 / 4;
    }
}

/// What is transparent is often black underneath, which would hide black lines.
fn on_white(image: DynamicImage) -> RgbImage {
    if !image.color().has_alpha() {
        return image.into_rgb8();
    }
    let image = image.into_rgba8();
    RgbImage::from_fn(image.width(), image.height(), |x, y| {
        let [red, green, blue, alpha] = image.get_pixel(x, y).0.map(u32::from);
        image::Rgb([red, green, blue].map(|value| ((value * alpha) / 255 + 255 - alpha) as u8))
    })
}
