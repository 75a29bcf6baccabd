//! What a member has spent, counted by the server and kept out of their reach.

use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::Context;
use serde::Serialize;

use super::folders::Folders;
use crate::agent::sessions::Ledger;
use crate::config::Config;
use crate::hosts::web::accounts::Accounts;
use crate::kernel::{Event, EventKind, EventSink, SessionError, Spend, Tally};
use crate::system::process::{local_time, now_ms};

pub struct Spending {
    account: String,
    ledger: Ledger,
    /// Today's date, and what has been spent on it.
    today: Mutex<(String, Tally)>,
}

/// What a member has spent today, and the daily limits. A limit that is not set means no limit.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Budget {
    pub cost: f64,
    pub tokens: u64,
    pub max_cost: Option<f64>,
    pub max_tokens: Option<u32>,
    /// Only a running server measures it, and only if there is a quota.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub disk: Option<DiskUse>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct DiskUse {
    pub bytes: u64,
    pub max_mib: u32,
}

impl Budget {
    pub fn is_spent(&self) -> bool {
        self.max_cost.is_some_and(|max| self.cost >= max)
            || self.max_tokens.is_some_and(|max| self.tokens >= max.into())
    }
}

impl Spending {
    pub fn new(folders: &Folders, account: &str) -> Result<Self, SessionError> {
        let ledger = Ledger::new(&folders.root.join("ledgers").join(account));
        let today = Mutex::new((local_time(now_ms()).date, ledger.report(Some(1), None)?.total));
        Ok(Self { account: account.to_owned(), ledger, today })
    }

    fn today(&self) -> MutexGuard<'_, (String, Tally)> {
        let mut today = self.today.lock().unwrap_or_else(PoisonError::into_inner);
        let date = local_time(now_ms()).date;
        if today.0 != date {
            *today = (date, Tally::default());
        }
        today
    }

    pub fn budget(&self, config: &Config, accounts: &Accounts) -> anyhow::Result<Budget> {
        let account = accounts.account(&self.account)?.context("the account was removed")?;
        let team = &config.settings.team;
        let Tally { usage, costs, .. } = &self.today().1;
        Ok(Budget {
            cost: costs.values().fold(0.0, |sum, cost| sum + cost),
            tokens: usage.input_tokens.saturating_add(usage.output_tokens),
            max_cost: account.max_cost.or(team.daily_max_cost).filter(|max| max.is_finite()),
            max_tokens: Some(account.max_tokens.unwrap_or(team.daily_max_tokens)).filter(|max| *max > 0),
            disk: None,
        })
    }

    pub fn charge(&self, spend: Spend) {
        self.today().1.add(&spend);
        self.ledger.emit(&Event::new(EventKind::Usage(spend), "".into(), 0));
    }
}
