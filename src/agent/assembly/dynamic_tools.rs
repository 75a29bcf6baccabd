//! The tools that can change while an agent runs: those of MCP servers, and `web_search`, which one of them may back.

use std::sync::{Arc, Mutex, PoisonError};

use crate::agent::mcp::{self, Hub};
use crate::agent::providers::VendorSearch;
use crate::agent::tools::{SearchService, WebSearch};
use crate::config::{Config, SearchSettings, TAVILY_KEY};
use crate::kernel::{Capabilities, Offered, Tool, ToolSource};

/// What MiniMax's and GLM's servers call their search.
const SEARCH_TOOLS: [&str; 3] = ["__web_search", "__webSearchPrime", "__web_search_prime"];

pub fn is_dynamic(name: &str) -> bool {
    name.starts_with(mcp::PREFIX) || name == WebSearch::NAME
}

/// Whether the list names the tool. An entry that ends in `*` is a prefix, and no list at all chooses every tool.
pub fn is_chosen(chosen: Option<&[String]>, name: &str) -> bool {
    let matches = |choice: &String| match choice.strip_suffix('*') {
        Some(prefix) => name.to_lowercase().starts_with(&prefix.to_lowercase()),
        None => choice.eq_ignore_ascii_case(name),
    };
    chosen.is_none_or(|chosen| chosen.iter().any(matches))
}

/// The tools, with the servers' lists that they were built from.
struct Cached {
    lists: Vec<Arc<Offered>>,
    tools: Arc<Offered>,
}

pub struct DynamicTools {
    hub: Arc<Hub>,
    chosen: Option<Vec<String>>,
    search: SearchSettings,
    service: Option<SearchService>,
    vendor: Option<SearchService>,
    cache: Mutex<Option<Cached>>,
}

impl DynamicTools {
    pub fn new(config: &Config, capabilities: Capabilities, hub: Arc<Hub>) -> Self {
        let mut search = config.settings.web_search.clone();
        search.enabled &= capabilities.contains(Capabilities::TOOLS | Capabilities::NETWORK);
        let tavily = config
            .env
            .get(TAVILY_KEY)
            .map(|key| SearchService::Tavily { url: search.tavily_url.clone(), key: key.to_owned() });
        let service = search.searxng_url.clone().map(|url| SearchService::Searxng { url }).or(tavily);
        let vendor = search
            .enabled
            .then(|| VendorSearch::of(config))
            .flatten()
            .map(|vendor| SearchService::Vendor(vendor.into()));
        Self { hub, vendor, chosen: config.settings.tool.enabled.clone(), search, service, cache: Mutex::default() }
    }

    /// Prefers the MCP tool that the settings name, then a configured service, then a well-known MCP tool, and then the
    /// model's vendor.
    fn search_service(&self, tools: &Offered) -> Option<SearchService> {
        if let Some((_, tool)) =
            tools.iter().find(|(spec, _)| Some(&spec.name) == self.search.search_tool_name.as_ref())
        {
            return Some(SearchService::Tool(tool.clone()));
        }
        if let Some(service) = &self.service {
            return Some(service.clone());
        }
        let well_known = tools.iter().find(|(spec, _)| SEARCH_TOOLS.iter().any(|end| spec.name.ends_with(end)));
        well_known.map(|(_, tool)| SearchService::Tool(tool.clone())).or(self.vendor.clone())
    }

    fn build(&self, lists: &[Arc<Offered>]) -> Offered {
        let mut tools: Offered = lists.iter().flat_map(|list| list.iter().cloned()).collect();
        if self.search.enabled
            && let Some(service) = self.search_service(&tools)
        {
            let search = WebSearch { service, max_results: self.search.max_results };
            tools.insert(0, (search.spec(), Arc::new(search)));
        }
        tools.retain(|(spec, _)| is_chosen(self.chosen.as_deref(), &spec.name));
        tools
    }
}

impl ToolSource for DynamicTools {
    fn tools(&self) -> Arc<Offered> {
        let lists = self.hub.tools();
        let mut cache = self.cache.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(cached) = &*cache
            && cached.lists.iter().map(Arc::as_ptr).eq(lists.iter().map(Arc::as_ptr))
        {
            return cached.tools.clone();
        }

        let tools = Arc::new(self.build(&lists));
        *cache = Some(Cached { lists, tools: tools.clone() });
        tools
    }
}
