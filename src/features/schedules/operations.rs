//! The operations that a user or a model can perform on scheduled tasks. Each answers in text and as JSON.

use serde_json::{Value, json};

use super::runs::{Run, RunStatus};
use super::store::Store;
use super::task::{Lifecycle, Task};
use super::{Draft, Result, when};
use crate::config::{Config, ConfigError};
use crate::kernel::SessionId;
use crate::system::text::{did_you_mean, headline, sanitize, table};

const LISTED_RUNS: usize = 40;

pub struct Schedules<'a> {
    pub config: &'a Config,
    store: Store,
    pub warnings: Vec<String>,
    /// The command that the user typed to get here. Hints name it.
    pub command: &'static str,
}

pub struct Answer {
    pub text: String,
    pub json: Value,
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

    /// The status of the last run of a task that has no more ahead, unless that run went well.
    fn unfinished_status(&self, task: &Task) -> Option<RunStatus> {
        let runs = (task.lifecycle == Lifecycle::Exhausted).then(|| self.store.runs(&task.task_id).ok())??;
        runs.last().map(|run| run.status).filter(|status| !matches!(status, RunStatus::Completed | RunStatus::Silent))
    }

    fn lifecycle_label(&self, task: &Task) -> String {
        let key = match self.unfinished_status(task) {
            Some(status) => format!("run_status.{status}"),
            None => format!("lifecycle.{}", task.lifecycle),
        };
        self.config.words().get(&key).to_owned()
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

    /// Stores a changed task. It keeps its id, and so its history.
    pub fn edit(&mut self, wanted: &str, change: impl FnOnce(Task) -> Result<Task>) -> Result<Answer> {
        let task = self.find(wanted)?;
        if task.lifecycle == Lifecycle::Deleted {
            return Err(ConfigError(format!("{} was removed. Add it again.", task.task_id)));
        }
        let task = change(task)?;
        self.store.save(&task)?;
        let edited = self.config.words().fill("schedule.edited", &[&task.task_id, &task.name]);
        Ok(Self::answer(&task, edited + &self.next_runs(&task)))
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
            let next =
                task.scheduled_at().into_iter().chain(task.retry_at()).min().map(|next| task.format_timestamp(next));
            let when = task.trigger.describe();
            records.push(json!({"task_id": task.task_id, "name": task.name, "next_run_at": next,
                "last_run_at": task.last_run_at, "lifecycle": task.lifecycle, "when": when, "unfinished": self.unfinished_status(task)}));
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
                let stopped = self.store.stop_runs(&id)?.len() + usize::from(task.retry.is_some());
                words.fill("schedule.cancelled", &[&stopped, &id])
            }
            (_, Lifecycle::Deleted) => return Err(ConfigError(format!("{id} was removed. Add it again."))),
            (Change::Pause | Change::Resume, Lifecycle::Exhausted) if task.retry.is_none() => {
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
                    task.plan(Some(next.unwrap_or(now)), now);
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
            // The failure was held back for the retry.
            if task.retry.take().is_some()
                && let Some(failed) = self.store.runs(&id)?.last()
            {
                self.store.add_to_inbox(failed)?;
            }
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
