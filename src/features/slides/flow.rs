//! Pours blocks into a frame, and into as many more as they need.

use std::collections::VecDeque;

use super::design::{Frame, Rect};
use super::measure::{CODE_INSET, Grid, Ruler};
use super::outline::{Block, Paragraph, Role, Table};

pub const MAX_SLIDES: usize = 500;
/// Between a table, a figure, code and text.
const GAP: f64 = 12.0;
/// The least share of a frame's height that a chart or a picture gets.
const FIGURE_SHARE: f64 = 0.6;
/// Text shrinks this far to stay on one slide.
const SCALES: [f64; 3] = [1.0, 0.9, 0.8];
const SMALLEST: f64 = 16.0;
const MOST_AIR: f64 = 16.0;

/// What one frame holds.
pub struct Pane {
    pub frame: Frame,
    scale: f64,
    air: f64,
    /// Each with its height.
    pub blocks: Vec<(Block, f64)>,
    /// The columns of a table that spans slides stay as they are.
    grids: Vec<Grid>,
}

/// What becomes one shape.
pub enum Item<'a> {
    Text(Vec<&'a Paragraph>),
    Table(&'a Table, &'a Grid),
    Figure(&'a Block),
}

/// On one pane if smaller text does it, else on as few as will do, filled evenly.
pub fn fit(blocks: &[Block], frame: &Frame) -> Vec<Pane> {
    if let Some(pane) = scales(frame).find_map(|scale| whole(blocks, Ruler::new(frame, scale))) {
        return vec![pane];
    }
    let ruler = Ruler::new(frame, 1.0);
    let full = pour(blocks, ruler, 1.0, MAX_SLIDES);
    let is_short = full.len() <= 4 && !blocks.iter().any(Block::is_figure);
    let mut evener =
        (5..10).filter(|_| is_short).map(|tenths| pour(blocks, ruler, f64::from(tenths) / 10.0, full.len()));
    evener.find(|panes| panes.len() == full.len()).unwrap_or(full)
}

pub fn scales(frame: &Frame) -> impl Iterator<Item = f64> {
    SCALES.into_iter().filter(|scale| *scale == 1.0 || scale * frame.levels[0].size >= SMALLEST)
}

pub fn whole(blocks: &[Block], ruler: Ruler<'_>) -> Option<Pane> {
    let mut panes = pour(blocks, ruler, 1.0, 1);
    panes.pop().filter(|_| panes.is_empty())
}

/// Fills each pane up to a share of its height. It gives up once there are more than `most`.
pub fn pour(blocks: &[Block], ruler: Ruler<'_>, share: f64, most: usize) -> Vec<Pane> {
    let grid = |block: &Block| if let Block::Table(table) = block { Some(ruler.grid(table)) } else { None };
    let mut queue: VecDeque<_> = blocks.iter().map(|block| (block.clone(), grid(block))).collect();
    let (mut panes, mut pane) = (Vec::new(), Pane::new(ruler));
    let full = ruler.frame.rect.height - ruler.frame.insets.1;
    while let Some((mut block, grid)) = queue.pop_front().filter(|_| panes.len() < most) {
        // A heading may not be left behind, so what follows it has to start here.
        let is_first =
            pane.blocks.len() <= 1 && pane.blocks.iter().all(|(block, _)| block.role() == Some(Role::Heading));
        let room = full * if is_first && grid.is_none() { 1.0 } else { share } - pane.used() - pane.gap(&block);
        let mut rest = None;
        if pane.height(&block, grid.as_ref()) > room {
            rest = match (&mut block, &grid) {
                (Block::Table(table), Some(grid)) => split_table(table, grid, room, is_first).map(Block::Table),
                (Block::Text(paragraph), _) if is_first => split_text(paragraph, ruler, room).map(Block::Text),
                _ => None,
            };
            if rest.is_none() && !is_first {
                let carried = pane.loose_end(&block);
                queue.push_front((block, grid));
                carried.into_iter().rev().for_each(|block| queue.push_front((block, None)));
                panes.push(std::mem::replace(&mut pane, Pane::new(ruler)));
                continue;
            }
        }
        let height = pane.gap(&block) + pane.height(&block, grid.as_ref());
        pane.blocks.push((block, height));
        pane.grids.extend(grid.clone());
        if let Some(rest) = rest {
            queue.push_front((rest, grid));
            panes.push(std::mem::replace(&mut pane, Pane::new(ruler)));
        }
    }
    panes.push(pane);
    panes
}

/// Spreads out short text, alike in each of a slide's columns, so that it does not huddle at the top.
pub fn aerate(panes: &mut [Pane]) {
    let is_text =
        |pane: &&mut Pane| pane.blocks.iter().all(|(block, _)| block.role().is_some_and(|it| it != Role::Code));
    let mut texts: Vec<_> = panes.iter_mut().filter(is_text).collect();
    let spare = |pane: &&mut Pane| (pane.frame.rect.height * 0.85 - pane.used()).max(0.0) / pane.blocks.len() as f64;
    let air = texts.iter().map(spare).fold(MOST_AIR, f64::min).floor();
    texts.iter_mut().for_each(|pane| pane.air = air);
}

fn split_text(paragraph: &mut Paragraph, ruler: Ruler<'_>, room: f64) -> Option<Paragraph> {
    let runs = ruler.paragraph(paragraph).split_off(&mut paragraph.runs, room);
    let role = if matches!(paragraph.role, Role::Bullet | Role::Number(_)) { Role::Continued } else { paragraph.role };
    (!runs.is_empty()).then_some(Paragraph { role, level: paragraph.level, runs })
}

/// Leaves the rows that fit, and returns the others under the same header. `None` if the table should move as it is.
fn split_table(table: &mut Table, grid: &Grid, room: f64, must_start: bool) -> Option<Table> {
    let heights = table.rows.iter().scan(0.0, |sum, row| {
        *sum += grid.height(row);
        Some(*sum)
    });
    let fitting = heights.take_while(|sum| *sum <= room).count();
    if (fitting < 3 && !must_start) || table.rows.len() < 2 {
        return None;
    }
    let mut rows = table.rows.split_off(fitting.max(2));
    if fitting < 2 {
        let room = room - grid.height(&table.rows[0]);
        let rest: Vec<_> =
            grid.cells().zip(&mut table.rows[1]).map(|(setting, cell)| setting.split_off(cell, room)).collect();
        rows.splice(..0, rest.iter().any(|cell| !cell.is_empty()).then_some(rest));
    }
    rows.insert(0, table.rows[0].clone());
    (rows.len() > 1).then(|| Table { alignments: table.alignments.clone(), rows })
}

/// Whether two blocks go in one shape.
fn is_joined(above: &Block, below: &Block) -> bool {
    above.role().zip(below.role()).is_some_and(|(above, below)| (above == Role::Code) == (below == Role::Code))
}

impl Pane {
    fn new(ruler: Ruler<'_>) -> Self {
        Self { frame: ruler.frame.clone(), scale: ruler.scale, air: 0.0, blocks: Vec::new(), grids: Vec::new() }
    }

    pub fn ruler(&self) -> Ruler<'_> {
        Ruler { air: self.air, ..Ruler::new(&self.frame, self.scale) }
    }

    pub fn used(&self) -> f64 {
        self.blocks.iter().map(|(_, height)| height).sum()
    }

    /// The room that a block needs above and around itself if it starts a shape.
    fn gap(&self, block: &Block) -> f64 {
        let padding = if block.role() == Some(Role::Code) { 2.0 * CODE_INSET } else { 0.0 };
        match self.blocks.last() {
            Some((above, _)) if is_joined(above, block) => 0.0,
            Some(_) => GAP + padding,
            None => padding,
        }
    }

    fn height(&self, block: &Block, grid: Option<&Grid>) -> f64 {
        match (block, grid) {
            (Block::Text(paragraph), _) => self.ruler().paragraph(paragraph).height(&paragraph.runs),
            (Block::Table(table), Some(grid)) => table.rows.iter().map(|row| grid.height(row)).sum(),
            _ => self.frame.rect.height * FIGURE_SHARE,
        }
    }

    /// Takes off the end what belongs with the block that did not fit: its heading, or the start of its item.
    fn loose_end(&mut self, next: &Block) -> Vec<Block> {
        let is_inner = |block: &Block| matches!(block, Block::Text(text) if text.level > 0);
        let mut start = self.blocks.len();
        if is_inner(next) {
            let item = self.blocks.iter().rposition(|(block, _)| !is_inner(block));
            start =
                item.filter(|&at| at >= 2 && start - at <= 4 && self.blocks[at].0.role().is_some()).unwrap_or(start);
        }
        if start > 1 && self.blocks[start - 1].0.role() == Some(Role::Heading) {
            start -= 1;
        }
        self.blocks.drain(start..).map(|(block, _)| block).collect()
    }

    /// The shapes from top to bottom. Figures take the room that is left, or else text that comes last does.
    pub fn items(&self) -> Vec<(Item<'_>, Rect)> {
        let (frame, mut grids) = (self.frame.rect, self.grids.iter());
        let figures = self.blocks.iter().filter(|(block, _)| block.is_figure()).count();
        let (spare, mut top) = ((frame.height - self.used()).max(0.0), frame.y);
        let mut groups = self.blocks.chunk_by(|above, below| is_joined(&above.0, &below.0)).peekable();
        let mut items = Vec::new();
        while let Some(group) = groups.next() {
            let (first, gap) = (&group[0].0, if items.is_empty() { 0.0 } else { GAP });
            let (y, mut height) = (top + gap, group.iter().map(|(_, height)| height).sum::<f64>() - gap);
            let item = match first {
                Block::Text(text) => {
                    if groups.peek().is_none() && text.role != Role::Code {
                        height = if items.is_empty() { frame.height } else { frame.y + frame.height - y };
                    }
                    let texts = group
                        .iter()
                        .filter_map(|(block, _)| if let Block::Text(text) = block { Some(text) } else { None });
                    Some(Item::Text(texts.collect()))
                }
                Block::Table(table) => grids.next().map(|grid| Item::Table(table, grid)),
                figure => {
                    height += spare / figures as f64;
                    Some(Item::Figure(figure))
                }
            };
            items.extend(item.map(|item| (item, Rect { y, height, ..frame })));
            top = y + height;
        }
        items
    }
}
