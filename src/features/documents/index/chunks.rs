//! Cuts a document into passages along its structure: pages and headings first, then paragraphs and rows,
//! then sentences.

use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag};

use super::tokens;
use crate::agent::readers::Section;
use crate::system::text::headline;

/// A longer passage has a less specific vector, even if the model would accept it.
const MAX_TOKENS: usize = 400;

#[derive(Clone, Debug, PartialEq)]
pub struct Chunk {
    pub place: Option<String>,
    /// The headings above the chunk, outermost first.
    pub heading: String,
    pub text: String,
}

/// Returns the most tokens for a chunk with its heading. The margin allows for the model's special tokens, and for
/// errors in our estimate.
pub fn limit(embedding_max_tokens: u32) -> usize {
    MAX_TOKENS.min(embedding_max_tokens as usize * 7 / 8)
}

pub fn split(sections: &[Section], limit: usize) -> Vec<Chunk> {
    let mut chunker = Chunker { limit, ..Chunker::default() };
    for Section { place, markdown } in sections {
        // A chapter runs on over pages, but a slide or a sheet starts afresh.
        if !place.as_ref().is_some_and(|place| place.starts_with("page")) {
            chunker.headings.clear();
        }
        chunker.place.clone_from(place);
        chunker.update_heading_path();
        for (kind, text) in blocks(markdown) {
            chunker.add_block(kind, text);
        }
        chunker.finish_chunk();
    }
    chunker.chunks
}

enum BlockKind {
    Heading(HeadingLevel, String),
    Prose,
    Table,
    /// Code, a list or the like, whose line ends mean something.
    Lines,
}

/// Splits Markdown into its top-level blocks. Each runs to the start of the next, so that no text is lost between two.
fn blocks(markdown: &str) -> Vec<(BlockKind, &str)> {
    let options = Options::ENABLE_TABLES | Options::ENABLE_YAML_STYLE_METADATA_BLOCKS;
    let mut starts = vec![(BlockKind::Lines, 0)];
    let mut depth: usize = 0;
    for (event, range) in Parser::new_ext(markdown, options).into_offset_iter() {
        match (event, starts.last_mut()) {
            (Event::Start(tag), last) => {
                if depth == 0 {
                    let kind = match tag {
                        Tag::Heading { level, .. } => BlockKind::Heading(level, String::new()),
                        Tag::Paragraph => BlockKind::Prose,
                        Tag::Table(_) => BlockKind::Table,
                        _ => BlockKind::Lines,
                    };
                    let indented = markdown[..range.start].trim_end_matches([' ', '\t']).len();
                    let start = indented.max(last.map_or(0, |(_, start)| *start));
                    starts.push((kind, start));
                }
                depth += 1;
            }
            (Event::End(_), _) => depth = depth.saturating_sub(1),
            (Event::Text(text) | Event::Code(text), Some((BlockKind::Heading(_, title), _))) => title.push_str(&text),
            (Event::SoftBreak, Some((BlockKind::Heading(_, title), _))) => title.push(' '),
            _ => {}
        }
    }

    let ends: Vec<usize> = starts.iter().skip(1).map(|(_, start)| *start).chain([markdown.len()]).collect();
    let blocks = starts.into_iter().zip(ends).map(|((kind, start), end)| (kind, markdown[start..end].trim_end()));
    blocks.filter(|(_, text)| !text.is_empty()).collect()
}

#[derive(Default)]
struct Chunker {
    limit: usize,
    chunks: Vec<Chunk>,
    place: Option<String>,
    headings: Vec<(HeadingLevel, String)>,
    /// The headings as they are stored with a chunk.
    heading_path: String,
    /// The text of the chunk that is being filled.
    text: String,
    used_tokens: usize,
    /// Whether that chunk holds more than headings.
    has_body: bool,
}

impl Chunker {
    fn add_block(&mut self, kind: BlockKind, text: &str) {
        match kind {
            BlockKind::Heading(level, title) => {
                let is_deeper = self.headings.last().is_none_or(|(above, _)| *above < level);
                if self.has_body || !is_deeper || self.used_tokens > self.limit / 4 {
                    self.finish_chunk();
                }
                self.headings.retain(|(above, _)| *above < level);
                self.headings.push((level, headline(&title, 80)));
                self.update_heading_path();
                self.add_text(text, &PROSE_BOUNDARIES);
                self.has_body = false;
            }
            BlockKind::Prose => self.add_text(text, &PROSE_BOUNDARIES),
            BlockKind::Lines => self.add_text(text, &LINE_BOUNDARIES),
            BlockKind::Table => self.add_table(text),
        }
    }

    /// Keeps the innermost headings that fit in a quarter of a chunk.
    fn update_heading_path(&mut self) {
        let titles: Vec<&str> =
            self.headings.iter().map(|(_, title)| title.as_str()).filter(|title| !title.is_empty()).collect();
        let mut paths = (0..titles.len()).map(|outermost| titles[outermost..].join(" > "));
        let fitting = paths.find(|heading_path| tokens::count(heading_path) <= self.limit / 4);
        self.heading_path =
            fitting.unwrap_or_else(|| tokens::head(titles.last().unwrap_or(&""), self.limit / 4).to_owned());
    }

    fn capacity(&self) -> usize {
        self.limit - tokens::count(&self.heading_path)
    }

    fn tokens_left(&self) -> usize {
        self.capacity().saturating_sub(self.used_tokens + 1)
    }

    fn push(&mut self, separator: &str, text: &str) {
        if !self.text.is_empty() {
            self.text.push_str(separator);
        }
        self.text.push_str(text);
        self.used_tokens += tokens::count(text) + 1;
        self.has_body = true;
    }

    fn finish_chunk(&mut self) {
        let text = std::mem::take(&mut self.text);
        if text.contains(char::is_alphanumeric) {
            self.chunks.push(Chunk { place: self.place.clone(), heading: self.heading_path.clone(), text });
        }
        self.used_tokens = 0;
        self.has_body = false;
    }

    /// Starts a new chunk for a block that does not fit, unless the current chunk would then be very short.
    fn finish_chunk_if_full(&mut self, text: &str) {
        let tokens_left = self.tokens_left();
        let capacity = self.capacity();
        let fits = tokens_left >= 4 && tokens::head(text, tokens_left).len() == text.len();
        let min_tokens_left = if self.has_body { capacity * 2 / 3 } else { capacity / 4 };
        if !fits && tokens_left < min_tokens_left {
            self.finish_chunk();
        }
    }

    fn add_text(&mut self, mut text: &str, boundaries: &[Boundary]) {
        while !text.is_empty() {
            self.finish_chunk_if_full(text);
            let (piece, rest) = cut(text, self.tokens_left(), boundaries);
            self.push("\n\n", piece);
            if !rest.is_empty() {
                self.finish_chunk();
            }
            text = rest;
        }
    }

    /// Every chunk of a table starts with the header, without which its cells mean nothing.
    fn add_table(&mut self, table: &str) {
        let mut lines = table.lines();
        let names = lines.next().unwrap_or_default();
        let rule = lines.next().unwrap_or_default();
        let is_wide = |header: &str| tokens::count(header) > self.capacity() / 2;
        // Each dash of the rule is a token, so it is made short, or left out.
        let columns = rule.split('|').filter(|cell| cell.contains('-')).count();
        let ruled = format!("{names}\n{}|", "|-".repeat(columns));
        let header = if is_wide(&ruled) { names.to_owned() } else { ruled };
        if is_wide(&header) {
            return self.add_text(table, &LINE_BOUNDARIES);
        }

        self.finish_chunk_if_full(table);
        if self.tokens_left() < tokens::count(&header) + self.capacity() / 4 {
            self.finish_chunk();
        }
        self.push("\n\n", &header);

        let mut has_rows = false;
        for mut row in lines {
            while !row.is_empty() {
                if has_rows && (self.tokens_left() < 4 || tokens::head(row, self.tokens_left()).len() < row.len()) {
                    self.finish_chunk();
                    self.push("", &header);
                }
                let (piece, rest) = cut(row, self.tokens_left(), &PROSE_BOUNDARIES);
                self.push("\n", piece);
                row = rest;
                has_rows = true;
            }
        }
    }
}

/// Whether text may be cut between these two characters.
type Boundary = fn(char, char) -> bool;

const SENTENCE: Boundary = |end, next| "。！？；".contains(end) || (".!?".contains(end) && next.is_whitespace());
const LINE: Boundary = |_, next| next == '\n';
const WORD: Boundary = |end, next| next.is_whitespace() || "，、".contains(end);
/// These list the boundaries from the best place to cut to the worst.
const PROSE_BOUNDARIES: [Boundary; 3] = [SENTENCE, LINE, WORD];
const LINE_BOUNDARIES: [Boundary; 3] = [LINE, SENTENCE, WORD];

/// Splits off as much text as fits, at the best boundary in the second half of that. Returns the piece and the rest.
fn cut<'a>(text: &'a str, tokens_left: usize, boundaries: &[Boundary]) -> (&'a str, &'a str) {
    let head = tokens::head(text, tokens_left);
    if head.len() == text.len() {
        return (text, "");
    }

    let end = boundaries.iter().find_map(|is_boundary| last_boundary(text, head, *is_boundary)).unwrap_or(head.len());
    let (piece, rest) = text.split_at(end);
    // After a line break, the next line keeps its indentation.
    let rest = if rest.starts_with('\n') { rest.trim_start_matches('\n') } else { rest.trim_start() };
    (piece.trim_end(), rest)
}

/// Finds the last boundary in the second half of `head`, which is a prefix of `text`.
fn last_boundary(text: &str, head: &str, is_boundary: Boundary) -> Option<usize> {
    for (at, c) in head.char_indices().rev() {
        let end = at + c.len_utf8();
        if end <= head.len() / 2 {
            break;
        }
        if text[end..].chars().next().is_some_and(|next| is_boundary(c, next)) {
            return Some(end);
        }
    }
    None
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
