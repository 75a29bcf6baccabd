//! Groups words into lines, and joins lines into paragraphs.

use unicode_width::UnicodeWidthChar;

use super::figure::is_figure;
use crate::agent::readers::rich_text::{Marks, Script};

pub type Point = (f64, f64);

/// Gaps, in multiples of the font's size: one that parts words, the same for Chinese, and one that parts columns.
const SPACE: f64 = 0.15;
const WIDE_SPACE: f64 = 0.6;
pub const GUTTER: f64 = 1.5;
/// A gap that is wider than a space. It parts columns if it runs down a table, or stands between two figures.
const NARROW_GUTTER: f64 = 0.65;
/// A line of running text is at least this long, in multiples of the font's size.
pub const LONG_LINE: f64 = 16.0;

/// Glyphs that were drawn together. `y` is their baseline.
#[derive(Clone)]
pub struct Word {
    pub text: String,
    pub left: f64,
    pub right: f64,
    pub y: f64,
    pub size: f64,
    /// Its direction on the page, in quarter turns. Slanted text has 4 added, so that it joins no other line.
    pub turn: u8,
    pub is_code: bool,
}

/// A point of the page as it is when text of this direction runs to the right, with `y` growing downwards.
pub fn upright((x, y): Point, turn: u8) -> Point {
    match turn % 4 {
        0 => (x, -y),
        1 => (y, x),
        2 => (-x, y),
        _ => (-y, -x),
    }
}

impl Word {
    /// The distance to a word on the right, in multiples of the font's size.
    pub fn gap_to(&self, next: &Self) -> f64 {
        (next.left - self.right) / self.size.max(next.size)
    }

    pub fn append(&mut self, separator: &str, next: &Self) {
        self.text += separator;
        self.text += &next.text;
        self.right = self.right.max(next.right);
    }
}

#[derive(Clone)]
pub struct Line {
    /// Its stretches of text, parted by any gap that is wider than a space. There is at least one.
    pub pieces: Vec<Word>,
    /// The same, parted only by gaps that cannot be those of justified text.
    pub cells: Vec<Word>,
    pub left: f64,
    pub right: f64,
    pub y: f64,
    /// The font size of most of its text.
    pub size: f64,
    pub turn: u8,
    pub is_code: bool,
}

impl Line {
    /// `edges` are the positions of vertical rules, which part pieces however narrow the gap.
    pub fn of(mut words: Vec<Word>, edges: &[f64]) -> Option<Self> {
        words.sort_by(|a, b| a.left.total_cmp(&b.left));
        // Bold is faked by drawing the same thing twice.
        words.dedup_by(|b, a| a.text == b.text && b.left - a.left < (0.1 * a.size).min((a.right - a.left) / 2.0));
        let inked = || words.iter().filter(|word| !word.text.trim().is_empty());
        let weight =
            |size: f64| inked().filter(|it| (it.size - size).abs() < 0.3).map(|it| it.text.len()).sum::<usize>();
        let main = inked().take(8).max_by_key(|word| weight(word.size))?;
        let (y, size, turn) = (main.y, main.size, main.turn);
        // A line of code may use another font for non-ASCII characters. Chinese prose may also start in the code
        // font, so a Chinese full stop in another font marks the line as prose.
        let is_code = inked().next()?.is_code
            && inked().all(|word| word.is_code || !word.text.contains(|c: char| c.is_ascii() || c == '。'));

        let pieces = pieces(words, edges);
        let mut cells = Vec::<Word>::new();
        for (index, piece) in pieces.iter().enumerate() {
            let is_second_figure = index > 0 && is_figure(&pieces[index - 1].text) && is_figure(&piece.text);
            match cells.last_mut() {
                Some(cell) if cell.gap_to(piece) < GUTTER && !is_second_figure && !is_parted(cell, piece, edges) => {
                    cell.append(" ", piece)
                }
                _ => cells.push(piece.clone()),
            }
        }
        Some(Self { left: cells.first()?.left, right: cells.last()?.right, pieces, cells, y, size, turn, is_code })
    }

    pub fn text(&self) -> String {
        self.cells.iter().map(|cell| &*cell.text).collect::<Vec<_>>().join("  ")
    }

    /// An estimate, in multiples of the font's size. Chinese can wrap anywhere, so its first word has no width.
    pub fn first_word_width(&self) -> f64 {
        self.text().chars().take_while(|c| *c != ' ' && !is_wide(*c)).count() as f64 * 0.55
    }

    pub fn is_long(&self) -> bool {
        self.cells.iter().any(|cell| cell.right - cell.left > LONG_LINE * self.size)
    }
}

fn is_parted(before: &Word, after: &Word, edges: &[f64]) -> bool {
    before.gap_to(after) > SPACE && edges.iter().any(|edge| (before.right - 1.0..after.left + 1.0).contains(edge))
}

fn pieces(words: Vec<Word>, edges: &[f64]) -> Vec<Word> {
    let (mut pieces, mut ends_in_space, mut follows_space) = (Vec::<Word>::new(), false, false);
    for mut word in words {
        let had_space = std::mem::replace(&mut ends_in_space, word.text.ends_with(' '));
        word.text = word.text.trim().to_owned();
        if word.text.is_empty() {
            (ends_in_space, follows_space) = (had_space, true);
            continue;
        }

        let is_first_piece = pieces.len() == 1;
        let Some(piece) = pieces.last_mut() else {
            pieces.push(word);
            continue;
        };
        let gap = piece.gap_to(&word);
        // A space that is drawn separately may belong to another cell, and lie on top of these words.
        let is_spaced = had_space || (std::mem::take(&mut follows_space) && gap > 0.05);
        let belongs_to_next = (is_first_piece && is_marker(&piece.text) && gap < 4.0)
            || (["$", "¥", "￥", "€", "£", "("].contains(&&*piece.text) && is_figure(&word.text));
        let is_suffix = ["%", ")", ")%"].contains(&&*word.text) && gap < GUTTER;
        if is_parted(piece, &word, edges) || (gap >= NARROW_GUTTER && !belongs_to_next && !is_suffix) {
            pieces.push(word);
            continue;
        }

        let shared = piece.right.min(word.right) - word.left;
        let has_digit = |word: &Word| word.text.contains(|c: char| c.is_ascii_digit());
        if shared > (0.4 * word.size).max(0.5 * (word.right - word.left)) && has_digit(piece) && has_digit(&word) {
            word.text = format!("[printed in the same place: {}]", word.text);
            piece.append(" ", &word);
            continue;
        }

        let is_chinese = piece.text.ends_with(is_wide) && word.text.starts_with(is_wide);
        let has_space = is_spaced || gap > if is_chinese { WIDE_SPACE } else { SPACE };
        add_word(piece, word, if has_space { " " } else { "" });
    }
    pieces
}

/// Small text off the baseline is marked, or the number of a footnote would read as one more digit of a figure.
fn add_word(piece: &mut Word, mut word: Word, separator: &str) {
    let rise = (piece.y - word.y) / piece.size;
    if word.size < 0.88 * piece.size && !(-0.08..0.18).contains(&rise) {
        word.text = Marks { script: Script::raised_by(rise), is_struck: false }.apply(&word.text);
    } else if piece.size < 0.88 * word.size && piece.y < word.y - 0.18 * word.size && piece.text.chars().count() < 4 {
        piece.text = Marks { script: Script::Super, is_struck: false }.apply(&piece.text);
        (piece.y, piece.size) = (word.y, word.size);
    } else {
        (piece.y, piece.size) = (word.y, word.size);
    }
    piece.append(separator, &word);
    if word.text.starts_with("<su") {
        piece.text = piece.text.replace("</sup><sup>", "").replace("</sub><sub>", "");
    }
}

/// Groups words into lines in reading order. That is the order from the top, unless several lines of running text have
/// something beside them. Then it is the order of drawing, which follows the columns in nearly every file.
pub fn lines(mut words: Vec<Word>) -> Vec<Line> {
    let into_lines =
        |groups: Vec<Vec<Word>>| groups.into_iter().flat_map(layers).filter_map(|it| Line::of(it, &[])).collect();
    let mut groups = group_by_line(words.clone());
    join_columns(&mut groups);
    let drawn: Vec<Line> = into_lines(groups);

    let mut from_top: Vec<&Line> = drawn.iter().collect();
    from_top.sort_by(|a, b| a.turn.cmp(&b.turn).then(a.y.total_cmp(&b.y)));
    let is_beside_text = |pair: &&[&Line]| {
        let is_apart = pair[0].right < pair[1].left || pair[1].right < pair[0].left;
        let is_level = pair[0].turn == pair[1].turn && pair[1].y - pair[0].y < 0.8 * pair[0].size;
        is_apart && is_level && pair.iter().any(|line| line.is_long())
    };
    if from_top.windows(2).filter(is_beside_text).count() > 2 {
        return drawn;
    }
    let main_turn = words.first().map(|word| word.turn);
    words.sort_by(|a, b| {
        (Some(a.turn) != main_turn, a.turn).cmp(&(Some(b.turn) != main_turn, b.turn)).then(a.y.total_cmp(&b.y))
    });
    into_lines(group_by_line(words))
}

/// Parts a text from another of a different size that is printed over it, so that their words do not alternate.
fn layers(mut words: Vec<Word>) -> [Vec<Word>; 2] {
    words.sort_by(|a, b| a.left.total_cmp(&b.left));
    let overlap = |pair: &&[Word]| {
        let shared = pair[0].right.min(pair[1].right) - pair[1].left;
        (pair[0].size - pair[1].size).abs() > 1.0 && shared > 0.8 * pair[0].size.min(pair[1].size)
    };
    let Some(size) = words.windows(2).find(overlap).map(|pair| pair[1].size) else { return [words, Vec::new()] };
    words.into_iter().partition(|word| (word.size - size).abs() > 0.1).into()
}

/// Groups words into lines from the top down, in whichever order they were drawn.
pub fn lines_by_position(mut words: Vec<Word>, edges: &[f64]) -> Vec<Line> {
    words.sort_by(|a, b| a.y.total_cmp(&b.y));
    group_by_line(words).into_iter().filter_map(|words| Line::of(words, edges)).collect()
}

/// A much larger word, such as an initial, does not reach the lines above and below its own.
fn is_level(a: &Word, b: &Word) -> bool {
    a.turn == b.turn && (a.y - b.y).abs() < 0.55 * a.size.max(b.size).min(1.6 * a.size.min(b.size))
}

fn group_by_line(words: Vec<Word>) -> Vec<Vec<Word>> {
    let mut groups = Vec::<Vec<Word>>::new();
    // A word is compared with the largest of its line, so that a line cannot drift from one word to the next.
    let mut largest = 0;
    for word in words {
        match groups.last_mut() {
            Some(group) if is_level(&group[largest], &word) => {
                let is_blank = |word: &Word| word.text.trim().is_empty();
                if !is_blank(&word) && (word.size > 1.1 * group[largest].size || is_blank(&group[largest])) {
                    largest = group.len();
                }
                group.push(word);
            }
            _ => {
                groups.push(vec![word]);
                largest = 0;
            }
        }
    }
    groups
}

/// Some writers draw a table column by column, or draw a form's values after all its labels. So each of a run of
/// short lines joins an earlier short line at its height, if the run has a figure.
fn join_columns(groups: &mut [Vec<Word>]) {
    let lines: Vec<Option<Line>> = groups.iter().map(|words| Line::of(words.clone(), &[])).collect();
    let short = |index: usize| lines[index].as_ref().filter(|line| !line.is_long());
    let partner = |index: usize| {
        let line = short(index)?;
        let is_beside = |other: &Line| {
            let is_apart = |a: &Word| line.cells.iter().all(|b| a.right < b.left || b.right < a.left);
            // Two tables may stand side by side.
            let are_whole_rows = line.cells.len() > 1 && other.cells.len() > 1 && !is_figure(&line.cells[0].text);
            !are_whole_rows && is_level(&other.cells[0], &line.cells[0]) && other.cells.iter().all(is_apart)
        };
        (index.saturating_sub(500)..index).find(|earlier| short(*earlier).is_some_and(is_beside))
    };
    let partners: Vec<(usize, Option<usize>)> = (0..groups.len()).map(|index| (index, partner(index))).collect();
    for run in partners.chunk_by(|a, b| a.1.is_some() == b.1.is_some()) {
        let mut cells = run.iter().filter_map(|(index, _)| short(*index)).flat_map(|line| &line.cells);
        if !cells.any(|cell| is_figure(&cell.text)) {
            continue;
        }
        for (index, partner) in run {
            if let Some(partner) = partner.filter(|partner| !groups[*partner].is_empty()) {
                let words = std::mem::take(&mut groups[*index]);
                groups[partner].extend(words);
            }
        }
    }
}

pub fn is_wide(c: char) -> bool {
    c.width() == Some(2) && !('\u{ac00}'..='\u{d7a3}').contains(&c)
}

pub const BULLETS: [char; 11] = ['➢', '◆', '❖', '•', '●', '○', '◦', '▪', '■', '‣', '·'];

/// A bullet or a number, as it stands before an item.
pub fn is_marker(text: &str) -> bool {
    let number = text.trim_start_matches(['(', '（']).strip_suffix(['.', ')', '）', '、']).unwrap_or_default();
    let is_numeral = |c: char| c.is_ascii_digit() || "一二三四五六七八九十".contains(c);
    (text.chars().count() == 1 && text.starts_with(BULLETS))
        || ((1..=2).contains(&number.chars().count()) && number.chars().all(is_numeral))
}

/// Adds the next line of a paragraph: Chinese takes no space, and a hyphenated word is joined again.
pub fn append_line(text: &mut String, next: &str) {
    let last_word = text.rsplit(' ').next().and_then(|word| word.strip_suffix('-')).filter(|word| !word.is_empty());
    match last_word {
        Some(word) if word.chars().all(char::is_alphabetic) && next.starts_with(char::is_lowercase) => drop(text.pop()),
        Some(_) => {}
        None if text.is_empty() || (text.ends_with(is_wide) && next.starts_with(is_wide)) => {}
        None => text.push(' '),
    }
    *text += next;
}

/// Shortens the dotted leaders of a table of contents, which cost many tokens.
pub fn without_leaders(text: &str) -> String {
    let Some(start) = text.find(". . . . .").or_else(|| text.find(".......")) else { return text.to_owned() };
    let rest = text[start..].trim_start_matches(['.', ' ']);
    // The last dot may be the point of a figure such as .25.
    let has_point = text[..text.len() - rest.len()].ends_with(" .") && rest.starts_with(|c: char| c.is_ascii_digit());
    format!("{} … {}{rest}", text[..start].trim_end(), if has_point { "." } else { "" }).trim_end().to_owned()
}
