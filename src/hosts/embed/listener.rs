//! Passes events to the program as JSON, and its answers back to the run.

use futures_util::future::BoxFuture;
use serde_json::{Value, json};

use crate::conversation::{self, Conversation, Event};
use crate::kernel::{EventKind, Question, Reply};

type Listen = Box<dyn Fn(&Value) + Send + Sync>;
type Decide = Box<dyn Fn(Value) -> BoxFuture<'static, bool> + Send + Sync>;

#[derive(Default)]
pub struct Listener {
    pub on_event: Option<Listen>,
    pub on_approval: Option<Decide>,
}

impl conversation::Listener for Listener {
    fn on_event(&self, conversation: &Conversation, event: Event) {
        let Event::Run(event) = event else { return };
        self.on_event.iter().for_each(|listen| listen(&json!(event)));
        let EventKind::Question { id, ref question } = event.kind else { return };
        let (Question::Approval { .. }, Some(decide)) = (question, &self.on_approval) else {
            return conversation.answer(id, Reply::Nobody);
        };
        let conversation = conversation.clone();
        let cancel = conversation.cancellation();
        let deciding = tokio::spawn(cancel.run_until_cancelled_owned(decide(json!(event)["payload"].take())));
        // A second task, so that a decision which panics is a refusal and not a wait for ever.
        tokio::spawn(async move {
            let reply = if matches!(deciding.await, Ok(Some(true))) { Reply::Yes } else { Reply::No { note: None } };
            conversation.answer(id, reply);
        });
    }
}
