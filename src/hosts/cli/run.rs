//! `kongming run`: one task.

use std::path::PathBuf;
use std::sync::Arc;

use clap::builder::Resettable;
use clap::{Arg, Args, Id};

use super::agent_flags::AgentFlags;
use crate::agent::Schema;
use crate::config::ConfigError;
use crate::conversation::Input;
use crate::hosts::headless::{self, Format, Headless, Stdin, Style};
use crate::kernel::AnswerFormat;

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
        let config = self.flags.config()?;
        let decoder = config.settings.text.decoder;
        let typed = self.prompt.join(" ");
        let stdin = if self.no_stdin { Stdin::Ignore } else { Stdin::Read };
        let mut message = vec![headless::prompt(&typed, stdin, decoder)?];
        let schema = self.output_schema.as_ref().map(|path| Schema::load(path, decoder)).transpose()?;
        let style = Style { final_answer_only: schema.is_some(), ..self.flags.style(&config, self.format()) };
        let host = Headless::for_one_task(config, self.flags.session(), style)?;
        message.extend(host.attach(&self.attach)?);
        let format = schema.map(|schema| Arc::new(schema) as Arc<dyn AnswerFormat>);
        Ok((host, Input::Task { message, typed, goal: self.until.clone(), format }))
    }
}
