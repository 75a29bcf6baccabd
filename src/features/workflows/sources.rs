//! Finds and fetches the sources for research. Every search and every read goes through the approval gate.

use std::collections::HashSet;
use std::path::Path;

use futures_util::future::join_all;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::Url;

use super::inputs::Selection;
use super::run::Run;
use crate::system::fs::{blocking, resolve};
use crate::system::text::{clip, headline, sha256};

pub const SEARCH: &str = "web_search";
const MAX_SOURCE_BYTES: usize = 48_000;

#[derive(Serialize)]
pub struct Source {
    /// An address or a path.
    pub url: String,
    pub text: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Policy {
    pub language: Option<String>,
    pub freshness_days: Option<u32>,
    allowed_domains: Vec<String>,
    blocked_domains: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected a query as text, or an object with \"line\"")]
pub enum Query {
    Plain(String),
    Full {
        #[serde(alias = "query")]
        line: String,
        max_results: Option<usize>,
    },
}

impl Policy {
    /// Whether the policy allows an address. Anything but a web address is refused.
    pub fn allows(&self, address: &str) -> bool {
        let url = Url::parse(address).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let Some(host) = url.as_ref().and_then(Url::host_str) else { return false };
        let host = format!(".{}", host.trim_end_matches('.'));
        let covers = |domain: &String| host.ends_with(&format!(".{}", domain.trim_matches(['*', '.']).to_lowercase()));
        !self.blocked_domains.iter().any(covers)
            && (self.allowed_domains.is_empty() || self.allowed_domains.iter().any(covers))
    }
}

/// The web addresses in a text, without the punctuation around them.
pub fn addresses(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| c.is_whitespace() || "\"<>[]\\`，。；（）".contains(c)).filter_map(|word| {
        let address = &word[word.find("https://").or(word.find("http://"))?..];
        let is_wrapped = address.matches(')').count() > address.matches('(').count();
        Some(address.trim_end_matches(|c| ".,;'".contains(c) || (is_wrapped && c == ')')))
    })
}

/// Returns the addresses that the searches found, interleaved so that every search's first result comes before any
/// second one.
pub async fn search(run: &Run, queries: &[Query], policy: &Policy) -> Vec<String> {
    let found = join_all(queries.iter().enumerate().map(|(at, query)| async move {
        let (line, limit) = match query {
            Query::Plain(line) => (line, None),
            Query::Full { line, max_results } => (line, *max_results),
        };
        let work = async {
            let results = run.call(SEARCH, json!({"query": line})).await.into_text()?;
            // An address on a line of its own is a search result. Other addresses may come from a result's excerpt.
            let alone: Vec<&str> = results.lines().filter(|line| addresses(line).next() == Some(line.trim())).collect();
            let all = if alone.is_empty() { addresses(&results).collect() } else { alone };
            let allowed = all.into_iter().filter(|address| policy.allows(address)).take(limit.unwrap_or(10).min(50));
            Ok(allowed.map(|address| address.trim().to_owned()).collect::<Vec<_>>())
        };
        run.step(&format!("search-{}", at + 1), &format!("searching for {line}"), line, work).await.unwrap_or_default()
    }))
    .await;
    let longest = found.iter().map(Vec::len).max().unwrap_or(0);
    (0..longest).flat_map(|rank| found.iter().filter_map(move |results| results.get(rank).cloned())).collect()
}

/// Replaces each folder of the workspace in the list with the files in it.
pub async fn expand_folders(run: &Run, locations: &[String]) -> Result<Vec<String>, String> {
    let inputs = run.inputs.clone();
    let locations = locations.to_vec();
    blocking(move || {
        let files = |location: String| {
            if inputs.workspace.join(&location).is_dir() {
                inputs.select(&Selection { root_dir: location, ..Selection::default() })
            } else {
                Ok(vec![location])
            }
        };
        Ok(locations.into_iter().map(files).collect::<Result<Vec<_>, _>>()?.concat())
    })
    .await
}

/// Fetches up to `limit` sources. When a fetch fails, the next location is tried, up to `tries` fetches in all.
pub async fn fetch(run: &Run, mut locations: Vec<String>, limit: usize, tries: usize) -> Vec<Source> {
    let mut seen = HashSet::new();
    locations.retain(|location| seen.insert(location.clone()));
    let mut left = locations.into_iter().take(tries);
    let mut sources = Vec::new();
    loop {
        let batch: Vec<String> = left.by_ref().take(limit.saturating_sub(sources.len())).collect();
        if batch.is_empty() || run.is_cancelled() {
            return sources;
        }
        sources
            .extend(join_all(batch.into_iter().map(|location| fetch_one(run, location))).await.into_iter().flatten());
    }
}

async fn fetch_one(run: &Run, url: String) -> Option<Source> {
    let work = async {
        let text = if url.starts_with("http://") || url.starts_with("https://") {
            run.call("web_fetch", json!({"url": url})).await.into_text()?
        } else {
            let written = Path::new(url.trim_start_matches("file://"));
            let path = resolve(written, &run.inputs.workspace, &std::env::home_dir().unwrap_or_default());
            if (run.inputs.secret_filter)(&path) {
                return Err("it is protected".to_owned().into());
            }
            run.call("read_file", json!({"path": path.to_string_lossy()})).await.into_text()?
        };
        Ok(clip(&text, MAX_SOURCE_BYTES).to_owned())
    };
    let text = run.step(&key("fetch", &url), &format!("fetching {url}"), &url, work).await.ok()?;
    Some(Source { url, text })
}

/// The key of a step about one source. The key does not depend on which other sources were fetched.
pub fn key(verb: &str, url: &str) -> String {
    format!("{verb}-{}", clip(&sha256(url), 16))
}

/// The sources whose text is in the payload itself, as a list or as an object with a list under `sources`.
pub fn given(fixture: &Value) -> Vec<Source> {
    let items = fixture.get("sources").unwrap_or(fixture).as_array().into_iter().flatten();
    let source = |(at, item): (usize, &Value)| {
        let field = |names: &[&str]| names.iter().find_map(|name| item[name].as_str());
        let text = clip(field(&["content", "content_text", "text", "snippet"])?, MAX_SOURCE_BYTES).to_owned();
        let url = field(&["url", "title"]).map_or_else(|| format!("fixture {}", at + 1), |url| headline(url, 500));
        Some(Source { url, text })
    };
    items.enumerate().filter_map(source).collect()
}
