//! What a Runner does besides a task: a side question, the user's own command, a summary, or a rewind.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use serde_json::Value;

use super::calls::Caller;
use super::context_window::Unchanged;
use super::prover::{Check, CheckRunner, Prover};
use super::request::RequestKind;
use super::{Halt, Journal, Run, Runner};
use crate::kernel::{
    Activity, Block, Entry, EventKind, History, Message, Origin, Outcome, Part, Purpose, Question, Record, Reply,
    Session, SessionError, Spend, ToolCall, ToolOutput, ToolResult,
};

const ASIDE: &str = include_str!("../../../config/prompts/aside.md");
const OWN_CALL: &str = include_str!("../../../config/prompts/own-call.md");
const SHARED: &str = include_str!("../../../config/prompts/shared-command.md");

impl Runner {
    /// One answer that sees the conversation and does not join it. Only its cost is stored.
    pub async fn ask_aside(&mut self, question: &str) -> Outcome {
        let mut run = self.begin();
        run.first_seq = None;
        let ended = run.answer_aside(question).await;
        run.finish(ended).await
    }

    /// Runs the command and adds its output to the conversation, without asking the model.
    pub async fn share(&mut self, command: &dyn Check) -> Outcome {
        let mut run = self.begin();
        let ended = run.share(command).await;
        run.finish(ended).await
    }

    /// Does work that runs checks and asks no model. Its result is `None` if it failed or was interrupted.
    pub async fn run_checks<T>(
        &mut self,
        work: impl for<'r> FnOnce(&'r mut dyn CheckRunner) -> BoxFuture<'r, Result<T, Halt>>,
    ) -> (Outcome, Option<T>) {
        let mut run = self.begin();
        let (ended, result) = match work(&mut run).await {
            Ok(result) => (Ok(()), Some(result)),
            Err(halt) => (Err(halt), None),
        };
        (run.finish(ended).await, result)
    }

    /// Calls a tool without the model. A person's own call, which needs no gate, joins the conversation.
    pub async fn call(
        &mut self,
        tool: &str,
        arguments: Value,
        prover: Option<Arc<dyn Prover>>,
    ) -> (Outcome, ToolOutput) {
        let mut run = self.begin();
        run.prover = prover;
        let mut output = ToolOutput::failed("The call did not run.");
        let ended = run.call(tool, arguments, &mut output).await;
        (run.finish(ended).await, output)
    }

    /// Asks the user something between two runs. `None` if that is interrupted.
    pub async fn ask_user(&mut self, question: Question) -> Option<Reply> {
        self.control.ask(question, &self.new_emitter()).await
    }

    /// Stores something that the user saw, for a later replay.
    pub async fn record(&mut self, activity: Activity) -> Result<(), SessionError> {
        self.journal.start(&self.parts).await?;
        self.journal.record(Record::Activity(activity)).await
    }

    /// Summarises the older turns now.
    pub async fn compact(&mut self, focus: &str) -> Outcome {
        let mut run = self.begin();
        let ended = run.compact_now(focus).await;
        run.finish(ended).await
    }

    pub async fn rename(&mut self, title: String) -> Result<(), SessionError> {
        self.journal.record(Record::Title(self.parts.redactor.redact(title))).await?;
        self.journal.session.sync().await
    }

    /// Goes back to just before the entry `seq`. The log keeps the entries that are undone.
    pub async fn rewind(&mut self, seq: u64, log: Vec<Entry>) -> Result<(), SessionError> {
        self.journal.rewind(seq.saturating_sub(1), log).await
    }

    /// Adds news for the model to the conversation.
    pub async fn add_news_message(&mut self, news: &str) -> Result<(), SessionError> {
        self.journal.user_message(Origin::Runner, vec![Part::text(news)]).await
    }

    pub fn switch(&mut self, session: Box<dyn Session>, history: History) {
        self.journal = Journal { session, history };
    }

    /// Keeps the history, and writes later entries to this session. Returns the previous session.
    pub fn replace_session(&mut self, session: Box<dyn Session>) -> Box<dyn Session> {
        std::mem::replace(&mut self.journal.session, session)
    }
}

impl Run<'_> {
    async fn answer_aside(&mut self, question: &str) -> Result<(), Halt> {
        self.open_epoch().await?;
        let question = Message::from_runner(self.parts.redactor.redact(format!("{ASIDE}\n{question}")));
        let answer = self.ask_model(RequestKind::Aside(&question)).await?;

        self.outcome.turns = 1;
        self.outcome.text = Block::text_of(&answer.blocks);
        self.events.emit(EventKind::Response { text: self.outcome.text.clone(), cut_off: false });
        self.record_spend(Spend::of(&*self.provider(), &answer, Purpose::Chat)).await?;

        if self.outcome.text.trim().is_empty() {
            return Err(Halt::Failed(
                "the model gave no answer; it may need its tools. Ask it as an ordinary message.".to_owned(),
            ));
        }
        Ok(())
    }

    async fn call(&mut self, tool: &str, arguments: Value, output: &mut ToolOutput) -> Result<(), Halt> {
        if self.parent.is_some() {
            *output = self.run_alone(tool, arguments, Caller::Agent).await?;
        } else {
            self.open_epoch().await?;
            self.begin_checkpoints();
            *output = self.run_alone(tool, arguments, Caller::User).await?;
            self.add_output_message(&format!("{OWN_CALL}{}", output.text)).await?;

            let result = ToolResult {
                call_id: ToolCall::random_id(),
                text: output.text.clone(),
                is_error: output.is_error,
                details: Box::new(output.details.for_log()),
                ..ToolResult::default()
            };
            self.journal.record(Record::Activity(Activity::Call { tool: tool.to_owned(), result })).await?;
        }
        if self.cancel.is_cancelled() { Err(Halt::Cancelled) } else { Ok(()) }
    }

    async fn compact_now(&mut self, focus: &str) -> Result<(), Halt> {
        self.open_epoch().await?;
        // Whoever asks for it wants the conversation shorter, however large the window is.
        let window = self.window().min(self.journal.history.tokens().saturating_mul(2));
        self.compact(focus, window, true).await?.map_err(|unchanged| {
            Halt::Failed(match unchanged {
                Unchanged::NothingOlder => "the conversation is too short to gain from a summary.".to_owned(),
                Unchanged::Failed(why) => {
                    format!("the conversation stays as it is, since no summary could be made: {why}")
                }
            })
        })
    }

    async fn share(&mut self, command: &dyn Check) -> Result<(), Halt> {
        self.open_epoch().await?;
        let (_, record) = self.run_typed_command(command).await?;
        self.add_output_message(&format!("{SHARED}\n{record}")).await
    }
}
