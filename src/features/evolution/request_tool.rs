//! The tool with which the model asks for a review of its own conversation.

use std::sync::{Arc, Mutex, PoisonError};

use async_trait::async_trait;
use serde_json::Value;

use crate::kernel::{
    Access, Capabilities, Intent, Param, Tool, ToolContext, ToolKind, ToolOutput, ToolSpec, ToolTraits,
};
use crate::system::text::headline;

/// The focus of a review that the model has asked for.
pub type RequestedFocus = Arc<Mutex<Option<String>>>;

pub struct RequestTool(pub RequestedFocus);

impl RequestTool {
    pub const NAME: &str = "request_evolution_review";
}

#[async_trait]
impl Tool for RequestTool {
    fn spec(&self) -> ToolSpec {
        ToolSpec::new(
            Self::NAME,
            "Have this conversation reviewed for lasting lessons, after this turn.",
            [Param::string("focus")],
        )
    }

    fn traits(&self) -> ToolTraits {
        ToolTraits::new(ToolKind::Other, Capabilities::LEARN | Capabilities::PERSIST).unlisted().trusted()
    }

    fn intent(&self, arguments: &Value) -> Result<Intent, String> {
        Ok(Intent { access: Access::Internal, summary: headline(arguments["focus"].as_str().unwrap_or_default(), 300) })
    }

    async fn run(&self, arguments: &Value, _: &ToolContext) -> Result<ToolOutput, String> {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = Some(self.intent(arguments)?.summary);
        Ok("It will be reviewed in the background. The user decides on its lessons.".to_owned().into())
    }
}
