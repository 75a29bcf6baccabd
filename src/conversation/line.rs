//! The grammar of a typed line.

use crate::config::Words;

#[derive(Clone, Copy)]
pub enum Line<'a> {
    Message,
    Shell(&'a str),
    Slash { name: &'a str, argument: &'a str },
}

impl<'a> Line<'a> {
    /// A path such as `/etc/hosts` and a Markdown image are messages. A Chinese input method types `！`
    /// for `!`, and `／` or `、` for `/`; prose may start with those too, so what follows has to fit.
    pub fn parse(line: &'a str) -> Self {
        let is_program =
            |rest: &&str| rest.trim_start().starts_with(|c: char| c.is_ascii_lowercase() || "./~".contains(c));
        let narrow = line.strip_prefix('!').filter(|command| !command.trim().is_empty() && !command.starts_with('['));
        if let Some(command) = narrow.or_else(|| line.strip_prefix('！').filter(is_program)) {
            return Self::Shell(command.trim());
        }
        let known = || line.strip_prefix('、').map(first_word).filter(|(name, _)| is_command_name(name));
        match line.strip_prefix(['/', '／']).map(first_word).or_else(known) {
            Some((name, argument)) if name.starts_with(char::is_alphanumeric) && name.chars().all(is_in_name) => {
                Self::Slash { name, argument }
            }
            _ => Self::Message,
        }
    }
}

/// Every built-in command has a phrase for its help.
fn is_command_name(name: &str) -> bool {
    name.eq_ignore_ascii_case("exit") || Words::has(&format!("slash.{}", name.to_lowercase()))
}

pub fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '-' | '_' | ':' | '.')
}

/// The first word, and the rest. Any white space ends it: a new line, or the wide space of an input method.
pub fn first_word(text: &str) -> (&str, &str) {
    text.split_once(char::is_whitespace).map_or((text, ""), |(word, rest)| (word, rest.trim()))
}
