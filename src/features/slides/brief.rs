//! What a model is told when it is to write an outline, and what is kept of its answer.

use crate::kernel::{Attached, Part};
use crate::system::text::{estimate_tokens, head_tokens};

const PROMPT: &str = include_str!("../../../config/prompts/slides.md");

pub struct Brief {
    pub topic: String,
    /// Each file's name and content.
    pub sources: Vec<(String, Part)>,
    pub may_draw: bool,
}

impl Brief {
    /// The message, with at most `room` tokens of sources, and a warning for each that was cut.
    pub fn message(mut self, mut room: u64) -> (Vec<Part>, Vec<String>) {
        let mut texts: Vec<_> = self
            .sources
            .iter_mut()
            .filter_map(|(name, part)| match part {
                Part::Text { text, attached } => {
                    let is_start = matches!(attached, Some(Attached::File { sha256: None }));
                    Some((estimate_tokens(text.as_bytes()), name, text, is_start))
                }
                _ => None,
            })
            .collect();
        // What a short file leaves of its share goes to the longer ones.
        texts.sort_by_key(|(tokens, ..)| *tokens);
        let (count, mut warnings) = (texts.len() as u64, Vec::new());
        for (served, (tokens, name, text, is_start)) in (0..).zip(texts) {
            let share = tokens.min(room / (count - served));
            if share < tokens {
                *text = format!("{}\n</file>", head_tokens(text, share));
            }
            if share < tokens || is_start {
                warnings.push(format!("only the start of {name} fits this model's window."));
            }
            room -= share;
        }
        let pictures = if self.may_draw {
            "Up to three slides may have a picture, which will be drawn from your description: ![a detailed description](short-name.png)"
        } else {
            "Use no pictures."
        };
        let topic = if self.topic.trim().is_empty() { "the files above" } else { &self.topic };
        let request = Part::text(format!("{PROMPT}{pictures}\n\nThe deck is about: {topic}"));
        (self.sources.into_iter().map(|(_, part)| part).chain([request]).collect(), warnings)
    }
}

/// An answer without the greeting before it and the fence around it.
pub fn unwrapped(answer: &str) -> String {
    let lines: Vec<&str> = answer.lines().collect();
    let start = lines.iter().position(|line| line.starts_with('#')).unwrap_or(0);
    let is_fence = |line: &&str| line.starts_with("```");
    let closing = lines.iter().rposition(is_fence).filter(|_| lines[..start].iter().any(is_fence));
    lines[start..closing.filter(|end| *end > start).unwrap_or(lines.len())].join("\n") + "\n"
}
