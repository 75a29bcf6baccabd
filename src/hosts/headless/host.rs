//! A conversation whose events go to stdout and stderr, and which signals interrupt.

use std::path::PathBuf;
use std::sync::Arc;

use futures_util::future::LocalBoxFuture;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::printer::{Format, Printer, Style};
use crate::agent::{Options, SessionChoice};
use crate::config::{Config, ConfigError};
use crate::conversation::{self, Conversation, Ended, HostTraits, Input};
use crate::kernel::{Audience, Part, ToolOutput};
use crate::system::process::{Signal, Signals};

pub struct Headless {
    pub(super) conversation: Conversation,
    pub(super) printer: Arc<Printer>,
    pub(super) signals: Signals,
}

impl Headless {
    pub fn for_one_task(config: Config, session: SessionChoice, style: Style) -> anyhow::Result<Self> {
        let traits = HostTraits { waits_for_servers: true, ..HostTraits::default() };
        Self::open(config, session, Audience::Program, traits, Printer::new(style))
    }

    pub(super) fn open(
        config: Config,
        session: SessionChoice,
        audience: Audience,
        traits: HostTraits,
        printer: Printer,
    ) -> anyhow::Result<Self> {
        let printer = Arc::new(printer);
        let options = Options { session, audience, is_whole_program: true, ..Options::default() };
        let conversation = conversation::open(config, options, traits, printer.clone())?;
        conversation.start();
        Ok(Self { conversation, printer, signals: Signals::listen()? })
    }

    /// Reads the files as parts of a message.
    pub fn attach(&self, files: &[PathBuf]) -> Result<Vec<Part>, ConfigError> {
        let Some(agent) = self.conversation.agent_state().filter(|_| !files.is_empty()) else { return Ok(Vec::new()) };
        agent.attacher.attach_all(files.iter().map(AsRef::as_ref), &CancellationToken::new())
    }

    /// Runs the input to its end. Returns the exit code, and how it ended.
    pub async fn run(&mut self, input: Input) -> anyhow::Result<(u8, Ended)> {
        let (ended, signal) = self.wait_for(self.conversation.run(input)).await;
        let ended = ended?;
        Ok((exit_code(&ended, signal), ended))
    }

    /// Waits for work of the conversation. A signal that comes meanwhile interrupts it, and is returned too.
    pub(super) async fn wait_for<T>(&mut self, work: impl Future<Output = T>) -> (T, Option<Signal>) {
        let mut work = std::pin::pin!(work);
        let mut received = None;
        loop {
            tokio::select! {
                done = &mut work => return (done, received),
                signal = self.signals.next() => {
                    received = Some(signal);
                    self.conversation.interrupt();
                }
            }
        }
    }

    /// Closes the conversation, and passes on how its work ended.
    pub async fn close<T>(mut self, ended: anyhow::Result<T>) -> anyhow::Result<T> {
        self.conversation.stop().await;
        tokio::select! {
            () = self.conversation.closed() => {}
            _ = self.signals.next() => {}
        }
        self.printer.check_stdout()?;
        ended
    }
}

pub(super) fn exit_code(ended: &Ended, signal: Option<Signal>) -> u8 {
    match ended {
        Ended::Ran(outcome) | Ended::Called(outcome, _) => outcome.exit_code(signal),
        Ended::Done | Ended::Quit => 0,
    }
}

/// Calls one tool in a new session, for a subcommand that prints the result itself.
pub fn call_tool(
    config: Config,
    tool: &'static str,
    arguments: Value,
) -> LocalBoxFuture<'static, anyhow::Result<(u8, ToolOutput)>> {
    Box::pin(async move {
        let style = Style {
            format: Format::Text,
            show_reasoning: false,
            verbose: false,
            final_answer_only: true,
            words: config.words(),
        };
        let mut host = Headless::for_one_task(config, SessionChoice::New, style)?;
        host.printer.omit_tool_results();
        let ended = host.run(Input::ToolCall { tool, arguments }).await;
        match host.close(ended).await? {
            (code, Ended::Called(_, output)) => Ok((code, *output)),
            (code, _) => Ok((code, ToolOutput::default())),
        }
    })
}
