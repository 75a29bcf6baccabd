//! Checks an image, and scales it down to a size that every provider accepts.

use std::io::Cursor;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::PngEncoder;
use image::metadata::Orientation;
use image::{
    DynamicImage, ExtendedColorType, ImageDecoder, ImageEncoder, ImageFormat, ImageReader, RgbImage, imageops,
};
use serde::{Deserialize, Serialize};

use super::Fault;
use crate::kernel::Part;

pub const SCALABLE_TYPES: [&str; 2] = ["image/png", "image/jpeg"];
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

    let mut image = on_white(image);
    let longest_side = width.max(height);
    let mut side = longest_side.min(MAX_SIDE);
    // PNG is tried first for a PNG, because it keeps the small print of a screenshot sharp.
    let media_types = if is_png { &SCALABLE_TYPES[..] } else { &SCALABLE_TYPES[1..] };
    loop {
        let scale = |length: u32| ((u64::from(length) * u64::from(side) / u64::from(longest_side)) as u32).max(1);
        let (new_width, new_height) = (scale(width), scale(height));
        if (new_width, new_height) != image.dimensions() {
            image = imageops::thumbnail(&image, new_width, new_height);
        }

        for &media_type in media_types {
            let saved = encode(&image, (new_width, new_height), media_type)?;
            if saved.len() <= Part::MAX_IMAGE_BYTES {
                let about =
                    if new_width < width { format!("{about}, scaled to {new_width}×{new_height}") } else { about };
                let smaller = Part::Image { media_type: media_type.to_owned(), data: STANDARD.encode(&saved) };
                return Ok(Fitted { about, smaller: Some(smaller) });
            }
        }
        side = side * 3 / 4;
    }
}

/// A drawn page as a JPEG.
pub fn as_part(page: RgbImage) -> Result<Part, Fault> {
    let media_type = "image/jpeg";
    let saved = encode(&page, page.dimensions(), media_type)?;
    Ok(Part::Image { media_type: media_type.to_owned(), data: STANDARD.encode(saved) })
}

fn encode(image: &RgbImage, (width, height): (u32, u32), media_type: &str) -> Result<Vec<u8>, Fault> {
    let mut bytes = Vec::new();
    let written = if media_type == "image/png" {
        PngEncoder::new(&mut bytes).write_image(image, width, height, ExtendedColorType::Rgb8)
    } else {
        JpegEncoder::new_with_quality(&mut bytes, 85).encode(image, width, height, ExtendedColorType::Rgb8)
    };
    written.map_err(Fault::broken)?;
    Ok(bytes)
}

/// Puts the image on a white background. Transparent pixels are often black, which would hide black lines.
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
