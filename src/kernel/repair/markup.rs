//! Finds tool calls that a model wrote as text, and tells them from an answer that only shows such markup.

use std::ops::Range;
use std::sync::LazyLock;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};
use serde::Deserialize;

use super::dialect::Dialect;
use crate::kernel::ToolCall;
use crate::system::text::{Pattern, built_in};

/// An answer with more places that look like markup is a text about it.
const MAX_CANDIDATES: usize = 200;

static TABLE: LazyLock<Table> = LazyLock::new(|| built_in!("call-markup"));

#[derive(Default, Deserialize)]
struct Table {
    dialects: Vec<Dialect>,
    end_of_turn: Pattern,
    remnant: Pattern,
    prose: Prose,
}

#[derive(Default, Deserialize)]
struct Prose {
    names_markup: Pattern,
    hints_at_markup: Pattern,
    introduces_example: Pattern,
    casts_doubt: Pattern,
    announces_action: Pattern,
}

#[derive(Debug, PartialEq)]
pub enum Finding {
    /// There is no markup, or the answer only shows it.
    Prose,
    /// The markup starts at this offset, and ends the text.
    Calls { start: usize, calls: Vec<ToolCall> },
    /// The markup is broken, or may be meant either way. Only the model can say.
    Unclear,
}

/// An unbroken stretch of markup.
struct Stretch<'t> {
    calls: Vec<ToolCall>,
    is_broken: bool,
    after: &'t str,
}

/// Looks at the text from `from` on. What comes before is the earlier pieces of an answer that was continued.
/// `is_whole` is whether the text's end is the model's own, and not the output limit's.
pub fn find(text: &str, from: usize, is_whole: bool) -> Finding {
    let dialects = dialects_in(&text[from..]);
    let mut passed = from;
    for start in candidates(text, &dialects) {
        if start < passed {
            continue;
        }
        let (before, stretch) = (&text[..start], read(&text[start..], &dialects, is_whole));
        if !is_mention(before, &text[start..], &stretch) {
            return judge(before, stretch);
        }
        passed = if stretch.is_broken { start } else { text.len() - stretch.after.len() };
    }
    if ends_with_call_in_open_fence(text, from, &dialects) { Finding::Unclear } else { Finding::Prose }
}

/// Whether a sentence only names the tags with which `markup` starts.
fn is_mention(before: &str, markup: &str, stretch: &Stretch<'_>) -> bool {
    if !is_inside_sentence(before) {
        return stretch.calls.is_empty() && !stretch.is_broken && !markup.trim_end().ends_with('>');
    }
    let has_arguments = || markup.contains('{') || markup.matches('<').count() > 2;
    let is_attempt = stretch.is_broken && has_arguments() && TABLE.prose.announces_action.is_match(before);
    !is_attempt && (stretch.calls.is_empty() || !stretch.after.is_empty())
}

/// What the prose around a stretch of markup makes of it.
fn judge(before: &str, stretch: Stretch<'_>) -> Finding {
    let (words, ends_text) = (&TABLE.prose, stretch.after.is_empty());
    // Markup that follows is not prose, although its tags hold the same words.
    let prose = format!("{before}\n{}", stretch.after.split('<').next().unwrap_or_default());
    let (names_markup, is_example) = (words.names_markup.is_match(&prose), words.introduces_example.is_match(before));
    let is_shown = if ends_text { names_markup && is_example } else { names_markup || is_example };
    let announces_action = words.announces_action.is_match(&prose);
    if is_shown && !announces_action {
        return Finding::Prose;
    }
    let is_doubtful = names_markup
        || is_example
        || words.hints_at_markup.is_match(&prose)
        || words.casts_doubt.is_match(last_sentence(before))
        || (before.trim_end().ends_with([':', '：']) && !announces_action)
        || is_inside_sentence(before);
    match ends_text && !stretch.is_broken && !is_doubtful {
        true => Finding::Calls { start: before.len(), calls: stretch.calls },
        false => Finding::Unclear,
    }
}

fn last_sentence(text: &str) -> &str {
    let text = text.trim_end().trim_end_matches(['.', '!', '。', '！']);
    let line = text.rsplit(['\n', '。', '！', '？']).next().unwrap_or_default();
    line.rsplit(". ").next().unwrap_or_default()
}

/// A small model opens a code block, writes its call and stops. One that shows an example closes the block.
fn ends_with_call_in_open_fence(text: &str, from: usize, dialects: &[&Dialect]) -> bool {
    if dialects.is_empty() {
        return false;
    }
    let plain = text.replace('<', "x");
    let mut fences = Parser::new(&plain)
        .into_offset_iter()
        .filter(|(event, _)| matches!(event, Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_)))));
    let last = fences.find(|(_, range)| range.start >= from && text[range.end..].trim().is_empty());
    last.and_then(|(_, range)| text[range].split_once('\n')).is_some_and(|(_, code)| {
        let stretch = read(code.trim_start(), dialects, true);
        !stretch.calls.is_empty() && !stretch.is_broken && stretch.after.is_empty()
    })
}

/// Where the calls that end a model's reasoning start. Nobody is shown the reasoning, so it holds no examples.
pub fn find_in_reasoning(text: &str) -> Option<(usize, Vec<ToolCall>)> {
    let dialects = dialects_in(text);
    candidates(text, &dialects).into_iter().find_map(|start| {
        let Stretch { calls, is_broken, after } = read(&text[start..], &dialects, true);
        // A whole call may follow a broken one, and would then run alone.
        (is_broken || after.is_empty()).then(|| (!is_broken).then_some((start, calls)))
    })?
}

fn dialects_in(text: &str) -> Vec<&'static Dialect> {
    if !text.contains('<') {
        return Vec::new();
    }
    TABLE.dialects.iter().filter(|dialect| dialect.marks.iter().any(|mark| text.contains(mark))).collect()
}

/// Where markup starts outside code and quotations, in order.
fn candidates(text: &str, dialects: &[&Dialect]) -> Vec<usize> {
    let quoted = std::cell::LazyCell::new(|| quoted_ranges(text));
    let is_quoted = |at: &usize| {
        let next = quoted.partition_point(|range| range.end <= *at);
        quoted.get(next).is_some_and(|range| range.contains(at))
    };
    let patterns = dialects.iter().flat_map(|dialect| [&dialect.wrapper, &dialect.call]);
    let starts = patterns.chain(dialects.first().map(|_| &TABLE.remnant)).flat_map(|pattern| {
        let starts = pattern.find_all(text).map(|found| found.get_match().start());
        starts.filter(|at| !is_quoted(at)).take(MAX_CANDIDATES)
    });
    let mut starts: Vec<usize> = starts.collect();
    starts.sort_unstable();
    starts.dedup();
    starts.truncate(MAX_CANDIDATES);
    starts
}

/// Code spans, code blocks and block quotes, in order and not overlapping.
fn quoted_ranges(text: &str) -> Vec<Range<usize>> {
    // Markdown would take the markup for HTML, inside which it sees no code.
    let plain = text.replace('<', "x");
    let mut ranges: Vec<Range<usize>> = Vec::new();
    for (event, mut range) in Parser::new(&plain).into_offset_iter() {
        match event {
            // A line with no `>` may go on a quotation in Markdown, but a model does not mean it so.
            Event::Start(Tag::BlockQuote(_)) => {
                let lines = text[range.clone()].split_inclusive('\n');
                let marked = lines.take_while(|line| line.trim_start().starts_with('>'));
                range.end = range.start + marked.map(str::len).sum::<usize>();
            }
            Event::Code(_) | Event::Start(Tag::CodeBlock(_)) => {}
            _ => continue,
        }
        if ranges.last().is_none_or(|last| last.end <= range.start) {
            ranges.push(range);
        }
    }
    ranges
}

/// A call starts a line, follows a full sentence, or follows the last word with no space between.
fn is_inside_sentence(before: &str) -> bool {
    let line = before.rsplit('\n').next().unwrap_or_default();
    let words = line.trim_end();
    let follows_word =
        words.len() < line.len() && !words.is_empty() && !words.ends_with(|c| ".!?:…。！？：".contains(c));
    follows_word || line.ends_with(|c| "\"'`“‘「(（".contains(c))
}

fn read<'t>(mut rest: &'t str, dialects: &[&Dialect], is_whole: bool) -> Stretch<'t> {
    let mut calls = Vec::new();
    loop {
        let wrapper = |dialect: &&Dialect| dialect.wrapper.strip(rest);
        if let Some((more, after)) = dialects.iter().find_map(|dialect| dialect.read(rest, is_whole)) {
            calls.extend(more);
            rest = after.trim_start();
        } else if dialects.iter().any(|dialect| dialect.call.strip(rest).is_some()) {
            return Stretch { calls, is_broken: true, after: "" };
        } else if let Some(after) = dialects.iter().find_map(wrapper).or_else(|| TABLE.end_of_turn.strip(rest)) {
            rest = after.trim_start();
        } else if rest.starts_with('<') || (rest.is_empty() && calls.is_empty()) {
            return Stretch { calls, is_broken: true, after: "" };
        } else {
            return Stretch { calls, is_broken: false, after: rest };
        }
    }
}
