//! A shell line as the simple commands that it may run, each with the folders that it may run in.
//! It judges nothing.

mod syntax;
mod word;
mod wrappers;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::places::Places;
pub use word::Word;

/// The grammar takes quadratic time on some long lines, in few steps, so only a clock can stop it.
const MAX_PARSE_TIME: Duration = Duration::from_secs(2);

/// `None` is a folder that cannot be known without running the line.
pub type Folders = Vec<Option<PathBuf>>;

#[derive(Default)]
pub struct Script {
    pub commands: Vec<Simple>,
    /// The words that each `for` goes through, as the arguments of a command.
    pub loops: Vec<Simple>,
    /// Part of it is not shell, or is past the limits of size and nesting.
    pub is_broken: bool,
    /// It does something whose effect on later commands cannot be seen, such as `eval "$x"`.
    pub is_opaque: bool,
    pub has_fork_bomb: bool,
}

#[derive(Clone, Default)]
pub struct Simple {
    /// `NAME=value`, before the program or alone.
    pub assignments: Vec<Word>,
    pub words: Vec<Word>,
    pub redirects: Vec<Redirect>,
    pub folders: Folders,
    /// The programs whose output is piped into it.
    pub piped_from: Vec<String>,
    /// The programs that run to make its arguments.
    pub built_from: Vec<String>,
    /// It only passes on to a command that is listed too.
    pub is_harmless_wrapper: bool,
    /// A here-document or here-string.
    input: Option<Word>,
}

#[derive(Clone)]
pub struct Redirect {
    pub target: Word,
    pub writes: bool,
    pub appends: bool,
}

impl Simple {
    /// The program's name without its folder, in lower case.
    pub fn program(&self) -> String {
        self.words.first().and_then(|word| word.text.rsplit('/').next()).unwrap_or_default().to_lowercase()
    }

    pub fn arguments(&self) -> &[Word] {
        self.words.get(1..).unwrap_or_default()
    }

    /// Whether any argument before `--` is this option, alone or among other short ones.
    pub fn has_option(&self, is_it: impl Fn(&str) -> bool) -> bool {
        let options = self.arguments().iter().map(|word| word.text.as_str()).take_while(|text| *text != "--");
        options.filter(|text| text.starts_with('-')).any(|text| {
            is_it(text)
                || (text[1..].chars().all(|c| c.is_ascii_alphabetic())
                    && text[1..].chars().any(|letter| is_it(&format!("-{letter}"))))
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
}

struct Reader<'a> {
    places: &'a Places,
    script: Script,
    /// Variables that the line itself has set to a plain value.
    variables: HashMap<String, Option<String>>,
    depth: usize,
    /// The words of all commands so far, and the bytes that variables have stood for.
    words: usize,
    expanded: usize,
    deadline: Instant,
}

pub fn parse(line: &str, cwd: &Path, places: &Places) -> Script {
    let (script, variables, deadline) = (Script::default(), HashMap::new(), Instant::now() + MAX_PARSE_TIME);
    let mut reader = Reader { places, script, variables, depth: 0, words: 0, expanded: 0, deadline };
    reader.line(line, vec![Some(cwd.to_owned())]);
    reader.script
}
