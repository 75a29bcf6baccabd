//! Limits the replies and pairing attempts that unpaired users get. The counts are reset each hour.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::app::Incoming;

const PERIOD: Duration = Duration::from_secs(3600);
const MAX_WRONG_CODES: u32 = 5;
/// The most replies to all unpaired users together.
const MAX_REPLIES: u32 = 30;
const MAX_KNOWN: usize = 10_000;

#[derive(Default)]
pub struct UnpairedUsers {
    since: Option<Instant>,
    known: HashMap<String, UnpairedUser>,
    replies: u32,
}

#[derive(Default)]
struct UnpairedUser {
    has_hint: bool,
    wrong_codes: u32,
}

impl UnpairedUsers {
    fn sender(&mut self, message: &Incoming) -> Option<&mut UnpairedUser> {
        if self.since.is_none_or(|since| since.elapsed() > PERIOD) {
            *self = Self { since: Some(Instant::now()), ..Self::default() };
        }
        let key = format!("{} {}", message.chat.app, message.sender);
        if self.known.len() >= MAX_KNOWN && !self.known.contains_key(&key) {
            return None;
        }
        Some(self.known.entry(key).or_default())
    }

    fn take_reply(&mut self) -> bool {
        self.replies = self.replies.saturating_add(1);
        self.replies <= MAX_REPLIES
    }

    /// Returns whether the sender should be told how to pair, which happens once per period.
    pub fn take_hint(&mut self, message: &Incoming) -> bool {
        let Some(sender) = self.sender(message) else { return false };
        if sender.has_hint {
            return false;
        }
        sender.has_hint = true;
        self.take_reply()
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
