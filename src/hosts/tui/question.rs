//! A question that waits for the person, and the keys that answer it.

use std::time::{Duration, Instant};

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::theme::{CHOSEN, DIM, NOTE, PLAIN, Row, row, span};
use super::wrap::paragraph;
use crate::config::Words;
use crate::conversation::Line;
use crate::kernel::{ApprovalLevel, Question, Reply, Scope};
use crate::system::text::reveal;

/// Keys answer only once the question has been in view this long, and typing has paused this long.
const TIME_TO_SEE: Duration = Duration::from_millis(300);
const PAUSE_IN_TYPING: Duration = Duration::from_millis(1000);

/// A letter answers only if no other key follows it this soon: it may be the start of "you should",
/// or the rest of a word. One that saves a rule waits as long as any pause in typing.
const LONE_KEY: Duration = Duration::from_millis(450);

pub struct Asking {
    /// A letter that will answer if it stays alone, and when it will.
    pub held: Option<(KeyEvent, Instant)>,
    pub id: u64,
    pub question: Question,
    /// When what it asks about was on the screen. Until then no key answers it.
    pub shown_at: Option<Instant>,
    /// While the person writes a note, their draft waits here.
    pub stashed_draft: Option<String>,
    /// So whatever the draft holds now was typed in answer to it.
    found_draft_empty: bool,
    /// The draft began with a letter that could have answered, so the question had been read.
    pub began_as_answer: bool,
    selected: usize,
}

pub enum Response {
    Reply(Reply),
    WriteNote,
    Moved,
}

impl Asking {
    pub fn new(id: u64, question: Question, found_draft_empty: bool) -> Self {
        Self {
            held: None,
            id,
            question,
            shown_at: None,
            stashed_draft: None,
            found_draft_empty,
            began_as_answer: false,
            selected: 0,
        }
    }

    pub fn hold(&mut self, letter: KeyEvent, reply: &Reply) {
        let wait = if matches!(reply, Reply::Always(_) | Reply::AllCommands(_)) { PAUSE_IN_TYPING } else { LONE_KEY };
        self.held = Some((letter, Instant::now() + wait));
    }

    /// Whether the draft is the person's answer. A command typed at an approval stays a command.
    pub fn takes(&self, draft: &str) -> bool {
        let is_words = matches!(self.question, Question::Choice { .. }) || matches!(Line::parse(draft), Line::Message);
        self.stashed_draft.is_some() || (self.found_draft_empty && !draft.is_empty() && is_words)
    }

    pub fn reply_in_words(&self, words: String) -> Reply {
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
            .map(|shown| shown + TIME_TO_SEE)
            .map(|seen| typed_at.map_or(seen, |typed| seen.max(typed + PAUSE_IN_TYPING)))
    }

    /// `None` for a key that is not an answer, and so belongs to the draft.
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
        let hint = |keys: &str| match (self.takes(draft), is_ready) {
            _ if let Some((letter, _)) = self.held => words.fill("ask.held", &[&letter.code.as_char().unwrap_or(' ')]),
            (true, _) if keys == "ask.keys" => words.get("ask.note").to_owned(),
            (true, _) => words.get("hint.note").to_owned(),
            (false, true) => words.get(keys).to_owned(),
            (false, false) => words.get("ask.paused").to_owned(),
        };
        match &self.question {
            Question::Approval { rules, needs, .. } => {
                let phrase = if *needs == ApprovalLevel::Unconfined { "ask.always.unconfined" } else { "ask.always" };
                let ask = span(format!("{} ", words.get("ask.allow")), if is_ready { NOTE } else { DIM });
                let (mut rows, mark) = if width >= 60 { (Vec::new(), ask) } else { (vec![ask.into()], span("", DIM)) };
                rows.extend(paragraph(mark, &hint("ask.keys"), DIM, width));
                let offer = (!rules.is_empty()).then(|| words.fill(phrase, &[&reveal(&rules.join(", "))]));
                let all = self.question.offers_all_commands().then(|| words.get("ask.all_commands").to_owned());
                rows.extend(offer.iter().chain(&all).flat_map(|offer| paragraph(span("", DIM), offer, DIM, width)));
                rows
            }
            Question::Choice { options, .. } => {
                let listed = options.iter().enumerate().flat_map(|(position, option)| {
                    let (mark, style) = if position == self.selected { ("→", CHOSEN) } else { (" ", PLAIN) };
                    paragraph(span(format!("{mark} {}. ", position + 1), style), option, style, width)
                        .into_iter()
                        .take(3)
                });
                listed.chain([row(hint("ask.choose"), DIM)]).collect()
            }
        }
    }
}
