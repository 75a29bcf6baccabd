//! A task, in the shape that the Python kongming-agent gave it. Fields that we do not know are kept.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::when::{self, Trigger};
use crate::agent::safety::InheritedLimits;
use crate::config::{Config, Rule, Timing};
use crate::kernel::OffPeak;
use crate::system::text::choices;

const DEFAULT_TIME_LIMIT_SECONDS: u64 = 3600;
/// A clock that is set back by less than the first changes no plan, and by more than the second changes every plan.
const SMALL_CORRECTION_SECONDS: i64 = 120;
const LARGE_CORRECTION_SECONDS: i64 = 3600;

choices!(Lifecycle {
    Scheduled = "scheduled",
    Paused = "paused",
    Disabled = "disabled",
    Exhausted = "exhausted",
    Deleted = "deleted",
});
choices!(#[derive(Default)] Overlap { #[default] Forbid = "forbid", Allow = "allow", Replace = "replace" });
choices!(#[derive(Default)] Misfire { Skip = "skip", #[default] CatchUpOnce = "catch_up_once", FireNow = "fire_now" });
choices!(#[derive(Default)] Trust { #[default] FailClosed = "fail_closed", Trusted = "trust" });

#[derive(Clone, Serialize, Deserialize)]
pub struct Task {
    pub task_id: String,
    pub name: String,
    pub lifecycle: Lifecycle,
    pub trigger: Trigger,
    #[serde(default)]
    pub policy: Policy,
    pub target: Target,
    pub next_run_at: Option<String>,
    /// When `next_run_at` was worked out. A time in the future shows that the clock has been set back since.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub planned_at: Option<String>,
    pub last_run_at: Option<String>,
    pub manual_run_requested_at: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retry: Option<Retry>,
    pub created_at: Option<String>,
    pub preset_id: Option<String>,
    /// `None` means the daemon's folder.
    pub folder: Option<PathBuf>,
    pub check: Option<String>,
    pub deliver_command: Option<String>,
    pub deliver_webhook: Option<String>,
    #[serde(default)]
    pub allow: Vec<Rule>,
    pub limits: Option<InheritedLimits>,
    #[serde(flatten)]
    pub other: Map<String, Value>,
}

/// A failed run that is to be tried again.
#[derive(Clone, Serialize, Deserialize)]
pub struct Retry {
    pub at: String,
    /// How many times it has failed.
    pub failures: u32,
    /// What the task's check found. A check for news would not find the same news again.
    #[serde(default)]
    pub check_output: String,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Policy {
    pub concurrency_policy: Overlap,
    pub misfire_policy: Misfire,
    pub approval_mode: Option<Trust>,
    pub max_turns: Option<u32>,
    pub max_cost: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub when: Option<Timing>,
    pub wall_timeout_seconds: Option<f64>,
    pub silent_marker_enabled: Option<bool>,
    #[serde(flatten)]
    pub other: Map<String, Value>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Target {
    pub input_text: String,
    #[serde(flatten)]
    pub other: Map<String, Value>,
}

impl Task {
    pub fn format_timestamp(&self, moment: i64) -> String {
        when::format_timestamp(moment, &self.trigger.zone())
    }

    /// Returns when the schedule next starts a run.
    pub fn scheduled_at(&self) -> Option<i64> {
        if self.lifecycle != Lifecycle::Scheduled {
            return None;
        }
        when::parse_timestamp(self.next_run_at.as_ref()?, &self.trigger.zone())
    }

    /// Returns when the user asked for a run that has not started yet.
    pub fn requested_at(&self) -> Option<i64> {
        if self.lifecycle == Lifecycle::Deleted {
            return None;
        }
        when::parse_timestamp(self.manual_run_requested_at.as_ref()?, &self.trigger.zone())
    }

    pub fn retry_at(&self) -> Option<i64> {
        let retry = self.retry.as_ref().filter(|_| self.lifecycle != Lifecycle::Deleted)?;
        when::parse_timestamp(&retry.at, &self.trigger.zone())
    }

    pub fn due(&self) -> Option<i64> {
        [self.scheduled_at(), self.requested_at(), self.retry_at()].into_iter().flatten().min()
    }

    /// Sets the next run. A paused task stays paused.
    pub fn plan(&mut self, next: Option<i64>, now: i64) {
        self.next_run_at = next.map(|next| self.format_timestamp(next));
        self.planned_at = Some(self.format_timestamp(now));
        if matches!(self.lifecycle, Lifecycle::Scheduled | Lifecycle::Exhausted) {
            self.lifecycle = if next.is_some() { Lifecycle::Scheduled } else { Lifecycle::Exhausted };
        }
    }

    /// Plans again whatever was planned while the clock was ahead. Returns whether anything changed.
    pub fn correct_for_clock(&mut self, now: i64) -> bool {
        let zone = self.trigger.zone();
        let ahead = |stamp: Option<&String>| {
            Some(when::parse_timestamp(stamp?, &zone)? - now).filter(|it| *it > SMALL_CORRECTION_SECONDS)
        };
        let mut is_changed = false;
        if ahead(self.manual_run_requested_at.as_ref()).is_some() {
            self.manual_run_requested_at = Some(self.format_timestamp(now));
            is_changed = true;
        }

        let Some(set_back) = ahead(self.planned_at.as_ref().or(self.last_run_at.as_ref())) else { return is_changed };
        let anchor = self.next_run_at.as_ref().and_then(|next| when::parse_timestamp(next, &zone)).unwrap_or(now);
        let next = self.trigger.next(anchor, now);
        // After a correction of a few minutes, a daily task must not run a second time.
        let period = next.and_then(|next| Some(self.trigger.next(anchor, next)? - next));
        if set_back < period.unwrap_or(i64::MAX).min(LARGE_CORRECTION_SECONDS) {
            return is_changed;
        }
        self.retry = None;
        self.plan(next, now);
        true
    }

    /// The hours that its runs keep to, if it is to run only when its model is cheap.
    pub fn cheap_hours(&self, config: &Config) -> Option<OffPeak> {
        if self.policy.when.unwrap_or(config.settings.runner.when) != Timing::Cheap {
            return None;
        }
        let preset_id = self.preset_id.as_ref().filter(|id| !id.is_empty()).unwrap_or(&config.settings.model.preset_id);
        config.model_named(preset_id, None).ok()?.preset.cheap_hours().ok().cloned()
    }

    /// The first moment from this one on at which a run may start.
    pub fn earliest_start(&self, config: &Config, from: i64) -> i64 {
        let from_ms = u64::try_from(from).unwrap_or(0).saturating_mul(1000);
        self.cheap_hours(config).map_or(from, |hours| (hours.next_cheap(from_ms) / 1000) as i64)
    }

    /// When the run that is due starts. That is later than `due` if the task waits for cheap hours.
    pub fn starts_at(&self, config: &Config, now: i64) -> Option<i64> {
        let due = self.due()?;
        let start = self.earliest_start(config, due.max(now));
        Some(if start > due.max(now) { start } else { due })
    }

    /// Moves the task past the run that is due at `due`. Returns false if it was past that run already.
    pub fn advance_past(&mut self, due: i64, now: i64) -> bool {
        let is_scheduled = self.scheduled_at() == Some(due);
        let is_requested = self.requested_at() == Some(due);
        let is_retry = self.retry_at() == Some(due);

        if is_requested {
            self.manual_run_requested_at = None;
        }
        if is_scheduled {
            self.plan(self.trigger.next(due, now.max(due)), now);
        }
        // Any run takes the place of a retry that is still waiting.
        if is_scheduled || is_requested || is_retry {
            self.retry = None;
        }
        is_scheduled || is_requested || is_retry
    }

    pub fn upcoming(&self) -> Vec<String> {
        let moments = std::iter::successors(self.scheduled_at(), |last| self.trigger.next(*last, *last));
        self.retry_at().into_iter().chain(moments).take(3).map(|moment| self.format_timestamp(moment)).collect()
    }

    pub fn trust(&self) -> Trust {
        self.policy.approval_mode.unwrap_or_default()
    }

    pub fn time_limit_seconds(&self) -> u64 {
        self.policy
            .wall_timeout_seconds
            .filter(|limit| *limit >= 1.0)
            .map_or(DEFAULT_TIME_LIMIT_SECONDS, |limit| limit as u64)
    }

    /// Lists all that the user needs to approve the task. The prompt comes last, so that it cannot pose as a setting.
    pub fn describe(&self) -> String {
        let rules = self.allow.iter().map(|rule| rule.text.as_str()).collect::<Vec<_>>().join(", ");
        let terms = [
            ("when", Some(self.trigger.describe())),
            ("timezone", self.trigger.timezone.clone()),
            ("folder", self.folder.as_ref().map(|folder| folder.display().to_string())),
            ("preset", self.preset_id.clone()),
            ("approval", Some(self.trust().to_string())),
            ("allow", Some(rules).filter(|rules| !rules.is_empty())),
            ("overlap", Some(self.policy.concurrency_policy.to_string())),
            ("missed", Some(self.policy.misfire_policy.to_string())),
            ("max-cost", self.policy.max_cost.map(|cost| cost.to_string())),
            ("timeout", Some(format!("{}s", self.time_limit_seconds()))),
            ("check", self.check.clone()),
            ("deliver", self.deliver_command.clone()),
            ("webhook", self.deliver_webhook.clone()),
            ("prompt", Some(self.target.input_text.clone())),
        ];
        let lines = terms.into_iter().filter_map(|(term, value)| Some(format!("\n{term}: {}", value?)));
        self.name.clone() + &lines.collect::<String>()
    }
}
