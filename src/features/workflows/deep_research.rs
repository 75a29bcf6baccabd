//! `deep_research`: facts with quotations that are really in their sources, checked by a jury.

use std::collections::BTreeSet;

use async_trait::async_trait;
use futures_util::future::join_all;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::payload::{check_range, required};
use super::run::{Run, request_without_tools};
use super::sources::{self, Policy, Query, Source};
use super::strategy::{Mode, Report, Strategy, fill, object_schema, parse, section};
use crate::system::text::{choices, headline};

pub const MODE: Mode =
    Mode { name: "deep_research", guide: prompt!("deep_research"), text_field: "topic", parse: parse::<Research> };

const MAX_PLANNED: usize = 6;
/// The shortest quotation that counts, in letters and digits. A shorter one could be found in any page.
const MIN_QUOTE: usize = 6;

choices!(Verdict { Support = "support", Reject = "reject", Unsure = "unsure" });
choices!(Standing { Upheld = "upheld", Unconfirmed = "unconfirmed", Rejected = "rejected" });

#[derive(Default, Deserialize)]
#[serde(default)]
struct Research {
    #[serde(alias = "question")]
    topic: String,
    objective: String,
    sources: Vec<String>,
    source_queries: Vec<Query>,
    source_policy: Policy,
    source_fixture: Value,
    limits: Limits,
}

#[derive(Deserialize)]
#[serde(default)]
struct Limits {
    source_budget: usize,
    fetch_budget: usize,
    fact_cap: usize,
    jury_size: usize,
    reject_quorum: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { source_budget: 10, fetch_budget: 10, fact_cap: 20, jury_size: 3, reject_quorum: 2 }
    }
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Plan {
    queries: Vec<Query>,
    urls: Vec<String>,
}

#[derive(Deserialize)]
struct Extracted {
    facts: Vec<Quoted>,
}

#[derive(Serialize, Deserialize)]
struct Quoted {
    claim: String,
    quote: String,
    /// The number of the source, counted from 1.
    #[serde(skip_deserializing)]
    source: usize,
}

/// The same claim, from each source that makes it.
#[derive(Serialize)]
struct Fact {
    id: i64,
    claim: String,
    evidence: Vec<Quoted>,
    standing: Standing,
    objections: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct Ballot {
    votes: Vec<Vote>,
}

#[derive(Serialize, Deserialize)]
struct Vote {
    fact: i64,
    verdict: Verdict,
    #[serde(default)]
    reason: String,
    #[serde(default)]
    conflicts_with: Vec<i64>,
}

#[derive(Deserialize)]
struct Draft {
    paragraphs: Vec<Paragraph>,
}

#[derive(Deserialize)]
struct Paragraph {
    text: String,
    facts: Vec<i64>,
}

/// Reduces a text to its words and numbers, so that spacing, case and Markdown do not make a true quotation fail to
/// match.
fn normalize(text: &str) -> String {
    let chars: Vec<char> = text.chars().flat_map(char::to_lowercase).collect();
    let is_sign = |at: usize| ".-".contains(chars[at]) && chars.get(at + 1).is_some_and(char::is_ascii_digit);
    (0..chars.len()).filter(|&at| chars[at].is_alphanumeric() || is_sign(at)).map(|at| chars[at]).collect()
}

fn citations<'a>(facts: impl IntoIterator<Item = &'a Fact>) -> String {
    let sources: BTreeSet<usize> = facts.into_iter().flat_map(|fact| &fact.evidence).map(|it| it.source).collect();
    sources.iter().map(|source| format!("[{source}]")).collect()
}

/// Removes the citations that a model wrote itself: marks such as `[3]`, and addresses that were not fetched.
fn strip_citations(text: &str, sources: &[Source]) -> String {
    let text = headline(text, 3000);
    let unfetched = sources::addresses(&text).filter(|address| sources.iter().all(|source| source.url != *address));
    let text = unfetched.fold(text.clone(), |text, address| text.replace(address, "(not fetched)"));
    let is_mark = |inside: &str| !inside.is_empty() && inside.chars().all(|c| c.is_ascii_digit() || ", ".contains(c));
    let mut parts = text.split('[');
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |kept, part| match part.split_once(']') {
        Some((inside, rest)) if is_mark(inside) => format!("{}{rest}", kept.trim_end()),
        _ => format!("{kept}[{part}"),
    })
}

impl Fact {
    fn line(&self) -> String {
        format!("{} {}", self.claim, citations([self]))
    }

    fn brief(&self, sources: &[Source]) -> String {
        let url = |it: &Quoted| sources.get(it.source - 1).map_or("", |source| source.url.as_str());
        let evidence: String = self.evidence.iter().map(|it| format!("  {}: \"{}\"\n", url(it), it.quote)).collect();
        format!("Fact {}: {}\n{evidence}", self.id, self.claim)
    }
}

impl Research {
    fn question(&self) -> String {
        let Policy { language, freshness_days, .. } = &self.source_policy;
        let language = language.iter().map(|language| format!("\nLanguage: {language}"));
        let freshness = freshness_days.iter().map(|days| format!("\nPrefer sources from the last {days} days."));
        format!("{}\n{}", self.topic, self.objective).trim().to_owned() + &language.chain(freshness).collect::<String>()
    }

    async fn gather(&self, run: &Run) -> Result<Vec<Source>, String> {
        let Limits { source_budget, fetch_budget, .. } = self.limits;
        let mut found = sources::given(&self.source_fixture);
        found.truncate(source_budget);
        let can_search = run.parent.parts.tools.names().iter().any(|name| name == sources::SEARCH);
        let mut plan = Plan { queries: self.source_queries.clone(), urls: Vec::new() };
        if found.is_empty() && self.sources.is_empty() && (plan.queries.is_empty() || !can_search) {
            let template = if can_search { prompt!("deep_research-plan") } else { prompt!("deep_research-pages") };
            let schema =
                object_schema(if can_search { json!({"queries": ["string"]}) } else { json!({"urls": ["string"]}) });
            let request =
                request_without_tools("planner".to_owned(), fill(template, &[("QUESTION", &self.question())]), schema);
            let topic = || Plan { queries: vec![Query::Plain(self.topic.clone())], urls: Vec::new() };
            plan = run.structured("plan", request).await.unwrap_or_else(|_| topic());
            plan.queries.truncate(MAX_PLANNED);
            plan.urls.retain(|url| self.source_policy.allows(url));
        }
        run.save("deep_research/plan.json", json!(plan));
        let mut locations = sources::expand_folders(run, &self.sources).await?;
        if locations.len() > source_budget.min(fetch_budget) {
            run.record_gap(format!(
                "Not all {} sources fit. Raise limits.source_budget and fetch_budget.",
                locations.len()
            ));
        }
        locations.extend(plan.urls);
        if can_search && found.is_empty() {
            locations.extend(sources::search(run, &plan.queries, &self.source_policy).await);
        }
        found.extend(sources::fetch(run, locations, source_budget - found.len(), fetch_budget).await);
        if found.is_empty() {
            let other = if can_search { "or other source_queries" } else { "or set up a service for web_search" };
            return Err(format!("No source could be read. Give files or addresses as \"sources\", {other}."));
        }
        Ok(found)
    }

    /// The facts, and how many were dropped because their quotation is not in the source.
    async fn extract(&self, run: &Run, sources: &[Source]) -> (Vec<Fact>, usize) {
        let schema = object_schema(json!({"facts": [object_schema(json!({"claim": "string", "quote": "string"}))]}));
        let question = &self.question();
        let schema = &schema;
        let results = join_all(sources.iter().map(|Source { url, text }| async move {
            let prompt =
                fill(prompt!("deep_research-extract"), &[("QUESTION", question), ("URL", url), ("TEXT", text)]);
            let request = request_without_tools(format!("reading {}", headline(url, 60)), prompt, schema.clone());
            run.structured::<Extracted>(&sources::key("extract", url), request).await.map(|found| found.facts)
        }))
        .await;
        let mut checked = Vec::new();
        let mut invented = 0;
        for (at, (source, end)) in sources.iter().zip(results).enumerate() {
            let text = normalize(&source.text);
            for (rank, Quoted { claim, quote, .. }) in end.unwrap_or_default().into_iter().take(100).enumerate() {
                let quoted = normalize(&quote);
                if quoted.chars().count() < MIN_QUOTE || !contains_quote(&text, &quoted) {
                    invented += 1;
                    continue;
                }
                let claim = headline(&strip_citations(&claim, sources), 500);
                let quote = headline(&quote, 600);
                checked.push((rank, Quoted { claim, quote, source: at + 1 }));
            }
        }
        // Sorting by rank makes `fact_cap` take equally from every source.
        checked.sort_by_key(|(rank, _)| *rank);
        run.save("deep_research/facts.jsonl", checked.iter().map(|(_, quoted)| json!(quoted)).collect());
        let mut facts: Vec<Fact> = Vec::new();
        for (_, quoted) in checked {
            let count = facts.len();
            let claim = normalize(&quoted.claim);
            let standing = Standing::Unconfirmed;
            match facts.iter_mut().find(|fact| normalize(&fact.claim) == claim) {
                Some(same) => same.evidence.push(quoted),
                None if count < self.limits.fact_cap => {
                    let id = count as i64 + 1;
                    let claim = quoted.claim.clone();
                    facts.push(Fact { id, claim, evidence: vec![quoted], standing, objections: Vec::new() });
                }
                None => {}
            }
        }
        (facts, invented)
    }

    /// Gives each fact its standing, and returns the pairs that conflict.
    async fn judge(&self, run: &Run, facts: &mut [Fact], sources: &[Source]) -> BTreeSet<(i64, i64)> {
        let vote = object_schema(json!({
            "fact": "integer", "verdict": {"enum": Verdict::WORDS}, "reason?": "string", "conflicts_with?": ["integer"],
        }));
        let listed: String = facts.iter().map(|fact| fact.brief(sources)).collect();
        let mut angles = prompt!("deep_research-angles").lines().cycle();
        let jurors = (1..=self.limits.jury_size).map(|number| {
            let values = [("QUESTION", &*self.question()), ("FACTS", &listed), ("ANGLE", angles.next().unwrap_or(""))];
            let prompt = fill(prompt!("deep_research-jury"), &values);
            let request =
                request_without_tools(format!("juror {number}"), prompt, object_schema(json!({"votes": [vote]})));
            async move { run.structured::<Ballot>(&format!("juror-{number}"), request).await.ok() }
        });
        let ballots: Vec<Ballot> = join_all(jurors).await.into_iter().flatten().collect();
        run.save("deep_research/rulings.jsonl", json!(ballots));
        let known = 1..=facts.len() as i64;
        let mut conflicts = BTreeSet::new();
        for fact in facts {
            let id = fact.id;
            let votes: Vec<&Vote> = ballots.iter().filter_map(|it| it.votes.iter().find(|it| it.fact == id)).collect();
            let count = |verdict| votes.iter().filter(|vote| vote.verdict == verdict).count();
            fact.standing = match (count(Verdict::Support), count(Verdict::Reject)) {
                (_, against) if against >= self.limits.reject_quorum.min(self.limits.jury_size) => Standing::Rejected,
                (support, against) if support > against => Standing::Upheld,
                _ => Standing::Unconfirmed,
            };
            let against = votes.iter().filter(|vote| vote.verdict != Verdict::Support && !vote.reason.is_empty());
            fact.objections = against.map(|vote| headline(&strip_citations(&vote.reason, sources), 200)).collect();
            let others =
                votes.iter().flat_map(|vote| &vote.conflicts_with).filter(|&it| *it != id && known.contains(it));
            conflicts.extend(others.map(|&other| (id.min(other), id.max(other))));
        }
        conflicts
    }

    async fn write(&self, run: &Run, facts: &[Fact], conflicts: &[String], sources: &[Source]) -> String {
        let upheld: Vec<&Fact> = facts.iter().filter(|fact| fact.standing == Standing::Upheld).collect();
        if upheld.is_empty() {
            return "\nThe jury upheld no fact, so there is no answer.\n".to_owned();
        }
        let listed =
            upheld.iter().map(|fact| fact.brief(sources)).collect::<String>() + &section("Conflicts", conflicts);
        let prompt = fill(prompt!("deep_research-write"), &[("QUESTION", &self.question()), ("FACTS", &listed)]);
        let schema =
            object_schema(json!({"paragraphs": [object_schema(json!({"text": "string", "facts": ["integer"]}))]}));
        let draft = run.structured::<Draft>("report", request_without_tools("writer".to_owned(), prompt, schema)).await;
        let cited = |Paragraph { text, facts }: Paragraph| {
            let marks = citations(upheld.iter().copied().filter(|fact| facts.contains(&fact.id)));
            (!marks.is_empty()).then(|| format!("\n{} {marks}\n", strip_citations(&text, sources)))
        };
        draft.into_iter().flat_map(|draft| draft.paragraphs).take(30).filter_map(cited).collect()
    }
}

#[async_trait]
impl Strategy for Research {
    fn validate(&self) -> Result<(), String> {
        required("topic", &self.topic)?;
        check_range("the number of source_queries", self.source_queries.len(), 0..=50)?;
        check_range("source_budget", self.limits.source_budget, 1..=100)?;
        check_range("fetch_budget", self.limits.fetch_budget, 0..=200)?;
        check_range("fact_cap", self.limits.fact_cap, 1..=200)?;
        check_range("jury_size", self.limits.jury_size, 1..=9)?;
        check_range("reject_quorum", self.limits.reject_quorum, 1..=9)
    }

    async fn run(&self, run: &Run) -> Result<Report, String> {
        let sources = self.gather(run).await?;
        run.save("deep_research/sources.jsonl", json!(sources));
        let (mut facts, invented) = self.extract(run, &sources).await;
        run.save("deep_research/groups.jsonl", json!(facts));
        let pairs = if facts.is_empty() { BTreeSet::new() } else { self.judge(run, &mut facts, &sources).await };
        run.save("deep_research/groups.checked.jsonl", json!(facts));
        let line = |id: i64| facts.iter().find(|fact| fact.id == id).map(Fact::line).unwrap_or_default();
        let conflicts: Vec<_> = pairs.iter().map(|&(one, other)| format!("{} ↔ {}", line(one), line(other))).collect();

        let mut text = format!("# {}\n", headline(&self.topic, 200));
        text += &self.write(run, &facts, &conflicts, &sources).await;
        text += &section("Conflicts", &conflicts);
        text +=
            &section("Sources", sources.iter().zip(1..).map(|(source, number)| format!("[{number}] {}", source.url)));
        let headings =
            [("Upheld", Standing::Upheld), ("Unconfirmed", Standing::Unconfirmed), ("Rejected", Standing::Rejected)];
        for (title, standing) in headings {
            let lines = facts.iter().filter(|fact| fact.standing == standing).map(|fact| {
                let quote = fact.evidence.first().map_or("", |it| it.quote.as_str());
                let objection = fact.objections.first().map(|why| format!(" Objection: {why}")).unwrap_or_default();
                format!("{} \"{}\"{objection}", fact.line(), headline(quote, 240))
            });
            text += &section(title, lines);
        }
        if invented > 0 {
            text += &format!("\nFacts dropped because their quotation is not in the source: {invented}.\n");
        }
        let stats = json!({"sources": sources.len(), "facts": facts.len(), "false_quotations": invented});
        run.save("deep_research/stats.json", stats.clone());
        run.save("deep_research/report.md", json!(text));
        let urls: Vec<&str> = sources.iter().map(|source| source.url.as_str()).collect();
        let data = json!({"report": text, "sources": urls, "facts": facts, "conflicts": pairs, "stats": stats});
        Ok(Report { text, data, is_useful: !facts.is_empty() })
    }
}

/// Whether the text contains the quotation without cutting a number: "30 metres" is not a quotation from "330 metres".
fn contains_quote(text: &str, quoted: &str) -> bool {
    let digit = |c: char| c.is_ascii_digit();
    text.match_indices(quoted).any(|(at, _)| {
        !(quoted.starts_with(digit) && text[..at].ends_with(digit)
            || quoted.ends_with(digit) && text[at + quoted.len()..].starts_with(digit))
    })
}
