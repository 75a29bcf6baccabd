//! The edits that a model proposes to a skill's text.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::system::text::{choices, headline};

pub const MAX_PATCHES: usize = 8;

choices!(Operation { Add = "add", Delete = "delete", Replace = "replace" });

#[derive(Deserialize)]
pub struct Proposal {
    pub patches: Vec<Patch>,
}

#[derive(Deserialize)]
pub struct Patch {
    op: Operation,
    #[serde(default)]
    old: String,
    #[serde(default)]
    new: String,
    #[serde(default)]
    pub reason: String,
}

impl Proposal {
    pub fn schema() -> Value {
        let text = json!({"type": "string"});
        let fields = json!({"op": {"enum": Operation::WORDS}, "old": text, "new": text, "reason": text});
        let patch = json!({"type": "object", "properties": fields, "required": ["op"]});
        let patches = json!({"type": "array", "items": patch, "maxItems": MAX_PATCHES});
        json!({"type": "object", "properties": {"patches": patches}, "required": ["patches"]})
    }

    /// Returns the text with every patch that fits applied, and the reason why each other patch does not fit.
    pub fn apply(&self, text: &str) -> (String, Vec<String>) {
        let mut text = text.to_owned();
        let mut faults = Vec::new();
        for (patch, number) in self.patches.iter().zip(1..) {
            if let Err(why) = patch.apply(&mut text) {
                faults.push(format!("patch {number} does not fit: {why}"));
            }
        }
        (text, faults)
    }
}

impl Patch {
    fn apply(&self, text: &mut String) -> Result<(), String> {
        let [old, new] = [&self.old, &self.new].map(|piece| piece.replace("\r\n", "\n"));
        let found = match text.match_indices(&old).take(2).collect::<Vec<_>>()[..] {
            _ if old.is_empty() && self.op == Operation::Add => text.len()..text.len(),
            _ if old.is_empty() => return Err("it names no text".to_owned()),
            [(start, _)] => start..start + old.len(),
            [] => return Err(format!("\"{}\" is not in the text", headline(&old, 60))),
            _ => return Err(format!("\"{}\" is in the text more than once", headline(&old, 60))),
        };
        match self.op {
            Operation::Delete => text.replace_range(found, ""),
            Operation::Replace => text.replace_range(found, &new),
            Operation::Add => {
                if !text.ends_with('\n') {
                    text.push('\n');
                }
                let last = text.floor_char_boundary(found.end.saturating_sub(1));
                let line_end = text[last..].find('\n').map_or(text.len(), |at| last + at + 1);
                text.insert_str(line_end, &format!("{}\n", new.trim_end_matches('\n')));
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_operation_changes_only_its_place() {
        for (op, old, text, expected) in [
            ("add", "", "一\n二", "一\n二\n新\n"),
            ("add", "", "一\n二\n", "一\n二\n新\n"),
            ("add", "一", "一个\n二\n", "一个\n新\n二\n"),
            ("add", "一\r\n", "一\n二\n", "一\n新\n二\n"),
            ("delete", "一\n", "一\n二\n", "二\n"),
            ("replace", "二", "一\n二\n", "一\n新\n"),
        ] {
            let proposal = Proposal::deserialize(json!({"patches": [{"op": op, "old": old, "new": "新"}]})).unwrap();
            assert_eq!(proposal.apply(text), (expected.to_owned(), Vec::new()), "{op} {old:?}");
        }
    }
}
