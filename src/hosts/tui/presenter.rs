//! Turns a conversation's events into updates of the transcript. A live conversation, a resumed one and `kongming
//! replay` all go through here, so they look the same.

use std::time::Instant;

use super::transcript::{Call, CallStatus, Cell, StreamKind, Tone, Update};
use crate::agent::children::tree;
use crate::agent::proof::receipt_lines;
use crate::config::Words;
use crate::conversation::{Event, Output};
use crate::kernel::{CheckPurpose, Details, EventKind, PlanStep, Status, StepState, ToolKind};

/// The id under which a shell command of the user's own, or the check, is listed among the calls. It is also the name
/// that the check is shown with.
const CHECK_CALL_ID: &str = "check";

#[derive(Default)]
pub struct Presenter {
    /// The calls that have started and not ended.
    pub calls: Vec<RunningCall>,
    /// The plan of the run under way, while it has steps that are not done.
    pub plan: Vec<PlanStep>,
}

pub struct RunningCall {
    pub id: String,
    pub tool: String,
    pub summary: String,
    pub kind: ToolKind,
    /// The last lines that it has printed.
    pub output: String,
    pub started: Instant,
    /// The user was asked about it, so its diff and their note are on the screen already.
    pub was_proposed: bool,
}

impl Presenter {
    /// Adds what the event shows to `updates`. Events that need the terminal or the draft are handled in `events.rs`.
    pub fn present(&mut self, event: Event, words: Words, updates: &mut Vec<Update>) {
        let mut show = |cell| updates.push(Update::Cell(cell));
        match event {
            Event::Replay(events) => {
                *self = Self::default();
                let mut replayed = Vec::new();
                for event in events {
                    self.present(event, words, &mut replayed);
                }
                updates.push(Update::Replay(replayed));
            }
            Event::Run(event) => self.present_run_event(event.kind, words, updates),
            Event::Command(line) => show(Cell::User(line)),
            Event::Output(Output::Text(text)) => show(Cell::Notice(Tone::Plain, text)),
            Event::Output(Output::Info(text)) => show(Cell::Notice(Tone::Quiet, text)),
            Event::Output(Output::Markdown(text)) => show(Cell::Answer(text)),
            Event::Output(Output::Diffs(diffs)) => {
                for (path, diff) in diffs {
                    show(Cell::Diff { path, diff });
                }
            }
            _ => {}
        }
    }

    fn present_run_event(&mut self, event: EventKind, words: Words, updates: &mut Vec<Update>) {
        let notice = |tone, text| Update::Cell(Cell::Notice(tone, text));
        match event {
            EventKind::UserMessage { text } => updates.push(Update::Cell(Cell::User(text))),
            EventKind::ContentDelta { text } => updates.push(Update::Delta(StreamKind::Answer, text)),
            EventKind::ReasoningDelta { text } => updates.push(Update::Delta(StreamKind::Reasoning, text)),
            EventKind::ContentReset {} => updates.push(Update::DiscardStream),
            EventKind::Response { cut_off: false, .. } => updates.push(Update::EndStream),
            EventKind::ToolStart { call_id, tool, summary, kind, .. } => self.begin(call_id, tool, summary, kind),
            EventKind::CheckStart { command, purpose } => {
                let name = if purpose == CheckPurpose::User { Call::USER_COMMAND } else { CHECK_CALL_ID };
                self.begin(CHECK_CALL_ID.to_owned(), name.to_owned(), command, ToolKind::Other)
            }
            EventKind::Receipt(receipt) => updates.push(Update::Cell(Cell::Receipt(receipt_lines(&receipt, words)))),
            EventKind::ToolProgress { call_id, text } => {
                if let Some(call) = self.call(&call_id) {
                    call.output = text;
                }
            }
            // The time that the user spent on a question does not count towards the call's duration.
            EventKind::Decision { call_id, .. } => {
                if let Some(call) = self.call(&call_id) {
                    call.started = Instant::now();
                }
            }
            EventKind::ToolEnd { call_id, text, is_error, details, .. } => {
                self.end(&call_id, &text, is_error, *details, updates)
            }
            EventKind::CheckEnd { passed, text, purpose, .. } => {
                let duration_ms = self.call(CHECK_CALL_ID).map_or(0, |call| call.started.elapsed().as_millis() as u64);
                // The end of a command's output is shown, and that is where a test runner says what has failed.
                let kind = if !passed && purpose == CheckPurpose::Check { ToolKind::Execute } else { ToolKind::Other };
                self.end(CHECK_CALL_ID, &text, !passed, Details { duration_ms, kind, ..Details::default() }, updates);
            }
            EventKind::Plan { steps } if steps.iter().all(|step| step.state == StepState::Done) => {
                self.plan.clear();
                updates.push(Update::Cell(Cell::Plan(steps)));
            }
            EventKind::Plan { steps } => self.plan = steps,
            EventKind::Child(child) if child.has_ended() => {
                updates.push(notice(Tone::Quiet, tree(&[child], words).concat()))
            }
            EventKind::Warning { text } => updates.push(notice(Tone::Warning, text)),
            EventKind::CompactionEnd { tokens_before, tokens_after } if tokens_after != tokens_before => {
                updates.push(notice(Tone::Quiet, words.fill("compacted", &[&tokens_before, &tokens_after])));
            }
            EventKind::Masking { tokens_before, tokens_after } => {
                updates.push(notice(Tone::Quiet, words.fill("masked", &[&tokens_before, &tokens_after])));
            }
            EventKind::RunEnd(outcome) => {
                self.calls.clear();
                updates.push(Update::EndStream);
                // A plan that is unfinished goes into the transcript, so that it does not stay under later turns.
                if !self.plan.is_empty() {
                    updates.push(Update::Cell(Cell::Plan(std::mem::take(&mut self.plan))));
                }
                if outcome.status == Status::Cancelled {
                    updates.push(notice(Tone::Quiet, words.get("interrupted").to_owned()));
                }
                if let Some(error) = outcome.error {
                    updates.push(notice(Tone::Error, error));
                }
            }
            _ => {}
        }
    }

    /// Whether the model is waiting for a command, which could go on in the background.
    pub fn has_running_command(&self) -> bool {
        self.calls.iter().any(|call| call.kind == ToolKind::Execute)
    }

    pub fn call(&mut self, id: &str) -> Option<&mut RunningCall> {
        self.calls.iter_mut().find(|call| call.id == id)
    }

    fn begin(&mut self, id: String, tool: String, summary: String, kind: ToolKind) {
        let started = Instant::now();
        self.calls.push(RunningCall { id, tool, summary, kind, output: String::new(), started, was_proposed: false });
    }

    fn end(&mut self, id: &str, text: &str, is_error: bool, details: Details, updates: &mut Vec<Update>) {
        let Some(call) = self.calls.extract_if(.., |call| call.id == id).next() else { return };
        // A plan is shown by its own event, so the call that set it is not.
        if details.plan.is_some() {
            return;
        }
        let note = details.refusal.as_ref().and_then(|refusal| refusal.note.clone());
        if !call.was_proposed
            && let Some(note) = note
        {
            updates.push(Update::Cell(Cell::User(note)));
        }
        let status = match (is_error, &details.refusal) {
            (_, Some(_)) => CallStatus::Refused,
            (true, None) => CallStatus::Failed,
            (false, None) => CallStatus::Succeeded,
        };
        updates.push(Update::Cell(Cell::Call(Call {
            tool: call.tool,
            summary: call.summary,
            result: details.text_for_user(text).to_owned(),
            shows_result: matches!(details.kind, ToolKind::Execute | ToolKind::Ask)
                && (is_error || !details.printed_nothing),
            seconds: details.duration_ms / 1000,
            diff: details.diff.filter(|_| !call.was_proposed),
            status,
        })));
    }
}
