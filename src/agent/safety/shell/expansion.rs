//! Turns a node of the syntax tree into a word: removes quotes, and expands `~` and the variables that are known.

use tree_sitter::Node;

use super::reader::Reader;
use super::script::Folders;
use super::syntax::{children, text};
use super::word::Word;

/// How many bytes all the variables of a line may expand to.
const MAX_EXPANDED_BYTES: usize = 1 << 20;

impl Reader<'_> {
    pub(super) fn word(&mut self, node: Node<'_>, source: &str, folders: &Folders) -> Word {
        let mut word = self.part(node, source, folders);
        if text(node, source).starts_with('~') {
            let name_end = word.text.find('/').unwrap_or(word.text.len());
            let home = &self.places.user_home;
            match &word.text[1..name_end.max(1)] {
                "" => word.text.replace_range(..1, &home.to_string_lossy()),
                "+" | "-" => word.is_known = false,
                name if home.ends_with(name) => word.text.replace_range(..name_end, &home.to_string_lossy()),
                "root" => word.text.replace_range(..1, "/"),
                _ => word.text.replace_range(..1, "/home/"),
            }
        }
        word
    }

    fn part(&mut self, node: Node<'_>, source: &str, folders: &Folders) -> Word {
        let written = text(node, source);
        let read = self.nested(|reader| match node.kind() {
            "word" | "number" | "variable_name"
                if children(node).is_empty() && !written.replace("\\`", "").contains('`') =>
            {
                Word { is_pattern: written.contains(['*', '?', '[', '{']), ..Word::plain(&unescape(written, |_| true)) }
            }
            "raw_string" => Word::plain(written.get(1..written.len().saturating_sub(1)).unwrap_or_default()),
            "ansi_c_string" if !written.contains('\\') => {
                Word::plain(written.get(2..written.len().saturating_sub(1)).unwrap_or_default())
            }
            "command_name" | "concatenation" | "translated_string" => {
                let mut word = Word::plain("");
                for part in children(node) {
                    word.append(reader.part(part, source, folders));
                }
                word
            }
            "string" => reader.quoted(node, source, folders),
            "simple_expansion" | "expansion" => reader.variable(node, source, folders),
            "command_substitution" if matches!(written.trim_start(), "$(pwd)" | "`pwd`") => {
                reader.lookup("PWD", folders)
            }
            _ => {
                reader.statement(node, source, folders.clone());
                Word::unknown()
            }
        });
        read.unwrap_or_else(Word::unknown)
    }

    fn quoted(&mut self, node: Node<'_>, source: &str, folders: &Folders) -> Word {
        let literal = |range: std::ops::Range<usize>| {
            Word::plain(&unescape(source.get(range).unwrap_or_default(), |c| "$`\"\\\n".contains(c)))
        };
        let mut word = Word::plain("");
        let mut end = node.start_byte() + 1;
        for part in children(node).into_iter().filter(|part| part.kind() != "string_content") {
            // The grammar counts the spaces before an expansion as part of it.
            word.append(literal(end..part.end_byte() - text(part, source).trim_start().len()));
            word.append(self.part(part, source, folders));
            end = part.end_byte();
        }
        word.append(literal(end..node.end_byte().saturating_sub(1)));
        Word { is_pattern: false, is_split: false, ..word }
    }

    fn variable(&mut self, node: Node<'_>, source: &str, folders: &Folders) -> Word {
        let inside =
            text(node, source).trim_start().trim_start_matches('$').trim_start_matches('{').trim_end_matches('}');
        let name_end = inside.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(inside.len());
        let (name, operation) = inside.split_at(name_end);
        for part in children(node) {
            self.statement(part, source, folders.clone());
        }

        // These forms assign a variable or run what it holds. The grammar also misses commands inside a pattern.
        self.script.is_opaque |=
            inside.len() > 1 && (inside.starts_with('!') || operation.contains(['=', '@', '`', '(']));
        if operation.is_empty() || operation.starts_with(":?") || operation.starts_with(":-") {
            self.lookup(name, folders)
        } else {
            Word::unknown()
        }
    }

    fn lookup(&mut self, name: &str, folders: &Folders) -> Word {
        let value = match (self.variables.get(name), name, &folders[..]) {
            (Some(assigned), ..) => assigned.clone(),
            (None, "HOME", _) => Some(self.places.user_home.to_string_lossy().into_owned()),
            (None, "PWD", [Some(only)]) => Some(only.to_string_lossy().into_owned()),
            _ => None,
        };

        self.expanded_bytes += value.as_ref().map_or(0, String::len);
        if self.expanded_bytes > MAX_EXPANDED_BYTES {
            self.script.is_broken = true;
            return Word::unknown();
        }
        match value {
            Some(value) => Word { is_pattern: value.contains('*'), is_split: true, ..Word::plain(&value) },
            None => Word::unknown(),
        }
    }
}

fn unescape(text: &str, is_escapable: impl Fn(char) -> bool) -> String {
    let mut plain = String::new();
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        match chars.next_if(|&next| c == '\\' && is_escapable(next)) {
            Some('\n') => {}
            escaped => plain.push(escaped.unwrap_or(c)),
        }
    }
    plain
}
