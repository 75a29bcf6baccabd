//! `list_dir`: lists one folder, including the files that git ignores.

use std::fs::DirEntry;
use std::sync::Arc;

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::Value;

use super::page::Page;
use super::{ToolEnvironment, default_path};
use crate::kernel::{
    Access, Capabilities, Intent, Param, Tool, ToolContext, ToolKind, ToolOutput, ToolSpec, ToolTraits, parse_arguments,
};
use crate::system::fs::blocking;

const MAX_ENTRIES: usize = 500;

pub struct ListDir(pub Arc<ToolEnvironment>);

#[derive(Deserialize)]
struct Arguments {
    #[serde(default = "default_path")]
    path: String,
    offset: Option<i64>,
    limit: Option<i64>,
}

#[async_trait]
impl Tool for ListDir {
    fn spec(&self) -> ToolSpec {
        ToolSpec::new(
            "list_dir",
            "List a folder. Folders end in a slash.",
            [Param::string("path"), Param::integer("offset")],
        )
    }

    fn traits(&self) -> ToolTraits {
        ToolTraits::new(ToolKind::Read, Capabilities::READ_FILES).always_listed()
    }

    fn unlisted_params(&self) -> Vec<Param> {
        vec![Param::integer("limit")]
    }

    fn intent(&self, arguments: &Value) -> Result<Intent, String> {
        Ok(self.0.intent(&parse_arguments::<Arguments>(arguments)?.path, Access::Read))
    }

    async fn run(&self, arguments: &Value, _context: &ToolContext) -> Result<ToolOutput, String> {
        let environment = self.0.clone();
        let Arguments { path, offset, limit } = parse_arguments(arguments)?;
        blocking(move || {
            let path = environment.resolve(&path);
            if path.is_file() {
                return Err(format!("{} is a file. Use read_file.", environment.show(&path)));
            }

            let entries = path.read_dir().map_err(|error| environment.explain_io_error("list", &path, &error))?;
            let mut names: Vec<String> = entries.flatten().map(describe).collect();
            names.sort_unstable();

            let mut page = Page::new(offset, limit, MAX_ENTRIES, environment.list_bytes());
            for name in &names {
                if !page.push(name) {
                    break;
                }
            }
            Ok(page.finish("[The folder is empty.]").into())
        })
        .await
    }
}

fn describe(entry: DirEntry) -> String {
    let name = entry.file_name().display().to_string();
    match entry.file_type() {
        Ok(kind) if kind.is_dir() => format!("{name}/"),
        Ok(kind) if kind.is_symlink() => {
            format!("{name} -> {}", entry.path().read_link().unwrap_or_default().display())
        }
        _ => name,
    }
}
