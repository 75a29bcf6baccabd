//! The `agent` action, which runs a sub-agent and passes its answer on to the model.

use std::time::Duration;

use super::action::ActionOutcome;
use super::context::HookContext;
use super::event_data::EventData;
use crate::config::AgentAction;
use crate::kernel::{ChildRequest, Parent};
use crate::system::text::expand;

const AGENT_TIMEOUT: Duration = Duration::from_secs(300);

pub async fn run(
    context: &HookContext,
    action: &AgentAction,
    name: &str,
    data: &EventData,
    parent: Option<&Parent>,
) -> Result<ActionOutcome, String> {
    let parent = parent.ok_or("an agent needs a run to belong to, so it cannot start at this event")?;
    // The hook does not run inside a sub-agent, because that agent's own calls would start it again.
    if parent.depth > 0 {
        return Ok(ActionOutcome::Nothing);
    }

    let request = ChildRequest {
        name: name.to_owned(),
        prompt: expand(&action.prompt, |name| data.variable(name)),
        role: Some(action.role.as_deref().unwrap_or("explore").to_owned()),
        tools: action.allow_tools.clone(),
        max_turns: action.max_iterations,
        timeout: Some(action.timeout.unwrap_or(AGENT_TIMEOUT)),
        ..ChildRequest::default()
    };
    let outcome = context.launcher.launch(request, parent).await;
    match outcome.error {
        Some(error) => Err(error),
        None => Ok(ActionOutcome::Remark(outcome.text)),
    }
}
