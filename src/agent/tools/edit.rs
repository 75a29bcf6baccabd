//! One edit of an `edit_file` call, as the model wrote it. It applies to plain text or to a notebook's cells.

use serde::Deserialize;
use serde_json::Value;

use super::splice::Scope;
use crate::system::text::choices;

choices!(CellAction { Replace = "replace", Insert = "insert", Delete = "delete" });
choices!(CellType { Code = "code", Markdown = "markdown", Raw = "raw" });

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Edit {
    pub old_text: Option<String>,
    pub new_text: Option<String>,
    pub replace_all: Option<bool>,

    // These two fields describe a hunk of a patch.
    #[serde(default)]
    pub whole_lines: bool,
    pub below: Option<String>,

    // The remaining fields apply only to a notebook.
    pub cell_id: Option<String>,
    #[serde(default, deserialize_with = "number_or_id")]
    pub cell: Option<String>,
    pub cell_action: Option<CellAction>,
    pub cell_type: Option<CellType>,
}

fn number_or_id<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    Ok(match Option::<Value>::deserialize(deserializer)? {
        Some(Value::String(id)) => Some(id),
        Some(number) => Some(number.to_string()),
        None => None,
    })
}

impl Edit {
    /// Returns the old and the new text, or an error that names the missing one.
    pub fn texts(&self) -> Result<(&str, &str), String> {
        let missing = |name: &str| format!("The argument \"{name}\" is missing. An edit needs old_text and new_text.");
        let old = self.old_text.as_deref().ok_or_else(|| missing("old_text"))?;
        let new = self.new_text.as_deref().ok_or_else(|| missing("new_text"))?;
        Ok((old, new))
    }

    pub fn scope(&self) -> Scope {
        if self.replace_all == Some(true) { Scope::Everywhere } else { Scope::Once }
    }

    pub fn targets_cell(&self) -> bool {
        self.cell.is_some() || self.cell_id.is_some() || self.cell_action.is_some() || self.cell_type.is_some()
    }
}
