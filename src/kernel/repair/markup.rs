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

/// A continuous span of markup.
struct Span<'t> {
    calls: Vec<ToolCall>,
    is_broken: bool,
    after: &'t str,
}

/// Looks at the text from `from` on. What comes before is the earlier pieces of an answer that was continued.
/// `is_whole` is false if the output limit cut the text off.
pub fn find(text: &str, from: usize, is_whole: bool) -> Finding {
    let dialects = dialects_in(&text[from..]);
    let mut skip_until = from;
    for start in candidates(text, &dialects) {
        if start < skip_until {
            continue;
        }
        let before = &text[..start];
        let span = read(&text[start..], &dialects, is_whole);
        if !is_mention(before, &text[start..], &span) {
            return classify(before, span);
        }
        skip_until = if span.is_broken { start } else { text.len() - span.after.len() };
    }
    if ends_with_call_in_open_fence(text, from, &dialects) { Finding::Unclear } else { Finding::Prose }
}

/// Whether a sentence only names the tags with which `markup` starts.
fn is_mention(before: &str, markup: &str, span: &Span<'_>) -> bool {
    if !is_inside_sentence(before) {
        return span.calls.is_empty() && !span.is_broken && !markup.trim_end().ends_with('>');
    }
    let has_arguments = || markup.contains('{') || markup.matches('<').count() > 2;
    let is_attempt = span.is_broken && has_arguments() && TABLE.prose.announces_action.is_match(before);
    !is_attempt && (span.calls.is_empty() || !span.after.is_empty())
}

/// Decides from the surrounding prose whether the markup is a call, an example, or unclear.
fn classify(before: &str, span: Span<'_>) -> Finding {
    let words = &TABLE.prose;
    let ends_text = span.after.is_empty();
    // Later markup is left out, because its tags hold the same words that prose about markup does.
    let prose = format!("{before}\n{}", span.after.split('<').next().unwrap_or_default());

    let names_markup = words.names_markup.is_match(&prose);
    let is_example = words.introduces_example.is_match(before);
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
    if ends_text && !span.is_broken && !is_doubtful {
        Finding::Calls { start: before.len(), calls: span.calls }
    } else {
        Finding::Unclear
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
    let Some((_, range)) = last else { return false };
    let Some((_, code)) = text[range].split_once('\n') else { return false };

    let span = read(code.trim_start(), dialects, true);
    !span.calls.is_empty() && !span.is_broken && span.after.is_empty()
}

/// Where the calls that end a model's reasoning start. Nobody is shown the reasoning, so it holds no examples.
pub fn find_in_reasoning(text: &str) -> Option<(usize, Vec<ToolCall>)> {
    let dialects = dialects_in(text);
    for start in candidates(text, &dialects) {
        let Span { calls, is_broken, after } = read(&text[start..], &dialects, true);
        // The search stops here, or a valid call that follows the broken one would run alone.
        if is_broken {
            return None;
        }
        if after.is_empty() {
            return Some((start, calls));
        }
    }
    None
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
    let mut starts = Vec::new();
    let patterns = dialects.iter().flat_map(|dialect| [&dialect.wrapper, &dialect.call]);
    let remnant = if dialects.is_empty() { None } else { Some(&TABLE.remnant) };
    for pattern in patterns.chain(remnant) {
        let found = pattern.find_all(text).map(|found| found.get_match().start());
        starts.extend(found.filter(|at| !is_quoted(at)).take(MAX_CANDIDATES));
    }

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
            // In Markdown a line with no `>` can continue a quotation, but a model does not mean it that way.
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

fn read<'t>(mut rest: &'t str, dialects: &[&Dialect], is_whole: bool) -> Span<'t> {
    let mut calls = Vec::new();
    loop {
        let wrapper = |dialect: &&Dialect| dialect.wrapper.strip(rest);
        if let Some((more, after)) = dialects.iter().find_map(|dialect| dialect.read(rest, is_whole)) {
            calls.extend(more);
            rest = after.trim_start();
        } else if dialects.iter().any(|dialect| dialect.call.strip(rest).is_some()) {
            return Span { calls, is_broken: true, after: "" };
        } else if let Some(after) = dialects.iter().find_map(wrapper).or_else(|| TABLE.end_of_turn.strip(rest)) {
            rest = after.trim_start();
        } else if rest.starts_with('<') || (rest.is_empty() && calls.is_empty()) {
            return Span { calls, is_broken: true, after: "" };
        } else {
            return Span { calls, is_broken: false, after: rest };
        }
    }
}
