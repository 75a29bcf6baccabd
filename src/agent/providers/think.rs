//! Separates reasoning that a model writes into its text, between `<think>` tags, from the answer.

use serde_json::json;

use super::wire::OnDelta;
use crate::kernel::{Block, Delta};

const TAGS: [&str; 2] = ["think", "thought"];
const LONE_CLOSE: &str = "</think>";

#[derive(Default)]
enum State {
    /// Only white space so far. A tag counts only here, so an answer may talk about tags.
    #[default]
    Start,
    Inside(&'static str),
    /// Between the closing tag and the answer.
    After,
    Answer,
}

#[derive(Default)]
pub struct ThinkSplitter {
    state: State,
    /// Text that may be the beginning of a tag.
    held: String,
    /// The length of the white space at the start of `held`. A stuck model may send it for minutes, so it is read once.
    blank_bytes: usize,
    tag: Option<&'static str>,
    reasoning: String,
    answer: String,
}

impl ThinkSplitter {
    pub fn push(&mut self, piece: &str, on_delta: OnDelta<'_>) {
        self.held.push_str(piece);
        while !self.held.is_empty() && self.advance(on_delta) {}
    }

    /// Passes on the held text that cannot be part of a tag. Returns false if it needs more text to go on.
    fn advance(&mut self, on_delta: OnDelta<'_>) -> bool {
        match self.state {
            State::Start => {
                let trimmed = self.held[self.blank_bytes..].trim_start();
                self.blank_bytes = self.held.len() - trimmed.len();
                if let Some((tag, rest)) =
                    TAGS.iter().find_map(|tag| Some((*tag, trimmed.strip_prefix(&format!("<{tag}>"))?)))
                {
                    self.held = rest.to_owned();
                    self.tag = Some(tag);
                    self.state = State::Inside(tag);
                } else if TAGS.iter().any(|tag| format!("<{tag}>").starts_with(trimmed)) {
                    return false;
                } else {
                    self.state = State::Answer;
                }
            }
            State::Inside(tag) => {
                let close = format!("</{tag}>");
                let found = self.held.find(&close);
                let partial_tag_bytes =
                    (1..close.len()).rev().find(|&length| self.held.ends_with(&close[..length])).unwrap_or(0);
                self.release_reasoning(found.unwrap_or(self.held.len() - partial_tag_bytes), on_delta);
                if found.is_none() {
                    return false;
                }
                self.held.drain(..close.len());
                self.state = State::After;
            }
            State::After => {
                self.held = self.held.trim_start_matches(['\n', '\r']).to_owned();
                if !self.held.is_empty() {
                    self.state = State::Answer;
                }
            }
            State::Answer => {
                on_delta(Delta::Text(&self.held));
                self.answer.push_str(&self.held);
                self.held.clear();
            }
        }
        true
    }

    fn release_reasoning(&mut self, length: usize, on_delta: OnDelta<'_>) {
        if length > 0 {
            on_delta(Delta::Reasoning(&self.held[..length]));
            self.reasoning.extend(self.held.drain(..length));
        }
    }

    /// Returns the reasoning and the answer. The reasoning keeps its tag, so that it can be sent back in the same form.
    pub fn finish(mut self, on_delta: OnDelta<'_>) -> (Option<Block>, String) {
        if matches!(self.state, State::Inside(_)) {
            self.release_reasoning(self.held.len(), on_delta);
        } else if !self.held.trim().is_empty() {
            self.state = State::Answer;
            self.advance(on_delta);
        }
        if self.tag.is_none() {
            self.split_at_lone_close(on_delta);
        }
        let reasoning = self.tag.map(|tag| Block::Reasoning { text: self.reasoning, sealed: json!({"tag": tag}) });
        (reasoning, self.answer)
    }

    /// Some chat templates write the opening tag themselves, so only the closing one arrives.
    fn split_at_lone_close(&mut self, on_delta: OnDelta<'_>) {
        let Some((before, after)) = self.answer.split_once(LONE_CLOSE) else { return };
        let ends_a_line = before.is_empty() || before.ends_with('\n') || after.starts_with("\n\n");
        let is_outside_code_block = before.matches("```").count().is_multiple_of(2);
        if ends_a_line && !before.contains("<think>") && is_outside_code_block {
            self.reasoning = before.to_owned();
            self.answer = after.trim_start().to_owned();
            self.tag = Some("think");
            on_delta(Delta::Reset);
            on_delta(Delta::Reasoning(&self.reasoning));
            on_delta(Delta::Text(&self.answer));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What is shown and what is stored, for text that arrives in pieces of `size` characters.
    fn split(text: &str, size: usize) -> (String, String, String) {
        let mut shown = String::new();
        let mut on_delta = |delta: Delta<'_>| match delta {
            Delta::Text(text) => shown.push_str(text),
            Delta::Reset => shown.clear(),
            Delta::Reasoning(_) => {}
        };
        let mut splitter = ThinkSplitter::default();
        for piece in text.chars().collect::<Vec<_>>().chunks(size) {
            splitter.push(&piece.iter().collect::<String>(), &mut on_delta);
        }
        let (reasoning, answer) = splitter.finish(&mut on_delta);
        let reasoning = if let Some(Block::Reasoning { text, .. }) = reasoning { text } else { String::new() };
        (reasoning, answer, shown)
    }

    #[test]
    fn the_result_is_the_same_wherever_the_chunks_fall() {
        let cases = [
            ("\n<think>想 a<b </thin</think>\n\n答案", "想 a<b </thin", "答案"),
            ("<thought>x</thought>y", "x", "y"),
            ("only the close\n</think>\n\nanswer", "only the close\n", "answer"),
            ("Strip `</think>` from it", "", "Strip `</think>` from it"),
            ("Use <think>x</think> tags", "", "Use <think>x</think> tags"),
            ("<think>never closed </", "never closed </", ""),
            ("遇到</think>就结束", "", "遇到</think>就结束"),
            ("<th", "", "<th"),
            ("  indented", "", "  indented"),
        ];
        for (text, reasoning, answer) in cases {
            for size in 1..=text.len() {
                assert_eq!(
                    split(text, size),
                    (reasoning.to_owned(), answer.to_owned(), answer.to_owned()),
                    "{text:?} by {size}"
                );
            }
        }
    }

    /// In quadratic time this would take an hour.
    #[test]
    fn a_flood_of_white_space_is_read_once() {
        let text = format!("{}<think>a</think>b", "\n".repeat(2_000_000));
        assert_eq!(split(&text, 8), ("a".to_owned(), "b".to_owned(), "b".to_owned()));
    }
}
