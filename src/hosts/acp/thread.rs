//! One session of an editor: a task that owns the agent, and takes its prompts in turn.

use std::sync::Arc;

use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinHandle;

use super::updates::Updates;
use super::{Editor, input};
use crate::agent::{Agent, Audience, Host, ModeSwitch, SessionChoice};
use crate::config::Config;
use crate::conversation::commands::{self, Author, Effect, REGISTRY};
use crate::kernel::{Command, Control, Status};

/// An editor has its own ways to do these.
const NOT_HERE: [&str; 8] = ["new", "sessions", "resume", "clear", "fork", "copy", "quit", "help"];

/// A stop reason, or why the prompt failed.
type Ended = anyhow::Result<&'static str>;

enum Job {
    Begin,
    Prompt(Value, oneshot::Sender<Ended>),
}

pub struct Thread {
    pub mode: ModeSwitch,
    updates: Arc<Updates>,
    control: Control,
    jobs: mpsc::UnboundedSender<Job>,
    task: JoinHandle<()>,
}

impl Thread {
    /// Replays what the session holds.
    pub fn open(config: Config, choice: SessionChoice, editor: Editor, is_first: bool) -> anyhow::Result<Self> {
        let control = Control::default();
        let updates = Arc::new(Updates::new(editor, control.clone(), config.cwd.clone()));
        let host = Host { is_whole_program: is_first, ..Host::new(Audience::Person, updates.clone(), control.clone()) };
        let mut agent = Agent::open(config, choice, host)?;
        let _ = updates.session_id.set(agent.session_id().to_string());
        updates.replay(&agent.transcript());
        let (mode, (jobs, mut inbox), sink, reset) =
            (agent.summary().approval, mpsc::unbounded_channel(), updates.clone(), control.clone());
        let task = tokio::spawn(async move {
            while let Some(job) = inbox.recv().await {
                match job {
                    Job::Begin => begin(&mut agent, &sink).await,
                    Job::Prompt(blocks, done) => {
                        let ended = answer(&mut agent, &blocks, &sink).await;
                        agent.notices.drain(..).for_each(|notice| sink.warn(&notice));
                        reset.reset();
                        let _ = done.send(ended);
                    }
                }
            }
            agent.close().await;
        });
        Ok(Self { mode, updates, control, jobs, task })
    }

    pub fn id(&self) -> String {
        self.updates.session_id.get().cloned().unwrap_or_default()
    }

    /// The editor now knows the session, and can be told things about it.
    pub fn begin(&self) {
        let _ = self.jobs.send(Job::Begin);
    }

    pub fn prompt(&self, blocks: Value) -> oneshot::Receiver<Ended> {
        // A cancel that came between two prompts is for neither.
        if self.control.cancellation().is_cancelled() && !self.updates.is_running() {
            self.control.reset();
        }
        let (done, ended) = oneshot::channel();
        let _ = self.jobs.send(Job::Prompt(blocks, done));
        ended
    }

    pub fn interrupt(&self) {
        self.control.send(Command::Interrupt);
    }

    pub async fn close(self) {
        self.interrupt();
        drop(self.jobs);
        let _ = self.task.await;
    }
}

async fn begin(agent: &mut Agent, updates: &Updates) {
    agent.notices.drain(..).for_each(|notice| updates.warn(&notice));
    agent.greet().await;
    agent.await_servers().await;
    let words = agent.config.words();
    let ours = REGISTRY.iter().filter(|slash| !NOT_HERE.contains(&slash.name));
    let ours = ours
        .map(|slash| json!({"name": slash.name, "description": slash.help(words), "input": {"hint": slash.argument}}));
    let brought = agent.extensions.commands().into_iter();
    let brought =
        brought.map(|extra| json!({"name": extra.name, "description": extra.description, "input": {"hint": ""}}));
    updates.send("available_commands_update", json!({"availableCommands": ours.chain(brought).collect::<Value>()}));
}

async fn answer(agent: &mut Agent, blocks: &Value, updates: &Updates) -> Ended {
    let (blocks, attacher, cancel) = (blocks.clone(), agent.attacher(), agent.control().cancellation());
    let (line, attached) = tokio::task::spawn_blocking(move || input::prompt(&blocks, &attacher, &cancel)).await?;
    if let commands::Line::Slash { name, .. } = commands::Line::parse(&line)
        && NOT_HERE.contains(&&*name.to_lowercase())
    {
        anyhow::bail!("/{name} is for the terminal; use the editor's own way");
    }
    anyhow::ensure!(!line.is_empty() || !attached.is_empty(), "the prompt is empty");
    let (line, before) = (if line.is_empty() { "(see the attachment)" } else { &line }, agent.summary().approval.get());
    let effect = commands::submit_with(agent, line, attached, Author::Person).await?;
    let summary = agent.summary();
    updates.send("usage_update", json!({"used": summary.context.tokens, "size": summary.window}));
    if summary.approval.get() != before {
        updates.send("current_mode_update", json!({"currentModeId": summary.approval.get()}));
    }
    let Effect::Ran(outcome) = effect else {
        updates.say("agent_message_chunk", &format!("```\n{}\n```\n", effect.plain()));
        return Ok("end_turn");
    };
    Ok(match outcome.status {
        Status::Completed | Status::Blocked => "end_turn",
        Status::Cancelled => "cancelled",
        Status::Failed => anyhow::bail!(outcome.error.unwrap_or_default()),
        Status::Limit => {
            outcome.error.iter().for_each(|error| updates.warn(error));
            "max_turn_requests"
        }
    })
}
