//! Shows and edits a Jupyter notebook by cell. An edit leaves every byte outside its cells as it was.

use std::collections::HashSet;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::edit::{CellAction, CellType, Edit};
use super::elision;
use super::splice::splice;
use crate::system::text::{clip, sanitize, sha256};

const MAX_OUTPUT_BYTES: usize = 1500;
pub const HOW_TO_EDIT: &str = "edit_file changes the text in a cell. With cell=N and no old_text, new_text replaces that cell; add cell_action=insert for a new cell after it (cell_type code or markdown), or cell_action=delete. raw=true gives the JSON";

/// A range of the notebook's text, and the text that takes its place.
type Replacement = (Range<usize>, String);

pub struct Notebook<'t> {
    text: &'t str,
    /// Where the JSON array of cells lies in `text`.
    cells_span: Range<usize>,
    cells: Vec<Cell>,
    has_ids: bool,
}

struct Cell {
    /// Where the cell lies in the notebook's text.
    span: Range<usize>,
    source_span: Range<usize>,
    fields: Value,
    source: String,
}

impl Cell {
    fn render(&self, number: usize) -> String {
        format!("[cell {number}: {}]\n{}\n", self.fields["cell_type"].as_str().unwrap_or("code"), self.source)
    }
}

/// Identifies a cell's text and position. A cell that has changed or moved since it was shown has another digest.
fn digest(number: usize, source: &str) -> String {
    sha256(format!("{number} {source}"))[..16].to_owned()
}

impl<'t> Notebook<'t> {
    /// `None` for anything but a notebook of format 4.
    pub fn parse(text: &'t str) -> Option<Self> {
        #[derive(Deserialize)]
        struct File<'t> {
            #[serde(borrow)]
            cells: &'t RawValue,
            #[serde(default)]
            nbformat_minor: u32,
        }
        #[derive(Deserialize)]
        struct WithSource<'t> {
            #[serde(borrow)]
            source: &'t RawValue,
        }

        let span = |part: &RawValue| {
            let start = part.get().as_ptr().addr() - text.as_ptr().addr();
            start..start + part.get().len()
        };
        let file: File<'_> = serde_json::from_str(text).ok()?;
        let mut cells = Vec::new();
        for raw in serde_json::from_str::<Vec<&RawValue>>(file.cells.get()).ok()? {
            let fields: Value = serde_json::from_str(raw.get()).ok()?;
            let WithSource { source } = serde_json::from_str(raw.get()).ok()?;
            cells.push(Cell {
                span: span(raw),
                source_span: span(source),
                source: join_lines(&fields["source"]),
                fields,
            });
        }
        Some(Self { text, cells_span: span(file.cells), cells, has_ids: file.nbformat_minor >= 5 })
    }

    pub fn render(&self) -> String {
        let mut shown = String::new();
        for (number, cell) in (1..).zip(&self.cells) {
            shown += &cell.render(number);
            let outputs: String = cell.fields["outputs"].as_array().into_iter().flatten().map(output_text).collect();
            if !outputs.is_empty() {
                let cut = if outputs.len() > MAX_OUTPUT_BYTES { "\n[The rest of this output is cut.]" } else { "" };
                shown += &format!("[output of cell {number}]\n{}{cut}\n", clip(&outputs, MAX_OUTPUT_BYTES).trim_end());
            }
        }
        shown
    }

    /// The digests of the cells that a page of `render` shows in full. With no page, those of all cells.
    pub fn digests(&self, page: Option<&str>) -> Vec<String> {
        let is_shown = |(number, cell): &(usize, &Cell)| {
            page.is_none_or(|page| page.contains(&cell.render(*number).replace("\r\n", "\n")))
        };
        (1..).zip(&self.cells).filter(is_shown).map(|(number, cell)| digest(number, &cell.source)).collect()
    }

    /// Returns the notebook's new text, and a few words on where it changed. `known` holds the digests of the cells
    /// that the model has seen. Only those can be replaced or deleted, and the cells that it writes are added to it.
    pub fn edit(&self, edit: &Edit, known: &mut HashSet<String>) -> Result<(String, String), String> {
        let number = match (&edit.cell, &edit.cell_id) {
            (Some(_), Some(_)) => return Err("Give cell or cell_id, not both.".to_owned()),
            (Some(name), None) => Some(self.number_of(name)?),
            (None, id) => id.as_deref().map(|id| self.number_with_id(id)).transpose()?,
        };
        let new_text = || edit.new_text.as_deref().ok_or("The argument \"new_text\" is missing.");
        let has_old_text = edit.old_text.as_ref().is_some_and(|old| !old.is_empty());

        match edit.cell_action.unwrap_or(CellAction::Replace) {
            CellAction::Replace if has_old_text && edit.cell_type.is_none() => self.replace_text(edit, number, known),
            _ if has_old_text => Err("Leave old_text out when you give cell_action or cell_type.".to_owned()),
            CellAction::Replace => {
                let index = self.index_of_seen_cell(number, known)?;
                let source = new_text()?;
                let cell = &self.cells[index];
                elision::ensure_none(&cell.source, source)?;
                known.insert(digest(index + 1, source));
                let replacement = self.cell_replacement(cell, edit.cell_type, source);
                Ok((self.apply(vec![replacement]), format!("in cell {}", index + 1)))
            }
            CellAction::Insert => {
                let after = number.unwrap_or(0);
                let source = new_text()?;
                let cell = self.new_cell(edit.cell_type.unwrap_or(CellType::Code), source, None);
                known.insert(digest(after + 1, source));
                Ok((self.apply(vec![self.insertion(after, &cell)]), format!("with a new cell {}", after + 1)))
            }
            CellAction::Delete => {
                let index = self.index_of_seen_cell(number, known)?;
                Ok((self.apply(vec![self.deletion(index)]), format!("without cell {}", index + 1)))
            }
        }
    }

    /// Refuses a cell whose current text the model has not seen, unless it is blank.
    fn index_of_seen_cell(&self, number: Option<usize>, known: &HashSet<String>) -> Result<usize, String> {
        let Some(number @ 1..) = number else {
            return Err(format!("Give cell, from 1 to {}.", self.cells.len()));
        };
        let source = &self.cells[number - 1].source;
        if source.trim().is_empty() || known.contains(&digest(number, source)) {
            return Ok(number - 1);
        }
        Err(format!(
            "You have not seen what cell {number} holds now: you have not read it, or cells have changed or moved since. Nothing was changed. Read the notebook, and then edit again."
        ))
    }

    /// A cell is named by its number, from 1, or by its id. The number 0 is the place before the first.
    fn number_of(&self, name: &str) -> Result<usize, String> {
        let by_id = || self.cells.iter().position(|cell| cell.fields["id"] == name).map(|index| index + 1);
        let number = name.trim().parse().ok().filter(|number| *number <= self.cells.len()).or_else(by_id);
        number.ok_or_else(|| {
            format!("There is no cell \"{}\". Give a number from 1 to {}.", clip(name, 80), self.cells.len())
        })
    }

    /// Claude Code calls a cell that has no id `cell-N`, counting from 0. A bare number is refused, because it could
    /// count from 0 or from 1.
    fn number_with_id(&self, id: &str) -> Result<usize, String> {
        let by_index = || id.strip_prefix("cell-")?.parse().ok().filter(|index| *index < self.cells.len());
        let index = self.cells.iter().position(|cell| cell.fields["id"] == id).or_else(by_index);
        index.map(|index| index + 1).ok_or_else(|| {
            format!("No cell has the id \"{}\". Give cell, from 1 to {}.", clip(id, 80), self.cells.len())
        })
    }

    fn replace_text(
        &self,
        edit: &Edit,
        number: Option<usize>,
        known: &mut HashSet<String>,
    ) -> Result<(String, String), String> {
        let (old, new) = edit.texts()?;
        let cells: Vec<(usize, &Cell)> =
            (1..).zip(&self.cells).filter(|(own, _)| number.is_none_or(|wanted| wanted == *own)).collect();

        // The cells are spliced as one text, so that `splice` notices if old_text is missing or occurs in two of them.
        let combined: String = cells.iter().map(|(_, cell)| format!("{}\n\0\n", cell.source)).collect();
        let spliced = splice(&combined, old, new, edit.scope()).map_err(|why| why.replace('\0', "[next cell]"))?;
        elision::ensure_none(&combined, &spliced.text)?;
        let sources: Vec<&str> = spliced.text.split_terminator("\n\0\n").collect();
        if sources.len() != cells.len() {
            return Err("old_text has to lie inside one cell, and a cell's last line has no line break.".to_owned());
        }

        let mut numbers = Vec::new();
        let mut replacements = Vec::new();
        for (&(number, cell), source) in cells.iter().zip(sources) {
            if cell.source == source {
                continue;
            }
            if known.contains(&digest(number, &cell.source)) {
                known.insert(digest(number, source));
            }
            numbers.push(number.to_string());
            replacements.push(self.source_replacement(cell, source));
        }
        Ok((self.apply(replacements), format!("in cell {}", numbers.join(", "))))
    }

    /// Rewrites the whole cell if its type changes, and otherwise only its source.
    fn cell_replacement(&self, cell: &Cell, kind: Option<CellType>, source: &str) -> Replacement {
        match kind {
            Some(kind) if cell.fields["cell_type"] != kind.as_str() => {
                let new_cell = self.new_cell(kind, source, Some(cell));
                (cell.span.clone(), self.format_json(&new_cell, cell.span.start))
            }
            _ => self.source_replacement(cell, source),
        }
    }

    fn source_replacement(&self, cell: &Cell, source: &str) -> Replacement {
        let source = if cell.fields["source"].is_string() { source.into() } else { split_lines(source) };
        (cell.source_span.clone(), self.format_json(&source, cell.source_span.start))
    }

    fn insertion(&self, after: usize, cell: &Value) -> Replacement {
        let Some(first) = self.cells.first() else {
            return (self.cells_span.clone(), self.format_json(&json!([cell]), self.cells_span.start));
        };
        let gap = &self.text[self.cells_span.start + 1..first.span.start];
        let cell = self.format_json(cell, first.span.start);
        if after == 0 {
            return (first.span.start..first.span.start, format!("{cell},{gap}"));
        }
        let end = self.cells[after - 1].span.end;
        (end..end, format!(",{gap}{cell}"))
    }

    /// Removes the cell together with the comma that separates it from a neighbour.
    fn deletion(&self, index: usize) -> Replacement {
        let Range { start, end } = self.cells[index].span;
        let span = match (self.cells.get(index + 1), index.checked_sub(1)) {
            (Some(next), _) => start..next.span.start,
            (None, Some(previous)) => self.cells[previous].span.end..end,
            (None, None) => self.cells_span.start + 1..self.cells_span.end - 1,
        };
        (span, String::new())
    }

    /// A cell with the keys in Jupyter's order. It keeps the id and the metadata of the one that it replaces.
    fn new_cell(&self, kind: CellType, source: &str, replaced: Option<&Cell>) -> Value {
        let kept = |key: &str| replaced.and_then(|cell| cell.fields.get(key)).cloned();
        let mut cell = json!({"cell_type": kind});
        if kind == CellType::Code {
            cell["execution_count"] = Value::Null;
        }
        if self.has_ids {
            cell["id"] = kept("id").unwrap_or_else(|| format!("{:08x}", fastrand::u32(..)).into());
        }
        cell["metadata"] = kept("metadata").unwrap_or_else(|| json!({}));
        if kind == CellType::Code {
            cell["outputs"] = json!([]);
        }
        cell["source"] = split_lines(source);
        cell
    }

    /// Formats a value with the file's own indentation and line endings, to be inserted at the offset `at`.
    fn format_json(&self, value: &Value, at: usize) -> String {
        let indentation = |at: usize| {
            let line = self.text[..at].rsplit_once('\n')?.1;
            Some(&line[..line.len() - line.trim_start().len()])
        };
        let Some((step, own)) = indentation(self.cells_span.start).zip(indentation(at)) else {
            return value.to_string();
        };

        let mut bytes = Vec::new();
        let layout = serde_json::ser::PrettyFormatter::with_indent(step.as_bytes());
        // Writing a JSON value to memory cannot fail.
        let _ = value.serialize(&mut serde_json::Serializer::with_formatter(&mut bytes, layout));
        let ending = if self.text.contains("\r\n") { "\r\n" } else { "\n" };
        String::from_utf8_lossy(&bytes).replace('\n', &format!("{ending}{own}"))
    }

    /// The replacements must be in the order of the text. They are applied last first, so that the ranges stay valid.
    fn apply(&self, replacements: Vec<Replacement>) -> String {
        let mut text = self.text.to_owned();
        for (span, new) in replacements.into_iter().rev() {
            text.replace_range(span, &new);
        }
        text
    }
}

/// Jupyter stores a text as one string, or as a list of lines.
fn join_lines(text: &Value) -> String {
    match text {
        Value::String(text) => text.clone(),
        Value::Array(lines) => lines.iter().filter_map(Value::as_str).collect(),
        _ => String::new(),
    }
}

fn split_lines(text: &str) -> Value {
    text.split_inclusive('\n').collect()
}

fn output_text(output: &Value) -> String {
    let error = output["ename"].as_str().map(|name| format!("{name}: {}", join_lines(&output["evalue"])));
    let kinds = output["data"].as_object().into_iter().flat_map(|data| data.keys());
    let pictures = kinds.filter(|kind| kind.starts_with("image/")).map(|kind| format!("[{kind}]"));
    let texts = [join_lines(&output["text"]), join_lines(&output["data"]["text/plain"])]
        .into_iter()
        .chain(error)
        .chain(pictures);
    texts.filter(|text| !text.trim().is_empty()).map(|text| sanitize(text.trim_end()) + "\n").collect()
}
