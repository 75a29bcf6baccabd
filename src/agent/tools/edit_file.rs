//! `edit_file`: replaces exact text, and leaves every other byte of the file as it was.

use std::collections::HashSet;
use std::io;
use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::{Value, json};

use super::change::{self, Change, Original, has_extension, has_raw_form};
use super::edit::Edit;
use super::line_numbers;
use super::notebook::Notebook;
use super::seen::SeenFileGuard;
use super::splice::{splice, splice_lines};
use super::{ToolEnvironment, elision};
use crate::kernel::{
    Access, Capabilities, Intent, Param, Tool, ToolContext, ToolKind, ToolOutput, ToolSpec, ToolTraits, parse_arguments,
};
use crate::system::fs::blocking;

const MAX_EDITS: usize = 100;

pub struct EditFile(pub Arc<ToolEnvironment>);

struct Arguments {
    path: String,
    edits: Vec<Edit>,
}

impl Arguments {
    /// An edit given in the top-level arguments comes before those in `edits`.
    fn parse(arguments: &Value) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct RawArguments {
            path: String,
            #[serde(default)]
            edits: Vec<Edit>,
            #[serde(flatten)]
            top_level: Value,
        }

        let RawArguments { path, mut edits, top_level } = parse_arguments(arguments)?;
        let top_level: Edit = parse_arguments(&top_level)?;
        let has_text = [&top_level.old_text, &top_level.new_text].into_iter().flatten().any(|text| !text.is_empty());
        if has_text || top_level.targets_cell() || edits.is_empty() {
            edits.insert(0, top_level);
        } else {
            for edit in &mut edits {
                edit.replace_all = edit.replace_all.or(top_level.replace_all);
            }
        }

        if edits.len() > MAX_EDITS {
            return Err(format!("A call holds at most {MAX_EDITS} edits. Nothing was changed."));
        }
        Ok(Self { path, edits })
    }
}

#[async_trait]
impl Tool for EditFile {
    fn spec(&self) -> ToolSpec {
        ToolSpec::new(
            "edit_file",
            "Replace old_text with new_text in a file, such as notes.txt. It must match exactly, and once unless replace_all. edits makes several.",
            [
                Param::string("path").required(),
                Param::string("old_text"),
                Param::string("new_text"),
                Param::boolean("replace_all"),
                edits_param(),
            ],
        )
    }

    fn traits(&self) -> ToolTraits {
        ToolTraits::new(ToolKind::Edit, Capabilities::WRITE_FILES).always_listed()
    }

    /// The lean profile does not list `edits`.
    fn unlisted_params(&self) -> Vec<Param> {
        ["cell", "cell_id", "cell_action", "cell_type"].map(Param::string).into_iter().chain([edits_param()]).collect()
    }

    fn intent(&self, arguments: &Value) -> Result<Intent, String> {
        Ok(self.0.intent(&Arguments::parse(arguments)?.path, Access::Write))
    }

    async fn preview(&self, arguments: &Value, context: &ToolContext) -> Result<Option<String>, String> {
        let knowledge = SeenFileGuard::of(context);
        let environment = self.0.clone();
        let Arguments { path, edits } = Arguments::parse(arguments)?;
        blocking(move || {
            change::preview(&environment, &path, &|path, original| {
                plan(&environment, &knowledge, path, original, &edits)
            })
        })
        .await
    }

    async fn run(&self, arguments: &Value, context: &ToolContext) -> Result<ToolOutput, String> {
        let environment = self.0.clone();
        let Arguments { path, edits } = Arguments::parse(arguments)?;
        let cancel = context.cancel.clone();
        let knowledge = SeenFileGuard::of(context);
        blocking(move || {
            change::make(
                &environment,
                &path,
                &|path, original| plan(&environment, &knowledge, path, original, &edits),
                &cancel,
            )
        })
        .await
    }
}

fn edits_param() -> Param {
    let texts = json!({"old_text": {"type": "string"}, "new_text": {"type": "string"}});
    Param::new("edits", json!({"type": "array", "items": {"type": "object", "properties": texts}}))
}

fn plan(
    environment: &ToolEnvironment,
    knowledge: &SeenFileGuard,
    path: &Path,
    original: Option<&Original>,
    edits: &[Edit],
) -> Result<Change, String> {
    let original =
        original.ok_or_else(|| environment.explain_io_error("edit", path, &io::ErrorKind::NotFound.into()))?;
    original.ensure_round_trips()?;

    let mut text = original.document.text.clone();
    let cells_before = match parse_notebook(path, &text) {
        Some(notebook) => knowledge.cells(environment, path, original, &notebook),
        None => HashSet::new(),
    };

    let mut cells = cells_before.clone();
    let mut places = Vec::new();
    for (number, edit) in (1..).zip(edits) {
        let (edited, place) = apply(path, &text, edit, &mut cells).map_err(|error| match edits.len() {
            1 => error,
            count => format!("Edit {number} of {count} failed, so none was made. {error}"),
        })?;
        text = edited;
        places.push(place);
    }

    let report = format!("Edited {} {}.", environment.show(path), places.join(", "));
    let change = Change::new(environment, path, &original.document, text, report)?;
    Ok(change.into_edit().with_seen_cells(&cells - &cells_before))
}

fn parse_notebook<'t>(path: &Path, text: &'t str) -> Option<Notebook<'t>> {
    if has_extension(path, &["ipynb"]) { Notebook::parse(text) } else { None }
}

/// Returns the new text, and a few words on where it changed. `cells` are the notebook cells that the model has seen.
fn apply(path: &Path, text: &str, edit: &Edit, cells: &mut HashSet<String>) -> Result<(String, String), String> {
    let Some(notebook) = parse_notebook(path, text) else {
        if edit.targets_cell() {
            return Err("Only a Jupyter notebook has cells. Give old_text and new_text.".to_owned());
        }
        return replace_text(path, text, edit);
    };

    // A model that has read or searched the notebook's JSON may quote that JSON and not a cell's text.
    let may_quote_json = !edit.targets_cell() && edit.old_text.as_ref().is_some_and(|old| old.contains('"'));
    match notebook.edit(edit, cells) {
        Err(error) if may_quote_json => replace_text(path, text, edit).map_err(|_| error),
        result => result,
    }
}

fn replace_text(path: &Path, text: &str, edit: &Edit) -> Result<(String, String), String> {
    let (old, new) = edit.texts()?;
    let plain_old = line_numbers::remove(old, text);
    let has_numbers = plain_old != old && !text.contains(old);
    let old = if has_numbers { &plain_old } else { old };
    let replaced_line = || text.find(old).map(|at| text[..at].matches('\n').count() + 1);
    let (new, remark) = &if has_numbers {
        (line_numbers::remove(new, text), "")
    } else {
        line_numbers::remove_copied(new, text, replaced_line())
    };
    elision::ensure_none(old, new)?;

    let spliced = if edit.whole_lines || edit.below.is_some() {
        splice_lines(text, old, new, edit.below.as_deref())
    } else {
        splice(text, old, new, edit.scope())
    };
    let spliced = spliced.map_err(|error| {
        if !text.contains(old) && has_raw_form(path) {
            format!("{error}\nread_file shows this file's own text with raw=true.")
        } else {
            error
        }
    })?;

    let place = match spliced.count {
        1 => format!("at line {}{remark}", spliced.first_line),
        count => format!("in {count} places{remark}"),
    };
    Ok((spliced.text, place))
}
