//! What each of the conversation's events does to the interface. `presenter.rs` decides what it adds to the transcript.

use std::time::Duration;

use super::app::{App, FileIndex, TerminalAction};
use super::overlay::{Overlay, Picker};
use super::question::PendingQuestion;
use super::transcript::{Cell, Tone};
use super::view::format_duration;
use super::work::Work;
use crate::config::ApprovalMode;
use crate::conversation::{Event, Output};
use crate::kernel::{ApprovalLevel, EventKind, Question};
use crate::system::process::{local_time, now_ms};

/// After a turn this long the user may have looked away.
const LONG_TURN: Duration = Duration::from_secs(10);

impl App {
    pub fn on_event(&mut self, event: Event) {
        match event {
            Event::Started { .. } => self.state.work = Some(Work::new()),
            Event::Finished { went_well, .. } => self.finish(went_well),
            Event::StateChanged => self.refresh_agent(),
            Event::Error { text, unsent } => {
                self.notice(Tone::Error, text);
                if let Some(line) = &unsent {
                    self.restore_to_draft(line);
                }
            }
            Event::Returned { text, notice } => {
                if let Some(notice) = notice {
                    self.notice(Tone::Quiet, notice);
                }
                self.restore_to_draft(&text);
            }
            Event::Output(Output::Menu(menu)) => {
                self.state.overlay = Some(Overlay::Picker(Box::new(Picker::new(menu))))
            }
            Event::Output(Output::Copy(text)) => {
                self.state.terminal_actions.push(TerminalAction::Copy(text));
                self.notice(Tone::Quiet, self.words.get("copied"));
            }
            Event::Output(Output::ClearScreen) => self.state.terminal_actions.push(TerminalAction::Clear),
            Event::Output(Output::Quit) => self.state.terminal_actions.push(TerminalAction::Quit(0)),
            event => {
                if let Event::Run(event) = &event {
                    self.follow_run(&event.kind);
                }
                self.state.presenter.present(event, self.words, &mut self.state.updates);
            }
        }
    }

    fn refresh_agent(&mut self) {
        if let Some(agent) = self.conversation.agent_state() {
            self.agent = agent;
        }
    }

    fn follow_run(&mut self, event: &EventKind) {
        if let Some(work) = &mut self.state.work {
            work.follow(event);
        }
        // A sub-agent that was cancelled leaves its question behind.
        if self.state.pending_question.as_ref().is_some_and(|pending| !self.conversation.is_asking(pending.id)) {
            self.close_question();
        }
        if let EventKind::Question { id, question } = event {
            self.ask(*id, question.clone());
        }
    }

    fn ask(&mut self, id: u64, question: Question) {
        self.close_question();
        let pending = PendingQuestion::new(id, question.clone(), self.composer.is_empty());
        match question {
            Question::Approval { call_id, tool, summary, diff, reason, needs, child, .. } => {
                let own_call = self.state.presenter.call(&call_id).filter(|_| child.is_none());
                let is_own_call = own_call.is_some();
                if let Some(call) = own_call {
                    call.was_proposed = true;
                }
                self.show(Cell::Proposal { tool, summary, diff });
                // The user can see that a call changes a file or runs a command, so only other reasons for asking are
                // shown.
                let mode_seldom_asks = matches!(self.agent.approval.get(), ApprovalMode::Llm | ApprovalMode::AutoAllow);
                if !is_own_call || needs != ApprovalLevel::Ordinary || mode_seldom_asks {
                    let asker = child.map(|child| format!("{child}: ")).unwrap_or_default();
                    self.notice(Tone::Warning, format!("{asker}{}", self.words.reason(&reason)));
                }
            }
            Question::Choice { prompt, .. } => self.show(Cell::Answer(prompt)),
        }
        self.state.pending_question = Some(pending);
        self.state.terminal_actions.push(TerminalAction::Bell);
    }

    fn finish(&mut self, went_well: bool) {
        self.close_question();
        self.refresh_agent();
        // The turn may have added or removed files.
        self.state.files = FileIndex::Unread;
        let took = self.state.work.take().map(|work| work.started.elapsed()).unwrap_or_default();
        if took < LONG_TURN {
            return;
        }
        if went_well {
            self.notice(Tone::Quiet, self.words.fill("took", &[&format_duration(took), &local_time(now_ms()).time]));
        }
        self.state.terminal_actions.push(TerminalAction::Bell);
    }
}
