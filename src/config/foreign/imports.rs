//! The `@path` imports and the hidden comments in a file of instructions.

use std::ops::Range;

use pulldown_cmark::{Event, Parser, Tag};

const MAX_IMPORTS: usize = 100;

/// The paths that the text may mean to import. A line that is only `@path` is one in any file. In a file for Claude Code,
/// `anywhere` also finds them within sentences. Code has none.
pub fn imports(text: &str, anywhere: bool) -> Vec<&str> {
    if !text.contains('@') {
        return Vec::new();
    }
    let code = ranges(text, |event| matches!(event, Event::Code(_) | Event::Start(Tag::CodeBlock(_))));
    let is_code =
        |at: usize| code.get(code.partition_point(|range| range.end <= at)).is_some_and(|range| range.contains(&at));
    let mut paths = Vec::new();
    for (at, _) in text.match_indices('@').filter(|(at, _)| !is_code(*at)).take(MAX_IMPORTS) {
        let before = text[..at].rsplit('\n').next().unwrap_or_default();
        let rest_of_line = text[at + 1..].lines().next().unwrap_or_default().trim_end();
        if matches!(before.trim(), "" | "-") {
            paths.push(rest_of_line);
        }
        if anywhere && !before.ends_with(|c: char| c.is_ascii_alphanumeric()) {
            let word = rest_of_line
                .split(|c: char| c.is_whitespace() || "，。；：、）".contains(c))
                .next()
                .unwrap_or_default();
            // Chinese puts no space after a name.
            let ascii = word.split(|c: char| !c.is_ascii()).next().unwrap_or_default();
            paths.extend([word, ascii].map(|path| path.trim_end_matches(['.', ',', ';', ':', '!', '?', ')', '*'])));
        }
    }
    paths.retain(|path| !path.is_empty());
    paths.dedup();
    paths
}

/// Claude Code does not show the model a comment that stands as a block, so people keep notes for each other in them.
pub fn without_comments(text: &str) -> String {
    let mut kept = text.to_owned();
    if text.contains("<!--") {
        for block in ranges(text, |event| matches!(event, Event::Start(Tag::HtmlBlock))).into_iter().rev() {
            if let Some(end) =
                text[block.clone()].find("-->").filter(|_| text[block.clone()].trim_start().starts_with("<!--"))
            {
                kept.replace_range(block.start..block.start + end + "-->".len(), "");
            }
        }
    }
    kept
}

fn ranges(text: &str, is_wanted: fn(&Event<'_>) -> bool) -> Vec<Range<usize>> {
    Parser::new(text).into_offset_iter().filter(|(event, _)| is_wanted(event)).map(|(_, range)| range).collect()
}
