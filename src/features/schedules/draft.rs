//! What a user or a model asks of a new task, or wants changed in one.

use serde_json::Map;

use super::Result;
use super::task::{Lifecycle, Misfire, Overlap, Policy, Target, Task, Trust};
use super::when::{self, Trigger};
use crate::agent::safety::InheritedLimits;
use crate::config::{AUTO, Config, ConfigError, Rule, Timing};
use crate::kernel::SessionId;
use crate::system::text::{headline, random_id, sanitize};

const MAX_PROMPT_BYTES: usize = 100_000;

/// What is `None` keeps its default in a new task, and its value in an edit. An empty text removes a value.
#[derive(Default, PartialEq)]
pub struct Draft {
    pub name: Option<String>,
    pub when: Option<String>,
    pub prompt: Option<String>,
    pub timezone: Option<String>,
    pub preset: Option<String>,
    pub trust: Option<Trust>,
    pub allow: Option<Vec<Rule>>,
    /// These are added to the task's deny rules.
    pub deny: Vec<Rule>,
    pub overlap: Option<Overlap>,
    pub missed: Option<Misfire>,
    pub max_turns: Option<u32>,
    pub max_cost: Option<f64>,
    pub timing: Option<Timing>,
    pub timeout: Option<u32>,
    pub check: Option<String>,
    pub deliver: Option<String>,
    pub webhook: Option<String>,
}

impl Draft {
    /// `session` is the session that creates the task, if there is one.
    pub fn into_task(mut self, config: &Config, session: Option<&SessionId>) -> Result<Task> {
        let now = when::now();
        let timezone = self.timezone.take().or(config.settings.scheduler.default_timezone.clone());
        let trigger = Trigger::parse(&self.when.take().unwrap_or_default(), timezone.as_deref(), now)?;
        let mut task = Task {
            task_id: random_id("task"),
            name: String::new(),
            lifecycle: Lifecycle::Scheduled,
            created_at: Some(when::format_timestamp(now, &trigger.zone())),
            trigger,
            policy: Policy {
                approval_mode: Some(Trust::default()),
                max_cost: config.settings.runner.max_cost,
                ..Policy::default()
            },
            target: Target { input_text: String::new(), other: Map::new() },
            next_run_at: None,
            planned_at: None,
            last_run_at: None,
            manual_run_requested_at: None,
            retry: None,
            preset_id: None,
            folder: Some(config.cwd.clone()),
            check: None,
            deliver_command: None,
            deliver_webhook: None,
            allow: Vec::new(),
            limits: Some(InheritedLimits::of(config, session, &[])?),
            other: Map::new(),
        };
        task.plan(task.trigger.first(now), now);
        self.apply(config, task)
    }

    pub fn apply(self, config: &Config, mut task: Task) -> Result<Task> {
        let has_new_zone = self.timezone.is_some() && self.timezone != task.trigger.timezone;
        if self.when.is_none() && has_new_zone && task.trigger.is_interval() {
            // An interval does not depend on the zone, so its next run stays.
            when::zone(self.timezone.as_deref())?;
            task.trigger.timezone = self.timezone;
        } else if self.when.is_some() || has_new_zone {
            let now = when::now();
            let timezone = self.timezone.as_deref().or(task.trigger.timezone.as_deref());
            task.trigger = Trigger::parse(&self.when.unwrap_or_else(|| task.trigger.describe()), timezone, now)?;
            task.retry = None;
            task.plan(task.trigger.first(now), now);
        }
        if let Some(prompt) = self.prompt {
            task.target.input_text = config.redactor().redact(prompt);
        }
        let name = Some(self.name.unwrap_or(task.name)).filter(|name| !name.trim().is_empty());
        task.name = headline(&sanitize(name.as_ref().unwrap_or(&task.target.input_text)), 60);

        let policy = &mut task.policy;
        policy.concurrency_policy = self.overlap.unwrap_or(policy.concurrency_policy);
        policy.misfire_policy = self.missed.unwrap_or(policy.misfire_policy);
        policy.approval_mode = self.trust.or(policy.approval_mode);
        policy.max_turns = self.max_turns.or(policy.max_turns);
        policy.max_cost = self.max_cost.or(policy.max_cost);
        policy.when = self.timing.or(policy.when);
        policy.wall_timeout_seconds = self.timeout.map(f64::from).or(policy.wall_timeout_seconds);
        for (new, field) in [
            (self.preset, &mut task.preset_id),
            (self.check, &mut task.check),
            (self.deliver, &mut task.deliver_command),
            (self.webhook, &mut task.deliver_webhook),
        ] {
            *field = new.or(field.take()).filter(|text| !text.is_empty());
        }
        task.allow = self.allow.unwrap_or(task.allow);
        if !self.deny.is_empty() {
            let limits = task.limits.map_or_else(|| InheritedLimits::of(config, None, &[]), Ok)?;
            task.limits = Some(limits.denying(self.deny));
        }

        validate(&task, config)?;
        Ok(task)
    }
}

fn validate(task: &Task, config: &Config) -> Result<()> {
    let prompt = &task.target.input_text;
    if prompt.trim().is_empty() || prompt.len() > MAX_PROMPT_BYTES {
        return Err(ConfigError(format!("a task needs a prompt of 1 to {MAX_PROMPT_BYTES} bytes. Say what to do.")));
    }
    if task.policy.max_cost.is_some_and(|cost| !(cost > 0.0 && cost.is_finite())) {
        return Err(ConfigError("a task's budget is an amount of more than 0, such as 2.5.".to_owned()));
    }
    if let Some(preset) = task.preset_id.as_ref().filter(|preset| !preset.eq_ignore_ascii_case(AUTO)) {
        config.catalog.preset(preset)?;
    }
    if task.policy.when == Some(Timing::Cheap) {
        let preset = task.preset_id.as_ref().unwrap_or(&config.settings.model.preset_id);
        config.model_named(preset, None)?.preset.cheap_hours()?;
    }
    if let Some(address) = &task.deliver_webhook {
        crate::system::net::parse(address).map_err(ConfigError)?;
    }
    Ok(())
}
