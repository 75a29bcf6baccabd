//! `read_file`: returns an image, or one page of a document or of a text file of any size.

use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::Deserialize;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::change::{has_extension, has_raw_form};
use super::notebook::{HOW_TO_EDIT, Notebook};
use super::seen::MAX_SEEN_MIB;
use super::{ToolEnvironment, line_numbers, positive};
use crate::kernel::{
    Access, Capabilities, Converted, FileView, Intent, Param, Part, Tool, ToolContext, ToolKind, ToolOutput, ToolSpec,
    ToolTraits, ViewSource, parse_arguments,
};
use crate::system::fs::{blocking, open_regular, read_file, read_small_file};
use crate::system::text::{Decoder, estimate_tokens, is_binary};

const MAX_LINES: usize = 2000;
/// One read ends before it would show more pictures of pages than this.
const MAX_SCANNED_PAGES: usize = 4;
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
        let environment = self.0.clone();
        let cancel = context.cancel.clone();
        let first = positive(offset).unwrap_or(1);
        let count = positive(limit).unwrap_or(MAX_LINES).min(MAX_LINES);
        let path = environment.resolve(&path);
        let small_text = read_small_file(&path).filter(|content| environment.converter.is_plain(&path, content));
        let is_quick = small_text.is_some();

        let read = move || {
            let request = PageRequest {
                environment: &environment,
                first,
                count,
                is_numbered: environment.numbers_lines && !raw,
                cancel: &cancel,
            };
            // The content is read before any conversion, so that the recorded digest is never of newer bytes than the
            // model is shown. A digest of older bytes is safe, since it only makes a later write be refused.
            let content = small_text.or_else(|| read_file(&path, MAX_SEEN_MIB).ok());
            read(&path, content, raw, &request)
        };
        // Waking another thread takes longer than reading a small text does. A stalled network disk would hold up the
        // event loop in any case, since the gate resolves every path there.
        if is_quick { read() } else { blocking(read).await }
    }
}

fn read(path: &Path, mut content: Option<Vec<u8>>, raw: bool, request: &PageRequest<'_>) -> Result<ToolOutput, String> {
    let PageRequest { environment, cancel, .. } = *request;
    let cannot = |error: io::Error| environment.explain_io_error("read", path, &error);
    let unreadable = |why: String| cannot(io::Error::other(why));

    let is_plain = content.as_ref().is_some_and(|content| environment.converter.is_plain(path, content));
    let converter = (!is_plain).then_some(&environment.converter);

    if let Some(image) = converter.and_then(|converter| converter.image(path, cancel)) {
        let (image, about) = image.map_err(unreadable)?;
        let text = format!("[{} is an image ({about}). It follows the results.]", environment.show(path));
        let file = content.map(|content| FileView::new(path, &content, WHOLE));
        return Ok(ToolOutput { text, images: vec![image], file, ..ToolOutput::default() });
    }

    let converted = converter.and_then(|it| if raw { it.formulas(path, cancel) } else { it.markdown(path, cancel) });
    let page = if let Some(converted) = converted {
        request.document_page(path, &*converted.map_err(unreadable)?)
    } else if !raw && let Some(page) = request.notebook_page(path) {
        page
    } else {
        request.text_page(path, content.as_deref())
    };
    let Page { text, lines, cells, images, .. } = page.map_err(cannot)?;

    // The cells that were shown count as seen, even if the notebook is too large for its content to be recorded.
    if content.is_none() && !cells.is_empty() {
        content = Some(Vec::new());
    }
    let file = match (content, lines) {
        (Some(content), Some(lines)) => Some(FileView { cells, ..environment.recent.view(path, &content, lines) }),
        _ => None,
    };
    Ok(ToolOutput { text, images, file, ..ToolOutput::default() })
}

#[derive(Default)]
struct Page {
    text: String,
    /// Which of the file's own lines it shows in full, if any.
    lines: Option<ViewSource>,
    /// The digests of the notebook's cells that it shows in full.
    cells: Vec<String>,
    last_line: usize,
    /// The pictures of the scanned pages that it shows.
    images: Vec<Part>,
}

/// Which lines to return.
struct PageRequest<'a> {
    environment: &'a ToolEnvironment,
    first: usize,
    count: usize,
    is_numbered: bool,
    cancel: &'a CancellationToken,
}

impl PageRequest<'_> {
    /// `content` is all of the file, if that is small enough to have been read already.
    fn text_page(&self, path: &Path, content: Option<&[u8]>) -> io::Result<Page> {
        let (source, bytes): (Box<dyn Read>, u64) = match content {
            Some(content) => (Box::new(content), content.len() as u64),
            None => (Box::new(open_regular(path)?), path.metadata()?.len()),
        };
        let mut file = BufReader::with_capacity(1024, source);
        if is_binary(file.fill_buf()?) {
            return Err(io::Error::other("it is a binary file, not text. Convert or inspect it with run_shell"));
        }
        let total = format!("a file of {bytes} bytes");
        // Only UTF-16 is decoded before the split into lines, because in every other encoding a newline is one byte.
        let lines = BufReader::new(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file));
        self.page(lines, &total, Some(self.environment.decoder))
    }

    /// `None` for any other file, and for a notebook that does not parse.
    fn notebook_page(&self, path: &Path) -> Option<io::Result<Page>> {
        if !has_extension(path, &["ipynb"]) {
            return None;
        }
        let bytes = read_file(path, MAX_NOTEBOOK_MIB).ok()?;
        let json = self.environment.decoder.decode(&bytes);
        let notebook = Notebook::parse(&json)?;
        let cells = notebook.render();
        let page = self.page(cells.as_bytes(), &cells.lines().count().to_string(), None);
        let heading = format!("[{} by cell. {HOW_TO_EDIT}.]", self.environment.show(path));
        Some(page.map(|page| Page {
            text: format!("{heading}\n{}", page.text),
            lines: Some(NO_LINES),
            cells: notebook.digests(Some(&page.text)),
            ..page
        }))
    }

    /// Every page says that it is Markdown, since its lines are not the ones that `grep` and `edit_file` see.
    fn document_page(&self, path: &Path, converted: &Converted) -> io::Result<Page> {
        let Converted { markdown, unread_pages, has_formulas, .. } = converted;
        let advice = if has_raw_form(path) {
            ". For its own text, as edits need, set raw=true"
        } else if *has_formulas {
            ". For its formulas, set raw=true"
        } else {
            ""
        };
        let name = self.environment.show(path);
        let total = markdown.lines().count();
        if total == 0 {
            return Ok(Page { text: format!("[{name} holds no text.]"), ..Page::default() });
        }
        if self.first > total {
            return Err(io::Error::other(format!(
                "as Markdown it has {total} lines, and the offset is past them{advice}"
            )));
        }

        let scans: Vec<_> = unread_pages.iter().filter(|(_, line)| *line >= self.first).collect();
        let count = scans.get(MAX_SCANNED_PAGES).map_or(self.count, |(_, line)| self.count.min(line - self.first));
        let mut page = Self { count, ..*self }.page(markdown.as_bytes(), &total.to_string(), None)?;
        for (number, _) in scans.into_iter().take_while(|(_, line)| *line <= page.last_line) {
            let picture = self.environment.converter.page(path, *number, self.cancel);
            page.text += &match &picture {
                Ok(_) => format!("\n[A picture of page {number} follows the results.]"),
                Err(why) => format!("\n[Page {number} cannot be shown: {why}.]"),
            };
            page.images.extend(picture);
        }

        // Only a table counts as seen, because its Markdown holds all of its file. A web page loses scripts and styles.
        let lines = page.lines.filter(|lines| *lines == WHOLE && has_extension(path, &["csv", "tsv"]));
        Ok(Page { text: format!("[{name} as Markdown{advice}.]\n{}", page.text), lines, ..page })
    }

    /// Reads the requested lines. `total` describes the size of the text. With no decoder, the lines are UTF-8,
    /// and are not the file's own, so they get no numbers.
    fn page(&self, mut lines: impl BufRead, total: &str, decoder: Option<Decoder>) -> io::Result<Page> {
        let Self { environment, first, count, cancel, .. } = *self;
        for skipped in 0..first - 1 {
            if cancel.is_cancelled() {
                return Err(io::ErrorKind::Interrupted.into());
            }
            if lines.skip_until(b'\n')? == 0 {
                return Err(io::Error::other(format!("it has {skipped} lines, and the offset is past them")));
            }
        }

        let is_numbered = self.is_numbered && decoder.is_some();
        let (extra_bytes, extra_tokens) =
            if is_numbered { (line_numbers::BYTES_PER_LINE, line_numbers::TOKENS_PER_LINE) } else { (0, 0) };
        let mut page = Vec::new();
        let mut taken = 0;
        let mut tokens = 0;
        let mut is_cut = false;
        while taken < count && !is_cut {
            let start = page.len();
            // One byte past the limit is read, to find out whether the line fits.
            let max_bytes = (environment.page_bytes + 1 - start) as u64;
            if lines.by_ref().take(max_bytes).read_until(b'\n', &mut page)? == 0 {
                break;
            }
            tokens += estimate_tokens(&page[start..]) + extra_tokens;
            is_cut = page.len() + taken * extra_bytes > environment.page_bytes
                || (tokens > environment.page_tokens && taken > 0);
            if is_cut && taken > 0 {
                page.truncate(start);
            } else {
                taken += 1;
            }
        }

        let text = match decoder {
            Some(decoder) => decoder.decode(&page),
            None => String::from_utf8_lossy(&page).into_owned(),
        };
        let text = text.replace("\r\n", "\n");
        let last = first + taken - 1;
        let next = first.saturating_add(taken);
        let has_more = is_cut || !lines.fill_buf()?.is_empty();
        let is_only_line = last == 1 && !has_more;
        let text = if is_numbered && !is_only_line { line_numbers::add(&text, first) } else { text };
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
            format!("{text}[Lines {first} to {last} of {total}. Read on with offset={next}.]")
        } else {
            text
        };
        let lines = (page.len() <= environment.page_bytes).then_some(shown);
        Ok(Page { text, lines, last_line: last, ..Page::default() })
    }
}
