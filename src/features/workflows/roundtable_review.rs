//! `roundtable_review`: roles review alone, answer each other on a board, and an arbiter sums up.

use std::collections::BTreeMap;

use async_trait::async_trait;
use futures_util::future::join_all;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::inputs::{Inputs, Selection, numbered};
use super::payload::{check_range, required};
use super::run::{Run, read_only_tools, request_without_tools};
use super::strategy::{Mode, Report, Strategy, fill, object_schema, parse, section};
use crate::kernel::ChildRequest;
use crate::system::fs::blocking;
use crate::system::text::{choices, estimate_tokens, headline};

pub const MODE: Mode = Mode {
    name: "roundtable_review",
    guide: prompt!("roundtable_review"),
    text_field: "topic",
    parse: parse::<Roundtable>,
};

const DEFAULT_ROLES: [&str; 3] = ["reviewer", "architect", "tester"];
/// Files that do not fit in this many tokens are only named, and the reviewers can read them with tools.
const MATERIAL_TOKENS: u64 = 12_000;
const MAX_CLAIMS_EACH: usize = 12;

choices!(Stance { Support = "support", Refute = "refute", Supplement = "supplement" });

#[derive(Default, Deserialize)]
#[serde(default)]
struct Roundtable {
    topic: String,
    objective: String,
    participants: Option<Participants>,
    module_path: Option<String>,
    input_source: Option<Selection>,
    limits: Limits,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a list of roles, or an object with one under \"select\"")]
enum Participants {
    Listed(Vec<String>),
    Selected { select: Vec<String> },
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Limits {
    discussion_rounds: Option<usize>,
    total_child_token_budget: Option<u64>,
}

#[derive(Deserialize)]
struct Review {
    claims: Vec<Claim>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Claim {
    claim: String,
    evidence: String,
    #[serde(skip_deserializing)]
    id: usize,
    #[serde(skip_deserializing)]
    role: String,
    /// The latest comment from each other role.
    #[serde(skip_deserializing)]
    comments: BTreeMap<String, Comment>,
}

#[derive(Deserialize)]
struct Rebuttal {
    comments: Vec<Comment>,
}

#[derive(Serialize, Deserialize)]
struct Comment {
    claim: i64,
    stance: Stance,
    #[serde(default)]
    reason: String,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Ruling {
    summary: String,
    consensus: Vec<String>,
    disagreements: Vec<String>,
    risks: Vec<String>,
}

impl Claim {
    fn count(&self, stance: Stance) -> usize {
        self.comments.values().filter(|comment| comment.stance == stance).count()
    }

    fn is_agreed(&self) -> bool {
        self.count(Stance::Support) >= self.count(Stance::Refute)
    }

    fn line(&self) -> String {
        let support = self.count(Stance::Support);
        let refute = self.count(Stance::Refute);
        format!("Claim {} ({}; {support} for, {refute} against): {}", self.id, self.role, self.claim)
    }

    fn thread(&self) -> String {
        let comments =
            self.comments.iter().map(|(role, comment)| format!("  {role}, {}: {}\n", comment.stance, comment.reason));
        format!("{}\n  evidence: {}\n{}", self.line(), self.evidence, comments.collect::<String>())
    }
}

/// The names of the files, and the text that the reviewers get.
fn material(inputs: &Inputs, selection: &Selection) -> Result<(Vec<String>, String), String> {
    let files = inputs.select(selection)?;
    let mut text = String::new();
    let mut tokens_left = MATERIAL_TOKENS;
    let max_files = selection.max_files.unwrap_or(80).min(500);
    for path in files.iter().take(max_files) {
        text += &match inputs.read(path).map(|(_, content)| numbered(&content).collect::<String>()) {
            Ok(lines) if estimate_tokens(lines.as_bytes()) <= tokens_left => {
                tokens_left -= estimate_tokens(lines.as_bytes());
                format!("<file path={path:?}>\n{lines}</file>\n")
            }
            Ok(_) => format!("<file path={path:?} note=\"Not shown. Read it if it matters.\"/>\n"),
            Err(why) => format!("<file path={path:?} note=\"Left out: {why}.\"/>\n"),
        };
    }
    if files.len() > max_files {
        text += &format!("[There are {} more files.]\n", files.len() - max_files);
    }
    Ok((files.into_iter().take(max_files).collect(), text))
}

fn reviewer_request(role: &str, name: String, prompt: String, schema: Value) -> ChildRequest {
    ChildRequest {
        role: Some(role.to_owned()),
        tools: Some(read_only_tools()),
        ..request_without_tools(name, prompt, schema)
    }
}

impl Roundtable {
    async fn material(&self, run: &Run) -> Result<String, String> {
        if self.input_source.is_none() && self.module_path.is_none() {
            return Ok(String::new());
        }
        let inputs = run.inputs.clone();
        let mut selection = self.input_source.clone().unwrap_or_default();
        selection.paths.extend(self.module_path.clone());
        let read = async { Ok(blocking(move || material(&inputs, &selection)).await?) };
        let (files, text) = run.step("material", "reading the files", "", read).await.map_err(|failure| failure.why)?;
        run.save("review_board/sources.md", json!(section("Files", files)));
        Ok(text)
    }

    /// Returns how many rounds were held.
    async fn discuss(&self, run: &Run, reviewers: &[(usize, &str)], context: &str, board: &mut [Claim]) -> usize {
        let comment = object_schema(json!({"claim": "integer", "stance": {"enum": Stance::WORDS}, "reason": "string"}));
        let schema = object_schema(json!({"comments": [comment]}));
        let mut rebuttals = Vec::new();
        let mut rounds_held = 0;
        for round in 1..=self.limits.discussion_rounds.unwrap_or(2) {
            let is_spent = self.limits.total_child_token_budget.is_some_and(|budget| run.ledger().tokens >= budget);
            if is_spent {
                run.record_gap(format!("Round {round} was not held: total_child_token_budget was spent."));
            }
            if is_spent || reviewers.len() < 2 || board.is_empty() || run.is_cancelled() {
                break;
            }
            let threads: String = board.iter().map(Claim::thread).collect();
            let results = join_all(reviewers.iter().map(|&(number, role)| {
                let values = [("CONTEXT", context), ("ROLE", role), ("BOARD", &threads), ("ROUND", &round.to_string())];
                let prompt = fill(prompt!("roundtable_review-answer"), &values);
                let request = reviewer_request(role, format!("{role}, round {round}"), prompt, schema.clone());
                async move { run.structured::<Rebuttal>(&format!("round-{round}-{number}"), request).await }
            }))
            .await;
            let mut has_stance_changed = false;
            for (&(_, role), end) in reviewers.iter().zip(results) {
                for mut comment in end.into_iter().flat_map(|it| it.comments).take(2 * board.len()) {
                    let is_target = |claim: &&mut Claim| claim.id as i64 == comment.claim && claim.role != role;
                    let Some(claim) = board.iter_mut().find(is_target) else { continue };
                    comment.reason = headline(&comment.reason, 500);
                    let Comment { stance, reason, .. } = &comment;
                    rebuttals.push(
                        json!({"round": round, "role": role, "claim": claim.id, "stance": stance, "reason": reason}),
                    );
                    has_stance_changed |= claim.comments.get(role).is_none_or(|earlier| earlier.stance != *stance);
                    claim.comments.insert(role.to_owned(), comment);
                }
            }
            rounds_held = round;
            if !has_stance_changed {
                break;
            }
        }
        run.save("review_board/rebuttals.jsonl", json!(rebuttals));
        rounds_held
    }
}

#[async_trait]
impl Strategy for Roundtable {
    fn validate(&self) -> Result<(), String> {
        required("topic", &self.topic)?;
        let roles = self.roles();
        check_range("the number of participants", roles.len(), 1..=12)?;
        if let Some((_, twice)) = roles.iter().enumerate().find(|(at, role)| roles[..*at].contains(role)) {
            return Err(format!("the participant \"{twice}\" is named twice"));
        }
        check_range("discussion_rounds", self.limits.discussion_rounds.unwrap_or(0), 0..=6)?;
        self.input_source.iter().try_for_each(Selection::validate)
    }

    fn roles(&self) -> Vec<&str> {
        match &self.participants {
            Some(Participants::Listed(roles) | Participants::Selected { select: roles }) => {
                roles.iter().map(String::as_str).collect()
            }
            None => DEFAULT_ROLES.into(),
        }
    }

    async fn run(&self, run: &Run) -> Result<Report, String> {
        let subject = format!("{}\n{}", self.topic, self.objective).trim().to_owned();
        let context = format!("{subject}\n\n{}", self.material(run).await?).trim().to_owned();
        run.save("review_board/context.md", json!(context));
        let everyone: Vec<(usize, &str)> = (1..).zip(self.roles()).collect();
        let schema =
            object_schema(json!({"claims": [object_schema(json!({"claim": "string", "evidence?": "string"}))]}));
        let reviews = join_all(everyone.iter().map(|&(number, role)| {
            let prompt = fill(prompt!("roundtable_review-alone"), &[("CONTEXT", &context), ("ROLE", role)]);
            let request = reviewer_request(role, format!("{role}, alone"), prompt, schema.clone());
            async move { run.structured::<Review>(&format!("review-{number}"), request).await }
        }))
        .await;
        let mut reviewers = Vec::new();
        let mut board = Vec::new();
        for (&(number, role), review) in everyone.iter().zip(reviews) {
            let Ok(Review { claims }) = review else { continue };
            reviewers.push((number, role));
            for Claim { claim, evidence, comments, .. } in claims.into_iter().take(MAX_CLAIMS_EACH) {
                let claim = headline(&claim, 600);
                let evidence = headline(&evidence, 600);
                board.push(Claim { claim, evidence, id: board.len() + 1, role: role.to_owned(), comments });
            }
        }
        if reviewers.is_empty() {
            return Err("No participant finished a review.".to_owned());
        }
        let rounds = self.discuss(run, &reviewers, &context, &mut board).await;
        run.save("review_board/claims.jsonl", json!(board));
        let lines = |is_agreed| board.iter().filter(move |claim| claim.is_agreed() == is_agreed).map(Claim::line);
        let tally = section("Claims that stood", lines(true)) + &section("Claims voted down", lines(false));
        run.save("review_board/consensus.md", json!(tally));

        let threads: String = board.iter().map(Claim::thread).collect();
        let prompt = fill(prompt!("roundtable_review-arbiter"), &[("TOPIC", &subject), ("BOARD", &threads)]);
        let list = json!(["string"]);
        let schema =
            object_schema(json!({"summary": "string", "consensus": list, "disagreements": list, "risks": list}));
        let ruling =
            run.structured::<Ruling>("arbiter", request_without_tools("arbiter".to_owned(), prompt, schema)).await.ok();
        let mut text = format!("# {}\n", headline(&self.topic, 200));
        if let Some(Ruling { summary, consensus, disagreements, risks }) = &ruling {
            text += &format!("\n{summary}\n{}", section("Consensus", consensus));
            text += &(section("Disagreements", disagreements) + &section("Risks", risks));
        }
        text += &tally;
        run.save("review_board/final_report.md", json!(text));
        let data = json!({"report": text, "ruling": ruling, "claims": board, "rounds": rounds});
        Ok(Report { text, data, is_useful: true })
    }
}
