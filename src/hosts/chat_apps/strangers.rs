//! How little those who are not paired can get out of the bot. The counts start again each hour.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::app::Incoming;

const PERIOD: Duration = Duration::from_secs(3600);
const MAX_WRONG_CODES: u32 = 5;
/// To all of them together.
const MAX_REPLIES: u32 = 30;
const MAX_KNOWN: usize = 10_000;

#[derive(Default)]
pub struct Strangers {
    since: Option<Instant>,
    known: HashMap<String, Stranger>,
    replies: u32,
}

#[derive(Default)]
struct Stranger {
    has_hint: bool,
    wrong_codes: u32,
}

impl Strangers {
    fn sender(&mut self, message: &Incoming) -> Option<&mut Stranger> {
        if self.since.is_none_or(|since| since.elapsed() > PERIOD) {
            *self = Self { since: Some(Instant::now()), ..Self::default() };
        }
        let key = format!("{} {}", message.chat.app, message.sender);
        (self.known.len() < MAX_KNOWN || self.known.contains_key(&key)).then(|| self.known.entry(key).or_default())
    }

    fn take_reply(&mut self) -> bool {
        self.replies = self.replies.saturating_add(1);
        self.replies <= MAX_REPLIES
    }

    /// Says whether the sender is to be told how to pair.
    pub fn take_hint(&mut self, message: &Incoming) -> bool {
        self.sender(message).is_some_and(|sender| !std::mem::replace(&mut sender.has_hint, true)) && self.take_reply()
    }

    pub fn may_try_code(&mut self, message: &Incoming) -> bool {
        self.sender(message).is_some_and(|sender| sender.wrong_codes < MAX_WRONG_CODES)
    }

    /// Returns how many tries are left, if the sender is to be told.
    pub fn count_wrong_code(&mut self, message: &Incoming) -> Option<u32> {
        let sender = self.sender(message)?;
        sender.wrong_codes += 1;
        let left = MAX_WRONG_CODES.saturating_sub(sender.wrong_codes);
        self.take_reply().then_some(left)
    }
}
