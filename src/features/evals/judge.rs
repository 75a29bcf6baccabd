//! The scorer that asks a model: the question for the judge, and the form of its answer. The harness makes the request.

use serde::Deserialize;
use serde_json::{Value, json};

use super::recorder::Activity;
use super::task::{Rubric, Task};
use crate::system::text::clip;

const PROMPT: &str = include_str!("../../../config/prompts/eval-judge.md");
const PIECE_BYTES: usize = 16_000;
const SHOWN_CALLS: usize = 40;

#[derive(Deserialize)]
pub struct Ruling {
    reason: String,
    passed: bool,
}

impl Ruling {
    pub fn schema() -> Value {
        json!({
            "type": "object",
            "properties": {"reason": {"type": "string"}, "passed": {"type": "boolean"}},
            "required": ["reason", "passed"],
        })
    }

    pub fn faults(self) -> Vec<String> {
        if self.passed { Vec::new() } else { vec![format!("the judge says: {}", self.reason)] }
    }
}

/// Scores a trial of a scripted model. There is no judge then, and only the task's own solution is known to be right.
pub fn compare_with_fixture(task: &Task, answer: &str) -> Vec<String> {
    let is_fixture = task.fixture_response.as_deref().is_some_and(|fixture| fixture.trim() == answer.trim());
    if is_fixture { Vec::new() } else { vec!["the answer is not the fixture_response".to_owned()] }
}

pub fn question(task: &Task, Rubric { rubric }: &Rubric, activity: &Activity, answer: &str) -> String {
    let calls = activity.calls.iter().rev().take(SHOWN_CALLS).rev().map(
        |call| json!({"tool": call.name, "arguments": clip(&call.arguments.to_string(), 1000), "result": call.result}),
    );
    let evidence = json!({
        "requests": task.messages().map(|message| clip(message, PIECE_BYTES)).collect::<Vec<_>>(),
        "calls": calls.collect::<Vec<_>>(),
        "answer": clip(answer, PIECE_BYTES),
    });
    format!("{PROMPT}\nRubric:\n{}\n\nEvidence:\n{evidence:#}", rubric.trim())
}
