//! `spawn_subagent`: a child in front, or in the background.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::Value;

use crate::kernel::{
    Access, Capabilities, ChildRequest, Intent, Launcher, Outcome, Param, Status, Tool, ToolContext, ToolKind,
    ToolOutput, ToolSpec, ToolTraits, parse_arguments,
};
use crate::system::text::headline;

pub struct SpawnTool {
    pub launcher: Arc<dyn Launcher>,
    /// How long a child stays in front.
    pub patience: Duration,
}

#[derive(Deserialize)]
struct Arguments {
    prompt: String,
    name: Option<String>,
    role: Option<String>,
    tool_names: Option<Vec<String>>,
    model: Option<String>,
    #[serde(default)]
    background: bool,
    #[serde(default)]
    fork: bool,
    #[serde(default)]
    worktree: bool,
}

impl SpawnTool {
    pub const NAME: &str = "spawn_subagent";
    /// A role may put its child in the background as soon as it starts.
    const LOOK_AGAIN: Duration = Duration::from_millis(200);
}

#[async_trait]
impl Tool for SpawnTool {
    fn spec(&self) -> ToolSpec {
        ToolSpec::new(
            Self::NAME,
            "Give a self-contained task to another agent, and get its report. It sees only the prompt. Calls in one answer run together.",
            [
                Param::string("prompt").required(),
                Param::string("name"),
                Param::string("role"),
                Param::strings("tool_names"),
                Param::string("model"),
                Param::boolean("background").about("The report arrives by itself"),
                Param::boolean("fork").about("It also sees this conversation"),
                Param::boolean("worktree").about("It edits a copy, and returns a patch"),
            ],
        )
    }

    fn traits(&self) -> ToolTraits {
        ToolTraits::new(ToolKind::Other, Capabilities::DELEGATE)
    }

    fn intent(&self, arguments: &Value) -> Result<Intent, String> {
        let Arguments { prompt, role, .. } = parse_arguments(arguments)?;
        if prompt.trim().is_empty() {
            return Err("The argument \"prompt\" is empty.".to_owned());
        }
        let role = role.map(|role| format!("{role}: ")).unwrap_or_default();
        Ok(Intent { access: Access::Delegate, summary: role + &headline(&prompt, 200) })
    }

    async fn run(&self, arguments: &Value, context: &ToolContext) -> Result<ToolOutput, String> {
        let Arguments { prompt, name, role, tool_names, model, background, fork, worktree } =
            parse_arguments(arguments)?;
        let given = |text: Option<String>| text.filter(|text| !text.trim().is_empty());
        let (name, role) = (headline(&given(name).unwrap_or(prompt.clone()), 40), given(role));
        role.iter().try_for_each(|role| self.launcher.check_role(role))?;
        let is_background = Arc::new(AtomicBool::new(background));
        let order = ChildRequest {
            name: name.clone(),
            prompt,
            role,
            tools: tool_names,
            model: given(model),
            is_fork: fork,
            in_worktree: worktree,
            is_background: is_background.clone(),
            ..ChildRequest::default()
        };
        let (launcher, parent, started) = (self.launcher.clone(), context.parent()?.clone(), std::time::Instant::now());
        let awaited = parent.control.await_work();
        let mut child = Box::pin(async move { launcher.launch(order, &parent).await });
        while !is_background.load(Ordering::Relaxed) {
            if let Ok(outcome) = tokio::time::timeout(Self::LOOK_AGAIN.min(self.patience), &mut child).await {
                return report(outcome).map(ToolOutput::from);
            }
            is_background.fetch_or(started.elapsed() >= self.patience, Ordering::Relaxed);
        }
        let started = format!(
            "\"{name}\" is working in the background. Its report arrives by itself: go on, or end your turn to wait for it."
        );
        tokio::spawn(async move {
            let (Ok(text) | Err(text)) = report(child.await);
            awaited.report(format!("[The report of your sub-agent \"{name}\", not a message from the user]\n{text}"));
        });
        Ok(started.into())
    }
}

fn report(Outcome { status, text, error, .. }: Outcome) -> Result<String, String> {
    let words = if text.trim().is_empty() { String::new() } else { format!("\nWhat it last said:\n{text}") };
    match status {
        Status::Completed => Ok(text),
        Status::Cancelled => Err(format!("The sub-agent was cancelled.{words}")),
        _ => Err(format!("The sub-agent failed: {}{words}", error.unwrap_or_default())),
    }
}
