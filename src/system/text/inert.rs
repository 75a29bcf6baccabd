//! Renders untrusted Markdown as HTML that is safe for a browser.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd, html};

use super::{JOINER, fix_all_emphasis};

pub(super) const OPTIONS: Options =
    Options::ENABLE_TABLES.union(Options::ENABLE_STRIKETHROUGH).union(Options::ENABLE_TASKLISTS);

/// Markdown as HTML in which markup stays text, no image loads, and links lead only to the web.
pub fn safe_html(markdown: &str) -> String {
    render(Parser::new_ext(&fix_all_emphasis(markdown), OPTIONS).map(inert))
}

pub(super) fn inert(event: Event<'_>) -> Event<'_> {
    match event {
        Event::Html(text) | Event::InlineHtml(text) => Event::Text(text),
        Event::Start(Tag::Link { link_type, dest_url, title, id } | Tag::Image { link_type, dest_url, title, id }) => {
            let is_web = dest_url.starts_with("https://") || dest_url.starts_with("http://");
            Event::Start(Tag::Link { link_type, dest_url: if is_web { dest_url } else { "#".into() }, title, id })
        }
        Event::Start(Tag::HtmlBlock) => Event::Start(Tag::Paragraph),
        Event::End(TagEnd::HtmlBlock) => Event::End(TagEnd::Paragraph),
        Event::End(TagEnd::Image) => Event::End(TagEnd::Link),
        other => other,
    }
}

pub(super) fn render<'a>(events: impl Iterator<Item = Event<'a>>) -> String {
    let mut page = String::new();
    html::push_html(&mut page, events);
    page.replace(JOINER, "")
}
