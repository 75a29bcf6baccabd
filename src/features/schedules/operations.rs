//! The operations that a user or a model can perform on scheduled tasks. Each answers in text and as JSON.

use serde_json::{Map, Value, json};

use super::Result;
use super::runs::{Run, RunStatus};
use super::store::Store;
use super::task::{Lifecycle, Misfire, Overlap, Policy, Target, Task, Trust};
use super::when::{self, Trigger};
use crate::agent::safety::InheritedLimits;
use crate::config::{Config, ConfigError, Rule, Timing};
use crate::kernel::SessionId;
use crate::system::text::{did_you_mean, headline, random_id, sanitize, table};

const MAX_PROMPT_BYTES: usize = 100_000;
const LISTED_RUNS: usize = 40;

pub struct Schedules<'a> {
    config: &'a Config,
    store: Store,
    pub warnings: Vec<String>,
    /// The command that the user typed to get here. Hints name it.
    pub command: &'static str,
}

pub struct Answer {
    pub text: String,
    pub json: Value,
}

#[derive(Default)]
pub struct Draft {
    pub name: Option<String>,
    pub when: String,
    pub prompt: String,
    pub timezone: Option<String>,
    pub preset: Option<String>,
    pub trust: Option<Trust>,
    pub allow: Vec<Rule>,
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

#[derive(Clone, Copy, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    Pause,
    Resume,
    RunNow,
    Cancel,
    Remove,
}

impl Draft {
    fn validate(&self, config: &Config) -> Result<()> {
        if self.prompt.trim().is_empty() || self.prompt.len() > MAX_PROMPT_BYTES {
            return Err(ConfigError(format!(
                "a task needs a prompt of 1 to {MAX_PROMPT_BYTES} bytes. Say what to do."
            )));
        }
        if self.max_cost.is_some_and(|cost| !(cost > 0.0 && cost.is_finite())) {
            return Err(ConfigError("a task's budget is an amount of more than 0, such as 2.5.".to_owned()));
        }
        if let Some(preset) = self.preset.as_ref().filter(|preset| !preset.eq_ignore_ascii_case(crate::config::AUTO)) {
            config.catalog.preset(preset)?;
        }
        if self.timing == Some(Timing::Cheap) {
            config
                .model_named(self.preset.as_ref().unwrap_or(&config.settings.model.preset_id), None)?
                .preset
                .cheap_hours()?;
        }
        if let Some(address) = &self.webhook {
            crate::system::net::parse(address).map_err(ConfigError)?;
        }
        Ok(())
    }

    /// `session` is the session that creates the task, if there is one.
    pub fn into_task(self, config: &Config, session: Option<&SessionId>) -> Result<Task> {
        self.validate(config)?;

        let now = when::now();
        let prompt = config.redactor().redact(self.prompt);
        let timezone = self.timezone.as_ref().or(config.settings.scheduler.default_timezone.as_ref());
        let trigger = Trigger::parse(&self.when, timezone.map(String::as_str), now)?;
        let name = self.name.filter(|name| !name.trim().is_empty());
        Ok(Task {
            task_id: random_id("task"),
            name: headline(&sanitize(name.as_ref().unwrap_or(&prompt)), 60),
            lifecycle: Lifecycle::Scheduled,
            next_run_at: trigger.next(now, now).map(|next| when::format_timestamp(next, &trigger.zone())),
            created_at: Some(when::format_timestamp(now, &trigger.zone())),
            trigger,
            policy: Policy {
                concurrency_policy: self.overlap.unwrap_or_default(),
                misfire_policy: self.missed.unwrap_or_default(),
                approval_mode: Some(self.trust.unwrap_or_default()),
                max_turns: self.max_turns,
                max_cost: self.max_cost.or(config.settings.runner.max_cost),
                when: self.timing,
                wall_timeout_seconds: self.timeout.map(f64::from),
                ..Policy::default()
            },
            target: Target { input_text: prompt, other: Map::new() },
            last_run_at: None,
            manual_run_requested_at: None,
            preset_id: self.preset,
            folder: Some(config.cwd.clone()),
            check: self.check,
            deliver_command: self.deliver,
            deliver_webhook: self.webhook,
            allow: self.allow,
            limits: Some(InheritedLimits::of(config, session, &self.deny)?),
            other: Map::new(),
        })
    }
}

impl<'a> Schedules<'a> {
    pub fn open(config: &'a Config) -> Result<Self> {
        let store = Store::lock(&config.home)?;
        let mut warnings = store.import().unwrap_or_else(|error| vec![error.0]);
        if let Err(error) = store.reap() {
            warnings.push(error.0);
        }
        Ok(Self { config, store, warnings, command: "kongming schedule" })
    }

    fn tasks(&mut self) -> Vec<Task> {
        let mut tasks = Vec::new();
        for id in self.store.ids() {
            match self.store.task(&id) {
                Ok(Some(task)) if task.lifecycle != Lifecycle::Deleted => tasks.push(task),
                Ok(_) => {}
                Err(error) => self.warnings.push(error.0),
            }
        }
        tasks
    }

    pub fn has_work_ahead(&mut self) -> bool {
        let is_running = |store: &Store, task: &Task| store.live_runs(&task.task_id).is_ok_and(|live| !live.is_empty());
        self.tasks().iter().any(|task| task.due().is_some() || is_running(&self.store, task))
    }

    /// Finds a task by its id or its name.
    pub fn find(&mut self, wanted: &str) -> Result<Task> {
        if let Some(task) = self.store.task(wanted)? {
            return Ok(task);
        }

        let (mut named, others): (Vec<Task>, Vec<Task>) =
            self.tasks().into_iter().partition(|task| task.name == wanted);
        let hint = || did_you_mean(wanted, others.iter().flat_map(|task| [&*task.name, &*task.task_id]));
        let problem = match named.pop() {
            Some(task) if named.is_empty() => return Ok(task),
            Some(_) => format!("several tasks are named \"{wanted}\"."),
            None => format!("there is no task \"{}\".{}", headline(wanted, 80), hint()),
        };
        Err(ConfigError(format!("{problem} {} list has the ids.", self.command)))
    }

    fn answer(task: &Task, text: String) -> Answer {
        let mut json = json!({"next_runs": task.upcoming()});
        if let (Some(fields), Ok(Value::Object(own))) = (json.as_object_mut(), serde_json::to_value(task)) {
            fields.extend(own);
        }
        json["next_run_at"] = json["next_runs"][0].clone();
        Answer { text, json }
    }

    fn warn_if_no_daemon(&mut self) {
        let words = self.config.words();
        if !self.config.settings.scheduler.enabled {
            self.warnings.push(words.get("schedule.off").to_owned());
        } else if !self.store.notify_daemons("") {
            self.warnings.push(words.get("schedule.no_daemon").to_owned());
        }
    }

    fn lifecycle_label(&self, task: &Task) -> String {
        self.config.words().get(&format!("lifecycle.{}", task.lifecycle)).to_owned()
    }

    fn next_runs(&self, task: &Task) -> String {
        let upcoming = task.upcoming().iter().map(|stamp| when::readable(stamp)).collect::<Vec<_>>().join("\n  ");
        if upcoming.is_empty() {
            upcoming
        } else {
            format!("\n{}\n  {upcoming}", self.config.words().get("schedule.next"))
        }
    }

    pub fn add(&mut self, draft: Draft, session: Option<&SessionId>) -> Result<Answer> {
        let task = draft.into_task(self.config, session)?;
        self.store.save(&task)?;
        self.warn_if_no_daemon();
        let added = self.config.words().fill("schedule.added", &[&task.task_id, &task.name]);
        Ok(Self::answer(&task, added + &self.next_runs(&task)))
    }

    pub fn show(&mut self, wanted: &str) -> Result<Answer> {
        let task = self.find(wanted)?;
        let text =
            format!("{} ({}) {}{}", task.task_id, self.lifecycle_label(&task), task.describe(), self.next_runs(&task));
        Ok(Self::answer(&task, text))
    }

    pub fn list(&mut self) -> Answer {
        let mut tasks = self.tasks();
        tasks.sort_by_cached_key(|task| (task.due().unwrap_or(i64::MAX), task.task_id.clone()));
        if tasks.iter().any(|task| task.due().is_some()) {
            self.warn_if_no_daemon();
        }
        let words = self.config.words();
        let header = words.get("schedule.columns").split('|').map(str::to_owned).collect();
        let mut rows = vec![header];
        let mut records = Vec::new();
        for task in &tasks {
            let next = task.scheduled_at().map(|next| task.format_timestamp(next));
            let when = task.trigger.describe();
            records.push(json!({"task_id": task.task_id, "name": task.name, "next_run_at": next,
                "last_run_at": task.last_run_at, "lifecycle": task.lifecycle, "when": when}));
            let lifecycle_label = next.map_or_else(|| self.lifecycle_label(task), |next| when::readable(&next));
            rows.push(vec![task.task_id.clone(), lifecycle_label, when::readable(&when), headline(&task.name, 60)]);
        }

        let text = if tasks.is_empty() { words.fill("schedule.none", &[&self.command]) } else { table(&rows) };
        Answer { text, json: records.into() }
    }

    pub fn runs(&mut self, wanted: &str) -> Result<Answer> {
        let id = self.find(wanted)?.task_id;
        let live = self.store.live_runs(&id)?;
        let mut runs = self.store.runs(&id)?;
        for run in &mut runs {
            if run.status == RunStatus::Running && !live.contains(&run.run_id) {
                run.status = RunStatus::Abandoned;
            }
        }

        let row = |run: &Run| {
            let started = run.started_at.clone().unwrap_or_default();
            let session = run.session_id.clone().unwrap_or_default();
            vec![when::readable(&started), run.status.to_string(), session, headline(&run.text(), 100)]
        };
        let words = self.config.words();
        let earlier = runs.len().saturating_sub(LISTED_RUNS);
        let rows = table(&runs[earlier..].iter().map(row).collect::<Vec<_>>());
        let text = match earlier {
            0 if runs.is_empty() => words.get("schedule.no_runs").to_owned(),
            0 => rows,
            _ => format!("{}\n{rows}", words.fill("schedule.earlier", &[&earlier])),
        };
        Ok(Answer { text, json: json!(runs) })
    }

    pub fn change(&mut self, wanted: &str, change: Change) -> Result<Answer> {
        let mut task = self.find(wanted)?;
        let now = when::now();
        let words = self.config.words();
        let id = task.task_id.clone();

        let text = match (change, task.lifecycle) {
            (Change::Cancel, _) => {
                let stopped = self.store.stop_runs(&id)?;
                words.fill("schedule.cancelled", &[&stopped.len(), &id])
            }
            (_, Lifecycle::Deleted) => return Err(ConfigError(format!("{id} was removed. Add it again."))),
            (Change::Pause | Change::Resume, Lifecycle::Exhausted) => {
                return Err(ConfigError(format!(
                    "{id} has no more runs ahead. {} run-now {id} runs it once more.",
                    self.command
                )));
            }
            (Change::Pause, _) => {
                task.lifecycle = Lifecycle::Paused;
                words.fill("schedule.paused", &[&id])
            }
            (Change::Resume, before) => {
                task.lifecycle = Lifecycle::Scheduled;
                if before != Lifecycle::Scheduled && task.scheduled_at().is_none_or(|next| next <= now) {
                    let next = task.trigger.next(task.scheduled_at().unwrap_or(now), now);
                    task.next_run_at = Some(task.format_timestamp(next.unwrap_or(now)));
                }
                words.fill("schedule.resumed", &[&id]) + &self.next_runs(&task)
            }
            (Change::RunNow, _) => {
                task.manual_run_requested_at = Some(task.format_timestamp(now));
                words.fill("schedule.requested", &[&id])
            }
            (Change::Remove, _) => {
                task.lifecycle = Lifecycle::Deleted;
                self.store.stop_runs(&id)?;
                words.fill("schedule.removed", &[&id])
            }
        };

        if matches!(change, Change::Cancel | Change::Pause) {
            task.manual_run_requested_at = None;
        }
        self.store.save(&task)?;
        if matches!(change, Change::Resume | Change::RunNow) {
            self.warn_if_no_daemon();
        }
        Ok(Self::answer(&task, text))
    }

    /// Returns the unread results, and marks them as read.
    pub fn inbox(&self) -> Result<Answer> {
        self.store.take_unread().map(|items| self.results(&items))
    }

    pub fn unread(&self) -> Result<Answer> {
        self.store.unread().map(|items| self.results(&items))
    }

    pub fn inbox_again(&self) -> Result<Answer> {
        self.store.last_read().map(|items| self.results(&items))
    }

    fn results(&self, items: &[Run]) -> Answer {
        let item = |run: &Run| {
            let finished = run.finished_at.as_deref().map(when::readable);
            let head = [Some(&*run.name), Some(run.status.as_str()), finished.as_deref(), run.session_id.as_deref()];
            format!("{}\n{}", head.into_iter().flatten().collect::<Vec<_>>().join(" · "), run.text())
        };
        let text = if items.is_empty() {
            self.config.words().fill("inbox.empty", &[&self.command])
        } else {
            items.iter().map(item).collect::<Vec<_>>().join("\n\n")
        };
        Answer { text, json: json!(items) }
    }

    /// Appends the warnings to the answer's text, for a host that has no separate place for them.
    pub fn text_with_warnings(self, answer: &Answer) -> String {
        let mut lines = vec![answer.text.trim_end().to_owned()];
        lines.extend(self.warnings);
        sanitize(&lines.join("\n"))
    }
}
