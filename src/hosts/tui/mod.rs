//! The terminal front end. It sends lines and commands to the agent and draws its events.
//! Finished output goes once into the terminal's own scrollback; only the last few rows are redrawn.

mod app;
mod composer;
mod driver;
mod event_loop;
#[cfg(fuzzing)]
pub mod fuzz;
mod keys;
mod markdown;
mod overlay;
mod painter;
mod playback;
mod question;
mod screen;
mod submit;
mod theme;
mod transcript;
mod view;
mod work;
mod wrap;

use std::io::Write;

use tokio::sync::mpsc;

use crate::agent::{Agent, Audience, Host, SessionChoice};
use crate::config::{Backend, Config};
use crate::conversation::commands;
use crate::kernel::{Command, Control};
use app::{App, State};
use composer::{Composer, History};
use event_loop::{EventLoop, Setup};
pub use playback::Playback;
use screen::Screen;
use transcript::{Cell, Piece, Preferences, Tone};

pub struct Options {
    pub verbose: bool,
}

/// Chats until the person leaves, and returns the exit code.
pub async fn chat(
    config: Config,
    session: SessionChoice,
    first: Option<String>,
    options: Options,
) -> anyhow::Result<u8> {
    let (control, (sender, updates)) = (Control::default(), mpsc::unbounded_channel());
    let is_named = matches!(session, SessionChoice::Named(_));
    let mut agent =
        Agent::open(config, session, Host::new(Audience::Person, driver::sink(sender.clone()), control.clone()))?;
    let (config, words) = (&agent.config, agent.config.words());
    let settings = &config.settings.cli;
    let setup = Setup {
        preferences: Preferences { words, show_reasoning: settings.show_reasoning, verbose: options.verbose },
        has_bell: settings.bell,
        editor: config.env.get("VISUAL").or(config.env.get("EDITOR")).unwrap_or("vi").to_owned(),
        key_variables: config.key_variables(),
        decoder: config.settings.text.decoder,
    };
    let history_file =
        (config.settings.session.backend != Backend::Memory).then(|| config.home.root.join("history.jsonl"));
    let composer = Composer::new(settings.keys, History::new(history_file, config.redactor()), words);
    let (screen, cwd, summary) = (Screen::take(&config.env)?, config.cwd.clone(), agent.summary());
    let banner = Piece::Cell(Cell::Notice(Tone::Quiet, commands::session::banner(&agent, is_named)));
    let state = State { pieces: vec![banner, Piece::Replay(agent.transcript())], ..State::default() };
    let (notices, greeting) = (std::mem::take(&mut agent.notices), agent.greeting());

    let (lines, driver) = driver::start(agent, sender);
    let mut app = App { words, cwd, summary, composer, control: control.clone(), lines, state };
    notices.into_iter().for_each(|notice| app.notice(Tone::Warning, notice));
    greeting.into_iter().for_each(|line| app.notice(Tone::Quiet, line));
    first.into_iter().for_each(|line| app.submit(line));
    let ended = EventLoop::new(app, screen, updates, setup)?.run().await;

    // Whatever ended the loop, the run closes in order and its session is synced.
    control.send(Command::Interrupt);
    let mut agent = driver.await?;
    if let Some(hint) = agent.resume_hint() {
        let _ = writeln!(std::io::stdout(), "\n{hint}");
    }
    let mut signals = crate::system::process::Signals::listen()?;
    tokio::select! {
        () = agent.close() => {}
        _ = signals.next() => {}
    }
    // Reading or writing fails only when the terminal has gone.
    Ok(ended.unwrap_or(crate::system::process::Signal::Hangup.exit_code()))
}
