//! Runs one conversation of an eval.

use std::sync::Arc;

use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::agent::{Agent, AttemptPlan, Options, Request, Schema, SessionChoice};
use crate::config::{Config, SCRIPTED_PRESET};
use crate::kernel::{AnswerFormat, Capabilities, Control, EventSink, Outcome, Part, Provider, SessionId, Status, Tool};

/// A trial uses none of the user's own set-up, has no effect that outlasts it, and has no cost that goes uncounted.
const CAPABILITIES: Capabilities = Capabilities::TOOLS
    .union(Capabilities::READ_FILES)
    .union(Capabilities::WRITE_FILES)
    .union(Capabilities::RUN_COMMANDS)
    .union(Capabilities::NETWORK)
    .union(Capabilities::DELEGATE);

/// One conversation.
pub struct Job {
    pub config: Config,
    pub session: SessionId,
    /// Each message is sent after the answer to the previous one.
    pub messages: Vec<String>,
    /// A skill that the first message invokes.
    pub skill: Option<String>,
    /// The JSON Schema that the answer has to match.
    pub schema: Option<Value>,
    pub attempts: Option<AttemptPlan>,
    pub tools: Vec<Arc<dyn Tool>>,
    pub scripted_model: Option<Arc<dyn Provider>>,
    pub sink: Arc<dyn EventSink>,
    pub control: Control,
    pub cancel: CancellationToken,
}

pub async fn run(job: Job) -> Outcome {
    Box::pin(converse(job)).await.unwrap_or_else(Outcome::failed)
}

async fn converse(job: Job) -> anyhow::Result<Outcome> {
    let Job {
        mut config,
        session,
        messages,
        mut skill,
        schema,
        attempts,
        tools,
        scripted_model,
        sink,
        control,
        cancel,
    } = job;
    let mut capabilities = CAPABILITIES;
    if scripted_model.is_some() {
        // A scripted trial has to give the same result everywhere, and needs no key.
        capabilities.remove(Capabilities::NETWORK);
        config.catalog.add_scripted_preset()?;
        let settings = &mut config.settings;
        settings.model.preset_id = SCRIPTED_PRESET.to_owned();
        settings.model.reasoning_effort = None;
        settings.compactor.preset_id = None;
        settings.runner.max_cost = None;
        // A script has no answer for a check that fails.
        settings.check.enabled = false;
    }
    let session = SessionChoice::Named(session);
    let options = Options { session, capabilities, sink, control, tools, scripted_model, ..Options::default() };
    let mut agent = Agent::open(config, options)?;
    let schema = schema.as_ref().map(Schema::new).transpose().map_err(anyhow::Error::msg)?;
    let format = schema.map(|schema| Arc::new(schema) as Arc<dyn AnswerFormat>);
    let mut outcome = Outcome::default();
    for text in messages {
        let mut request = Request {
            message: vec![Part::text(text)],
            format: format.clone(),
            attempts: attempts.clone(),
            ..Request::default()
        };
        if let Some(name) = skill.take() {
            agent.invoker().add_named(&name, "", &mut request, &cancel).await?;
        }
        outcome = agent.run_until_cancelled(request, &cancel).await;
        if !matches!(outcome.status, Status::Completed | Status::Blocked) {
            break;
        }
    }
    agent.close().await;
    Ok(outcome)
}
