//! Parses the Markdown of a document, and guards against the ways in which Markdown changes a figure.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use crate::system::text::headline;

const MAX_DEPTH: usize = 64;

pub fn events(markdown: &str) -> Result<Vec<Event<'_>>, String> {
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS | Options::ENABLE_FOOTNOTES;
    let (mut events, mut cells_end, mut depth) = (Vec::new(), 0, 0_usize);
    for (event, range) in Parser::new_ext(markdown, options).into_offset_iter() {
        let source = &markdown[range.clone()];
        let (before, after) = (&markdown[..range.start], &markdown[range.end..]);
        let is_inside_word = before.ends_with(|c: char| c.is_ascii_alphanumeric());
        let is_between_factors = before.ends_with(|c: char| c.is_alphanumeric() || "%)）".contains(c))
            && after.starts_with(|c: char| c.is_alphanumeric() || "(（".contains(c));
        let is_power =
            (is_inside_word || before.ends_with(')')) && after.starts_with(|c: char| c.is_ascii_alphanumeric());
        let footnote = match events.last() {
            Some(Event::Start(Tag::FootnoteDefinition(label))) => Some(Event::Text(format!("[{label}] ").into())),
            _ => None,
        };
        let is_range = source.starts_with('~') && !source.starts_with("~~");
        depth = (depth + usize::from(matches!(event, Event::Start(_)))) - usize::from(matches!(event, Event::End(_)));
        events.push(match event {
            _ if depth > MAX_DEPTH => {
                return Err(format!("it nests deeper than {MAX_DEPTH} levels. Flatten its lists"));
            }
            // The signs in 2*3*4, in 2**3**2 and in 3~5 or 6~8 are no formatting.
            Event::Start(Tag::Emphasis) | Event::End(TagEnd::Emphasis) if is_inside_word || is_between_factors => {
                Event::Text(source[..1].into())
            }
            Event::Start(Tag::Strong) | Event::End(TagEnd::Strong) if is_power => Event::Text(source[..2].into()),
            Event::FootnoteReference(label) => Event::Text(format!("[{label}]").into()),
            Event::Start(Tag::Strikethrough) | Event::End(TagEnd::Strikethrough) if is_range => Event::Text("~".into()),
            Event::End(TagEnd::TableCell) => {
                cells_end = range.end;
                event
            }
            Event::End(TagEnd::TableRow) if markdown.get(cells_end..range.end).is_some_and(has_text) => {
                let row = headline(source, 80);
                return Err(format!(
                    "the row {row} has more cells than its header. Add a column, or write a bar as \\|"
                ));
            }
            _ => event,
        });
        events.extend(footnote);
    }
    Ok(events)
}

fn has_text(rest: &str) -> bool {
    rest.contains(|c: char| c != '|' && !c.is_whitespace())
}
