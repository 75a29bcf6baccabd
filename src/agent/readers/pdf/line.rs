//! Groups words into lines, and joins lines into paragraphs.

use unicode_width::UnicodeWidthChar;

pub type Point = (f64, f64);

/// Gaps, in multiples of the font's size: one that parts words, the same for Chinese, and one that parts columns.
const SPACE: f64 = 0.15;
const WIDE_SPACE: f64 = 0.6;
const GUTTER: f64 = 1.5;

/// Glyphs that were drawn together. `y` is their baseline.
pub struct Word {
    pub text: String,
    pub left: f64,
    pub right: f64,
    pub y: f64,
    pub size: f64,
    /// Its direction on the page, in quarter turns.
    pub turn: u8,
    pub is_code: bool,
}

/// A point of the page as it is when text of this direction runs to the right, with `y` growing downwards.
pub fn upright((x, y): Point, turn: u8) -> Point {
    match turn {
        0 => (x, -y),
        1 => (y, x),
        2 => (-x, y),
        _ => (-y, -x),
    }
}

pub struct Line {
    /// Its stretches of text, parted by wide gaps. There is at least one.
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
    pub fn of(mut words: Vec<Word>) -> Option<Self> {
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
        let (mut cells, mut is_spaced) = (Vec::<Word>::new(), false);
        for word in words {
            let text = word.text.trim();
            is_spaced |= word.text.starts_with(' ');
            match cells.last_mut() {
                _ if text.is_empty() => continue,
                Some(cell) if is_code || word.left - cell.right < GUTTER * size || is_marker(&cell.text) => {
                    let gap = (word.left - cell.right) / size;
                    let is_chinese = cell.text.ends_with(is_wide) && text.starts_with(is_wide);
                    if is_spaced || gap > if is_chinese { WIDE_SPACE } else { SPACE } {
                        cell.text += &" ".repeat(if is_code {
                            ((gap / 0.6).round() as usize + usize::from(is_spaced && gap < 0.3)).clamp(1, 40)
                        } else {
                            1
                        });
                    }
                    cell.text += text;
                    cell.right = cell.right.max(word.right);
                }
                _ => cells.push(Word { text: text.to_owned(), ..word }),
            }
            is_spaced = word.text.ends_with(' ');
        }
        Some(Self { left: cells.first()?.left, right: cells.last()?.right, cells, y, size, turn, is_code })
    }

    pub fn text(&self) -> String {
        self.cells.iter().map(|cell| &*cell.text).collect::<Vec<_>>().join("  ")
    }
}

/// Groups words into lines in drawing order, which is the reading order in nearly every file, even with columns.
pub fn lines(words: Vec<Word>) -> Vec<Line> {
    let mut groups = Vec::<Vec<Word>>::new();
    for word in words {
        let goes_on = |last: &Word| last.turn == word.turn && (last.y - word.y).abs() < 0.55 * last.size.max(word.size);
        match groups.last_mut() {
            Some(group) if group.last().is_some_and(goes_on) => group.push(word),
            _ => groups.push(vec![word]),
        }
    }
    groups.into_iter().filter_map(Line::of).collect()
}

pub fn is_wide(c: char) -> bool {
    c.width() == Some(2) && !('\u{ac00}'..='\u{d7a3}').contains(&c)
}

pub const BULLETS: [char; 8] = ['•', '●', '○', '◦', '▪', '■', '‣', '·'];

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
