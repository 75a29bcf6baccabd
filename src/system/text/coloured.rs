//! Renders untrusted Markdown for the web pages, with coloured code and formulas.

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};

use super::inert::{OPTIONS, inert, render};
use super::maths::Formulas;
use super::{Token, Tokenizer, fix_all_emphasis};

/// Colouring takes about a millisecond per line, and a text is rendered again as it grows.
const MAX_COLOURED_LINES: usize = 600;

/// As [`super::safe_html`], with formulas in MathML, and each token of code in a `span` whose class is `token-` and its kind.
pub fn coloured_html(markdown: &str) -> String {
    let (markdown, mut formulas) = Formulas::take_from(markdown);
    let markdown = fix_all_emphasis(&markdown);
    let (mut events, mut tokenizer, mut lines_left) = (Vec::new(), None, MAX_COLOURED_LINES);
    for event in Parser::new_ext(&markdown, OPTIONS).map(inert) {
        match (&event, &mut tokenizer) {
            (Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(label))), _) => {
                tokenizer = label.split([' ', ',']).next().map(Tokenizer::new);
            }
            (Event::End(TagEnd::CodeBlock), _) => tokenizer = None,
            (Event::Text(code), Some(tokenizer)) if code.lines().count() <= lines_left => {
                lines_left -= code.lines().count();
                events.extend(code.split_inclusive('\n').flat_map(|line| coloured_line(tokenizer, line)));
                continue;
            }
            (Event::Text(text), None) => {
                events.extend(formulas.put_into(text));
                continue;
            }
            _ => {}
        }
        events.push(event);
    }
    render(events.into_iter())
}

fn coloured_line(tokenizer: &mut Tokenizer, line: &str) -> Vec<Event<'static>> {
    let (code, ending) = line.split_at(line.trim_end_matches('\n').len());
    let text = |text: &str| Event::Text(text.to_owned().into());
    let of_token = |(piece, token): (&str, Token)| match token {
        Token::Plain => vec![text(piece)],
        _ => vec![
            Event::Html(format!("<span class=\"token-{token}\">").into()),
            text(piece),
            Event::Html("</span>".into()),
        ],
    };
    tokenizer.line(code).into_iter().flat_map(of_token).chain([text(ending)]).collect()
}
