//! `kongming workflow`: run, resume and look at workflows.

use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use serde_json::{Value, json};

use super::tool::Workflows;
use super::{modes, store};
use crate::config::flags::GateFlags;
use crate::config::flags::LocationFlags;
use crate::config::{Config, ConfigError, parse_data, read_bytes};
use crate::features::support::subcommand::CallTool;
use crate::features::workflows::slash::{payload, report, runs};
use crate::kernel::{Report, ToolOutput};
use crate::system::console;

#[derive(Args)]
pub struct Workflow {
    #[command(subcommand)]
    action: Option<Action>,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
    #[command(flatten)]
    place: LocationFlags,
}

#[derive(Subcommand)]
enum Action {
    /// The modes, and the latest runs
    List,
    /// A mode's payload
    Describe {
        /// One from `kongming workflow list`
        mode: String,
    },
    /// Run one
    Run {
        /// One from `kongming workflow list`
        mode: String,
        /// The task in plain words, or a JSON payload
        #[arg(required_unless_present = "payload", conflicts_with = "payload")]
        task: Vec<String>,
        /// A file that holds the payload, in JSON or YAML
        #[arg(long, value_name = "FILE")]
        payload: Option<PathBuf>,
        #[command(flatten)]
        flags: RunFlags,
    },
    /// Run the steps that an earlier run did not finish
    Resume {
        /// The run's id
        id: String,
        /// For task_flow: the number or title of the plan to follow
        #[arg(long, value_name = "PLAN")]
        choice: Option<String>,
        #[command(flatten)]
        flags: RunFlags,
    },
    /// Stop one, wherever it runs
    Cancel {
        /// The run's id
        id: String,
    },
    /// A run's result
    Show {
        /// The run's id
        id: String,
    },
}

#[derive(Args)]
struct RunFlags {
    /// The children's model
    #[arg(long, value_name = "ID")]
    model_preset: Option<String>,
    /// Stop once it has cost this much
    #[arg(long, value_name = "AMOUNT")]
    max_cost: Option<String>,
    #[command(flatten)]
    gate: GateFlags,
}

impl Workflow {
    pub async fn execute(self, call_tool: CallTool) -> anyhow::Result<u8> {
        let config = Config::load(&self.place.overrides())?;
        let root = config.workflows_folder();
        let (record, text) = match self.action.as_ref().unwrap_or(&Action::List) {
            Action::List => {
                let all = store::list(&root);
                (json!(all), format!("{}\n\n{}", modes::listing(), runs(&all)))
            }
            Action::Describe { mode } => {
                let text = modes::describe(mode).map_err(ConfigError)?;
                (json!({"mode": mode, "description": text}), text)
            }
            Action::Show { id } => {
                store::show(&root, id).map(|run| (run.clone(), report(&run))).map_err(ConfigError)?
            }
            Action::Cancel { id } => {
                store::cancel(&root, id).map_err(ConfigError)?;
                (json!({"workflow_id": id}), format!("{id} is being cancelled."))
            }
            Action::Run { mode, task, payload: file, flags } => {
                let are_lines = task.iter().all(|words| words.contains(' ') || !words.is_ascii());
                let payload = match file {
                    Some(file) => payload_in(file, &config)?,
                    None => payload(&task.join(if are_lines { "\n" } else { " " })).map_err(ConfigError)?,
                };
                modes::check(mode, &payload).map_err(ConfigError)?;
                return self.run(json!({"mode": mode, "payload": payload}), flags, None, call_tool).await;
            }
            Action::Resume { id, choice, flags } => {
                let workspace = store::show(&root, id).map_err(ConfigError)?["workspace"].as_str().map(PathBuf::from);
                let payload = choice.as_ref().map(|choice| json!({"choice": choice}));
                let arguments = json!({"action": "resume", "workflow_id": id, "payload": payload});
                return self.run(arguments, flags, workspace, call_tool).await;
            }
        };
        if self.json {
            console::json(&record)?;
        } else {
            console::line(text.trim_end())?;
        }
        Ok(0)
    }

    async fn run(
        &self,
        arguments: Value,
        flags: &RunFlags,
        workspace: Option<PathBuf>,
        call_tool: CallTool,
    ) -> anyhow::Result<u8> {
        let mut overrides = self.place.overrides();
        overrides.workdir = workspace.or(overrides.workdir);
        let given = [
            ("model.preset_id", &flags.model_preset, "--model-preset"),
            ("runner.max_cost", &flags.max_cost, "--max-cost"),
        ];
        for (key, value, flag) in given {
            if let Some(value) = value {
                overrides.flags.push((key, json!(value), flag));
            }
        }
        flags.gate.add_to(&mut overrides);
        let (code, output) = call_tool(Config::load(&overrides)?, Workflows::NAME, arguments).await?;
        self.print(output, code)
    }

    fn print(&self, output: ToolOutput, code: u8) -> anyhow::Result<u8> {
        let Report { markdown: report, data: mut record } = output.details.report.ok_or(ConfigError(output.text))?;
        let field = |key: &str| record[key].as_str().unwrap_or_default().to_owned();
        let id = field("workflow_id");
        let status = field("status");
        let dir = field("dir");
        record["report"] = report.trim().into();
        if self.json {
            console::json(&record)?;
        } else {
            console::line(report.trim())?;
        }
        console::note(&format!("kongming: {status}; its files are in {dir}"));
        if status == "completed" {
            return Ok(code);
        }
        console::note(&format!("kongming: to go on: kongming workflow resume {id}"));
        Ok(code.max(1))
    }
}

/// Reads a payload file. Its text is never taken as plain words, or each line of a malformed file would become a
/// child's task.
fn payload_in(file: &Path, config: &Config) -> Result<Value, ConfigError> {
    let bytes =
        read_bytes(file)?.ok_or_else(|| ConfigError(format!("--payload: {} does not exist.", file.display())))?;
    parse_data(&config.settings.text.decoder.decode(&bytes)).map_err(|why| {
        let fix = "Leave only the payload in the file, or give plain words as the argument";
        ConfigError(format!("--payload {}: {why}. {fix}.", file.display()))
    })
}
