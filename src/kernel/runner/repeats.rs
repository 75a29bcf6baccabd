//! Notices a model that goes round in circles: the same steps with the same results, or the same words.

use super::{Halt, Run};

const REPEATING: &str = include_str!("../../../config/prompts/repeating.md");
const REPEATED_TEXT: &str = include_str!("../../../config/prompts/repeated-text.md");
const MAX_REPEATING_ANSWERS: u32 = 2;
/// Circles of up to this many steps are noticed.
const LONGEST_CIRCLE: usize = 3;
const NUDGE_AT_LAP: usize = 3;
const STOP_AT_LAP: usize = 5;

#[derive(Debug, PartialEq, Eq)]
enum Repetition {
    None,
    Suspect,
    Stuck,
}

#[derive(Default)]
pub struct Repeats {
    recent: Vec<u64>,
    nudged: bool,
}

impl Run<'_> {
    /// An answer was stopped because it repeated itself.
    pub(super) async fn recover_from_repetition(&mut self) -> Result<(), Halt> {
        if self.repeating_answers > MAX_REPEATING_ANSWERS {
            return Err(Halt::Limit(format!(
                "the model is in a loop: its answers keep repeating one passage. {} with a hint, or choose another preset.",
                self.parts.audience.how_to_continue()
            )));
        }
        self.warn(Some("the model's answer kept repeating itself, so it was stopped and asked again".to_owned()));
        self.tell(REPEATED_TEXT).await
    }

    pub(super) async fn watch_for_loops(&mut self, fingerprint: u64) -> Result<(), Halt> {
        match self.repeats.observe(fingerprint) {
            Repetition::None => Ok(()),
            Repetition::Suspect => {
                self.warn(Some("the model is repeating itself; it was told so".to_owned()));
                self.tell(REPEATING).await
            }
            Repetition::Stuck => Err(Halt::Limit(format!(
                "the model is in a loop: it kept making the same call and getting the same result. {} with a hint.",
                self.parts.audience.how_to_continue()
            ))),
        }
    }
}

impl Repeats {
    /// Takes the fingerprint of a step's calls and results.
    fn observe(&mut self, fingerprint: u64) -> Repetition {
        self.recent.insert(0, fingerprint);
        self.recent.truncate(LONGEST_CIRCLE * STOP_AT_LAP);
        let laps =
            |length: usize| self.recent.chunks_exact(length).take_while(|lap| *lap == &self.recent[..length]).count();
        let most = (1..=LONGEST_CIRCLE).map(laps).max().unwrap_or(0);
        let already_nudged = std::mem::replace(&mut self.nudged, most >= NUDGE_AT_LAP);
        match most {
            STOP_AT_LAP.. => Repetition::Stuck,
            NUDGE_AT_LAP.. if !already_nudged => Repetition::Suspect,
            _ => Repetition::None,
        }
    }
}
