//! Keeps the head and the tail of a command's output, so that memory stays bounded.

use std::collections::{HashSet, VecDeque};
use std::time::Instant;

use super::pseudo_terminal::TerminalScreen;
use crate::system::text::{Decoder, sanitize};

pub struct Capture {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    /// The most bytes that the head and the tail may each hold.
    half_limit: usize,
    dropped: u64,
    decoder: Decoder,
    /// For a command in a pseudo-terminal, this takes the place of the head and the tail.
    screen: Option<Box<TerminalScreen>>,
    /// When output last came, if any has since the last [`Self::take`].
    pub last_output: Option<Instant>,
}

impl Capture {
    pub fn new(limit_bytes: usize, decoder: Decoder) -> Self {
        Self {
            head: Vec::new(),
            tail: VecDeque::new(),
            half_limit: limit_bytes / 2,
            dropped: 0,
            decoder,
            screen: None,
            last_output: None,
        }
    }

    pub(super) fn with_screen(self) -> Self {
        Self { screen: Some(Box::new(TerminalScreen::new())), ..self }
    }

    pub fn has_screen(&self) -> bool {
        self.screen.is_some()
    }

    pub fn has_application_cursor(&self) -> bool {
        self.screen.as_ref().is_some_and(|screen| screen.has_application_cursor())
    }

    /// Returns what a terminal would answer, which is nothing unless there is a screen.
    pub fn push(&mut self, bytes: &[u8]) -> String {
        self.last_output = Some(Instant::now());
        if let Some(screen) = &mut self.screen {
            return screen.push(bytes);
        }
        let (head, tail) = bytes.split_at(bytes.len().min(self.half_limit - self.head.len()));
        self.head.extend(head);
        self.tail.extend(tail);
        let excess = self.tail.len().saturating_sub(self.half_limit);
        self.tail.drain(..excess);
        self.dropped += excess as u64;
        String::new()
    }

    /// Returns all the output that was kept since the last call.
    pub fn take(&mut self) -> String {
        self.last_output = None;
        if let Some(screen) = &mut self.screen {
            return screen.take();
        }
        let mut head = std::mem::take(&mut self.head);
        let tail = Vec::from(std::mem::take(&mut self.tail));
        let dropped = std::mem::take(&mut self.dropped);
        if dropped == 0 {
            head.extend(tail);
            return self.plain_text(&head);
        }

        let kept_head = trim_partial_end(&head);
        let kept_tail = trim_partial_start(&tail);
        let cut = dropped + (head.len() + tail.len() - kept_head.len() - kept_tail.len()) as u64;
        let head = self.plain_text(kept_head);
        let tail = self.plain_text(kept_tail);
        let head = head.trim_end_matches(['\n', char::REPLACEMENT_CHARACTER]);
        format!(
            "{head}\n[{cut} bytes cut here. To see them, redirect the output to a file and read or grep it.]\n{tail}"
        )
    }

    /// As [`Self::take`], but an unfinished last line stays, so that no character or key is cut in two.
    pub fn take_lines(&mut self) -> String {
        if !self.tail.is_empty() {
            return self.take();
        }
        let end = self.head.iter().rposition(|&byte| byte == b'\n').map_or(0, |at| at + 1);
        let lines: Vec<u8> = self.head.drain(..end).collect();
        self.plain_text(&lines)
    }

    /// Returns the last few lines, for a user who is watching.
    pub fn last_lines(&self, count: usize) -> String {
        const WINDOW: usize = 4096;
        let from_head = if self.dropped == 0 { &self.head[..] } else { &[] };
        let mut recent: Vec<u8> = from_head.iter().chain(&self.tail).rev().take(WINDOW).copied().collect();
        recent.reverse();
        let text = match &self.screen {
            Some(screen) => screen.visible(),
            None => self.plain_text(if recent.len() == WINDOW { trim_partial_start(&recent) } else { &recent }),
        };
        let lines: Vec<&str> = text.trim_end_matches(char::REPLACEMENT_CHARACTER).lines().collect();
        lines[lines.len().saturating_sub(count)..].join("\n")
    }

    /// Decodes the bytes. It drops colours, and all but the last state of a progress bar.
    fn plain_text(&self, bytes: &[u8]) -> String {
        let text = self.decoder.decode(bytes);
        let lines = text.split(['\n', '\0']).flat_map(|line| {
            let states: Vec<&str> = line.split('\r').filter(|state| !sanitize(state).trim().is_empty()).collect();
            match states.last() {
                None => vec![line],
                Some(last) if !is_table(&states) && !is_prose(&states) => vec![*last],
                Some(_) => states,
            }
        });
        sanitize(&lines.collect::<Vec<_>>().join("\n"))
    }
}

/// Whether the pieces between carriage returns are the rows of a table. A carriage return usually redraws a line, but
/// in a file from an old Mac program it ends one.
fn is_table(states: &[&str]) -> bool {
    [',', '\t', ';'].into_iter().any(|separator| {
        let first: Vec<&str> = states[0].split(separator).collect();
        let is_row = |state: &&str| state.split(separator).count() == first.len();
        // Unlike a state of a progress bar, a header has no digits.
        first.len() > 1 && !states[0].contains(|c: char| c.is_ascii_digit()) && states.iter().all(is_row)
    })
}

/// Unlike the states of a progress bar, lines of prose or code start with different words, and some have no digits.
fn is_prose(states: &[&str]) -> bool {
    let first_words: HashSet<&str> = states
        .iter()
        .filter_map(|state| state.split(|c: char| !c.is_alphabetic()).find(|word| !word.is_empty()))
        .collect();
    first_words.len() > 3 && states.iter().any(|state| !state.contains(|c: char| c.is_ascii_digit()))
}

/// Drops a partial last line, unless that would be much of the text.
fn trim_partial_end(bytes: &[u8]) -> &[u8] {
    match bytes.iter().rposition(|&byte| byte == b'\n') {
        Some(end) if end >= bytes.len() / 2 => &bytes[..=end],
        _ => bytes,
    }
}

/// Drops a partial first line or, when that would be much of the text, a partial character.
fn trim_partial_start(bytes: &[u8]) -> &[u8] {
    match bytes.iter().position(|&byte| byte == b'\n') {
        Some(end) if end < bytes.len() / 2 => &bytes[end + 1..],
        _ => {
            let continuation_bytes = bytes.iter().take(3).take_while(|&&byte| byte & 0xc0 == 0x80).count();
            &bytes[continuation_bytes..]
        }
    }
}
