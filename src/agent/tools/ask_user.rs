//! `ask_user`: asks the user a question, with options to choose from.

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::Value;

use crate::kernel::{
    Access, Capabilities, Intent, Param, Question, Reply, Tool, ToolContext, ToolKind, ToolOutput, ToolSpec,
    ToolTraits, parse_arguments,
};

/// The user picks an option with one of the keys 1 to 9.
const MAX_OPTIONS: usize = 9;

pub struct AskUser;

#[derive(Deserialize)]
struct Arguments {
    question: String,
    #[serde(default)]
    options: Vec<String>,
}

#[async_trait]
impl Tool for AskUser {
    fn spec(&self) -> ToolSpec {
        ToolSpec::new(
            "ask_user",
            "Ask the user to choose, when the decision is theirs and a wrong guess would waste work.",
            [Param::string("question").required(), Param::strings("options").about("Best first")],
        )
    }

    fn traits(&self) -> ToolTraits {
        ToolTraits::new(ToolKind::Ask, Capabilities::TALK_TO_USER).trusted()
    }

    fn intent(&self, arguments: &Value) -> Result<Intent, String> {
        let Arguments { question, options } = parse_arguments(arguments)?;
        if options.len() > MAX_OPTIONS {
            return Err(format!("Give at most {MAX_OPTIONS} options."));
        }
        Ok(Intent { summary: question, access: Access::Internal })
    }

    async fn run(&self, arguments: &Value, context: &ToolContext) -> Result<ToolOutput, String> {
        let Arguments { question, options } = parse_arguments(arguments)?;
        match context.ask(Question::Choice { prompt: question, options }).await {
            Some(Reply::Text(answer)) => Ok(answer.into()),
            _ => Err("The user did not answer. Make a sensible assumption and state it.".to_owned()),
        }
    }
}
