//! A page's lines as Markdown: headings, paragraphs, lists, code and tables.

use super::content::PageContent;
use super::grid;
use super::line::{BULLETS, Line, Word, append_line, is_marker, is_wide, lines};
use crate::agent::readers::reading::{heading, join, plain};
use crate::agent::readers::table::Table;

/// A line of running text is at least this long, in multiples of the font's size.
const LONG_LINE: f64 = 16.0;
/// How many times the body's size a heading is, for each level.
const HEADING_SIZES: [f64; 3] = [1.6, 1.35, 1.12];

pub fn markdown(page: PageContent, body_size: f64) -> String {
    let mut words = page.words;
    let turn = (0..4).max_by_key(|turn| words.iter().filter(|word| word.turn == *turn).count()).unwrap_or(0);
    words.retain(|word| word.left.is_finite() && word.y.is_finite());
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
    let mut tables = order.into_iter().map(|index| grids[index].markdown(std::mem::take(&mut held[index])));
    join(loose.into_iter().flat_map(|words| blocks(&lines(words), body_size).into_iter().chain(tables.next())))
}

/// Whether a fair share of the text is in long lines.
fn has_running_text(words: &[Word]) -> bool {
    let stretches = words.chunk_by(|a, b| (a.y - b.y).abs() < a.size / 2.0 && (b.left - a.right).abs() < 1.5 * a.size);
    let length = |words: &[Word]| words.iter().map(|word| (word.right - word.left) / word.size).sum::<f64>();
    stretches.map(length).filter(|length| *length > 0.8 * LONG_LINE).sum::<f64>() * 3.0 > length(words)
}

fn blocks(lines: &[Line], body_size: f64) -> Vec<String> {
    let level = |line: &Line| {
        let is_title =
            line.text().chars().count() < 120 && line.text().contains(char::is_alphanumeric) && line.cells.len() < 3;
        HEADING_SIZES.iter().position(|times| is_title && !line.is_code && line.size >= body_size * times)
    };
    let mut steps: Vec<f64> =
        lines.windows(2).map(|pair| step(&pair[0], &pair[1])).filter(|it| (0.9..3.0).contains(it)).collect();
    steps.sort_by(f64::total_cmp);
    let leading = steps.get(steps.len() / 4).map_or(1.5, |usual| usual * 1.2);

    let (mut blocks, mut rest) = (Vec::new(), lines);
    while let Some(first) = rest.first() {
        let run = |goes_on: &dyn Fn(&Line, &Line) -> bool| {
            1 + rest.windows(2).take_while(|it| goes_on(&it[0], &it[1])).count()
        };
        let is_below =
            |a: &Line, b: &Line, most: f64| (0.5..most).contains(&step(a, b)) && (a.size - b.size).abs() < 0.1 * a.size;
        let rows = run(&|a, b| (0.5..3.5).contains(&step(a, b)) && are_aligned(a, b) && level(b).is_none());
        let (count, block) = if let Some(level) = level(first) {
            let count = run(&|a, b| is_below(a, b, 1.6) && !b.text().starts_with(|c: char| c.is_ascii_digit()));
            (count, heading(level + 1, &running(&rest[..count])))
        } else if first.is_code {
            let count = run(&|a, b| b.is_code && is_below(a, b, 2.8));
            (count, code(&rest[..count]))
        } else if rows > 2 || (rows == 2 && first.cells.len() > 2) {
            (rows, table(&rest[..rows]))
        } else {
            let count = run(&|a, b| is_below(a, b, leading) && wraps(a, b, lines));
            let text = running(&rest[..count]);
            let item = text.strip_prefix(BULLETS).map(|item| format!("- {}", item.trim_start()));
            (count, item.unwrap_or_else(|| plain(&without_leaders(text))))
        };
        blocks.push(block);
        rest = &rest[count..];
    }
    blocks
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
    let first_word = text.chars().take_while(|c| *c != ' ' && !is_wide(*c)).count();
    let starts_an_item =
        text.char_indices().skip(1).take(4).any(|(end, next)| !next.is_ascii_digit() && is_marker(&text[..end]));
    (a.cells.len(), b.cells.len()) == (1, 1)
        && !starts_an_item
        && !a.text().contains(". . . .")
        && !a.text().contains("....")
        && a.right - a.left > LONG_LINE * a.size
        && a.right + (first_word as f64 * 0.55 + 2.0) * a.size > margin
        && b.left < a.left + 3.0 * a.size
}

/// Whether two lines look like rows of a table that has no rules.
fn are_aligned(a: &Line, b: &Line) -> bool {
    let is_under = |above: &Word, cell: &Word| above.left < cell.right + a.size && cell.left < above.right + a.size;
    let is_paired = a.cells.len() == b.cells.len() && a.cells.iter().zip(&b.cells).all(|(a, b)| is_under(a, b));
    let (few, many) = if a.cells.len() < b.cells.len() { (a, b) } else { (b, a) };
    let has_blanks = few.cells.iter().all(|cell| many.cells.iter().filter(|it| is_under(it, cell)).count() == 1);
    few.cells.len() > 1 && (is_paired || has_blanks)
}

/// Builds a table that has no rules. The row with the most cells defines the columns.
fn table(rows: &[Line]) -> String {
    let columns = rows.iter().map(|row| &row.cells[..]).max_by_key(|cells| cells.len()).unwrap_or_default();
    let mut table = Table::default();
    for (index, row) in rows.iter().enumerate() {
        let mut free = 0;
        for (done, cell) in row.cells.iter().enumerate() {
            let distance = |at: &usize| (columns[*at].left - cell.right).max(cell.left - columns[*at].right);
            let choices = free..=columns.len() - (row.cells.len() - done);
            let column = choices.min_by(|a, b| distance(a).total_cmp(&distance(b))).unwrap_or(free);
            table.set(index, column, &without_leaders(cell.text.clone()));
            free = column + 1;
        }
    }
    table.markdown()
}

fn running(lines: &[Line]) -> String {
    let mut text = String::new();
    lines.iter().for_each(|line| append_line(&mut text, &line.text()));
    text
}

fn code(lines: &[Line]) -> String {
    let left = lines.iter().fold(f64::MAX, |left, line| left.min(line.left));
    let indent = |line: &Line| " ".repeat((((line.left - left) / (0.6 * line.size)).round() as usize).min(80));
    let text: String = lines.iter().map(|line| indent(line) + &line.text() + "\n").collect();
    let fence = if text.contains("```") { "~~~~" } else { "```" };
    format!("{fence}\n{text}{fence}")
}

/// Shortens the dotted leaders of a table of contents, which cost many tokens.
fn without_leaders(text: String) -> String {
    let Some(start) = text.find(". . . . .").or_else(|| text.find(".......")) else { return text };
    format!("{} … {}", text[..start].trim_end(), text[start..].trim_start_matches(['.', ' ']))
}
