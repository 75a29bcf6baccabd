//! Chooses the layout of each slide of an outline, and splits a slide that is too full into several.

use super::design::{Design, Frame, Layout, Rect};
use super::flow::{MAX_SLIDES, Pane, fit, fit_on_one_pane, paginate, scales, spread_paragraphs};
use super::measure::Measurer;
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

/// Returns the pages, and warnings about them.
pub fn pages<'a>(outline: &Outline, design: &'a Design) -> Result<(Vec<Page<'a>>, Vec<String>), String> {
    let mut pages = Vec::<Page<'_>>::new();
    let mut warnings = outline.warnings.clone();
    let has_sections = outline.slides.iter().any(|slide| !slide.is_top_level && !slide.title.is_empty());
    let mut slides = outline.slides.iter().peekable();
    let mut title = &[][..];
    while let Some(slide) = slides.next() {
        let mut blocks = slide.blocks.clone();
        let mut notes = slide.notes.clone();
        // A slide that follows a horizontal rule and has no heading keeps the previous title.
        title = if slide.title.is_empty() { title } else { &slide.title };
        let is_cover = slide.is_top_level && pages.is_empty();
        let is_title_only = |next: &&Slide| !next.is_top_level && !next.title.is_empty() && next.blocks.is_empty();
        if let Some(subtitle) = slides.next_if(|next| is_cover && blocks.is_empty() && is_title_only(next)) {
            blocks.push(Block::Text(plain(subtitle.title.clone())));
            notes.extend(subtitle.notes.clone());
        }
        let first = pages.len();
        if is_cover || (slide.is_top_level && has_sections) || (blocks.is_empty() && !slide.title.is_empty()) {
            let layout = if is_cover { &design.cover } else { &design.section };
            pages.push(Page::new(layout, title.to_vec(), take_subtitle(&mut blocks, layout)));
        }
        let bodies = if blocks.is_empty() { Vec::new() } else { bodies(&blocks, design) };
        let count = bodies.len();
        for (number, (layout, mut panes)) in (1..).zip(bodies) {
            let lead = panes.len().saturating_sub(2);
            spread_paragraphs(&mut panes[lead..]);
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
        let notes_page = first.min(pages.len().saturating_sub(1));
        if let Some(page) = pages.get_mut(notes_page) {
            page.notes.append(&mut notes);
        }
    }
    Ok((pages, warnings))
}

impl<'a> Page<'a> {
    fn new(layout: &'a Layout, title: Vec<Run>, panes: Vec<Pane>) -> Self {
        let title = plain(title);
        let lines = |scale| Measurer::new(&layout.title, scale).paragraph(&heading(&title)).lines(&title.runs);
        // A slightly smaller title looks better than one with a single word on its second line.
        let mut scales = TITLE_SCALES.into_iter().skip(usize::from(lines(1.0) > 1 && lines(0.9) == 1));
        let title_scale = scales.find(|scale| fits(&title, &layout.title, *scale));
        Self { layout, title, title_scale: title_scale.unwrap_or(TITLE_SCALES[4]), panes, notes: Vec::new() }
    }
}

fn plain(runs: Vec<Run>) -> Paragraph {
    Paragraph { role: Role::Plain, level: 0, runs }
}

/// Titles are often bold, so a title is measured as a heading.
fn heading(title: &Paragraph) -> Paragraph {
    Paragraph { role: Role::Heading, ..title.clone() }
}

fn fits(title: &Paragraph, frame: &Frame, scale: f64) -> bool {
    let metrics = Measurer::new(frame, scale).paragraph(&heading(title));
    metrics.height(&title.runs) - metrics.before <= frame.rect.height - frame.insets.1
}

/// Removes the leading paragraphs that fit under a large title from `blocks`, and returns them as a pane.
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
    let pane = (1..=texts.len()).rev().find_map(|count| {
        scales(frame).find_map(|scale| fit_on_one_pane(&texts[..count], Measurer::new(frame, scale)))
    });
    blocks.drain(..pane.as_ref().map_or(0, |pane| pane.blocks.len()));
    pane.into_iter().collect()
}

type Bodies<'a> = Vec<(&'a Layout, Vec<Pane>)>;

fn bodies<'a>(blocks: &[Block], design: &'a Design) -> Bodies<'a> {
    let positions =
        |predicate: fn(&Block) -> bool| (0..blocks.len()).filter(|at| predicate(&blocks[*at])).collect::<Vec<_>>();
    let headings = positions(|block| block.role() == Some(Role::Heading));
    let figures = positions(Block::is_figure);
    match (&headings[..], &figures[..]) {
        (&[left, right], _) if left + 1 < right => {
            columns(&blocks[..left], [&blocks[left..right], &blocks[right..]], design)
        }
        (_, &[left, right]) if left + 1 == right && right + 1 == blocks.len() => {
            columns(&blocks[..left], [&blocks[left..right], &blocks[right..]], design)
        }
        (_, &[at]) if is_beside(blocks, design) => beside(blocks, at, design),
        _ => full_width(blocks, design),
    }
}

fn full_width<'a>(blocks: &[Block], design: &'a Design) -> Bodies<'a> {
    fit(blocks, &design.content.bodies[0]).into_iter().map(|pane| (&design.content, vec![pane])).collect()
}

/// Whether the figure goes beside the text. It does if the text has a list, or is too long to leave room for the
/// figure.
fn is_beside(blocks: &[Block], design: &Design) -> bool {
    let has_list = blocks.iter().any(|block| matches!(block.role(), Some(Role::Bullet | Role::Number(_))));
    let is_wide = |block: &Block| matches!(block, Block::Table(_)) || block.role() == Some(Role::Code);
    !blocks.iter().any(is_wide)
        && (has_list || fit_on_one_pane(blocks, Measurer::new(&design.content.bodies[0], 1.0)).is_none())
}

fn beside<'a>(blocks: &[Block], figure: usize, design: &'a Design) -> Bodies<'a> {
    let frames = &design.columns.bodies;
    let side = usize::from(figure > 0);
    let mut texts = fit(&[&blocks[..figure], &blocks[figure + 1..]].concat(), &frames[1 - side]).into_iter();
    let panes = texts.next().into_iter().chain(fit(&blocks[figure..=figure], &frames[side])).collect();
    let rest: Vec<Block> = texts.flat_map(|pane| pane.blocks).map(|(block, _)| block).collect();
    let mut bodies = vec![(&design.columns, panes)];
    if !rest.is_empty() {
        bodies.extend(full_width(&rest, design));
    }
    bodies
}

/// Lays out two columns. `lead` is the text before them: if short it spans both columns, and if long it gets its own
/// slides.
fn columns<'a>(lead: &[Block], sides: [&[Block]; 2], design: &'a Design) -> Bodies<'a> {
    let mut frames = [0, 1].map(|side| design.columns.bodies[side].clone());
    let mut bodies = Vec::new();
    let [left, right] = [frames[0].rect, frames[1].rect];
    let rect = Rect { width: right.x + right.width - left.x, height: left.height * 0.3, ..left };
    let strip = Frame { rect, placeholder: None, ..frames[0].clone() };
    let mut above = None;
    if !lead.is_empty() {
        above = fit_on_one_pane(lead, Measurer::new(&strip, 1.0))
            .filter(|_| lead.iter().all(|block| block.role().is_some()));
        if above.is_none() {
            bodies = full_width(lead, design);
        }
    }
    if let Some(pane) = &mut above {
        let taken = pane.used() + strip.insets.1 + 12.0;
        pane.frame.rect.height = taken;
        for frame in &mut frames {
            frame.rect.y += taken;
            frame.rect.height -= taken;
        }
    }
    // Both columns use the same text size.
    let paginate_sides = |scale, max_panes| {
        [0, 1].map(|side| paginate(sides[side], Measurer::new(&frames[side], scale), 1.0, max_panes))
    };
    let on_one_slide = scales(&frames[0])
        .map(|scale| paginate_sides(scale, 1))
        .find(|sides| sides.iter().all(|panes| panes.len() == 1));
    let mut sides = on_one_slide.unwrap_or_else(|| paginate_sides(1.0, MAX_SLIDES)).map(Vec::into_iter);
    while sides.iter().any(|panes| panes.len() > 0) {
        bodies.push((
            &design.columns,
            above.take().into_iter().chain(sides.iter_mut().filter_map(Iterator::next)).collect(),
        ));
    }
    bodies
}
