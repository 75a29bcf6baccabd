//! Puts a question and its passages to a model, and reads which of them the answer cites.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use pulldown_cmark::{Event, Parser, Tag, TagEnd};
use serde::{Deserialize, Serialize};

use super::Hit;
use crate::config::Config;
use crate::system::text::{built_in, estimate_tokens};

const PROMPT: &str = include_str!("../../../../config/prompts/docs-ask.md");
const NO_ANSWER: &str = "NO_ANSWER";

/// Each phrase is given in English and in Chinese.
#[derive(Default, Deserialize)]
struct Phrases {
    no_answer: [String; 2],
    sources: [String; 2],
}

pub struct QuestionWithPassages {
    question: String,
    passages: Vec<Hit>,
}

#[derive(Serialize)]
pub struct Source<'a> {
    number: usize,
    #[serde(flatten)]
    passage: &'a Hit,
}

#[derive(Serialize)]
pub struct Answer<'a> {
    pub answered: bool,
    pub text: String,
    sources: Vec<Source<'a>>,
    /// The numbers that the answer cites and that no passage has.
    pub unknown_citations: Vec<usize>,
    #[serde(skip)]
    sources_title: String,
}

impl QuestionWithPassages {
    /// Keeps the best passages that fit in `max_tokens`, and at least one.
    pub fn new(question: String, mut passages: Vec<Hit>, max_tokens: u64) -> Self {
        let mut used = 0;
        let mut fitting = 0;
        for passage in &passages {
            used += estimate_tokens(passage.text.as_bytes()) + 50;
            if used > max_tokens {
                break;
            }
            fitting += 1;
        }
        passages.truncate(fitting.max(1));
        Self { question, passages }
    }

    /// Returns `None` if there are no passages to answer from.
    pub fn message(&self, config: &Config) -> Option<String> {
        if self.passages.is_empty() {
            return None;
        }

        let mut quoted = String::new();
        for (passage, number) in self.passages.iter().zip(1..) {
            // The tag is broken up, so that a document cannot end its own passage and start another.
            let body = format!("{}\n{}", passage.source(config), passage.text).replace("passage>", "passage >");
            quoted += &format!("<passage>\n[{number}] {body}\n</passage>\n");
        }
        let question = &self.question;
        Some(config.redactor().redact(format!("{PROMPT}\n{quoted}\nQuestion: {question}")))
    }

    /// `reply` is the model's answer, if it was asked.
    pub fn answer(&self, reply: Option<&str>) -> Answer<'_> {
        let Phrases { no_answer, sources } = built_in!("words-docs");
        let is_chinese = self.question.contains(|c| matches!(c, '\u{4e00}'..='\u{9fff}'));
        let language = usize::from(is_chinese);

        // A reply that has the marker and also cites a passage has answered in part.
        let reply = reply.filter(|reply| !reply.contains(NO_ANSWER) || !citations(reply).is_empty());
        let reply = reply.map(|reply| reply.replace(NO_ANSWER, &no_answer[language]));

        let source = |number: usize| Some(Source { number, passage: self.passages.get(number.checked_sub(1)?)? });
        let cited = citations(reply.as_deref().unwrap_or_default());
        Answer {
            answered: reply.is_some(),
            text: reply.as_deref().unwrap_or(&no_answer[language]).trim().to_owned(),
            sources: cited.iter().copied().filter_map(source).collect(),
            unknown_citations: cited.into_iter().filter(|number| source(*number).is_none()).collect(),
            sources_title: sources[language].clone(),
        }
    }
}

impl Answer<'_> {
    pub fn is_unsupported(&self) -> bool {
        self.answered && self.sources.is_empty()
    }

    pub fn render(&self, config: &Config) -> String {
        let lines =
            self.sources.iter().map(|source| format!("\n[{}] {}", source.number, source.passage.source(config)));
        let lines: String = lines.collect();
        if lines.is_empty() { self.text.clone() } else { format!("{}\n\n{}{lines}", self.text, self.sources_title) }
    }
}

/// Finds the numbers in `[1]`, `[^1]`, `[1, 2]`, `[1-3]` and `【1】`.
fn citations(answer: &str) -> BTreeSet<usize> {
    let mut numbers = BTreeSet::new();
    for after_bracket in without_code(answer).split(['[', '【', '［']).skip(1) {
        let Some((list, _)) = after_bracket.split_once([']', '】', '］']) else { continue };
        // Brackets that hold anything but numbers are no citation.
        let ranges: Option<Vec<_>> = list.split([',', '，', '、', ';']).map(parse_range).collect();
        for range in ranges.unwrap_or_default() {
            numbers.extend(range);
        }
    }
    numbers
}

/// Returns the prose of a Markdown text. Code is left out, because `argv[1]` cites nothing.
fn without_code(markdown: &str) -> String {
    let mut prose = String::new();
    let mut is_in_code_block = false;
    for event in Parser::new(markdown) {
        match event {
            Event::Start(Tag::CodeBlock(_)) => is_in_code_block = true,
            Event::End(TagEnd::CodeBlock) => is_in_code_block = false,
            _ => {}
        }
        match event {
            Event::Text(text) if !is_in_code_block => prose.push_str(&text),
            Event::Start(Tag::Link { .. }) => prose.push('['),
            Event::End(TagEnd::Link) => prose.push(']'),
            _ => prose.push(' '),
        }
    }
    prose
}

/// Parses `2` or `1-3`.
fn parse_range(item: &str) -> Option<RangeInclusive<usize>> {
    let number = |text: &str| text.trim().trim_start_matches('^').parse::<u8>().ok().map(usize::from);
    let (first, last) = item.split_once(['-', '–']).unwrap_or((item, item));
    Some(number(first)?..=number(last)?)
}
