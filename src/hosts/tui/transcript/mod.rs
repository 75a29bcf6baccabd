//! Everything that has been said, and its rows. It runs on a thread of its own, so that
//! highlighting or a huge answer never holds up a key.

mod cell;
mod diff;

use tokio::sync::mpsc;

use super::markdown::Markdown;
use super::theme::{DIM, Row, row};
use crate::config::Words;
pub use cell::{Call, Cell, Ended, Tone, plan_rows};
use cell::{Detail, Layout};

/// A resumed session shows this many of its last turns, and no more cells than this.
const RECENT_TURNS: usize = 3;
const RECENT_CELLS: usize = 40;
/// The pager goes no further back than this.
const PAGER_CELLS: usize = 2000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Voice {
    Answer,
    Reasoning,
}

impl Voice {
    fn cell(self, text: String) -> Cell {
        if self == Self::Answer { Cell::Answer(text) } else { Cell::Reasoning(text) }
    }
}

pub enum Piece {
    Delta(Voice, String),
    EndStream,
    /// The answer that was streaming is void.
    Withdraw,
    Cell(Cell),
    /// Another session: its pieces replace those of the pager, and only the last are printed.
    Replay(Vec<Piece>),
    Width(usize),
    WantPager,
}

/// What some pieces came to.
#[derive(Default)]
pub struct Typeset {
    pub pieces: usize,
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
) -> (std::sync::mpsc::Sender<Piece>, mpsc::UnboundedReceiver<Typeset>) {
    let (pieces, inbox) = std::sync::mpsc::channel::<Piece>();
    let (outbox, results) = mpsc::unbounded_channel();
    std::thread::spawn(move || {
        let mut transcript = Transcript::new(preferences, width);
        while let Ok(first) = inbox.recv() {
            let typeset = transcript.take([first].into_iter().chain(inbox.try_iter().take(500)));
            if outbox.send(typeset).is_err() {
                break;
            }
        }
    });
    (pieces, results)
}

struct Stream {
    voice: Voice,
    text: String,
    /// `None` while reasoning is folded.
    markdown: Option<Markdown>,
    has_printed: bool,
}

pub struct Transcript {
    preferences: Preferences,
    width: usize,
    cells: Vec<Cell>,
    stream: Option<Stream>,
    /// Tool calls follow each other with no blank line.
    last_was_terse: bool,
    out: Typeset,
}

impl Transcript {
    pub fn new(preferences: Preferences, width: usize) -> Self {
        Self { preferences, width, cells: Vec::new(), stream: None, last_was_terse: false, out: Typeset::default() }
    }

    pub fn take(&mut self, pieces: impl Iterator<Item = Piece>) -> Typeset {
        for piece in pieces {
            self.out.pieces += 1;
            match piece {
                Piece::Delta(voice, text) => self.extend(voice, &text),
                Piece::EndStream => self.end_stream(),
                Piece::Withdraw if self.stream.take().is_some_and(|stream| stream.has_printed) => {
                    self.add(Cell::Notice(Tone::Quiet, self.preferences.words.get("discarded").to_owned()));
                }
                Piece::Withdraw => {}
                Piece::Cell(cell) => self.add(cell),
                Piece::Replay(pieces) => self.replay(pieces),
                Piece::Width(width) => self.width = width,
                Piece::WantPager => self.out.pager = Some(self.in_full()),
            }
        }
        self.out.open = self.open_rows();
        std::mem::take(&mut self.out)
    }

    fn layout(&self, detail: Detail) -> Layout {
        Layout { width: self.width, words: self.preferences.words, detail }
    }

    fn add(&mut self, cell: Cell) {
        // An answer that is still streaming goes on below it, in the same list or code block.
        self.stream.iter_mut().for_each(|stream| stream.has_printed = false);
        self.print(&cell);
        self.cells.push(cell);
    }

    fn print(&mut self, cell: &Cell) {
        let is_open =
            if matches!(cell, Cell::Reasoning(_)) { self.preferences.show_reasoning } else { self.preferences.verbose };
        let rows = cell.rows(self.layout(if is_open { Detail::Full } else { Detail::Brief }));
        if !(self.last_was_terse && cell.follows_closely()) {
            self.out.finished.push(Row::default());
        }
        self.last_was_terse = cell.follows_closely() && rows.len() <= 2;
        self.out.finished.extend(rows);
    }

    fn extend(&mut self, voice: Voice, text: &str) {
        if self.stream.as_ref().is_some_and(|stream| stream.voice != voice) {
            self.end_stream();
        }
        let is_shown = voice == Voice::Answer || self.preferences.show_reasoning;
        let mut stream = self.stream.take().unwrap_or_else(|| Stream {
            voice,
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
        let cell = stream.voice.cell(std::mem::take(&mut stream.text));
        match stream.markdown.take() {
            Some(markdown) => self.print_streamed(&mut stream, markdown.finish(self.width)),
            None => self.print(&cell),
        }
        self.cells.push(cell);
    }

    fn print_streamed(&mut self, stream: &mut Stream, rows: Vec<Row>) {
        if !rows.is_empty() && !std::mem::replace(&mut stream.has_printed, true) {
            self.out.finished.push(Row::default());
            self.last_was_terse = false;
        }
        self.out.finished.extend(if stream.voice == Voice::Reasoning { cell::dimmed(rows) } else { rows });
    }

    fn open_rows(&self) -> Vec<Row> {
        let Some(stream) = self.stream.as_ref().filter(|stream| !stream.text.trim_end().is_empty()) else {
            return Vec::new();
        };
        let rows = match &stream.markdown {
            Some(markdown) if stream.voice == Voice::Answer => markdown.open_rows(self.width),
            Some(markdown) => cell::dimmed(markdown.open_rows(self.width)),
            None => {
                let recent = &stream.text[stream.text.ceil_char_boundary(stream.text.len().saturating_sub(1000))..];
                let latest = recent.trim_end().lines().next_back().unwrap_or_default();
                super::wrap::fold(&row(latest, DIM), self.width).pop().into_iter().collect()
            }
        };
        (!stream.has_printed && !rows.is_empty()).then(Row::default).into_iter().chain(rows).collect()
    }

    fn replay(&mut self, pieces: Vec<Piece>) {
        // In a replay each delta is a whole answer, or a whole piece of reasoning.
        let whole = pieces.into_iter().filter_map(|piece| match piece {
            Piece::Cell(cell) => Some(cell),
            Piece::Delta(voice, text) if !text.trim().is_empty() => Some(voice.cell(text)),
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
        cells[first..].iter().for_each(|cell| self.print(cell));
        self.cells = cells;
    }

    fn in_full(&self) -> Vec<Row> {
        let under_way = self.stream.as_ref().map(|stream| stream.voice.cell(stream.text.clone()));
        let cells = self.cells[self.cells.len().saturating_sub(PAGER_CELLS)..].iter().chain(&under_way);
        cells.flat_map(|cell| cell.rows(self.layout(Detail::Full)).into_iter().chain([Row::default()])).collect()
    }
}
