//! The scorer that asks a model.

use serde::Deserialize;
use serde_json::json;

use super::recorder::Seen;
use super::task::Rubric;
use super::{Harness, ModelSource, Task};
use crate::system::text::clip;

const PROMPT: &str = include_str!("../../../config/prompts/eval-judge.md");
const PIECE_BYTES: usize = 16_000;
const SHOWN_CALLS: usize = 40;

#[derive(Deserialize)]
struct Ruling {
    reason: String,
    passed: bool,
}

pub async fn judge(
    harness: &Harness,
    player: ModelSource,
    (task, Rubric { rubric }): (&Task, &Rubric),
    seen: &Seen,
    answer: &str,
) -> Result<Vec<String>, String> {
    // With no model there is no judge, and only the task's own solution is known to be right.
    if player != ModelSource::Model {
        let is_fixture = task.fixture_response.as_deref().is_some_and(|fixture| fixture.trim() == answer.trim());
        return Ok(Vec::from_iter((!is_fixture).then(|| "the answer is not the fixture_response".to_owned())));
    }
    let calls = seen.calls.iter().rev().take(SHOWN_CALLS).rev().map(
        |call| json!({"tool": call.name, "arguments": clip(&call.arguments.to_string(), 1000), "result": call.result}),
    );
    let evidence = json!({
        "requests": task.messages().map(|message| clip(message, PIECE_BYTES)).collect::<Vec<_>>(),
        "calls": calls.collect::<Vec<_>>(),
        "answer": clip(answer, PIECE_BYTES),
    });
    let schema = json!({
        "type": "object",
        "properties": {"reason": {"type": "string"}, "passed": {"type": "boolean"}},
        "required": ["reason", "passed"],
    });
    let question = format!("{PROMPT}\nRubric:\n{}\n\nEvidence:\n{evidence:#}", rubric.trim());
    let ruling = harness.ask::<Ruling>(harness.judge_preset.as_deref(), question, schema).await;
    let Ruling { reason, passed } = ruling.map_err(|why| format!("the judge failed: {why}"))?;
    Ok(Vec::from_iter((!passed).then(|| format!("the judge says: {reason}"))))
}
