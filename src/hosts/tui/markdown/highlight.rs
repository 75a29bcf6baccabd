//! Colours code for the terminal.

use ratatui::style::Style;

use crate::hosts::tui::theme::{ACCENT, ATTENTION, BOLD, DIM, ERROR, PLAIN, Row, SUCCESS, span};
use crate::system::text::{Token, Tokenizer};

pub struct Highlighter(Tokenizer);

impl Highlighter {
    pub fn new(language: &str) -> Self {
        Self(Tokenizer::new(language))
    }

    pub fn line(&mut self, line: &str) -> Row {
        self.0.line(line).into_iter().map(|(text, token)| span(text, style_of(token))).collect()
    }
}

fn style_of(token: Token) -> Style {
    match token {
        Token::Plain => PLAIN,
        Token::Comment => DIM,
        Token::String => SUCCESS,
        Token::Deleted => ERROR,
        Token::Keyword => ATTENTION,
        Token::Constant => ACCENT,
        Token::Name => BOLD,
    }
}
