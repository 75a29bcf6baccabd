//! One line of Markdown: its block marks, and the styles within it.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use ratatui::style::{Modifier, Style};
use ratatui::text::Span;

use crate::hosts::tui::theme::{ACCENT, BOLD, DIM, PLAIN, Row, row, span};
use crate::hosts::tui::wrap::wrap;
use crate::system::text::{JOINER, fix_emphasis};

/// Renders and wraps a heading, list item, quote, rule or plain line.
pub fn block(line: &str, width: usize) -> Vec<Row> {
    let mut rest = line.trim_start();
    let mut indent = " ".repeat(line[..line.len() - rest.len()].replace('\t', "    ").len().min(width / 2));
    if rest.len() >= 3 && ['-', '*', '_'].iter().any(|&mark| rest.trim_matches([mark, ' ']).is_empty()) {
        return vec![row("─".repeat(width.min(24)), DIM)];
    }
    while let Some(quoted) = rest.strip_prefix('>').filter(|_| indent.len() < width) {
        indent.push_str("│ ");
        rest = quoted.trim_start();
    }
    let (word, after) = rest.split_once(' ').unwrap_or(("", rest));
    let (mark, style, text) = match word {
        "#" | "##" => (String::new(), BOLD.add_modifier(Modifier::UNDERLINED), after),
        "###" | "####" | "#####" | "######" => (String::new(), BOLD, after),
        "-" | "*" | "+" => ("- ".to_owned(), PLAIN, after),
        _ if is_item_number(word) => (format!("{word} "), PLAIN, after),
        _ => (String::new(), PLAIN, rest),
    };
    let hanging_indent = span(format!("{indent}{}", " ".repeat(mark.len())), DIM);
    wrap(&spans(text.trim_start(), style), width, &span(format!("{indent}{mark}"), DIM), &hanging_indent)
}

/// Returns the prefix that aligns a following line with this line's text, after its list mark, quote mark or indent.
pub fn continuation(line: &str) -> String {
    let content = line.trim_start_matches([' ', '>']);
    let word = content.split_once(' ').map_or("", |(word, _)| word);
    let mark = if matches!(word, "-" | "*" | "+") || is_item_number(word) { word.len() + 1 } else { 0 };
    format!("{}{}", &line[..line.len() - content.len()], " ".repeat(mark))
}

fn is_item_number(word: &str) -> bool {
    word.strip_suffix(['.', ')']).is_some_and(|digits| digits.parse::<u16>().is_ok())
}

/// Styles emphasis, code and links. Anything else stays as it was written.
pub fn spans(text: &str, base: Style) -> Vec<Span<'static>> {
    // The leading joiner keeps the parser from reading a block into what is only a fragment.
    let source = format!("{JOINER} {}", fix_emphasis(text));
    let mut spans = Vec::new();
    let mut styles = vec![base];
    let mut links = Vec::new();
    for event in Parser::new_ext(&source, Options::ENABLE_STRIKETHROUGH) {
        let style = styles.last().copied().unwrap_or(base);
        let mut push_text = |text: &str, style| {
            spans.push(span(text.strip_prefix("\u{2060} ").unwrap_or(text).replace(JOINER, ""), style))
        };
        match event {
            Event::Start(tag) => styles.push(match tag {
                Tag::Strong => style.patch(BOLD),
                Tag::Emphasis => style.add_modifier(Modifier::ITALIC),
                Tag::Strikethrough => style.add_modifier(Modifier::CROSSED_OUT),
                Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                    links.push((dest_url, spans.len()));
                    style.add_modifier(Modifier::UNDERLINED)
                }
                _ => style,
            }),
            Event::End(end) => {
                styles.pop();
                if matches!(end, TagEnd::Link | TagEnd::Image)
                    && let Some((url, start)) = links.pop()
                    && spans[start..].iter().map(|span| &*span.content).collect::<String>() != *url
                {
                    spans.push(span(format!(" ({url})"), DIM));
                }
            }
            Event::Code(code) => push_text(&code, style.remove_modifier(Modifier::BOLD).patch(ACCENT)),
            Event::InlineHtml(tag) if tag.starts_with("<br") => push_text(" ", style),
            Event::Text(text) | Event::InlineHtml(text) => push_text(&text, style),
            _ => {}
        }
    }
    spans
}
