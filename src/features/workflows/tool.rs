//! `run_agent_workflow`: starts or resumes a run, watches for its cancellation, and writes its result.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::{Value, json};

use super::inputs::Inputs;
use super::modes::{self, describe, mode_named};
use super::run::{Run, redacted};
use super::store::{self, CANCEL, Manifest, REPORT, RESULT, State};
use super::strategy::{Job, Report, section};
use crate::kernel::{
    Access, Capabilities, Intent, Launcher, Param, Parent, Tool, ToolContext, ToolKind, ToolOutput, ToolSpec,
    ToolTraits, parse_arguments,
};
use crate::system::fs::RealPath;
use crate::system::text::{Decoder, choices, clip};

const POLL: Duration = Duration::from_millis(200);
const MAX_REPORT_BYTES: usize = 24_000;
const GAPS_SHOWN: usize = 12;
const RUNS_SHOWN: usize = 10;

pub struct Workflows {
    /// The folder that holds a subfolder for each run.
    pub root: PathBuf,
    pub workspace: PathBuf,
    pub decoder: Decoder,
    pub launcher: Arc<dyn Launcher>,
}

choices!(Action { Run = "run", List = "list", Describe = "describe", Cancel = "cancel", Resume = "resume" });

#[derive(Default, Deserialize)]
#[serde(default)]
struct Arguments {
    action: Option<Action>,
    mode: String,
    payload: Value,
    workflow_id: String,
}

#[async_trait]
impl Tool for Workflows {
    fn spec(&self) -> ToolSpec {
        ToolSpec::new(
            Self::NAME,
            "Run a multi-agent workflow; list gives the modes, describe a mode's payload.",
            [
                Param::choice("action", Action::WORDS),
                Param::string("mode"),
                Param::new("payload", json!({})),
                Param::string("workflow_id"),
            ],
        )
    }

    fn traits(&self) -> ToolTraits {
        ToolTraits::new(ToolKind::Other, Capabilities::DELEGATE).unlisted()
    }

    fn intent(&self, arguments: &Value) -> Result<Intent, String> {
        let Arguments { action, mode, workflow_id, .. } = parse_arguments(arguments)?;
        let action = action.unwrap_or(Action::Run);
        let access =
            if matches!(action, Action::List | Action::Describe) { Access::Internal } else { Access::Delegate };
        let subject = if workflow_id.is_empty() { mode } else { workflow_id };
        Ok(Intent { access, summary: format!("{action} {subject}").trim().to_owned() })
    }

    async fn run(&self, arguments: &Value, context: &ToolContext) -> Result<ToolOutput, String> {
        let Arguments { action, mode, payload, workflow_id: id } = parse_arguments(arguments)?;
        let text = match action.unwrap_or(Action::Run) {
            Action::List => self.overview(),
            Action::Describe => describe(&mode)?,
            Action::Cancel => store::cancel(&self.root, &id).map(|()| format!("Workflow {id} is cancelled."))?,
            Action::Run => return self.start(&mode, &payload, context.parent()?).await,
            Action::Resume => return self.resume(&id, &payload, context.parent()?).await,
        };
        Ok(text.into())
    }
}

impl Workflows {
    pub const NAME: &str = "run_agent_workflow";

    fn overview(&self) -> String {
        let runs = store::list(&self.root);
        let here = runs.iter().filter(|run| run["workspace"] == *self.workspace.to_string_lossy()).take(RUNS_SHOWN);
        let line =
            |run: &Value| ["workflow_id", "mode", "status"].map(|name| run[name].as_str().unwrap_or("")).join(" ");
        format!("{}\n{}", modes::listing(), section("Latest runs", here.map(line)))
    }

    fn job(&self, mode: &str, payload: &Value) -> Result<Job, String> {
        let job = mode_named(mode)?.job(payload)?;
        for role in job.strategy.roles() {
            self.launcher.check_role(role)?;
        }
        Ok(job)
    }

    async fn start(&self, mode: &str, payload: &Value, parent: &Parent) -> Result<ToolOutput, String> {
        let job = self.job(mode, payload)?;
        let manifest = Manifest::create(&self.root, &self.workspace, job.mode, redacted(job.payload.clone(), parent))?;
        self.execute(manifest, job, parent).await
    }

    async fn resume(&self, id: &str, payload: &Value, parent: &Parent) -> Result<ToolOutput, String> {
        let mut manifest = Manifest::open(&self.root, id)?;
        if manifest.workspace != self.workspace.to_string_lossy() {
            return Err(format!("Workflow {id} belongs to {}. Resume it there.", manifest.workspace));
        }
        if manifest.status == State::Completed {
            return Ok(answer(&manifest, &manifest.report()));
        }
        let inner = payload.as_str().and_then(|text| serde_json::from_str::<Value>(text).ok());
        if let Some(choice) = inner.as_ref().unwrap_or(payload).get("choice")
            && let Some(fields) = manifest.payload.as_object_mut()
        {
            fields.insert("choice".to_owned(), choice.clone());
        }
        let job = self.job(&manifest.mode, &manifest.payload)?;
        self.execute(manifest, job, parent).await
    }

    async fn execute(&self, mut manifest: Manifest, job: Job, parent: &Parent) -> Result<ToolOutput, String> {
        let _lock = manifest.lock()?;
        let marker = manifest.dir.join(CANCEL);
        let _ = std::fs::remove_file(&marker);
        manifest.session_id = Some(parent.session_id.clone());
        manifest.mark(State::Running)?;
        let mut run_parent = parent.clone();
        run_parent.cancel = parent.cancel.child_token();
        let workspace = self.workspace.real_path().unwrap_or_else(|_| self.workspace.clone());
        let may_read = parent.parts.tools.has("read_file")
            && !parent.parts.approval.forbids("read_file", &Access::Internal, &parent.session_id);
        let secret_filter = if may_read { parent.secret_filter() } else { Arc::new(|_: &std::path::Path| true) };
        let inputs = Inputs { workspace, decoder: self.decoder, secret_filter };
        let run = Run::new(manifest.dir.clone(), run_parent, inputs, self.launcher.clone(), &job.settings);
        run.audit("workflow.start", json!({"mode": job.mode, "session_id": parent.session_id}));

        let started = Instant::now();
        let limit = job.settings.workflow_timeout_seconds.filter(|&seconds| seconds > 0);
        let mut work = job.strategy.run(&run);
        let mut timed_out = false;
        let ended = loop {
            if let Ok(ended) = tokio::time::timeout(POLL, &mut work).await {
                break ended;
            }
            if !run.is_cancelled() {
                timed_out = limit.is_some_and(|seconds| started.elapsed().as_secs() >= seconds.into());
                if timed_out || marker.exists() {
                    run.parent.cancel.cancel();
                }
            }
        };
        if timed_out {
            run.record_gap("It was stopped at its workflow_timeout_seconds.".to_owned());
        }
        let report = ended.unwrap_or_else(|why| Report { data: json!({"error": why}), text: why, is_useful: false });
        let status = if run.is_cancelled() && !timed_out {
            State::Cancelled
        } else if !report.is_useful {
            State::Failed
        } else if run.ledger().gaps.is_empty() {
            State::Completed
        } else {
            State::Partial
        };
        let text = write_result(&run, &manifest, status, report);
        let unsaved = manifest.mark(status).err().unwrap_or_default();
        Ok(answer(&manifest, &(unsaved + &text)))
    }
}

/// Writes the result, and returns the report for a reader.
fn write_result(run: &Run, manifest: &Manifest, status: State, report: Report) -> String {
    let id = &manifest.workflow_id;
    let mode = &manifest.mode;
    let ledger = std::mem::take(&mut *run.ledger());
    let mut text = String::new();
    if status != State::Completed {
        let more = ledger.gaps.len().checked_sub(GAPS_SHOWN).filter(|&more| more > 0);
        let more = more.map(|more| format!("and {more} more, in {RESULT}"));
        let gaps = section("What is missing", ledger.gaps.iter().take(GAPS_SHOWN).chain(&more));
        text = format!("Status: {status}. Resuming {id} runs only the steps that are not done.\n{gaps}\n");
    }
    text += &report.text;
    let mut result =
        json!({"workflow_id": id, "mode": mode, "status": status, "gaps": ledger.gaps, "tokens": ledger.tokens});
    if let (Value::Object(result), Value::Object(data)) = (&mut result, report.data) {
        result.extend(data);
    }
    run.save("reports/index.json", json!({"workflow_id": id, "status": status, "reports": ledger.steps}));
    run.save(RESULT, result);
    run.save(REPORT, json!(text));
    run.audit("workflow.end", json!({"status": status}));
    section("Not saved", &run.ledger().gaps) + &text
}

/// The model gets a line of JSON and then the report.
fn answer(manifest: &Manifest, report: &str) -> ToolOutput {
    let Manifest { workflow_id, status, dir, .. } = manifest;
    let data = json!({"workflow_id": workflow_id, "status": status, "dir": dir.to_string_lossy()});
    let mut markdown = clip(report, MAX_REPORT_BYTES).trim_end().to_owned();
    if report.len() > MAX_REPORT_BYTES {
        markdown += &format!("\n[The rest is in {}.]", dir.join(REPORT).display());
    }
    let mut output = ToolOutput::from(format!("{data}\n{markdown}"));
    output.is_error = !matches!(status, State::Completed | State::Partial);
    output.details.report = Some(crate::kernel::Report { markdown, data });
    output
}
