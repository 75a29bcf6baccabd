//! A line of Markdown, prepared so that a parser finds the emphasis that its writer meant.

use pulldown_cmark::{Event, Parser, Tag};

/// Neither a space nor punctuation, and takes no room. Take it out of what the parser gives.
pub const JOINER: char = '\u{2060}';

/// Bends CommonMark in two ways. It lets `**` touch punctuation only when a space is on its other
/// side, which Chinese never writes; a joiner between the two lifts that rule. And it eats the marks
/// in `__init__.py`, `src/*.rs`, `2*3*4` and `C:\\.ssh`, so those are escaped.
pub fn loosen(text: &str) -> String {
    let chars: Vec<char> = text.chars().collect();
    let is_punctuation = |c: char| !c.is_alphanumeric() && !c.is_whitespace() && c != '*';
    let (mut loosened, mut in_code, mut position) = (String::with_capacity(text.len()), false, 0);
    for run in chars.chunk_by(|a, b| a == b && matches!(a, '*' | '`')) {
        let before = if position == 0 { ' ' } else { chars[position - 1] };
        position += run.len();
        let after = chars.get(position).copied().unwrap_or(' ');
        in_code ^= run[0] == '`';
        let is_literal = match run[0] {
            '_' => before == '_' || after == '_',
            '*' => {
                before == '/'
                    || after == '/'
                    || (run.len() == 1 && before.is_ascii_alphanumeric() && after.is_ascii_alphanumeric())
            }
            '\\' => before != '\\' && !"\\*_`[]|#<>~".contains(after),
            _ => false,
        };
        let is_beside_chinese = !in_code && run[0] == '*' && !(before.is_ascii() && after.is_ascii());
        loosened.extend((is_beside_chinese && is_punctuation(before)).then_some(JOINER));
        run.iter().for_each(|&c| loosened.extend((is_literal && !in_code).then_some('\\').into_iter().chain([c])));
        loosened.extend((is_beside_chinese && is_punctuation(after)).then_some(JOINER));
    }
    loosened
}

/// Each line of prose loosened. In code, an escape would show.
pub fn loosen_all(markdown: &str) -> String {
    let blocks = Parser::new(markdown).into_offset_iter();
    let verbatim =
        blocks.filter(|(event, _)| matches!(event, Event::Start(Tag::CodeBlock(_) | Tag::HtmlBlock) | Event::Rule));
    let (mut verbatim, mut end) = (verbatim.map(|(_, range)| range).peekable(), 0);
    let lines = markdown.split_inclusive('\n').map(|line| {
        while verbatim.next_if(|block| block.end <= end).is_some() {}
        end += line.len();
        if verbatim.peek().is_some_and(|block| block.start < end) { line.to_owned() } else { loosen(line) }
    });
    lines.collect()
}
