//! Has pictures described for a model that cannot see them.

use std::sync::Arc;

use super::request::RequestKind;
use super::{Halt, Run};
use crate::kernel::{Block, Epoch, Message, Origin, Part, Provider, Purpose, Spend};
use crate::system::text::headline;

const DESCRIBE: &str = include_str!("../../../config/prompts/describe-picture.md");
const MAX_REQUEST_CHARACTERS: usize = 500;

impl Run<'_> {
    /// Stores a description of each picture in the latest messages that the model has not answered yet. The pictures are
    /// stored first and stay, so that nothing is lost if this fails, and a later model can see them.
    pub(super) async fn describe_pictures(&mut self) -> Result<(), Halt> {
        let Some(describer) = self.parts.describer.clone() else { return Ok(()) };
        let is_new = |message: &&Arc<Message>| {
            !matches!(***message, Message::Assistant { .. } | Message::User { origin: Origin::Description, .. })
        };
        let mut pictures = Vec::new();
        for message in self.journal.history.messages().iter().rev().take_while(is_new) {
            if let Message::User { parts, .. } = &**message {
                pictures.splice(..0, parts.iter().filter(|part| matches!(part, Part::Image { .. })).cloned());
            }
        }

        let mut descriptions = Vec::new();
        for (number, picture) in (1..).zip(pictures) {
            let text = match self.describe(&*describer, picture).await? {
                Ok(text) => format!("[Picture {number} above, as {} describes it:]\n{text}", describer.preset_id()),
                Err(why) => {
                    self.warn(format!("{} could not describe a picture: {why}", describer.preset_id()));
                    format!("[Picture {number} above could not be described. Say so, and do not guess what it shows.]")
                }
            };
            descriptions.push(Part::output(self.parts.redactor.redact(text)));
        }
        if !descriptions.is_empty() {
            self.journal.user_message(Origin::Description, descriptions).await?;
        }
        Ok(())
    }

    async fn describe(&mut self, describer: &dyn Provider, picture: Part) -> Result<Result<String, String>, Halt> {
        let task = self.journal.history.prompts().next_back().map(|(_, text)| headline(text, MAX_REQUEST_CHARACTERS));
        let request = Part::text(format!("The agent was asked: {}", task.unwrap_or_default()));
        let messages = [Arc::new(Message::User { origin: Origin::Runner, parts: vec![request, picture] })];
        let epoch = Arc::new(Epoch { prompt: DESCRIBE.trim().to_owned(), ..Epoch::default() });
        let answer = match self.ask_with_retries(describer, RequestKind::Other(&epoch, &messages), &[]).await? {
            Ok(answer) => answer,
            Err(error) => return Ok(Err(error.message)),
        };
        self.record_spend(Spend::of(describer, &answer, Purpose::Vision)).await?;
        let text = Block::text_of(&answer.blocks);
        Ok(if text.trim().is_empty() { Err("its answer was empty.".to_owned()) } else { Ok(text) })
    }
}
