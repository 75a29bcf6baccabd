//! Sends one request that may take long, and handles its progress, its forms and its cancellation.

use std::time::Duration;

use rmcp::model::ClientRequest;
use rmcp::service::{PeerRequestOptions, ServiceError};
use serde_json::{Map, Value, json};
use tokio::time::{Instant, sleep, sleep_until, timeout};
use tokio_util::sync::CancellationToken;

use super::connection::Connection;
use super::content::Content;
use super::failure::Failure;
use super::form::Respondent;
use crate::system::text::headline;

/// A call ends after this long even if it keeps reporting progress, unless its own timeout is longer.
const MAX_CALL_DURATION: Duration = Duration::from_secs(3600);
/// How often a server may answer that it needs more input.
const MAX_ROUNDS: usize = 10;
const PAUSE_BETWEEN_ROUNDS: Duration = Duration::from_millis(250);

/// Whoever waits for the answer.
#[derive(Clone, Copy)]
pub struct Caller<'a> {
    pub cancel: &'a CancellationToken,
    pub on_progress: &'a (dyn Fn(String) + Sync),
    pub respondent: Respondent<'a>,
}

impl Connection {
    pub async fn call(&self, tool: &str, arguments: &Value, caller: Caller<'_>) -> Result<Content, Failure> {
        let arguments = arguments.as_object().cloned().unwrap_or_default();
        self.content("tools/call", json!({"name": tool, "arguments": arguments}), caller).await
    }

    /// Calls a tool, gets a prompt or reads a resource. From the revision 2026-07-28 on, a server sends no requests of
    /// its own. It answers with the input that it needs, and the request is repeated with that input.
    pub(super) async fn content(
        &self,
        method: &str,
        mut params: Value,
        caller: Caller<'_>,
    ) -> Result<Content, Failure> {
        for _ in 0..MAX_ROUNDS {
            let result = self.send(method, &params, caller).await?;
            if result["resultType"] != "input_required" {
                return Ok(Content::of_result(result, self.converter.clone(), caller.cancel.clone()).await);
            }

            let mut responses = Map::new();
            for (key, wanted) in result["inputRequests"].as_object().into_iter().flatten() {
                if wanted["method"] != "elicitation/create" {
                    return Err(Failure::Other(format!(
                        "it needs {}, which kongming does not offer",
                        wanted["method"]
                    )));
                }
                responses.insert(key.clone(), caller.respondent.fill(&self.server_id, &wanted["params"]).await);
            }
            if responses.is_empty() {
                sleep(PAUSE_BETWEEN_ROUNDS).await;
                params["inputResponses"] = Value::Null;
            } else {
                params["inputResponses"] = Value::Object(responses);
            }
            params["requestState"] = result["requestState"].clone();
        }
        Err(Failure::Other(format!("it still wanted more input after {MAX_ROUNDS} rounds")))
    }

    /// The server is told if the request is cancelled or times out. Each progress report restarts the timeout.
    pub(super) async fn send(&self, method: &str, params: &Value, caller: Caller<'_>) -> Result<Value, Failure> {
        let request: ClientRequest = serde_json::from_value(json!({"method": method, "params": params}))
            .map_err(|error| Failure::Other(error.to_string()))?;
        let mut progress = self.progress.subscribe();
        let mut call =
            self.with_timeout(self.peer.send_cancellable_request(request, PeerRequestOptions::no_options())).await?;

        let mut started = Instant::now();
        let mut last_activity = Instant::now();
        let failure = loop {
            tokio::select! {
                biased;
                () = caller.cancel.cancelled() => break Failure::Other("the user interrupted it".to_owned()),
                answer = &mut call.rx => return Ok(json!(answer.unwrap_or(Err(ServiceError::TransportClosed))?)),
                () = sleep_until((last_activity + self.timeout).min(started + MAX_CALL_DURATION.max(self.timeout))) => {
                    break ServiceError::Timeout { timeout: self.timeout }.into();
                }
                Some((form, reply)) = async { self.forms.lock().await.recv().await } => {
                    let asked = Instant::now();
                    let _ = reply.send(caller.respondent.fill(&self.server_id, &form).await);
                    // The time that the user takes to answer does not count against the server.
                    started += asked.elapsed();
                    last_activity = Instant::now();
                }
                report = progress.recv() => {
                    if let Ok(report) = report
                        && report.progress_token == call.progress_token
                    {
                        last_activity = Instant::now();
                        let total = report.total.map(|total| format!("/{total}")).unwrap_or_default();
                        let message = report.message.unwrap_or_default();
                        (caller.on_progress)(headline(&format!("{}{total} {message}", report.progress), 200));
                    }
                }
            }
        };
        let _ = timeout(Duration::from_millis(500), call.cancel(None)).await;
        Err(failure)
    }
}
