//! Keeps the values of known keys out of any text that is stored, shown or sent.

use std::sync::Arc;

pub const REDACTED: &str = "[redacted key]";

#[derive(Clone, Default)]
pub struct Redactor {
    secrets: Arc<[String]>,
}

impl Redactor {
    /// Short values are left alone, because the placeholder keys of local servers ("ollama") are ordinary words.
    pub fn new(values: impl IntoIterator<Item = String>) -> Self {
        let looks_secret =
            |value: &String| value.len() >= 12 || (value.len() >= 8 && value.contains(|c: char| c.is_ascii_digit()));
        let mut secrets: Vec<String> = values.into_iter().filter(looks_secret).collect();
        // A key that contains another has to go first.
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        Self { secrets: secrets.into() }
    }

    pub fn finds(&self, text: impl AsRef<[u8]>) -> bool {
        self.secrets.iter().any(|secret| memchr::memmem::find(text.as_ref(), secret.as_bytes()).is_some())
    }

    /// Whether a string of this JSON text may hold a key. One that JSON would escape is taken to be there.
    pub fn may_be_in_json(&self, json: &str) -> bool {
        let is_escaped = |byte: u8| byte < b' ' || matches!(byte, b'"' | b'\\');
        self.secrets.iter().any(|secret| secret.bytes().any(is_escaped) || json.contains(secret))
    }

    pub fn redact(&self, mut text: String) -> String {
        for secret in self.secrets.iter() {
            if text.contains(secret) {
                text = text.replace(secret, REDACTED);
            }
        }
        text
    }
}
