//! Opens a conversation, and gives the terminal to the interface until the user leaves.

use std::io::Write;
use std::sync::Arc;

use anyhow::Context;
use tokio::sync::mpsc;

use super::app::{App, State};
use super::composer::{Composer, History};
use super::event_loop::{EventLoop, Setup};
use super::screen::Screen;
use super::transcript::Preferences;
use crate::agent::{self, SessionChoice};
use crate::config::{Backend, Config};
use crate::conversation::{self, Conversation, Event, HostTraits, Listener};
use crate::kernel::{self, Audience, EventKind};
use crate::system::console;
use crate::system::platform;
use crate::system::process::{Signal, Signals};

const TRAITS: HostTraits =
    HostTraits { has_draft: true, greets: true, waits_for_servers: false, can_ask: true, has_own_navigation: false };

pub struct Options {
    pub verbose: bool,
}

/// Chats until the user leaves, and returns the exit code.
pub async fn chat(
    config: Config,
    session: SessionChoice,
    first: Option<String>,
    options: Options,
) -> anyhow::Result<u8> {
    let words = config.words();
    let settings = &config.settings.cli;
    let setup = Setup {
        preferences: Preferences { words, show_reasoning: settings.show_reasoning, verbose: options.verbose },
        has_bell: settings.bell,
        editor: config.env.get("VISUAL").or(config.env.get("EDITOR")).unwrap_or(platform::DEFAULT_EDITOR).to_owned(),
        key_variables: config.key_variables(),
        decoder: config.settings.text.decoder,
    };
    let saves_history = config.settings.session.backend != Backend::Memory;
    let history = History::new(saves_history.then(|| config.home.root.join("history.jsonl")), config.redactor());
    let keys = settings.keys;
    let env = config.env.clone();
    let cwd = config.cwd.clone();

    let (sender, events) = mpsc::unbounded_channel();
    let options = agent::Options { session, audience: Audience::Person, is_whole_program: true, ..Default::default() };
    let conversation = conversation::open(config, options, TRAITS, Arc::new(EventForwarder(sender)))?;
    let agent = conversation.agent_state().context("the conversation is closed")?;
    let composer = Composer::new(keys, history, words);
    let screen = Screen::take(&env)?;
    let mut app = App { words, cwd, agent, composer, conversation: conversation.clone(), state: State::default() };
    conversation.start();
    if let Some(line) = first {
        app.submit(line);
    }
    let ended = EventLoop::new(app, screen, events, setup)?.run().await;

    // Whatever ended the loop, the run is stopped cleanly and its session is synced.
    conversation.stop().await;
    if let Some(hint) = conversation.agent_state().and_then(|agent| agent.resume_hint()) {
        let _ = writeln!(std::io::stdout(), "\n{hint}");
    }
    let mut signals = Signals::listen()?;
    tokio::select! {
        () = conversation.closed() => {}
        _ = signals.next() => {}
    }
    // Reading or writing fails only when the terminal has gone.
    Ok(ended.unwrap_or(Signal::Hangup.exit_code()))
}

/// Sends events to the event loop.
struct EventForwarder(mpsc::UnboundedSender<Event>);

impl Listener for EventForwarder {
    fn on_event(&self, _: &Conversation, event: Event) {
        // A hook may fail after the screen has been given back.
        if let Err(unsent) = self.0.send(event)
            && let Event::Run(kernel::Event { kind: EventKind::Warning { text }, .. }) = unsent.0
        {
            console::warn(&text);
        }
    }
}
