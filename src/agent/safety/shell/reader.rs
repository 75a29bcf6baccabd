//! The state and the limits of one parse. `statements`, `expansion` and `wrappers` each add their methods to it.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::script::Script;
use crate::agent::safety::places::Places;

/// The grammar takes quadratic time on some long lines, in few steps, so only a clock can stop it.
const MAX_PARSE_TIME: Duration = Duration::from_secs(2);
const MAX_DEPTH: usize = 200;
const MAX_COMMANDS: usize = 2000;
pub const MAX_WORDS: usize = 5000;

pub struct Reader<'a> {
    pub places: &'a Places,
    pub script: Script,
    /// The variables that the line itself has set. `None` is a value that cannot be known.
    pub variables: HashMap<String, Option<String>>,
    depth: usize,
    /// How many words all commands so far have.
    pub word_count: usize,
    /// How many bytes all variables so far have expanded to.
    pub expanded_bytes: usize,
    pub deadline: Instant,
}

impl<'a> Reader<'a> {
    pub fn new(places: &'a Places) -> Self {
        Self {
            places,
            script: Script::default(),
            variables: HashMap::new(),
            depth: 0,
            word_count: 0,
            expanded_bytes: 0,
            deadline: Instant::now() + MAX_PARSE_TIME,
        }
    }

    /// Runs `read` one level deeper. Past a limit, it marks the line as broken and returns `None`.
    pub fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> Option<T> {
        if self.depth >= MAX_DEPTH || self.script.commands.len() >= MAX_COMMANDS || self.word_count >= MAX_WORDS {
            self.script.is_broken = true;
            return None;
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        Some(result)
    }
}
