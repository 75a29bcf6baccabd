//! Finds and fetches what research draws on. Every search and read passes the gate.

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
    /// Only a web address can pass.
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

/// What the searches found, with the first result of each before the second of any.
pub async fn search(run: &Run, queries: &[Query], policy: &Policy) -> Vec<String> {
    let found = join_all(queries.iter().enumerate().map(|(at, query)| async move {
        let (line, most) = match query {
            Query::Plain(line) => (line, None),
            Query::Full { line, max_results } => (line, *max_results),
        };
        let work = async {
            let results = run.call(SEARCH, json!({"query": line})).await.into_text()?;
            // An address on a line of its own is a result's; the others may be from its excerpt.
            let alone: Vec<&str> = results.lines().filter(|line| addresses(line).next() == Some(line.trim())).collect();
            let all = if alone.is_empty() { addresses(&results).collect() } else { alone };
            let allowed = all.into_iter().filter(|address| policy.allows(address)).take(most.unwrap_or(10).min(50));
            Ok(allowed.map(|address| address.trim().to_owned()).collect::<Vec<_>>())
        };
        run.step(&format!("search-{}", at + 1), &format!("searching for {line}"), line, work).await.unwrap_or_default()
    }))
    .await;
    let longest = found.iter().map(Vec::len).max().unwrap_or(0);
    (0..longest).flat_map(|rank| found.iter().filter_map(move |results| results.get(rank).cloned())).collect()
}

/// The same places, with each folder of the workspace replaced by its files.
pub async fn unfold(run: &Run, places: &[String]) -> Result<Vec<String>, String> {
    let (inputs, places) = (run.inputs.clone(), places.to_vec());
    blocking(move || {
        let files = |place: String| match inputs.workspace.join(&place).is_dir() {
            true => inputs.select(&Selection { root_dir: place, ..Selection::default() }),
            false => Ok(vec![place]),
        };
        Ok(places.into_iter().map(files).collect::<Result<Vec<_>, _>>()?.concat())
    })
    .await
}

/// Up to `most` sources. One that cannot be had gives its turn to the next, within `tries`.
pub async fn fetch(run: &Run, mut places: Vec<String>, most: usize, tries: usize) -> Vec<Source> {
    let mut seen = HashSet::new();
    places.retain(|place| seen.insert(place.clone()));
    let (mut left, mut sources) = (places.into_iter().take(tries), Vec::new());
    loop {
        let batch: Vec<String> = left.by_ref().take(most.saturating_sub(sources.len())).collect();
        if batch.is_empty() || run.is_cancelled() {
            return sources;
        }
        sources.extend(join_all(batch.into_iter().map(|place| fetch_one(run, place))).await.into_iter().flatten());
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

/// The name of a step about a source, which stays the same whatever else was fetched.
pub fn key(verb: &str, url: &str) -> String {
    format!("{verb}-{}", clip(&sha256(url), 16))
}

/// Sources that the payload holds whole: a list, or an object with one under `sources`.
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
