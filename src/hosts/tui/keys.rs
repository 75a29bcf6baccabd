//! What each key does. The first of these that wants a key gets it: an overlay, a question, an
//! open menu, the interface, the editor.

use std::time::{Duration, Instant};

use crossterm::event::{Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers};
use reedline::EditCommand;

use super::app::{App, FileIndex, TerminalAction};
use super::composer::Completion;
use super::overlay::{Closing, Overlay, Picker};
use super::question::Response;
use super::transcript::{Cell, Piece, Tone};
use crate::config::{ApprovalMode, Choices};
use crate::conversation::{Item, Menu, Op};
use crate::kernel::{Question, Reply, Scope};
use crate::system::text::{headline, reveal};

const AFTER_AN_ANSWER: Duration = Duration::from_millis(1000);

impl App {
    /// Takes the events that arrived together.
    pub fn input(&mut self, events: &[Event], height: usize) {
        for (position, event) in events.iter().enumerate() {
            if let Some(overlay) = &mut self.state.overlay {
                if let Some(closing) = overlay.handle(event, height) {
                    self.close_overlay(closing);
                }
                continue;
            }
            // No finger is this quick: a terminal without bracketed paste is pasting.
            let is_pasted = events[position + 1..].iter().any(|later| {
                later.as_key_event().is_some_and(|key| {
                    matches!(key.code, KeyCode::Char(_)) && !key.modifiers.contains(KeyModifiers::CONTROL)
                })
            });
            let before = self.composer.before_caret().to_owned();
            // A letter that more typing follows was part of the draft after all.
            let is_more = |event: &Event| {
                matches!(event, Event::Paste(_)) || event.as_key_event().is_some_and(|key| key.code != KeyCode::Enter)
            };
            if let Some(asking) = self.state.asking.as_mut().filter(|_| is_more(event))
                && let Some((letter, _)) = asking.held.take()
            {
                asking.began_as_answer = true;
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
                Event::Paste(text) => self.composer.paste(text),
                Event::Key(key) if key.code == KeyCode::Enter && is_pasted => self.composer.insert("\n"),
                Event::Key(key) if key.code == KeyCode::Tab && is_pasted => self.composer.insert("\t"),
                Event::Key(key) if key.kind != KeyEventKind::Release => self.key(*key, is_pasted),
                _ => {}
            }
            if self.composer.before_caret() != before {
                self.state.typed_at = (!self.composer.is_empty()
                    || !matches!(event, Event::Key(key) if key.code == KeyCode::Enter))
                .then(Instant::now);
                if !is_pasted {
                    self.complete();
                }
            }
        }
    }

    fn close_overlay(&mut self, closing: Closing) {
        self.state.overlay = None;
        // A question that came up behind the overlay has not been seen yet.
        self.state.asking.iter_mut().for_each(|asking| asking.shown_at = None);
        match closing {
            Closing::Dismissed => {}
            Closing::Submit(line) => self.submit(line),
            Closing::Draft(text) => {
                self.send_draft(|_, _| {});
                self.composer.set(&text);
            }
        }
    }

    fn key(&mut self, key: KeyEvent, is_pasted: bool) {
        let again = self.state.again.take();
        let was_showing_keys = std::mem::take(&mut self.state.shows_keys);
        if (!is_pasted && self.answer(key)) || self.choose_completion(key) {
            return;
        }
        let (is_busy, is_empty) = (self.conversation.state().is_busy(), self.composer.is_empty());
        let (control, alt) = (key.modifiers == KeyModifiers::CONTROL, key.modifiers.contains(KeyModifiers::ALT));
        match key.code {
            KeyCode::Enter if key.modifiers.is_empty() && self.composer.before_caret().ends_with('\\') => {
                self.composer.edit([EditCommand::Backspace, EditCommand::InsertNewline]);
            }
            // The Enter that habit puts after a `y` does not send an unfinished draft.
            KeyCode::Enter
                if self.state.answered_at.take().is_some_and(|at| {
                    at.elapsed() < AFTER_AN_ANSWER && self.state.typed_at.is_none_or(|typed| typed < at)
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
            KeyCode::Esc if is_empty && (alt || again == Some("hint.back")) => self.submit("/back".to_owned()),
            KeyCode::Esc if is_empty => self.state.again = Some("hint.back"),
            KeyCode::Char('?' | '？') if is_empty && !is_pasted => self.state.shows_keys = !was_showing_keys,
            KeyCode::Char('c') if control && !is_empty => self.send_draft(|_, _| {}),
            KeyCode::Char('c') if control && again == Some("hint.quit") => {
                self.state.terminal_actions.push(TerminalAction::Quit(130))
            }
            KeyCode::Char('c') if control => {
                if is_busy {
                    self.conversation.interrupt();
                }
                self.state.again = Some("hint.quit");
            }
            KeyCode::Char('d') if control && is_empty => self.state.terminal_actions.push(TerminalAction::Quit(0)),
            KeyCode::Char('d') if control => self.composer.edit([EditCommand::Delete]),
            KeyCode::Char('j') if control => self.composer.insert("\n"),
            KeyCode::Char('_' | '7') if control => self.composer.edit([EditCommand::Undo]),
            KeyCode::Char('g') if control => self.state.terminal_actions.push(TerminalAction::Edit),
            KeyCode::Char('l') if control => self.state.terminal_actions.push(TerminalAction::Clear),
            KeyCode::Char('z') if control => self.state.terminal_actions.push(TerminalAction::Suspend),
            KeyCode::Char('o') if control => self.state.pieces.push(Piece::WantPager),
            KeyCode::Char('r') if control => self.search_history(),
            _ => self.composer.key(key),
        }
    }

    /// The modes that do not ask are chosen by name, so that a slip of the finger cannot choose one.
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

    /// Says whether the key went to the open question.
    fn answer(&mut self, key: KeyEvent) -> bool {
        let Some(asking) = &mut self.state.asking else { return false };
        let is_ready = asking.ready_at(self.state.typed_at).is_some_and(|ready| ready <= Instant::now());
        let has_own_words = asking.takes(&self.composer.text());
        let key = asking.held.take().map_or(key, |(letter, _)| KeyEvent { kind: KeyEventKind::Repeat, ..letter });
        let reply = match key.code {
            KeyCode::Esc if self.composer.wants_escape() => return false,
            KeyCode::Esc if has_own_words => {
                self.composer.set(&asking.stashed_draft.take().unwrap_or_default());
                return true;
            }
            KeyCode::Enter if has_own_words && key.modifiers.is_empty() => asking.reply_in_words(self.composer.take()),
            // Refusing is safe at any moment.
            KeyCode::Esc => Reply::No { note: None },
            _ if has_own_words || !is_ready => return false,
            _ => match asking.respond(key) {
                Some(Response::Reply(reply))
                    if matches!(key.code, KeyCode::Char(_)) && key.kind == KeyEventKind::Press =>
                {
                    asking.hold(key, &reply);
                    return true;
                }
                Some(Response::Reply(reply)) => reply,
                Some(Response::WriteNote) => {
                    asking.stashed_draft = Some(self.composer.take());
                    return true;
                }
                other => return other.is_some(),
            },
        };
        let question = asking.question.clone();
        if let Some(id) = self.close_question() {
            self.conversation.answer(id, reply.clone());
        }
        match (question, reply) {
            (Question::Choice { .. }, _) => {}
            _ if key.code == KeyCode::Esc => self.conversation.interrupt(),
            (_, Reply::Text(note)) => self.show(Cell::User(note)),
            (question, reply) if let Some((rules, scope)) = question.saved_by(&reply) => {
                let phrase = if scope == Scope::Project { "ask.saved.project" } else { "ask.saved.session" };
                let told = rules.iter().map(|rule| self.words.fill(phrase, &[&reveal(rule), &reveal(rule)]));
                self.notice(Tone::Quiet, told.collect::<Vec<_>>().join("\n"));
            }
            _ => {}
        }
        true
    }

    /// Lets a letter that has stayed alone answer the question.
    pub fn settle_held_key(&mut self) {
        if let Some((letter, _)) =
            self.state.asking.as_ref().and_then(|asking| asking.held).filter(|(_, due)| *due <= Instant::now())
        {
            self.answer(letter);
        }
    }

    /// Says whether the key went to the open menu.
    fn choose_completion(&mut self, key: KeyEvent) -> bool {
        self.state.completion.take_if(|completion| completion.typed != self.composer.before_caret());
        let Some(completion) = &mut self.state.completion else { return false };
        match (key.code, key.modifiers) {
            (KeyCode::Up, KeyModifiers::NONE) | (KeyCode::Char('p'), KeyModifiers::CONTROL) => completion.step(-1),
            (KeyCode::Down, KeyModifiers::NONE) | (KeyCode::Char('n'), KeyModifiers::CONTROL) => completion.step(1),
            (KeyCode::Esc, _) => self.state.completion = None,
            (KeyCode::Enter, KeyModifiers::NONE) if completion.is_a_guess() => {
                self.state.completion = None;
                return false;
            }
            (KeyCode::Tab | KeyCode::Enter, KeyModifiers::NONE) => {
                let (start, chosen) = (completion.start, completion.selected());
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
        let (typed, state) = (self.composer.before_caret(), &mut self.state);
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
