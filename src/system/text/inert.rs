//! Renders untrusted Markdown as HTML that is safe for a browser.

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd, html};

use super::{JOINER, Token, Tokenizer, fix_all_emphasis};

/// Colouring takes about a millisecond per line, and a text is rendered again as it grows.
const MAX_COLOURED_LINES: usize = 600;

/// Markdown as HTML in which markup stays text, no image loads, and links lead only to the web.
pub fn safe_html(markdown: &str) -> String {
    render(inert_events(&fix_all_emphasis(markdown)))
}

/// As [`safe_html`], with each token of code in a `span` whose class is `token-` and its kind.
pub fn coloured_html(markdown: &str) -> String {
    let markdown = fix_all_emphasis(markdown);
    let (mut events, mut tokenizer, mut lines_left) = (Vec::new(), None, MAX_COLOURED_LINES);
    for event in inert_events(&markdown) {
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

fn inert_events(markdown: &str) -> impl Iterator<Item = Event<'_>> {
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    Parser::new_ext(markdown, options).map(|event| match event {
        Event::Html(text) | Event::InlineHtml(text) => Event::Text(text),
        Event::Start(Tag::Link { link_type, dest_url, title, id } | Tag::Image { link_type, dest_url, title, id }) => {
            let is_web = dest_url.starts_with("https://") || dest_url.starts_with("http://");
            Event::Start(Tag::Link { link_type, dest_url: if is_web { dest_url } else { "#".into() }, title, id })
        }
        Event::Start(Tag::HtmlBlock) => Event::Start(Tag::Paragraph),
        Event::End(TagEnd::HtmlBlock) => Event::End(TagEnd::Paragraph),
        Event::End(TagEnd::Image) => Event::End(TagEnd::Link),
        other => other,
    })
}

fn render<'a>(events: impl Iterator<Item = Event<'a>>) -> String {
    let mut page = String::new();
    html::push_html(&mut page, events);
    page.replace(JOINER, "")
}
