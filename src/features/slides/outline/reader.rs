//! Gathers Markdown's events into slides.

use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, Options, Parser, Tag, TagEnd};

use super::dialect::{after_note_mark, inline_tag, is_directive};
use super::slide::{Block, LEVELS, Paragraph, Picture, Role, Run, Slide, Style, Table, text_of};
use crate::features::slides::chart::Chart;
use crate::system::text::JOINER;

const MAX_COLUMNS: usize = 12;
/// A long paragraph is slow to lay out, because it is measured again for each slide that it spans.
const MAX_PARAGRAPH_KB: usize = 20;
/// The converter recurses once for each level of HTML.
const MAX_TAGS: usize = 300;
const OPTIONS: Options = Options::ENABLE_TABLES.union(Options::ENABLE_STRIKETHROUGH);

/// Returns the slides and any warnings. `skipped` is the number of lines in the file before `source`.
pub fn read(source: &str, skipped: usize) -> Result<(Vec<Slide>, Vec<String>), String> {
    let breaks: Vec<_> = source.match_indices('\n').map(|(at, _)| at).collect();
    let mut reader = Reader::default();
    for (event, range) in Parser::new_ext(source, OPTIONS).into_offset_iter() {
        reader.line = 1 + skipped + breaks.partition_point(|&at| at < range.start);
        reader.read_event(event).map_err(|why| format!("line {}: {why}", reader.line))?;
    }
    Ok((reader.slides, reader.warnings))
}

#[derive(Default)]
struct Reader {
    slides: Vec<Slide>,
    warnings: Vec<String>,
    line: usize,
    runs: Vec<Run>,
    /// This field and the next three count the open tags of their kind.
    bold: usize,
    italic: usize,
    struck: usize,
    quotes: usize,
    link: Option<String>,
    /// The next number of each open list.
    lists: Vec<Option<u64>>,
    /// The bullet or number of a list item that has no paragraph yet.
    list_marker: Option<Role>,
    /// Whether the following text is speaker notes. Notes last to the end of the quote, or else of the slide.
    is_note: bool,
    is_heading: bool,
    /// Comments inside a heading. They wait here until the heading's slide has been created.
    heading_notes: Vec<String>,
    is_converted: bool,
    table: Option<Table>,
    picture: Option<Picture>,
    /// The words after a fence, and the text so far of a block of code or HTML.
    verbatim: Option<(String, String)>,
}

impl Reader {
    fn read_event(&mut self, event: Event<'_>) -> Result<(), String> {
        match event {
            Event::Start(tag) => self.open(tag)?,
            Event::End(tag) => self.close(tag)?,
            Event::Text(text) | Event::Html(text) => self.add(&text, false),
            Event::Code(text) => self.add(&text, true),
            Event::InlineHtml(html) if html.starts_with("<!--") => self.html(&html)?,
            Event::InlineHtml(html) => self.add(inline_tag(&html), false),
            Event::SoftBreak | Event::HardBreak => self.add("\n", false),
            Event::Rule => {
                self.flush();
                self.is_note = false;
                self.slides.push(Slide::default());
            }
            _ => {}
        }
        if self.runs.iter().map(|run| run.text.len()).sum::<usize>() > MAX_PARAGRAPH_KB * 1000 {
            return Err(format!("a paragraph may have {MAX_PARAGRAPH_KB} KB. Split it"));
        }
        Ok(())
    }

    fn open(&mut self, tag: Tag<'_>) -> Result<(), String> {
        match tag {
            Tag::Strong => self.bold += 1,
            Tag::Emphasis => self.italic += 1,
            Tag::Strikethrough => self.struck += 1,
            // Any other kind of link could start a program.
            Tag::Link { dest_url, .. } => {
                let url = url::Url::parse(&dest_url).ok();
                self.link = url.filter(|url| ["http", "https", "mailto"].contains(&url.scheme())).map(String::from);
            }
            Tag::Image { dest_url, title, .. } if self.table.is_none() && !self.is_heading => {
                self.flush();
                let path = dest_url.replace(JOINER, "");
                let caption = title.replace(JOINER, "");
                self.picture = Some(Picture { path, description: String::new(), caption, line: self.line });
            }
            Tag::Image { .. } => self.warn("a picture in a table or a heading is left out"),
            Tag::TableCell => {}
            Tag::TableHead | Tag::TableRow => {
                if let Some(table) = &mut self.table {
                    table.rows.push(Vec::new());
                }
            }
            block => {
                self.flush();
                match block {
                    Tag::Heading { .. } => self.is_heading = true,
                    Tag::BlockQuote(_) => self.quotes += 1,
                    Tag::List(first) => self.lists.push(first),
                    Tag::Item => {
                        let mut list_marker = Role::Bullet;
                        if let Some(Some(next)) = self.lists.last_mut() {
                            list_marker = Role::Number(*next);
                            *next += 1;
                        }
                        self.list_marker = Some(list_marker);
                    }
                    Tag::Table(alignments) if alignments.len() > MAX_COLUMNS => {
                        return Err(format!("a slide has room for {MAX_COLUMNS} columns. Split the table"));
                    }
                    Tag::Table(alignments) => self.table = Some(Table { alignments, rows: Vec::new() }),
                    Tag::CodeBlock(CodeBlockKind::Fenced(words)) => {
                        self.verbatim = Some((words.to_string(), String::new()))
                    }
                    Tag::CodeBlock(_) | Tag::HtmlBlock => self.verbatim = Some(Default::default()),
                    _ => {}
                }
            }
        }
        Ok(())
    }

    fn close(&mut self, tag: TagEnd) -> Result<(), String> {
        match tag {
            TagEnd::Strong => self.bold -= 1,
            TagEnd::Emphasis => self.italic -= 1,
            TagEnd::Strikethrough => self.struck -= 1,
            TagEnd::Link => self.link = None,
            TagEnd::Image => {
                if let Some(picture) = self.picture.take() {
                    self.slide().blocks.push(Block::Picture(picture));
                }
            }
            TagEnd::Heading(level) => {
                let mut runs = self.take_trimmed_runs();
                let is_top_level = level == HeadingLevel::H1;
                self.is_heading = false;
                self.is_note = false;
                if level <= HeadingLevel::H2 || self.slide().title.is_empty() && self.slide().blocks.is_empty() {
                    self.slides.push(Slide { is_top_level, title: runs, ..Slide::default() });
                } else {
                    for run in &mut runs {
                        run.style.is_bold = true;
                    }
                    let role = if level == HeadingLevel::H3 { Role::Heading } else { Role::Plain };
                    self.slide().blocks.push(Block::Text(Paragraph { role, level: 0, runs }));
                }
                let notes = std::mem::take(&mut self.heading_notes);
                self.slide().notes.extend(notes);
            }
            TagEnd::TableCell => {
                let cell = self.take_trimmed_runs();
                if let Some(row) = self.table.as_mut().and_then(|table| table.rows.last_mut()) {
                    row.push(cell);
                }
            }
            TagEnd::Table => {
                if let Some(table) = self.table.take() {
                    self.slide().blocks.push(Block::Table(table));
                }
            }
            TagEnd::CodeBlock => {
                let (words, text) = self.verbatim.take().unwrap_or_default();
                self.code(&words, &text)?;
            }
            TagEnd::HtmlBlock => {
                if let Some((_, html)) = self.verbatim.take() {
                    self.html(&html)?;
                }
            }
            TagEnd::BlockQuote(_) => {
                self.quotes -= 1;
                self.is_note &= self.quotes > 0;
            }
            TagEnd::List(_) => drop(self.lists.pop()),
            _ => self.flush(),
        }
        Ok(())
    }

    fn warn(&mut self, text: &str) {
        self.warnings.push(format!("line {}: {text}", self.line));
    }

    fn slide(&mut self) -> &mut Slide {
        if self.slides.is_empty() {
            self.slides.push(Slide::default());
        }
        let last = self.slides.len() - 1;
        &mut self.slides[last]
    }

    fn add(&mut self, text: &str, is_code: bool) {
        let text = text.replace(JOINER, "");
        let is_bold = self.bold > 0;
        let is_italic = self.italic > 0;
        let is_struck = self.struck > 0;
        let style = Style { is_bold, is_italic, is_struck, is_code, link: self.link.clone() };
        match (&mut self.verbatim, &mut self.picture, self.runs.last_mut()) {
            (Some((_, so_far)), ..) => *so_far += &text,
            (_, Some(picture), _) => picture.description += &text,
            (.., Some(last)) if last.style == style => last.text += &text,
            _ => self.runs.push(Run { text, style }),
        }
    }

    fn take_trimmed_runs(&mut self) -> Vec<Run> {
        let mut runs = std::mem::take(&mut self.runs);
        if let Some(first) = runs.first_mut() {
            first.text = first.text.trim_start().to_owned();
        }
        if let Some(last) = runs.last_mut() {
            last.text.truncate(last.text.trim_end().len());
        }
        runs.retain(|run| !run.text.is_empty());
        runs
    }

    fn flush(&mut self) {
        let runs = self.take_trimmed_runs();
        if runs.is_empty() {
            return;
        }
        let text = text_of(&runs);
        let note = after_note_mark(&text).filter(|_| self.lists.is_empty() || self.quotes > 0);
        if note.is_some() || self.is_note {
            self.is_note |= self.quotes > 0 || note == Some("");
            self.list_marker = None;
            self.slide().notes.extend(note.unwrap_or(&text).lines().map(str::to_owned));
            return;
        }
        let role = match self.list_marker.take() {
            Some(list_marker) => list_marker,
            None if !self.lists.is_empty() => Role::Continued,
            None if self.quotes > 0 => Role::Quote,
            None => Role::Plain,
        };
        let level = self.lists.len().clamp(1, LEVELS) - 1;
        self.slide().blocks.push(Block::Text(Paragraph { role, level, runs }));
    }

    /// An HTML comment becomes speaker notes. Other HTML is converted to Markdown and then read.
    fn html(&mut self, html: &str) -> Result<(), String> {
        for (index, piece) in html.split("<!--").enumerate() {
            let (comment, rest) = if index == 0 { ("", piece) } else { piece.split_once("-->").unwrap_or((piece, "")) };
            let note = after_note_mark(comment.trim()).unwrap_or(comment.trim());
            let notes = if self.is_heading { &mut self.heading_notes } else { &mut self.slide().notes };
            notes.extend(note.lines().filter(|_| !is_directive(note)).map(|line| line.trim().to_owned()));
            if rest.matches('<').count() > MAX_TAGS {
                return Err(format!("a block of HTML may have {MAX_TAGS} tags. Write it as Markdown"));
            } else if self.is_converted {
                self.add(rest, false);
                self.flush();
            } else if !rest.trim().is_empty() {
                let converter = htmd::HtmlToMarkdown::builder().skip_tags(vec!["style", "script"]).build();
                let markdown = converter.convert(rest).map_err(|error| error.to_string())?;
                self.is_converted = true;
                for event in Parser::new_ext(&markdown, OPTIONS) {
                    self.read_event(event)?;
                }
                self.is_converted = false;
            }
        }
        Ok(())
    }

    fn code(&mut self, words: &str, text: &str) -> Result<(), String> {
        let (first, rest) = words.split_once([' ', ':']).unwrap_or((words, ""));
        if first.eq_ignore_ascii_case("chart") {
            let chart = Chart::parse(rest, text)?;
            if chart.lacks_header() {
                self.warn("the chart's first row is taken for its header. Put names above the numbers");
            }
            self.slide().blocks.push(Block::Chart(chart));
            return Ok(());
        }
        if self.is_note {
            self.slide().notes.extend(text.lines().map(str::to_owned));
            return Ok(());
        }
        if text.lines().any(|line| line.len() > MAX_PARAGRAPH_KB * 1000) {
            return Err(format!("a line of code may have {MAX_PARAGRAPH_KB} KB. Split it"));
        }
        let lines = text.lines().map(|line| {
            let run = Run { text: line.replace('\t', "    "), style: Style { is_code: true, ..Style::default() } };
            Block::Text(Paragraph { role: Role::Code, level: 0, runs: vec![run] })
        });
        self.slide().blocks.extend(lines);
        Ok(())
    }
}
