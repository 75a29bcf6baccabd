//! The `search_docs` tool, with which the agent searches the index.

use std::sync::Arc;

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::Value;

use super::{Query, search};
use crate::agent::services;
use crate::config::Config;
use crate::kernel::{
    Access, Capabilities, Intent, Param, Tool, ToolContext, ToolKind, ToolOutput, ToolSpec, ToolTraits, parse_arguments,
};

const DEFAULT_PASSAGES: usize = 5;
const MAX_PASSAGES: usize = 20;

pub struct SearchDocs(pub Arc<Config>);

#[derive(Deserialize)]
struct Arguments {
    query: String,
    path: Option<String>,
    limit: Option<i64>,
}

#[async_trait]
impl Tool for SearchDocs {
    fn spec(&self) -> ToolSpec {
        ToolSpec::new(
            "search_docs",
            "Search the documents that the user has indexed. Cite the file and page of what you use.",
            [
                Param::string("query").required(),
                Param::string("path").about("Only under this"),
                Param::integer("limit"),
            ],
        )
    }

    fn traits(&self) -> ToolTraits {
        ToolTraits::new(ToolKind::Search, Capabilities::empty())
    }

    /// By indexing a file, the user agreed to have it searched, wherever it is. So a search needs approval only if they
    /// want to be asked about every read.
    fn intent(&self, arguments: &Value) -> Result<Intent, String> {
        let config = &self.0;
        let access = if config.settings.approval.ask_for_reads {
            Access::Read(config.workspace.clone())
        } else {
            Access::Internal
        };
        Ok(Intent { access, summary: parse_arguments::<Arguments>(arguments)?.query })
    }

    async fn run(&self, arguments: &Value, context: &ToolContext) -> Result<ToolOutput, String> {
        let config = &self.0;
        let Arguments { query, path, limit } = parse_arguments(arguments)?;
        if query.trim().is_empty() {
            return Err("The query is empty. Give a question, or some words.".to_owned());
        }

        let within = match path {
            Some(path) if !path.trim().is_empty() => {
                vec![crate::system::fs::resolve(path.as_ref(), &config.cwd, &config.home.user)]
            }
            _ => Vec::new(),
        };
        let limit = match limit {
            Some(limit) if limit > 0 => MAX_PASSAGES.min(limit as usize),
            _ => DEFAULT_PASSAGES,
        };
        let query = Query { text: query, within, limit, is_secret: context.secret_filter() };

        let found = context.cancel.run_until_cancelled(search(config, services::embedder, query)).await;
        let (hits, warning) = found.ok_or("The user interrupted the search.")?.map_err(|why| format!("{why:#}"))?;
        if let Some(warning) = &warning {
            context.warn(warning);
        }

        if hits.is_empty() {
            return Ok("No passage matches. Try other words, in the documents' own language.".to_owned().into());
        }
        let passages: Vec<String> = hits.iter().map(|hit| format!("[{}]\n{}", hit.source(config), hit.text)).collect();
        Ok(passages.join("\n\n").into())
    }
}
