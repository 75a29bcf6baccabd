//! Stores the conversation's cells and renders them as rows. It runs on a thread of its own, so that highlighting or a
//! huge answer never delays a key press.

mod cell;
mod diff;

use tokio::sync::mpsc;

use super::markdown::Markdown;
use super::theme::{DIM, Row, row};
use crate::config::Words;
pub use cell::{Call, CallStatus, Cell, Tone, plan_rows};
use cell::{Detail, Layout};

/// A resumed session shows its last `RECENT_TURNS` turns, up to `RECENT_CELLS` cells.
const RECENT_TURNS: usize = 3;
const RECENT_CELLS: usize = 40;
/// The pager shows at most this many of the latest cells.
const PAGER_CELLS: usize = 2000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum StreamKind {
    Answer,
    Reasoning,
}

impl StreamKind {
    fn cell(self, text: String) -> Cell {
        if self == Self::Answer { Cell::Answer(text) } else { Cell::Reasoning(text) }
    }
}

pub enum Update {
    Delta(StreamKind, String),
    EndStream,
    /// Discards the answer that was streaming.
    DiscardStream,
    Cell(Cell),
    /// Switches to another session. Its updates replace what the pager shows, and only the last of them are printed.
    Replay(Vec<Update>),
    Width(usize),
    OpenPager,
}

/// The result of applying a batch of updates.
#[derive(Default)]
pub struct Rendered {
    pub update_count: usize,
    pub finished: Vec<Row>,
    pub open: Vec<Row>,
    pub pager: Option<Vec<Row>>,
}

#[derive(Clone, Copy)]
pub struct Preferences {
    pub words: Words,
    pub show_reasoning: bool,
    pub verbose: bool,
}

pub fn start(
    preferences: Preferences,
    width: usize,
) -> (std::sync::mpsc::Sender<Update>, mpsc::UnboundedReceiver<Rendered>) {
    let (updates, inbox) = std::sync::mpsc::channel::<Update>();
    let (outbox, results) = mpsc::unbounded_channel();
    std::thread::spawn(move || {
        let mut transcript = Transcript::new(preferences, width);
        while let Ok(first) = inbox.recv() {
            let rendered = transcript.apply([first].into_iter().chain(inbox.try_iter().take(500)));
            if outbox.send(rendered).is_err() {
                break;
            }
        }
    });
    (updates, results)
}

struct Stream {
    kind: StreamKind,
    text: String,
    /// This is `None` while reasoning is collapsed.
    markdown: Option<Markdown>,
    has_printed: bool,
}

pub struct Transcript {
    preferences: Preferences,
    width: usize,
    cells: Vec<Cell>,
    stream: Option<Stream>,
    /// Whether the last cell was a short one of the kind that follows another with no blank line, as tool calls do.
    last_was_compact: bool,
    out: Rendered,
}

impl Transcript {
    pub fn new(preferences: Preferences, width: usize) -> Self {
        Self { preferences, width, cells: Vec::new(), stream: None, last_was_compact: false, out: Rendered::default() }
    }

    pub fn apply(&mut self, updates: impl Iterator<Item = Update>) -> Rendered {
        for update in updates {
            self.out.update_count += 1;
            match update {
                Update::Delta(kind, text) => self.append_delta(kind, &text),
                Update::EndStream => self.end_stream(),
                Update::DiscardStream if self.stream.take().is_some_and(|stream| stream.has_printed) => {
                    self.add(Cell::Notice(Tone::Quiet, self.preferences.words.get("discarded").to_owned()));
                }
                Update::DiscardStream => {}
                Update::Cell(cell) => self.add(cell),
                Update::Replay(updates) => self.replay(updates),
                Update::Width(width) => self.width = width,
                Update::OpenPager => self.out.pager = Some(self.pager_rows()),
            }
        }
        self.out.open = self.open_rows();
        std::mem::take(&mut self.out)
    }

    fn layout(&self, detail: Detail) -> Layout {
        Layout { width: self.width, words: self.preferences.words, detail }
    }

    fn add(&mut self, cell: Cell) {
        // An answer that is still streaming continues below this cell, in the same list or code block.
        if let Some(stream) = &mut self.stream {
            stream.has_printed = false;
        }
        self.print(&cell);
        self.cells.push(cell);
    }

    fn print(&mut self, cell: &Cell) {
        let is_expanded =
            if matches!(cell, Cell::Reasoning(_)) { self.preferences.show_reasoning } else { self.preferences.verbose };
        let rows = cell.rows(self.layout(if is_expanded { Detail::Full } else { Detail::Brief }));
        if !(self.last_was_compact && cell.is_compact()) {
            self.out.finished.push(Row::default());
        }
        self.last_was_compact = cell.is_compact() && rows.len() <= 2;
        self.out.finished.extend(rows);
    }

    fn append_delta(&mut self, kind: StreamKind, text: &str) {
        if self.stream.as_ref().is_some_and(|stream| stream.kind != kind) {
            self.end_stream();
        }
        let is_shown = kind == StreamKind::Answer || self.preferences.show_reasoning;
        let mut stream = self.stream.take().unwrap_or_else(|| Stream {
            kind,
            text: String::new(),
            markdown: is_shown.then(Markdown::default),
            has_printed: false,
        });
        stream.text.push_str(text);
        let rows = stream.markdown.as_mut().map(|markdown| markdown.push(text, self.width));
        self.print_streamed(&mut stream, rows.unwrap_or_default());
        self.stream = Some(stream);
    }

    fn end_stream(&mut self) {
        let Some(mut stream) = self.stream.take().filter(|stream| !stream.text.trim().is_empty()) else { return };
        let cell = stream.kind.cell(std::mem::take(&mut stream.text));
        match stream.markdown.take() {
            Some(markdown) => self.print_streamed(&mut stream, markdown.finish(self.width)),
            None => self.print(&cell),
        }
        self.cells.push(cell);
    }

    fn print_streamed(&mut self, stream: &mut Stream, rows: Vec<Row>) {
        if !rows.is_empty() && !stream.has_printed {
            stream.has_printed = true;
            self.out.finished.push(Row::default());
            self.last_was_compact = false;
        }
        self.out.finished.extend(if stream.kind == StreamKind::Reasoning { cell::dimmed(rows) } else { rows });
    }

    fn open_rows(&self) -> Vec<Row> {
        let Some(stream) = self.stream.as_ref().filter(|stream| !stream.text.trim_end().is_empty()) else {
            return Vec::new();
        };
        let mut rows = match &stream.markdown {
            Some(markdown) if stream.kind == StreamKind::Answer => markdown.open_rows(self.width),
            Some(markdown) => cell::dimmed(markdown.open_rows(self.width)),
            None => {
                let recent = &stream.text[stream.text.ceil_char_boundary(stream.text.len().saturating_sub(1000))..];
                let latest = recent.trim_end().lines().next_back().unwrap_or_default();
                super::wrap::fold(&row(latest, DIM), self.width).pop().into_iter().collect()
            }
        };
        if !stream.has_printed && !rows.is_empty() {
            rows.insert(0, Row::default());
        }
        rows
    }

    fn replay(&mut self, updates: Vec<Update>) {
        // In a replay each delta is a whole answer, or a whole piece of reasoning.
        let whole = updates.into_iter().filter_map(|update| match update {
            Update::Cell(cell) => Some(cell),
            Update::Delta(kind, text) if !text.trim().is_empty() => Some(kind.cell(text)),
            _ => None,
        });
        let mut cells: Vec<Cell> = whole.collect();
        cells.drain(..cells.len().saturating_sub(PAGER_CELLS));
        let turns = cells.iter().enumerate().filter(|(_, cell)| matches!(cell, Cell::User(_)));
        let first = turns
            .rev()
            .nth(RECENT_TURNS - 1)
            .map_or(0, |(position, _)| position)
            .max(cells.len().saturating_sub(RECENT_CELLS));
        if first > 0 {
            self.print(&Cell::Notice(Tone::Quiet, self.preferences.words.get("earlier").to_owned()));
        }
        for cell in &cells[first..] {
            self.print(cell);
        }
        self.cells = cells;
    }

    fn pager_rows(&self) -> Vec<Row> {
        let streaming = self.stream.as_ref().map(|stream| stream.kind.cell(stream.text.clone()));
        let cells = self.cells[self.cells.len().saturating_sub(PAGER_CELLS)..].iter().chain(&streaming);
        cells.flat_map(|cell| cell.rows(self.layout(Detail::Full)).into_iter().chain([Row::default()])).collect()
    }
}
