//! Converts a saved web page to Markdown, and tells such a page from a site's source code.

use std::path::Path;

use htmd::element_handler::{Context, HandlerResult, Handlers};
use htmd::node::Node;
use htmd::options::{BulletListMarker, Options};
use htmd::{Element, HtmlToMarkdown};

use super::reading::{heading, join};
use super::rich_text::{Marks, Script};
use super::table::Table;
use super::{Fault, Reading};
use crate::system::fs::read_file;

const MAX_DEPTH: usize = 2000;
const NOT_CONTENT: [&str; 9] =
    ["script", "style", "noscript", "template", "svg", "iframe", "nav", "annotation", "canvas"];
const TEMPLATE_MARKS: [&str; 4] = ["{{", "{%", "<%", "<?php"];
const PROJECT_FILES: [&str; 5] = ["package.json", "deno.json", "composer.json", "Trunk.toml", "manage.py"];

/// Whether the file is source code, which should be shown as it is: a template, or part of a web project.
pub fn is_source(path: &Path) -> bool {
    let Some(bytes) = read_file(path, 1).ok().filter(|bytes| bytes.len() <= 256 << 10) else { return false };
    for folder in path.ancestors().skip(1).take(4) {
        if PROJECT_FILES.iter().any(|name| folder.join(name).exists()) {
            return true;
        }
        if folder.join(".git").exists() {
            break;
        }
    }
    TEMPLATE_MARKS.iter().any(|mark| memchr::memmem::find(&bytes, mark.as_bytes()).is_some())
}

pub fn read(html: &str) -> Result<Reading, Fault> {
    let lower = html.to_ascii_lowercase();
    // Parsing takes quadratic time on deep pages, so a count of tags refuses those first.
    if div_depth(&lower) > MAX_DEPTH {
        return Err(Fault::broken(format!("it nests deeper than {MAX_DEPTH} levels")));
    }

    let has_heading = lower.contains("<h1");
    let title = move |handlers: &dyn Handlers, element: &Element| {
        let text = handlers.walk_children_content(element.node, Context::BLOCK);
        (!has_heading && !text.trim().is_empty()).then(|| block(&heading(1, &text)))
    };
    let options = Options {
        bullet_list_marker: BulletListMarker::Dash,
        ul_bullet_spacing: 1,
        ol_number_spacing: 1,
        ..Options::default()
    };
    let builder = HtmlToMarkdown::builder().options(options).skip_tags(NOT_CONTENT.into());
    let builder = builder
        .add_handler(vec!["sup", "sub", "s", "del", "strike"], marked)
        .add_handler(vec!["span", "font", "div", "p"], styled)
        .add_handler(vec!["mfrac", "msup", "msub", "msubsup", "msqrt", "mroot"], equation)
        .add_handler(vec!["input"], input)
        .add_handler(vec!["select"], choice);
    let converter =
        builder.add_handler(vec!["title"], title).add_handler(vec!["img"], picture).add_handler(vec!["table"], table);
    Ok(Reading::whole(&converter.build().convert(html).map_err(Fault::broken)?))
}

/// Estimates how deeply the `div` elements nest by counting their tags. The HTML must be in lower case.
fn div_depth(html: &str) -> usize {
    let mut depth = 0_usize;
    let mut deepest = 0;
    for (at, _) in html.match_indices("div") {
        if html[..at].ends_with('<') {
            depth += 1;
        } else if html[..at].ends_with("</") {
            depth = depth.saturating_sub(1);
        }
        deepest = deepest.max(depth);
    }
    deepest
}

fn block(markdown: &str) -> HandlerResult {
    format!("\n\n{markdown}\n\n").into()
}

fn marked(handlers: &dyn Handlers, element: &Element) -> Option<HandlerResult> {
    let marks = match element.node.tag_name() {
        Some("sup") => Marks { script: Script::Super, is_struck: false },
        Some("sub") => Marks { script: Script::Sub, is_struck: false },
        _ => Marks { script: Script::Normal, is_struck: true },
    };
    Some(marks.apply(&handlers.walk_children_content(element.node, Context::INLINE)).into())
}

/// Only the element's own `style` is read, not the page's style sheets.
fn has_style(node: &Node<'_>, declaration: &str) -> bool {
    node.attr("style").is_some_and(|style| style.to_ascii_lowercase().replace(' ', "").contains(declaration))
}

fn is_hidden(node: &Node<'_>) -> bool {
    has_style(node, "display:none") || node.attr("hidden").is_some()
}

/// Hidden text is kept with a mark, since a page also hides the tabs that are not open.
fn styled(handlers: &dyn Handlers, element: &Element) -> Option<HandlerResult> {
    let script = match ["super", "sub"].map(|place| has_style(element.node, &format!("vertical-align:{place}"))) {
        [true, _] => Script::Super,
        [_, true] => Script::Sub,
        _ => Script::Normal,
    };
    // The children of such a box stand apart, even if there is no space between their tags.
    let mut result = if has_style(element.node, "display:flex") || has_style(element.node, "display:grid") {
        let children = element.node.children();
        let parts = children.iter().filter_map(|node| handlers.handle(&node, Context::BLOCK)).map(|it| it.content);
        block(parts.filter(|part| !part.trim().is_empty()).collect::<Vec<_>>().join(" ").trim())
    } else {
        handlers.fallback(element)?
    };
    result.content = Marks { script, is_struck: has_style(element.node, "line-through") }.apply(&result.content);
    match result.content.trim() {
        text if text.is_empty() || !is_hidden(element.node) => Some(result),
        text if text.contains('\n') => Some(block(&format!("[hidden]\n\n{text}\n\n[end of hidden text]"))),
        text => Some(result.content.replacen(text, &format!("[hidden: {text}]"), 1).into()),
    }
}

/// Writes the parts of MathML whose digits would otherwise run together.
fn equation(handlers: &dyn Handlers, element: &Element) -> Option<HandlerResult> {
    let children = element.node.children();
    let parts = children.iter().filter(|node| node.tag_name().is_some());
    let parts: Vec<String> =
        parts.map(|node| handlers.handle(&node, Context::INLINE).map_or_else(String::new, |it| it.content)).collect();
    let text = match (element.node.tag_name()?, &parts[..]) {
        ("mfrac", [above, below]) => format!("\\frac{{{above}}}{{{below}}}"),
        ("msup", [base, power]) => format!("{base}<sup>{power}</sup>"),
        ("msub", [base, index]) => format!("{base}<sub>{index}</sub>"),
        ("msubsup", [base, index, power]) => format!("{base}<sub>{index}</sub><sup>{power}</sup>"),
        ("mroot", [base, degree]) => format!("\\sqrt[{degree}]{{{base}}}"),
        ("msqrt", _) => format!("\\sqrt{{{}}}", parts.concat()),
        _ => parts.join(" "),
    };
    Some(text.into())
}

fn input(_: &dyn Handlers, element: &Element) -> Option<HandlerResult> {
    let text = match &*element.node.attr("type").map(|kind| kind.to_ascii_lowercase()).unwrap_or_default() {
        "checkbox" | "radio" => if element.node.attr("checked").is_some() { "☑" } else { "☐" }.to_owned(),
        "hidden" | "password" | "submit" | "button" | "reset" | "image" => return None,
        _ => format!("[{}]", element.node.attr("value").filter(|value| !value.trim().is_empty())?.trim()),
    };
    Some(text.into())
}

fn choice(handlers: &dyn Handlers, element: &Element) -> Option<HandlerResult> {
    let chosen = element.node.find(|node| node.attr("selected").is_some())?;
    Some(format!("[{}]", handlers.walk_children_content(&chosen, Context::INLINE).trim()).into())
}

/// Keeps only a picture's description, since its address may be a data URL of several megabytes.
fn picture(_: &dyn Handlers, element: &Element) -> Option<HandlerResult> {
    let description = element.node.attr("alt").filter(|text| !text.trim().is_empty())?;
    Some(format!("[picture: {}]", description.trim()).into())
}

/// htmd gives up on a table with no header cells, which is how spreadsheets save them.
fn table(handlers: &dyn Handlers, element: &Element) -> Option<HandlerResult> {
    let mut grid = Grid::default();
    grid.collect_cells(handlers, element.node);
    let is_layout_table = grid.cells.iter().any(|cell| cell.text.contains("\n|---|") || cell.text.starts_with("# "));
    if is_layout_table || grid.covered_until.len() < 2 {
        return Some(block(&join(grid.captions.into_iter().chain(grid.cells.into_iter().map(|cell| cell.text)))));
    }

    let mut table = Table::default();
    for cell in &grid.cells {
        table.set(cell.row, cell.column, &cell.text);
    }
    for cell in &grid.cells {
        table.merge_down(cell.row, cell.column, cell.last_row);
    }
    Some(block(&join(grid.captions.into_iter().chain([table.with_titles()]))))
}

struct Cell {
    row: usize,
    last_row: usize,
    column: usize,
    text: String,
}

#[derive(Default)]
struct Grid {
    captions: Vec<String>,
    cells: Vec<Cell>,
    row: usize,
    column: usize,
    /// For each column, the last row that a cell reaches.
    covered_until: Vec<usize>,
}

impl Grid {
    fn collect_cells(&mut self, handlers: &dyn Handlers, parent: &Node<'_>) {
        for node in parent.children().iter() {
            let text = || handlers.walk_children_content(&node, Context::BLOCK).trim().to_owned();
            let span = |name| node.attr(name).and_then(|it| it.trim().parse().ok()).unwrap_or(1_usize).clamp(1, 1000);
            match node.tag_name() {
                Some("caption") => self.captions.push(text()),
                Some("thead" | "tbody" | "tfoot") => self.collect_cells(handlers, &node),
                Some("tr") => {
                    self.row += 1;
                    self.column = 0;
                    self.collect_cells(handlers, &node);
                }
                Some("td" | "th") if !is_hidden(&node) => {
                    while self.covered_until.get(self.column).is_some_and(|until| *until >= self.row) {
                        self.column += 1;
                    }
                    let last_row = self.row + span("rowspan") - 1;
                    let end = self.column + span("colspan");
                    self.covered_until.resize(self.covered_until.len().max(end), 0);
                    self.covered_until[self.column..end].fill(last_row);
                    let text =
                        if self.column == 0 && is_hidden(parent) { format!("[hidden] {}", text()) } else { text() };
                    self.cells.push(Cell { row: self.row, last_row, column: self.column, text });
                }
                _ => {}
            }
        }
    }
}
