//! Chooses the layout of each slide of an outline, and makes more slides of one that is too full.

use super::design::{Design, Frame, Layout, Rect};
use super::flow::{MAX_SLIDES, Pane, aerate, fit, pour, scales, whole};
use super::measure::Ruler;
use super::outline::{Block, Outline, Paragraph, Role, Run, Slide, text_of};
use crate::system::text::headline;

const TITLE_SCALES: [f64; 5] = [1.0, 0.9, 0.8, 0.7, 0.6];

pub struct Page<'a> {
    pub layout: &'a Layout,
    pub title: Paragraph,
    pub title_scale: f64,
    pub panes: Vec<Pane>,
    pub notes: Vec<String>,
}

/// The pages, and warnings about them.
pub fn pages<'a>(outline: &Outline, design: &'a Design) -> Result<(Vec<Page<'a>>, Vec<String>), String> {
    let (mut pages, mut warnings) = (Vec::<Page<'_>>::new(), outline.warnings.clone());
    let has_sections = outline.slides.iter().any(|slide| !slide.is_major && !slide.title.is_empty());
    let (mut slides, mut title) = (outline.slides.iter().peekable(), &[][..]);
    while let Some(slide) = slides.next() {
        let (mut blocks, mut notes) = (slide.blocks.clone(), slide.notes.clone());
        // After a rule, a slide with no heading goes on under the last one.
        title = if slide.title.is_empty() { title } else { &slide.title };
        let is_cover = slide.is_major && pages.is_empty();
        let is_bare = |next: &&Slide| !next.is_major && !next.title.is_empty() && next.blocks.is_empty();
        if let Some(subtitle) = slides.next_if(|next| is_cover && blocks.is_empty() && is_bare(next)) {
            blocks.push(Block::Text(plain(subtitle.title.clone())));
            notes.extend(subtitle.notes.clone());
        }
        let first = pages.len();
        if is_cover || (slide.is_major && has_sections) || (blocks.is_empty() && !slide.title.is_empty()) {
            let layout = if is_cover { &design.cover } else { &design.section };
            pages.push(Page::new(layout, title.to_vec(), take_subtitle(&mut blocks, layout)));
        }
        let bodies = if blocks.is_empty() { Vec::new() } else { bodies(&blocks, design) };
        let count = bodies.len();
        for (number, (layout, mut panes)) in (1..).zip(bodies) {
            let lead = panes.len().saturating_sub(2);
            aerate(&mut panes[lead..]);
            let counter = (count > 1).then(|| Run::plain(format!(" ({number}/{count})")));
            pages.push(Page::new(layout, title.iter().cloned().chain(counter).collect(), panes));
        }
        if pages.len() > MAX_SLIDES {
            return Err(format!("it makes more than {MAX_SLIDES} slides. Split the outline"));
        }
        let name = headline(&text_of(title), 40);
        if count > 1 {
            warnings.push(format!(
                "\"{name}\" did not fit, and is on slides {} to {}",
                pages.len() + 1 - count,
                pages.len()
            ));
        }
        if pages[first..].iter().any(|page| !fits(&page.title, &page.layout.title, page.title_scale)) {
            warnings
                .push(format!("the title of slide {}, \"{name}\", is too long for its place. Shorten it", first + 1));
        }
        let spoken = first.min(pages.len().saturating_sub(1));
        pages.get_mut(spoken).into_iter().for_each(|page| page.notes.append(&mut notes));
    }
    Ok((pages, warnings))
}

impl<'a> Page<'a> {
    fn new(layout: &'a Layout, title: Vec<Run>, panes: Vec<Pane>) -> Self {
        let title = plain(title);
        let lines = |scale| Ruler::new(&layout.title, scale).paragraph(&heading(&title)).lines(&title.runs);
        // A little smaller is better than one word on a line of its own.
        let mut scales = TITLE_SCALES.into_iter().skip(usize::from(lines(1.0) > 1 && lines(0.9) == 1));
        let title_scale = scales.find(|scale| fits(&title, &layout.title, *scale));
        Self { layout, title, title_scale: title_scale.unwrap_or(TITLE_SCALES[4]), panes, notes: Vec::new() }
    }
}

fn plain(runs: Vec<Run>) -> Paragraph {
    Paragraph { role: Role::Plain, level: 0, runs }
}

/// Titles are often bold.
fn heading(title: &Paragraph) -> Paragraph {
    Paragraph { role: Role::Heading, ..title.clone() }
}

fn fits(title: &Paragraph, frame: &Frame, scale: f64) -> bool {
    let setting = Ruler::new(frame, scale).paragraph(&heading(title));
    setting.height(&title.runs) - setting.before <= frame.rect.height - frame.insets.1
}

/// Takes off the paragraphs at the start that fit under a large title.
fn take_subtitle(blocks: &mut Vec<Block>, layout: &Layout) -> Vec<Pane> {
    let is_prose = |block: &&Block| matches!(block.role(), Some(Role::Plain | Role::Quote | Role::Heading));
    let texts = blocks.iter().take_while(is_prose).take(4).filter_map(|block| match block {
        Block::Text(text) => Some(Block::Text(plain(text.runs.clone()))),
        _ => None,
    });
    let mut texts: Vec<Block> = texts.collect();
    if blocks.get(texts.len()).is_some()
        && texts.len().checked_sub(1).is_some_and(|last| blocks[last].role() == Some(Role::Heading))
    {
        texts.pop();
    }
    let Some(frame) = layout.bodies.first() else { return Vec::new() };
    let pane = (1..=texts.len())
        .rev()
        .find_map(|count| scales(frame).find_map(|scale| whole(&texts[..count], Ruler::new(frame, scale))));
    blocks.drain(..pane.as_ref().map_or(0, |pane| pane.blocks.len()));
    pane.into_iter().collect()
}

type Bodies<'a> = Vec<(&'a Layout, Vec<Pane>)>;

fn bodies<'a>(blocks: &[Block], design: &'a Design) -> Bodies<'a> {
    let places = |is_it: fn(&Block) -> bool| (0..blocks.len()).filter(|at| is_it(&blocks[*at])).collect::<Vec<_>>();
    let (headings, figures) = (places(|block| block.role() == Some(Role::Heading)), places(Block::is_figure));
    match (&headings[..], &figures[..]) {
        (&[left, right], _) if left + 1 < right => {
            columns(&blocks[..left], [&blocks[left..right], &blocks[right..]], design)
        }
        (_, &[left, right]) if left + 1 == right && right + 1 == blocks.len() => {
            columns(&blocks[..left], [&blocks[left..right], &blocks[right..]], design)
        }
        (_, &[at]) if is_beside(blocks, design) => beside(blocks, at, design),
        _ => wide(blocks, design),
    }
}

fn wide<'a>(blocks: &[Block], design: &'a Design) -> Bodies<'a> {
    fit(blocks, &design.content.bodies[0]).into_iter().map(|pane| (&design.content, vec![pane])).collect()
}

/// A figure stands beside a list, or beside more text than would leave it room.
fn is_beside(blocks: &[Block], design: &Design) -> bool {
    let has_list = blocks.iter().any(|block| matches!(block.role(), Some(Role::Bullet | Role::Number(_))));
    let is_wide = |block: &Block| matches!(block, Block::Table(_)) || block.role() == Some(Role::Code);
    !blocks.iter().any(is_wide) && (has_list || whole(blocks, Ruler::new(&design.content.bodies[0], 1.0)).is_none())
}

fn beside<'a>(blocks: &[Block], figure: usize, design: &'a Design) -> Bodies<'a> {
    let (frames, side) = (&design.columns.bodies, usize::from(figure > 0));
    let mut texts = fit(&[&blocks[..figure], &blocks[figure + 1..]].concat(), &frames[1 - side]).into_iter();
    let panes = texts.next().into_iter().chain(fit(&blocks[figure..=figure], &frames[side])).collect();
    let rest: Vec<Block> = texts.flat_map(|pane| pane.blocks).map(|(block, _)| block).collect();
    [(&design.columns, panes)]
        .into_iter()
        .chain(if rest.is_empty() { Vec::new() } else { wide(&rest, design) })
        .collect()
}

/// A short `lead` spans both columns. A long one has slides of its own.
fn columns<'a>(lead: &[Block], sides: [&[Block]; 2], design: &'a Design) -> Bodies<'a> {
    let (mut frames, mut bodies) = ([0, 1].map(|side| design.columns.bodies[side].clone()), Vec::new());
    let [left, right] = [frames[0].rect, frames[1].rect];
    let rect = Rect { width: right.x + right.width - left.x, height: left.height * 0.3, ..left };
    let strip = Frame { rect, placeholder: None, ..frames[0].clone() };
    let mut above = None;
    if !lead.is_empty() {
        above = whole(lead, Ruler::new(&strip, 1.0)).filter(|_| lead.iter().all(|block| block.role().is_some()));
        bodies = if above.is_none() { wide(lead, design) } else { bodies };
    }
    if let Some(pane) = &mut above {
        let taken = pane.used() + strip.insets.1 + 12.0;
        pane.frame.rect.height = taken;
        frames
            .iter_mut()
            .for_each(|frame| (frame.rect.y, frame.rect.height) = (frame.rect.y + taken, frame.rect.height - taken));
    }
    // Both sides have one size of text.
    let poured = |scale, most| [0, 1].map(|side| pour(sides[side], Ruler::new(&frames[side], scale), 1.0, most));
    let snug =
        scales(&frames[0]).map(|scale| poured(scale, 1)).find(|sides| sides.iter().all(|panes| panes.len() == 1));
    let mut sides = snug.unwrap_or_else(|| poured(1.0, MAX_SLIDES)).map(Vec::into_iter);
    while sides.iter().any(|panes| panes.len() > 0) {
        bodies.push((
            &design.columns,
            above.take().into_iter().chain(sides.iter_mut().filter_map(Iterator::next)).collect(),
        ));
    }
    bodies
}
