//! A chat of plain lines, typed at a prompt or piped in.

use std::io::{self, IsTerminal};

use super::host::{Headless, exit_code};
use super::input::Lines;
use super::printer::{Printer, Style};
use super::prompt::Prompt;
use crate::agent::SessionChoice;
use crate::config::Config;
use crate::conversation::{Author, Ended, HostTraits, Input};
use crate::kernel::Audience;
use crate::system::console;
use crate::system::process::{Signal, Terminal};

enum Source {
    Typed(Prompt),
    Piped(Lines),
}

/// Chats until the input ends, and returns the exit code. On a pipe, that is the code of the last line that went wrong.
pub async fn chat(config: Config, session: SessionChoice, first: Option<String>, style: Style) -> anyhow::Result<u8> {
    let is_typed = io::stdin().is_terminal();
    let traits = HostTraits {
        greets: is_typed,
        waits_for_servers: !is_typed,
        can_ask: Terminal::open().is_some(),
        ..HostTraits::default()
    };
    let keys = config.settings.cli.keys;
    let decoder = config.settings.text.decoder;
    let mut host = Headless::open(config, session, Audience::Person, traits, Printer::for_chat(style))?;
    let ended = if is_typed {
        host.chat_loop(Source::Typed(Prompt::start(keys)), Author::Person, first).await
    } else {
        host.chat_loop(Source::Piped(Lines::start(decoder)), Author::Pipe, first).await
    };
    host.close(ended).await
}

impl Headless {
    async fn chat_loop(&mut self, mut source: Source, author: Author, first: Option<String>) -> anyhow::Result<u8> {
        // At a prompt, Ctrl-C ends the turn and not the chat.
        let ends_chat = |signal: &Signal| *signal != Signal::Interrupt || author == Author::Pipe;
        let conversation = self.conversation.clone();
        let mut next = first.map(|line| Input::line(line, Author::Person));
        let mut code = 0;
        loop {
            // The conversation may have work of its own, such as a question to ask again, which needs the terminal.
            let ((), signal) = self.wait_for(conversation.idle()).await;
            if let Some(signal) = signal.filter(ends_chat) {
                return Ok(signal.exit_code());
            }
            let input = match next.take() {
                Some(first) => first,
                None => tokio::select! {
                    line = source.next() => match line? {
                        Some(line) => Input::line(line, author),
                        None => break,
                    },
                    signal = self.signals.next() => return Ok(signal.exit_code()),
                },
            };
            let (ended, signal) = self.wait_for(conversation.run(input)).await;
            self.printer.check_stdout()?;
            if let Some(signal) = signal.filter(ends_chat) {
                return Ok(signal.exit_code());
            }
            match ended {
                Ok(Ended::Quit) => break,
                Ok(ended) if exit_code(&ended, signal) != 0 => code = exit_code(&ended, signal),
                Ok(_) => {}
                Err(error) => {
                    console::note(&format!("kongming: {error:#}"));
                    code = 2;
                }
            }
        }
        if author == Author::Pipe {
            return Ok(code);
        }
        if let Some(hint) = conversation.agent_state().and_then(|agent| agent.resume_hint()) {
            console::note(&hint);
        }
        Ok(0)
    }
}

impl Source {
    async fn next(&mut self) -> anyhow::Result<Option<String>> {
        Ok(match self {
            Self::Typed(prompt) => prompt.next().await,
            Self::Piped(lines) => lines.next().await?,
        })
    }
}
