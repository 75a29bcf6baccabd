//! Builds the prompt that asks a model for an outline, and extracts the outline from the answer.

use crate::kernel::{Attached, Part};
use crate::system::text::{estimate_tokens, head_tokens};

const PROMPT: &str = include_str!("../../../config/prompts/slides.md");

pub struct OutlinePrompt {
    pub topic: String,
    /// Each file's name and content.
    pub sources: Vec<(String, Part)>,
    pub may_draw: bool,
}

impl OutlinePrompt {
    /// Returns the message, with at most `budget` tokens of sources, and a warning for each source that was cut.
    pub fn message(mut self, mut budget: u64) -> (Vec<Part>, Vec<String>) {
        let mut texts: Vec<_> = self
            .sources
            .iter_mut()
            .filter_map(|(name, part)| match part {
                Part::Text { text, attached } => {
                    let was_truncated = matches!(attached, Some(Attached::File { sha256: None }));
                    Some((estimate_tokens(text.as_bytes()), name, text, was_truncated))
                }
                _ => None,
            })
            .collect();
        // Short files go first, so that the unused part of their share goes to the longer files.
        texts.sort_by_key(|(tokens, ..)| *tokens);
        let count = texts.len() as u64;
        let mut warnings = Vec::new();
        for (index, (tokens, name, text, was_truncated)) in (0..).zip(texts) {
            let share = tokens.min(budget / (count - index));
            if share < tokens {
                *text = format!("{}\n</file>", head_tokens(text, share));
            }
            if share < tokens || was_truncated {
                warnings.push(format!("only the start of {name} fits this model's window."));
            }
            budget -= share;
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

/// Removes any greeting before the outline and any code fence around it.
pub fn extract_outline(answer: &str) -> String {
    let lines: Vec<&str> = answer.lines().collect();
    let start = lines.iter().position(|line| line.starts_with('#')).unwrap_or(0);
    let is_fence = |line: &&str| line.starts_with("```");
    let closing = lines.iter().rposition(is_fence).filter(|_| lines[..start].iter().any(is_fence));
    lines[start..closing.filter(|end| *end > start).unwrap_or(lines.len())].join("\n") + "\n"
}
