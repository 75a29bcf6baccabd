//! `task_status`: lists the state of an agent's children, or cancels one.

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::Value;

use crate::agent::children::{ChildRegistry, tree};
use crate::config::Words;
use crate::kernel::{
    Access, Capabilities, Intent, Param, Tool, ToolContext, ToolKind, ToolOutput, ToolSpec, ToolTraits,
};

const MAX_LINES: usize = 50;

pub struct StatusTool(pub Arc<ChildRegistry>);

impl StatusTool {
    pub const NAME: &str = "task_status";
}

#[async_trait]
impl Tool for StatusTool {
    fn spec(&self) -> ToolSpec {
        ToolSpec::new(
            Self::NAME,
            "List your sub-agents, or cancel one. Never poll it to wait.",
            [Param::string("cancel")],
        )
    }

    fn traits(&self) -> ToolTraits {
        ToolTraits::new(ToolKind::Other, Capabilities::DELEGATE).unlisted()
    }

    fn intent(&self, arguments: &Value) -> Result<Intent, String> {
        Ok(Intent { access: Access::Internal, summary: arguments["cancel"].as_str().unwrap_or_default().to_owned() })
    }

    async fn run(&self, arguments: &Value, context: &ToolContext) -> Result<ToolOutput, String> {
        let mut children = self.0.all();
        let own_id = children.iter().find(|child| child.session_id == context.session_id).map(|child| child.id);
        children.retain(|child| child.parent_id == own_id);
        let Some(name) = arguments["cancel"].as_str().filter(|name| !name.is_empty()) else {
            let lines = tree(&children[children.len().saturating_sub(MAX_LINES)..], Words::default());
            return Ok(if lines.is_empty() { "You have started none.".to_owned() } else { lines.join("\n") }.into());
        };
        let child = self.0.named(name).filter(|child| child.parent_id == own_id && !child.has_ended());
        let child = child.ok_or("None of your sub-agents with that number or name is working.")?;
        self.0.cancel(child.id);
        Ok(format!("Cancelled #{} {}.", child.id, child.name).into())
    }
}
