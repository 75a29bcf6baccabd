//! Passes events to the program as JSON, and its answers back to the run.

use futures_util::future::BoxFuture;
use serde_json::{Value, json};

use crate::conversation::{self, Conversation, Event};
use crate::kernel::{EventKind, Question, Reply};

type EventCallback = Box<dyn Fn(&Value) + Send + Sync>;
type ApprovalCallback = Box<dyn Fn(Value) -> BoxFuture<'static, bool> + Send + Sync>;

#[derive(Default)]
pub struct Listener {
    pub on_event: Option<EventCallback>,
    pub on_approval: Option<ApprovalCallback>,
}

impl conversation::Listener for Listener {
    fn on_event(&self, conversation: &Conversation, event: Event) {
        let Event::Run(event) = event else { return };
        if let Some(listen) = &self.on_event {
            listen(&json!(event));
        }
        let EventKind::Question { id, ref question } = event.kind else { return };
        let (Question::Approval { .. }, Some(decide)) = (question, &self.on_approval) else {
            return conversation.answer(id, Reply::Nobody);
        };
        let conversation = conversation.clone();
        let cancel = conversation.cancellation();
        let deciding = tokio::spawn(cancel.run_until_cancelled_owned(decide(json!(event)["payload"].take())));
        // A second task waits for the decision, so that a panic in it becomes a refusal and does not leave the run
        // waiting for ever.
        tokio::spawn(async move {
            let reply = if matches!(deciding.await, Ok(Some(true))) { Reply::Yes } else { Reply::No { note: None } };
            conversation.answer(id, reply);
        });
    }
}
