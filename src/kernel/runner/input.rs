//! Adds the model's input other than tool results: the user's messages, news, and the Runner's own messages.

use serde_json::json;

use super::calls::Caller;
use super::loop_detector::LoopDetector;
use super::{Halt, Run};
use crate::kernel::{EventKind, HookEvent, Origin, Part};
use crate::system::text::{head_tokens, headline};

impl Run<'_> {
    /// Shows the user's message to their hooks. An `Err` says why it is not to be sent.
    pub(super) async fn submit_prompt(&self, parts: &[Part]) -> Result<(), String> {
        if self.parent.is_some() {
            return Ok(());
        }
        let payload = || json!({"message_role": "user", "message_content": Part::typed(parts)});
        let reaction = self.fire_hooks(HookEvent::PromptSubmit, payload).await;
        if let Some(why) = reaction.refusal {
            return Err(self.parts.redactor.redact(format!("the message was not sent, because {why}")));
        }
        for remark in reaction.remarks {
            self.control.post(remark);
        }
        Ok(())
    }

    /// Runs each shell line as a call of the model would run, and puts its output into the message at its position.
    pub(super) async fn fill_in_commands(
        &mut self,
        message: &mut Vec<Part>,
        commands: Vec<(usize, String)>,
    ) -> Result<(), Halt> {
        for (inserted, (position, line)) in commands.into_iter().enumerate() {
            let output = self.run_alone("run_shell", json!({"command": line}), Caller::Agent).await?;
            if self.cancel.is_cancelled() {
                return Err(Halt::Cancelled);
            }
            if output.is_error {
                let why = output.details.refusal.map_or(output.text, |refusal| refusal.reason);
                let line = self.parts.redactor.redact(line);
                return Err(Halt::Failed(format!(
                    "the command was not sent, because its line `{line}` failed: {}",
                    headline(&why, 500)
                )));
            }
            let text = head_tokens(&output.text, self.window() / 8);
            let notice = if text.len() < output.text.len() { "\n[The output is cut here.]" } else { "" };
            message.insert(message.len().min(position + inserted), Part::output(format!("{text}{notice}")));
        }
        Ok(())
    }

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
