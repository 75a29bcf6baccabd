//! Responds to a model that repeats itself: first with a reminder, and then by ending the run.

use super::loop_detector::Repetition;
use super::{Halt, Run};

const REPEATING: &str = include_str!("../../../config/prompts/repeating.md");
const REPEATED_TEXT: &str = include_str!("../../../config/prompts/repeated-text.md");
const MAX_REPEATING_ANSWERS: u32 = 2;

impl Run<'_> {
    /// Asks again after an answer was stopped for repeating one passage.
    pub(super) async fn recover_from_repetition(&mut self) -> Result<(), Halt> {
        if self.repeating_answers > MAX_REPEATING_ANSWERS {
            return Err(Halt::Limit(format!(
                "the model is in a loop: its answers keep repeating one passage. {} with a hint, or choose another preset.",
                self.parts.audience.how_to_continue()
            )));
        }
        self.warn("the model's answer kept repeating itself, so it was stopped and asked again".to_owned());
        self.add_runner_message(REPEATED_TEXT).await
    }

    pub(super) async fn check_for_loop(&mut self, fingerprint: u64) -> Result<(), Halt> {
        match self.loop_detector.observe(fingerprint) {
            Repetition::None => Ok(()),
            Repetition::Suspect => {
                self.warn("the model is repeating itself; it was told so".to_owned());
                self.add_runner_message(REPEATING).await
            }
            Repetition::Stuck => Err(Halt::Limit(format!(
                "the model is in a loop: it kept making the same call and getting the same result. {} with a hint.",
                self.parts.audience.how_to_continue()
            ))),
        }
    }
}
