//! The tools that come and go: those of MCP servers, and the search that one of them may bring.

use std::sync::{Arc, Mutex, PoisonError};

use crate::agent::mcp::{self, Hub};
use crate::agent::tools::{SearchService, WebSearch};
use crate::config::{Config, SearchSettings, TAVILY_KEY};
use crate::kernel::{Capabilities, Offered, Tool, ToolSource};

/// What MiniMax's and GLM's servers call their search.
const SEARCH_TOOLS: [&str; 3] = ["__web_search", "__webSearchPrime", "__web_search_prime"];

pub fn is_late(name: &str) -> bool {
    name.starts_with(mcp::PREFIX) || name == WebSearch::NAME
}

/// A choice may end in a star.
pub fn is_chosen(chosen: Option<&[String]>, name: &str) -> bool {
    let names = |choice: &String| match choice.strip_suffix('*') {
        Some(start) => name.to_lowercase().starts_with(&start.to_lowercase()),
        None => choice.eq_ignore_ascii_case(name),
    };
    chosen.is_none_or(|chosen| chosen.iter().any(names))
}

/// The servers' lists, and what was made of them.
type Made = (Vec<Arc<Offered>>, Arc<Offered>);

pub struct LateTools {
    hub: Arc<Hub>,
    chosen: Option<Vec<String>>,
    search: SearchSettings,
    service: Option<SearchService>,
    made: Mutex<Option<Made>>,
}

impl LateTools {
    pub fn new(config: &Config, capabilities: Capabilities, hub: Arc<Hub>) -> Self {
        let mut search = config.settings.web_search.clone();
        search.enabled &= capabilities.contains(Capabilities::TOOLS | Capabilities::NETWORK);
        let tavily = config
            .env
            .get(TAVILY_KEY)
            .map(|key| SearchService::Tavily { url: search.tavily_url.clone(), key: key.to_owned() });
        let service = search.searxng_url.clone().map(|url| SearchService::Searxng { url }).or(tavily);
        Self { hub, chosen: config.settings.tool.enabled.clone(), search, service, made: Mutex::default() }
    }

    fn make(&self, lists: &[Arc<Offered>]) -> Offered {
        let mut tools: Offered = lists.iter().flat_map(|list| list.iter().cloned()).collect();
        let named = tools.iter().position(|(spec, _)| Some(&spec.name) == self.search.search_tool_name.as_ref());
        let usual = || tools.iter().position(|(spec, _)| SEARCH_TOOLS.iter().any(|end| spec.name.ends_with(end)));
        let of_server = named.or_else(|| usual().filter(|_| self.service.is_none()));
        let service = of_server.map(|position| SearchService::Tool(tools[position].1.clone())).or(self.service.clone());
        if let Some(service) = service.filter(|_| self.search.enabled) {
            let search = WebSearch { service, max_results: self.search.max_results };
            tools.insert(0, (search.spec(), Arc::new(search)));
        }
        tools.retain(|(spec, _)| is_chosen(self.chosen.as_deref(), &spec.name));
        tools
    }
}

impl ToolSource for LateTools {
    fn tools(&self) -> Arc<Offered> {
        let (lists, mut made) = (self.hub.tools(), self.made.lock().unwrap_or_else(PoisonError::into_inner));
        made.take_if(|(from, _)| !from.iter().map(Arc::as_ptr).eq(lists.iter().map(Arc::as_ptr)));
        made.get_or_insert_with(|| (lists.clone(), Arc::new(self.make(&lists)))).1.clone()
    }
}
