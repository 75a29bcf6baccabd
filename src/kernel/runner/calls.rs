//! Takes the calls of one answer through the gate and runs them: reads together, and all others in order.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use serde_json::{Value, json};

use super::approval::{Permission, ValidCall, not_run};
use super::{Halt, Run};
use crate::kernel::repair::{self, Call};
use crate::kernel::{
    Access, Confinement, Decider, Details, EventKind, Exit, HookEvent, Message, Origin, Part, Record, Refusal,
    ToolCall, ToolContext, ToolKind, ToolOutput, ToolResult, ViewSource, arguments,
};

const MAX_READS_AT_ONCE: usize = 16;
/// How long an interrupted tool may take to return what it has.
const GRACE_PERIOD: Duration = Duration::from_secs(2);

/// Who made a call, which decides how it passes the gate.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Caller {
    Agent,
    /// The user's own call needs no approval.
    User,
}

/// A call whose start event has been emitted, and which has no result yet.
struct OpenCall {
    id: String,
    name: String,
    /// What is known before it runs.
    details: Details,
    is_trusted: bool,
    next: Next,
}

enum Next {
    Run(ValidCall, Confinement),
    /// It is malformed or was refused, and this is its result.
    Return(Box<ToolOutput>),
}

impl OpenCall {
    fn delegates(&self) -> bool {
        matches!(&self.next, Next::Run(call, _) if call.intent.access == Access::Delegate)
    }
}

fn describe(call: &ValidCall, details: &mut Details) {
    details.summary.clone_from(&call.intent.summary);
    details.path = call.path().map(|path| path.display().to_string());
}

impl Run<'_> {
    /// Gives every call a result, even after an interrupt. Returns a hash of the calls and their results.
    pub(super) async fn run_calls(&mut self, calls: Vec<Call>) -> Result<u64, Halt> {
        let mut fingerprint = DefaultHasher::new();
        let mut reads: Vec<OpenCall> = Vec::new();
        for call in calls {
            (&call.name, &call.arguments).hash(&mut fingerprint);
            let mut valid = self.validate(&call);
            let is_read = valid.as_ref().is_ok_and(|valid| valid.intent.access.only_reads());
            // Sub-agents have a limit of their own.
            let is_full = reads.iter().filter(|open| !open.delegates()).count() == MAX_READS_AT_ONCE;
            if !reads.is_empty() && (!is_read || is_full) {
                self.run_batch(std::mem::take(&mut reads), &mut fingerprint).await?;
                // Meanwhile a sub-agent may have changed where a path leads.
                valid = self.validate(&call);
            }

            let open = self.start_call(call, valid, Caller::Agent).await?;
            if is_read {
                reads.push(open);
            } else {
                self.run_batch(vec![open], &mut fingerprint).await?;
            }
        }
        self.run_batch(reads, &mut fingerprint).await?;
        self.add_scoped_instructions().await?;

        if !self.images.is_empty() {
            let parts = [Part::text("The images of these results:")].into_iter().chain(self.images.drain(..));
            self.journal.user_message(Origin::Runner, parts.collect()).await?;
        }

        if self.cancel.is_cancelled() { Err(Halt::Cancelled) } else { Ok(fingerprint.finish()) }
    }

    /// Runs one call that no model made. Its result is whole, and is not stored.
    pub(super) async fn run_alone(&mut self, name: &str, arguments: Value, caller: Caller) -> Result<ToolOutput, Halt> {
        let arguments = repair::json::arguments(&arguments.to_string());
        let call = Call { id: ToolCall::random_id(), name: name.to_owned(), arguments, slips: Vec::new() };
        let valid = self.validate(&call);
        let open = self.start_call(call, valid, caller).await?;
        let output = self.execute(&open).await;
        self.emit_end(open, output.clone());
        Ok(output)
    }

    /// An `Err` is text for the model.
    fn validate(&self, call: &Call) -> Result<ValidCall, String> {
        let (spec, tool) = &self.parts.tools.get(&call.name)?;
        let given = call.arguments.clone().map_err(|fault| format!("{fault}\n{}", arguments::usage(spec)))?;
        let arguments = arguments::fit(given, spec, tool.argument_policy())?;
        Ok(ValidCall { intent: tool.intent(&arguments)?, tool: tool.clone(), arguments })
    }

    /// Emits the call's start event, and takes the call through the gate.
    async fn start_call(
        &mut self,
        call: Call,
        valid: Result<ValidCall, String>,
        caller: Caller,
    ) -> Result<OpenCall, Halt> {
        let Call { id, name, arguments, slips } = call;
        let traits = match &valid {
            Ok(valid) => Some(valid.tool.traits()),
            Err(_) => self.parts.tools.get(&name).ok().map(|(_, tool)| tool.traits()),
        };
        let mut details = Details { kind: traits.map(|traits| traits.kind).unwrap_or_default(), ..Details::default() };
        if let Ok(valid) = &valid {
            describe(valid, &mut details);
        }

        if !slips.is_empty() {
            self.events.emit(EventKind::ToolRepaired { call_id: id.clone(), tool: name.clone(), slips });
        }
        self.events.emit(EventKind::ToolStart {
            call_id: id.clone(),
            tool: name.clone(),
            summary: details.summary.clone(),
            arguments: arguments.map(Value::Object).unwrap_or_default(),
            kind: details.kind,
            path: details.path.clone(),
        });

        let next = match valid {
            Err(fault) => Next::Return(Box::new(ToolOutput::failed(fault))),
            Ok(valid) if caller == Caller::User => Next::Run(valid, Confinement::Sandboxed),
            Ok(mut valid) => match self.pass_gate(&id, &name, &mut valid).await? {
                Permission::Granted(confinement) => {
                    // A hook may have changed the arguments.
                    describe(&valid, &mut details);
                    Next::Run(valid, confinement)
                }
                Permission::Refused(output) => Next::Return(output),
            },
        };
        if details.kind == ToolKind::Ask && matches!(next, Next::Run(..)) {
            self.journal.record(Record::Question { call_id: id.clone() }).await?;
        }
        Ok(OpenCall { id, name, details, is_trusted: traits.is_some_and(|traits| traits.is_trusted), next })
    }

    /// Runs these calls side by side, and stores their results in the order of the calls.
    async fn run_batch(&mut self, calls: Vec<OpenCall>, fingerprint: &mut DefaultHasher) -> Result<(), Halt> {
        let outputs = join_all(calls.iter().map(|call| self.execute(call))).await;
        for (call, mut output) in calls.into_iter().zip(outputs) {
            // With no result in the log, the question is asked again when the session is resumed.
            if call.details.kind == ToolKind::Ask && output.is_error && self.control.is_suspended() {
                return Err(Halt::Cancelled);
            }
            self.images.append(&mut output.images);
            self.grants.append(&mut output.grants);
            if let Next::Run(valid, _) = &call.next
                && !output.is_error
                && call.details.kind != ToolKind::Search
            {
                self.touched_files.extend(valid.path().map(Path::to_owned));
            }
            self.has_moved_command |= output.keeps_running;
            output.text.hash(fingerprint);

            let whole_bytes = output.text.len();
            output.text = self.store_if_large(output.text).await?;
            // The model gets only the two ends of a large page, so it has not seen that part of the file.
            let is_whole = output.text.len() == whole_bytes;
            let file = output.file.take().filter(|view| is_whole || !matches!(view.source, ViewSource::Read { .. }));

            let result = ToolResult {
                call_id: call.id.clone(),
                text: output.text.clone(),
                is_error: output.is_error,
                file,
                is_trusted: call.is_trusted,
                details: Box::new(output.details.for_log()),
            };
            self.journal.message(Message::Tool(result)).await?;
            self.emit_end(call, output);
        }
        Ok(())
    }

    fn emit_end(&self, call: OpenCall, ToolOutput { text, is_error, details, .. }: ToolOutput) {
        if let Some(steps) = details.plan.clone() {
            self.events.emit(EventKind::Plan { steps });
        }
        let details = Box::new(details);
        self.events.emit(EventKind::ToolEnd { call_id: call.id, tool: call.name, text, is_error, details });
    }

    pub(super) fn tool_context(&self, call_id: &str, confinement: Confinement) -> ToolContext {
        ToolContext {
            cancel: self.cancel.clone(),
            confinement,
            hosts: Arc::new(self.host_gate(call_id)),
            approval: self.parts.approval.clone(),
            session_id: self.journal.session.id().clone(),
            seen: self.journal.history.seen_files().clone(),
            call_id: call_id.to_owned(),
            events: self.events.clone(),
            control: self.control.clone(),
            spending: self.spending.clone(),
            is_sub_agent: self.parent.is_some(),
            parent: None,
        }
    }

    /// Returns a short time after an interrupt, and never without one.
    pub(super) async fn grace_period_ended(&self) {
        self.cancel.cancelled().await;
        tokio::time::sleep(GRACE_PERIOD).await;
    }

    /// Runs the call if it may run, fills in its details, and hides any key in its output.
    async fn execute(&self, call: &OpenCall) -> ToolOutput {
        let started = Instant::now();
        let mut output = match &call.next {
            Next::Run(valid, confinement) => {
                let parent = call.delegates().then(|| self.as_parent());
                let context = ToolContext { parent, ..self.tool_context(&call.id, *confinement) };
                self.run_checkpointed(&call.name, valid, &context).await
            }
            Next::Return(output) => ToolOutput::clone(output),
        };

        let redact = |text: &mut String| *text = self.parts.redactor.redact(std::mem::take(text));
        let details = &mut output.details;
        details.kind = call.details.kind;
        details.summary.clone_from(&call.details.summary);
        details.path.clone_from(&call.details.path);
        details.duration_ms = started.elapsed().as_millis() as u64;

        if let Some(diff) = &mut details.diff {
            redact(diff);
        }
        if let Some(report) = &mut details.report {
            redact(&mut report.markdown);
        }
        redact(&mut output.text);
        output
    }

    async fn run_checkpointed(&self, name: &str, call: &ValidCall, context: &ToolContext) -> ToolOutput {
        let checkpoints = &self.parts.checkpoints;
        let access = &call.intent.access;
        let may_change = !access.only_reads()
            && context.confinement != Confinement::ReadOnly
            && !matches!(access, Access::Internal | Access::Memory | Access::Schedule);

        if may_change {
            if let Err(reason) = self.parts.approval.before_running(access) {
                let mut output = ToolOutput::failed(format!("Not run: {reason}."));
                output.details.refusal = Some(Refusal { by: Decider::Gate, reason, note: None });
                return output;
            }
            if let Some(Some(warning)) = self.cancel.run_until_cancelled(checkpoints.before(access)).await {
                self.warn(warning);
            }
        }

        if self.cancel.is_cancelled() {
            return not_run();
        }

        let started = Instant::now();
        let steps_before = self.prover.as_ref().map_or(0, |prover| prover.steps());
        let mut output = tokio::select! {
            result = call.tool.run(&call.arguments, context) => result.unwrap_or_else(ToolOutput::failed),
            // Sub-agents have a grace period of their own, and may hold work that has to be saved.
            () = self.grace_period_ended(), if *access != Access::Delegate => ToolOutput::failed("interrupted, outcome unknown"),
        };

        // The hooks run before the checkpoint, so that what a formatter does is part of the same change.
        let payload = || {
            let exit_code = if let Some(Exit::Code(code)) = output.details.exit { Some(code) } else { None };
            json!({
                "tool_name": name,
                "tool_input": call.arguments,
                "tool_path": call.path().map(Path::to_string_lossy),
                "tool_call_id": context.call_id,
                "tool_result": self.parts.redactor.redact(output.text.clone()),
                "tool_is_error": output.is_error,
                "tool_exit_code": exit_code,
                "tool_duration_ms": started.elapsed().as_millis() as u64,
            })
        };
        for remark in self.fire_hooks(HookEvent::PostToolUse, payload).await.remarks {
            output.text.extend(["\n\n", &remark]);
        }

        // This has no matching `after`, so changes go on being recorded until the turn ends.
        if may_change && output.keeps_running {
            checkpoints.before(access).await;
        }
        if may_change {
            tokio::select! {
                biased;
                () = checkpoints.after(access) => {}
                () = self.grace_period_ended() => {}
            }
        }
        if let (Some(prover), Access::Command { line, cwd, .. }) = (&self.prover, access) {
            prover.observe(line, cwd, steps_before, &output);
        }
        output
    }
}
