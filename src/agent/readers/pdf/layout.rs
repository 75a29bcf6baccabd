//! A page's lines as Markdown: headings, paragraphs, lists, code and tables.

use super::content::PageContent;
use super::line::{BULLETS, LONG_LINE, Line, Word, append_line, is_marker, lines, lines_by_position, without_leaders};
use super::ruled::RuledTable;
use super::{columns, fixed_width, grid};
use crate::agent::readers::reading::{heading, join, plain};

/// How many times the body's size a heading is, for each level.
const HEADING_SIZES: [f64; 3] = [1.6, 1.35, 1.12];
/// A page's header or footer has at most this many lines.
const MARGIN_LINES: usize = 8;
const CONTINUED: &str = "[This table goes on from the page before. Its header is repeated here.]";
const RESUMED: &str = "[The table above goes on. Its header is repeated here.]";
const RIGHT_TO_LEFT: &str = "[Text that runs from right to left may be reversed on this page.]";

enum Block {
    /// Markdown, and the number of lines that it has on the page.
    Text(String, usize),
    Ruled(RuledTable),
    Unruled(Vec<Line>),
}

/// Lays out the pages of one file in their order, since a table may go on from one to the next.
pub struct Layout {
    body_size: f64,
    /// The table at the end of the page before.
    open_table: Option<Block>,
    /// The page before, as Markdown.
    last_page: String,
}

impl Layout {
    pub fn new(body_size: f64) -> Self {
        Self { body_size, open_table: None, last_page: String::new() }
    }

    pub fn page(&mut self, page: PageContent) -> String {
        let mut blocks = self.blocks_of_page(page);
        if let Some((earlier, index)) = self.open_table.take().zip(first_table(&blocks))
            && !blocks[..index].iter().any(|block| self.is_new_heading(block))
            && continue_table(&earlier, &mut blocks[index])
        {
            blocks.insert(index, Block::Text(CONTINUED.to_owned(), 0));
        }
        resume_tables(&mut blocks);
        let markdown = join(blocks.iter().map(|block| match block {
            Block::Text(text, _) => text.clone(),
            Block::Ruled(table) => table.markdown(),
            Block::Unruled(lines) if lines.len() == 1 => plain(&without_leaders(&lines[0].text())),
            Block::Unruled(lines) => columns::markdown(lines),
        }));

        blocks.reverse();
        self.open_table = first_table(&blocks).map(|index| blocks.swap_remove(index));
        self.last_page.clone_from(&markdown);
        if markdown.contains(|c| ('\u{590}'..'\u{900}').contains(&c) || ('\u{fb1d}'..'\u{fe00}').contains(&c)) {
            return format!("{RIGHT_TO_LEFT}\n\n{markdown}");
        }
        markdown
    }

    /// A heading starts a new table, unless it is the header of each page or says that the table goes on.
    fn is_new_heading(&self, block: &Block) -> bool {
        let Block::Text(text, _) = block else { return false };
        let is_continued = text.to_lowercase().contains("continu") || text.contains('续');
        text.starts_with('#') && !is_continued && !self.last_page.contains(text)
    }

    fn blocks_of_page(&self, page: PageContent) -> Vec<Block> {
        let mut words = page.words;
        let turn = (0..4).max_by_key(|turn| words.iter().filter(|word| word.turn == *turn).count()).unwrap_or(0);
        words.retain(|word| word.left.is_finite() && word.right.is_finite() && word.y.is_finite());
        // A form draws its labels and its values separately, so its words are sorted by position.
        if !has_running_text(&words) {
            words.sort_by(|a, b| (a.turn != turn, a.turn).cmp(&(b.turn != turn, b.turn)).then(a.y.total_cmp(&b.y)));
        }
        let mut grids = grid::find(&page.rules, turn);
        grids.retain(|grid| grid.is_table(&words));

        // Each table goes where its first word was, after the loose words before it.
        let (mut loose, mut order) = (vec![Vec::new()], Vec::new());
        let mut held: Vec<Vec<Word>> = grids.iter().map(|_| Vec::new()).collect();
        for word in words {
            match grids.iter().position(|grid| word.turn == turn && grid.cell(&word).is_some()) {
                Some(index) => {
                    if held[index].is_empty() {
                        order.push(index);
                        loose.push(Vec::new());
                    }
                    held[index].push(word);
                }
                None => loose[order.len()].push(word),
            }
        }
        let mut tables = order.into_iter().map(|index| match RuledTable::of(&grids[index], &held[index]) {
            Some(table) => Block::Ruled(table),
            None => Block::Unruled(lines_by_position(std::mem::take(&mut held[index]), &grids[index].edges())),
        });
        let blocks = loose.into_iter().flat_map(|words| self.blocks(&lines(words)).into_iter().chain(tables.next()));
        let mut blocks: Vec<Block> = blocks.collect();
        blocks.dedup_by(join_header);
        blocks
    }

    fn heading_level(&self, line: &Line) -> Option<usize> {
        let text = line.text();
        let is_title = text.chars().count() < 120 && text.contains(char::is_alphabetic) && line.cells.len() < 3;
        let is_title = is_title && !line.is_code && !columns::is_data(line);
        HEADING_SIZES.iter().position(|times| is_title && line.size >= self.body_size * times)
    }

    fn blocks(&self, lines: &[Line]) -> Vec<Block> {
        let mut steps: Vec<f64> =
            lines.windows(2).map(|pair| step(&pair[0], &pair[1])).filter(|it| (0.9..3.0).contains(it)).collect();
        steps.sort_by(f64::total_cmp);
        let leading = steps.get(steps.len() / 4).map_or(1.5, |usual| usual * 1.2);

        let (mut blocks, mut rest) = (Vec::new(), lines);
        while let Some(first) = rest.first() {
            let run = |goes_on: &dyn Fn(&Line, &Line) -> bool| {
                1 + rest.windows(2).take_while(|it| goes_on(&it[0], &it[1])).count()
            };
            let is_below = |a: &Line, b: &Line, most: f64| {
                (0.5..most).contains(&step(a, b)) && (a.size - b.size).abs() < 0.1 * a.size
            };
            let starts_table = first.cells.len() > 1 && self.table_length(rest) > 1;
            let (count, text) = if let Some(level) = self.heading_level(first).filter(|_| !starts_table) {
                let count = run(&|a, b| {
                    is_below(a, b, 1.6) && b.cells.len() == 1 && !b.text().starts_with(|c: char| c.is_ascii_digit())
                });
                (count, heading(level + 1, &running(&rest[..count])))
            } else if first.is_code {
                let count = run(&|a, b| b.is_code && is_below(a, b, 4.0));
                (count, fixed_width::block(&rest[..count]))
            } else if first.cells.len() > 1 {
                let (rows, after) = rest.split_at(self.table_length(rest));
                blocks.push(Block::Unruled(rows.to_vec()));
                rest = after;
                continue;
            } else {
                let count = run(&|a, b| is_below(a, b, leading) && wraps(a, b, lines));
                let text = running(&rest[..count]);
                let item = text.strip_prefix(BULLETS).map(|item| format!("- {}", item.trim_start()));
                (count, item.unwrap_or_else(|| plain(&without_leaders(&text))))
            };
            blocks.push(Block::Text(text, count));
            rest = &rest[count..];
        }
        blocks
    }

    /// How many lines belong to the table that starts with the first. Between its rows there may be a few lines of one
    /// cell, such as the rest of a description or the title of a group of rows.
    fn table_length(&self, lines: &[Line]) -> usize {
        const MAX_LINES_BETWEEN_ROWS: usize = 4;
        let (mut length, mut last_row, mut has_data) = (1, 0, columns::is_data(&lines[0]));
        for (index, line) in lines.iter().enumerate().skip(1) {
            let (distance, row) = (step(&lines[index - 1], line), &lines[last_row]);
            let is_row = line.cells.len() > 1;
            let is_prose = !is_row && line.is_long() && row.cells.iter().filter(|it| it.left < line.right).count() > 1;
            let is_next_header =
                is_row && distance > 2.2 && !columns::is_data(line) && line.cells.len() != row.cells.len();
            let is_next_header = is_next_header && (has_data || line.cells.len() > row.cells.len());
            let is_far = !(0.0..if columns::is_data(line) { 6.0 } else { 3.5 }).contains(&distance);
            let is_past_rows = index - last_row > MAX_LINES_BETWEEN_ROWS + usize::from(is_row);
            let is_prose = is_prose && line.left < row.cells[0].right;
            let is_heading = self.heading_level(line).is_some() && line.size > 1.1 * row.size;
            if is_far || is_prose || is_next_header || is_past_rows || is_heading {
                break;
            }

            if is_row {
                (length, last_row) = (index + 1, index);
                has_data |= columns::is_data(line);
            } else if index == length && distance < 1.8 && line.left > lines[0].cells[0].right {
                length += 1;
            }
        }
        length
    }
}

/// A table's header may have a frame of its own, and so be found apart from its rows. Returns whether they were joined.
fn join_header(below: &mut Block, above: &mut Block) -> bool {
    if let (Block::Ruled(header), Block::Ruled(rows)) = (&mut *above, &mut *below) {
        let is_joined = header.is_only_header() && rows.continue_from(header);
        if is_joined {
            std::mem::swap(header, rows);
        }
        return is_joined;
    }
    let (Block::Unruled(header), Block::Unruled(rows)) = (above, below) else { return false };
    let ends_in_header =
        header.last().is_some_and(|last| !columns::is_data(last) && (0.0..3.5).contains(&step(last, &rows[0])));
    let is_joined = ends_in_header && columns::is_data(&rows[0]);
    if is_joined {
        header.append(rows);
    }
    is_joined
}

/// The index of the first table, if nothing but a page's header or footer comes before it.
fn first_table(blocks: &[Block]) -> Option<usize> {
    let mut lines_before = 0;
    for (index, block) in blocks.iter().enumerate() {
        lines_before += match block {
            Block::Text(_, lines) => *lines,
            Block::Unruled(lines) if lines.len() == 1 && (lines[0].cells.len() < 3 || !columns::is_data(&lines[0])) => {
                1
            }
            _ => return Some(index),
        };
        if lines_before > MARGIN_LINES {
            break;
        }
    }
    None
}

/// Without its header, the rest of a table would lose the columns that are empty on its page, and the meaning of all.
/// Returns whether `block` is such a rest.
fn continue_table(earlier: &Block, block: &mut Block) -> bool {
    match (earlier, block) {
        (Block::Ruled(earlier), Block::Ruled(table)) => table.continue_from(earlier),
        (Block::Unruled(earlier), Block::Unruled(lines)) => {
            let header = columns::header(earlier);
            let is_under_earlier = |cell: &Word| {
                let mut cells = earlier.iter().filter(|line| line.cells.len() > 1).flat_map(|line| &line.cells);
                cells.any(|it| (it.left - cell.left).abs() < cell.size || (it.right - cell.right).abs() < cell.size)
            };
            let continues =
                !header.is_empty() && columns::is_data(&lines[0]) && lines[0].cells.iter().all(is_under_earlier);
            if continues {
                lines.splice(0..0, header.iter().cloned());
            }
            continues
        }
        _ => false,
    }
}

/// A long remark between two rows parts a table that has no rules.
fn resume_tables(blocks: &mut [Block]) {
    for start in 0..blocks.len() {
        if let [earlier @ Block::Unruled(_), Block::Text(remark, 1..=2), rest, ..] = &mut blocks[start..]
            && !remark.starts_with('#')
            && continue_table(earlier, rest)
        {
            *remark += &format!("\n\n{RESUMED}");
        }
    }
}

/// Whether a fair share of the text is in long lines.
fn has_running_text(words: &[Word]) -> bool {
    let stretches = words.chunk_by(|a, b| (a.y - b.y).abs() < a.size / 2.0 && (b.left - a.right).abs() < 1.5 * a.size);
    let length = |words: &[Word]| words.iter().map(|word| (word.right - word.left) / word.size).sum::<f64>();
    stretches.map(length).filter(|length| *length > 0.8 * LONG_LINE).sum::<f64>() * 3.0 > length(words)
}

/// How far the second line is below the first, in multiples of its size.
fn step(a: &Line, b: &Line) -> f64 {
    if a.turn == b.turn { (b.y - a.y) / a.size } else { f64::MAX }
}

/// Whether `b` is there only because its first word did not fit on `a`.
fn wraps(a: &Line, b: &Line, all: &[Line]) -> bool {
    let column = all.iter().filter(|it| it.cells.len() == 1 && (it.left - a.left).abs() < 3.0 * a.size);
    let margin = column.filter(|it| (it.y - a.y).abs() < 8.0 * a.size).fold(a.right, |margin, it| margin.max(it.right));
    let text = b.text();
    let starts_an_item =
        text.char_indices().skip(1).take(4).any(|(end, next)| !next.is_ascii_digit() && is_marker(&text[..end]));
    (a.cells.len(), b.cells.len()) == (1, 1)
        && !starts_an_item
        && !a.text().contains(". . . .")
        && !a.text().contains("....")
        && a.right - a.left > 0.75 * LONG_LINE * a.size
        && a.right + (b.first_word_width() + 2.0) * a.size > margin
        && b.left < a.left + 3.0 * a.size
}

fn running(lines: &[Line]) -> String {
    let mut text = String::new();
    for line in lines {
        append_line(&mut text, &line.text());
    }
    text
}
