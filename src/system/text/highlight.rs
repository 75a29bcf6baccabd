//! Tells the kinds of token in a line of code by its grammar's scopes. The grammars load with the first code block.

use std::sync::LazyLock;

use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxSet};

use super::choices;

/// Code beyond these limits is plain, because a grammar takes about a millisecond per line.
const MAX_LINES: usize = 600;
const MAX_LINE_BYTES: usize = 400;

choices!(Token {
    Plain = "plain",
    Comment = "comment",
    String = "string",
    Deleted = "deleted",
    Keyword = "keyword",
    Constant = "constant",
    Name = "name",
});

static GRAMMARS: LazyLock<SyntaxSet> = LazyLock::new(two_face::syntax::extra_no_newlines);

/// The first entry that matches the innermost scope gives the kind.
static TOKENS: LazyLock<Vec<(Scope, Token)>> = LazyLock::new(|| {
    let tokens = [
        ("comment", Token::Comment),
        ("string", Token::String),
        ("markup.inserted", Token::String),
        ("markup.deleted", Token::Deleted),
        ("keyword.operator", Token::Plain),
        ("keyword", Token::Keyword),
        ("storage", Token::Keyword),
        ("constant", Token::Constant),
        ("support", Token::Constant),
        ("entity.name", Token::Name),
    ];
    tokens.into_iter().filter_map(|(name, token)| Some((Scope::new(name).ok()?, token))).collect()
});

pub struct Tokenizer {
    state: Option<(ParseState, ScopeStack)>,
    lines: usize,
}

impl Tokenizer {
    pub fn new(language: &str) -> Self {
        let language = if matches!(language, "shell" | "console" | "zsh") { "bash" } else { language };
        let grammar = match language {
            "" | "text" | "txt" => None,
            _ => GRAMMARS.find_syntax_by_token(language),
        };
        Self { state: grammar.map(|grammar| (ParseState::new(grammar), ScopeStack::new())), lines: 0 }
    }

    /// `line` is the next line, without its ending.
    pub fn line<'a>(&mut self, line: &'a str) -> Vec<(&'a str, Token)> {
        self.lines += 1;
        let is_within_limits = self.lines <= MAX_LINES && line.len() <= MAX_LINE_BYTES;
        is_within_limits.then(|| self.parse(line)).flatten().unwrap_or_else(|| vec![(line, Token::Plain)])
    }

    fn parse<'a>(&mut self, line: &'a str) -> Option<Vec<(&'a str, Token)>> {
        let (parser, scopes) = self.state.as_mut()?;
        let (mut tokens, mut start) = (Vec::new(), 0);
        for (end, operation) in parser.parse_line(line, &GRAMMARS).ok()? {
            if end > start {
                tokens.push((line.get(start..end)?, token_of(scopes)));
                start = end;
            }
            scopes.apply(&operation).ok()?;
        }
        tokens.push((line.get(start..)?, token_of(scopes)));
        Some(tokens)
    }
}

fn token_of(scopes: &ScopeStack) -> Token {
    let known = |scope: &Scope| TOKENS.iter().find(|(prefix, _)| prefix.is_prefix_of(*scope));
    scopes.as_slice().iter().rev().find_map(known).map_or(Token::Plain, |(_, token)| *token)
}
