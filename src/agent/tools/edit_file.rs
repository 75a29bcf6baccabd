//! `edit_file`: replaces exact text, and leaves every other byte of the file as it was.

use std::collections::HashSet;
use std::io;
use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::{Value, json};

use super::change::{self, Change, Original, has_source, is_named};
use super::notebook::{CellAction, CellType, Notebook};
use super::seen::Knowledge;
use super::splice::{Scope, splice, splice_lines};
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

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Edit {
    pub old_text: Option<String>,
    pub new_text: Option<String>,
    replace_all: Option<bool>,
    /// These two are for a hunk of a patch.
    #[serde(default)]
    whole_lines: bool,
    below: Option<String>,
    /// The rest are for a notebook.
    pub cell_id: Option<String>,
    #[serde(default, deserialize_with = "number_or_id")]
    pub cell: Option<String>,
    pub cell_action: Option<CellAction>,
    pub cell_type: Option<CellType>,
}

fn number_or_id<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    let name = Option::<Value>::deserialize(deserializer)?;
    Ok(name.map(|name| name.as_str().map_or_else(|| name.to_string(), str::to_owned)))
}

impl Edit {
    pub fn texts(&self) -> Result<(&str, &str), String> {
        let missing = |name: &str| format!("The argument \"{name}\" is missing. An edit needs old_text and new_text.");
        let old = self.old_text.as_deref().ok_or_else(|| missing("old_text"))?;
        Ok((old, self.new_text.as_deref().ok_or_else(|| missing("new_text"))?))
    }

    pub fn scope(&self) -> Scope {
        if self.replace_all == Some(true) { Scope::Everywhere } else { Scope::Once }
    }

    fn is_of_cell(&self) -> bool {
        self.cell.is_some() || self.cell_id.is_some() || self.cell_action.is_some() || self.cell_type.is_some()
    }
}

impl Arguments {
    /// The arguments beside `edits` are one more edit, which comes first.
    fn parse(arguments: &Value) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Written {
            path: String,
            #[serde(default)]
            edits: Vec<Edit>,
            #[serde(flatten)]
            own: Value,
        }
        let Written { path, mut edits, own } = parse_arguments(arguments)?;
        let own: Edit = parse_arguments(&own)?;
        let has_text = [&own.old_text, &own.new_text].into_iter().flatten().any(|text| !text.is_empty());
        if has_text || own.is_of_cell() || edits.is_empty() {
            edits.insert(0, own);
        } else {
            edits.iter_mut().for_each(|edit| edit.replace_all = edit.replace_all.or(own.replace_all));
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
        let knowledge = Knowledge::of(context);
        let (environment, Arguments { path, edits }) = (self.0.clone(), Arguments::parse(arguments)?);
        blocking(move || {
            change::preview(&environment, &path, &|path, original| {
                plan(&environment, &knowledge, path, original, &edits)
            })
        })
        .await
    }

    async fn run(&self, arguments: &Value, context: &ToolContext) -> Result<ToolOutput, String> {
        let (environment, Arguments { path, edits }, cancel) =
            (self.0.clone(), Arguments::parse(arguments)?, context.cancel.clone());
        let knowledge = Knowledge::of(context);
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
    knowledge: &Knowledge,
    path: &Path,
    original: Option<&Original>,
    edits: &[Edit],
) -> Result<Change, String> {
    let original = original.ok_or_else(|| environment.cannot("edit", path, &io::ErrorKind::NotFound.into()))?;
    original.ensure_faithful()?;
    let (mut text, mut places) = (original.document.text.clone(), Vec::new());
    let notebook = is_named(path, &["ipynb"]).then(|| Notebook::parse(&text)).flatten();
    let cells_before =
        notebook.map(|notebook| knowledge.cells(environment, path, original, &notebook)).unwrap_or_default();
    let mut cells = cells_before.clone();
    for (number, edit) in (1..).zip(edits) {
        let (edited, place) = apply(path, &text, edit, &mut cells).map_err(|fault| match edits.len() {
            1 => fault,
            count => format!("Edit {number} of {count} failed, so none was made. {fault}"),
        })?;
        text = edited;
        places.push(place);
    }
    let report = format!("Edited {} {}.", environment.show(path), places.join(", "));
    Ok(Change::new(environment, path, &original.document, text, report)?
        .keeping_the_rest()
        .showing_cells(&cells - &cells_before))
}

/// The new text, and a few words on where it changed. `cells` are those of a notebook that the model knows.
fn apply(path: &Path, text: &str, edit: &Edit, cells: &mut HashSet<String>) -> Result<(String, String), String> {
    match is_named(path, &["ipynb"]).then(|| Notebook::parse(text)).flatten() {
        Some(notebook) if edit.is_of_cell() => notebook.edit(edit, cells),
        // A model that has read or searched the JSON quotes that, and not a cell.
        Some(notebook) => notebook.edit(edit, cells).or_else(|fault| match edit.old_text.as_ref() {
            Some(old) if old.contains('"') => replace_text(path, text, edit).map_err(|_| fault),
            _ => Err(fault),
        }),
        None if edit.is_of_cell() => Err("Only a Jupyter notebook has cells. Give old_text and new_text.".to_owned()),
        None => replace_text(path, text, edit),
    }
}

fn replace_text(path: &Path, text: &str, edit: &Edit) -> Result<(String, String), String> {
    let (old, new) = edit.texts()?;
    elision::ensure_none(old, new)?;
    let spliced = match edit.whole_lines || edit.below.is_some() {
        true => splice_lines(text, old, new, edit.below.as_deref()),
        false => splice(text, old, new, edit.scope()),
    };
    let spliced = spliced.map_err(|fault| match !text.contains(old) && has_source(path) {
        true => format!("{fault}\nread_file shows this file's own text with raw=true."),
        false => fault,
    })?;
    let place = match spliced.count {
        1 => format!("at line {}", spliced.first_line),
        count => format!("in {count} places"),
    };
    Ok((spliced.text, place))
}
