//! `parallel`: runs independent tasks at the same time. No child sees another child's task.

use async_trait::async_trait;
use futures_util::future::join_all;
use serde::Deserialize;
use serde_json::{Value, json};

use super::payload::{check_range, deserialize, required};
use super::run::{Failure, Run, read_only_tools};
use super::strategy::{Mode, Report, Strategy, fill};
use crate::kernel::ChildRequest;
use crate::system::text::{clip, headline};

pub const MODE: Mode =
    Mode { name: "parallel", guide: prompt!("parallel"), text_field: "tasks", parse: Parallel::parse };

/// This budget is divided among the tasks, so that one long report does not hide the others.
const REPORT_BYTES: usize = 18_000;

#[derive(Deserialize)]
struct Parallel {
    tasks: Vec<Task>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Task {
    #[serde(alias = "name")]
    task_name: String,
    prompt: String,
    context: String,
    tool_names: Option<Vec<String>>,
    skill_names: Vec<String>,
    role: Option<String>,
    model: Option<String>,
    max_turns: Option<u32>,
    worktree: bool,
}

impl Parallel {
    fn parse(payload: &Value) -> Result<Box<dyn Strategy>, String> {
        let task = |task: &Value| if task.is_string() { json!({"prompt": task}) } else { task.clone() };
        let tasks: Vec<Value> = match payload.get("tasks").or(payload.get("task_specs")) {
            Some(Value::String(text)) => {
                text.lines().filter(|line| !line.trim().is_empty()).map(|line| json!({"prompt": line})).collect()
            }
            Some(Value::Array(tasks)) => tasks.iter().map(task).collect(),
            _ => return Err("\"tasks\" must be a list of tasks, or text with one task a line".to_owned()),
        };
        Ok(Box::new(deserialize::<Self>(&json!({"tasks": tasks}))?))
    }
}

impl Task {
    fn name(&self) -> String {
        headline(if self.task_name.trim().is_empty() { &self.prompt } else { &self.task_name }, 60)
    }

    fn request(&self) -> ChildRequest {
        let mut tools = self.tool_names.clone().unwrap_or_else(read_only_tools);
        if self.worktree && self.tool_names.is_none() {
            tools.extend(["write_file", "edit_file"].map(str::to_owned));
        }
        let mut prompt = format!("{}\n\n{}", self.context, self.prompt).trim().to_owned();
        if !self.skill_names.is_empty() {
            tools.push("skill".to_owned());
            prompt = fill(prompt!("parallel-skills"), &[("TASK", &prompt), ("SKILLS", &self.skill_names.join(", "))]);
        }
        ChildRequest {
            name: self.name(),
            prompt,
            role: self.role.clone(),
            tools: (self.role.is_none() || self.tool_names.is_some()).then_some(tools),
            model: self.model.clone(),
            max_turns: self.max_turns,
            in_worktree: self.worktree,
            ..ChildRequest::default()
        }
    }
}

#[async_trait]
impl Strategy for Parallel {
    fn validate(&self) -> Result<(), String> {
        check_range("the number of tasks", self.tasks.len(), 1..=256)?;
        self.tasks.iter().enumerate().try_for_each(|(at, task)| required(&format!("tasks[{at}].prompt"), &task.prompt))
    }

    fn roles(&self) -> Vec<&str> {
        self.tasks.iter().filter_map(|task| task.role.as_deref()).collect()
    }

    async fn run(&self, run: &Run) -> Result<Report, String> {
        let tasks = self.tasks.iter().enumerate();
        let results = join_all(
            tasks.map(|(at, task)| async move { run.agent(&format!("task-{}", at + 1), task.request()).await }),
        )
        .await;
        let done = results.iter().flatten().count();
        let share = REPORT_BYTES / results.len().max(1);
        let mut text = format!("{done} of {} tasks completed.\n", results.len());
        let mut reports = Vec::new();
        for (task, end) in self.tasks.iter().zip(results) {
            let (status, report, error) = match end {
                Ok(report) => ("completed", report, None),
                Err(Failure { why, text }) if run.is_cancelled() && why.contains("cancelled") => {
                    ("cancelled", text, Some(why))
                }
                Err(Failure { why, text }) => ("failed", text, Some(why)),
            };
            let cut = if report.len() > share { "… [the rest is in result.json]" } else { "" };
            text += &format!("\n## {} ({status})\n{}{cut}\n", task.name(), clip(&report, share));
            reports.push(json!({"task_name": task.name(), "status": status, "report": report, "error": error}));
        }
        Ok(Report { text, data: json!({"reports": reports}), is_useful: done > 0 })
    }
}
