//! A change to one file, worked out before it is made, so that a person can see it first.

use std::io;
use std::path::Path;

use tokio_util::sync::CancellationToken;

use super::{ToolEnvironment, syntax};
use crate::kernel::{Details, FileView, ToolOutput, ViewSource};
use crate::system::fs::{append, lock_for_change, read_file, replace_if_unchanged};
use crate::system::text::{Document, REDACTED, is_binary, sha256, unified_diff};

const MAX_FILE_MIB: u64 = 32;
/// How often a change is worked out again, because another program wrote the file in between.
const MAX_ATTEMPTS: usize = 20;

/// A file as it is now.
pub struct Original {
    pub bytes: Vec<u8>,
    pub document: Document,
    /// Whether writing the text back gives the same bytes.
    pub is_faithful: bool,
}

impl Original {
    /// `None` if the file does not exist.
    fn read(environment: &ToolEnvironment, path: &Path) -> Result<Option<Self>, String> {
        let bytes = match read_file(path, MAX_FILE_MIB) {
            Ok(bytes) => bytes,
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            Err(error) => return Err(environment.cannot("change", path, &error)),
        };
        if is_binary(&bytes) || bytes.starts_with(b"%PDF-") {
            return Err(format!("{} is a binary file, so it was not changed. Use run_shell.", environment.show(path)));
        }
        let document = environment.decoder.open(&bytes);
        Ok(Some(Self {
            is_faithful: document.encode(&document.text).is_some_and(|again| again == bytes),
            document,
            bytes,
        }))
    }

    /// For a change that keeps part of the file.
    pub fn ensure_faithful(&self) -> Result<(), String> {
        let encoding = self.document.encoding_name();
        self.is_faithful.then_some(()).ok_or_else(|| {
            format!("The file is mostly {encoding} but has bytes that are not, and saving it would change them. Nothing was changed; use run_shell.")
        })
    }
}

pub struct Change {
    text: String,
    bytes: Vec<u8>,
    kind: Kind,
    /// What the model is told once it is made.
    report: String,
    cells: Vec<String>,
}

#[derive(PartialEq)]
enum Kind {
    Replacement,
    Edit,
    Addition,
}

/// Works out the change to the file at a resolved path, from what that holds now.
type Plan<'a> = &'a dyn Fn(&Path, Option<&Original>) -> Result<Change, String>;

/// The diff that the change would make.
pub fn preview(environment: &ToolEnvironment, path: &str, plan: Plan<'_>) -> Result<Option<String>, String> {
    let path = environment.resolve(path);
    environment.ensure_not_orphaned(&path)?;
    let original = Original::read(environment, &path)?;
    let change = plan(&path, original.as_ref())?;
    Ok(Some(unified_diff(original.as_ref().map_or("", |it| &it.document.text), &change.text)))
}

/// Makes the change to what the file holds at that very moment, whoever else is changing it. It blocks.
pub fn make(
    environment: &ToolEnvironment,
    path: &str,
    plan: Plan<'_>,
    cancel: &CancellationToken,
) -> Result<ToolOutput, String> {
    let path = &environment.resolve(path);
    let cannot = |error: io::Error| format!("Cannot write {}: {error}. Nothing was changed.", environment.show(path));
    for _ in 0..MAX_ATTEMPTS {
        environment.ensure_not_orphaned(path)?;
        let lock = lock_for_change(path).map_err(cannot)?;
        let original = Original::read(environment, path)?;
        let change = plan(path, original.as_ref())?;
        let old_bytes = original.as_ref().map(|original| &original.bytes[..]);
        let is_made = match old_bytes.and_then(|old| change.bytes.strip_prefix(old)) {
            Some(added) if change.kind == Kind::Addition => append(path, added).map(|()| true),
            _ => replace_if_unchanged(path, old_bytes, &change.bytes),
        };
        drop(lock);
        if is_made.map_err(cannot)? {
            return Ok(change.into_output(environment, path, original.as_ref(), cancel));
        }
    }
    Err(cannot(io::Error::other("another program keeps changing it")))
}

impl Change {
    /// One that replaces all of the file.
    pub fn new(
        environment: &ToolEnvironment,
        path: &Path,
        old: &Document,
        text: String,
        report: String,
    ) -> Result<Self, String> {
        let new_text = text.as_str();
        // The model was shown a placeholder where the file has a key.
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

    /// The model has written only the part that changes.
    pub fn keeping_the_rest(self) -> Self {
        Self { kind: Kind::Edit, ..self }
    }

    /// The model now knows these cells of a notebook.
    pub fn showing_cells(self, cells: impl IntoIterator<Item = String>) -> Self {
        Self { cells: Vec::from_iter(cells), ..self }
    }

    pub fn appending(self) -> Self {
        Self { kind: Kind::Addition, ..self }
    }

    fn into_output(
        self,
        environment: &ToolEnvironment,
        path: &Path,
        original: Option<&Original>,
        cancel: &CancellationToken,
    ) -> ToolOutput {
        let old_text = original.map_or("", |original| &original.document.text);
        let source = match original.filter(|original| self.kind != Kind::Replacement && !original.bytes.is_empty()) {
            Some(original) => ViewSource::Edit { from: sha256(&original.bytes) },
            None => ViewSource::Write,
        };
        let broken = syntax::newly_broken(environment, path, [old_text, &self.text], cancel);
        let warning =
            broken.map(|fault| format!("\nThe change is saved, but it broke the file's syntax. Fix that: {fault}"));
        ToolOutput {
            text: self.report + &warning.unwrap_or_default(),
            details: Details { diff: Some(unified_diff(old_text, &self.text)), ..Details::default() },
            file: Some(FileView { cells: self.cells, ..environment.recent.view(path, &self.bytes, source) }),
            ..ToolOutput::default()
        }
    }
}

pub fn is_named(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|known| own.eq_ignore_ascii_case(known)))
}

/// Whether the file is text of its own, which `read_file` may show in another form.
pub fn has_source(path: &Path) -> bool {
    is_named(path, &["html", "htm", "xhtml", "csv", "tsv", "ipynb"])
}

/// A model that was shown Markdown may take that for the file, and write it back.
fn ensure_format(path: &Path, old: &str, new: &str) -> Result<(), String> {
    if is_named(path, &["docx", "xlsx", "pptx"]) && old.is_empty() {
        return Err(
            "An Office file is not text, and would not open. Nothing was written; make it with a program.".to_owned()
        );
    }
    let is_json = |text: &str| serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok();
    if is_named(path, &["ipynb"]) && !is_json(new) && (old.is_empty() || is_json(old)) {
        return Err("A notebook is JSON, and this is not, so it would not open. Nothing was changed; use edit_file on its cells.".to_owned());
    }
    let has_table = |text: &str| text.lines().any(|line| line.replace(' ', "").starts_with("|---"));
    let has_tags =
        |text: &str| text.contains("</") || text.contains("/>") || text.to_ascii_lowercase().contains("<!doctype");
    let has_marks =
        |text: &str| text.lines().any(|line| ["# ", "## ", "- ", "|-"].iter().any(|it| line.starts_with(it)));
    let is_markdown = if is_named(path, &["csv", "tsv"]) {
        has_table(new) && !has_table(old)
    } else {
        has_tags(old) && !has_tags(new) && has_marks(new)
    };
    if has_source(path) && !old.is_empty() && is_markdown {
        return Err("This would put Markdown in a file that is not Markdown. Nothing was changed; read it with raw=true, and keep its format.".to_owned());
    }
    Ok(())
}
