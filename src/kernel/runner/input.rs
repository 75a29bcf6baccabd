//! What the model hears besides the results of its calls: a person's messages, news, and our own words.

use serde_json::json;

use super::repeats::Repeats;
use super::{Halt, Run};
use crate::kernel::{EventKind, HookEvent, Origin, Part};

impl Run<'_> {
    pub(super) async fn add_user_message(&mut self, mut parts: Vec<Part>) -> Result<(), Halt> {
        parts.iter_mut().for_each(|part| part.redact(&self.parts.redactor));
        let text = Part::typed(&parts).to_owned();
        self.journal.say(Origin::Person, parts).await?;
        self.events.emit(EventKind::UserMessage { text: text.clone() });
        self.notify_hooks(HookEvent::PreMessage, || json!({"message_role": "user", "message_content": text})).await;
        self.repeats = Repeats::default();
        Ok(())
    }

    pub(super) async fn add_news(&mut self) -> Result<(), Halt> {
        self.record_children().await?;
        for news in self.control.take_news() {
            self.tell(&self.parts.redactor.redact(news)).await?;
        }
        Ok(())
    }

    pub(super) async fn tell(&mut self, text: &str) -> Result<(), Halt> {
        let text = self.store_if_large(text.trim().to_owned()).await?;
        Ok(self.journal.say(Origin::Runner, vec![Part::text(text)]).await?)
    }

    /// As [`Self::tell`], for a text that holds what a command or a tool returned.
    pub(super) async fn tell_output(&mut self, text: &str) -> Result<(), Halt> {
        let text = self.store_if_large(text.trim().to_owned()).await?;
        Ok(self.journal.say(Origin::Runner, vec![Part::output(text)]).await?)
    }
}
