//! The result of parsing a shell line: a flat list of simple commands.

use std::path::PathBuf;

use super::word::Word;
use crate::system::platform;

/// The working folders that the shell may be in. `None` is a folder that cannot be known without running the line.
pub type Folders = Vec<Option<PathBuf>>;

#[derive(Default)]
pub struct Script {
    pub commands: Vec<SimpleCommand>,
    /// The words that each `for` goes through, as the arguments of a command.
    pub loops: Vec<SimpleCommand>,
    /// Part of the line is not valid shell syntax, or exceeds the limits of size and nesting.
    pub is_broken: bool,
    /// It does something whose effect on later commands cannot be seen, such as `eval "$x"`.
    pub is_opaque: bool,
    pub has_fork_bomb: bool,
}

#[derive(Clone, Default)]
pub struct SimpleCommand {
    /// `NAME=value`, before the program or alone.
    pub assignments: Vec<Word>,
    pub words: Vec<Word>,
    pub redirects: Vec<Redirect>,
    pub folders: Folders,
    /// The programs whose output is piped into it.
    pub piped_from: Vec<String>,
    /// The programs that run to make its arguments.
    pub built_from: Vec<String>,
    /// The command only runs another one, which is also in the list.
    pub is_harmless_wrapper: bool,
    /// A here-document or here-string.
    pub(super) input: Option<Word>,
}

#[derive(Clone)]
pub struct Redirect {
    pub target: Word,
    pub writes: bool,
    pub appends: bool,
}

impl SimpleCommand {
    /// The program's name without its folder, in lower case.
    pub fn program(&self) -> String {
        self.words.first().map_or("", |word| platform::program_name(&word.text)).to_lowercase()
    }

    pub fn arguments(&self) -> &[Word] {
        self.words.get(1..).unwrap_or_default()
    }

    /// Whether any argument before `--` is this option, alone or among other short ones.
    pub fn has_option(&self, is_wanted: impl Fn(&str) -> bool) -> bool {
        let options = self.arguments().iter().map(|word| word.text.as_str()).take_while(|text| *text != "--");
        options.filter(|text| text.starts_with('-')).any(|text| {
            is_wanted(text)
                || (text[1..].chars().all(|c| c.is_ascii_alphabetic())
                    && text[1..].chars().any(|letter| is_wanted(&format!("-{letter}"))))
        })
    }

    /// The arguments that are not options.
    pub fn operands(&self) -> impl Iterator<Item = &Word> {
        let end_of_options = self.arguments().iter().position(|word| word.text == "--").unwrap_or(usize::MAX);
        self.arguments()
            .iter()
            .enumerate()
            .filter(move |(position, word)| *position > end_of_options || !word.text.starts_with('-'))
            .map(|(_, word)| word)
    }

    /// The sources and the destination of a program such as `mv` or `cp`. The destination is the last operand, unless
    /// `-t` or `--target-directory` names it.
    pub fn sources_and_destination(&self) -> (Vec<&Word>, Option<Word>) {
        let mut sources: Vec<&Word> = self.operands().collect();
        let arguments = self.arguments();
        for (position, word) in arguments.iter().enumerate().take_while(|(_, word)| word.text != "--") {
            match target_option(&word.text) {
                None => {}
                Some("") => {
                    let folder = arguments.get(position + 1);
                    sources.retain(|source| !folder.is_some_and(|folder| std::ptr::eq(folder, *source)));
                    return (sources, folder.cloned());
                }
                Some(folder) => return (sources, Some(word.with_text(folder))),
            }
        }
        let destination = sources.pop().cloned();
        (sources, destination)
    }
}

/// If this argument is `-t` or `--target-directory`, the folder that is attached to it, which may be empty.
fn target_option(argument: &str) -> Option<&str> {
    if let Some(long) = argument.strip_prefix("--") {
        // GNU programs accept any unambiguous start of a long option.
        let (name, folder) = long.split_once('=').unwrap_or((long, ""));
        return (!name.is_empty() && "target-directory".starts_with(name)).then_some(folder);
    }
    let (other_flags, folder) = argument.strip_prefix('-')?.split_once('t')?;
    // These options take a value, of which the letter may be a part.
    (!other_flags.contains(['S', 'g', 'm', 'o'])).then_some(folder)
}
