//! Turns an outline in Markdown into a PowerPoint file.

mod brief;
mod chart;
mod cli;
mod compose;
mod deck;
mod design;
mod flow;
mod graph;
mod measure;
mod outline;
mod package;
mod register;
mod shapes;
mod theme;
mod tool;

use std::io::Cursor;
use std::path::{Path, PathBuf};

use base64::Engine;
use tokio_util::sync::CancellationToken;

use crate::agent::readers::Reader;
use crate::config::Config;
use crate::kernel::{Converter, Part};
use crate::system::fs::{open_regular, read_file, resolve};
pub use brief::{Brief, unwrapped};
use design::Design;
pub use outline::{MAX_MIB, Outline};
pub use theme::Theme;

const MAX_TEMPLATE_MIB: u64 = 128;

/// What a deck looks like.
#[derive(Clone)]
pub enum Look {
    Theme(Theme),
    Template(PathBuf),
}

impl Look {
    /// A template goes before a theme. It is relative to `folder`.
    fn named(theme: Option<&str>, template: Option<&str>, folder: &Path, home: &Path) -> Result<Option<Self>, String> {
        match template {
            Some(path) => Ok(Some(Self::Template(resolve(path.as_ref(), folder, home)))),
            None => {
                theme.map(|name| name.parse().map(Self::Theme).map_err(|why| format!("the theme {why}"))).transpose()
            }
        }
    }

    fn of_settings(config: &Config) -> Result<Self, String> {
        let (theme, template) = (config.settings.slides.theme.as_deref(), config.settings.slides.template.as_deref());
        let look = Self::named(theme, template, &config.cwd, &config.home.user);
        Ok(look.map_err(|why| format!("{why}. Mend the setting slides.theme"))?.unwrap_or(Self::Theme(Theme::Paper)))
    }

    fn design(&self) -> Result<Design, String> {
        match self {
            Self::Theme(theme) => Design::open(theme.template()?),
            Self::Template(path) => read_file(path, MAX_TEMPLATE_MIB)
                .map_err(|error| error.to_string())
                .and_then(Design::open)
                .map_err(|why| format!("cannot use the template {}: {why}", path.display())),
        }
    }
}

/// All that a deck needs beside its outline.
pub struct Maker {
    /// Where the outline's paths start.
    pub folder: PathBuf,
    /// It goes before the outline's own choice, and that before the settings'.
    pub look: Option<Look>,
    /// Whether a file that the outline names may be read.
    pub may_read: Box<dyn Fn(&Path) -> bool + Send + Sync>,
    usual: Result<Look, String>,
    home: PathBuf,
    reader: Reader,
}

pub struct Made {
    pub bytes: Vec<u8>,
    pub slides: usize,
    pub warnings: Vec<String>,
}

/// A PNG or a JPEG.
struct Bitmap {
    bytes: Vec<u8>,
    media_type: String,
    size: (u32, u32),
}

impl Maker {
    pub fn new(config: &Config, folder: &Path) -> Self {
        Self {
            folder: folder.to_owned(),
            look: None,
            may_read: Box::new(|_| true),
            usual: Look::of_settings(config),
            home: config.home.user.clone(),
            reader: Reader::new(config),
        }
    }

    /// It blocks.
    pub fn make(&self, outline: &Outline, cancel: &CancellationToken) -> Result<Made, String> {
        let design = self.look(outline)?.design()?;
        let (pages, warnings) = compose::pages(outline, &design)?;
        let load = |picture: &outline::Picture| {
            self.bitmap(&self.path(&picture.path), cancel)
                .map_err(|why| format!("line {}: cannot use the picture {}: {why}", picture.line, picture.path))
        };
        Ok(Made { bytes: deck::write(&design, &pages, &load)?, slides: pages.len(), warnings })
    }

    /// Finds what is wrong with the look before a model is paid for an outline.
    pub fn check(&self) -> Result<(), String> {
        self.look(&Outline::default())?.design().map(drop)
    }

    /// Each picture that has a description and no file yet, if it would lie beside or below the outline.
    pub fn undrawn(&self, outline: &Outline) -> Vec<(String, PathBuf)> {
        let wanted =
            outline.pictures().filter(|picture| !picture.description.is_empty() && !picture.path.contains(':'));
        let wanted = wanted.map(|picture| (picture.description.clone(), self.path(&picture.path)));
        wanted.filter(|(_, path)| path.starts_with(&self.folder) && !path.exists()).collect()
    }

    /// Whether each picture is there, or will be drawn.
    pub fn find_pictures(&self, outline: &Outline, will_draw: bool) -> Result<(), String> {
        let undrawn = if will_draw { self.undrawn(outline) } else { Vec::new() };
        let is_found = |path: PathBuf| path.is_file() || undrawn.iter().any(|(_, drawn)| *drawn == path);
        let missing = outline.pictures().find(|picture| !is_found(self.path(&picture.path)));
        missing.map_or(Ok(()), |picture| Err(format!("there is no picture {}", picture.path)))
    }

    fn look(&self, outline: &Outline) -> Result<Look, String> {
        if let Some(look) = &self.look {
            return Ok(look.clone());
        }
        let (theme, template) = (outline.front.theme.as_deref(), outline.front.template.as_deref());
        match Look::named(theme, template, &self.folder, &self.home)? {
            Some(Look::Template(path)) if !(self.may_read)(&path) => Err(format!("the template {OFF_LIMITS}")),
            own => own.map_or_else(|| self.usual.clone(), Ok),
        }
    }

    /// Editors write a space in a link as `%20`, and Windows has backslashes.
    fn path(&self, written: &str) -> PathBuf {
        let decoded = percent_encoding::percent_decode_str(written).decode_utf8_lossy().replace('\\', "/");
        let [exact, decoded] = [written, &decoded].map(|path| resolve(path.as_ref(), &self.folder, &self.home));
        if exact.exists() { exact } else { decoded }
    }

    fn bitmap(&self, path: &Path, cancel: &CancellationToken) -> Result<Bitmap, String> {
        if !(self.may_read)(path) {
            return Err(format!("it {OFF_LIMITS}"));
        }
        if !path.is_file() {
            return Err("there is no such file. Name a PNG or JPEG file, relative to the outline".to_owned());
        }
        let foreign = || "it is not a PNG or a JPEG. Save it as one".to_owned();
        let (Part::Image { media_type, data }, _) = self.reader.image(path, cancel).ok_or_else(foreign)?? else {
            return Err(foreign());
        };
        let bytes = base64::engine::general_purpose::STANDARD.decode(data).map_err(|error| error.to_string())?;
        let reader = image::ImageReader::new(Cursor::new(&bytes)).with_guessed_format().ok();
        let size = reader.and_then(|reader| reader.into_dimensions().ok()).ok_or_else(foreign)?;
        Ok(Bitmap { bytes, media_type, size })
    }
}

const OFF_LIMITS: &str = "is secret, or lies outside the workspace. Copy it beside the outline";

/// Whether writing a deck here loses nothing: there is no file, or one of ours that no other program has saved since.
pub fn is_replaceable(path: &Path) -> bool {
    let zip = || zip::ZipArchive::new(open_regular(path).ok()?).ok();
    !path.exists() || zip().is_some_and(|zip| zip.comment() == package::SEAL.as_bytes())
}

pub fn is_deck(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("pptx"))
}
