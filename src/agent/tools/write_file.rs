//! `write_file`: creates, replaces or appends to a file. An existing file keeps its encoding and line endings.

use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::Value;

use super::change::{self, Change, Original};
use super::line_numbers;
use super::seen::SeenFileGuard;
use super::{ToolEnvironment, elision};
use crate::kernel::{
    Access, Capabilities, Intent, Param, Tool, ToolContext, ToolKind, ToolOutput, ToolSpec, ToolTraits, parse_arguments,
};
use crate::system::fs::blocking;
use crate::system::text::Document;

pub struct WriteFile(pub Arc<ToolEnvironment>);

#[derive(Deserialize)]
struct Arguments {
    path: String,
    content: String,
    #[serde(default)]
    append: bool,
}

#[async_trait]
impl Tool for WriteFile {
    fn spec(&self) -> ToolSpec {
        ToolSpec::new(
            "write_file",
            "Create a file, such as notes.txt, or overwrite one you have read. It makes missing folders. To change a part, use edit_file.",
            [
                Param::string("path").required(),
                Param::string("content").required(),
                Param::boolean("append").about("Add to the end"),
            ],
        )
    }

    fn traits(&self) -> ToolTraits {
        ToolTraits::new(ToolKind::Edit, Capabilities::WRITE_FILES).always_listed()
    }

    fn intent(&self, arguments: &Value) -> Result<Intent, String> {
        Ok(self.0.intent(&parse_arguments::<Arguments>(arguments)?.path, Access::Write))
    }

    async fn preview(&self, arguments: &Value, context: &ToolContext) -> Result<Option<String>, String> {
        let write = self.write(arguments, context)?;
        blocking(move || change::preview(&write.environment, &write.arguments.path, &|path, old| write.plan(path, old)))
            .await
    }

    async fn run(&self, arguments: &Value, context: &ToolContext) -> Result<ToolOutput, String> {
        let write = self.write(arguments, context)?;
        let cancel = context.cancel.clone();
        blocking(move || {
            change::make(&write.environment, &write.arguments.path, &|path, old| write.plan(path, old), &cancel)
        })
        .await
    }
}

impl WriteFile {
    fn write(&self, arguments: &Value, context: &ToolContext) -> Result<Write, String> {
        let arguments: Arguments = parse_arguments(arguments)?;
        if arguments.path.ends_with(std::path::is_separator) {
            return Err(format!("{} names a folder. Add the file's name.", arguments.path));
        }
        Ok(Write { environment: self.0.clone(), arguments, knowledge: SeenFileGuard::of(context) })
    }
}

/// One call. It owns its data, so that it can move to a blocking thread.
struct Write {
    environment: Arc<ToolEnvironment>,
    arguments: Arguments,
    knowledge: SeenFileGuard,
}

impl Write {
    fn plan(&self, path: &Path, original: Option<&Original>) -> Result<Change, String> {
        let Self { environment, arguments: Arguments { content, append, .. }, knowledge } = self;
        let existing = original.map_or("", |original| &original.document.text);
        let (content, remark) = &line_numbers::remove_copied(content, existing, None);
        let lines = content.lines().count();
        let change = |verb: &str, old: &Document, text: String| {
            let plural = if lines == 1 { "" } else { "s" };
            let report = format!("{verb} {} ({lines} line{plural}){remark}.", environment.show(path));
            Change::new(environment, path, old, text, report)
        };

        let Some(original) = original else { return change("Created", &Document::default(), content.clone()) };
        let old = &original.document;
        let content = old.with_line_endings(content);
        if *append {
            original.ensure_round_trips()?;
            return change("Added to", old, format!("{}{content}", old.text)).map(Change::into_append);
        }

        knowledge.ensure_seen(environment, path, &original.bytes, &content)?;
        elision::ensure_none(&old.text, &content)?;
        if original.round_trips {
            change("Replaced", old, content)
        } else {
            // An encoding that cannot reproduce the old bytes was guessed wrongly, so it is not used for the new ones.
            change("Replaced, in UTF-8,", &old.clone().into_utf8(), content)
        }
    }
}
