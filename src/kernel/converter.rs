//! The contract of what turns a document into text, and an image into one that a model takes.

use std::path::Path;
use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::Part;

/// Every method blocks. An error gives the cause and the remedy, and leaves naming the file to the caller.
pub trait Converter: Send + Sync {
    /// Markdown, or why the file cannot be read. `None` for a file that is best read as it is.
    fn markdown(&self, path: &Path, cancel: &CancellationToken) -> Option<Result<Arc<str>, String>>;

    /// The image, and a few words on its size. `None` for a file that is no image.
    fn image(&self, path: &Path, cancel: &CancellationToken) -> Option<Result<(Part, String), String>>;

    /// As [`Self::image`], for one that a server or an editor has sent.
    fn fit_image(&self, bytes: Vec<u8>, cancel: &CancellationToken) -> Result<(Part, String), String>;
}
