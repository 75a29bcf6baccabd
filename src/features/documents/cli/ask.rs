//! `kongming docs ask`.

use clap::Args;
use serde_json::json;

use super::Sought;
use crate::config::flags::LocationFlags;
use crate::config::flags::ModelChoice;
use crate::features::documents::index::Inquiry;
use crate::features::support::model_caller::ModelCaller;
use crate::kernel::{Outcome, Part};
use crate::system::console;

#[derive(Args)]
pub struct Ask {
    #[command(flatten)]
    sought: Sought,
    #[command(flatten)]
    model: ModelChoice,
}

impl Ask {
    pub async fn execute(self, place: &LocationFlags, is_json: bool) -> anyhow::Result<u8> {
        let config = self.model.load(place)?;
        let room = config.model()?.preset.window() / 2;
        let inquiry = Inquiry::new(self.sought.text(), self.sought.find(&config).await?, room);
        let asked = match inquiry.message(&config) {
            Some(text) => Some(ModelCaller::new(&config, "reading the passages")?.ask(vec![Part::text(text)]).await?),
            None => None,
        };
        let outcome = match asked.transpose() {
            Ok(outcome) => outcome,
            Err(code) => return Ok(code),
        };
        let answer = inquiry.answer(outcome.as_ref().map(|outcome| outcome.text.as_str()));
        if is_json {
            let (mut record, Outcome { usage, cost, .. }) = (json!(answer), outcome.unwrap_or_default());
            (record["usage"], record["cost"]) = (json!(usage), json!(cost));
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
