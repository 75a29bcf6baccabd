//! Waits on keys, the agent, the transcript's thread and signals, and paints when something changed.

use std::io;
use std::time::{Duration, Instant};

use base64::Engine;
use crossterm::event::{Event, EventStream};
use futures_util::StreamExt;
use futures_util::stream::ReadyChunks;
use tempfile::TempPath;
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use super::app::{App, FileIndex, TerminalAction};
use super::composer::Files;
use super::overlay::{Overlay, Pager};
use super::painter::LiveArea;
use super::presses::Presses;
use super::screen::Screen;
use super::theme::Row;
use super::transcript::{self, Preferences, Rendered, Tone, Update};
use crate::conversation;
use crate::system::platform;
use crate::system::process::{Signal, Signals, desktop};
use crate::system::text::Decoder;

/// Streamed text is painted at most this often. A key is painted at once.
const FRAME_INTERVAL: Duration = Duration::from_millis(16);
/// A Windows console delivers a paste as keys, in several batches. Keys that come this close together are taken as one
/// batch, or a line break at the end of one would send the message.
const PASTE_GAP: Duration = Duration::from_millis(15);
/// Rows beyond this number wait for the next frame, so that keys are read in between.
const ROWS_PER_FRAME: usize = 400;

pub struct Setup {
    pub preferences: Preferences,
    pub has_bell: bool,
    pub editor: String,
    pub key_variables: Vec<String>,
    pub decoder: Decoder,
}

pub struct EventLoop {
    /// This field must be dropped before `app`, whose editor writes to the terminal as it is dropped.
    screen: Screen,
    app: App,
    setup: Setup,
    /// This is `None` while another program has the terminal.
    keys: Option<ReadyChunks<EventStream>>,
    presses: Presses,
    signals: Signals,
    conversation_events: mpsc::UnboundedReceiver<conversation::Event>,
    updates: std::sync::mpsc::Sender<Update>,
    rendered: mpsc::UnboundedReceiver<Rendered>,
    pending_updates: usize,
    scans: JoinSet<Files>,
    pastes: JoinSet<Option<Vec<u8>>>,
    /// The files of the pictures that were pasted. They are deleted when the chat ends.
    pictures: Vec<TempPath>,
    finished: Vec<Row>,
    open: Vec<Row>,
    painted_at: Instant,
}

impl EventLoop {
    pub fn new(
        app: App,
        screen: Screen,
        conversation_events: mpsc::UnboundedReceiver<conversation::Event>,
        setup: Setup,
    ) -> io::Result<Self> {
        let (updates, rendered) = transcript::start(setup.preferences, screen.width);
        let signals = Signals::listen()?;
        let scans = JoinSet::new();
        let painted_at = Instant::now();
        Ok(Self {
            screen,
            app,
            setup,
            keys: None,
            presses: Presses::default(),
            signals,
            conversation_events,
            updates,
            rendered,
            pending_updates: 0,
            scans,
            pastes: JoinSet::new(),
            pictures: Vec::new(),
            finished: Vec::new(),
            open: Vec::new(),
            painted_at,
        })
    }

    pub async fn run(mut self) -> io::Result<u8> {
        let mut paint_at = Some(Instant::now());
        let code = loop {
            if let Some(code) = self.do_terminal_actions().await? {
                break code;
            }
            if paint_at.is_some_and(|due| due <= Instant::now()) {
                self.paint()?;
                let has_backlog = !self.finished.is_empty() && self.app.state.overlay.is_none();
                let wait = if has_backlog { Some(Duration::from_millis(1)) } else { self.app.next_tick() };
                paint_at = wait.map(|wait| Instant::now() + wait);
            }
            let keys = self.keys.get_or_insert_with(|| EventStream::new().ready_chunks(4096));
            let next_frame = self.painted_at + FRAME_INTERVAL;
            let due = tokio::select! {
                biased;
                signal = self.signals.next() => break signal.exit_code(),
                events = keys.next() => {
                    let mut events = events.ok_or(io::ErrorKind::UnexpectedEof)?;
                    while platform::IS_WINDOWS && let Ok(Some(more)) = tokio::time::timeout(PASTE_GAP, keys.next()).await {
                        events.extend(more);
                    }
                    let events = events.into_iter().collect::<io::Result<Vec<Event>>>()?;
                    self.app.input(&self.presses.of(events), self.screen.height);
                    Instant::now()
                }
                () = tokio::time::sleep_until(paint_at.unwrap_or(next_frame).into()), if paint_at.is_some() => continue,
                rendered = self.rendered.recv() => {
                    self.receive_rendered(rendered.ok_or(io::ErrorKind::BrokenPipe)?);
                    next_frame
                }
                Some(event) = self.conversation_events.recv() => {
                    self.app.on_event(event);
                    next_frame
                }
                Some(Ok(picture)) = self.pastes.join_next() => {
                    self.insert_picture(picture);
                    next_frame
                }
                Some(Ok(files)) = self.scans.join_next() => {
                    self.app.state.files = FileIndex::Ready(files);
                    self.app.complete();
                    next_frame
                }
            };
            paint_at = Some(paint_at.map_or(due, |planned| planned.min(due)));
        };
        self.flush().await?;
        Ok(code)
    }

    fn send_updates(&mut self) {
        for update in self.app.state.updates.drain(..) {
            if self.updates.send(update).is_ok() {
                self.pending_updates += 1;
            }
        }
    }

    fn receive_rendered(&mut self, rendered: Rendered) {
        self.pending_updates -= rendered.update_count;
        self.finished.extend(rendered.finished);
        self.open = rendered.open;
        if let Some(lines) = rendered.pager {
            self.app.state.overlay = Some(Overlay::Pager(Pager::new(lines)));
        }
    }

    fn paint(&mut self) -> io::Result<()> {
        self.app.answer_with_held_key();
        let before = self.screen.width;
        self.screen.measure();
        let width = self.screen.width;
        let height = self.screen.height;
        if width != before {
            self.app.state.updates.push(Update::Width(width));
            self.send_updates();
        }
        self.painted_at = Instant::now();
        if let Some(overlay) = &mut self.app.state.overlay {
            let (rows, cursor) = overlay.rows(width, height, self.app.words);
            return self.screen.paint_overlay(&rows, cursor);
        }
        let rows: Vec<Row> = self.finished.drain(..self.finished.len().min(ROWS_PER_FRAME)).collect();
        let is_caught_up = self.finished.is_empty();
        if let Some(pending) =
            self.app.state.pending_question.as_mut().filter(|_| is_caught_up && self.pending_updates == 0)
        {
            pending.shown_at.get_or_insert(self.painted_at);
        }
        self.screen.paint(&rows, self.app.live(if is_caught_up { &self.open } else { &[] }, width, height))
    }

    /// Prints the rest of the transcript, and removes the live rows.
    async fn flush(&mut self) -> io::Result<()> {
        self.app.state.updates.push(Update::EndStream);
        self.send_updates();
        while self.pending_updates > 0
            && let Some(rendered) = self.rendered.recv().await
        {
            self.receive_rendered(rendered);
        }
        self.screen.paint(&std::mem::take(&mut self.finished), LiveArea::default())
    }

    /// Returns the exit code if an action ends the chat.
    async fn do_terminal_actions(&mut self) -> io::Result<Option<u8>> {
        for action in std::mem::take(&mut self.app.state.terminal_actions) {
            match action {
                TerminalAction::Quit(code) => return Ok(Some(code)),
                TerminalAction::Bell if self.setup.has_bell => self.screen.write("\x07")?,
                TerminalAction::Bell => {}
                TerminalAction::Clear => {
                    self.screen.paint(&std::mem::take(&mut self.finished), LiveArea::default())?;
                    self.screen.clear()?;
                }
                TerminalAction::ScanFiles(cwd) => drop(self.scans.spawn_blocking(move || Files::scan(&cwd))),
                TerminalAction::PastePicture => drop(self.pastes.spawn(desktop::clipboard_picture())),
                TerminalAction::Copy(text) => {
                    // This sequence reaches the clipboard across ssh, in terminals that allow it.
                    self.screen
                        .write(&format!("\x1b]52;c;{}\x07", base64::engine::general_purpose::STANDARD.encode(&text)))?;
                    tokio::task::spawn_blocking(move || desktop::copy(&text));
                }
                TerminalAction::Suspend => {
                    self.screen.release()?;
                    platform::suspend();
                    self.screen.resume()?;
                }
                TerminalAction::Edit => {
                    self.keys = None;
                    self.screen.release()?;
                    if let Some(signal) = self.edit_draft().await {
                        return Ok(Some(signal.exit_code()));
                    }
                    self.screen.resume()?;
                }
            }
        }
        self.send_updates();
        Ok(None)
    }

    /// Saves the picture, and mentions its file in the draft.
    fn insert_picture(&mut self, picture: Option<Vec<u8>>) {
        let Some(picture) = picture else {
            return self.app.notice(Tone::Warning, self.app.words.get("clipboard.no_picture"));
        };
        let save = || {
            let file = tempfile::Builder::new().prefix("pasted-").suffix(".png").tempfile()?.into_temp_path();
            std::fs::write(&file, picture).map(|()| file)
        };
        match save() {
            Ok(file) => {
                let space =
                    if self.app.composer.before_caret().ends_with(|c: char| !c.is_whitespace()) { " " } else { "" };
                self.app.composer.insert(&format!("{space}@\"{}\" ", file.display()));
                self.pictures.push(file);
            }
            Err(error) => {
                self.app.notice(Tone::Error, format!("cannot save the picture in the temporary folder: {error}"))
            }
        }
    }

    /// Opens the draft in an external editor. Returns the signal if one ends the chat meanwhile. Ctrl-C is left to the
    /// editor.
    async fn edit_draft(&mut self) -> Option<Signal> {
        let draft = self.app.composer.text();
        let setup = &self.setup;
        let mut editing = std::pin::pin!(async {
            let file = tempfile::Builder::new().prefix("kongming-").suffix(".md").tempfile()?;
            std::fs::write(file.path(), draft)?;
            desktop::edit(&setup.editor, file.path(), &setup.key_variables).await?;
            std::fs::read(file.path()).map(|bytes| setup.decoder.decode(&bytes).replace("\r\n", "\n"))
        });
        loop {
            tokio::select! {
                edited = &mut editing => break match edited {
                    Ok(text) => self.app.composer.set(text.trim_end()),
                    Err(error) => self.app.notice(Tone::Error, self.app.words.fill("editor_failed", &[&error])),
                },
                signal = self.signals.next() => if signal != Signal::Interrupt {
                    return Some(signal);
                },
            }
        }
        None
    }
}
