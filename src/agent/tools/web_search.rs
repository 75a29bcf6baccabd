//! `web_search`: searches through whichever service the user has set up.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde_json::{Value, json};

use crate::kernel::{
    Access, Capabilities, Intent, Param, Tool, ToolContext, ToolKind, ToolOutput, ToolSpec, ToolTraits,
};
use crate::system::net::{self, root_cause};
use crate::system::text::headline;

const TIMEOUT: Duration = Duration::from_secs(30);
const MAX_BYTES: usize = 2 << 20;

#[derive(Clone)]
pub enum SearchService {
    /// An MCP server's search tool.
    Tool(Arc<dyn Tool>),
    Searxng {
        url: String,
    },
    Tavily {
        url: String,
        key: String,
    },
}

pub struct WebSearch {
    pub service: SearchService,
    pub max_results: u32,
}

#[async_trait]
impl Tool for WebSearch {
    fn spec(&self) -> ToolSpec {
        ToolSpec::new(Self::NAME, "Search the web.", [Param::string("query").required()])
    }

    fn traits(&self) -> ToolTraits {
        ToolTraits::new(ToolKind::Fetch, Capabilities::NETWORK)
    }

    fn intent(&self, arguments: &Value) -> Result<Intent, String> {
        let query =
            arguments["query"].as_str().filter(|query| !query.trim().is_empty()).ok_or("The query is empty.")?;
        Ok(Intent { access: Access::Web { host: None, is_private: false }, summary: query.to_owned() })
    }

    async fn run(&self, arguments: &Value, context: &ToolContext) -> Result<ToolOutput, String> {
        let query = arguments["query"].as_str().unwrap_or_default();
        let (url, key) = match &self.service {
            SearchService::Tool(tool) => return search_with_tool(&**tool, query, context).await,
            SearchService::Searxng { url } => (url, None),
            SearchService::Tavily { url, key } => (url, Some(key.as_str())),
        };

        let found =
            context.cancel.run_until_cancelled(self.search(url, key, query)).await.ok_or("The user interrupted it.")?;
        let found = found.map_err(|why| format!("The search at {url} failed: {why}."))?;

        let results = found["results"].as_array().into_iter().flatten().take(self.max_results as usize).map(|result| {
            let field = |name: &str, chars| headline(result[name].as_str().unwrap_or_default(), chars);
            format!("{}\n{}\n{}", field("title", 200), field("url", 2000), field("content", 600))
        });
        let results = results.collect::<Vec<_>>().join("\n\n");
        Ok(if results.is_empty() { "No results.".to_owned() } else { results }.into())
    }
}

async fn search_with_tool(tool: &dyn Tool, query: &str, context: &ToolContext) -> Result<ToolOutput, String> {
    let ToolSpec { name: inner, parameters, .. } = tool.spec();
    if context.is_forbidden(&inner, &Access::Foreign { reads_only: true }) {
        return Err(format!("Refused: the search is {inner}, which a rule denies."));
    }

    // Servers differ in what they call the parameter for the query.
    let names = parameters["properties"].as_object().into_iter().flat_map(|properties| properties.keys());
    let name = names.map(String::as_str).find(|name| name.ends_with("query"));
    let name = name.or(parameters["required"][0].as_str()).unwrap_or("query");
    tool.run(&json!({name: query}), context).await
}

impl WebSearch {
    pub const NAME: &str = "web_search";

    /// Sends the query to Tavily if there is a key, and otherwise to SearXNG.
    async fn search(&self, url: &str, key: Option<&str>, query: &str) -> Result<Value, String> {
        let mut url = net::parse(url)?;
        let client = net::client(&url).timeout(TIMEOUT).build().map_err(|error| root_cause(&error))?;
        let request = match key {
            Some(key) => {
                let body = json!({"query": query, "max_results": self.max_results.min(20)});
                client.post(url).bearer_auth(key).header("content-type", "application/json").body(body.to_string())
            }
            None => {
                url.set_path(&format!("{}/search", url.path().trim_end_matches('/').trim_end_matches("/search")));
                url.query_pairs_mut().append_pair("q", query).append_pair("format", "json");
                client.get(url)
            }
        };

        let response = request.send().await.map_err(|error| root_cause(&error))?;
        if !response.status().is_success() {
            let advice = if key.is_some() {
                "check TAVILY_API_KEY and its quota"
            } else {
                "SearXNG needs json in search.formats"
            };
            return Err(format!("HTTP {}; {advice}", response.status()));
        }
        let (bytes, _) = net::body(response, MAX_BYTES).await.map_err(|error| root_cause(&error))?;
        serde_json::from_slice(&bytes).map_err(|_| "its answer is not JSON".to_owned())
    }
}
