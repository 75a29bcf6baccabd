//! Draws a page as a picture, for a model that can read a scan.

use super::Fault;

/// Small print is still legible at this many pixels on the longer side.
#[cfg(feature = "scans")]
const SIDE: f32 = 1600.0;

/// `number` counts from 1.
#[cfg(feature = "scans")]
pub fn page(bytes: Vec<u8>, number: usize) -> Result<image::RgbImage, Fault> {
    use hayro::vello_cpu::color::palette::css::WHITE;

    let pdf = hayro_syntax::Pdf::new(bytes).map_err(|_| Fault::broken("no page of it can be read"))?;
    let page = pdf.pages().get(number.wrapping_sub(1)).ok_or_else(|| Fault::broken("the page is missing"))?;
    let (width, height) = page.render_dimensions();
    let scale = SIDE / width.max(height);
    let settings = hayro::PixmapSettings { x_scale: scale, y_scale: scale, bg_color: WHITE };
    let drawn = hayro::render(page, &hayro::RenderCache::new(), &Default::default(), &Default::default(), &settings);

    let pixels = drawn.data().iter().flat_map(|pixel| [pixel.r, pixel.g, pixel.b]).collect();
    let picture = image::RgbImage::from_raw(drawn.width().into(), drawn.height().into(), pixels);
    picture.filter(|picture| !picture.is_empty()).ok_or_else(|| Fault::broken("the page has no area"))
}

#[cfg(not(feature = "scans"))]
pub fn page(_: Vec<u8>, _: usize) -> Result<image::RgbImage, Fault> {
    Err(Fault::Io("this build cannot draw pages. Use a release, or build with the feature scans".to_owned()))
}
