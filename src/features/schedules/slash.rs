//! `/schedule` and `/inbox`, with the grammar that `kongming schedule` shares.

use anyhow::anyhow;
use clap::{Args, Parser, Subcommand};

use crate::agent::Agent;
use crate::config::{ConfigError, Rule, Timing};
use crate::conversation::commands::Effect;
use crate::features::schedules::{Answer, Change, Draft, Misfire, Overlap, Schedules, Trust, seconds};
use crate::kernel::SessionId;

#[derive(Parser)]
#[command(name = "/schedule", no_binary_name = true, about = None)]
struct SlashArguments {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(Subcommand, Default)]
pub enum Action {
    /// Add a task in this folder, and print its next runs
    Add(Box<Add>),
    /// Change a task; its history stays
    Edit(Box<Edit>),
    /// The tasks, soonest first
    #[default]
    List,
    /// All of a task
    Show(TaskArgument),
    /// A task's history
    Runs(TaskArgument),
    /// Start no more of its runs
    Pause(TaskArgument),
    /// Go on from now
    Resume(TaskArgument),
    /// Have the daemon run it at once
    RunNow(TaskArgument),
    /// Stop its runs that are under way
    Cancel(TaskArgument),
    /// Stop it for good; its history stays
    Remove(TaskArgument),
    /// The unread results
    Inbox {
        /// What was read last
        #[arg(long)]
        again: bool,
    },
}

#[derive(Args)]
pub struct TaskArgument {
    /// The task's id or name
    id: String,
}

#[derive(Args)]
pub struct Add {
    /// Such as 'tomorrow 9:00', 30m, 'every Monday at 9:00', 每天9点, 'every 2 weeks' or a cron line
    when: String,
    /// What to do
    #[arg(required = true)]
    prompt: Vec<String>,
    #[command(flatten)]
    options: Options,
}

#[derive(Args)]
pub struct Edit {
    /// The task's id or name
    id: String,
    /// When it runs, in any form that add takes
    #[arg(long, value_name = "WHEN")]
    at: Option<String>,
    /// What to do
    #[arg(long)]
    prompt: Option<String>,
    /// Remove its allow rules
    #[arg(long, conflicts_with = "allow")]
    allow_nothing: bool,
    #[command(flatten)]
    options: Options,
}

#[derive(Args)]
struct Options {
    /// By default the start of the prompt
    #[arg(long)]
    name: Option<String>,
    /// Such as Asia/Shanghai
    #[arg(long, value_name = "ZONE")]
    timezone: Option<String>,
    /// The model; by default that of the settings at each run
    #[arg(long, value_name = "ID")]
    model_preset: Option<String>,
    /// fail_closed (only reads and allow rules; the default) or trust (all that the sandbox holds)
    #[arg(long, value_name = "MODE")]
    approval: Option<Trust>,
    /// Allow this, such as 'run_shell(git log:*)'; may be repeated
    #[arg(long, value_name = "RULE")]
    allow: Vec<Rule>,
    /// Refuse this; may be repeated
    #[arg(long, value_name = "RULE")]
    deny: Vec<Rule>,
    /// If the last run is still under way: forbid (the default), allow or replace
    #[arg(long, value_name = "POLICY")]
    overlap: Option<Overlap>,
    /// If its time was missed: catch_up_once (the default) or skip
    #[arg(long, value_name = "POLICY")]
    missed: Option<Misfire>,
    /// Stop a run after this many model answers
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    max_turns: Option<u32>,
    /// Stop a run once it has cost this much
    #[arg(long, value_name = "AMOUNT")]
    max_cost: Option<f64>,
    /// now, or cheap: a run waits for the cheap hours of its model, and pauses outside them
    #[arg(long = "when", value_name = "TIMING")]
    timing: Option<Timing>,
    /// Stop a run after this long; 1h by default
    #[arg(long, value_name = "LENGTH", value_parser = seconds)]
    timeout: Option<u32>,
    /// Runs first: exit code 0 goes on to the model, and 1 means that there is nothing to do
    #[arg(long, value_name = "COMMAND")]
    check: Option<String>,
    /// Gets each result on stdin
    #[arg(long, value_name = "COMMAND")]
    deliver: Option<String>,
    /// Gets each result as JSON
    #[arg(long, value_name = "URL")]
    webhook: Option<String>,
}

impl From<Options> for Draft {
    fn from(options: Options) -> Self {
        Self {
            name: options.name,
            when: None,
            prompt: None,
            timezone: options.timezone,
            preset: options.model_preset,
            trust: options.approval,
            allow: Some(options.allow).filter(|rules| !rules.is_empty()),
            deny: options.deny,
            overlap: options.overlap,
            missed: options.missed,
            max_turns: options.max_turns,
            max_cost: options.max_cost,
            timing: options.timing,
            timeout: options.timeout,
            check: options.check,
            deliver: options.deliver,
            webhook: options.webhook,
        }
    }
}

impl Action {
    pub fn perform(self, schedules: &mut Schedules<'_>, session: Option<&SessionId>) -> Result<Answer, ConfigError> {
        match self {
            Self::Add(add) => {
                let draft = Draft { when: Some(add.when), prompt: Some(add.prompt.join(" ")), ..add.options.into() };
                schedules.add(draft, session)
            }
            Self::Edit(edit) => {
                let mut draft = Draft { when: edit.at, prompt: edit.prompt, ..edit.options.into() };
                draft.allow = draft.allow.or(edit.allow_nothing.then(Vec::new));
                if draft == Draft::default() {
                    return Err(ConfigError(
                        "nothing is to be changed. Give --at, --prompt or an option of add.".to_owned(),
                    ));
                }
                let config = schedules.config;
                schedules.edit(&edit.id, |task| draft.apply(config, task))
            }
            Self::List => Ok(schedules.list()),
            Self::Show(TaskArgument { id }) => schedules.show(&id),
            Self::Runs(TaskArgument { id }) => schedules.runs(&id),
            Self::Pause(TaskArgument { id }) => schedules.change(&id, Change::Pause),
            Self::Resume(TaskArgument { id }) => schedules.change(&id, Change::Resume),
            Self::RunNow(TaskArgument { id }) => schedules.change(&id, Change::RunNow),
            Self::Cancel(TaskArgument { id }) => schedules.change(&id, Change::Cancel),
            Self::Remove(TaskArgument { id }) => schedules.change(&id, Change::Remove),
            Self::Inbox { again: false } => schedules.inbox(),
            Self::Inbox { again: true } => schedules.inbox_again(),
        }
    }
}

/// Splits a line as a shell would, except that `#` starts no comment and a lone `'` starts no quotation, because
/// prompts are prose. Both are hidden from the splitter as private-use characters.
fn split(line: &str) -> Option<Vec<String>> {
    let line = line.replace('#', "\u{e000}");
    let words = shlex::split(&line).or_else(|| shlex::split(&line.replace('\'', "\u{e001}")))?;
    Some(words.iter().map(|word| word.replace('\u{e000}', "#").replace('\u{e001}', "'")).collect())
}

pub fn schedule(agent: &mut Agent, argument: &str) -> anyhow::Result<Effect> {
    let words = agent.config().words();
    let arguments = split(argument).ok_or_else(|| anyhow!("{}", words.get("schedule.quote")))?;
    let action = match SlashArguments::try_parse_from(arguments) {
        Ok(line) => line.action.unwrap_or_default(),
        Err(error) if error.use_stderr() => return Err(anyhow!("{}", error.to_string().trim_start_matches("error: "))),
        Err(help) => return Ok(Effect::text(help.to_string())),
    };

    let mut schedules = Schedules::open(agent.config())?;
    schedules.command = "/schedule";
    let answer = action.perform(&mut schedules, Some(agent.session_id()))?;
    Ok(Effect::text(schedules.text_with_warnings(&answer)))
}

pub fn inbox(agent: &mut Agent, argument: &str) -> anyhow::Result<Effect> {
    schedule(agent, &format!("inbox {argument}"))
}
