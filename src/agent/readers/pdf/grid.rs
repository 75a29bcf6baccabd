//! Finds the grids that a page draws with rules (straight lines).

use super::line::{Point, Word, upright};

/// Rules within this many points of each other count as touching, or as the same rule.
pub const NEAR: f64 = 3.0;
/// A page with more rules than this is taken for a drawing.
const MAX_RULES: usize = 1000;

/// A horizontal or vertical stroke: where it lies on one axis, and its ends on the other.
#[derive(Clone, Copy)]
struct Rule {
    at: f64,
    from: f64,
    to: f64,
}

impl Rule {
    fn spans(&self, place: f64, slack: f64) -> bool {
        self.from - slack <= place && place <= self.to + slack
    }
}

/// Rules that touch one another.
#[derive(Default)]
pub struct Grid {
    across: Vec<Rule>,
    down: Vec<Rule>,
    /// Left, top, right and bottom.
    bounds: [f64; 4],
}

/// The grids of a page whose text runs in this direction.
pub fn find(strokes: &[[Point; 2]], turn: u8) -> Vec<Grid> {
    let (mut across, mut down) = (Vec::new(), Vec::new());
    for [(x0, y0), (x1, y1)] in strokes.iter().map(|ends| ends.map(|end| upright(end, turn))) {
        match ((x1 - x0).abs() < 1.0, (y1 - y0).abs() < 1.0) {
            (false, true) => across.push(Rule { at: y0, from: x0.min(x1), to: x0.max(x1) }),
            (true, false) => down.push(Rule { at: x0, from: y0.min(y1), to: y0.max(y1) }),
            _ => {}
        }
    }
    let (mut across, mut down, mut grids) = (fuse(across), fuse(down), Vec::new());
    if across.len() + down.len() > MAX_RULES {
        return grids;
    }
    let touches =
        |rule: &Rule, others: &[Rule]| others.iter().any(|it| it.spans(rule.at, NEAR) && rule.spans(it.at, NEAR));
    while let Some(first) = down.pop() {
        let (mut grid, mut known) = (Grid { down: vec![first], ..Grid::default() }, 0);
        while known < grid.down.len() {
            let new = &grid.down[std::mem::replace(&mut known, grid.down.len())..];
            grid.across.extend(across.extract_if(.., |rule| touches(rule, new)));
            grid.down.extend(down.extract_if(.., |rule| touches(rule, &grid.across)));
        }
        let extent = |rules: &[Rule]| {
            rules.iter().fold((f64::MAX, f64::MIN), |(from, to), it| (from.min(it.from), to.max(it.to)))
        };
        let ((left, right), (top, bottom)) = (extent(&grid.across), extent(&grid.down));
        let is_divided =
            |rules: &[Rule], from: f64, to: f64| rules.iter().any(|it| from + NEAR < it.at && it.at < to - NEAR);
        if is_divided(&grid.down, left, right) && is_divided(&grid.across, top, bottom) {
            grids.push(Grid { bounds: [left, top, right, bottom], ..grid });
        }
    }
    grids
}

/// Joins the pieces of each rule, since many writers draw one cell at a time.
fn fuse(mut rules: Vec<Rule>) -> Vec<Rule> {
    rules.sort_by(|a, b| a.at.total_cmp(&b.at));
    let mut level = f64::MIN;
    for rule in &mut rules {
        level = if rule.at - level > NEAR { rule.at } else { level };
        rule.at = level;
    }
    rules.sort_by(|a, b| a.at.total_cmp(&b.at).then(a.from.total_cmp(&b.from)));
    rules.dedup_by(|next, kept| {
        let is_one = next.at == kept.at && next.from <= kept.to + NEAR;
        kept.to = if is_one { kept.to.max(next.to) } else { kept.to };
        is_one
    });
    rules.retain(|rule| rule.to - rule.from > NEAR);
    rules
}

impl Grid {
    /// The row and column of the cell that holds a word. Only rules that pass it count, so merged cells stay whole.
    pub fn cell(&self, word: &Word) -> Option<(usize, usize)> {
        let (x, y) = anchor(word);
        let [left, top, right, bottom] = self.bounds;
        let index = |rules: &[Rule], start: f64, place: f64, other: f64| {
            let before = rules.iter().filter(|rule| rule.at < place && rule.spans(other, 0.0));
            (before.fold(start, |nearest, rule| nearest.max(rule.at)) - start) as usize / NEAR as usize
        };
        let is_inside = (left..right).contains(&x) && (top..bottom).contains(&y);
        is_inside.then(|| (index(&self.across, top, y, x), index(&self.down, left, x, y)))
    }

    /// The positions of the rules on the left and on the right of a word.
    pub fn sides(&self, word: &Word) -> (f64, f64) {
        let (x, y) = anchor(word);
        let rules = self.down.iter().filter(|rule| rule.spans(y, 0.0));
        rules.fold((self.bounds[0], self.bounds[2]), |(left, right), rule| {
            if rule.at < x { (left.max(rule.at), right) } else { (left, right.min(rule.at)) }
        })
    }

    /// The positions of its sides and its vertical rules, from the left.
    pub fn edges(&self) -> Vec<f64> {
        let mut edges: Vec<f64> =
            self.down.iter().map(|rule| rule.at).chain([self.bounds[0], self.bounds[2]]).collect();
        edges.sort_by(f64::total_cmp);
        edges.dedup_by(|next, kept| *next - *kept <= NEAR);
        edges
    }

    /// Whether the words fill it as a table's do. Charts and titled frames also have rules, but are not tables.
    pub fn is_table(&self, words: &[Word]) -> bool {
        let mut cells: Vec<_> =
            words.iter().filter(|word| !word.text.trim().is_empty()).filter_map(|it| self.cell(it)).collect();
        cells.sort_unstable();
        cells.dedup();
        let rows = cells.chunk_by(|a, b| a.0 == b.0);
        rows.clone().count() > 1 && rows.clone().filter(|row| row.len() > 1).count() * 2 >= rows.count()
    }
}

/// A point inside a word's first character. The rest of the word may run past the end of its cell.
fn anchor(word: &Word) -> Point {
    (word.left + (word.right - word.left).min(word.size) / 2.0, word.y - 0.3 * word.size)
}
