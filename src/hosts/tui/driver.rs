//! Owns the agent, so that the interface only sends lines and draws what comes back.

use std::io::Write;
use std::sync::Arc;

use tokio::sync::mpsc;
use tokio::task::JoinHandle;

use crate::agent::{Agent, Summary};
use crate::conversation::commands::{self, Author, Effect, Line};
use crate::kernel::{Event, EventKind, EventSink, Status};

pub enum Update {
    Event(EventKind),
    /// A line has been dealt with.
    Done(Box<Done>),
}

pub struct Done {
    pub effect: Result<Effect, String>,
    pub summary: Summary,
    pub notices: Vec<String>,
}

struct Forward(mpsc::UnboundedSender<Update>);

impl EventSink for Forward {
    fn emit(&self, event: &Event) {
        // A hook may fail after the screen has been given back.
        if let (Err(_), EventKind::Warning { text }) = (self.0.send(Update::Event(event.kind.clone())), &event.kind) {
            let _ = writeln!(std::io::stderr(), "kongming: warning: {}", crate::system::text::sanitize(text));
        }
    }
}

pub fn sink(updates: mpsc::UnboundedSender<Update>) -> Arc<dyn EventSink> {
    Arc::new(Forward(updates))
}

/// Deals with lines until their sender is dropped, and then hands the agent back.
pub fn start(
    mut agent: Agent,
    updates: mpsc::UnboundedSender<Update>,
) -> (mpsc::UnboundedSender<String>, JoinHandle<Agent>) {
    let (lines, mut inbox) = mpsc::unbounded_channel::<String>();
    let task = tokio::spawn(async move {
        agent.greet().await;
        while let Some(line) = inbox.recv().await {
            let effect = submit(&mut agent, &line).await.map_err(|error| format!("{error:#}"));
            let _ = updates.send(Update::Done(Box::new(Done {
                effect,
                summary: agent.summary(),
                notices: std::mem::take(&mut agent.notices),
            })));
            agent.greet().await;
        }
        agent
    });
    (lines, task)
}

/// A message that is interrupted before any answer is taken back, as if it had not been sent.
async fn submit(agent: &mut Agent, line: &str) -> anyhow::Result<Effect> {
    let first_new = agent.history().next_seq();
    let effect = commands::submit(agent, line, Author::Person).await?;
    let is_unanswered = matches!(&effect, Effect::Ran(outcome) if outcome.status == Status::Cancelled && outcome.turns == 0 && outcome.text.is_empty());
    let new: Vec<(u64, &str)> = agent.history().prompts().rev().take_while(|(seq, _)| *seq >= first_new).collect();
    match (Line::parse(line), &new[..]) {
        (Line::Message, &[(seq, _)]) if is_unanswered => {
            agent.rewind(seq).await?;
            Ok(Effect::Draft { notice: agent.config.words().get("interrupted").to_owned(), text: line.to_owned() })
        }
        _ => Ok(effect),
    }
}
