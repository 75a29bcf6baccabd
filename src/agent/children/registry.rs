//! Tracks the sub-agents of this process: the state of each, and a way to cancel it.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use crate::config::Words;
use crate::kernel::{ChildState, Parent, SessionId, Stage};
use crate::system::text::headline;

const MAX_REMEMBERED: usize = 1000;

#[derive(Default)]
pub struct ChildRegistry {
    children: Mutex<BTreeMap<u64, (ChildState, CancellationToken)>>,
    /// Limits how many children run at once. Each depth has its own semaphore, or parents that wait for their children
    /// would hold every permit.
    semaphores: Mutex<HashMap<(u32, u32), Arc<Semaphore>>>,
}

impl ChildRegistry {
    fn lock(&self) -> MutexGuard<'_, BTreeMap<u64, (ChildState, CancellationToken)>> {
        self.children.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn register(&self, name: &str, parent: &Parent, cancel: CancellationToken) -> ChildState {
        let mut children = self.lock();
        let id = children.keys().next_back().map_or(1, |last| last + 1);
        let parent_id =
            children.values().find(|(state, _)| state.session_id == parent.session_id).map(|(state, _)| state.id);
        let name = parent.parts.redactor.redact(headline(name, 40));
        let session_id = SessionId::of_child();
        let state = ChildState {
            id,
            parent_id,
            session_id,
            name,
            state: Stage::Waiting,
            step: 0,
            tokens: 0,
            doing: String::new(),
        };

        children.retain(|old, (state, _)| old + MAX_REMEMBERED as u64 > id || !state.has_ended());
        children.insert(id, (state.clone(), cancel));
        state
    }

    pub fn update(&self, id: u64, change: impl FnOnce(&mut ChildState)) -> Option<ChildState> {
        let mut children = self.lock();
        let (state, _) = children.get_mut(&id)?;
        change(state);
        Some(state.clone())
    }

    /// Forgets all children, when the agent switches to another session.
    pub fn clear(&self) {
        self.lock().clear();
    }

    pub fn all(&self) -> Vec<ChildState> {
        self.lock().values().map(|(state, _)| state.clone()).collect()
    }

    /// Finds a child by its number, or the latest one with that name.
    pub fn named(&self, name: &str) -> Option<ChildState> {
        let name = name.trim().trim_start_matches('#');
        self.all().into_iter().rfind(|child| child.id.to_string() == name || child.name == name)
    }

    /// Cancels the child and everything that it has started.
    pub fn cancel(&self, id: u64) {
        if let Some((_, cancel)) = self.lock().get(&id) {
            cancel.cancel();
        }
    }

    pub fn semaphore(&self, depth: u32, count: u32) -> Arc<Semaphore> {
        let mut semaphores = self.semaphores.lock().unwrap_or_else(PoisonError::into_inner);
        semaphores.entry((depth, count)).or_insert_with(|| Arc::new(Semaphore::new(count as usize))).clone()
    }
}

/// A line for each child, indented under its parent.
pub fn tree(children: &[ChildState], words: Words) -> Vec<String> {
    fn add_lines(child: &ChildState, all: &[ChildState], depth: usize, words: Words, lines: &mut Vec<String>) {
        let ChildState { id, name, state, step, tokens, doing, .. } = child;
        let stage = words.get(&format!("stage.{state}")).to_owned();
        let step = words.fill("agents.step", &[step]);
        let line = format!("{}#{id} {name} · {stage} · {step} · {tokens} tokens · {doing}", "  ".repeat(depth));
        lines.push(line.trim_end_matches([' ', '·']).to_owned());
        for descendant in all.iter().filter(|descendant| descendant.parent_id == Some(*id)) {
            add_lines(descendant, all, depth + 1, words, lines);
        }
    }

    let mut lines = Vec::new();
    for top in children.iter().filter(|child| children.iter().all(|other| Some(other.id) != child.parent_id)) {
        add_lines(top, children, 0, words, &mut lines);
    }
    lines
}
