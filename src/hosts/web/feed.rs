//! A thread's latest events, numbered, so that a reader who was away gets exactly those that it missed.

use std::collections::VecDeque;
use std::str::FromStr;
use std::sync::Arc;

/// Events that the stored session also covers are dropped once the feed is over this size.
const SOFT_BYTES: usize = 1 << 20;
/// Over this size, the oldest events are dropped even if they are not stored yet.
const HARD_BYTES: usize = 16 << 20;

/// The last event that a reader has had.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Cursor {
    /// Distinguishes this feed from an earlier one of the same thread.
    feed: u32,
    number: u64,
}

impl std::fmt::Display for Cursor {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}.{}", self.feed, self.number)
    }
}

impl FromStr for Cursor {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let (feed, number) = text.split_once('.').ok_or(())?;
        Ok(Self { feed: feed.parse().map_err(drop)?, number: number.parse().map_err(drop)? })
    }
}

/// Where the stored session ends and the feed takes over. The whole thread is the session's entries below `next_seq`,
/// or all of them if that is `None`, followed by the events after `cursor`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Mark {
    pub next_seq: Option<u64>,
    pub cursor: Cursor,
}

pub struct Feed {
    /// Each event is a line of JSON.
    events: VecDeque<Arc<str>>,
    /// How many earlier events have been dropped.
    dropped: u64,
    bytes: usize,
    pub mark: Mark,
}

impl Default for Feed {
    fn default() -> Self {
        let mark = Mark { next_seq: None, cursor: Cursor { feed: fastrand::u32(..), number: 0 } };
        Self { events: VecDeque::new(), dropped: 0, bytes: 0, mark }
    }
}

impl Feed {
    pub fn push(&mut self, event: String) {
        self.bytes += event.len();
        self.events.push_back(event.into());
        while self.events.len() > 1 && self.bytes > self.max_bytes() {
            self.bytes -= self.events.pop_front().map_or(0, |oldest| oldest.len());
            self.dropped += 1;
        }
        self.mark.cursor.number = self.mark.cursor.number.max(self.dropped);
    }

    fn max_bytes(&self) -> usize {
        let is_oldest_stored = self.dropped < self.mark.cursor.number;
        if is_oldest_stored { SOFT_BYTES } else { HARD_BYTES }
    }

    /// Records that all events pushed so far are in the session, below `next_seq`.
    pub fn mark_stored(&mut self, next_seq: Option<u64>) {
        self.mark.next_seq = next_seq;
        self.mark.cursor.number = self.dropped + self.events.len() as u64;
    }

    /// The events after a cursor. `None` if some have been dropped, or if the cursor belongs to another feed.
    pub fn after(&self, Cursor { feed, number }: Cursor) -> Option<Vec<(Cursor, Arc<str>)>> {
        let read = usize::try_from(number.checked_sub(self.dropped)?).ok()?;
        if feed != self.mark.cursor.feed || read > self.events.len() {
            return None;
        }
        let numbered = |(event, number): (&Arc<str>, u64)| (Cursor { feed, number }, event.clone());
        Some(self.events.range(read..).zip(number + 1..).map(numbered).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reader_gets_all_that_it_missed_or_is_told_that_it_cannot() {
        let mut feed = Feed::default();
        let mut random = fastrand::Rng::with_seed(12);
        let start = feed.mark.cursor;
        for number in 1..=400_u64 {
            feed.push(format!("{number} {}", "x".repeat(random.usize(..40_000))));
            if random.u8(..20) == 0 {
                feed.mark_stored(Some(number));
            }
            assert!(feed.after(feed.mark.cursor).is_some(), "a new reader can always start");
            let from = random.u64(..=number);
            let missed = feed.after(Cursor { number: from, ..start }).unwrap_or_default();
            let numbers: Vec<u64> =
                missed.iter().flat_map(|(_, event)| event.split(' ').next()?.parse().ok()).collect();
            assert!(from < feed.dropped || numbers == (from + 1..=number).collect::<Vec<_>>());
        }
        assert!(feed.after(start).is_none() && feed.after(Cursor { number: u64::MAX, ..start }).is_none());
        assert!(feed.after(Cursor { feed: start.feed.wrapping_add(1), number: 400 }).is_none());
    }
}
