//! `write_file`: creates, replaces or extends a file. One that exists keeps its encoding and line endings.

use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::Value;

use super::change::{self, Change, Original};
use super::seen::Knowledge;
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
        let (write, cancel) = (self.write(arguments, context)?, context.cancel.clone());
        blocking(move || {
            change::make(&write.environment, &write.arguments.path, &|path, old| write.plan(path, old), &cancel)
        })
        .await
    }
}

impl WriteFile {
    fn write(&self, arguments: &Value, context: &ToolContext) -> Result<Write, String> {
        let arguments: Arguments = parse_arguments(arguments)?;
        if arguments.path.ends_with('/') {
            return Err(format!("{} names a folder. Add the file's name.", arguments.path));
        }
        Ok(Write { environment: self.0.clone(), arguments, knowledge: Knowledge::of(context) })
    }
}

/// One call, in a form that another thread can take.
struct Write {
    environment: Arc<ToolEnvironment>,
    arguments: Arguments,
    knowledge: Knowledge,
}

impl Write {
    fn plan(&self, path: &Path, original: Option<&Original>) -> Result<Change, String> {
        let Self { environment, arguments: Arguments { content, append, .. }, knowledge } = self;
        let lines = content.lines().count();
        let change = |verb: &str, old: &Document, text: String| {
            let report =
                format!("{verb} {} ({lines} line{}).", environment.show(path), if lines == 1 { "" } else { "s" });
            Change::new(environment, path, old, text, report)
        };
        let Some(original) = original else { return change("Created", &Document::default(), content.clone()) };
        let (old, content) = (&original.document, original.document.with_line_endings(content));
        if *append {
            original.ensure_faithful()?;
            return change("Added to", old, format!("{}{content}", old.text)).map(Change::appending);
        }
        knowledge.ensure_seen(environment, path, &original.bytes, &content)?;
        elision::ensure_none(&old.text, &content)?;
        match original.is_faithful {
            true => change("Replaced", old, content),
            // An encoding that does not explain the old bytes is a bad guess, and no way to write new ones.
            false => change("Replaced, in UTF-8,", &old.clone().into_utf8(), content),
        }
    }
}
