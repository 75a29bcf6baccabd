//! A thread's latest events, numbered, so that a reader who was away gets exactly those that it missed.

use std::collections::VecDeque;
use std::str::FromStr;
use std::sync::Arc;

/// What the stored session also tells is kept up to this size, and the rest up to the second.
const SOFT_BYTES: usize = 1 << 20;
const HARD_BYTES: usize = 16 << 20;

/// The last event that a reader has had.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Cursor {
    /// Tells this feed from an earlier one of the same thread.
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

/// The session's entries below `next_seq`, or all if there is none, and then the events after `cursor`, are the whole story.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Mark {
    pub next_seq: Option<u64>,
    pub cursor: Cursor,
}

pub struct Feed {
    /// Each is a line of JSON.
    events: VecDeque<Arc<str>>,
    /// How many came before them.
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
        while self.events.len() > 1
            && self.bytes > if self.dropped < self.mark.cursor.number { SOFT_BYTES } else { HARD_BYTES }
        {
            self.bytes -= self.events.pop_front().map_or(0, |oldest| oldest.len());
            self.dropped += 1;
        }
        self.mark.cursor.number = self.mark.cursor.number.max(self.dropped);
    }

    /// All that has been pushed so far is in the session, below `next_seq`.
    pub fn settle(&mut self, next_seq: Option<u64>) {
        (self.mark.next_seq, self.mark.cursor.number) = (next_seq, self.dropped + self.events.len() as u64);
    }

    /// `None` if some of them are gone, or the cursor is not of this feed.
    pub fn after(&self, Cursor { feed, number }: Cursor) -> Option<Vec<(Cursor, Arc<str>)>> {
        let read = usize::try_from(number.checked_sub(self.dropped)?).ok()?;
        let is_ours = feed == self.mark.cursor.feed && read <= self.events.len();
        let numbered = |(event, number): (&Arc<str>, u64)| (Cursor { feed, number }, event.clone());
        is_ours.then(|| self.events.range(read..).zip(number + 1..).map(numbered).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reader_gets_all_that_it_missed_or_is_told_that_it_cannot() {
        let (mut feed, mut random) = (Feed::default(), fastrand::Rng::with_seed(12));
        let start = feed.mark.cursor;
        for number in 1..=400_u64 {
            feed.push(format!("{number} {}", "x".repeat(random.usize(..40_000))));
            if random.u8(..20) == 0 {
                feed.settle(Some(number));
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
