//! Turns a conversation's events into pieces of the transcript. A live conversation, a resumed one and
//! `kongming replay` all go through here, so they look the same.

use std::time::Instant;

use super::transcript::{Call, Cell, Ended, Piece, Tone, Voice};
use crate::agent::children::tree;
use crate::config::Words;
use crate::conversation::{Event, Output};
use crate::kernel::{Details, EventKind, PlanStep, Status, StepState, ToolKind};

/// The id under which a shell command of the user's own, or the check, is listed among the calls.
const CHECK: &str = "check";

#[derive(Default)]
pub struct Drawing {
    /// The calls that have started and not ended.
    pub calls: Vec<Running>,
    /// The plan, while it has steps that are not done.
    pub plan: Vec<PlanStep>,
}

pub struct Running {
    pub id: String,
    pub tool: String,
    pub summary: String,
    /// The last lines that it has printed.
    pub output: String,
    pub started: Instant,
    /// The user was asked about it, so its diff and their note are on the screen already.
    pub was_proposed: bool,
}

impl Drawing {
    /// Adds what the event shows to `pieces`. Events that need the terminal or the draft are not for here.
    pub fn draw(&mut self, event: Event, words: Words, pieces: &mut Vec<Piece>) {
        let mut show = |cell| pieces.push(Piece::Cell(cell));
        match event {
            Event::Replay(events) => {
                *self = Self::default();
                let mut replayed = Vec::new();
                events.into_iter().for_each(|event| self.draw(event, words, &mut replayed));
                pieces.push(Piece::Replay(replayed));
            }
            Event::Run(event) => self.draw_run_event(event.kind, words, pieces),
            Event::Command(line) => show(Cell::User(line)),
            Event::Output(Output::Text(text)) => show(Cell::Notice(Tone::Plain, text)),
            Event::Output(Output::Info(text)) => show(Cell::Notice(Tone::Quiet, text)),
            Event::Output(Output::Markdown(text)) => show(Cell::Answer(text)),
            Event::Output(Output::Diffs(diffs)) => {
                diffs.into_iter().for_each(|(path, diff)| show(Cell::Diff { path, diff }))
            }
            _ => {}
        }
    }

    fn draw_run_event(&mut self, event: EventKind, words: Words, pieces: &mut Vec<Piece>) {
        let notice = |tone, text| Piece::Cell(Cell::Notice(tone, text));
        match event {
            EventKind::UserMessage { text } => pieces.push(Piece::Cell(Cell::User(text))),
            EventKind::ContentDelta { text } => pieces.push(Piece::Delta(Voice::Answer, text)),
            EventKind::ReasoningDelta { text } => pieces.push(Piece::Delta(Voice::Reasoning, text)),
            EventKind::ContentReset {} => pieces.push(Piece::Withdraw),
            EventKind::Response { cut_off: false, .. } => pieces.push(Piece::EndStream),
            EventKind::ToolStart { call_id, tool, summary, .. } => self.begin(call_id, tool, summary),
            EventKind::CheckStart { command } => self.begin(CHECK.to_owned(), Call::OWN_COMMAND.to_owned(), command),
            EventKind::ToolProgress { call_id, text } => {
                if let Some(call) = self.call(&call_id) {
                    call.output = text;
                }
            }
            // The time that the user took over a question is not the call's.
            EventKind::Decision { call_id, .. } => {
                if let Some(call) = self.call(&call_id) {
                    call.started = Instant::now();
                }
            }
            EventKind::ToolEnd { call_id, text, is_error, details, .. } => {
                self.end(&call_id, &text, is_error, *details, pieces)
            }
            EventKind::CheckEnd { passed, text, .. } => {
                let duration_ms = self.call(CHECK).map_or(0, |call| call.started.elapsed().as_millis() as u64);
                self.end(CHECK, &text, !passed, Details { duration_ms, ..Details::default() }, pieces);
            }
            EventKind::Plan { steps } if steps.iter().all(|step| step.state == StepState::Done) => {
                self.plan.clear();
                pieces.push(Piece::Cell(Cell::Plan(steps)));
            }
            EventKind::Plan { steps } => self.plan = steps,
            EventKind::Child(child) if child.has_ended() => {
                pieces.push(notice(Tone::Quiet, tree(&[child], words).concat()))
            }
            EventKind::Warning { text } => pieces.push(notice(Tone::Warning, text)),
            EventKind::CompactionEnd { tokens_before, tokens_after } if tokens_after != tokens_before => {
                pieces.push(notice(Tone::Quiet, words.fill("compacted", &[&tokens_before, &tokens_after])));
            }
            EventKind::RunEnd(outcome) => {
                self.calls.clear();
                pieces.push(Piece::EndStream);
                if outcome.status == Status::Cancelled {
                    pieces.push(notice(Tone::Quiet, words.get("interrupted").to_owned()));
                }
                pieces.extend(outcome.error.map(|error| notice(Tone::Error, error)));
            }
            _ => {}
        }
    }

    pub fn call(&mut self, id: &str) -> Option<&mut Running> {
        self.calls.iter_mut().find(|call| call.id == id)
    }

    fn begin(&mut self, id: String, tool: String, summary: String) {
        let started = Instant::now();
        self.calls.push(Running { id, tool, summary, output: String::new(), started, was_proposed: false });
    }

    fn end(&mut self, id: &str, text: &str, is_error: bool, details: Details, pieces: &mut Vec<Piece>) {
        let Some(call) = self.calls.extract_if(.., |call| call.id == id).next() else { return };
        // A plan shows itself.
        if details.plan.is_some() {
            return;
        }
        let note = details.refusal.as_ref().and_then(|refusal| refusal.note.clone());
        pieces.extend(note.filter(|_| !call.was_proposed).map(|note| Piece::Cell(Cell::User(note))));
        let ended = match (is_error, &details.refusal) {
            (_, Some(_)) => Ended::Refused,
            (true, None) => Ended::Badly,
            (false, None) => Ended::Well,
        };
        pieces.push(Piece::Cell(Cell::Call(Call {
            tool: call.tool,
            summary: call.summary,
            result: details.text_for_user(text).to_owned(),
            shows_result: matches!(details.kind, ToolKind::Execute | ToolKind::Ask)
                && (is_error || !details.printed_nothing),
            seconds: details.duration_ms / 1000,
            diff: details.diff.filter(|_| !call.was_proposed),
            ended,
        })));
    }
}
