//! Puts a question and its passages to a model, and reads which of them the answer cites.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::Hit;
use crate::config::Config;
use crate::system::text::{built_in, estimate_tokens};

const PROMPT: &str = include_str!("../../../../config/prompts/docs-ask.md");
const NO_ANSWER: &str = "NO_ANSWER";

#[derive(Default, Deserialize)]
struct Phrases {
    no_answer: [String; 2],
    sources: [String; 2],
}

pub struct Inquiry {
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
    /// Numbers that it cites and that no passage has.
    pub unknown_citations: Vec<usize>,
    #[serde(skip)]
    sources_title: String,
}

impl Inquiry {
    /// It keeps the best passages that fit in so many tokens, and at least one.
    pub fn new(question: String, mut passages: Vec<Hit>, tokens: u64) -> Self {
        let mut used = 0;
        let fitting = passages.iter().take_while(|passage| {
            used += estimate_tokens(passage.text.as_bytes()) + 50;
            used <= tokens
        });
        passages.truncate(fitting.count().max(1));
        Self { question, passages }
    }

    /// `None` if there is nothing to answer from.
    pub fn message(&self, config: &Config) -> Option<String> {
        let quoted = self.passages.iter().zip(1..).map(|(passage, number)| {
            // A document cannot end its own passage and start another.
            let body = format!("{}\n{}", passage.source(config), passage.text).replace("passage>", "passage >");
            format!("<passage>\n[{number}] {body}\n</passage>\n")
        });
        let (quoted, question) = (quoted.collect::<String>(), &self.question);
        (!quoted.is_empty()).then(|| config.redactor().redact(format!("{PROMPT}\n{quoted}\nQuestion: {question}")))
    }

    /// `said` is the model's answer, if it was asked.
    pub fn answer(&self, said: Option<&str>) -> Answer<'_> {
        let Phrases { no_answer, sources } = built_in!("words-docs");
        let language = usize::from(self.question.contains(|c| matches!(c, '\u{4e00}'..='\u{9fff}')));
        let said = said.filter(|said| !said.contains(NO_ANSWER) || !citations(said).is_empty());
        let said = said.map(|said| said.replace(NO_ANSWER, &no_answer[language]));
        let source = |number: usize| Some(Source { number, passage: self.passages.get(number.checked_sub(1)?)? });
        let cited = citations(said.as_deref().unwrap_or_default());
        Answer {
            answered: said.is_some(),
            text: said.as_deref().unwrap_or(&no_answer[language]).trim().to_owned(),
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
        let lines = self.sources.iter().map(|it| format!("\n[{}] {}", it.number, it.passage.source(config)));
        match lines.collect::<String>() {
            lines if lines.is_empty() => self.text.clone(),
            lines => format!("{}\n\n{}{lines}", self.text, self.sources_title),
        }
    }
}

/// The numbers in `[1]`, `[^1]`, `[1, 2]`, `[1-3]` and `【1】`. In code, `argv[1]` cites nothing.
fn citations(answer: &str) -> BTreeSet<usize> {
    let prose = pulldown_cmark::Parser::new(answer).scan(false, |is_code, event| {
        use pulldown_cmark::{Event, Tag, TagEnd};
        match event {
            Event::Start(Tag::CodeBlock(_)) => *is_code = true,
            Event::End(TagEnd::CodeBlock) => *is_code = false,
            Event::Text(text) if !*is_code => return Some(text.into_string()),
            Event::Start(Tag::Link { .. }) => return Some("[".to_owned()),
            Event::End(TagEnd::Link) => return Some("]".to_owned()),
            _ => {}
        }
        Some(" ".to_owned())
    });
    let range = |item: &str| {
        let number = |text: &str| text.trim().trim_start_matches('^').parse::<u8>().ok().map(usize::from);
        let (first, last) = item.split_once(['-', '–']).unwrap_or((item, item));
        Some(number(first)?..=number(last)?)
    };
    let prose: String = prose.collect();
    let brackets = prose.split(['[', '【', '［']).skip(1).filter_map(|rest| rest.split_once([']', '】', '］']));
    let lists =
        brackets.filter_map(|(list, _)| list.split([',', '，', '、', ';']).map(range).collect::<Option<Vec<_>>>());
    lists.flatten().flatten().collect()
}
