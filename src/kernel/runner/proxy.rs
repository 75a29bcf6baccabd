//! Stands here for a run that happens in another process, so that hosts and parents cannot tell the difference.

use tokio_util::sync::CancellationToken;

use super::Runner;
use super::parent::{Parent, Spending};
use crate::kernel::event::Emitter;
use crate::kernel::{Command, Control, Event, EventKind, Outcome, Part, Question, Reply};
use crate::system::text::random_id;

pub struct Proxy {
    pub cancel: CancellationToken,
    events: Emitter,
    control: Control,
    spending: Spending,
}

impl Runner {
    pub fn proxy(&self) -> Proxy {
        let (sinks, redactor) = (self.parts.sinks.clone().into(), self.parts.redactor.clone());
        Proxy {
            cancel: self.control.cancellation(),
            events: Emitter { sinks, redactor, run_id: random_id("run").into(), turn: 0 },
            control: self.control.clone(),
            spending: self.parent.as_ref().map(Parent::spending_of_child).unwrap_or_default(),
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

    /// Closes the run. `unheard` is the steering that came too late for it.
    pub fn end(self, outcome: Outcome, unheard: Vec<Vec<Part>>) -> Outcome {
        let later = self.control.take_steering();
        unheard.into_iter().chain(later).for_each(|parts| self.control.send(Command::Steer(parts)));
        outcome.denied.iter().for_each(|denial| self.spending.deny(denial));
        self.control.reset();
        self.events.emit(EventKind::RunEnd(outcome.clone()));
        outcome
    }
}
