//! How much room text takes, in points. The viewer chooses the fonts, so these are estimates that err on the large side.

use unicode_width::UnicodeWidthChar;

use super::design::{Frame, Level};
use super::outline::{Paragraph, Role, Row, Run, Table, text_of};

/// A table cell's inner margins: left plus right, and top plus bottom.
pub const CELL_INSETS: (f64, f64) = (20.0, 14.0);
pub const CODE_INSET: f64 = 12.0;
/// The room for a list's number.
pub const NUMBER_INDENT: f64 = 34.0;
const TABLE_SIZE: f64 = 18.0;

pub fn is_chinese(text: &str) -> bool {
    text.chars().any(|c| matches!(c, '\u{3400}'..='\u{9fff}'))
}

/// The width of a character, as a share of the font's size.
fn advance(c: char, run: &Run) -> f64 {
    let regular = match c {
        '\n' => return 0.0,
        _ if !c.is_ascii() && (c.width() == Some(2) || "“”‘’—…·".contains(c)) => return 1.0,
        _ if run.style.is_code => return 0.61,
        ' ' | 'i' | 'j' | 'l' | 'I' | 'f' | 't' | '.' | ',' | ':' | ';' | '!' | '\'' | '|' | '/' => 0.29,
        'r' | '-' | '(' | ')' | '[' | ']' => 0.35,
        'm' | 'M' | 'W' | '@' | '%' => 0.92,
        'w' | 'A'..='Z' | '&' => 0.73,
        _ => 0.57,
    };
    regular * if run.style.is_bold { 1.08 } else { 1.0 }
}

/// The offset, in the runs' joined text, of each line after the first.
fn breaks(runs: &[Run], ems: f64) -> Vec<usize> {
    let text = text_of(runs);
    let mut opportunities = unicode_linebreak::linebreaks(&text).map(|(at, _)| at).peekable();
    let widths = runs.iter().flat_map(|run| run.text.chars().map(move |c| advance(c, run)));
    let mut breaks = Vec::new();
    let mut used = 0.0;
    // The last place where this line could end, and the line's width up to there.
    let mut last_opportunity = None;
    for ((at, c), width) in text.char_indices().zip(widths) {
        if opportunities.next_if_eq(&at).is_some() && used > 0.0 {
            last_opportunity = Some((at, used));
        }
        if c == '\n' {
            breaks.push(at + 1);
            used = 0.0;
            last_opportunity = None;
        }
        while used + width > ems && used > 0.0 && c != ' ' {
            let (end, before) = last_opportunity.take().unwrap_or((at, used));
            breaks.push(end);
            used -= before;
        }
        used += width;
    }
    breaks
}

/// The metrics of text that has one size and wraps at one width.
#[derive(Clone, Copy)]
pub struct TextMetrics {
    pub size: f64,
    pub width: f64,
    pub spacing: f64,
    pub before: f64,
}

impl TextMetrics {
    fn line_height(&self, runs: &[Run]) -> f64 {
        self.size * self.spacing * if runs.iter().any(|run| is_chinese(&run.text)) { 1.32 } else { 1.2 }
    }

    pub fn height(&self, runs: &[Run]) -> f64 {
        self.before + self.line_height(runs) * self.lines(runs) as f64
    }

    pub fn lines(&self, runs: &[Run]) -> usize {
        1 + breaks(runs, self.width / self.size).len()
    }

    /// Keeps the text that fits in `height`, which is at least one line, and returns the rest.
    pub fn split_off(&self, runs: &mut Vec<Run>, height: f64) -> Vec<Run> {
        let lines = (((height - self.before) / self.line_height(runs)) as usize).max(1);
        let Some(&(mut left)) = breaks(runs, self.width / self.size).get(lines - 1) else { return Vec::new() };
        let mut rest = Vec::new();
        for run in runs.iter_mut() {
            let kept = left.min(run.text.len());
            rest.push(Run { text: run.text.split_off(kept), style: run.style.clone() });
            left -= kept;
        }
        runs.retain(|run| !run.text.is_empty());
        rest.retain(|run| !run.text.is_empty());
        if let Some(last) = runs.last_mut() {
            last.text.truncate(last.text.trim_end().len());
        }
        rest
    }
}

/// Measures text in a frame, with the frame's font sizes multiplied by `scale`.
#[derive(Clone, Copy)]
pub struct Measurer<'a> {
    pub frame: &'a Frame,
    pub scale: f64,
    /// More space between paragraphs, taken from room that would be left over.
    pub extra_spacing: f64,
}

impl<'a> Measurer<'a> {
    pub fn new(frame: &'a Frame, scale: f64) -> Self {
        Self { frame, scale, extra_spacing: 0.0 }
    }

    pub fn indent(&self, paragraph: &Paragraph) -> f64 {
        let levels = &self.frame.levels;
        match paragraph.role {
            Role::Bullet | Role::Continued => levels[paragraph.level].indent,
            Role::Number(_) => NUMBER_INDENT + paragraph.level.checked_sub(1).map_or(0.0, |outer| levels[outer].indent),
            Role::Quote => 28.0,
            Role::Plain | Role::Heading | Role::Code => 0.0,
        }
    }

    pub fn paragraph(&self, paragraph: &Paragraph) -> TextMetrics {
        let Level { size, before, spacing, .. } = self.frame.levels[paragraph.level];
        let width = self.frame.rect.width;
        let text = width - self.frame.insets.0 - self.indent(paragraph);
        match paragraph.role {
            Role::Code => TextMetrics {
                size: (size.min(16.0) * self.scale).round(),
                width: width - 2.0 * CODE_INSET,
                spacing: 1.0,
                before: 0.0,
            },
            // A heading is bold, so less of it fits on a line.
            Role::Heading => TextMetrics { size: (size * self.scale).round(), width: text / 1.08, spacing, before },
            _ => TextMetrics { size: (size * self.scale).round(), width: text, spacing, before },
        }
    }

    /// Each column gets what its longest cell needs, as far as there is room.
    pub fn grid(&self, table: &Table) -> Grid {
        let count = table.alignments.len();
        let size = (TABLE_SIZE.min(self.frame.rect.width / count as f64 / 6.0).max(12.0) * self.scale).round();
        let longest = |column: usize| {
            let cells = table.rows.iter().filter_map(|row| row.get(column));
            let ems =
                cells.map(|cell| cell.iter().flat_map(|run| run.text.chars().map(move |c| advance(c, run))).sum());
            ems.fold(2.0, f64::max) * 1.1 * size + CELL_INSETS.0
        };
        let wanted: Vec<f64> = (0..count).map(longest).collect();
        let room = self.frame.rect.width;
        // Narrow columns get their width first, and the wide ones share what is left.
        let mut order: Vec<usize> = (0..count).collect();
        order.sort_by(|a, b| wanted[*a].total_cmp(&wanted[*b]));
        let mut widths = vec![0.0; count];
        let mut left = room;
        for (index, column) in order.into_iter().enumerate() {
            widths[column] = wanted[column].min(left / (count - index) as f64);
            left -= widths[column];
        }
        Grid { size, widths: widths.into_iter().map(|width| width * room / (room - left)).collect() }
    }
}

#[derive(Clone)]
pub struct Grid {
    pub size: f64,
    pub widths: Vec<f64>,
}

impl Grid {
    pub fn cells(&self) -> impl Iterator<Item = TextMetrics> {
        self.widths.iter().map(|width| TextMetrics {
            size: self.size,
            width: (width - CELL_INSETS.0) / 1.08,
            spacing: 1.0,
            before: CELL_INSETS.1,
        })
    }

    pub fn height(&self, row: &Row) -> f64 {
        self.cells().zip(row).map(|(metrics, cell)| metrics.height(cell)).fold(0.0, f64::max)
    }
}
