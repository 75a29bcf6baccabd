//! Notices a model that writes the same passage again and again, which it would do until its output limit.

/// Text or reasoning that repeats for this many bytes is stopped.
pub const IN_WORDS: usize = 8 << 10;
/// A file may repeat itself for good reasons, so a call's arguments get more room.
pub const IN_ARGUMENTS: usize = 64 << 10;
/// An answer that has reached the output limit needs less evidence.
const AT_THE_LIMIT: usize = 2 << 10;
const MIN_REPEATS: usize = 4;
/// What arrives in larger pieces has already been written, so nothing is saved by stopping it, and how it ends
/// tells whether the model meant it.
const MAX_MEAN_PIECE_BYTES: usize = 256;

pub struct Repetition {
    span: usize,
    /// At least the last `span` bytes.
    tail: Vec<u8>,
    unchecked: usize,
    pieces: usize,
    pub bytes: usize,
    pub is_found: bool,
}

impl Repetition {
    pub fn new(span: usize) -> Self {
        Self { span, tail: Vec::new(), unchecked: 0, pieces: 0, bytes: 0, is_found: false }
    }

    pub fn push(&mut self, piece: &str) {
        self.tail.extend_from_slice(piece.as_bytes());
        self.pieces += usize::from(!piece.is_empty());
        (self.bytes, self.unchecked) = (self.bytes + piece.len(), self.unchecked + piece.len());
        if self.unchecked >= self.span / 8 {
            self.unchecked = 0;
            self.tail.drain(..self.tail.len().saturating_sub(self.span));
            self.is_found |= self.bytes <= self.pieces * MAX_MEAN_PIECE_BYTES && self.repeats(self.span);
        }
    }

    pub fn ends_in_a_loop(&self) -> bool {
        self.repeats(AT_THE_LIMIT) || self.repeats(self.span)
    }

    /// Whether the last `span` bytes are one passage over and over.
    fn repeats(&self, span: usize) -> bool {
        let Some(start) = self.tail.len().checked_sub(span) else { return false };
        let tail = &self.tail[start..];
        (1..=span / MIN_REPEATS).any(|period| tail[period..] == tail[..span - period])
    }
}
