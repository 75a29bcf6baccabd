//! `spawn_subagent`: starts a sub-agent, in the foreground or in the background.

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
    /// How long a child runs in the foreground before it moves to the background.
    pub foreground_timeout: Duration,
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
    /// How often to check whether the child has moved to the background, which its role may cause as soon as it starts.
    const POLL_INTERVAL: Duration = Duration::from_millis(200);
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
        let non_empty = |text: Option<String>| text.filter(|text| !text.trim().is_empty());
        let name = headline(&non_empty(name).unwrap_or(prompt.clone()), 40);
        let role = non_empty(role);
        if let Some(role) = &role {
            self.launcher.check_role(role)?;
        }
        let is_background = Arc::new(AtomicBool::new(background));
        let request = ChildRequest {
            name: name.clone(),
            prompt,
            role,
            tools: tool_names,
            model: non_empty(model),
            is_fork: fork,
            in_worktree: worktree,
            is_background: is_background.clone(),
            ..ChildRequest::default()
        };
        let launcher = self.launcher.clone();
        let parent = context.parent()?.clone();
        let started = std::time::Instant::now();
        let awaited = parent.control.await_work();
        let mut child = Box::pin(async move { launcher.launch(request, &parent).await });
        while !is_background.load(Ordering::Relaxed) {
            if let Ok(outcome) =
                tokio::time::timeout(Self::POLL_INTERVAL.min(self.foreground_timeout), &mut child).await
            {
                return report(outcome).map(ToolOutput::from);
            }
            if started.elapsed() >= self.foreground_timeout {
                is_background.store(true, Ordering::Relaxed);
            }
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
    let last_output = if text.trim().is_empty() { String::new() } else { format!("\nWhat it last said:\n{text}") };
    match status {
        Status::Completed => Ok(text),
        Status::Cancelled => Err(format!("The sub-agent was cancelled.{last_output}")),
        _ => Err(format!("The sub-agent failed: {}{last_output}", error.unwrap_or_default())),
    }
}
