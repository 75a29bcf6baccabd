//! The `llm` mode: a model weighs a call against what the user asked for. It never sees tool
//! output or the agent's own words, which is where an injected instruction would be.

use std::sync::Arc;
use std::time::Duration;

use serde_json::json;

use crate::kernel::{ApprovalRequest, Block, Epoch, Message, Provider, Purpose, Request, Spend, Stop};
use crate::system::text::clip;

const TIMEOUT: Duration = Duration::from_secs(60);
const REQUESTS_SHOWN: usize = 5;
const MAX_REQUEST_BYTES: usize = 4000;
/// A longer call goes to the user, because a shortened one could hide its dangerous part.
const MAX_CALL_BYTES: usize = 30_000;

/// Returns `Ok` if the judge allows the call, or else why the user is asked. Also returns what the request cost.
pub async fn consult(
    judge: &dyn Provider,
    request: ApprovalRequest<'_>,
    workspace: &str,
) -> (Result<(), String>, Option<Spend>) {
    if request.arguments.to_string().len() > MAX_CALL_BYTES {
        return (Err("it is too long for the judge".to_owned()), None);
    }

    // Piped input is appended to the user's request. It is cut off, because it is as untrusted as a tool's output.
    let requests = request
        .history
        .prompts()
        .rev()
        .take(REQUESTS_SHOWN)
        .map(|(_, text)| clip(text.split("\n\n<stdin>\n").next().unwrap_or(text), MAX_REQUEST_BYTES));
    let call = json!({
        "workspace": workspace,
        "user_requests_latest_first": requests.collect::<Vec<_>>(),
        "tool": request.tool,
        "arguments": request.arguments,
    });
    let epoch =
        Arc::new(Epoch { prompt: include_str!("../../../config/prompts/judge.md").to_owned(), ..Epoch::default() });
    let messages = [Message::from_runner(call.to_string())];
    let request = Request { session_id: request.session_id, epoch: &epoch, messages: &messages };

    match tokio::time::timeout(TIMEOUT, judge.answer(request, &mut |_| {})).await {
        Ok(Ok(answer)) => {
            let allows = answer.stop == Stop::Done
                && Block::text_of(&answer.blocks).trim_matches([' ', '\n', '.', '*']).eq_ignore_ascii_case("allow");
            let opinion = if allows { Ok(()) } else { Err("the judge is not sure of it".to_owned()) };
            (opinion, Some(Spend::of(judge, &answer, Purpose::Judge)))
        }
        Ok(Err(error)) => (Err(format!("the judge failed: {}", error.message.trim_end_matches('.'))), None),
        Err(_) => (Err("the judge did not answer in time".to_owned()), None),
    }
}
