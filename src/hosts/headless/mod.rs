//! Hosts with no screen of their own: one task (`run`), or a chat of plain lines.

mod ask;
mod chat;
pub mod console;
mod countdown;
mod input;
mod printer;
mod prompt;

use std::sync::Arc;

use crate::agent::{Agent, Audience, Host, SessionChoice};
use crate::config::Config;
use crate::conversation::commands::{self, Author};
use crate::kernel::{Command, Control, Outcome, Part, Status};
use crate::system::process::{Signal, Signals};
pub use input::{Stdin, prompt};
use printer::Printer;
pub use printer::{Format, Style};

/// An agent whose events go to stdout and stderr.
pub struct Headless {
    pub agent: Agent,
    printer: Arc<Printer>,
    watch: Watch,
}

/// Turns a signal into an interrupt.
struct Watch {
    control: Control,
    signals: Signals,
}

impl Watch {
    async fn over<T>(&mut self, work: impl Future<Output = T>) -> (T, Option<Signal>) {
        let mut work = std::pin::pin!(work);
        let mut received = None;
        loop {
            tokio::select! {
                done = &mut work => return (done, received),
                signal = self.signals.next() => {
                    received = Some(signal);
                    self.control.send(Command::Interrupt);
                }
            }
        }
    }
}

impl Headless {
    pub fn open(config: Config, session: SessionChoice, audience: Audience, style: Style) -> anyhow::Result<Self> {
        let control = Control::default();
        let printer = Arc::new(Printer::new(style, control.clone()));
        let mut agent = Agent::open(config, session, Host::new(audience, printer.clone(), control.clone()))?;
        agent.notices.drain(..).for_each(|notice| console::warn(&notice));
        Ok(Self { agent, printer, watch: Watch { control, signals: Signals::listen()? } })
    }

    /// Runs one task. `typed` is the part of the message that came as an argument, and so may invoke a skill.
    pub async fn run(&mut self, typed: &str, mut message: Vec<Part>) -> anyhow::Result<(Outcome, Option<Signal>)> {
        let work = async {
            self.agent.await_servers().await;
            message.extend(commands::invocations(&mut self.agent, typed, Author::Person).await?);
            anyhow::Ok(self.agent.run(message).await)
        };
        let (outcome, signal) = self.watch.over(work).await;
        Ok((outcome?, signal))
    }

    pub async fn run_workflow(&mut self, arguments: serde_json::Value) -> (u8, Result<String, String>) {
        let work = async {
            self.agent.await_servers().await;
            self.agent.run_workflow(arguments).await
        };
        let ((outcome, result), signal) = self.watch.over(work).await;
        (exit_code(&outcome, signal), result)
    }

    /// Ends the agent, and passes on how its work ended.
    pub async fn close(mut self, code: anyhow::Result<u8>) -> anyhow::Result<u8> {
        tokio::select! {
            () = self.agent.close() => {}
            _ = self.watch.signals.next() => {}
        }
        self.printer.check_stdout()?;
        code
    }
}

pub fn exit_code(outcome: &Outcome, signal: Option<Signal>) -> u8 {
    match outcome.status {
        Status::Completed => 0,
        Status::Failed => 1,
        Status::Blocked => 3,
        Status::Limit => 4,
        Status::Cancelled => signal.unwrap_or(Signal::Interrupt).exit_code(),
    }
}

/// Reports a failure that came before any run in the format that a script expects.
pub fn report_early_failure(format: Format, error: &anyhow::Error) {
    let _ = printer::print_outcome(format, Outcome::failed(error));
}
