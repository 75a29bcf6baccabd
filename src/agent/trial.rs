//! Holds an eval's conversations.

use std::sync::Arc;

use futures_util::future::LocalBoxFuture;

use super::{Agent, Audience, Host, Schema, SessionChoice};
use crate::config::STAND_IN;
use crate::features::evals::Job;
use crate::kernel::{Outcome, Part, Status};

pub fn work(job: Job) -> LocalBoxFuture<'static, Outcome> {
    let failed = |error| Outcome { status: Status::Failed, error: Some(format!("{error:#}")), ..Outcome::default() };
    Box::pin(async move { converse(job).await.unwrap_or_else(failed) })
}

async fn converse(job: Job) -> anyhow::Result<Outcome> {
    let Job { mut config, session, messages, mut skill, schema, tools, scripted_model, sink, control, cancel } = job;
    if scripted_model.is_some() {
        config.catalog.add_stand_in()?;
        let settings = &mut config.settings;
        (settings.model.preset_id, settings.model.reasoning_effort) = (STAND_IN.to_owned(), None);
        (settings.compactor.preset_id, settings.runner.max_cost, settings.web_search.enabled) = (None, None, false);
        config.withheld_tools.push("web_fetch");
    }
    let host = Host { is_whole_program: false, tools, scripted_model, ..Host::new(Audience::Program, sink, control) };
    let mut agent = Agent::open(config, SessionChoice::Named(session), host)?;
    let form = schema.map(|schema| Schema::new(&schema)).transpose().map_err(anyhow::Error::msg)?;
    agent.form = form.map(|form| Arc::new(form) as _);
    let mut outcome = Outcome::default();
    for text in messages {
        let mut message = vec![Part::text(text)];
        if let Some(name) = skill.take() {
            message.extend(agent.invoke(&name, "").await?.into_iter().flatten());
        }
        outcome = agent.run_unless(message, &cancel).await;
        if !matches!(outcome.status, Status::Completed | Status::Blocked) {
            break;
        }
    }
    agent.close().await;
    Ok(outcome)
}
