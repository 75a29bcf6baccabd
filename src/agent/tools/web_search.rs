//! `web_search`: searches through whichever service the user has set up.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde_json::{Value, json};

use crate::agent::providers::VendorSearch;
use crate::kernel::{
    Access, Capabilities, Intent, Param, Tool, ToolContext, ToolKind, ToolOutput, ToolSpec, ToolTraits,
};
use crate::system::net::{self, root_cause};
use crate::system::text::headline;

const TIMEOUT: Duration = Duration::from_secs(30);
const INTERRUPTED: &str = "The user interrupted it.";
const MAX_BYTES: usize = 2 << 20;

#[derive(Clone)]
pub enum SearchService {
    /// An MCP server's search tool.
    Tool(Arc<dyn Tool>),
    Vendor(Arc<VendorSearch>),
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
            SearchService::Vendor(vendor) => {
                let found = context.cancel.run_until_cancelled(vendor.search(query)).await.ok_or(INTERRUPTED)?;
                let (answer, spend) = found.map_err(|why| format!("The search failed: {why}"))?;
                spend.into_iter().for_each(context.meter());
                return Ok(self.describe(&answer).into());
            }
            SearchService::Searxng { url } => (url, None),
            SearchService::Tavily { url, key } => (url, Some(key.as_str())),
        };

        let found = context.cancel.run_until_cancelled(self.search(url, key, query)).await.ok_or(INTERRUPTED)?;
        let found = found.map_err(|why| format!("The search at {url} failed: {why}."))?;
        Ok(self.describe(&found["results"]).into())
    }
}

/// Every service has its own names for the list and the fields, so a result is any object with an address and a title.
/// A model that has searched also has a text.
fn collect<'v>(value: &'v Value, results: &mut Vec<(&'v str, &'v Value)>, answer: &mut String) {
    let address = value["url"].as_str().or(value["link"].as_str()).filter(|_| value["title"].is_string());
    match (address, value) {
        (Some(address), _) if results.iter().all(|(known, _)| *known != address) => results.push((address, value)),
        (None, Value::Array(items)) => items.iter().for_each(|item| collect(item, results, answer)),
        (None, Value::Object(fields)) => {
            if value["type"] == "text" || value["type"] == "output_text" {
                answer.push_str(value["text"].as_str().unwrap_or_default());
            }
            fields.values().for_each(|field| collect(field, results, answer));
        }
        _ => {}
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

    fn describe(&self, found: &Value) -> String {
        let mut results = Vec::new();
        let mut answer = String::new();
        collect(found, &mut results, &mut answer);
        let results = results.into_iter().take(self.max_results as usize).map(|(address, result)| {
            let text = ["summary", "snippet", "content"]
                .iter()
                .find_map(|name| result[name].as_str().filter(|text| !text.is_empty()));
            let title = headline(result["title"].as_str().unwrap_or_default(), 200);
            format!("{title}\n{}\n{}", headline(address, 2000), headline(text.unwrap_or_default(), 600))
        });
        let pieces: Vec<String> =
            Some(headline(&answer, 4000)).filter(|answer| !answer.is_empty()).into_iter().chain(results).collect();
        if pieces.is_empty() { "No results.".to_owned() } else { pieces.join("\n\n") }
    }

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
