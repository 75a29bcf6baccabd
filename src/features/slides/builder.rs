//! Builds a deck from an outline: chooses the theme or template, loads the pictures and returns the file's bytes.

use std::io::Cursor;
use std::path::{Path, PathBuf};

use base64::Engine;
use tokio_util::sync::CancellationToken;

use super::compose;
use super::deck::{self, Bitmap};
use super::design::Design;
use super::outline::{self, Outline};
use super::theme::Theme;
use crate::agent::readers::Reader;
use crate::config::Config;
use crate::kernel::{Converter, Part};
use crate::system::fs::{read_file, resolve};

const OFF_LIMITS: &str = "is secret, or lies outside the workspace. Copy it beside the outline";
const MAX_TEMPLATE_MIB: u64 = 128;

/// What a deck looks like.
#[derive(Clone)]
pub enum Look {
    Theme(Theme),
    Template(PathBuf),
}

impl Look {
    /// A template takes precedence over a theme. The template's path is relative to `folder`.
    fn from_names(
        theme: Option<&str>,
        template: Option<&str>,
        folder: &Path,
        home: &Path,
    ) -> Result<Option<Self>, String> {
        match template {
            Some(path) => Ok(Some(Self::Template(resolve(path.as_ref(), folder, home)))),
            None => {
                theme.map(|name| name.parse().map(Self::Theme).map_err(|why| format!("the theme {why}"))).transpose()
            }
        }
    }

    fn from_settings(config: &Config) -> Result<Self, String> {
        let theme = config.settings.slides.theme.as_deref();
        let template = config.settings.slides.template.as_deref();
        let look = Self::from_names(theme, template, &config.cwd, &config.home.user);
        Ok(look.map_err(|why| format!("{why}. Correct the setting slides.theme"))?.unwrap_or(Self::Theme(Theme::Paper)))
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

/// Holds everything that a deck needs apart from its outline.
pub struct DeckBuilder {
    /// The folder that the outline's paths are relative to.
    pub folder: PathBuf,
    /// Overrides the outline's own choice, which in turn overrides the settings.
    pub look: Option<Look>,
    /// Whether a file that the outline names may be read.
    pub may_read: Box<dyn Fn(&Path) -> bool + Send + Sync>,
    default_look: Result<Look, String>,
    home: PathBuf,
    reader: Reader,
}

pub struct BuiltDeck {
    pub bytes: Vec<u8>,
    pub slides: usize,
    pub warnings: Vec<String>,
}

impl DeckBuilder {
    pub fn new(config: &Config, folder: &Path) -> Self {
        Self {
            folder: folder.to_owned(),
            look: None,
            may_read: Box::new(|_| true),
            default_look: Look::from_settings(config),
            home: config.home.user.clone(),
            reader: Reader::new(config),
        }
    }

    /// Builds the deck. This call blocks.
    pub fn build(&self, outline: &Outline, cancel: &CancellationToken) -> Result<BuiltDeck, String> {
        let design = self.look(outline)?.design()?;
        let (pages, warnings) = compose::pages(outline, &design)?;
        let load = |picture: &outline::Picture| {
            self.load_bitmap(&self.path(&picture.path), cancel)
                .map_err(|why| format!("line {}: cannot use the picture {}: {why}", picture.line, picture.path))
        };
        Ok(BuiltDeck { bytes: deck::write(&design, &pages, &load)?, slides: pages.len(), warnings })
    }

    /// Checks the theme or template, so that a fault is found before a model is paid to write an outline.
    pub fn check_look(&self) -> Result<(), String> {
        self.look(&Outline::default())?.design().map(drop)
    }

    /// Lists the pictures that have a description and no file yet. Only paths inside the outline's folder count.
    pub fn pictures_to_draw(&self, outline: &Outline) -> Vec<(String, PathBuf)> {
        let wanted =
            outline.pictures().filter(|picture| !picture.description.is_empty() && !picture.path.contains(':'));
        let wanted = wanted.map(|picture| (picture.description.clone(), self.path(&picture.path)));
        wanted.filter(|(_, path)| path.starts_with(&self.folder) && !path.exists()).collect()
    }

    /// Checks that each picture exists or will be drawn.
    pub fn check_pictures(&self, outline: &Outline, will_draw: bool) -> Result<(), String> {
        let pictures_to_draw = if will_draw { self.pictures_to_draw(outline) } else { Vec::new() };
        let is_found = |path: PathBuf| path.is_file() || pictures_to_draw.iter().any(|(_, drawn)| *drawn == path);
        let missing = outline.pictures().find(|picture| !is_found(self.path(&picture.path)));
        match missing {
            Some(picture) => Err(format!("there is no picture {}", picture.path)),
            None => Ok(()),
        }
    }

    fn look(&self, outline: &Outline) -> Result<Look, String> {
        if let Some(look) = &self.look {
            return Ok(look.clone());
        }
        let theme = outline.front_matter.theme.as_deref();
        let template = outline.front_matter.template.as_deref();
        match Look::from_names(theme, template, &self.folder, &self.home)? {
            Some(Look::Template(path)) if !(self.may_read)(&path) => Err(format!("the template {OFF_LIMITS}")),
            Some(look) => Ok(look),
            None => self.default_look.clone(),
        }
    }

    /// Editors write a space in a link as `%20`, and Windows has backslashes.
    fn path(&self, written: &str) -> PathBuf {
        let decoded = percent_encoding::percent_decode_str(written).decode_utf8_lossy().replace('\\', "/");
        let [exact, decoded] = [written, &decoded].map(|path| resolve(path.as_ref(), &self.folder, &self.home));
        if exact.exists() { exact } else { decoded }
    }

    fn load_bitmap(&self, path: &Path, cancel: &CancellationToken) -> Result<Bitmap, String> {
        if !(self.may_read)(path) {
            return Err(format!("it {OFF_LIMITS}"));
        }
        if !path.is_file() {
            return Err("there is no such file. Name a PNG or JPEG file, relative to the outline".to_owned());
        }
        let unsupported = || "it is not a PNG or a JPEG. Save it as one".to_owned();
        let (Part::Image { media_type, data }, _) = self.reader.image(path, cancel).ok_or_else(unsupported)?? else {
            return Err(unsupported());
        };
        let bytes = base64::engine::general_purpose::STANDARD.decode(data).map_err(|error| error.to_string())?;
        let reader = image::ImageReader::new(Cursor::new(&bytes)).with_guessed_format().ok();
        let size = reader.and_then(|reader| reader.into_dimensions().ok()).ok_or_else(unsupported)?;
        Ok(Bitmap { bytes, media_type, size })
    }
}

pub fn is_deck(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("pptx"))
}
