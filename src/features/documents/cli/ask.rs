//! `kongming docs ask`: has a model answer a question from the passages that match it.

use clap::Args;
use serde_json::json;

use super::search_arguments::SearchArguments;
use crate::config::flags::LocationFlags;
use crate::config::flags::ModelChoice;
use crate::features::documents::index::QuestionWithPassages;
use crate::features::support::model_caller::ModelCaller;
use crate::kernel::{Outcome, Part};
use crate::system::console;

#[derive(Args)]
pub struct Ask {
    #[command(flatten)]
    query: SearchArguments,
    #[command(flatten)]
    model: ModelChoice,
}

impl Ask {
    pub async fn execute(self, place: &LocationFlags, is_json: bool) -> anyhow::Result<u8> {
        let config = self.model.load(place)?;
        let max_tokens = config.model()?.preset.window() / 2;
        let hits = self.query.find(&config).await?;
        let question = QuestionWithPassages::new(self.query.text(), hits, max_tokens);

        let mut outcome = None;
        if let Some(text) = question.message(&config) {
            match ModelCaller::new(&config, "reading the passages")?.ask(vec![Part::text(text)]).await? {
                Ok(answered) => outcome = Some(answered),
                Err(code) => return Ok(code),
            }
        }

        let answer = question.answer(outcome.as_ref().map(|outcome| outcome.text.as_str()));
        if is_json {
            let Outcome { usage, cost, .. } = outcome.unwrap_or_default();
            let mut record = json!(answer);
            record["usage"] = json!(usage);
            record["cost"] = json!(cost);
            console::json(&record)?;
        } else {
            console::line(&answer.render(&config))?;
        }

        if !answer.unknown_citations.is_empty() {
            console::warn(&format!(
                "the answer cites {:?}, but no such passage was retrieved.",
                answer.unknown_citations
            ));
        }
        if answer.is_unsupported() {
            console::warn("the answer cites no passage, so it may not come from your documents.");
        }
        Ok(0)
    }
}
