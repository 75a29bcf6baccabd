//! Takes the calls of one answer through the gate and runs them: reads together, all else in order.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use serde_json::{Value, json};

use super::{Halt, Run};
use crate::kernel::repair::{self, Call};
use crate::kernel::{
    Access, Confinement, EventKind, HookEvent, Intent, Message, Origin, Part, Tool, ToolCall, ToolContext, ToolOutput,
    ToolResult, ViewSource, arguments,
};

const MAX_READS_AT_ONCE: usize = 16;
/// How long an interrupted tool has to hand in what it has.
const WIND_DOWN: Duration = Duration::from_secs(2);
pub const NOT_RUN: &str = "Not run: the user interrupted.";

/// A call that has started and has no result yet. An `Err` becomes its result.
struct Open {
    id: String,
    name: String,
    ready: Result<(Ready, Confinement), String>,
}

pub struct Ready {
    pub tool: Arc<dyn Tool>,
    pub arguments: Value,
    pub intent: Intent,
}

/// Children have a limit of their own.
fn delegates(open: &Open) -> bool {
    open.ready.as_ref().is_ok_and(|(ready, _)| ready.intent.access == Access::Delegate)
}

impl Run<'_> {
    /// Gives every call a result, also after an interrupt. Returns a fingerprint of the step.
    pub(super) async fn run_calls(&mut self, calls: Vec<Call>) -> Result<u64, Halt> {
        let mut fingerprint = DefaultHasher::new();
        let mut reads = Vec::new();
        for call in calls {
            (&call.name, &call.arguments).hash(&mut fingerprint);
            let is_read = self.understand(&call).is_ok_and(|ready| ready.intent.access.only_reads());
            if !is_read || reads.iter().filter(|open| !delegates(open)).count() == MAX_READS_AT_ONCE {
                self.complete(std::mem::take(&mut reads), &mut fingerprint).await?;
            }
            let open = self.open(call, false).await?;
            if is_read { reads.push(open) } else { self.complete(vec![open], &mut fingerprint).await? }
        }
        self.complete(reads, &mut fingerprint).await?;
        if !self.images.is_empty() {
            let parts = [Part::text("The images of these results:")].into_iter().chain(self.images.drain(..));
            self.journal.say(Origin::Runner, parts.collect()).await?;
        }
        if self.cancel.is_cancelled() { Err(Halt::Cancelled) } else { Ok(fingerprint.finish()) }
    }

    /// One call that no model made. `is_own` is whether a person did, who needs no gate.
    pub(super) async fn run_alone(
        &mut self,
        name: &str,
        arguments: Value,
        is_own: bool,
    ) -> Result<Result<String, String>, Halt> {
        let arguments = repair::json::arguments(&arguments.to_string());
        let call = Call { id: ToolCall::random_id(), name: name.to_owned(), arguments, slips: Vec::new() };
        let open = self.open(call, is_own).await?;
        let (result, took) = self.execute(&open).await;
        let redact = |text| self.parts.redactor.redact(text);
        let result = result.map(|output| redact(output.text)).map_err(redact);
        let (Ok(text) | Err(text)) = result.clone();
        let (is_error, duration_ms) = (result.is_err(), took.as_millis() as u64);
        self.events.emit(EventKind::ToolEnd {
            call_id: open.id,
            tool: open.name,
            text,
            is_error,
            diff: None,
            duration_ms,
        });
        Ok(result)
    }

    fn understand(&self, call: &Call) -> Result<Ready, String> {
        let (spec, tool) = &self.parts.tools.get(&call.name)?;
        let given = call.arguments.clone().map_err(|fault| format!("{fault}\n{}", arguments::usage(spec)))?;
        let arguments = arguments::fit(given, spec, tool.argument_policy())?;
        Ok(Ready { intent: tool.intent(&arguments)?, tool: tool.clone(), arguments })
    }

    async fn open(&mut self, call: Call, is_own: bool) -> Result<Open, Halt> {
        let ready = self.understand(&call);
        let summary = ready.as_ref().map(|ready| ready.intent.summary.clone()).unwrap_or_default();
        if !call.slips.is_empty() {
            self.events.emit(EventKind::ToolRepaired {
                call_id: call.id.clone(),
                tool: call.name.clone(),
                slips: call.slips,
            });
        }
        let arguments = call.arguments.map(Value::Object).unwrap_or_default();
        self.events.emit(EventKind::ToolStart {
            call_id: call.id.clone(),
            tool: call.name.clone(),
            summary,
            arguments,
        });
        let ready = match ready {
            Ok(ready) if is_own => Ok((ready, Confinement::Sandboxed)),
            Ok(ready) => self.pass_gate(&call.id, &call.name, &ready).await?.map(|confinement| (ready, confinement)),
            Err(fault) => Err(fault),
        };
        Ok(Open { id: call.id, name: call.name, ready })
    }

    /// Runs these calls side by side, and stores their results in the order of the calls.
    async fn complete(&mut self, calls: Vec<Open>, fingerprint: &mut DefaultHasher) -> Result<(), Halt> {
        let results = join_all(calls.iter().map(|call| self.execute(call))).await;
        for (Open { id: call_id, name: tool, .. }, (result, took)) in calls.into_iter().zip(results) {
            let is_error = result.is_err();
            let output = result.unwrap_or_else(ToolOutput::from);
            self.images.extend(output.images);
            self.grants.extend(output.grants);
            let text = self.parts.redactor.redact(output.text);
            let diff = output.diff.map(|diff| self.parts.redactor.redact(diff));
            text.hash(fingerprint);
            let whole_bytes = text.len();
            let text = self.store_if_large(text).await?;
            // Of a page that was shelved, the model gets only the two ends.
            let file =
                output.file.filter(|view| text.len() == whole_bytes || !matches!(view.source, ViewSource::Read { .. }));
            self.journal
                .message(Message::Tool(ToolResult { call_id: call_id.clone(), text: text.clone(), is_error, file }))
                .await?;
            self.events.emit(EventKind::ToolEnd {
                call_id,
                tool,
                text,
                is_error,
                diff,
                duration_ms: took.as_millis() as u64,
            });
        }
        Ok(())
    }

    pub(super) fn context(&self, call_id: &str, confinement: Confinement) -> ToolContext {
        ToolContext {
            cancel: self.cancel.clone(),
            confinement,
            hosts: Arc::new(self.hosts(call_id)),
            approval: self.parts.approval.clone(),
            session_id: self.journal.session.id().clone(),
            seen: self.journal.history.seen_files().clone(),
            call_id: call_id.to_owned(),
            events: self.events.clone(),
            control: self.control.clone(),
            parent: None,
        }
    }

    /// Ends a little after an interrupt, and never without one.
    pub(super) async fn wind_down(&self) {
        self.cancel.cancelled().await;
        tokio::time::sleep(WIND_DOWN).await;
    }

    async fn execute(&self, call: &Open) -> (Result<ToolOutput, String>, Duration) {
        let started = Instant::now();
        let result = match &call.ready {
            Ok((ready, confinement)) => {
                let parent = (ready.intent.access == Access::Delegate).then(|| self.as_parent());
                self.run_checkpointed(
                    &call.name,
                    ready,
                    &ToolContext { parent, ..self.context(&call.id, *confinement) },
                )
                .await
            }
            Err(reason) => Err(reason.clone()),
        };
        (result, started.elapsed())
    }

    async fn run_checkpointed(&self, name: &str, call: &Ready, context: &ToolContext) -> Result<ToolOutput, String> {
        let (checkpoints, access) = (&self.parts.checkpoints, &call.intent.access);
        let may_change = !access.only_reads()
            && context.confinement != Confinement::ReadOnly
            && !matches!(access, Access::Internal | Access::Memory | Access::Schedule);
        if may_change {
            self.parts.approval.before_running(access).map_err(|why| format!("Not run: {why}."))?;
            self.warn(self.cancel.run_until_cancelled(checkpoints.before(access)).await.flatten());
        }
        if self.cancel.is_cancelled() {
            return Err(NOT_RUN.to_owned());
        }
        let started = Instant::now();
        let mut result = tokio::select! {
            result = call.tool.run(&call.arguments, context) => result,
            // Children have their own time to wind down, and may hold work that has to be saved.
            () = self.wind_down(), if *access != Access::Delegate => Err("interrupted, outcome unknown".to_owned()),
        };
        // What a formatter does to the file is part of the same change.
        let is_error = result.is_err();
        let (Ok(ToolOutput { text, .. }) | Err(text)) = &mut result;
        let facts = || {
            json!({
                "tool_name": name,
                "tool_input": call.arguments,
                "tool_result": self.parts.redactor.redact(text.clone()),
                "tool_is_error": is_error,
                "tool_duration_ms": started.elapsed().as_millis() as u64,
            })
        };
        let remarks = self.consult_hooks(HookEvent::PostToolUse, facts).await.remarks;
        remarks.iter().for_each(|remark| text.extend(["\n\n", remark]));
        if may_change {
            tokio::select! {
                biased;
                () = checkpoints.after(access) => {}
                () = self.wind_down() => {}
            }
        }
        result
    }
}
