//! Adds the model's input other than tool results: the user's messages, news, and the Runner's own messages.

use serde_json::json;

use super::loop_detector::LoopDetector;
use super::{Halt, Run};
use crate::kernel::{EventKind, HookEvent, Origin, Part};

impl Run<'_> {
    pub(super) async fn add_user_message(&mut self, mut parts: Vec<Part>) -> Result<(), Halt> {
        for part in &mut parts {
            part.redact(&self.parts.redactor);
        }
        let text = Part::typed(&parts).to_owned();
        self.journal.user_message(Origin::Person, parts).await?;
        self.events.emit(EventKind::UserMessage { text: text.clone() });
        self.notify_hooks(HookEvent::PreMessage, || json!({"message_role": "user", "message_content": text})).await;
        self.loop_detector = LoopDetector::default();
        Ok(())
    }

    pub(super) async fn add_news(&mut self) -> Result<(), Halt> {
        self.record_child_spending().await?;
        for news in self.control.take_news() {
            self.add_runner_message(&self.parts.redactor.redact(news)).await?;
        }
        Ok(())
    }

    pub(super) async fn add_runner_message(&mut self, text: &str) -> Result<(), Halt> {
        let text = self.store_if_large(text.trim().to_owned()).await?;
        Ok(self.journal.user_message(Origin::Runner, vec![Part::text(text)]).await?)
    }

    /// As [`Self::add_runner_message`], for a text that holds what a command or a tool returned.
    pub(super) async fn add_output_message(&mut self, text: &str) -> Result<(), Halt> {
        let text = self.store_if_large(text.trim().to_owned()).await?;
        Ok(self.journal.user_message(Origin::Runner, vec![Part::output(text)]).await?)
    }
}
