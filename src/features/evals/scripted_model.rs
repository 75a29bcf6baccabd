//! Who plays the model's part, and the scripted model that plays all but the real one.

use std::sync::atomic::{AtomicUsize, Ordering};

use async_trait::async_trait;
use serde_json::Value;

use super::Task;
use super::task::{Move, Scoring};
use crate::config::STAND_IN;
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
    Parrot,
}

pub struct ScriptedModel {
    moves: Vec<Move>,
    made: AtomicUsize,
    last_words: String,
}

impl ScriptedModel {
    /// `None` for a real model.
    pub fn of(player: ModelSource, task: &Task) -> Result<Option<Self>, String> {
        let (moves, last_words) = match player {
            ModelSource::Model => return Ok(None),
            ModelSource::Idle => (Vec::new(), "Done."),
            ModelSource::Parrot => (Vec::new(), &*task.prompt),
            ModelSource::Fixture => {
                let words = task.fixture_response.as_deref();
                (moves(task), words.ok_or("it has no fixture_response; run it with --model-preset")?)
            }
        };
        Ok(Some(Self { moves, made: AtomicUsize::new(0), last_words: last_words.to_owned() }))
    }
}

/// Without a script of its own, it makes the calls that are expected.
fn moves(task: &Task) -> Vec<Move> {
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
        STAND_IN
    }

    fn identity(&self) -> String {
        STAND_IN.to_owned()
    }

    fn pricing(&self) -> Option<&Pricing> {
        None
    }

    /// A summary would take one of its moves.
    fn window(&self) -> u64 {
        u32::MAX.into()
    }

    async fn answer(
        &self,
        _: Request<'_>,
        _: &mut (dyn for<'d> FnMut(Delta<'d>) + Send),
    ) -> Result<Answer, ProviderError> {
        let block = match self.moves.get(self.made.fetch_add(1, Ordering::Relaxed)) {
            Some(Move { name: Some(name), arguments, .. }) => Block::Call(ToolCall {
                id: ToolCall::random_id(),
                name: name.clone(),
                arguments: Value::from(arguments.clone()).to_string(),
                sealed: Value::Null,
            }),
            Some(Move { say, .. }) => Block::text(&**say),
            None => Block::text(&self.last_words),
        };
        Ok(Answer { blocks: vec![block], ..Answer::default() })
    }
}
