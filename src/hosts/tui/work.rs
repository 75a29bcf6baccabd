//! The work under way, as the live rows show it.

use std::time::{Duration, Instant};

use crate::kernel::{ChildState, EventKind};

pub struct Work {
    pub started: Instant,
    /// The key of the phrase that says what the agent is doing.
    pub status_key: &'static str,
    pub retry: Option<Retry>,
    /// The sub-agents that have not ended, by id.
    pub children: Vec<ChildState>,
}

pub struct Retry {
    pub attempt: u32,
    pub of: u32,
    pub at: Instant,
    pub reason: String,
}

impl Work {
    pub fn new() -> Self {
        Self { started: Instant::now(), status_key: "working", retry: None, children: Vec::new() }
    }

    pub fn follow(&mut self, event: &EventKind) {
        self.status_key = match event {
            EventKind::Child(_) => self.status_key,
            EventKind::ReasoningDelta { .. } => "thinking",
            EventKind::CompactionStart {} => "compacting",
            _ => "working",
        };
        self.retry = None;
        match event {
            EventKind::Retry { attempt, max_retries, delay_ms, reason } => {
                let at = Instant::now() + Duration::from_millis(*delay_ms);
                self.retry = Some(Retry { attempt: *attempt, of: *max_retries, at, reason: reason.clone() });
            }
            EventKind::Child(child) => {
                self.children.retain(|known| known.id != child.id);
                if !child.has_ended() {
                    let position = self.children.partition_point(|known| known.id < child.id);
                    self.children.insert(position, child.clone());
                }
            }
            _ => {}
        }
    }
}
