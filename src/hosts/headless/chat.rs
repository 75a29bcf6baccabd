//! A chat of plain lines, typed at a prompt or piped in.

use std::io::{self, IsTerminal};

use super::input::Lines;
use super::prompt::Prompt;
use super::{Headless, console, exit_code};
use crate::conversation::commands::{self, Author, Effect};
use crate::system::process::Signal;

enum Source {
    Typed(Prompt),
    Piped(Lines),
}

impl Headless {
    /// On a pipe, the exit code is that of the last line that went wrong.
    pub async fn chat(&mut self, first: Option<String>, is_named: bool) -> anyhow::Result<u8> {
        let settings = &self.agent.config.settings;
        let (mut source, author) = match io::stdin().is_terminal() {
            true => (Source::Typed(Prompt::start(settings.cli.keys)), Author::Person),
            false => (Source::Piped(Lines::start(settings.text.decoder)), Author::Pipe),
        };
        if author == Author::Person {
            self.printer.address_a_person(self.agent.config.words());
            console::note(&commands::session::banner(&self.agent, is_named));
            self.agent.greeting().iter().for_each(|line| console::note(line));
        }
        let (mut next, mut code) = (first.map(|line| (line, Author::Person)), 0);
        if author == Author::Pipe
            && let ((), Some(signal)) = self.watch.over(self.agent.await_servers()).await
        {
            return Ok(signal.exit_code());
        }
        loop {
            if let ((), Some(signal)) = self.watch.over(self.agent.greet()).await {
                return Ok(signal.exit_code());
            }
            let (line, by) = match next.take() {
                Some(first) => first,
                None => tokio::select! {
                    line = source.next() => match line? {
                        Some(line) => (line, author),
                        None => break,
                    },
                    signal = self.watch.signals.next() => return Ok(signal.exit_code()),
                },
            };
            let (effect, signal) = self.watch.over(commands::submit(&mut self.agent, &line, by)).await;
            self.printer.check_stdout()?;
            self.agent.notices.drain(..).for_each(|notice| console::warn(&notice));
            // At a prompt, Ctrl-C ends the turn and not the chat.
            if let Some(signal) = signal.filter(|&signal| signal != Signal::Interrupt || author == Author::Pipe) {
                return Ok(signal.exit_code());
            }
            match effect {
                Ok(Effect::Quit) => break,
                Ok(Effect::Ran(outcome)) => {
                    code = Some(exit_code(&outcome, signal)).filter(|&failed| failed != 0).unwrap_or(code)
                }
                Ok(effect) => console::line(&effect.plain())?,
                Err(error) => {
                    console::note(&format!("kongming: {error:#}"));
                    code = 2;
                }
            }
        }
        if author == Author::Pipe {
            return Ok(code);
        }
        self.agent.resume_hint().iter().for_each(|hint| console::note(hint));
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
