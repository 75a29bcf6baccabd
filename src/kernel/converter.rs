//! The contract of what turns a document into text, and an image into one that a model takes.

use std::path::Path;
use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::Part;

/// A document as a model reads it.
pub struct Converted {
    pub markdown: String,
    /// The number of each page whose text could not be read, and the line at which it starts. Both count from 1.
    pub unread_pages: Vec<(usize, usize)>,
    /// False for a PDF in which all pages are such.
    pub has_text: bool,
    /// Whether [`Converter::formulas`] shows more of it.
    pub has_formulas: bool,
}

/// An error gives the cause and the remedy, and leaves naming the file to the caller.
pub trait Converter: Send + Sync {
    /// Whether a file with this content is neither a document nor an image. It is the only method that does not block.
    fn is_plain(&self, path: &Path, content: &[u8]) -> bool;

    /// Markdown, or why the file cannot be read. `None` for a file that is best read as it is.
    fn markdown(&self, path: &Path, cancel: &CancellationToken) -> Option<Result<Arc<Converted>, String>>;

    /// The same for a workbook, with the formula of each cell. `None` for any other file.
    fn formulas(&self, path: &Path, cancel: &CancellationToken) -> Option<Result<Arc<Converted>, String>>;

    /// A picture of one page of a PDF.
    fn page(&self, path: &Path, number: usize, cancel: &CancellationToken) -> Result<Part, String>;

    /// The image, and a few words on its size. `None` for a file that is no image.
    fn image(&self, path: &Path, cancel: &CancellationToken) -> Option<Result<(Part, String), String>>;

    /// As [`Self::image`], for one that a server or an editor has sent.
    fn fit_image(&self, bytes: Vec<u8>, cancel: &CancellationToken) -> Result<(Part, String), String>;
}
