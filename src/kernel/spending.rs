//! Adds up what a tree of agents has spent, which of its calls were denied, and which hosts it has reached.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::{Denial, Purpose, Spend, Tally};

/// The account of one run, which includes all its sub-agents, and a link to the accounts of its ancestors.
#[derive(Clone, Default)]
pub struct Spending {
    own: Arc<Mutex<Account>>,
    parent: Option<Box<Spending>>,
}

#[derive(Default)]
pub struct Account {
    pub tally: Tally,
    pub denied: Vec<Denial>,
    pub hosts: BTreeSet<String>,
    /// What sub-agents and tools have spent, until it is stored in this run's session.
    pub unrecorded: Vec<Spend>,
}

impl Spending {
    /// An empty account for a sub-agent, whose costs count for this run too.
    pub fn for_child(&self) -> Self {
        Self { own: Arc::default(), parent: Some(Box::new(self.clone())) }
    }

    pub fn account(&self) -> MutexGuard<'_, Account> {
        self.own.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn self_and_ancestors(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |spending| spending.parent.as_deref())
    }

    pub fn add(&self, spend: &Spend) {
        for spending in self.self_and_ancestors() {
            spending.account().tally.add(spend);
        }
        for ancestor in self.self_and_ancestors().skip(1) {
            ancestor.account().unrecorded.push(Spend { purpose: Purpose::Child, ..spend.clone() });
        }
    }

    pub fn deny(&self, denial: &Denial) {
        for spending in self.self_and_ancestors() {
            spending.account().denied.push(denial.clone());
        }
    }

    pub fn reach(&self, host: &str) {
        for spending in self.self_and_ancestors() {
            spending.account().hosts.insert(host.to_owned());
        }
    }

    /// What the whole tree has spent, since all its agents share one budget.
    pub fn total(&self) -> Tally {
        let root = self.self_and_ancestors().last().unwrap_or(self);
        root.account().tally.clone()
    }
}
