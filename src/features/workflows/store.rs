//! The folder of each run: its manifest, its lock and its result. It knows no strategy.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::kernel::SessionId;
use crate::system::fs::{LockError, PidLock, create_private_dir, open_regular, read_file, replace_private};
use crate::system::process::now_ms;
use crate::system::text::{check_version, choices, headline, random_id};

const VERSION: u64 = 1;
const MANIFEST: &str = "workflow.json";
const LOCK: &str = "lock";
const MAX_FILE_MIB: u64 = 256;
pub const AUDIT: &str = "audit.jsonl";
pub const CANCEL: &str = "cancel";
pub const RESULT: &str = "result.json";
pub const REPORT: &str = "report.md";

choices!(State {
    Running = "running",
    /// Its process died.
    Interrupted = "interrupted",
    Completed = "completed",
    Partial = "partial",
    Failed = "failed",
    Cancelled = "cancelled",
});

#[derive(Serialize, Deserialize)]
pub struct Manifest {
    version: u64,
    #[serde(skip)]
    pub dir: PathBuf,
    pub workflow_id: String,
    pub mode: String,
    pub status: State,
    created_ms: u64,
    pub workspace: String,
    pub payload: Value,
    /// The session that started or resumed it last.
    #[serde(default)]
    pub session_id: Option<SessionId>,
}

impl Manifest {
    pub fn create(root: &Path, workspace: &Path, mode: &str, payload: Value) -> Result<Self, String> {
        let workflow_id = random_id("wf");
        let dir = root.join(&workflow_id);
        create_private_dir(&dir).map_err(|error| format!("Cannot create {}: {error}.", dir.display()))?;
        let (mode, workspace, status) = (mode.to_owned(), workspace.display().to_string(), State::Running);
        let created_ms = now_ms();
        Ok(Self { version: VERSION, dir, workflow_id, mode, status, created_ms, workspace, payload, session_id: None })
    }

    pub fn open(root: &Path, id: &str) -> Result<Self, String> {
        let is_plain = !id.is_empty() && id.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
        let dir = root.join(id);
        if !is_plain || !dir.join(MANIFEST).exists() {
            return Err(format!("There is no workflow \"{}\". List the workflows to see their ids.", headline(id, 80)));
        }
        let written: Value = read_json(&dir.join(MANIFEST))?;
        check_version(written["version"].as_u64(), VERSION).map_err(|newer| newer.explain(format!("Workflow {id}")))?;
        let mut manifest = Self::deserialize(written)
            .map_err(|error| format!("The {MANIFEST} of {id} is damaged ({error}). Start a new run."))?;
        let is_held = |file: std::fs::File| crate::system::fs::is_locked(&file, crate::system::platform::Lock::Shared);
        if manifest.status == State::Running && !open_regular(&dir.join(LOCK)).is_ok_and(is_held) {
            manifest.status = State::Interrupted;
        }
        Ok(Self { dir, workflow_id: id.to_owned(), ..manifest })
    }

    pub fn lock(&self) -> Result<PidLock, String> {
        PidLock::acquire(&self.dir.join(LOCK)).map_err(|error| match error {
            LockError::Held { pid } => {
                let holder = pid.map(|pid| format!(" in process {pid}")).unwrap_or_default();
                format!("Workflow {} is running{holder}. Wait for it, or cancel it.", self.workflow_id)
            }
            LockError::Io(error) => format!("Cannot lock {}: {error}.", self.dir.display()),
        })
    }

    pub fn mark(&mut self, status: State) -> Result<(), String> {
        self.status = status;
        write(&self.dir.join(MANIFEST), &format!("{:#}\n", json!(self)))
    }

    pub fn summary(&self) -> Value {
        json!({
            "workflow_id": self.workflow_id, "mode": self.mode, "status": self.status,
            "dir": self.dir.to_string_lossy(), "created_ms": self.created_ms, "workspace": self.workspace,
        })
    }

    pub fn with_result(&self) -> Value {
        let mut record = self.summary();
        record["result"] = read_json(&self.dir.join(RESULT)).unwrap_or_default();
        record["report"] = self.report().into();
        record
    }

    pub fn report(&self) -> String {
        read(&self.dir.join(REPORT)).unwrap_or_default()
    }
}

pub fn write(path: &Path, text: &str) -> Result<(), String> {
    replace_private(path, text.as_bytes()).map_err(|error| format!("Cannot write {}: {error}.", path.display()))
}

fn read(path: &Path) -> Result<String, String> {
    let bytes = read_file(path, MAX_FILE_MIB);
    Ok(String::from_utf8_lossy(&bytes.map_err(|error| format!("Cannot read {}: {error}.", path.display()))?).into())
}

pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T, String> {
    serde_json::from_str(&read(path)?).map_err(|error| format!("{} is damaged ({error}).", path.display()))
}

/// Newest first.
pub fn manifests(root: &Path) -> Vec<Manifest> {
    let entries = std::fs::read_dir(root).into_iter().flatten().flatten();
    let mut all: Vec<_> = entries.filter_map(|entry| Manifest::open(root, entry.file_name().to_str()?).ok()).collect();
    all.sort_by_key(|manifest| Reverse(manifest.created_ms));
    all
}

pub fn list(root: &Path) -> Vec<Value> {
    manifests(root).iter().map(Manifest::summary).collect()
}

pub fn show(root: &Path, id: &str) -> Result<Value, String> {
    Ok(Manifest::open(root, id)?.with_result())
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct WorkflowStep {
    #[serde(skip)]
    key: String,
    name: String,
    /// `running`, `interrupted`, `completed`, `failed` or `cancelled`.
    status: String,
}

impl Manifest {
    /// The steps that have started, in that order, as the audit log tells.
    pub fn steps(&self) -> Vec<WorkflowStep> {
        let mut steps = Vec::<WorkflowStep>::new();
        let unfinished = if self.status == State::Running { "running" } else { "interrupted" };
        let log = read(&self.dir.join(AUDIT)).unwrap_or_default();
        for line in log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok()) {
            let text = |field: &str| line["detail"][field].as_str().unwrap_or_default().to_owned();
            let key = text("step");
            if line["event"] == "step.start" {
                steps.retain(|step| step.key != key);
                steps.push(WorkflowStep { key, name: text("name"), status: unfinished.to_owned() });
            } else if line["event"] == "step.end"
                && let Some(step) = steps.iter_mut().rfind(|step| step.key == key)
            {
                step.status = text("status");
            }
        }
        steps
    }
}

/// Leaves a marker, for the process that runs the workflow to find.
pub fn cancel(root: &Path, id: &str) -> Result<(), String> {
    let mut manifest = Manifest::open(root, id)?;
    match manifest.status {
        State::Running => write(&manifest.dir.join(CANCEL), ""),
        State::Interrupted => manifest.lock().and_then(|_lock| manifest.mark(State::Cancelled)),
        status => Err(format!("Workflow {id} is not running: its status is {status}.")),
    }
}
