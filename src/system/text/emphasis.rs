//! A line of Markdown, prepared so that a parser finds the emphasis that its writer meant.

use pulldown_cmark::{Event, Parser, Tag};

/// The word joiner is neither a space nor punctuation, and has no width. Remove it from the parser's output.
pub const JOINER: char = '\u{2060}';

/// Works around two rules of CommonMark. It lets `**` touch punctuation only when a space is on its other side, which
/// Chinese never writes, so a joiner is put between the two. And it takes the marks in `__init__.py`, `src/*.rs`,
/// `2*3*4` and `C:\\.ssh` for markup, so those are escaped.
pub fn fix_emphasis(text: &str) -> String {
    let chars: Vec<char> = text.chars().collect();
    let is_punctuation = |c: char| !c.is_alphanumeric() && !c.is_whitespace() && c != '*';
    let mut loosened = String::with_capacity(text.len());
    let mut in_code = false;
    let mut position = 0;
    for run in chars.chunk_by(|a, b| a == b && matches!(a, '*' | '`')) {
        let before = if position == 0 { ' ' } else { chars[position - 1] };
        position += run.len();
        let after = chars.get(position).copied().unwrap_or(' ');
        in_code ^= run[0] == '`';

        let needs_escape = !in_code && is_literal(run, before, after);
        let is_beside_chinese = !in_code && run[0] == '*' && !(before.is_ascii() && after.is_ascii());
        if is_beside_chinese && is_punctuation(before) {
            loosened.push(JOINER);
        }
        for &c in run {
            if needs_escape {
                loosened.push('\\');
            }
            loosened.push(c);
        }
        if is_beside_chinese && is_punctuation(after) {
            loosened.push(JOINER);
        }
    }
    loosened
}

/// Whether a run of marks between these two characters was meant as text, and not as markup.
fn is_literal(run: &[char], before: char, after: char) -> bool {
    match run[0] {
        '_' => before == '_' || after == '_',
        '*' => {
            before == '/'
                || after == '/'
                || (run.len() == 1 && before.is_ascii_alphanumeric() && after.is_ascii_alphanumeric())
        }
        '\\' => before != '\\' && !"\\*_`[]|#<>~".contains(after),
        _ => false,
    }
}

/// Applies [`fix_emphasis`] to each line of prose. Code blocks are skipped, because an escape would show there.
pub fn fix_all_emphasis(markdown: &str) -> String {
    let blocks = Parser::new(markdown).into_offset_iter();
    let verbatim =
        blocks.filter(|(event, _)| matches!(event, Event::Start(Tag::CodeBlock(_) | Tag::HtmlBlock) | Event::Rule));
    let mut verbatim = verbatim.map(|(_, range)| range).peekable();

    let mut loosened = String::with_capacity(markdown.len());
    let mut start = 0;
    for line in markdown.split_inclusive('\n') {
        // Skip the blocks that ended before this line.
        while verbatim.next_if(|block| block.end <= start).is_some() {}
        let end = start + line.len();
        if verbatim.peek().is_some_and(|block| block.start < end) {
            loosened.push_str(line);
        } else {
            loosened.push_str(&fix_emphasis(line));
        }
        start = end;
    }
    loosened
}
