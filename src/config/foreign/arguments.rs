//! Fills a custom command's template with the arguments that the user typed, and finds the shell lines in it.

use regex::Captures;

use crate::system::platform;
use crate::system::text::Pattern;

const PLACEHOLDER: &str = r"\\\$[0-9A-Z]|\$\$|\$ARGUMENTS\[([0-9]{1,3})\]|\$([0-9]{1,3}|[A-Za-z_][A-Za-z0-9_]*)";
const INLINE_SHELL: &str = r"(?m)^```!\s*\n((?s:.*?))\n```|(?:^|\s)(!`([^`\n]+)`)";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Claude,
    Codex,
    Opencode,
}

#[derive(Debug, PartialEq)]
pub enum Piece {
    Text(String),
    /// A command whose output takes its place.
    Shell(String),
}

struct Arguments<'a> {
    dialect: Dialect,
    typed: &'a str,
    words: Vec<String>,
    /// The names of the positions, for Claude Code.
    names: &'a [String],
    /// The number of the first word in `$N`.
    first: usize,
    /// The highest `$N` in the template.
    last: usize,
    was_used: bool,
    placeholder: &'a Pattern,
}

/// The template is split before it is filled, so that an argument can never become a command.
pub fn expand(template: &str, typed: &str, dialect: Dialect, names: &[String]) -> Vec<Piece> {
    let placeholder = Pattern::from(PLACEHOLDER.to_owned());
    let numbers: Vec<usize> =
        placeholder.find_all(template).filter_map(|found| found.get(2)?.as_str().parse().ok()).collect();
    // Claude Code has counted from 0 since early 2026, and from 1 before. A file that counts from 0 shows that.
    let counts_from_zero = dialect == Dialect::Claude && (numbers.contains(&0) || template.contains("$ARGUMENTS["));
    let mut arguments = Arguments {
        dialect,
        typed,
        words: split(typed),
        names,
        first: usize::from(!counts_from_zero),
        last: numbers.into_iter().max().unwrap_or(0),
        was_used: false,
        placeholder: &placeholder,
    };

    let mut pieces = Vec::new();
    let mut done = 0;
    let inline_shell = Pattern::from(if dialect == Dialect::Codex { "" } else { INLINE_SHELL }.to_owned());
    for found in inline_shell.find_all(template) {
        let whole = found.get(2).unwrap_or(found.get_match());
        let line = found.get(1).or(found.get(3)).map_or("", |line| line.as_str());
        pieces.push(Piece::Text(arguments.fill(&template[done..whole.start()], |value, _| value.text())));
        pieces.push(Piece::Shell(arguments.fill(line, Filling::for_shell)));
        done = whole.end();
    }
    let mut rest = arguments.fill(&template[done..], |value, _| value.text());
    if !arguments.was_used && !typed.is_empty() {
        rest += &format!("\n\nARGUMENTS: {typed}");
    }
    pieces.push(Piece::Text(rest));
    pieces
}

/// Fills in only `$ARGUMENTS[N]`. A skill's text often has shell scripts, whose `$1` has to stay.
pub fn fill_indexed_arguments(text: String, typed: &str) -> String {
    if !text.contains("$ARGUMENTS[") {
        return text;
    }
    split(typed)
        .iter()
        .enumerate()
        .fold(text, |text, (index, word)| text.replace(&format!("$ARGUMENTS[{index}]"), word))
}

/// Quotes group words. An apostrophe in prose is no open quote.
fn split(typed: &str) -> Vec<String> {
    // To shlex, a word that starts with # begins a comment.
    let escaped = format!(" {}", typed.replace('\u{3000}', " ")).replace(" #", " \\#");
    let words = shlex::split(&escaped).map(|words| words.iter().map(|word| word.replace(" \\#", " #")).collect());
    words.unwrap_or_else(|| typed.split_whitespace().map(str::to_owned).collect())
}

/// What takes a placeholder's place.
enum Filling {
    Word(String),
    /// All that was typed, and its words.
    All(String, Vec<String>),
    /// Text of the template itself.
    Literal(String),
}

impl Filling {
    fn text(self) -> String {
        let (Self::Word(text) | Self::All(text, _) | Self::Literal(text)) = self;
        text
    }

    /// The user's words stay words, inside whatever quotes are open at the end of `before`.
    fn for_shell(self, before: &str) -> String {
        let in_single_quotes = |text: &str| text.replace('\'', r"'\''");
        let dialect = platform::dialect();
        let quoted = |word: &String| dialect.quote(word).unwrap_or_default();
        match (open_quote(before), self) {
            (_, Self::Literal(text)) => text,
            // The other shells do not join quoted parts into one word, so their special characters are left out.
            (Some(_), filling) if dialect != platform::Dialect::Bash => {
                filling.text().replace(|c| "'\"`$%‘’‚‛“”„".contains(c), "")
            }
            (Some('\''), filling) => in_single_quotes(&filling.text()),
            (Some(_), filling) => format!("\"'{}'\"", in_single_quotes(&filling.text())),
            (None, Self::Word(word)) => quoted(&word),
            (None, Self::All(_, words)) => words.iter().map(quoted).collect::<Vec<_>>().join(" "),
        }
    }
}

fn open_quote(line: &str) -> Option<char> {
    let mut open = None;
    let mut characters = line.chars();
    while let Some(character) = characters.next() {
        match (open, character) {
            (None | Some('"'), '\\') => drop(characters.next()),
            (None, '"' | '\'') => open = Some(character),
            (Some(quote), _) if quote == character => open = None,
            _ => {}
        }
    }
    open
}

impl Arguments<'_> {
    /// `write` turns a filling into text, given all that comes before it.
    fn fill(&mut self, template: &str, write: fn(Filling, &str) -> String) -> String {
        let mut filled = String::new();
        let mut done = 0;
        for found in self.placeholder.find_all(template) {
            let Some(filling) = self.filling(&found) else { continue };
            self.was_used |= !matches!(filling, Filling::Literal(_));
            filled += &template[done..found.get_match().start()];
            filled += &write(filling, &filled);
            done = found.get_match().end();
        }
        filled + &template[done..]
    }

    /// `None` if the text stays as it is written.
    fn filling(&self, found: &Captures<'_>) -> Option<Filling> {
        let word = |index: usize| self.words.get(index).cloned().map(Filling::Word);
        if let Some(index) = found.get(1) {
            return word(index.as_str().parse().ok()?);
        }
        let Some(name) = found.get(2).map(|name| name.as_str()) else {
            let is_escape = (&found[0] == "$$") == (self.dialect == Dialect::Codex);
            return is_escape.then(|| Filling::Literal(found[0][1..].to_owned()));
        };
        if name == "ARGUMENTS" {
            return Some(Filling::All(self.typed.to_owned(), self.words.clone()));
        }

        let nothing = || Filling::Literal(String::new());
        match (name.parse::<usize>().ok().map(|number| (number, number.checked_sub(self.first))), self.dialect) {
            (Some((_, index)), Dialect::Claude) => word(index?),
            (Some((number, index)), Dialect::Opencode) if number == self.last => {
                let rest = self.words.get(index?..).unwrap_or_default();
                Some(Filling::All(rest.join(" "), rest.to_vec()))
            }
            (Some((_, index)), _) => Some(word(index?).unwrap_or_else(nothing)),
            (None, Dialect::Codex) => {
                let value = self.words.iter().find_map(|word| word.strip_prefix(name)?.strip_prefix('='));
                value.map(|value| Filling::Word(value.to_owned()))
            }
            (None, _) => Some(word(self.names.iter().position(|known| known == name)?).unwrap_or_else(nothing)),
        }
    }
}
