//! `kongming run`: one task.

use std::path::PathBuf;
use std::sync::Arc;

use clap::builder::Resettable;
use clap::{Arg, Args, Id};

use super::agent_flags::AgentFlags;
use super::resume_from::Pick;
use crate::agent::worktree::Worktree;
use crate::agent::{AttemptPlan, Request, Schema};
use crate::config::{Config, ConfigError, Timing};
use crate::conversation::Input;
use crate::hosts::headless::{self, Format, Headless, Stdin, Style};
use crate::kernel::AnswerFormat;

const MAX_ATTEMPTS: i64 = 16;

#[derive(Args)]
#[command(mut_arg("json", allow_json_for_answer))]
pub struct Run {
    /// The task. Piped input is added to it, or is the task
    prompt: Vec<String>,
    /// text (the default), json or jsonl
    #[arg(long, value_name = "FORMAT")]
    output_format: Option<Format>,
    /// Answer with JSON that matches this JSON Schema
    #[arg(long, value_name = "FILE")]
    output_schema: Option<PathBuf>,
    /// Add a text file, a document or an image to the prompt; may be repeated
    #[arg(long, value_name = "FILE")]
    attach: Vec<PathBuf>,
    /// Do not read stdin
    #[arg(long)]
    no_stdin: bool,
    /// Keep working until this command passes
    #[arg(long, value_name = "COMMAND")]
    until: Option<String>,
    /// Exit with 5 unless the project's check passes and no test was weakened
    #[arg(long)]
    require_proof: bool,
    /// Do the task this many times side by side, each in a git worktree, and keep the best
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=MAX_ATTEMPTS))]
    attempts: Option<u8>,
    /// The models that the attempts take in turn, such as deepseek,glm
    #[arg(long, value_name = "IDS", value_delimiter = ',', requires = "attempts")]
    attempt_presets: Vec<String>,
    /// now, or cheap: ask the model only in its provider's cheap hours, and wait for them
    #[arg(long, value_name = "WHEN")]
    when: Option<Timing>,
    #[command(flatten)]
    flags: AgentFlags,
}

fn allow_json_for_answer(json: Arg) -> Arg {
    json.requires(Resettable::<Id>::Reset).help("Print JSON: as --output-format json, and for --list-sessions")
}

impl Run {
    fn format(&self) -> Format {
        self.output_format.unwrap_or(if self.flags.json { Format::Json } else { Format::Text })
    }

    pub async fn execute(self) -> anyhow::Result<u8> {
        if let Some(code) = self.flags.run_instead().await? {
            return Ok(code);
        }
        let report = |error: &anyhow::Error| headless::report_early_failure(self.format(), error);
        let (mut host, task) = self.prepare().inspect_err(report)?;
        let ended = host.run(task).await.inspect_err(report);
        host.close(ended.map(|(code, _)| code)).await
    }

    fn prepare(&self) -> anyhow::Result<(Headless, Input)> {
        if self.until.as_ref().is_some_and(|command| command.trim().is_empty()) {
            return Err(ConfigError("--until needs a command, such as --until \"make test\".".to_owned()).into());
        }
        let mut overrides = self.flags.overrides()?;
        if self.require_proof {
            overrides.flags.push(("check.enabled", true.into(), "--require-proof"));
        }
        overrides.flags.extend(self.when.map(|when| ("runner.when", when.as_str().into(), "--when")));
        let config = Config::load(&overrides)?;
        let attempts = self.attempt_plan(&config)?;
        let decoder = config.settings.text.decoder;
        let typed = self.prompt.join(" ");
        let stdin = if self.no_stdin { Stdin::Ignore } else { Stdin::Read };
        let mut message = vec![headless::prompt(&typed, stdin, decoder)?];
        let schema = self.output_schema.as_ref().map(|path| Schema::load(path, decoder)).transpose()?;
        let style = Style { final_answer_only: schema.is_some(), ..self.flags.style(&config, self.format()) };
        let session = self.flags.session(&config, Pick::Latest)?;
        let host = Headless::for_one_task(config, session, style)?;
        message.extend(host.attach(&self.attach)?);
        let format = schema.map(|schema| Arc::new(schema) as Arc<dyn AnswerFormat>);
        let request = Request {
            message,
            format,
            requires_proof: self.require_proof,
            attempts,
            is_last: true,
            ..Request::default()
        };
        Ok((host, Input::Task { request, typed, goal: self.until.clone() }))
    }

    /// Refuses at once what would fail every attempt.
    fn attempt_plan(&self, config: &Config) -> Result<Option<AttemptPlan>, ConfigError> {
        let Some(count) = self.attempts.map(usize::from) else { return Ok(None) };
        let presets = self.attempt_presets.clone();
        if presets.len() > count {
            return Err(ConfigError(format!("{} presets need at least --attempts {0}.", presets.len())));
        }
        for id in &presets {
            crate::agent::provider(config, &config.model_named(id, None)?)?;
        }
        Worktree::check_workspace(&config.workspace).map_err(|why| ConfigError(format!("--attempts: {why}.")))?;
        Ok(Some(AttemptPlan { count, presets }))
    }
}
