//! Lays blocks out in a frame, and continues in more frames if they do not fit.

use std::collections::VecDeque;

use super::design::{Frame, Rect};
use super::measure::{CODE_INSET, Grid, Measurer};
use super::outline::{Block, Paragraph, Role, Table};

pub const MAX_SLIDES: usize = 500;
/// The vertical space between tables, figures, code and text.
const GAP: f64 = 12.0;
/// The least share of a frame's height that a chart or a picture gets.
const FIGURE_SHARE: f64 = 0.6;
/// The factors by which text may shrink to stay on one slide.
const SCALES: [f64; 3] = [1.0, 0.9, 0.8];
const MIN_FONT_SIZE: f64 = 16.0;
const MAX_EXTRA_SPACING: f64 = 16.0;

/// The content of one frame.
pub struct Pane {
    pub frame: Frame,
    scale: f64,
    extra_spacing: f64,
    /// Each block with its height.
    pub blocks: Vec<(Block, f64)>,
    /// The column widths of each table. They are stored so that a table keeps them across slides.
    grids: Vec<Grid>,
}

/// The content of one shape.
pub enum Item<'a> {
    Text(Vec<&'a Paragraph>),
    Table(&'a Table, &'a Grid),
    Figure(&'a Block),
}

/// Fits the blocks on one pane if smaller text allows it. Otherwise it spreads them evenly over as few panes as
/// possible.
pub fn fit(blocks: &[Block], frame: &Frame) -> Vec<Pane> {
    if let Some(pane) = scales(frame).find_map(|scale| fit_on_one_pane(blocks, Measurer::new(frame, scale))) {
        return vec![pane];
    }
    let measurer = Measurer::new(frame, 1.0);
    let full = paginate(blocks, measurer, 1.0, MAX_SLIDES);
    let is_short = full.len() <= 4 && !blocks.iter().any(Block::is_figure);
    let mut balanced =
        (5..10).filter(|_| is_short).map(|tenths| paginate(blocks, measurer, f64::from(tenths) / 10.0, full.len()));
    balanced.find(|panes| panes.len() == full.len()).unwrap_or(full)
}

pub fn scales(frame: &Frame) -> impl Iterator<Item = f64> {
    SCALES.into_iter().filter(|scale| *scale == 1.0 || scale * frame.levels[0].size >= MIN_FONT_SIZE)
}

pub fn fit_on_one_pane(blocks: &[Block], measurer: Measurer<'_>) -> Option<Pane> {
    let mut panes = paginate(blocks, measurer, 1.0, 1);
    panes.pop().filter(|_| panes.is_empty())
}

/// Fills each pane up to `share` of its height, and gives up once there are more than `max_panes` panes.
pub fn paginate(blocks: &[Block], measurer: Measurer<'_>, share: f64, max_panes: usize) -> Vec<Pane> {
    let grid = |block: &Block| if let Block::Table(table) = block { Some(measurer.grid(table)) } else { None };
    let mut queue: VecDeque<_> = blocks.iter().map(|block| (block.clone(), grid(block))).collect();
    let mut panes = Vec::new();
    let mut pane = Pane::new(measurer);
    let full = measurer.frame.rect.height - measurer.frame.insets.1;
    while let Some((mut block, grid)) = queue.pop_front().filter(|_| panes.len() < max_panes) {
        // A heading must not be alone on a pane, so the block after it has to start on this pane.
        let is_first =
            pane.blocks.len() <= 1 && pane.blocks.iter().all(|(block, _)| block.role() == Some(Role::Heading));
        let room = full * if is_first && grid.is_none() { 1.0 } else { share } - pane.used() - pane.gap(&block);
        let mut rest = None;
        if pane.height(&block, grid.as_ref()) > room {
            rest = match (&mut block, &grid) {
                (Block::Table(table), Some(grid)) => split_table(table, grid, room, is_first).map(Block::Table),
                (Block::Text(paragraph), _) if is_first => split_text(paragraph, measurer, room).map(Block::Text),
                _ => None,
            };
            if rest.is_none() && !is_first {
                let carried = pane.take_kept_with(&block);
                queue.push_front((block, grid));
                for block in carried.into_iter().rev() {
                    queue.push_front((block, None));
                }
                panes.push(std::mem::replace(&mut pane, Pane::new(measurer)));
                continue;
            }
        }
        let height = pane.gap(&block) + pane.height(&block, grid.as_ref());
        pane.blocks.push((block, height));
        pane.grids.extend(grid.clone());
        if let Some(rest) = rest {
            queue.push_front((rest, grid));
            panes.push(std::mem::replace(&mut pane, Pane::new(measurer)));
        }
    }
    panes.push(pane);
    panes
}

/// Adds space between short paragraphs, so that they do not crowd at the top. Each column of a slide gets the same
/// spacing.
pub fn spread_paragraphs(panes: &mut [Pane]) {
    let is_text =
        |pane: &&mut Pane| pane.blocks.iter().all(|(block, _)| block.role().is_some_and(|it| it != Role::Code));
    let mut texts: Vec<_> = panes.iter_mut().filter(is_text).collect();
    let spare = |pane: &&mut Pane| (pane.frame.rect.height * 0.85 - pane.used()).max(0.0) / pane.blocks.len() as f64;
    let extra_spacing = texts.iter().map(spare).fold(MAX_EXTRA_SPACING, f64::min).floor();
    for pane in &mut texts {
        pane.extra_spacing = extra_spacing;
    }
}

fn split_text(paragraph: &mut Paragraph, measurer: Measurer<'_>, room: f64) -> Option<Paragraph> {
    let runs = measurer.paragraph(paragraph).split_off(&mut paragraph.runs, room);
    let role = if matches!(paragraph.role, Role::Bullet | Role::Number(_)) { Role::Continued } else { paragraph.role };
    (!runs.is_empty()).then_some(Paragraph { role, level: paragraph.level, runs })
}

/// Keeps the rows that fit, and returns the others under the same header. Returns `None` if the whole table should
/// move.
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
            grid.cells().zip(&mut table.rows[1]).map(|(metrics, cell)| metrics.split_off(cell, room)).collect();
        if rest.iter().any(|cell| !cell.is_empty()) {
            rows.insert(0, rest);
        }
    }
    rows.insert(0, table.rows[0].clone());
    (rows.len() > 1).then(|| Table { alignments: table.alignments.clone(), rows })
}

/// Whether two blocks go in one shape.
fn is_joined(above: &Block, below: &Block) -> bool {
    above.role().zip(below.role()).is_some_and(|(above, below)| (above == Role::Code) == (below == Role::Code))
}

impl Pane {
    fn new(measurer: Measurer<'_>) -> Self {
        Self {
            frame: measurer.frame.clone(),
            scale: measurer.scale,
            extra_spacing: 0.0,
            blocks: Vec::new(),
            grids: Vec::new(),
        }
    }

    pub fn measurer(&self) -> Measurer<'_> {
        Measurer { extra_spacing: self.extra_spacing, ..Measurer::new(&self.frame, self.scale) }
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
            (Block::Text(paragraph), _) => self.measurer().paragraph(paragraph).height(&paragraph.runs),
            (Block::Table(table), Some(grid)) => table.rows.iter().map(|row| grid.height(row)).sum(),
            _ => self.frame.rect.height * FIGURE_SHARE,
        }
    }

    /// Removes the trailing blocks that must stay with `next`, which did not fit: its heading, or the start of its list
    /// item.
    fn take_kept_with(&mut self, next: &Block) -> Vec<Block> {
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

    /// The shapes from top to bottom. Spare room goes to the figures or, if there are none, to text that comes last.
    pub fn items(&self) -> Vec<(Item<'_>, Rect)> {
        let frame = self.frame.rect;
        let mut grids = self.grids.iter();
        let figures = self.blocks.iter().filter(|(block, _)| block.is_figure()).count();
        let spare = (frame.height - self.used()).max(0.0);
        let mut top = frame.y;
        let mut groups = self.blocks.chunk_by(|above, below| is_joined(&above.0, &below.0)).peekable();
        let mut items = Vec::new();
        while let Some(group) = groups.next() {
            let first = &group[0].0;
            let gap = if items.is_empty() { 0.0 } else { GAP };
            let y = top + gap;
            let mut height = group.iter().map(|(_, height)| height).sum::<f64>() - gap;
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
