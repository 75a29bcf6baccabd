//! Runs the steps of a workflow. Each step is recorded when it ends, and is replayed as long as its input is the same.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::Semaphore;

use super::commands::StepCommands;
use super::inputs::Inputs;
use super::payload::{Settings, deserialize};
use super::store;
use crate::kernel::{ChildRequest, Launcher, Parent, Status, ToolOutput};
use crate::system::fs::{append_lines, blocking};
use crate::system::process::now_ms;
use crate::system::text::{headline, sha256};

pub struct Run {
    pub dir: PathBuf,
    pub parent: Parent,
    pub inputs: Inputs,
    pub launcher: Arc<dyn Launcher>,
    pub concurrency: usize,
    model: Option<String>,
    permits: Semaphore,
    ledger: Mutex<Ledger>,
}

#[derive(Default)]
pub struct Ledger {
    pub steps: Vec<Value>,
    /// What is missing from the result. Any gap makes the result partial.
    pub gaps: Vec<String>,
    /// Includes the tokens of replayed steps, so that a budget holds across a resume.
    pub tokens: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Answer {
    pub text: String,
    session_id: Option<String>,
    tokens: u64,
}

pub struct Failure {
    pub why: String,
    /// What the child had written before it failed.
    pub text: String,
}

impl From<String> for Failure {
    fn from(why: String) -> Self {
        Self { why, text: String::new() }
    }
}

pub fn read_only_tools() -> Vec<String> {
    ["read_file", "list_dir", "glob", "grep"].map(str::to_owned).into()
}

/// A request for a child that has no tools, and so works from its prompt alone.
pub fn request_without_tools(name: String, prompt: String, schema: Value) -> ChildRequest {
    ChildRequest { name, prompt, tools: Some(Vec::new()), schema: Some(schema), ..ChildRequest::default() }
}

pub fn redacted(mut value: Value, parent: &Parent) -> Value {
    let mut left = vec![&mut value];
    while let Some(next) = left.pop() {
        match next {
            Value::String(text) => *text = parent.parts.redactor.redact(std::mem::take(text)),
            Value::Array(items) => left.extend(items),
            Value::Object(fields) => left.extend(fields.values_mut()),
            _ => {}
        }
    }
    value
}

impl Answer {
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, String> {
        let value = serde_json::from_str(&self.text).map_err(|error| error.to_string());
        value
            .and_then(|value| deserialize(&value))
            .map_err(|why| format!("its answer is not the JSON asked for ({why})"))
    }
}

impl Run {
    pub fn new(dir: PathBuf, parent: Parent, inputs: Inputs, launcher: Arc<dyn Launcher>, settings: &Settings) -> Self {
        let concurrency = settings.concurrency();
        let model = settings.model.clone();
        let permits = Semaphore::new(concurrency);
        Self { dir, parent, inputs, launcher, concurrency, model, permits, ledger: Mutex::default() }
    }

    pub fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn record_gap(&self, text: String) {
        self.ledger().gaps.push(headline(&text, 500));
    }

    pub fn is_cancelled(&self) -> bool {
        self.parent.cancel.is_cancelled()
    }

    pub fn audit(&self, event: &str, detail: Value) {
        let line = json!({"at_ms": now_ms(), "event": event, "detail": redacted(detail, &self.parent)});
        // The error can be ignored: a disk that fails here also fails to save the step's record, and that is reported.
        let _ = append_lines(&self.dir.join(store::AUDIT), &format!("{line}\n"));
    }

    /// Saves a file in the run's folder. Text is saved as it is, a `.jsonl` file gets one item per line, and anything
    /// else is saved as JSON.
    pub fn save(&self, file: &str, content: Value) {
        let text = match redacted(content, &self.parent) {
            Value::String(text) => text,
            Value::Array(items) if file.ends_with(".jsonl") => items.iter().map(|item| format!("{item}\n")).collect(),
            content => format!("{content:#}\n"),
        };
        if let Err(why) = store::write(&self.dir.join(file), &text) {
            self.record_gap(why);
        }
    }

    /// Runs or replays one step. `key` becomes a file name, so it must never be text from a user or a model. `work`
    /// holds one of the run's concurrency permits, so it must not start another step.
    pub async fn step<T: Serialize + DeserializeOwned>(
        &self,
        key: &str,
        name: &str,
        input: &str,
        work: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        let file = format!("reports/{key}.json");
        let path = self.dir.join(&file);
        let input = sha256(input);
        let entry = |status: &str| json!({"step": key, "name": name, "status": status, "file": file});
        let earlier = store::read_json::<Value>(&path).unwrap_or_default();
        if earlier["input"] == input
            && earlier["status"] == "completed"
            && let Ok(value) = T::deserialize(&earlier["value"])
        {
            self.audit("step.replayed", json!({"step": key}));
            self.ledger().steps.push(entry("completed"));
            return Ok(value);
        }
        let _permit = self.permits.acquire().await;
        if self.is_cancelled() {
            return Err("it was not started".to_owned().into());
        }
        self.audit("step.start", json!({"step": key, "name": name}));
        let done = work.await;
        let status = match done {
            Ok(_) => "completed",
            Err(_) if self.is_cancelled() => "cancelled",
            Err(_) => "failed",
        };
        let mut record = json!({"step": key, "name": name, "status": status, "input": input});
        match &done {
            Ok(value) => record["value"] = json!(value),
            Err(Failure { why, text }) => {
                record["error"] = json!(why);
                record["text"] = json!(text);
                if !self.is_cancelled() {
                    self.record_gap(format!("{} failed: {why}", headline(name, 120)));
                }
            }
        }
        self.audit("step.end", json!({"step": key, "status": status, "error": record["error"]}));
        let record = format!("{:#}\n", redacted(record, &self.parent));
        if let Err(why) = blocking(move || store::write(&path, &record)).await {
            self.record_gap(why);
        }
        self.ledger().steps.push(entry(status));
        done
    }

    pub fn commands(&self, key: &str) -> StepCommands {
        StepCommands::open(self.dir.join(format!("reports/{key}.commands")))
    }

    /// Launches a child without recording it as a step.
    pub async fn launch(&self, request: ChildRequest) -> Result<Answer, Failure> {
        let prompt = self.parent.parts.redactor.redact(request.prompt.clone());
        let request = ChildRequest { prompt, model: request.model.clone().or(self.model.clone()), ..request };
        let outcome = self.launcher.launch(request, &self.parent).await;
        let why = match outcome.status {
            Status::Completed => {
                let tokens = outcome.usage.input_tokens.saturating_add(outcome.usage.output_tokens);
                let session_id = outcome.session_id.map(|id| id.to_string());
                return Ok(Answer { text: outcome.text, session_id, tokens });
            }
            Status::Blocked => {
                let calls = outcome.denied.iter().take(3).map(|denial| format!("{} {}", denial.tool, denial.summary));
                let calls = headline(&calls.collect::<Vec<_>>().join("; "), 200);
                format!("nobody was there to approve a call ({calls}). Allow it, then resume")
            }
            Status::Cancelled => outcome.error.unwrap_or_else(|| "it was cancelled".to_owned()),
            Status::Limit => outcome.error.unwrap_or_else(|| "it reached a limit".to_owned()),
            Status::Unproven | Status::Failed => outcome.error.unwrap_or_else(|| "it gave no reason".to_owned()),
        };
        Err(Failure { why, text: outcome.text })
    }

    /// Runs a child as a step. An answer that `accept` refuses counts as a failure.
    pub async fn agent_with<T>(
        &self,
        key: &str,
        request: ChildRequest,
        retries: usize,
        accept: impl Fn(&Answer) -> Result<T, String>,
    ) -> Result<T, Failure> {
        let input = self.parent.parts.redactor.redact(request.prompt.clone());
        let job_file = self.dir.join(format!("reports/{key}.{}.job", &sha256(&input)[..12]));
        let request =
            ChildRequest { commands: Some(Arc::new(self.commands(key))), job_file: Some(job_file.clone()), ..request };
        let work = async {
            let mut left = retries;
            loop {
                let answered = self.launch(request.clone()).await.and_then(|answer| match accept(&answer) {
                    Ok(_) => Ok(answer),
                    Err(why) => Err(Failure { why, text: answer.text }),
                });
                if answered.is_err() {
                    // The next try needs a job of its own.
                    let _ = std::fs::remove_file(&job_file);
                }
                if answered.is_ok() || left == 0 || self.is_cancelled() {
                    return answered;
                }
                left -= 1;
            }
        };
        let answer = self.step(key, &request.name, &input, work).await?;
        let mut ledger = self.ledger();
        ledger.tokens = ledger.tokens.saturating_add(answer.tokens);
        Ok(accept(&answer)?)
    }

    pub async fn agent(&self, key: &str, request: ChildRequest) -> Result<String, Failure> {
        self.agent_with(key, request, 0, |answer| Ok(answer.text.clone())).await
    }

    /// Runs a child whose request has a schema, and parses its answer.
    pub async fn structured<T: DeserializeOwned>(&self, key: &str, request: ChildRequest) -> Result<T, Failure> {
        self.agent_with(key, request, 0, Answer::parse).await
    }

    pub async fn call(&self, tool: &str, arguments: Value) -> ToolOutput {
        self.launcher.call(tool, arguments, &self.parent).await
    }
}
