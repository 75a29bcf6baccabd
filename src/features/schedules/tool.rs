//! The `schedule` tool. A task that it makes can do no more than the agent that made it, and has no
//! commands of its own, since those would not pass the gate.

use std::sync::Arc;

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::Value;

use super::operations::{Change, Schedules};
use super::task::{Misfire, Overlap, Task, Trust};
use super::{Draft, Result, when};
use crate::agent::safety::{InheritedLimits, ModeSwitch};
use crate::config::{ApprovalMode, Config, ConfigError, Overrides, Rule, Settings};
use crate::kernel::{
    Access, Capabilities, Intent, Param, SessionId, Tool, ToolContext, ToolKind, ToolOutput, ToolSpec, ToolTraits,
    parse_arguments,
};
use crate::system::text::choices;

choices!(Action {
    Create = "create" | "add",
    Edit = "edit" | "update",
    List = "list",
    Runs = "runs",
    Pause = "pause",
    Resume = "resume",
    RunNow = "run_now",
    Cancel = "cancel",
    Remove = "remove",
});

pub struct ScheduleTool {
    pub agent_config: Arc<Config>,
    pub mode: ModeSwitch,
}

#[derive(Deserialize)]
struct Arguments {
    action: Action,
    task_id: Option<String>,
    name: Option<String>,
    schedule: Option<String>,
    input: Option<String>,
    timezone: Option<String>,
    preset: Option<String>,
    approval_mode: Option<Trust>,
    allow: Option<Vec<Rule>>,
    concurrency: Option<Overlap>,
    missed: Option<Misfire>,
    max_cost: Option<f64>,
    timeout_seconds: Option<u32>,
}

impl Arguments {
    fn task_id(&self) -> Result<&str> {
        let id = self.task_id.as_deref().or(self.name.as_deref());
        id.ok_or_else(|| ConfigError(format!("{} needs a task_id. The action list has them.", self.action)))
    }
}

impl From<Arguments> for Draft {
    fn from(arguments: Arguments) -> Self {
        Self {
            name: arguments.name,
            when: arguments.schedule,
            prompt: arguments.input,
            timezone: arguments.timezone,
            preset: arguments.preset,
            trust: arguments.approval_mode,
            allow: arguments.allow,
            overlap: arguments.concurrency,
            missed: arguments.missed,
            max_cost: arguments.max_cost,
            timeout: arguments.timeout_seconds,
            ..Self::default()
        }
    }
}

impl ScheduleTool {
    pub const NAME: &str = "schedule";

    /// Reloads the configuration but keeps the calling agent's settings, so that a task can do no more than that agent.
    fn config(&self) -> Result<Config> {
        let agent = &self.agent_config;
        let overrides = Overrides { workdir: Some(agent.cwd.clone()), ..agent.overrides.clone() };
        Ok(Config { settings: agent.settings.clone(), ..Config::load(&overrides)? })
    }

    /// Refuses to give a task more than this session has.
    fn check_permissions(&self, trust: Option<Trust>, allow: &[Rule]) -> Result<()> {
        if trust == Some(Trust::Trusted) && self.mode.get() != ApprovalMode::AutoAllow {
            let refusal = "Only a session in auto_allow can make or change a task with trust. Use fail_closed, or have \
                           the user run: kongming schedule add --approval trust";
            return Err(ConfigError(refusal.to_owned()));
        }
        let own = &self.agent_config.settings.safety.allow;
        match allow.iter().find(|rule| !own.contains(rule)) {
            Some(rule) => Err(ConfigError(format!(
                "This session lacks the allow rule {}, so its task cannot have it. Leave it out, or have the user \
                 run: kongming schedule add --allow RULE",
                rule.text
            ))),
            None => Ok(()),
        }
    }

    fn new_task(&self, arguments: Arguments) -> Result<Draft> {
        let Settings { runner, model, .. } = &self.agent_config.settings;
        let mut draft = Draft::from(arguments);
        self.check_permissions(draft.trust, draft.allow.as_deref().unwrap_or_default())?;
        draft.preset.get_or_insert_with(|| model.preset_id.clone());
        draft.max_cost = draft.max_cost.into_iter().chain(runner.max_cost).reduce(f64::min);
        Ok(draft)
    }

    /// Any session may move or rename a task. One that changes more must be able to make such a task itself.
    fn edited(&self, config: &Config, task: Task, arguments: Arguments, session: Option<&SessionId>) -> Result<Task> {
        let mut draft = Draft::from(arguments);
        let (name, when, timezone) = (draft.name.take(), draft.when.take(), draft.timezone.take());
        let is_only_moved = draft == Draft::default();
        let mut task = Draft { name, when, timezone, ..draft }.apply(config, task)?;
        if is_only_moved {
            return Ok(task);
        }

        self.check_permissions(task.policy.approval_mode, &task.allow)?;
        let has_commands = task.check.is_some() || task.deliver_command.is_some() || task.deliver_webhook.is_some();
        if has_commands || task.folder.as_ref().is_none_or(|folder| !folder.starts_with(&config.workspace)) {
            let refusal = "This task has a command or a webhook, or belongs to another project, so you can change only \
                           its schedule and name. Have the user run: kongming schedule edit";
            return Err(ConfigError(refusal.to_owned()));
        }
        let mut narrowed = config.clone();
        task.limits.iter().for_each(|limits| limits.narrow(&mut narrowed.settings));
        task.limits = Some(InheritedLimits::of(&narrowed, session, &[])?);
        task.policy.max_cost = task.policy.max_cost.into_iter().chain(config.settings.runner.max_cost).reduce(f64::min);
        Ok(task)
    }

    fn intent_of(&self, arguments: Arguments) -> Result<Intent> {
        let action = arguments.action;
        let task = match action {
            Action::List | Action::Runs => return Ok(Intent { access: Access::Internal, summary: action.to_string() }),
            Action::Create => self.new_task(arguments)?.into_task(&self.config()?, None)?,
            Action::Edit => {
                let config = self.config()?;
                let task = Schedules::open(&config)?.find(arguments.task_id()?)?;
                self.edited(&config, task, arguments, None)?
            }
            _ => Schedules::open(&self.config()?)?.find(arguments.task_id()?)?,
        };
        Ok(Intent { access: Access::Schedule, summary: format!("{action} {}", task.describe()) })
    }

    fn perform(&self, arguments: Arguments, session: &SessionId) -> Result<String> {
        let config = self.config()?;
        let mut schedules = Schedules::open(&config)?;
        let answer = match arguments.action {
            Action::Create => schedules.add(self.new_task(arguments)?, Some(session))?,
            Action::Edit => {
                let id = arguments.task_id()?.to_owned();
                schedules.edit(&id, |task| self.edited(&config, task, arguments, Some(session)))?
            }
            Action::List => schedules.list(),
            Action::Runs => schedules.runs(arguments.task_id()?)?,
            Action::Pause => schedules.change(arguments.task_id()?, Change::Pause)?,
            Action::Resume => schedules.change(arguments.task_id()?, Change::Resume)?,
            Action::RunNow => schedules.change(arguments.task_id()?, Change::RunNow)?,
            Action::Cancel => schedules.change(arguments.task_id()?, Change::Cancel)?,
            Action::Remove => schedules.change(arguments.task_id()?, Change::Remove)?,
        };
        Ok(schedules.text_with_warnings(&answer))
    }
}

#[async_trait]
impl Tool for ScheduleTool {
    fn spec(&self) -> ToolSpec {
        let description = format!(
            "Schedule a task or reminder to run later or repeatedly, or manage such tasks. `schedule` is {}. \
             Each run is a new session in this folder with nobody there, and its answer goes to the user's inbox.",
            when::FORMS
        );
        let params = [
            Param::choice("action", Action::WORDS).required(),
            Param::string("task_id"),
            Param::string("name"),
            Param::string("schedule"),
            Param::string("input").about("The whole prompt; a run does not see this conversation"),
            Param::string("timezone").about("Such as Asia/Shanghai; the user's by default"),
            Param::string("preset"),
            Param::choice("approval_mode", Trust::WORDS)
                .about("fail_closed, the default, only reads; trust is sandboxed"),
            Param::strings("allow").about("Allow rules of this session to pass on"),
            Param::choice("concurrency", Overlap::WORDS),
            Param::choice("missed", Misfire::WORDS),
            Param::number("max_cost"),
            Param::integer("timeout_seconds"),
        ];
        ToolSpec::new(Self::NAME, &description, params)
    }

    fn traits(&self) -> ToolTraits {
        ToolTraits::new(ToolKind::Other, Capabilities::PERSIST).unlisted()
    }

    fn intent(&self, arguments: &Value) -> Result<Intent, String> {
        self.intent_of(parse_arguments(arguments)?).map_err(|error| error.0)
    }

    async fn run(&self, arguments: &Value, context: &ToolContext) -> Result<ToolOutput, String> {
        self.perform(parse_arguments(arguments)?, &context.session_id).map(ToolOutput::from).map_err(|error| error.0)
    }
}
