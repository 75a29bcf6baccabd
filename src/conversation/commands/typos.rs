//! Catches a mistyped subcommand of a slash command.

use anyhow::bail;

use crate::config::Words;
use crate::conversation::first_word;
use crate::system::text::nearest;

/// Refuses an argument whose first word is nearly one of a command's subcommands, and would else be taken for free text.
pub fn ensure_no_typo(command: &str, argument: &str, subcommands: &[&str], words: Words) -> anyhow::Result<()> {
    let (word, rest) = first_word(argument);
    // A longer text is a sentence, whose first word may be anything.
    let is_short = rest.split_whitespace().count() <= 2 && !subcommands.contains(&word);
    let means_list = ["ls", "show", "status", "help", "列表", "查看", "帮助"].contains(&word) && rest.is_empty();
    let near = nearest(word, subcommands.iter().copied())
        .or(subcommands.iter().copied().find(|it| means_list && *it == "list"));
    match near.filter(|_| is_short) {
        Some(near) => {
            bail!(words.fill("nearest_command", &[&format!("{command} {word}"), &format!("{command} {near}")]))
        }
        None => Ok(()),
    }
}
