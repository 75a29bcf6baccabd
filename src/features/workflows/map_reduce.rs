//! `map_reduce`: a child for each shard of the files, and a reducer that asks no model.

use std::collections::HashMap;
use std::time::Duration;

use async_trait::async_trait;
use futures_util::future::join_all;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::inputs::{Inputs, Selection, numbered};
use super::payload::{check_range, required};
use super::run::{Answer, Failure, Run, read_only_tools};
use super::shards::{Piece, Sharding, Shards, Unread};
use super::strategy::{Mode, Report, Strategy, fill, object_schema, parse, section};
use crate::kernel::ChildRequest;
use crate::system::fs::blocking;
use crate::system::text::{choices, headline};

pub const MODE: Mode =
    Mode { name: "map_reduce", guide: prompt!("map_reduce"), text_field: "objective", parse: parse::<MapReduce> };

const MAX_FINDINGS_PER_SHARD: usize = 200;
const MAX_LOCATIONS: usize = 20;
const UNREAD_SHOWN: usize = 40;

choices!(Contract { CodeFindings = "code_findings", RawText = "raw_text" });
choices!(Dedupe { Key = "exact_dedupe_key", Place = "file_line_title" });
choices!(Ranking { Severity = "severity_first", Confidence = "confidence_first", Impact = "impact_first" });
choices!(Severity { P0 = "P0" | "p0", P1 = "P1" | "p1", P2 = "P2" | "p2", P3 = "P3" | "p3" });

#[derive(Default, Deserialize)]
#[serde(default)]
struct MapReduce {
    objective: String,
    input_source: Selection,
    shard_strategy: Sharding,
    mapper: Mapper,
    reducer: Reducer,
    limits: Limits,
    output_contract: Option<Contract>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Mapper {
    name_prefix: Option<String>,
    prompt_template: String,
    tool_names: Option<Vec<String>>,
    role: Option<String>,
    max_turns: Option<u32>,
    max_output_chars: Option<usize>,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default)]
struct Reducer {
    dedupe_strategy: Option<Dedupe>,
    ranking_strategy: Option<Ranking>,
    max_findings: Option<usize>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Limits {
    mapper_timeout_seconds: Option<u32>,
    mapper_retries: usize,
}

#[derive(Default, Deserialize)]
struct Mapped {
    findings: Vec<Finding>,
    #[serde(skip)]
    text: String,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Finding {
    dedupe_key: String,
    title: String,
    category: String,
    severity: Option<Severity>,
    confidence: f64,
    locations: Vec<Location>,
    evidence: String,
    rationale: String,
    recommendation: String,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct Location {
    path: String,
    line_start: i64,
    line_end: Option<i64>,
}

fn findings_schema() -> Value {
    let location = object_schema(json!({"path": "string", "line_start": "integer", "line_end?": "integer"}));
    let finding = object_schema(json!({
        "title": "string", "severity": {"enum": Severity::WORDS}, "locations": [location], "confidence?": "number",
        "category?": "string", "dedupe_key?": "string", "evidence?": "string", "rationale?": "string",
        "recommendation?": "string",
    }));
    object_schema(json!({"findings": [finding]}))
}

impl MapReduce {
    async fn map(&self, run: &Run, number: usize, shard: &[Piece]) -> Result<Mapped, Failure> {
        let mut files = String::new();
        for Piece { path, first_line, lines, .. } in shard {
            let (_, text) = run.inputs.read(path).map_err(|why| format!("{path} can no longer be read: {why}"))?;
            let lines: String = numbered(&text).skip(first_line.saturating_sub(1)).take(*lines).collect();
            files += &format!("<file path={path:?}>\n{lines}</file>\n");
        }
        let is_raw = self.output_contract == Some(Contract::RawText);
        // A single word is the name of a template rather than an instruction, so it is ignored.
        let extra = Some(self.mapper.prompt_template.trim()).filter(|text| !text.is_ascii() || text.contains(' '));
        let objective = format!("{}\n{}", self.objective, extra.unwrap_or_default());
        let template = if is_raw { prompt!("map_reduce-text") } else { prompt!("map_reduce-findings") };
        let timeout = self.limits.mapper_timeout_seconds.filter(|&seconds| seconds > 0);
        let request = ChildRequest {
            name: format!("{} {number}", headline(self.mapper.name_prefix.as_deref().unwrap_or("shard"), 40)),
            prompt: fill(template, &[("OBJECTIVE", objective.trim()), ("FILES", &files)]),
            role: self.mapper.role.clone(),
            tools: Some(self.mapper.tool_names.clone().unwrap_or_else(read_only_tools)),
            max_turns: self.mapper.max_turns,
            timeout: timeout.map(|seconds| Duration::from_secs(seconds.into())),
            schema: (!is_raw).then(findings_schema),
            ..ChildRequest::default()
        };
        let chars = self.mapper.max_output_chars.unwrap_or(60_000);
        let accept = |answer: &Answer| {
            if is_raw {
                Ok(Mapped { text: answer.text.chars().take(chars).collect(), ..Mapped::default() })
            } else {
                answer.parse()
            }
        };
        run.agent_with(&format!("shard-{number}"), request, self.limits.mapper_retries, accept).await
    }
}

impl Reducer {
    /// Returns the valid findings, best first, and the findings that were dropped because they name no line that
    /// exists.
    fn reduce(self, inputs: &Inputs, findings: Vec<Finding>) -> (Vec<Finding>, Vec<Finding>) {
        let mut kept = Vec::<Finding>::new();
        let mut dropped = Vec::new();
        let mut files = HashMap::new();
        let mut keys = HashMap::new();
        for mut finding in findings {
            let real =
                finding.locations.iter().take(MAX_LOCATIONS).filter_map(|Location { path, line_start, line_end }| {
                    let measure = || inputs.read(path).ok().map(|(path, text)| (path, text.lines().count() as i64));
                    let (path, lines) = files.entry(path.clone()).or_insert_with(measure).clone()?;
                    let line_end = line_end.map(|end| end.max(*line_start).min(lines));
                    (1..=lines).contains(line_start).then_some(Location { path, line_start: *line_start, line_end })
                });
            let real: Vec<Location> = real.collect();
            let Some(first) = real.first() else {
                dropped.push(finding);
                continue;
            };
            let key = match finding.dedupe_key.trim() {
                key if !key.is_empty() && self.dedupe_strategy != Some(Dedupe::Place) => key.to_owned(),
                _ => format!("{}:{}:{}", first.path, first.line_start, headline(&finding.title, 200).to_lowercase()),
            };
            finding.locations = real;
            finding.confidence = finding.confidence.clamp(0.0, 1.0);
            let at = *keys.entry(key).or_insert(kept.len());
            match kept.get_mut(at) {
                Some(same) => same.merge(finding),
                None => kept.push(finding),
            }
        }
        kept.sort_by_key(|finding| {
            let by_confidence = -(finding.confidence * 1000.0) as i64;
            let by_impact = -(finding.locations.len() as i64);
            match self.ranking_strategy.unwrap_or(Ranking::Severity) {
                Ranking::Severity => [finding.rank(), by_confidence, by_impact],
                Ranking::Confidence => [by_confidence, finding.rank(), by_impact],
                Ranking::Impact => [by_impact, finding.rank(), by_confidence],
            }
        });
        (kept, dropped)
    }
}

impl Finding {
    fn rank(&self) -> i64 {
        self.severity.unwrap_or(Severity::P3) as i64
    }

    fn merge(&mut self, mut other: Self) {
        if other.rank() < self.rank() {
            std::mem::swap(self, &mut other);
        }
        self.confidence = self.confidence.max(other.confidence);
        other.locations.retain(|location| !self.locations.contains(location));
        self.locations.append(&mut other.locations);
    }

    fn line(&self) -> String {
        let places: Vec<_> = self.locations.iter().take(5).map(|at| format!("{}:{}", at.path, at.line_start)).collect();
        let detail = headline(&format!("{} {}", self.rationale, self.recommendation), 400);
        let severity = self.severity.unwrap_or(Severity::P3);
        let title = headline(&self.title, 200);
        format!("{severity} {title} ({}) {detail}", places.join(", ")).trim_end().to_owned()
    }
}

#[async_trait]
impl Strategy for MapReduce {
    fn validate(&self) -> Result<(), String> {
        required("objective", &self.objective)?;
        check_range("mapper_retries", self.limits.mapper_retries, 0..=5)?;
        self.input_source.validate().and(self.shard_strategy.validate())
    }

    fn roles(&self) -> Vec<&str> {
        self.mapper.role.as_deref().into_iter().collect()
    }

    async fn run(&self, run: &Run) -> Result<Report, String> {
        let inputs = run.inputs.clone();
        let selection = self.input_source.clone();
        let sharding = self.shard_strategy.for_window(run.parent.parts.provider.window());
        let cut = async { Ok(blocking(move || Ok(sharding.cut(&inputs, inputs.select(&selection)?))).await?) };
        let Shards { shards, mut unread, is_cut } =
            run.step("shards", "cutting the shards", "", cut).await.map_err(|failure| failure.why)?;
        run.save("map_reduce/shards.json", json!(shards));
        if is_cut {
            run.record_gap(
                "Some files did not fit. Narrow input_source, or raise shard_strategy.max_shards.".to_owned(),
            );
        }
        let results = join_all(shards.iter().enumerate().map(|(at, shard)| self.map(run, at + 1, shard))).await;
        let done = results.iter().flatten().count();
        let mut found = Vec::new();
        let mut mappers = Vec::new();
        let mut texts = String::new();
        for (at, (shard, end)) in shards.iter().zip(results).enumerate() {
            let number = at + 1;
            match end {
                Ok(Mapped { findings, text }) => {
                    if !text.is_empty() {
                        texts += &format!("\n## Shard {number}\n{text}\n");
                    }
                    mappers.push(json!({"shard": number, "status": "completed", "text": text}));
                    found.extend(findings.into_iter().take(MAX_FINDINGS_PER_SHARD));
                }
                Err(Failure { why, text }) => {
                    let reason = format!("shard {number} failed: {}", headline(&why, 100));
                    unread
                        .extend(shard.iter().map(|piece| Unread { path: piece.path.clone(), reason: reason.clone() }));
                    mappers.push(json!({"shard": number, "status": "failed", "text": text, "error": why}));
                }
            }
        }
        if done < shards.len() && run.ledger().gaps.is_empty() && !run.is_cancelled() {
            run.record_gap("Some files have changed since the shards were cut. Start a new run.".to_owned());
        }
        run.save("map_reduce/mappers/index.json", json!(mappers));

        let inputs = run.inputs.clone();
        let reducer = self.reducer;
        let (mut findings, dropped) = blocking(move || Ok(reducer.reduce(&inputs, found))).await?;
        let total = findings.len();
        findings.truncate(reducer.max_findings.unwrap_or(50));
        let mut text = format!("{done} of {} shards were read.", shards.len());
        if self.output_contract != Some(Contract::RawText) {
            let shown = findings.len();
            let dropped = dropped.len();
            text += &format!(" Findings: {total}, of which {shown} shown; {dropped} more named no line that exists.");
        }
        let left = unread.iter().take(UNREAD_SHOWN).map(|file| format!("{}: {}", file.path, file.reason));
        let left = section(&format!("Left unread ({}, all in result.json)", unread.len()), left);
        text += &format!("\n{left}{}{texts}", section("Findings", findings.iter().map(Finding::line)));
        let data = json!({"findings": findings, "dropped": dropped, "unread": unread, "mappers": mappers});
        run.save("map_reduce/reducer/result.json", data.clone());
        Ok(Report { text, data, is_useful: done > 0 })
    }
}
