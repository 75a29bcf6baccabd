//! Represents a run that happens in another process, so that hosts and parents can treat it as a local one.

use tokio_util::sync::CancellationToken;

use super::Runner;
use crate::kernel::event::Emitter;
use crate::kernel::spending::Spending;
use crate::kernel::{Command, Control, Event, EventKind, Outcome, Part, Question, Reply};

pub struct Proxy {
    pub cancel: CancellationToken,
    events: Emitter,
    control: Control,
    spending: Spending,
}

impl Runner {
    pub fn proxy(&self) -> Proxy {
        Proxy {
            cancel: self.control.cancellation(),
            events: self.new_emitter(),
            control: self.control.clone(),
            spending: self.new_spending(),
        }
    }
}

impl Proxy {
    /// What the whole tree has cost so far.
    pub fn cost(&self) -> f64 {
        self.spending.total().cost.unwrap_or(0.0)
    }

    /// Passes on an event of the real run.
    pub fn pass(&self, event: Event) {
        if let EventKind::Usage(spend) = &event.kind {
            self.spending.add(spend);
        }
        Emitter { turn: event.turn, ..self.events.clone() }.emit(event.kind);
    }

    pub fn emit(&self, kind: EventKind) {
        self.events.emit(kind);
    }

    /// `None` if the run is interrupted before the person replies.
    pub async fn ask(&self, question: Question) -> Option<Reply> {
        self.control.ask(question, &self.events).await
    }

    pub fn take_news(&self) -> Vec<String> {
        self.control.take_news()
    }

    /// Waits for steering messages, and takes them.
    pub async fn steering(&self) -> Vec<Vec<Part>> {
        self.control.next_steering().await
    }

    /// Closes the run. `unread` holds the steering messages that came too late for it, which are queued again.
    pub fn end(self, outcome: Outcome, unread: Vec<Vec<Part>>) -> Outcome {
        let later = self.control.take_steering();
        for parts in unread.into_iter().chain(later) {
            self.control.send(Command::Steer(parts));
        }
        for denial in &outcome.denied {
            self.spending.deny(denial);
        }

        self.control.reset();
        self.events.emit(EventKind::RunEnd(outcome.clone()));
        outcome
    }
}
