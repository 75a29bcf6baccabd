//! Cuts a document into passages along its structure: pages and headings first, then paragraphs and rows,
//! then sentences.

use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag};

use super::tokens;
use crate::agent::readers::Section;
use crate::system::text::headline;

/// A longer passage blurs its vector, whatever the model would accept.
const MOST_TOKENS: usize = 400;

#[derive(Clone, Debug, PartialEq)]
pub struct Chunk {
    pub place: Option<String>,
    /// The headings above it, from the outermost.
    pub heading: String,
    pub text: String,
}

/// The size of a chunk with its heading. The margin is for the model's own marks, and for our estimate.
pub fn limit(embedding_max_tokens: u32) -> usize {
    MOST_TOKENS.min(embedding_max_tokens as usize * 7 / 8)
}

pub fn split(sections: &[Section], limit: usize) -> Vec<Chunk> {
    let mut cutter = Cutter { limit, ..Cutter::default() };
    for Section { place, markdown } in sections {
        // A chapter runs on over pages, but a slide or a sheet starts afresh.
        if !place.as_ref().is_some_and(|place| place.starts_with("page")) {
            cutter.headings.clear();
        }
        cutter.place.clone_from(place);
        cutter.renew_path();
        for (kind, text) in blocks(markdown) {
            cutter.take(kind, text);
        }
        cutter.close();
    }
    cutter.chunks
}

enum Kind {
    Heading(HeadingLevel, String),
    Prose,
    Table,
    /// Code, a list or the like, whose line ends mean something.
    Lines,
}

/// Each block runs to the start of the next, so no text falls between two.
fn blocks(markdown: &str) -> Vec<(Kind, &str)> {
    let options = Options::ENABLE_TABLES | Options::ENABLE_YAML_STYLE_METADATA_BLOCKS;
    let (mut starts, mut depth) = (vec![(Kind::Lines, 0)], 0usize);
    for (event, range) in Parser::new_ext(markdown, options).into_offset_iter() {
        match (event, starts.last_mut()) {
            (Event::Start(tag), last) => {
                if depth == 0 {
                    let kind = match tag {
                        Tag::Heading { level, .. } => Kind::Heading(level, String::new()),
                        Tag::Paragraph => Kind::Prose,
                        Tag::Table(_) => Kind::Table,
                        _ => Kind::Lines,
                    };
                    let indented = markdown[..range.start].trim_end_matches([' ', '\t']).len();
                    let start = indented.max(last.map_or(0, |(_, start)| *start));
                    starts.push((kind, start));
                }
                depth += 1;
            }
            (Event::End(_), _) => depth = depth.saturating_sub(1),
            (Event::Text(text) | Event::Code(text), Some((Kind::Heading(_, title), _))) => title.push_str(&text),
            (Event::SoftBreak, Some((Kind::Heading(_, title), _))) => title.push(' '),
            _ => {}
        }
    }
    let ends: Vec<usize> = starts.iter().skip(1).map(|(_, start)| *start).chain([markdown.len()]).collect();
    let blocks = starts.into_iter().zip(ends).map(|((kind, start), end)| (kind, markdown[start..end].trim_end()));
    blocks.filter(|(_, text)| !text.is_empty()).collect()
}

#[derive(Default)]
struct Cutter {
    limit: usize,
    chunks: Vec<Chunk>,
    place: Option<String>,
    headings: Vec<(HeadingLevel, String)>,
    path: String,
    /// The open chunk, its tokens, and whether it has more than headings.
    text: String,
    used: usize,
    has_body: bool,
}

impl Cutter {
    fn take(&mut self, kind: Kind, text: &str) {
        match kind {
            Kind::Heading(level, title) => {
                let is_deeper = self.headings.last().is_none_or(|(above, _)| *above < level);
                if self.has_body || !is_deeper || self.used > self.limit / 4 {
                    self.close();
                }
                self.headings.retain(|(above, _)| *above < level);
                self.headings.push((level, headline(&title, 80)));
                self.renew_path();
                self.pour(text, &IN_PROSE);
                self.has_body = false;
            }
            Kind::Prose => self.pour(text, &IN_PROSE),
            Kind::Lines => self.pour(text, &IN_LINES),
            Kind::Table => self.table(text),
        }
    }

    /// The innermost headings that fit in a quarter of a chunk.
    fn renew_path(&mut self) {
        let titles: Vec<&str> = self.headings.iter().map(|(_, title)| &**title).filter(|it| !it.is_empty()).collect();
        let mut paths = (0..titles.len()).map(|outermost| titles[outermost..].join(" > "));
        let fitting = paths.find(|path| tokens::count(path) <= self.limit / 4);
        self.path = fitting.unwrap_or_else(|| tokens::head(titles.last().unwrap_or(&""), self.limit / 4).to_owned());
    }

    fn capacity(&self) -> usize {
        self.limit - tokens::count(&self.path)
    }

    fn room(&self) -> usize {
        self.capacity().saturating_sub(self.used + 1)
    }

    fn push(&mut self, joint: &str, text: &str) {
        self.text.extend([if self.text.is_empty() { "" } else { joint }, text]);
        self.used += tokens::count(text) + 1;
        self.has_body = true;
    }

    fn close(&mut self) {
        let text = std::mem::take(&mut self.text);
        if text.contains(char::is_alphanumeric) {
            self.chunks.push(Chunk { place: self.place.clone(), heading: self.path.clone(), text });
        }
        (self.used, self.has_body) = (0, false);
    }

    /// A block that does not fit starts a new chunk, unless that would leave a scrap behind.
    fn make_room(&mut self, text: &str) {
        let (room, capacity) = (self.room(), self.capacity());
        let fits = room >= 4 && tokens::head(text, room).len() == text.len();
        if !fits && room < if self.has_body { capacity * 2 / 3 } else { capacity / 4 } {
            self.close();
        }
    }

    fn pour(&mut self, mut text: &str, seams: &[Seam]) {
        while !text.is_empty() {
            self.make_room(text);
            let (piece, rest) = cut(text, self.room(), seams);
            self.push("\n\n", piece);
            if !rest.is_empty() {
                self.close();
            }
            text = rest;
        }
    }

    /// Every part starts with the header, without which its cells mean nothing.
    fn table(&mut self, table: &str) {
        let mut lines = table.lines();
        let (names, rule) = (lines.next().unwrap_or_default(), lines.next().unwrap_or_default());
        let is_wide = |header: &str| tokens::count(header) > self.capacity() / 2;
        // Each dash of the rule is a token, so it is made short, or left out.
        let ruled = format!("{names}\n{}|", "|-".repeat(rule.split('|').filter(|cell| cell.contains('-')).count()));
        let header = if is_wide(&ruled) { names.to_owned() } else { ruled };
        if is_wide(&header) {
            return self.pour(table, &IN_LINES);
        }
        self.make_room(table);
        if self.room() < tokens::count(&header) + self.capacity() / 4 {
            self.close();
        }
        self.push("\n\n", &header);
        let mut has_rows = false;
        for mut row in lines {
            while !row.is_empty() {
                if has_rows && (self.room() < 4 || tokens::head(row, self.room()).len() < row.len()) {
                    self.close();
                    self.push("", &header);
                }
                let (piece, rest) = cut(row, self.room(), &IN_PROSE);
                self.push("\n", piece);
                (row, has_rows) = (rest, true);
            }
        }
    }
}

/// Whether text may be cut between these two characters.
type Seam = fn(char, char) -> bool;

const SENTENCE: Seam = |end, next| "。！？；".contains(end) || (".!?".contains(end) && next.is_whitespace());
const LINE: Seam = |_, next| next == '\n';
const WORD: Seam = |end, next| next.is_whitespace() || "，、".contains(end);
/// From the best place to cut to the worst.
const IN_PROSE: [Seam; 3] = [SENTENCE, LINE, WORD];
const IN_LINES: [Seam; 3] = [LINE, SENTENCE, WORD];

/// What fits, ended at the best seam of its second half, and the rest.
fn cut<'a>(text: &'a str, room: usize, seams: &[Seam]) -> (&'a str, &'a str) {
    let head = tokens::head(text, room);
    if head.len() == text.len() {
        return (text, "");
    }
    let last = |is_seam: &Seam| {
        let ends = head.char_indices().rev().map(|(at, c)| (at + c.len_utf8(), c));
        let mut ends = ends.take_while(|(end, _)| *end > head.len() / 2);
        ends.find(|&(end, c)| text[end..].chars().next().is_some_and(|next| is_seam(c, next))).map(|(end, _)| end)
    };
    let (piece, rest) = text.split_at(seams.iter().find_map(last).unwrap_or(head.len()));
    (piece.trim_end(), if rest.starts_with('\n') { rest.trim_start_matches('\n') } else { rest.trim_start() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_markdown_fits_and_loses_no_word() {
        let pieces =
            ["\n", "\n\n", "# ", "### ", "| a ", "|\n|-|\n", "```\n", "- ", "    ", "。", ". ", "中文", "한", "==="];
        let mut random = fastrand::Rng::with_seed(11);
        for _ in 0..300 {
            let mut piece = |n: usize| match random.usize(..pieces.len() + 6) {
                at if at < pieces.len() => pieces[at].repeat(if random.u8(..30) == 0 { 40 } else { 1 }),
                _ => format!(" w{n}w "),
            };
            let markdown: String = (0..300).map(&mut piece).collect();
            let limit = limit(random.u32(64..600));
            let chunks = split(&[Section { place: None, markdown: markdown.clone() }], limit);
            for Chunk { heading, text, .. } in &chunks {
                assert!(tokens::count(heading) + tokens::count(text) <= limit, "{limit}: {heading}\n{text}");
            }
            let kept: String = chunks.iter().map(|chunk| &*chunk.text).collect();
            let mut words = markdown.split(' ').filter(|word| word.starts_with('w'));
            assert_eq!(words.find(|word| !kept.contains(word)), None, "{markdown}");
        }
    }
}
