//! A Jupyter notebook, shown and edited by cell. An edit leaves every byte outside its cells as it was.

use std::collections::HashSet;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::edit_file::Edit;
use super::elision;
use super::splice::splice;
use crate::system::text::{choices, clip, sanitize, sha256};

const MAX_OUTPUT_BYTES: usize = 1500;
pub const HOW_TO_EDIT: &str = "edit_file changes the text in a cell. With cell=N and no old_text, new_text replaces that cell; add cell_action=insert for a new cell after it (cell_type code or markdown), or cell_action=delete. raw=true gives the JSON";

choices!(CellAction { Replace = "replace", Insert = "insert", Delete = "delete" });
choices!(CellType { Code = "code", Markdown = "markdown", Raw = "raw" });

pub struct Notebook<'t> {
    text: &'t str,
    list: Range<usize>,
    cells: Vec<Cell>,
    has_ids: bool,
}

struct Cell {
    /// Where it lies in the notebook's text, and where its source does.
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

/// Stands for a text in one place. A cell that has been changed or moved since it was shown has another digest.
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
        let cell = |raw: &RawValue| {
            let fields: Value = serde_json::from_str(raw.get()).ok()?;
            let source_span = span(serde_json::from_str::<WithSource<'_>>(raw.get()).ok()?.source);
            Some(Cell { span: span(raw), source_span, source: joined(&fields["source"]), fields })
        };
        let cells = serde_json::from_str::<Vec<&RawValue>>(file.cells.get()).ok()?.into_iter().map(cell);
        Some(Self {
            text,
            list: span(file.cells),
            cells: cells.collect::<Option<_>>()?,
            has_ids: file.nbformat_minor >= 5,
        })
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

    /// The notebook's new text, and a few words on where it changed. `known` has the digests of the cells that the
    /// model has seen. Only those can be replaced or deleted, and what it writes is added.
    pub fn edit(&self, edit: &Edit, known: &mut HashSet<String>) -> Result<(String, String), String> {
        let number = match (&edit.cell, &edit.cell_id) {
            (Some(_), Some(_)) => return Err("Give cell or cell_id, not both.".to_owned()),
            (Some(name), None) => Some(self.number_of(name)?),
            (None, id) => id.as_deref().map(|id| self.number_with_id(id)).transpose()?,
        };
        let chosen = || {
            let number = number.filter(|number| *number > 0);
            let number = number.ok_or_else(|| format!("Give cell, from 1 to {}.", self.cells.len()))?;
            let source = &self.cells[number - 1].source;
            match source.trim().is_empty() || known.contains(&digest(number, source)) {
                true => Ok(number - 1),
                false => Err(format!(
                    "You have not seen what cell {number} holds now: you have not read it, or cells have changed or moved since. Nothing was changed. Read the notebook, and then edit again."
                )),
            }
        };
        let new_text = || edit.new_text.as_deref().ok_or("The argument \"new_text\" is missing.");
        let has_old_text = edit.old_text.as_ref().is_some_and(|old| !old.is_empty());
        match edit.cell_action.unwrap_or(CellAction::Replace) {
            CellAction::Replace if has_old_text && edit.cell_type.is_none() => self.replace_text(edit, number, known),
            _ if has_old_text => Err("Leave old_text out when you give cell_action or cell_type.".to_owned()),
            CellAction::Replace => {
                let (index, source) = (chosen()?, new_text()?);
                let cell = &self.cells[index];
                elision::ensure_none(&cell.source, source)?;
                known.insert(digest(index + 1, source));
                let change = match edit.cell_type.filter(|kind| cell.fields["cell_type"] != kind.as_str()) {
                    Some(kind) => {
                        (cell.span.clone(), self.spelled(&self.cell(kind, source, Some(cell)), cell.span.start))
                    }
                    None => self.with_source(cell, source),
                };
                Ok((self.changed(vec![change]), format!("in cell {}", index + 1)))
            }
            CellAction::Insert => {
                let (after, cell) =
                    (number.unwrap_or(0), self.cell(edit.cell_type.unwrap_or(CellType::Code), new_text()?, None));
                known.insert(digest(after + 1, new_text()?));
                Ok((self.changed(vec![self.insertion(after, &cell)]), format!("with a new cell {}", after + 1)))
            }
            CellAction::Delete => {
                let index = chosen()?;
                let Range { start, end } = self.cells[index].span;
                let span = match (self.cells.get(index + 1), index.checked_sub(1)) {
                    (Some(next), _) => start..next.span.start,
                    (None, Some(previous)) => self.cells[previous].span.end..end,
                    (None, None) => self.list.start + 1..self.list.end - 1,
                };
                Ok((self.changed(vec![(span, String::new())]), format!("without cell {}", index + 1)))
            }
        }
    }

    /// A cell is named by its number, from 1, or by its id. The number 0 is the place before the first.
    fn number_of(&self, name: &str) -> Result<usize, String> {
        let by_id = || self.cells.iter().position(|cell| cell.fields["id"] == name).map(|index| index + 1);
        let number = name.trim().parse().ok().filter(|number| *number <= self.cells.len()).or_else(by_id);
        number.ok_or_else(|| {
            format!("There is no cell \"{}\". Give a number from 1 to {}.", clip(name, 80), self.cells.len())
        })
    }

    /// Claude Code names a cell that has no id `cell-N`, and counts from 0. A bare number could count either way.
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
            (1..).zip(&self.cells).filter(|(own, _)| number.is_none_or(|it| it == *own)).collect();
        // Spliced as one text, the cells say whether old_text is missing or occurs twice.
        let together: String = cells.iter().map(|(_, cell)| format!("{}\n\0\n", cell.source)).collect();
        let spliced = splice(&together, old, new, edit.scope()).map_err(|why| why.replace('\0', "[next cell]"))?;
        elision::ensure_none(&together, &spliced.text)?;
        let sources: Vec<&str> = spliced.text.split_terminator("\n\0\n").collect();
        if sources.len() != cells.len() {
            return Err("old_text has to lie inside one cell, and a cell's last line has no line break.".to_owned());
        }
        let changed = cells.iter().zip(sources).filter(|((_, cell), source)| cell.source != *source);
        for ((number, cell), source) in changed.clone() {
            known.extend(known.contains(&digest(*number, &cell.source)).then(|| digest(*number, source)));
        }
        let (numbers, changes): (Vec<String>, _) =
            changed.map(|((number, cell), source)| (number.to_string(), self.with_source(cell, source))).unzip();
        Ok((self.changed(changes), format!("in cell {}", numbers.join(", "))))
    }

    fn with_source(&self, cell: &Cell, source: &str) -> (Range<usize>, String) {
        let source = if cell.fields["source"].is_string() { source.into() } else { lines(source) };
        (cell.source_span.clone(), self.spelled(&source, cell.source_span.start))
    }

    fn insertion(&self, after: usize, cell: &Value) -> (Range<usize>, String) {
        let Some(first) = self.cells.first() else {
            return (self.list.clone(), self.spelled(&json!([cell]), self.list.start));
        };
        let (gap, cell) = (&self.text[self.list.start + 1..first.span.start], self.spelled(cell, first.span.start));
        match after.checked_sub(1).map(|index| self.cells[index].span.end) {
            Some(end) => (end..end, format!(",{gap}{cell}")),
            None => (first.span.start..first.span.start, format!("{cell},{gap}")),
        }
    }

    /// A cell with the keys in Jupyter's order. It keeps the id and the metadata of the one that it replaces.
    fn cell(&self, kind: CellType, source: &str, replaced: Option<&Cell>) -> Value {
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
        cell["source"] = lines(source);
        cell
    }

    /// JSON laid out as the file is, for the place `at`.
    fn spelled(&self, value: &Value, at: usize) -> String {
        let indentation = |at: usize| {
            let line = self.text[..at].rsplit_once('\n')?.1;
            Some(&line[..line.len() - line.trim_start().len()])
        };
        let Some((step, own)) = indentation(self.list.start).zip(indentation(at)) else { return value.to_string() };
        let (mut bytes, layout) = (Vec::new(), serde_json::ser::PrettyFormatter::with_indent(step.as_bytes()));
        // Writing a JSON value to memory cannot fail.
        let _ = value.serialize(&mut serde_json::Serializer::with_formatter(&mut bytes, layout));
        let ending = if self.text.contains("\r\n") { "\r\n" } else { "\n" };
        String::from_utf8_lossy(&bytes).replace('\n', &format!("{ending}{own}"))
    }

    /// The changes are in the order of the text.
    fn changed(&self, changes: Vec<(Range<usize>, String)>) -> String {
        let mut text = self.text.to_owned();
        changes.into_iter().rev().for_each(|(span, new)| text.replace_range(span, &new));
        text
    }
}

/// Jupyter stores a text as one string, or as a list of lines.
fn joined(text: &Value) -> String {
    text.as_str().into_iter().chain(text.as_array().into_iter().flatten().filter_map(Value::as_str)).collect()
}

fn lines(text: &str) -> Value {
    text.split_inclusive('\n').collect()
}

fn output_text(output: &Value) -> String {
    let error = output["ename"].as_str().map(|name| format!("{name}: {}", joined(&output["evalue"])));
    let kinds = output["data"].as_object().into_iter().flat_map(|data| data.keys());
    let pictures = kinds.filter(|kind| kind.starts_with("image/")).map(|kind| format!("[{kind}]"));
    let texts =
        [joined(&output["text"]), joined(&output["data"]["text/plain"])].into_iter().chain(error).chain(pictures);
    texts.filter(|text| !text.trim().is_empty()).map(|text| sanitize(text.trim_end()) + "\n").collect()
}
