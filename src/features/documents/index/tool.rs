//! `search_docs`: the index, for the agent.

use std::sync::Arc;

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::Value;

use super::{Embedder, Index, Query, search};
use crate::config::Config;
use crate::kernel::{Access, Intent, Param, Tool, ToolContext, ToolOutput, ToolSpec, parse_arguments};

const PASSAGES: usize = 5;
const MOST_PASSAGES: usize = 20;

/// The agent's search tool, and whether it is offered. An eval's trial sees nothing of the person's.
pub fn tools(config: &Config, embedder: Embedder) -> Vec<(bool, Arc<dyn Tool>)> {
    let is_offered = config.library.is_none() && Index::new(config).exists();
    vec![(is_offered, Arc::new(SearchDocs { config: is_offered.then(|| Box::new(config.clone())), embedder }))]
}

struct SearchDocs {
    /// Absent when the tool is not offered, which saves start-up the copy.
    config: Option<Box<Config>>,
    embedder: Embedder,
}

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

    /// Indexing a file was the person's consent to its being searched, wherever it lies, unless they want to be
    /// asked about every read.
    fn intent(&self, arguments: &Value) -> Result<Intent, String> {
        let asking = self.config.as_ref().filter(|config| config.settings.approval.ask_for_reads);
        let access = asking.map_or(Access::Internal, |config| Access::Read(config.workspace.clone()));
        Ok(Intent { access, summary: parse_arguments::<Arguments>(arguments)?.query })
    }

    async fn run(&self, arguments: &Value, context: &ToolContext) -> Result<ToolOutput, String> {
        let config = self.config.as_ref().ok_or("No documents are indexed.")?;
        let Arguments { query, path, limit } = parse_arguments(arguments)?;
        if query.trim().is_empty() {
            return Err("The query is empty. Give a question, or some words.".to_owned());
        }
        let path = path.filter(|path| !path.trim().is_empty());
        let within =
            path.iter().map(|path| crate::system::fs::resolve(path.as_ref(), &config.cwd, &config.home.user)).collect();
        let limit = limit.filter(|limit| *limit > 0).map_or(PASSAGES, |limit| MOST_PASSAGES.min(limit as usize));
        let query = Query { text: query, within, limit, is_secret: context.secret_filter() };
        let found = context.cancel.run_until_cancelled(search(config, self.embedder, query)).await;
        let (hits, warning) = found.ok_or("The user interrupted the search.")?.map_err(|why| format!("{why:#}"))?;
        warning.iter().for_each(|warning| context.warn(warning));
        if hits.is_empty() {
            return Ok("No passage matches. Try other words, in the documents' own language.".to_owned().into());
        }
        let passages: Vec<String> = hits.iter().map(|hit| format!("[{}]\n{}", hit.source(config), hit.text)).collect();
        Ok(passages.join("\n\n").into())
    }
}
