//! A question that waits for the user, and the keys that answer it.

use std::time::{Duration, Instant};

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::theme::{ATTENTION, DIM, PLAIN, Row, SELECTED, row, span};
use super::wrap::paragraph;
use crate::config::Words;
use crate::conversation::Line;
use crate::kernel::{ApprovalLevel, Question, Reply, Scope};
use crate::system::text::reveal;

/// Keys answer only once the question has been visible for `MIN_VISIBLE_TIME`, and typing has paused for
/// `TYPING_PAUSE`.
const MIN_VISIBLE_TIME: Duration = Duration::from_millis(300);
const TYPING_PAUSE: Duration = Duration::from_millis(1000);

/// A letter answers only if no other key follows within this time, because it may be the start of "you should" or the
/// rest of a word. A letter that saves a rule waits for `TYPING_PAUSE` instead.
const SINGLE_KEY_DELAY: Duration = Duration::from_millis(450);

pub struct PendingQuestion {
    /// A letter that will answer the question unless another key follows, and the time at which it will.
    pub held_key: Option<(KeyEvent, Instant)>,
    pub id: u64,
    pub question: Question,
    /// When the subject of the question appeared on the screen. Until then no key answers it.
    pub shown_at: Option<Instant>,
    /// Holds the user's draft while they write a note.
    pub stashed_draft: Option<String>,
    /// The draft was empty when the question came, so whatever it holds now was typed as an answer.
    draft_was_empty: bool,
    /// The draft began with a letter that could have answered, so the question had been read.
    pub began_as_answer: bool,
    selected: usize,
}

pub enum Response {
    Reply(Reply),
    WriteNote,
    Moved,
}

impl PendingQuestion {
    pub fn new(id: u64, question: Question, draft_was_empty: bool) -> Self {
        Self {
            held_key: None,
            id,
            question,
            shown_at: None,
            stashed_draft: None,
            draft_was_empty,
            began_as_answer: false,
            selected: 0,
        }
    }

    pub fn hold(&mut self, letter: KeyEvent, reply: &Reply) {
        let wait =
            if matches!(reply, Reply::Always(_) | Reply::AllCommands(_)) { TYPING_PAUSE } else { SINGLE_KEY_DELAY };
        self.held_key = Some((letter, Instant::now() + wait));
    }

    /// Whether the draft is the user's answer. A command typed at an approval stays a command.
    pub fn accepts_draft(&self, draft: &str) -> bool {
        let is_text = matches!(self.question, Question::Choice { .. }) || matches!(Line::parse(draft), Line::Message);
        self.stashed_draft.is_some() || (self.draft_was_empty && !draft.is_empty() && is_text)
    }

    pub fn text_reply(&self, words: String) -> Reply {
        let is_approval = matches!(self.question, Question::Approval { .. });
        match &*words.trim().to_lowercase() {
            "yes" if is_approval && self.began_as_answer && self.stashed_draft.is_none() => Reply::Yes,
            "no" if is_approval => Reply::No { note: None },
            "" => Reply::No { note: None },
            _ => Reply::Text(words),
        }
    }

    pub fn ready_at(&self, typed_at: Option<Instant>) -> Option<Instant> {
        self.shown_at
            .map(|shown| shown + MIN_VISIBLE_TIME)
            .map(|seen| typed_at.map_or(seen, |typed| seen.max(typed + TYPING_PAUSE)))
    }

    /// Returns `None` for a key that is not an answer, and so belongs to the draft.
    pub fn respond(&mut self, key: KeyEvent) -> Option<Response> {
        if key.modifiers.intersects(KeyModifiers::CONTROL | KeyModifiers::ALT) {
            return None;
        }
        let reply = match (&self.question, key.code) {
            (_, KeyCode::Tab) => return Some(Response::WriteNote),
            (Question::Approval { .. }, KeyCode::Char('y' | 'Y' | 'ｙ')) => Reply::Yes,
            (Question::Approval { rules, .. }, KeyCode::Char('a')) if !rules.is_empty() => Reply::Always(Scope::Thread),
            (Question::Approval { rules, .. }, KeyCode::Char('p')) if !rules.is_empty() => {
                Reply::Always(Scope::Project)
            }
            (question, KeyCode::Char('s')) if question.offers_all_commands() => Reply::AllCommands(Scope::Thread),
            (Question::Approval { .. }, KeyCode::Enter | KeyCode::Char('n' | 'N' | 'ｎ')) => Reply::No { note: None },
            (Question::Choice { options, .. }, KeyCode::Char(digit)) => {
                Reply::Text(options.get((digit.to_digit(10)? as usize).checked_sub(1)?)?.clone())
            }
            (Question::Choice { options, .. }, KeyCode::Enter) => Reply::Text(options.get(self.selected)?.clone()),
            (Question::Choice { options, .. }, KeyCode::Up | KeyCode::Down) => {
                let moved = if key.code == KeyCode::Up { self.selected.saturating_sub(1) } else { self.selected + 1 };
                self.selected = moved.min(options.len().saturating_sub(1));
                return Some(Response::Moved);
            }
            _ => return None,
        };
        Some(Response::Reply(reply))
    }

    /// The question's own text is in the transcript above; these rows hold how to answer it.
    pub fn rows(&self, draft: &str, is_ready: bool, width: usize, words: Words) -> Vec<Row> {
        let hint = |keys: &str| match (self.accepts_draft(draft), is_ready) {
            _ if let Some((letter, _)) = self.held_key => {
                words.fill("ask.held", &[&letter.code.as_char().unwrap_or(' ')])
            }
            (true, _) if keys == "ask.keys" => words.get("ask.note").to_owned(),
            (true, _) => words.get("hint.note").to_owned(),
            (false, true) => words.get(keys).to_owned(),
            (false, false) => words.get("ask.paused").to_owned(),
        };
        match &self.question {
            Question::Approval { rules, needs, .. } => {
                let phrase = if *needs == ApprovalLevel::Unconfined { "ask.always.unconfined" } else { "ask.always" };
                let ask = span(format!("{} ", words.get("ask.allow")), if is_ready { ATTENTION } else { DIM });
                let (mut rows, mark) = if width >= 60 { (Vec::new(), ask) } else { (vec![ask.into()], span("", DIM)) };
                rows.extend(paragraph(mark, &hint("ask.keys"), DIM, width));
                let offer = (!rules.is_empty()).then(|| words.fill(phrase, &[&reveal(&rules.join(", "))]));
                let all = self.question.offers_all_commands().then(|| words.get("ask.all_commands").to_owned());
                rows.extend(offer.iter().chain(&all).flat_map(|offer| paragraph(span("", DIM), offer, DIM, width)));
                rows
            }
            Question::Choice { options, .. } => {
                let listed = options.iter().enumerate().flat_map(|(position, option)| {
                    let (mark, style) = if position == self.selected { ("→", SELECTED) } else { (" ", PLAIN) };
                    paragraph(span(format!("{mark} {}. ", position + 1), style), option, style, width)
                        .into_iter()
                        .take(3)
                });
                listed.chain([row(hint("ask.choose"), DIM)]).collect()
            }
        }
    }
}
