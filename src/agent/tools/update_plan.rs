//! `update_plan`: shows the user a checklist while the agent works.

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::kernel::{
    Access, Capabilities, Intent, Param, PlanStep, StepState, Tool, ToolContext, ToolKind, ToolOutput, ToolSpec,
    ToolTraits, parse_arguments,
};

const MAX_STEPS: usize = 50;

pub struct UpdatePlan;

#[derive(Deserialize)]
struct Arguments {
    steps: Vec<PlanStep>,
}

#[async_trait]
impl Tool for UpdatePlan {
    fn spec(&self) -> ToolSpec {
        let fields = json!({"text": {"type": "string"}, "state": {"type": "string", "enum": StepState::WORDS}});
        let step = json!({"type": "object", "properties": fields, "required": ["text", "state"]});
        ToolSpec::new(
            "update_plan",
            "Show your plan for a long task. Send the whole list as steps get done.",
            [Param::new("steps", json!({"type": "array", "items": step})).required()],
        )
    }

    fn traits(&self) -> ToolTraits {
        ToolTraits::new(ToolKind::Other, Capabilities::SHOW_PLAN).trusted()
    }

    fn intent(&self, arguments: &Value) -> Result<Intent, String> {
        let Arguments { steps } = parse_arguments(arguments)?;
        if steps.len() > MAX_STEPS {
            return Err(format!("A plan has at most {MAX_STEPS} steps."));
        }
        let done = steps.iter().filter(|step| step.state == StepState::Done).count();
        Ok(Intent { summary: format!("{done}/{}", steps.len()), access: Access::Internal })
    }

    async fn run(&self, arguments: &Value, _: &ToolContext) -> Result<ToolOutput, String> {
        let mut output = ToolOutput::from("Shown.".to_owned());
        output.details.plan = Some(parse_arguments::<Arguments>(arguments)?.steps);
        Ok(output)
    }
}
