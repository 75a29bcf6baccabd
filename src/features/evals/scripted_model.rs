//! Where a trial's answers come from, and the scripted model that gives them when no real model is used.

use std::sync::atomic::{AtomicUsize, Ordering};

use async_trait::async_trait;
use serde_json::Value;

use super::Task;
use super::task::{Move, Scoring};
use crate::config::SCRIPTED_PRESET;
use crate::kernel::{Answer, Block, Delta, Pricing, Provider, ProviderError, Request, ToolCall};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ModelSource {
    /// The model that the settings choose.
    Model,
    /// The task's own solution.
    Fixture,
    /// Calls nothing, and says that it is done.
    Idle,
    /// Calls nothing, and repeats the prompt.
    Echo,
}

pub struct ScriptedModel {
    script: Vec<Move>,
    next_step: AtomicUsize,
    final_answer: String,
}

impl ScriptedModel {
    /// `None` for a real model.
    pub fn of(model_source: ModelSource, task: &Task) -> Result<Option<Self>, String> {
        let (script, final_answer) = match model_source {
            ModelSource::Model => return Ok(None),
            ModelSource::Idle => (Vec::new(), "Done."),
            ModelSource::Echo => (Vec::new(), &*task.prompt),
            ModelSource::Fixture => {
                let words = task.fixture_response.as_deref();
                (script(task), words.ok_or("it has no fixture_response; run it with --model-preset")?)
            }
        };
        Ok(Some(Self { script, next_step: AtomicUsize::new(0), final_answer: final_answer.to_owned() }))
    }
}

/// The task's script. A task without `fixture_calls` gets the calls that its scorers expect.
fn script(task: &Task) -> Vec<Move> {
    let expected = task.scoring.iter().flat_map(|scoring| match scoring {
        Scoring::ToolExecution(conduct) if task.fixture_calls.is_empty() => &conduct.expected_calls[..],
        _ => &[],
    });
    let expected = expected.map(|call| Move {
        name: Some(call.name.clone()),
        arguments: call.arguments.clone().unwrap_or(call.wanted()),
        ..Move::default()
    });
    task.fixture_calls.iter().cloned().chain(expected).collect()
}

#[async_trait]
impl Provider for ScriptedModel {
    fn preset_id(&self) -> &str {
        SCRIPTED_PRESET
    }

    fn identity(&self) -> String {
        SCRIPTED_PRESET.to_owned()
    }

    fn pricing(&self) -> Option<&Pricing> {
        None
    }

    /// The window is huge so that compaction never starts, because a summary would use up one step of the script.
    fn window(&self) -> u64 {
        u32::MAX.into()
    }

    async fn answer(
        &self,
        _: Request<'_>,
        _: &mut (dyn for<'d> FnMut(Delta<'d>) + Send),
    ) -> Result<Answer, ProviderError> {
        let block = match self.script.get(self.next_step.fetch_add(1, Ordering::Relaxed)) {
            Some(Move { name: Some(name), arguments, .. }) => Block::Call(ToolCall {
                id: ToolCall::random_id(),
                name: name.clone(),
                arguments: Value::from(arguments.clone()).to_string(),
                sealed: Value::Null,
            }),
            Some(Move { say, .. }) => Block::text(&**say),
            None => Block::text(&self.final_answer),
        };
        Ok(Answer { blocks: vec![block], ..Answer::default() })
    }
}
