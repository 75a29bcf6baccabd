//! `read_file`: one page of a text file of any size or of a document, or an image.

use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::Deserialize;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::change::{has_source, is_named};
use super::notebook::{HOW_TO_EDIT, Notebook};
use super::seen::MAX_SEEN_MIB;
use super::{ToolEnvironment, positive};
use crate::kernel::{
    Access, Capabilities, FileView, Intent, Param, Tool, ToolContext, ToolKind, ToolOutput, ToolSpec, ToolTraits,
    ViewSource, parse_arguments,
};
use crate::system::fs::{blocking, open_regular, read_file};
use crate::system::text::{Decoder, estimate_tokens, is_binary};

const MAX_LINES: usize = 2000;
const MAX_NOTEBOOK_MIB: u64 = 32;
const WHOLE: ViewSource = ViewSource::Read { first_line: 1, last_line: None };
const NO_LINES: ViewSource = ViewSource::Read { first_line: 1, last_line: Some(0) };

pub struct ReadFile(pub Arc<ToolEnvironment>);

#[derive(Deserialize)]
struct Arguments {
    path: String,
    offset: Option<i64>,
    limit: Option<i64>,
    #[serde(default)]
    raw: bool,
}

#[async_trait]
impl Tool for ReadFile {
    fn spec(&self) -> ToolSpec {
        ToolSpec::new(
            "read_file",
            // A small model makes up an absolute path unless it is shown a relative one.
            "Read a file by its name, such as notes.txt. Documents and images too. Long ones come in pages.",
            [
                Param::string("path").required(),
                Param::integer("offset").about("First line, from 1"),
                Param::integer("limit").about("Number of lines"),
                Param::boolean("raw"),
            ],
        )
    }

    fn traits(&self) -> ToolTraits {
        ToolTraits::new(ToolKind::Read, Capabilities::READ_FILES).always_listed()
    }

    fn intent(&self, arguments: &Value) -> Result<Intent, String> {
        Ok(self.0.intent(&parse_arguments::<Arguments>(arguments)?.path, Access::Read))
    }

    async fn run(&self, arguments: &Value, context: &ToolContext) -> Result<ToolOutput, String> {
        let Arguments { path, offset, limit, raw } = parse_arguments(arguments)?;
        let (environment, cancel) = (self.0.clone(), context.cancel.clone());
        let (first, count) = (positive(offset).unwrap_or(1), positive(limit).unwrap_or(MAX_LINES).min(MAX_LINES));
        blocking(move || {
            let path = environment.resolve(&path);
            let cannot = |error: io::Error| environment.cannot("read", &path, &error);
            let unreadable = |why: String| cannot(io::Error::other(why));
            // The digest is of the very bytes that are shown, or of older ones, which lets no write through.
            let content = read_file(&path, MAX_SEEN_MIB).ok();
            if let Some(image) = environment.converter.image(&path, &cancel) {
                let (image, about) = image.map_err(unreadable)?;
                let text = format!("[{} is an image ({about}). It follows the results.]", environment.show(&path));
                let file = content.map(|content| FileView::new(&path, &content, WHOLE));
                return Ok(ToolOutput { text, images: vec![image], file, ..ToolOutput::default() });
            }
            let wanted = Wanted { environment: &environment, first, count, cancel: &cancel };
            let cells = || wanted.of_notebook(&path);
            let Page { text, lines, cells } =
                match (!raw).then(|| environment.converter.markdown(&path, &cancel)).flatten() {
                    Some(markdown) => wanted.of_document(&path, &markdown.map_err(unreadable)?),
                    None => (!raw).then(cells).flatten().unwrap_or_else(|| wanted.of_file(&path, content.as_deref())),
                }
                .map_err(cannot)?;
            // A notebook may be too large for its content to be noted, and its cells count all the same.
            let content = content.or_else(|| (!cells.is_empty()).then(Vec::new));
            let file = content
                .zip(lines)
                .map(|(content, lines)| FileView { cells, ..environment.recent.view(&path, &content, lines) });
            Ok(ToolOutput { text, file, ..ToolOutput::default() })
        })
        .await
    }
}

#[derive(Default)]
struct Page {
    text: String,
    /// Which of the file's own lines it shows in full, if any.
    lines: Option<ViewSource>,
    /// The digests of the notebook's cells that it shows in full.
    cells: Vec<String>,
}

/// Which lines to return.
struct Wanted<'a> {
    environment: &'a ToolEnvironment,
    first: usize,
    count: usize,
    cancel: &'a CancellationToken,
}

impl Wanted<'_> {
    /// `content` is all of the file, if that is small enough to have been read already.
    fn of_file(&self, path: &Path, content: Option<&[u8]>) -> io::Result<Page> {
        let (source, bytes): (Box<dyn Read>, u64) = match content {
            Some(content) => (Box::new(content), content.len() as u64),
            None => (Box::new(open_regular(path)?), path.metadata()?.len()),
        };
        let mut file = BufReader::with_capacity(1024, source);
        if is_binary(file.fill_buf()?) {
            return Err(io::Error::other("it is a binary file, not text. Convert or inspect it with run_shell"));
        }
        let whole = format!("a file of {bytes} bytes");
        // Only UTF-16 is converted on the way: in every other encoding a newline is one byte.
        let lines = BufReader::new(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file));
        self.page(lines, &whole, Some(self.environment.decoder))
    }

    /// `None` for any other file, and for a notebook that does not parse.
    fn of_notebook(&self, path: &Path) -> Option<io::Result<Page>> {
        let bytes = is_named(path, &["ipynb"]).then(|| read_file(path, MAX_NOTEBOOK_MIB))?.ok()?;
        let json = self.environment.decoder.decode(&bytes);
        let notebook = Notebook::parse(&json)?;
        let cells = notebook.render();
        let page = self.page(cells.as_bytes(), &cells.lines().count().to_string(), None);
        let heading = format!("[{} by cell. {HOW_TO_EDIT}.]", self.environment.show(path));
        Some(page.map(|page| Page {
            text: format!("{heading}\n{}", page.text),
            lines: Some(NO_LINES),
            cells: notebook.digests(Some(&page.text)),
        }))
    }

    /// Every page says what it is, since its lines are not the ones that `grep` and `edit_file` see.
    fn of_document(&self, path: &Path, markdown: &str) -> io::Result<Page> {
        let advice =
            if has_source(path) { ". For its own text and line numbers, as edits need, set raw=true" } else { "" };
        let (name, whole) = (self.environment.show(path), markdown.lines().count());
        if whole == 0 {
            return Ok(Page { text: format!("[{name} holds no text.]"), ..Page::default() });
        }
        if self.first > whole {
            return Err(io::Error::other(format!(
                "as Markdown it has {whole} lines, and the offset is past them{advice}"
            )));
        }
        let Page { text, lines, cells } = self.page(markdown.as_bytes(), &whole.to_string(), None)?;
        // A table holds all that its file does. A web page loses its scripts and styles.
        let lines = lines.filter(|lines| *lines == WHOLE && is_named(path, &["csv", "tsv"]));
        Ok(Page { text: format!("[{name} as Markdown{advice}.]\n{text}"), lines, cells })
    }

    /// With no decoder, the lines are UTF-8.
    fn page(&self, mut lines: impl BufRead, whole: &str, decoder: Option<Decoder>) -> io::Result<Page> {
        let Self { environment, first, count, cancel } = *self;
        for skipped in 0..first - 1 {
            if cancel.is_cancelled() {
                return Err(io::ErrorKind::Interrupted.into());
            }
            if lines.skip_until(b'\n')? == 0 {
                return Err(io::Error::other(format!("it has {skipped} lines, and the offset is past them")));
            }
        }

        let (mut page, mut taken, mut tokens, mut is_cut) = (Vec::new(), 0, 0, false);
        while taken < count && !is_cut {
            let start = page.len();
            if lines.by_ref().take((environment.page_bytes + 1 - start) as u64).read_until(b'\n', &mut page)? == 0 {
                break;
            }
            tokens += estimate_tokens(&page[start..]);
            is_cut = page.len() > environment.page_bytes || (tokens > environment.page_tokens && taken > 0);
            if is_cut && taken > 0 { page.truncate(start) } else { taken += 1 }
        }
        let text = decoder
            .map_or_else(|| String::from_utf8_lossy(&page).into_owned(), |it| it.decode(&page))
            .replace("\r\n", "\n");
        let (last, next) = (first + taken - 1, first.saturating_add(taken));
        let has_more = is_cut || !lines.fill_buf()?.is_empty();
        let shown = ViewSource::Read { first_line: first, last_line: has_more.then_some(last) };
        let text = if taken == 0 {
            if first == 1 { "[The file is empty.]".to_owned() } else { format!("[The file ends at line {last}.]") }
        } else if page.len() > environment.page_bytes {
            let advice = format!("Read the rest of it with run_shell (cut -b), or the next line with offset={next}");
            format!(
                "{}\n[Line {first} is cut at {} bytes. {advice}.]",
                text.trim_end_matches(char::REPLACEMENT_CHARACTER),
                environment.page_bytes
            )
        } else if has_more {
            format!("{text}[Lines {first} to {last} of {whole}. Read on with offset={next}.]")
        } else {
            text
        };
        Ok(Page { text, lines: (page.len() <= environment.page_bytes).then_some(shown), cells: Vec::new() })
    }
}
