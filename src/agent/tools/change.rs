//! Computes a change to one file before making it, so that the user can preview it. `write_file` and `edit_file`
//! share this code.

use std::io;
use std::path::Path;

use tokio_util::sync::CancellationToken;

use super::{ToolEnvironment, syntax};
use crate::kernel::{Details, FileView, ToolOutput, ViewSource};
use crate::system::fs::{append, lock_for_change, read_file, replace_if_unchanged};
use crate::system::text::{Document, REDACTED, is_binary, sha256, unified_diff};

const MAX_FILE_MIB: u64 = 32;
/// How many times a change is computed again when another program writes the file in between.
const MAX_ATTEMPTS: usize = 20;

/// A file as it is before the change.
pub struct Original {
    pub bytes: Vec<u8>,
    pub document: Document,
    /// Whether encoding the decoded text gives the same bytes again.
    pub round_trips: bool,
}

impl Original {
    /// `None` if the file does not exist.
    fn read(environment: &ToolEnvironment, path: &Path) -> Result<Option<Self>, String> {
        let bytes = match read_file(path, MAX_FILE_MIB) {
            Ok(bytes) => bytes,
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            Err(error) => return Err(environment.explain_io_error("change", path, &error)),
        };

        if is_binary(&bytes) || bytes.starts_with(b"%PDF-") {
            return Err(format!("{} is a binary file, so it was not changed. Use run_shell.", environment.show(path)));
        }

        let document = environment.decoder.open(&bytes);
        let round_trips = document.encode(&document.text).is_some_and(|encoded| encoded == bytes);
        Ok(Some(Self { bytes, document, round_trips }))
    }

    /// A change that keeps part of the file must not alter the bytes of that part.
    pub fn ensure_round_trips(&self) -> Result<(), String> {
        if self.round_trips {
            return Ok(());
        }
        let encoding = self.document.encoding_name();
        Err(format!(
            "The file is mostly {encoding} but has bytes that are not, and saving it would change them. Nothing was changed; use run_shell."
        ))
    }
}

pub struct Change {
    text: String,
    bytes: Vec<u8>,
    kind: Kind,
    /// What the model is told once the change is made.
    report: String,
    /// The digests of the notebook cells that the model knows through this change.
    cells: Vec<String>,
}

#[derive(PartialEq)]
enum Kind {
    Replacement,
    Edit,
    Append,
}

/// Computes the change from the file's resolved path and its current content.
type Plan<'a> = &'a dyn Fn(&Path, Option<&Original>) -> Result<Change, String>;

/// The diff that the change would make.
pub fn preview(environment: &ToolEnvironment, path: &str, plan: Plan<'_>) -> Result<Option<String>, String> {
    let path = environment.resolve(path);
    environment.ensure_cwd_exists(&path)?;
    let original = Original::read(environment, &path)?;
    let change = plan(&path, original.as_ref())?;
    let old_text = original.as_ref().map_or("", |original| &original.document.text);
    Ok(Some(unified_diff(old_text, &change.text)))
}

/// Makes the change, and starts over if another program writes the file meanwhile. This call blocks.
pub fn make(
    environment: &ToolEnvironment,
    path: &str,
    plan: Plan<'_>,
    cancel: &CancellationToken,
) -> Result<ToolOutput, String> {
    let path = &environment.resolve(path);
    let cannot = |error: io::Error| format!("Cannot write {}: {error}. Nothing was changed.", environment.show(path));
    for _ in 0..MAX_ATTEMPTS {
        environment.ensure_cwd_exists(path)?;
        let lock = lock_for_change(path).map_err(cannot)?;
        let original = Original::read(environment, path)?;
        let change = plan(path, original.as_ref())?;
        let old_bytes = original.as_ref().map(|original| &original.bytes[..]);
        let is_written = match old_bytes.and_then(|old| change.bytes.strip_prefix(old)) {
            Some(added) if change.kind == Kind::Append => append(path, added).map(|()| true),
            _ => replace_if_unchanged(path, old_bytes, &change.bytes),
        };
        drop(lock);

        if is_written.map_err(cannot)? {
            return Ok(change.into_output(environment, path, original.as_ref(), cancel));
        }
    }
    Err(cannot(io::Error::other("another program keeps changing it")))
}

impl Change {
    /// Makes a change that replaces the whole file.
    pub fn new(
        environment: &ToolEnvironment,
        path: &Path,
        old: &Document,
        text: String,
        report: String,
    ) -> Result<Self, String> {
        let new_text = text.as_str();
        // The model sees a placeholder where the file has a key, and may write the placeholder back.
        if environment.redactor.finds(&old.text)
            && new_text.matches(REDACTED).count() > old.text.matches(REDACTED).count()
        {
            return Err(format!(
                "This would replace a real key with \"{REDACTED}\". Nothing was changed; use edit_file on the other lines."
            ));
        }
        ensure_format(path, &old.text, new_text)?;

        let bytes = old.encode(new_text).ok_or_else(|| {
            let encoding = old.encoding_name();
            format!("The file is in {encoding}, which lacks a character of the new text. Nothing was changed; leave it out, or ask before converting the file.")
        })?;
        Ok(Self { text, bytes, kind: Kind::Replacement, report, cells: Vec::new() })
    }

    /// Marks the change as one in which the model wrote only a part of the file.
    pub fn into_edit(self) -> Self {
        Self { kind: Kind::Edit, ..self }
    }

    /// Records that the model now knows these cells of a notebook.
    pub fn with_seen_cells(self, cells: impl IntoIterator<Item = String>) -> Self {
        Self { cells: Vec::from_iter(cells), ..self }
    }

    pub fn into_append(self) -> Self {
        Self { kind: Kind::Append, ..self }
    }

    fn into_output(
        self,
        environment: &ToolEnvironment,
        path: &Path,
        original: Option<&Original>,
        cancel: &CancellationToken,
    ) -> ToolOutput {
        let old_text = original.map_or("", |original| &original.document.text);
        let source = match original {
            Some(original) if self.kind != Kind::Replacement && !original.bytes.is_empty() => {
                ViewSource::Edit { from: sha256(&original.bytes) }
            }
            _ => ViewSource::Write,
        };

        let mut report = self.report;
        if let Some(error) = syntax::new_error(environment, path, [old_text, &self.text], cancel) {
            report += &format!("\nThe change is saved, but it broke the file's syntax. Fix that: {error}");
        }

        ToolOutput {
            text: report,
            details: Details { diff: Some(unified_diff(old_text, &self.text)), ..Details::default() },
            file: Some(FileView { cells: self.cells, ..environment.recent.view(path, &self.bytes, source) }),
            ..ToolOutput::default()
        }
    }
}

pub fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|actual| extensions.iter().any(|known| actual.eq_ignore_ascii_case(known)))
}

/// Whether this is a text file that `read_file` may convert, unless it is called with `raw=true`.
pub fn has_raw_form(path: &Path) -> bool {
    has_extension(path, &["html", "htm", "xhtml", "csv", "tsv", "ipynb"])
}

/// Refuses text in the wrong format. A model that was shown a file as Markdown may write that Markdown back.
fn ensure_format(path: &Path, old: &str, new: &str) -> Result<(), String> {
    if has_extension(path, &["docx", "xlsx", "pptx"]) && old.is_empty() {
        return Err(
            "An Office file is not text, and would not open. Nothing was written; use make_document or make_slides."
                .to_owned(),
        );
    }

    let is_json = |text: &str| serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok();
    if has_extension(path, &["ipynb"]) && !is_json(new) && (old.is_empty() || is_json(old)) {
        return Err("A notebook is JSON, and this is not, so it would not open. Nothing was changed; use edit_file on its cells.".to_owned());
    }

    let has_table = |text: &str| text.lines().any(|line| line.replace(' ', "").starts_with("|---"));
    let has_tags =
        |text: &str| text.contains("</") || text.contains("/>") || text.to_ascii_lowercase().contains("<!doctype");
    let has_markdown_syntax =
        |text: &str| text.lines().any(|line| ["# ", "## ", "- ", "|-"].iter().any(|marker| line.starts_with(marker)));
    let is_markdown = if has_extension(path, &["csv", "tsv"]) {
        has_table(new) && !has_table(old)
    } else {
        has_tags(old) && !has_tags(new) && has_markdown_syntax(new)
    };
    if has_raw_form(path) && !old.is_empty() && is_markdown {
        return Err("This would put Markdown in a file that is not Markdown. Nothing was changed; read it with raw=true, and keep its format.".to_owned());
    }
    Ok(())
}
