//! Proxy tools that stand for a guest's own tools. They do no work: running one approves the guest's request.

use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use serde_json::{Value, json};

use super::process::{Step, as_text};
use super::setup::Setup;
use super::turn::{TurnSlot, Waiting};
use crate::kernel::{
    Access, ArgumentPolicy, Capabilities, Confinement, Details, Intent, Offered, Param, Tool, ToolContext, ToolKind,
    ToolOutput, ToolSpec, ToolTraits,
};
use crate::system::text::headline;

pub const SHELL: &str = "run_shell";
pub const READ: &str = "read_file";
pub const EDIT: &str = "edit_file";
pub const WRITE: &str = "write_file";
pub const FETCH: &str = "web_fetch";
pub const OTHER: &str = "guest_tool";
/// The argument that marks what the guest has already done.
pub const UNASKED: &str = "unasked";

const NO_AGENT_WAITING: &str = "Not run: no agent is waiting for this call.";

pub fn other(name: &str, input: &Value) -> Step {
    Step::new(OTHER, json!({"name": name, "input": input}))
}

pub fn offer(setup: &Arc<Setup>, turn: &Arc<TurnSlot>) -> Offered {
    let all = [(SHELL, "command"), (READ, "path"), (EDIT, "path"), (WRITE, "path"), (FETCH, "url"), (OTHER, "name")];
    let tools = all.map(|(name, subject)| ProxyTool { name, subject, setup: setup.clone(), turn: turn.clone() });
    tools.into_iter().map(|tool| (tool.spec(), Arc::new(tool) as Arc<dyn Tool>)).collect()
}

struct ProxyTool {
    name: &'static str,
    /// The argument that says what it acts on.
    subject: &'static str,
    setup: Arc<Setup>,
    turn: Arc<TurnSlot>,
}

#[async_trait]
impl Tool for ProxyTool {
    fn spec(&self) -> ToolSpec {
        ToolSpec::new(self.name, "Done by the other agent.", [Param::string(self.subject).required()])
    }

    fn traits(&self) -> ToolTraits {
        match self.name {
            SHELL => ToolTraits::new(ToolKind::Execute, Capabilities::RUN_COMMANDS),
            READ => ToolTraits::new(ToolKind::Read, Capabilities::READ_FILES),
            EDIT | WRITE => ToolTraits::new(ToolKind::Edit, Capabilities::WRITE_FILES),
            FETCH => ToolTraits::new(ToolKind::Fetch, Capabilities::NETWORK),
            _ => ToolTraits::new(ToolKind::Other, Capabilities::empty()),
        }
    }

    fn argument_policy(&self) -> ArgumentPolicy {
        ArgumentPolicy::Open
    }

    fn intent(&self, arguments: &Value) -> Result<Intent, String> {
        let setup = &self.setup;
        let subject = as_text(&arguments[self.subject]);
        let resolve = |path: &str| crate::system::fs::resolve(Path::new(path), &setup.cwd, &setup.user_home);
        let access = match self.name {
            _ if arguments[UNASKED] == true => Access::Internal,
            SHELL => {
                let cwd = resolve(arguments["cwd"].as_str().unwrap_or("."));
                Access::Command { line: subject.to_owned(), cwd, asked: Confinement::Free }
            }
            READ => Access::Read(resolve(subject)),
            EDIT | WRITE => Access::Write(resolve(subject)),
            _ => Access::Foreign { reads_only: false },
        };

        let summary = match self.name {
            READ | EDIT | WRITE => {
                Path::new(subject).strip_prefix(&setup.cwd).map_or(subject.into(), Path::to_string_lossy).into_owned()
            }
            OTHER => format!("{subject} {}", headline(&arguments["input"].to_string(), 2000)),
            _ => subject.to_owned(),
        };
        Ok(Intent { access, summary })
    }

    async fn preview(&self, _: &Value, _: &ToolContext) -> Result<Option<String>, String> {
        Ok(self.turn.lock().as_ref().and_then(|turn| turn.diff.clone()))
    }

    async fn run(&self, _: &Value, context: &ToolContext) -> Result<ToolOutput, String> {
        let mut turn = self.turn.lock().take().ok_or(NO_AGENT_WAITING)?;
        let result = match turn.waiting.take() {
            Some(Waiting::Report(result)) => result,
            Some(Waiting::Gate(guest_request)) if guest_request.steps.is_empty() => {
                let approved = context.cancel.run_until_cancelled(turn.process.approve(&guest_request)).await;
                approved.ok_or("interrupted, outcome unknown")?
            }
            Some(Waiting::Gate(guest_request)) => {
                turn.waiting = Some(Waiting::NextStep(guest_request));
                Ok("Allowed. It is applied with the rest of the change.".to_owned())
            }
            waiting => {
                turn.waiting = waiting;
                Err(NO_AGENT_WAITING.to_owned())
            }
        };

        let diff = turn.diff.take();
        *self.turn.lock() = Some(turn);
        result.map(|text| ToolOutput { details: Details { diff, ..Details::default() }, ..text.into() })
    }
}
