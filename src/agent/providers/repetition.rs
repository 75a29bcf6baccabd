//! Notices a model that writes the same passage again and again, which it would do until its output limit.

/// Text or reasoning that repeats for this many bytes is stopped.
pub const TEXT_SPAN_BYTES: usize = 8 << 10;
/// A file may repeat itself for good reasons, so a call's arguments get more room.
pub const ARGUMENTS_SPAN_BYTES: usize = 64 << 10;
/// An answer that has reached the output limit needs less evidence.
const OUTPUT_LIMIT_SPAN_BYTES: usize = 2 << 10;
const MIN_REPEATS: usize = 4;
/// A server that sends larger pieces than this has already generated the text, so stopping it saves nothing. The way
/// in which such an answer ends shows whether the model was stuck.
const MAX_MEAN_PIECE_BYTES: usize = 256;

pub struct RepetitionDetector {
    span: usize,
    /// At least the last `span` bytes.
    tail: Vec<u8>,
    unchecked_bytes: usize,
    pieces: usize,
    pub bytes: usize,
    pub is_found: bool,
}

impl RepetitionDetector {
    pub fn new(span: usize) -> Self {
        Self { span, tail: Vec::new(), unchecked_bytes: 0, pieces: 0, bytes: 0, is_found: false }
    }

    pub fn push(&mut self, piece: &str) {
        self.tail.extend_from_slice(piece.as_bytes());
        if !piece.is_empty() {
            self.pieces += 1;
        }
        self.bytes += piece.len();
        self.unchecked_bytes += piece.len();

        if self.unchecked_bytes >= self.span / 8 {
            self.unchecked_bytes = 0;
            self.tail.drain(..self.tail.len().saturating_sub(self.span));
            let arrives_in_small_pieces = self.bytes <= self.pieces * MAX_MEAN_PIECE_BYTES;
            if arrives_in_small_pieces && self.repeats(self.span) {
                self.is_found = true;
            }
        }
    }

    pub fn ends_in_a_loop(&self) -> bool {
        self.repeats(OUTPUT_LIMIT_SPAN_BYTES) || self.repeats(self.span)
    }

    /// Whether the last `span` bytes are one passage over and over.
    fn repeats(&self, span: usize) -> bool {
        let Some(start) = self.tail.len().checked_sub(span) else { return false };
        let tail = &self.tail[start..];
        (1..=span / MIN_REPEATS).any(|period| tail[period..] == tail[..span - period])
    }
}
