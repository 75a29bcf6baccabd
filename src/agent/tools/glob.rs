//! `glob`: finds files by name.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::Value;

use super::page::Page;
use super::{ToolEnvironment, default_path, walk};
use crate::kernel::{
    Access, Capabilities, Intent, Param, Tool, ToolContext, ToolKind, ToolOutput, ToolSpec, ToolTraits, parse_arguments,
};
use crate::system::fs::blocking;

const MAX_FILES: usize = 500;

pub struct Glob(pub Arc<ToolEnvironment>);

#[derive(Deserialize)]
struct Arguments {
    pattern: String,
    #[serde(default = "default_path")]
    path: String,
    offset: Option<i64>,
    limit: Option<i64>,
}

impl Arguments {
    /// The folder to walk, and the pattern below it. Leading folders of the pattern (`../x/`,
    /// `/etc/`) move into the folder, so that the gate judges where the search really goes.
    fn split(&self, environment: &ToolEnvironment) -> (PathBuf, String) {
        let first_wildcard = self.pattern.find(['*', '?', '[', '{']).unwrap_or(self.pattern.len());
        let base = environment.resolve(&self.path);
        let Some(slash) = self.pattern[..first_wildcard].rfind(std::path::is_separator) else {
            return (base, self.pattern.clone());
        };

        let (folders, rest) = self.pattern.split_at(slash + 1);
        let root = crate::system::fs::resolve_loosely(folders.as_ref(), &base, &environment.user_home);
        let pattern = format!("./{}", if rest.is_empty() { "**" } else { rest });
        (root, pattern)
    }
}

#[async_trait]
impl Tool for Glob {
    fn spec(&self) -> ToolSpec {
        ToolSpec::new(
            "glob",
            "Find files by name, such as *.rs or src/**/*.rs. Skips what git ignores.",
            [Param::string("pattern").required(), Param::string("path"), Param::integer("offset")],
        )
    }

    fn traits(&self) -> ToolTraits {
        ToolTraits::new(ToolKind::Search, Capabilities::READ_FILES)
    }

    fn unlisted_params(&self) -> Vec<Param> {
        vec![Param::integer("limit")]
    }

    fn intent(&self, arguments: &Value) -> Result<Intent, String> {
        let (root, pattern) = parse_arguments::<Arguments>(arguments)?.split(&self.0);
        Ok(Intent { summary: self.0.show(&root.join(pattern.trim_start_matches("./"))), access: Access::Read(root) })
    }

    async fn run(&self, arguments: &Value, context: &ToolContext) -> Result<ToolOutput, String> {
        let environment = self.0.clone();
        let cancel = context.cancel.clone();
        let arguments: Arguments = parse_arguments(arguments)?;
        blocking(move || {
            let (root, pattern) = arguments.split(&environment);
            let matcher = walk::matcher(&pattern)?;
            if !root.exists() {
                return Err(environment.explain_io_error("search", &root, &io::ErrorKind::NotFound.into()));
            }

            let mut page = Page::new(arguments.offset, arguments.limit, MAX_FILES, environment.list_bytes());
            for file in walk::files(&root, &cancel) {
                let matches = file.strip_prefix(&root).is_ok_and(|relative| matcher.is_match(relative));
                if matches && !page.push(&environment.show(&file)) {
                    break;
                }
            }

            let text =
                page.finish("No file matches. Files that git ignores are skipped unless path names their folder.");
            walk::unless_interrupted(text, &cancel)
        })
        .await
    }
}
