//! Detects a model that keeps making the same calls and getting the same results.

/// Cycles of up to this many steps are detected.
const MAX_CYCLE_LENGTH: usize = 3;
const WARN_AT_REPEATS: usize = 3;
const STOP_AT_REPEATS: usize = 5;

#[derive(Debug, PartialEq, Eq)]
pub enum Repetition {
    None,
    Suspect,
    Stuck,
}

#[derive(Default)]
pub struct LoopDetector {
    /// The fingerprints of the latest steps, newest first.
    recent: Vec<u64>,
    has_warned: bool,
}

impl LoopDetector {
    /// Takes the fingerprint of a step's calls and results.
    pub fn observe(&mut self, fingerprint: u64) -> Repetition {
        self.recent.insert(0, fingerprint);
        self.recent.truncate(MAX_CYCLE_LENGTH * STOP_AT_REPEATS);

        let repeats = (1..=MAX_CYCLE_LENGTH).map(|length| self.repeats_of_cycle(length)).max().unwrap_or(0);
        let had_warned = self.has_warned;
        self.has_warned = repeats >= WARN_AT_REPEATS;
        match repeats {
            STOP_AT_REPEATS.. => Repetition::Stuck,
            WARN_AT_REPEATS.. if !had_warned => Repetition::Suspect,
            _ => Repetition::None,
        }
    }

    /// How many times in a row the latest `length` steps have occurred.
    fn repeats_of_cycle(&self, length: usize) -> usize {
        self.recent.chunks_exact(length).take_while(|cycle| *cycle == &self.recent[..length]).count()
    }
}
