//! How much room text takes, in points. The viewer chooses the fonts, so these are estimates that err on the large side.

use unicode_width::UnicodeWidthChar;

use super::design::{Frame, Level};
use super::outline::{Paragraph, Role, Row, Run, Table, text_of};

/// Left plus right, and top plus bottom.
pub const CELL_INSETS: (f64, f64) = (20.0, 14.0);
pub const CODE_INSET: f64 = 12.0;
/// The room for a list's number.
pub const NUMBER_INDENT: f64 = 34.0;
const TABLE_SIZE: f64 = 18.0;

pub fn is_chinese(text: &str) -> bool {
    text.chars().any(|c| matches!(c, '\u{3400}'..='\u{9fff}'))
}

/// As a share of the font's size.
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
    let mut chances = unicode_linebreak::linebreaks(&text).map(|(at, _)| at).peekable();
    let widths = runs.iter().flat_map(|run| run.text.chars().map(move |c| advance(c, run)));
    // The last place where this line could end, and how wide it is there.
    let (mut breaks, mut used, mut chance) = (Vec::new(), 0.0, None);
    for ((at, c), width) in text.char_indices().zip(widths) {
        if chances.next_if_eq(&at).is_some() && used > 0.0 {
            chance = Some((at, used));
        }
        if c == '\n' {
            breaks.push(at + 1);
            (used, chance) = (0.0, None);
        }
        while used + width > ems && used > 0.0 && c != ' ' {
            let (end, before) = chance.take().unwrap_or((at, used));
            breaks.push(end);
            used -= before;
        }
        used += width;
    }
    breaks
}

/// Text in one size, in a column.
#[derive(Clone, Copy)]
pub struct Setting {
    pub size: f64,
    pub width: f64,
    pub spacing: f64,
    pub before: f64,
}

impl Setting {
    fn line(&self, runs: &[Run]) -> f64 {
        self.size * self.spacing * if runs.iter().any(|run| is_chinese(&run.text)) { 1.32 } else { 1.2 }
    }

    pub fn height(&self, runs: &[Run]) -> f64 {
        self.before + self.line(runs) * self.lines(runs) as f64
    }

    pub fn lines(&self, runs: &[Run]) -> usize {
        1 + breaks(runs, self.width / self.size).len()
    }

    /// Leaves what fits in this height, and at least a line, and returns the rest.
    pub fn split_off(&self, runs: &mut Vec<Run>, height: f64) -> Vec<Run> {
        let lines = (((height - self.before) / self.line(runs)) as usize).max(1);
        let Some(&(mut left)) = breaks(runs, self.width / self.size).get(lines - 1) else { return Vec::new() };
        let mut rest = Vec::new();
        for run in runs.iter_mut() {
            let kept = left.min(run.text.len());
            rest.push(Run { text: run.text.split_off(kept), style: run.style.clone() });
            left -= kept;
        }
        [&mut *runs, &mut rest].into_iter().for_each(|runs| runs.retain(|run| !run.text.is_empty()));
        runs.last_mut().into_iter().for_each(|run| run.text.truncate(run.text.trim_end().len()));
        rest
    }
}

/// A frame, with its lettering made smaller by a factor.
#[derive(Clone, Copy)]
pub struct Ruler<'a> {
    pub frame: &'a Frame,
    pub scale: f64,
    /// More space between paragraphs, taken from room that would be left over.
    pub air: f64,
}

impl<'a> Ruler<'a> {
    pub fn new(frame: &'a Frame, scale: f64) -> Self {
        Self { frame, scale, air: 0.0 }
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

    pub fn paragraph(&self, paragraph: &Paragraph) -> Setting {
        let (Level { size, before, spacing, .. }, width) = (self.frame.levels[paragraph.level], self.frame.rect.width);
        let text = width - self.frame.insets.0 - self.indent(paragraph);
        match paragraph.role {
            Role::Code => Setting {
                size: (size.min(16.0) * self.scale).round(),
                width: width - 2.0 * CODE_INSET,
                spacing: 1.0,
                before: 0.0,
            },
            // It is bold.
            Role::Heading => Setting { size: (size * self.scale).round(), width: text / 1.08, spacing, before },
            _ => Setting { size: (size * self.scale).round(), width: text, spacing, before },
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
        let (wanted, room): (Vec<f64>, _) = ((0..count).map(longest).collect(), self.frame.rect.width);
        // Narrow columns are served first, and the wide ones share what is left.
        let mut order: Vec<usize> = (0..count).collect();
        order.sort_by(|a, b| wanted[*a].total_cmp(&wanted[*b]));
        let (mut widths, mut left) = (vec![0.0; count], room);
        for (served, column) in order.into_iter().enumerate() {
            widths[column] = wanted[column].min(left / (count - served) as f64);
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
    pub fn cells(&self) -> impl Iterator<Item = Setting> {
        self.widths.iter().map(|width| Setting {
            size: self.size,
            width: (width - CELL_INSETS.0) / 1.08,
            spacing: 1.0,
            before: CELL_INSETS.1,
        })
    }

    pub fn height(&self, row: &Row) -> f64 {
        self.cells().zip(row).map(|(setting, cell)| setting.height(cell)).fold(0.0, f64::max)
    }
}
