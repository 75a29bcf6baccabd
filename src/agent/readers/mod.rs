//! Reads a document as Markdown. The parsers run in a child process, so no file can hang or crash this one.

mod child;
mod delimited;
mod fault;
mod html;
mod kind;
mod office;
mod outside;
mod pdf;
mod picture;
mod reading;
mod table;

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use base64::Engine;
use tokio_util::sync::CancellationToken;

use crate::config::Config;
use crate::kernel::{Converter, Part};
use crate::system::fs::read_file;
use crate::system::text::{Decoder, is_binary};
use child::Parser;
pub use child::{Allowance, serve};
pub use fault::Fault;
use kind::Kind;
pub use office::{Element, Package};
use outside::Outside;
pub use reading::{Reading, Section};

const MAX_FILE_MIB: u64 = 256;
const MAX_TEXT_MIB: u64 = 64;
const CACHED_FILES: usize = 4;

/// A file's path, size, inode, and times of change.
type Stamp = (PathBuf, u64, u64, [i64; 4]);

pub struct Reader {
    decoder: Decoder,
    parser: Parser,
    outside: Option<Outside>,
    /// The latest last. A model reads a document page by page.
    recent: Mutex<Vec<(Stamp, Arc<str>)>>,
}

impl Reader {
    pub fn new(config: &Config) -> Self {
        Self {
            decoder: config.settings.text.decoder,
            parser: Parser::new(config),
            outside: Outside::new(config),
            recent: Mutex::default(),
        }
    }

    /// Whether the file's name is that of a document, or of prose such as Markdown.
    pub fn is_prose(path: &Path) -> bool {
        kind::is_prose(path)
    }

    /// Whether reading it may take long enough to be felt.
    pub fn is_slow(path: &Path) -> bool {
        Kind::of(path).is_ok_and(|kind| !kind.is_text() && kind != Kind::Image)
    }

    /// A document or a text file. It blocks. An error gives the cause and the way out, and not the file's name.
    pub fn read(&self, path: &Path, cancel: &CancellationToken) -> Result<Vec<Section>, String> {
        Ok(self.reading(path, cancel)?.sections)
    }

    /// As [`Self::read`], with what could not be read.
    pub fn reading(&self, path: &Path, cancel: &CancellationToken) -> Result<Reading, String> {
        match (self.parse(path, cancel), &self.outside) {
            (Err(fault), Some(_)) if fault.is_for_a_converter() => {
                self.converted(path, cancel).map_err(|failure| format!("{fault}, and {failure}"))
            }
            (Err(fault), _) => Err(fault.explain()),
            (Ok(reading), Some(_)) if reading.is_worth_converting() => Ok(reading.mend(self.converted(path, cancel))),
            (Ok(reading), outside) => Ok(reading.warn(outside.is_some())),
        }
    }

    /// What the outside converter makes of the file.
    pub fn converted(&self, path: &Path, cancel: &CancellationToken) -> Result<Reading, String> {
        let outside = self.outside.as_ref().ok_or("documents.converter is not set; name a command there")?;
        let bytes = read_file(path, MAX_FILE_MIB).map_err(|error| error.to_string())?;
        outside.convert(&bytes, &kind::extension(path), |made| self.parse(made, cancel).ok(), cancel)
    }

    fn parse(&self, path: &Path, cancel: &CancellationToken) -> Result<Reading, Fault> {
        let kind = Kind::of(path)?;
        let mut bytes = read_file(path, if kind.is_text() { MAX_TEXT_MIB } else { MAX_FILE_MIB })?;
        match kind {
            Kind::Text if is_binary(&bytes) => return Err(Fault::Foreign("a binary file of no known format".into())),
            Kind::Text => return Ok(Reading::whole(&self.decoder.decode(&bytes))),
            Kind::Image => return Err(Fault::Foreign("an image, whose text only OCR can read".into())),
            Kind::Html | Kind::Delimited => bytes = self.decoder.decode(&bytes).into_bytes(),
            _ => {}
        }
        self.parser.ask(kind, bytes, cancel)
    }

    fn remembered(&self, path: &Path, cancel: &CancellationToken) -> Result<Arc<str>, String> {
        let file = path.metadata().map_err(|error| error.to_string())?;
        let times = [file.mtime(), file.mtime_nsec(), file.ctime(), file.ctime_nsec()];
        let stamp = (path.to_owned(), file.len(), file.ino(), times);
        let recent = || self.recent.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, markdown)) = recent().iter().find(|(known, _)| *known == stamp) {
            return Ok(markdown.clone());
        }
        let reading = self.reading(path, cancel)?;
        let warning = reading.warning.as_ref().map(|warning| format!("[Warning: {warning}.]\n\n"));
        let markdown: Arc<str> = (warning.unwrap_or_default() + &reading.markdown()).into();
        let mut recent = recent();
        if !cancel.is_cancelled() {
            recent.push((stamp, markdown.clone()));
        }
        if recent.len() > CACHED_FILES {
            recent.remove(0);
        }
        Ok(markdown)
    }
}

impl Converter for Reader {
    fn markdown(&self, path: &Path, cancel: &CancellationToken) -> Option<Result<Arc<str>, String>> {
        match Kind::of(path) {
            Ok(Kind::Text | Kind::Image) | Err(Fault::Io(_)) => None,
            Ok(Kind::Html) if html::is_source(path) => None,
            // When these are too large or show nothing, their own text is still worth having.
            Ok(Kind::Html | Kind::Delimited) => self.remembered(path, cancel).ok().filter(|it| !it.is_empty()).map(Ok),
            _ => Some(self.remembered(path, cancel)),
        }
    }

    fn image(&self, path: &Path, cancel: &CancellationToken) -> Option<Result<(Part, String), String>> {
        let read = || read_file(path, MAX_TEXT_MIB).map_err(|error| Fault::from(error).explain_image());
        (Kind::of(path).ok()? == Kind::Image).then(|| self.fit_image(read()?, cancel))
    }

    fn fit_image(&self, bytes: Vec<u8>, cancel: &CancellationToken) -> Result<(Part, String), String> {
        let media_type = infer::get(&bytes).map_or("", |kind| kind.mime_type());
        if !Part::IMAGE_TYPES.contains(&media_type) {
            return Err("it is no PNG, JPEG, GIF or WebP; save it as one of those".to_owned());
        }
        let whole = |about| (Part::Image { media_type: media_type.to_owned(), data: encode(&bytes) }, about);
        let is_small = bytes.len() <= Part::MAX_IMAGE_BYTES;
        let fitted =
            picture::DECODED.contains(&media_type).then(|| self.parser.ask(Kind::Image, bytes.clone(), cancel));
        match fitted {
            Some(Ok(picture::Fitted { about, smaller: Some(smaller) })) => Ok((smaller, about)),
            Some(Ok(picture::Fitted { about, smaller: None })) => Ok(whole(about)),
            None | Some(Err(Fault::NoProgram)) if is_small => Ok(whole(media_type.to_owned())),
            None => Err(Fault::LargeImage.explain_image()),
            Some(Err(fault)) => Err(fault.explain_image()),
        }
    }
}

fn encode(bytes: &[u8]) -> String {
    base64::engine::general_purpose::STANDARD.encode(bytes)
}
