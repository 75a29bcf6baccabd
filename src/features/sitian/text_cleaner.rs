//! Makes the text of other programs safe to store and show.

use crate::system::text::{Redactor, headline, sanitize};

const MAX_LINES: usize = 20;

pub struct TextCleaner {
    pub redactor: Redactor,
    pub max_chars: usize,
}

impl TextCleaner {
    /// Redacts before it shortens, so that no half of a key is left.
    pub fn line(&self, text: &str) -> String {
        headline(&self.redactor.redact(sanitize(text)), self.max_chars)
    }

    pub fn lines(&self, lines: &[String]) -> Vec<String> {
        let mut cleaned: Vec<String> = lines.iter().take(MAX_LINES).map(|line| self.line(line)).collect();
        if lines.len() > MAX_LINES {
            cleaned.push(format!("… +{}", lines.len() - MAX_LINES));
        }
        cleaned
    }

    /// Cleans a text that must stay whole, such as a path.
    pub fn unshortened_line(&self, text: &str) -> String {
        self.redactor.redact(sanitize(text)).replace('\n', " ")
    }
}
