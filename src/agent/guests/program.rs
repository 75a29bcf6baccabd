//! The `Provider` that runs a guest's program, and turns its events into answers and tool calls.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;
use serde_json::{Value, json};
use tokio::process::Command;

use super::messages::{guest_session_id, parts_for_guest, transcript};
use super::process::{Event, FinishedToolUse, GuestProcess, GuestRequest, Step};
use super::setup::Setup;
use super::turn::{Turn, TurnSlot, Waiting};
use super::{claude, codex, tools};
use crate::config::Guest;
use crate::kernel::{
    Answer, Block, Delta, Fault, Message, Offered, Origin, Part, Pricing, Provider, ProviderError, Request, ToolCall,
    Usage,
};
use crate::system::platform;
use crate::system::text::headline;

/// A guest compacts its own conversation, so this is large enough that we never do.
const WINDOW: u64 = 1_000_000_000;

pub fn open(setup: Setup) -> (Arc<dyn Provider>, Offered) {
    let setup = Arc::new(setup);
    let turn = Arc::<TurnSlot>::default();
    let tools = tools::offer(&setup, &turn);
    (Arc::new(Program { setup, turn, cost_left: Mutex::default() }), tools)
}

struct Program {
    setup: Arc<Setup>,
    turn: Arc<TurnSlot>,
    /// `None` without a cost limit.
    cost_left: Mutex<Option<f64>>,
}

#[async_trait]
impl Provider for Program {
    fn preset_id(&self) -> &str {
        self.setup.kind.as_str()
    }

    fn identity(&self) -> String {
        format!("guest:{}", self.preset_id())
    }

    fn pricing(&self) -> Option<&Pricing> {
        self.setup.pricing.as_ref()
    }

    fn limit_cost(&self, left: f64) {
        *self.cost_left() = Some(left);
    }

    fn is_agent(&self) -> bool {
        true
    }

    fn window(&self) -> u64 {
        WINDOW
    }

    async fn answer(
        &self,
        request: Request<'_>,
        on_delta: &mut (dyn for<'d> FnMut(Delta<'d>) + Send),
    ) -> Result<Answer, ProviderError> {
        let last_answer = request.messages.iter().rposition(|message| matches!(**message, Message::Assistant { .. }));
        let (earlier, new_messages) = request.messages.split_at(last_answer.map_or(0, |at| at + 1));
        let mut session = earlier.iter().rev().find_map(|message| guest_session_id(message));
        let mut process = match self.resume_turn(new_messages).await {
            Some((process, Some(guest_request))) => {
                return Ok(self.pause_at_next_step(process, PartialAnswer::default(), guest_request));
            }
            Some((process, None)) => process,
            None => self.start(session, earlier, new_messages)?,
        };

        let mut partial = PartialAnswer::default();
        let mut is_new_paragraph = false;
        loop {
            match process.next().await {
                Event::Paragraph => is_new_paragraph = !partial.text.is_empty(),
                Event::Text(text) => {
                    let text = if std::mem::take(&mut is_new_paragraph) { format!("\n\n{text}") } else { text };
                    on_delta(Delta::Text(&text));
                    partial.text.push_str(&text);
                }
                Event::Reasoning(text) => {
                    on_delta(Delta::Reasoning(&text));
                    partial.reasoning.push_str(&text);
                }
                Event::ApprovalNeeded(guest_request) => {
                    return Ok(self.pause_at_next_step(process, partial, guest_request));
                }
                Event::ToolFinished(FinishedToolUse { mut step, result, .. }) => {
                    step.arguments[tools::UNASKED] = true.into();
                    return Ok(self.pause(process, partial, step, Waiting::Report(result)));
                }
                Event::Usage(usage) => partial.usage += usage,
                // On a subscription this is not what the user pays, so it is recorded only when there is a cost limit.
                Event::Cost(cost) => partial.cost_usd = self.cost_left().is_some().then_some(cost),
                Event::End(stop) => {
                    let answer = Answer { stop, ..partial.into_answer(&process, None) };
                    process.close().await;
                    return Ok(answer);
                }
                Event::SessionLost => {
                    if session.is_none() {
                        return Err(self.failure("it has lost its session"));
                    }
                    session = None;
                    process = self.start(None, earlier, new_messages)?;
                }
                Event::Failed(cause) => {
                    process.close().await;
                    return Err(self.failure(&cause));
                }
                Event::Send(_) | Event::Session(_) => {}
            }
        }
    }
}

impl Program {
    fn cost_left(&self) -> MutexGuard<'_, Option<f64>> {
        self.cost_left.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Resumes the paused turn. Returns its process, and its request if more steps of that must pass the gate.
    ///
    /// A new message from the user ends the turn instead, because only at the start of a turn is a guest sure to read a
    /// message before it does anything else.
    async fn resume_turn(&self, new_messages: &[Arc<Message>]) -> Option<(GuestProcess, Option<GuestRequest>)> {
        let Turn { mut process, call_id, waiting, .. } = self.turn.lock().take()?;
        let result = new_messages.iter().find_map(|message| match &**message {
            Message::Tool(result) if result.call_id == call_id => Some(&result.text),
            _ => None,
        });
        let has_user_message =
            new_messages.iter().any(|message| matches!(**message, Message::User { origin: Origin::Person, .. }));
        let Some(result) = result.filter(|_| !has_user_message) else {
            process.stop().await;
            return None;
        };

        let mut unfinished = None;
        match waiting {
            Some(Waiting::Gate(guest_request)) => process.refuse(guest_request, result),
            Some(Waiting::NextStep(guest_request)) => unfinished = Some(guest_request),
            Some(Waiting::Report(_)) | None => {}
        }
        for part in parts_for_guest(new_messages) {
            if let Part::Text { text, .. } = part {
                process.steer(text);
            }
        }
        Some((process, unfinished))
    }

    fn start(
        &self,
        session: Option<&str>,
        earlier: &[Arc<Message>],
        new_messages: &[Arc<Message>],
    ) -> Result<GuestProcess, ProviderError> {
        let command = self.command()?;

        let mut message = Vec::new();
        if session.is_none() && !earlier.is_empty() {
            message.push(transcript(earlier));
        }
        message.extend(parts_for_guest(new_messages).cloned());

        let setup = &self.setup;
        let started = match setup.kind {
            Guest::Claude => claude::start(command, setup, session, &message),
            Guest::Codex => codex::start(command, setup, session, &message),
        };
        started.map_err(|error| self.start_error(&error.to_string()))
    }

    /// Builds the command with its cost limit, and without the keys of other vendors.
    fn command(&self) -> Result<Command, ProviderError> {
        let setup = &self.setup;
        let words = shlex::split(&platform::with_slashes(&setup.command)).unwrap_or_default();
        let (program, arguments) = words.split_first().ok_or_else(|| self.start_error("it is not a command"))?;
        let mut command = Command::new(platform::launcher_of(program, None, &setup.cwd));
        command.args(arguments).current_dir(&setup.cwd);

        match (*self.cost_left(), setup.kind) {
            (Some(left), Guest::Claude) => {
                command.arg(format!("--max-budget-usd={left}"));
            }
            (Some(_), Guest::Codex) if setup.pricing.is_none() => {
                let why = "a cost limit cannot hold for Codex without the prices of its model. Set guest.model to one that has prices in model-providers.yaml, or use --max-turns.";
                return Err(ProviderError::new(Fault::Fatal, why));
            }
            _ => {}
        }

        let own_keys = match setup.kind {
            Guest::Claude => ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"],
            Guest::Codex => ["OPENAI_API_KEY", "CODEX_API_KEY"],
        };
        for key in setup.hidden.iter().filter(|key| !own_keys.contains(&key.as_str())) {
            command.env_remove(key);
        }
        Ok(command)
    }

    fn start_error(&self, why: &str) -> ProviderError {
        let advice = format!("Install it, or correct guest.{}_command.", self.preset_id());
        ProviderError::new(Fault::Fatal, format!("cannot run \"{}\": {why}. {advice}", self.setup.command))
    }

    fn pause_at_next_step(
        &self,
        process: GuestProcess,
        partial: PartialAnswer,
        mut guest_request: GuestRequest,
    ) -> Answer {
        let step = guest_request.steps.pop_front().unwrap_or_else(|| tools::other("unknown", &guest_request.request));
        self.pause(process, partial, step, Waiting::Gate(guest_request))
    }

    /// Ends the answer with the step as a tool call, and keeps the process until that call has a result.
    fn pause(
        &self,
        process: GuestProcess,
        partial: PartialAnswer,
        Step { tool, arguments, diff }: Step,
        waiting: Waiting,
    ) -> Answer {
        let call_id = ToolCall::random_id();
        let call = ToolCall {
            id: call_id.clone(),
            name: tool.to_owned(),
            arguments: arguments.to_string(),
            sealed: Value::Null,
        };
        let answer = partial.into_answer(&process, Some(call));
        *self.turn.lock() = Some(Turn { process, call_id, diff, waiting: Some(waiting) });
        answer
    }

    fn failure(&self, cause: &str) -> ProviderError {
        let name = self.preset_id();
        let cause = headline(cause, 600);
        let advice = format!("Check that `{}` works by itself, then try again.", self.setup.command);
        ProviderError::new(Fault::Fatal, format!("{name} failed: {}. {advice}", cause.trim_end_matches('.')))
    }
}

#[derive(Default)]
struct PartialAnswer {
    text: String,
    reasoning: String,
    usage: Usage,
    cost_usd: Option<f64>,
}

impl PartialAnswer {
    fn into_answer(self, process: &GuestProcess, call: Option<ToolCall>) -> Answer {
        let sealed = json!({"guest_session": process.session});
        let mut blocks = Vec::new();
        if !self.reasoning.is_empty() {
            blocks.push(Block::Reasoning { text: self.reasoning, sealed: Value::Null });
        }
        if !self.text.is_empty() {
            blocks.push(Block::Text { text: self.text, sealed: sealed.clone() });
        }
        if let Some(call) = call {
            blocks.push(Block::Call(ToolCall { sealed, ..call }));
        }
        Answer { blocks, usage: self.usage, cost_usd: self.cost_usd, ..Answer::default() }
    }
}
