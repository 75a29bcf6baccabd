//! The work under way, and what each of the agent's events does to it and to the transcript.

use std::time::{Duration, Instant};

use super::app::{App, TerminalAction};
use super::question::Asking;
use super::transcript::{Call, Cell, Ended, Piece, Tone, Voice};
use crate::config::ApprovalMode;
use crate::conversation::commands::{Line, retell};
use crate::kernel::{ApprovalLevel, ChildState, EventKind, Question, StepState};

/// The line that the agent is working on.
pub struct Work {
    pub line: String,
    pub started: Instant,
    /// A phrase.
    pub doing: &'static str,
    pub calls: Vec<Running>,
    pub retry: Option<Retry>,
    /// Those that have not ended.
    pub children: Vec<ChildState>,
}

pub struct Running {
    id: String,
    pub tool: String,
    pub summary: String,
    pub output: String,
    pub started: Instant,
    was_proposed: bool,
    was_refused: bool,
}

pub struct Retry {
    pub attempt: u32,
    pub of: u32,
    pub at: Instant,
    pub reason: String,
}

impl Work {
    pub fn new(line: String) -> Self {
        Self { line, started: Instant::now(), doing: "working", calls: Vec::new(), retry: None, children: Vec::new() }
    }

    fn begin(&mut self, id: String, tool: String, summary: String) {
        self.calls.push(Running {
            id,
            tool,
            summary,
            output: String::new(),
            started: Instant::now(),
            was_proposed: false,
            was_refused: false,
        });
    }

    fn call(&mut self, id: &str) -> Option<&mut Running> {
        self.calls.iter_mut().find(|call| call.id == id)
    }
}

impl App {
    pub fn event(&mut self, event: EventKind) {
        let work = match (&mut self.state.work, &event) {
            (Some(work), _) => work,
            (None, EventKind::Warning { text }) => return self.notice(Tone::Warning, retell::notice(text, self.words)),
            (None, _) => return,
        };
        work.doing = match event {
            EventKind::Child(_) => work.doing,
            EventKind::ReasoningDelta { .. } => "thinking",
            EventKind::CompactionStart {} => "compacting",
            _ => "working",
        };
        work.retry = None;
        match event {
            // A slash command was shown when it was sent.
            EventKind::UserMessage { text } if matches!(Line::parse(&text), Line::Slash { .. }) => {}
            EventKind::UserMessage { text } => self.show(Cell::User(text)),
            EventKind::ContentDelta { text } => self.state.pieces.push(Piece::Delta(Voice::Answer, text)),
            EventKind::ReasoningDelta { text } => self.state.pieces.push(Piece::Delta(Voice::Reasoning, text)),
            EventKind::ContentReset {} => self.state.pieces.push(Piece::Withdraw),
            EventKind::Response { cut_off: false, .. } | EventKind::RunEnd(_) => {
                self.state.pieces.push(Piece::EndStream)
            }
            EventKind::Retry { attempt, max_retries, delay_ms, reason } => {
                work.retry = Some(Retry {
                    attempt,
                    of: max_retries,
                    at: Instant::now() + Duration::from_millis(delay_ms),
                    reason,
                });
            }
            EventKind::Usage(spend) => self.summary.count(&spend),
            EventKind::ToolStart { call_id, tool, summary, .. } => work.begin(call_id, tool, summary),
            EventKind::CheckStart { command } => work.begin("check".to_owned(), Call::OWN_COMMAND.to_owned(), command),
            EventKind::ToolProgress { call_id, text } => {
                work.call(&call_id).into_iter().for_each(|call| call.output.clone_from(&text))
            }
            EventKind::Decision { call_id, allowed, .. } => {
                if let Some(call) = work.call(&call_id) {
                    (call.was_refused, call.started) = (!allowed, Instant::now());
                }
            }
            EventKind::ToolEnd { call_id, text, is_error, diff, .. } => {
                self.end_call(&call_id, text, diff, if is_error { Ended::Badly } else { Ended::Well })
            }
            EventKind::CheckEnd { passed, text, .. } => {
                self.end_call("check", text, None, if passed { Ended::Well } else { Ended::Badly })
            }
            EventKind::Question { id, question } => self.ask(id, question),
            EventKind::Plan { steps } if steps.iter().all(|step| step.state == StepState::Done) => {
                self.state.plan.clear();
                self.show(Cell::Plan(steps));
            }
            EventKind::Child(child) => self.child(child),
            EventKind::Plan { steps } => self.state.plan = steps,
            EventKind::Warning { text } => self.notice(Tone::Warning, retell::notice(&text, self.words)),
            EventKind::CompactionEnd { tokens_before, tokens_after } if tokens_after != tokens_before => {
                self.summary.context.tokens = tokens_after;
                self.notice(Tone::Quiet, self.words.fill("compacted", &[&tokens_before, &tokens_after]));
            }
            EventKind::CompactionStart {} | EventKind::CompactionEnd { .. } | EventKind::ToolRepaired { .. } => {}
            EventKind::RunStart { .. } | EventKind::TurnStart { .. } | EventKind::Response { .. } => {}
        }
    }

    fn child(&mut self, child: ChildState) {
        let Some(children) = self.state.work.as_mut().map(|work| &mut work.children) else { return };
        children.retain(|known| known.id != child.id);
        if child.has_ended() {
            let is_its = |asking: &Asking| matches!(&asking.question, Question::Approval { reason, .. } if reason.starts_with(&format!("#{} ", child.id)));
            if self.state.asking.as_ref().is_some_and(is_its) {
                self.close_question();
            }
            return self.notice(Tone::Quiet, retell::tree(&[child], self.words).concat());
        }
        children.insert(children.partition_point(|known| known.id < child.id), child);
    }

    fn ask(&mut self, id: u64, question: Question) {
        // A child that was cancelled may have left its question behind.
        self.close_question();
        let asking = Asking::new(id, question.clone(), self.composer.is_empty());
        match question {
            Question::Approval { call_id, tool, summary, diff, reason, needs, .. } => {
                let own = self.state.work.as_mut().and_then(|work| work.call(&call_id));
                let is_own = own.map(|call| call.was_proposed = true).is_some();
                self.show(Cell::Proposal { tool, summary, diff });
                // That a call changes a file or runs a command can be seen; any other reason is news.
                if !is_own || needs != ApprovalLevel::Ordinary || self.summary.approval.get() == ApprovalMode::Llm {
                    self.notice(Tone::Warning, retell::reason(&reason, self.words));
                }
            }
            Question::Choice { prompt, .. } => {
                self.show(Cell::Answer(prompt));
            }
        }
        self.state.asking = Some(asking);
        self.state.terminal_actions.push(TerminalAction::Bell);
    }

    /// Ends the question, and brings back a draft that made way for a note.
    pub fn close_question(&mut self) -> Option<u64> {
        let asking = self.state.asking.take()?;
        self.state.answered_at = Some(Instant::now());
        asking.stashed_draft.iter().filter(|draft| !draft.is_empty()).for_each(|draft| self.give_back(draft));
        Some(asking.id)
    }

    fn end_call(&mut self, id: &str, result: String, diff: Option<String>, ended: Ended) {
        let Some(calls) = self.state.work.as_mut().map(|work| &mut work.calls) else { return };
        let Some(call) = calls.extract_if(.., |call| call.id == id).next() else { return };
        // The plan shows itself, and an approved diff is already on the screen.
        if call.tool != "update_plan" || ended != Ended::Well {
            let (diff, ended) =
                (diff.filter(|_| !call.was_proposed), if call.was_refused { Ended::Refused } else { ended });
            self.show(Cell::Call(Call {
                seconds: call.started.elapsed().as_secs(),
                tool: call.tool,
                summary: call.summary,
                result: retell::result(&result).to_owned(),
                diff,
                ended,
            }));
        }
    }
}
