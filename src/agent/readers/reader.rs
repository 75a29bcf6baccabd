//! Reads a document or an image: picks the parser, falls back to the user's converter, and caches the result.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use tokio_util::sync::CancellationToken;

use super::external_converter::ExternalConverter;
use super::limits::{MAX_FILE_MIB, MAX_TEXT_MIB};
use super::parser_process::{Parser, Task};
use super::{Fault, Kind, Reading, html, kind, picture};
use crate::config::Config;
use crate::kernel::{Converted, Converter, Part};
use crate::system::fs::read_file;
use crate::system::platform;
use crate::system::text::{Decoder, is_binary};

const CACHED_FILES: usize = 4;

/// A file's path, size, inode and times of change, and what was asked of it.
type CacheKey = (PathBuf, u64, u64, [i64; 3], Wanted);

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Wanted {
    pub formulas: bool,
    /// Whether a PDF with no text at all will do, because its pages can be shown as pictures.
    pub scans: bool,
}

pub struct Reader {
    decoder: Decoder,
    parser: Parser,
    external_converter: Option<ExternalConverter>,
    /// The Markdown of recent files, the latest last. A model reads a document page by page.
    cache: Mutex<Vec<(CacheKey, Arc<Converted>)>>,
}

impl Reader {
    /// Raise this when a reader's output changes, so that the index of documents reads its files again.
    pub const REVISION: u32 = 2;

    pub fn new(config: &Config) -> Self {
        Self {
            decoder: config.settings.text.decoder,
            parser: Parser::new(config),
            external_converter: ExternalConverter::new(config),
            cache: Mutex::default(),
        }
    }

    /// Whether the file's name is that of a document, or of prose such as Markdown.
    pub fn is_prose(path: &Path) -> bool {
        kind::is_prose(path)
    }

    /// Whether reading the file may take a noticeable time.
    pub fn is_slow(path: &Path) -> bool {
        Kind::of(path).is_ok_and(|kind| !kind.is_text() && kind != Kind::Image)
    }

    /// Reads a document or a text file. This call blocks. An error gives the cause and advice, but not the file's name.
    pub fn read(&self, path: &Path, wanted: Wanted, cancel: &CancellationToken) -> Result<Reading, String> {
        let wanted = Wanted { scans: wanted.scans && self.external_converter.is_none(), ..wanted };
        match (self.parse(path, wanted, cancel), &self.external_converter) {
            (Err(fault), Some(_)) if fault.should_try_converter() => {
                self.converted(path, cancel).map_err(|failure| format!("{fault}, and {failure}"))
            }
            (Err(fault), _) => Err(fault.explain()),
            (Ok(reading), Some(_)) if reading.is_worth_converting() => {
                Ok(reading.fill_unread_pages(self.converted(path, cancel)))
            }
            (Ok(reading), external_converter) => Ok(reading.with_unread_warning(external_converter.is_some())),
        }
    }

    /// Reads the file with the user's converter.
    pub fn converted(&self, path: &Path, cancel: &CancellationToken) -> Result<Reading, String> {
        let external_converter =
            self.external_converter.as_ref().ok_or("documents.converter is not set; name a command there")?;
        let bytes = read_file(path, MAX_FILE_MIB).map_err(|error| error.to_string())?;
        external_converter.convert(
            &bytes,
            &kind::extension(path),
            |made| self.parse(made, Wanted::default(), cancel).ok(),
            cancel,
        )
    }

    fn parse(&self, path: &Path, wanted: Wanted, cancel: &CancellationToken) -> Result<Reading, Fault> {
        let kind = Kind::of(path)?;
        let mut bytes = read_file(path, if kind.is_text() { MAX_TEXT_MIB } else { MAX_FILE_MIB })?;
        match kind {
            Kind::Text if is_binary(&bytes) => return Err(Fault::Foreign("a binary file of no known format".into())),
            Kind::Text => return Ok(Reading::whole(&self.decoder.decode(&bytes))),
            Kind::Image => return Err(Fault::Foreign("an image, whose text only OCR can read".into())),
            Kind::Html | Kind::Delimited => bytes = self.decoder.decode(&bytes).into_bytes(),
            _ => {}
        }
        let task = if wanted.formulas { Task::ReadFormulas(kind) } else { Task::Read(kind) };
        let reading: Reading = self.parser.parse(task, bytes, cancel)?;
        if wanted.scans { Ok(reading) } else { reading.require_text() }
    }

    fn cached(&self, path: &Path, formulas: bool, cancel: &CancellationToken) -> Result<Arc<Converted>, String> {
        let wanted = Wanted { formulas, scans: cfg!(feature = "scans") };
        let file = path.metadata().map_err(|error| error.to_string())?;
        let (status, [seconds, nanoseconds]) = (platform::status(path, &file), crate::system::fs::modified_time(&file));
        let key = (path.to_owned(), file.len(), status.inode, [seconds, nanoseconds, status.changed_ns], wanted);
        let cache = || self.cache.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, markdown)) = cache().iter().find(|(known, _)| *known == key) {
            return Ok(markdown.clone());
        }

        let has_formulas = !formulas && kind::is_workbook(path);
        let markdown = Arc::new(self.read(path, wanted, cancel)?.into_converted(has_formulas));

        let mut cache = cache();
        if !cancel.is_cancelled() {
            cache.push((key, markdown.clone()));
        }
        if cache.len() > CACHED_FILES {
            cache.remove(0);
        }
        Ok(markdown)
    }
}

impl Converter for Reader {
    fn is_plain(&self, path: &Path, content: &[u8]) -> bool {
        matches!(Kind::of_content(path, content), Ok(Kind::Text))
    }

    fn markdown(&self, path: &Path, cancel: &CancellationToken) -> Option<Result<Arc<Converted>, String>> {
        match Kind::of(path) {
            Ok(Kind::Text | Kind::Image) | Err(Fault::Io(_)) => None,
            Ok(Kind::Html) if html::is_source(path) => None,
            // When these are too large or show nothing, their own text is still worth having.
            Ok(Kind::Html | Kind::Delimited) => match self.cached(path, false, cancel) {
                Ok(converted) if !converted.markdown.is_empty() => Some(Ok(converted)),
                _ => None,
            },
            _ => Some(self.cached(path, false, cancel)),
        }
    }

    fn formulas(&self, path: &Path, cancel: &CancellationToken) -> Option<Result<Arc<Converted>, String>> {
        kind::is_workbook(path).then(|| self.cached(path, true, cancel))
    }

    fn page(&self, path: &Path, number: usize, cancel: &CancellationToken) -> Result<Part, String> {
        let bytes = read_file(path, MAX_FILE_MIB).map_err(|error| error.to_string())?;
        self.parser.parse(Task::DrawPage(number), bytes, cancel).map_err(|fault| fault.explain())
    }

    fn image(&self, path: &Path, cancel: &CancellationToken) -> Option<Result<(Part, String), String>> {
        if Kind::of(path).ok()? != Kind::Image {
            return None;
        }
        let bytes = read_file(path, MAX_TEXT_MIB).map_err(|error| Fault::from(error).explain_image());
        Some(bytes.and_then(|bytes| self.fit_image(bytes, cancel)))
    }

    fn fit_image(&self, bytes: Vec<u8>, cancel: &CancellationToken) -> Result<(Part, String), String> {
        let media_type = infer::get(&bytes).map_or("", |kind| kind.mime_type());
        if !Part::IMAGE_TYPES.contains(&media_type) {
            return Err("it is no PNG, JPEG, GIF or WebP; save it as one of those".to_owned());
        }

        let unchanged =
            |about| (Part::Image { media_type: media_type.to_owned(), data: STANDARD.encode(&bytes) }, about);
        let is_small = bytes.len() <= Part::MAX_IMAGE_BYTES;
        let fitted = picture::SCALABLE_TYPES
            .contains(&media_type)
            .then(|| self.parser.parse(Task::Read(Kind::Image), bytes.clone(), cancel));
        match fitted {
            Some(Ok(picture::Fitted { about, smaller: Some(smaller) })) => Ok((smaller, about)),
            Some(Ok(picture::Fitted { about, smaller: None })) => Ok(unchanged(about)),
            None | Some(Err(Fault::NoProgram)) if is_small => Ok(unchanged(media_type.to_owned())),
            None => Err(Fault::LargeImage.explain_image()),
            Some(Err(fault)) => Err(fault.explain_image()),
        }
    }
}
