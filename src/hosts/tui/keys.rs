//! What each key does. The first of these that wants a key gets it: an overlay, a question, an
//! open menu, the interface, the editor.

use std::time::{Duration, Instant};

use crossterm::event::{Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers};
use reedline::EditCommand;

use super::app::{App, FileIndex, TerminalAction};
use super::composer::Completion;
use super::overlay::{CloseAction, Overlay, Picker};
use super::question::Response;
use super::transcript::{Cell, Tone, Update};
use super::work::Work;
use crate::config::{ApprovalMode, Choices};
use crate::conversation::{Item, Menu, Op};
use crate::kernel::{Question, Reply, Scope};
use crate::system::text::{headline, reveal};

const IGNORE_ENTER_AFTER_ANSWER: Duration = Duration::from_millis(1000);

impl App {
    /// Takes the events that arrived together.
    pub fn input(&mut self, events: &[Event], height: usize) {
        for (position, event) in events.iter().enumerate() {
            if let Some(overlay) = &mut self.state.overlay {
                if let Some(action) = overlay.handle(event, height) {
                    self.close_overlay(action);
                }
                continue;
            }
            // Nobody types this fast, so a terminal without bracketed paste must be pasting.
            let is_pasted = events[position + 1..].iter().any(|later| {
                later.as_key_event().is_some_and(|key| {
                    matches!(key.code, KeyCode::Char(_)) && !key.modifiers.contains(KeyModifiers::CONTROL)
                })
            });
            let before = self.composer.before_caret().to_owned();
            // If more typing follows a held letter, that letter was part of the draft and not an answer.
            let is_more_typing = |event: &Event| {
                matches!(event, Event::Paste(_)) || event.as_key_event().is_some_and(|key| key.code != KeyCode::Enter)
            };
            if let Some(pending) = self.state.pending_question.as_mut().filter(|_| is_more_typing(event))
                && let Some((letter, _)) = pending.held_key.take()
            {
                pending.began_as_answer = true;
                self.composer.key(letter);
                self.state.typed_at = Some(Instant::now());
            }
            // Without bracketed paste, only a line break among the keys tells a paste from keys that a script sends.
            let mut later_keys = events[position + 1..].iter().filter_map(Event::as_key_event).map(|key| key.code);
            if let Some(first) = event.as_key_event().and_then(|key| key.code.as_char()).filter(|_| before.is_empty())
                && later_keys.any(|code| code == KeyCode::Enter)
                && later_keys.any(|code| code.as_char().is_some())
            {
                self.composer.keep_paste_as_text(&first.to_string());
            }
            match event {
                // Some terminals send an empty paste when the clipboard holds only a picture.
                Event::Paste(text) if text.is_empty() => self.state.terminal_actions.push(TerminalAction::PastePicture),
                Event::Paste(text) => self.composer.paste(text),
                Event::Key(key) if key.code == KeyCode::Enter && is_pasted => self.composer.insert("\n"),
                Event::Key(key) if key.code == KeyCode::Tab && is_pasted => self.composer.insert("\t"),
                Event::Key(key) => self.key(*key, is_pasted),
                _ => {}
            }
            if self.composer.before_caret() != before {
                let is_enter = matches!(event, Event::Key(key) if key.code == KeyCode::Enter);
                let was_sent = is_enter && self.composer.is_empty();
                self.state.typed_at = if was_sent { None } else { Some(Instant::now()) };
                if !is_pasted {
                    self.complete();
                }
            }
        }
    }

    fn close_overlay(&mut self, action: CloseAction) {
        self.state.overlay = None;
        // A question that came up behind the overlay has not been seen yet.
        if let Some(pending) = &mut self.state.pending_question {
            pending.shown_at = None;
        }
        match action {
            CloseAction::Dismissed => {}
            CloseAction::Submit(line) => self.submit(line),
            CloseAction::Draft(text) => {
                self.send_draft(|_, _| {});
                self.composer.set(&text);
            }
        }
    }

    fn key(&mut self, key: KeyEvent, is_pasted: bool) {
        let repeat_key_hint = self.state.repeat_key_hint.take();
        let was_showing_keys = std::mem::take(&mut self.state.shows_keys);
        if (!is_pasted && self.answer(key)) || self.choose_completion(key) {
            return;
        }
        let is_busy = self.conversation.state().is_busy();
        let is_empty = self.composer.is_empty();
        let control = key.modifiers == KeyModifiers::CONTROL;
        let alt = key.modifiers.contains(KeyModifiers::ALT);
        match key.code {
            KeyCode::Enter if key.modifiers.is_empty() && self.composer.before_caret().ends_with('\\') => {
                self.composer.edit([EditCommand::Backspace, EditCommand::InsertNewline]);
            }
            // Users often press Enter after a `y`, and that must not send an unfinished draft.
            KeyCode::Enter
                if self.state.answered_at.take().is_some_and(|at| {
                    at.elapsed() < IGNORE_ENTER_AFTER_ANSWER && self.state.typed_at.is_none_or(|typed| typed < at)
                }) => {}
            KeyCode::Enter if key.modifiers.is_empty() => self.send_draft(Self::submit),
            KeyCode::Enter => self.composer.insert("\n"),
            KeyCode::Tab if self.composer.fold_at_caret().is_some() => self.composer.unfold(),
            KeyCode::Tab if is_busy => self.send_draft(|app, line| app.send_line(line, Op::Queue)),
            KeyCode::BackTab => self.cycle_mode(),
            KeyCode::Up if alt => self.take_back(),
            KeyCode::Esc if was_showing_keys => {}
            KeyCode::Esc if self.composer.wants_escape() => self.composer.key(key),
            KeyCode::Esc if is_busy => self.conversation.interrupt(),
            // Two quick presses arrive as one Alt-Esc.
            KeyCode::Esc if is_empty && (alt || repeat_key_hint == Some("hint.back")) => {
                self.submit("/back".to_owned())
            }
            KeyCode::Esc if is_empty => self.state.repeat_key_hint = Some("hint.back"),
            KeyCode::Char('?' | '？') if is_empty && !is_pasted => self.state.shows_keys = !was_showing_keys,
            KeyCode::Char('c') if control && !is_empty => self.send_draft(|_, _| {}),
            KeyCode::Char('c') if control && repeat_key_hint == Some("hint.quit") => {
                self.state.terminal_actions.push(TerminalAction::Quit(130))
            }
            KeyCode::Char('c') if control => {
                if is_busy {
                    self.conversation.interrupt();
                }
                self.state.repeat_key_hint = Some("hint.quit");
            }
            KeyCode::Char('d') if control && is_empty => self.state.terminal_actions.push(TerminalAction::Quit(0)),
            KeyCode::Char('d') if control => self.composer.edit([EditCommand::Delete]),
            KeyCode::Char('b') if control && self.state.presenter.has_running_command() => {
                let _ = self.conversation.send(Op::MoveToBackground);
            }
            KeyCode::Char('v') if control || alt => self.state.terminal_actions.push(TerminalAction::PastePicture),
            KeyCode::Char('j') if control => self.composer.insert("\n"),
            KeyCode::Char('_' | '7') if control => self.composer.edit([EditCommand::Undo]),
            KeyCode::Char('g') if control => self.state.terminal_actions.push(TerminalAction::Edit),
            KeyCode::Char('l') if control => self.state.terminal_actions.push(TerminalAction::Clear),
            KeyCode::Char('z') if control => self.state.terminal_actions.push(TerminalAction::Suspend),
            KeyCode::Char('o') if control => self.state.updates.push(Update::OpenPager),
            KeyCode::Char('r') if control => self.search_history(),
            _ => self.composer.key(key),
        }
    }

    /// The cycle skips the modes that never ask, so that a mistyped key cannot select one. They are chosen by name.
    fn cycle_mode(&mut self) {
        let next = match self.agent.approval.get() {
            ApprovalMode::Interactive => ApprovalMode::AcceptEdits,
            ApprovalMode::AcceptEdits => ApprovalMode::Plan,
            _ => ApprovalMode::Interactive,
        };
        if let Err(refusal) = self.conversation.send(Op::Choose(Choices { approval: Some(next), ..Choices::default() }))
        {
            self.notice(Tone::Error, format!("{refusal:#}"));
        }
    }

    /// Even a draft that is only cleared goes into the history, where Up finds it.
    fn send_draft(&mut self, send: impl FnOnce(&mut Self, String)) {
        let line = self.composer.take().trim_end().to_owned();
        if !line.is_empty() {
            self.composer.history.add(&line);
            send(self, line);
        }
    }

    /// Returns whether the open question consumed the key.
    fn answer(&mut self, key: KeyEvent) -> bool {
        let Some(pending) = &mut self.state.pending_question else { return false };
        let is_ready = pending.ready_at(self.state.typed_at).is_some_and(|ready| ready <= Instant::now());
        let has_typed_answer = pending.accepts_draft(&self.composer.text());
        let key = pending.held_key.take().map_or(key, |(letter, _)| KeyEvent { kind: KeyEventKind::Repeat, ..letter });
        let reply = match key.code {
            KeyCode::Esc if self.composer.wants_escape() => return false,
            KeyCode::Esc if has_typed_answer => {
                self.composer.set(&pending.stashed_draft.take().unwrap_or_default());
                return true;
            }
            KeyCode::Enter if has_typed_answer && key.modifiers.is_empty() => pending.text_reply(self.composer.take()),
            // Refusing is safe at any moment.
            KeyCode::Esc => Reply::No { note: None },
            _ if has_typed_answer || !is_ready => return false,
            _ => match pending.respond(key) {
                Some(Response::Reply(reply))
                    if matches!(key.code, KeyCode::Char(_)) && key.kind == KeyEventKind::Press =>
                {
                    pending.hold(key, &reply);
                    return true;
                }
                Some(Response::Reply(reply)) => reply,
                Some(Response::WriteNote) => {
                    pending.stashed_draft = Some(self.composer.take());
                    return true;
                }
                other => return other.is_some(),
            },
        };
        let question = pending.question.clone();
        if let Some(id) = self.close_question() {
            self.conversation.answer(id, reply.clone());
        }
        match (question, reply) {
            // No call has asked this question, so no call's result will show the answer.
            (Question::Choice { options, .. }, reply) if self.state.presenter.calls.is_empty() => {
                if let Reply::Text(answer) = reply
                    && options.contains(&answer)
                {
                    self.notice(Tone::Quiet, format!("→ {answer}"));
                }
                // Deciding on a plan is not work that the user has waited for.
                self.state.work = Some(Work::new())
            }
            (Question::Choice { .. }, _) => {}
            _ if key.code == KeyCode::Esc => self.conversation.interrupt(),
            (_, Reply::Text(note)) => self.show(Cell::User(note)),
            (question, reply) if let Some((rules, scope)) = question.saved_by(&reply) => {
                let phrase = if scope == Scope::Project { "ask.saved.project" } else { "ask.saved.session" };
                let notices = rules.iter().map(|rule| self.words.fill(phrase, &[&reveal(rule), &reveal(rule)]));
                self.notice(Tone::Quiet, notices.collect::<Vec<_>>().join("\n"));
            }
            _ => {}
        }
        true
    }

    /// Answers the question with the held letter, once its delay has passed with no other key.
    pub fn answer_with_held_key(&mut self) {
        if let Some(pending) = &self.state.pending_question
            && let Some((letter, due)) = pending.held_key
            && due <= Instant::now()
        {
            self.answer(letter);
        }
    }

    /// Returns whether the open menu consumed the key.
    fn choose_completion(&mut self, key: KeyEvent) -> bool {
        self.state.completion.take_if(|completion| completion.typed != self.composer.before_caret());
        let Some(completion) = &mut self.state.completion else { return false };
        match (key.code, key.modifiers) {
            (KeyCode::Up, KeyModifiers::NONE) | (KeyCode::Char('p'), KeyModifiers::CONTROL) => completion.step(-1),
            (KeyCode::Down, KeyModifiers::NONE) | (KeyCode::Char('n'), KeyModifiers::CONTROL) => completion.step(1),
            (KeyCode::Esc, _) => self.state.completion = None,
            (KeyCode::Enter, KeyModifiers::NONE) if completion.is_guess() => {
                self.state.completion = None;
                return false;
            }
            (KeyCode::Tab | KeyCode::Enter, KeyModifiers::NONE) => {
                let start = completion.start;
                let chosen = completion.selected();
                self.composer.replace_back_to(start, &chosen.text);
                let sends = key.code == KeyCode::Enter && chosen.is_complete;
                self.state.completion = None;
                return !sends;
            }
            _ => return false,
        }
        true
    }

    /// Opens, narrows or closes the menu for what is before the caret.
    pub fn complete(&mut self) {
        let typed = self.composer.before_caret();
        let state = &mut self.state;
        let is_recalled = self.composer.history.is_showing(typed);
        state.completion = match (Completion::mention_start(typed), &state.files) {
            _ if is_recalled => None,
            (None, _) => Completion::of_command(typed, self.words, &self.agent.resources, &mut state.fuzzy),
            (Some(_), FileIndex::Ready(files)) => Completion::of_file(typed, files, &mut state.fuzzy),
            (Some(_), FileIndex::Scanning) => None,
            (Some(_), FileIndex::Unread) => {
                state.files = FileIndex::Scanning;
                state.terminal_actions.push(TerminalAction::ScanFiles(self.cwd.clone()));
                None
            }
        };
    }

    fn search_history(&mut self) {
        let mut seen = std::collections::HashSet::new();
        let entries = self.composer.history.entries().iter().rev().filter(|entry| seen.insert(*entry));
        let items = entries
            .map(|entry| Item { label: headline(entry, 300), value: entry.clone(), detail: String::new() })
            .collect();
        let menu =
            Menu { title: self.words.get("history").to_owned(), command: "", items, preview: None, current: None };
        self.state.overlay = Some(Overlay::Picker(Box::new(Picker::new(menu))));
    }
}
