//! Waits on keys, the agent, the transcript's thread and signals, and paints when something changed.

use std::io;
use std::time::{Duration, Instant};

use base64::Engine;
use crossterm::event::{Event, EventStream};
use futures_util::StreamExt;
use futures_util::stream::ReadyChunks;
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use super::app::{App, FileIndex, TerminalAction};
use super::composer::Files;
use super::overlay::{Overlay, Pager};
use super::painter::Live;
use super::screen::Screen;
use super::theme::Row;
use super::transcript::{self, Piece, Preferences, Tone, Typeset};
use crate::conversation;
use crate::system::process::{Signal, Signals, desktop};
use crate::system::text::Decoder;

/// Streamed text is painted at most this often. A key is painted at once.
const FRAME: Duration = Duration::from_millis(16);
/// More rows than this wait for the next frame, so that keys are read in between.
const ROWS_PER_FRAME: usize = 400;

pub struct Setup {
    pub preferences: Preferences,
    pub has_bell: bool,
    pub editor: String,
    pub key_variables: Vec<String>,
    pub decoder: Decoder,
}

pub struct EventLoop {
    /// Before `app`, whose editor writes to the terminal as it is dropped.
    screen: Screen,
    app: App,
    setup: Setup,
    /// `None` while another program has the terminal.
    keys: Option<ReadyChunks<EventStream>>,
    signals: Signals,
    conversation_events: mpsc::UnboundedReceiver<conversation::Event>,
    pieces: std::sync::mpsc::Sender<Piece>,
    typeset: mpsc::UnboundedReceiver<Typeset>,
    pieces_under_way: usize,
    scans: JoinSet<Files>,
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
        let (pieces, typeset) = transcript::start(setup.preferences, screen.width);
        let (signals, scans, painted_at) = (Signals::listen()?, JoinSet::new(), Instant::now());
        Ok(Self {
            screen,
            app,
            setup,
            keys: None,
            signals,
            conversation_events,
            pieces,
            typeset,
            pieces_under_way: 0,
            scans,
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
                paint_at = if has_backlog { Some(Duration::from_millis(1)) } else { self.app.next_tick() }
                    .map(|wait| Instant::now() + wait);
            }
            let keys = self.keys.get_or_insert_with(|| EventStream::new().ready_chunks(4096));
            let next_frame = self.painted_at + FRAME;
            let due = tokio::select! {
                biased;
                signal = self.signals.next() => break signal.exit_code(),
                events = keys.next() => {
                    let events = events.ok_or(io::ErrorKind::UnexpectedEof)?.into_iter().collect::<io::Result<Vec<Event>>>()?;
                    self.app.input(&events, self.screen.height);
                    Instant::now()
                }
                () = tokio::time::sleep_until(paint_at.unwrap_or(next_frame).into()), if paint_at.is_some() => continue,
                typeset = self.typeset.recv() => {
                    self.take(typeset.ok_or(io::ErrorKind::BrokenPipe)?);
                    next_frame
                }
                Some(event) = self.conversation_events.recv() => {
                    self.app.on_event(event);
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

    fn send_pieces(&mut self) {
        for piece in self.app.state.pieces.drain(..) {
            self.pieces_under_way += usize::from(self.pieces.send(piece).is_ok());
        }
    }

    fn take(&mut self, typeset: Typeset) {
        self.pieces_under_way -= typeset.pieces;
        self.finished.extend(typeset.finished);
        self.open = typeset.open;
        if let Some(lines) = typeset.pager {
            self.app.state.overlay = Some(Overlay::Pager(Pager::new(lines)));
        }
    }

    fn paint(&mut self) -> io::Result<()> {
        self.app.settle_held_key();
        let before = self.screen.width;
        self.screen.measure();
        let (width, height) = (self.screen.width, self.screen.height);
        if width != before {
            self.app.state.pieces.push(Piece::Width(width));
            self.send_pieces();
        }
        self.painted_at = Instant::now();
        if let Some(overlay) = &mut self.app.state.overlay {
            let (rows, cursor) = overlay.rows(width, height, self.app.words);
            return self.screen.cover(&rows, cursor);
        }
        let rows: Vec<Row> = self.finished.drain(..self.finished.len().min(ROWS_PER_FRAME)).collect();
        let is_caught_up = self.finished.is_empty();
        if let Some(asking) = self.app.state.asking.as_mut().filter(|_| is_caught_up && self.pieces_under_way == 0) {
            asking.shown_at.get_or_insert(self.painted_at);
        }
        self.screen.paint(&rows, self.app.live(if is_caught_up { &self.open } else { &[] }, width, height))
    }

    /// Prints all that has been said, and removes the live rows.
    async fn flush(&mut self) -> io::Result<()> {
        self.app.state.pieces.push(Piece::EndStream);
        self.send_pieces();
        while self.pieces_under_way > 0
            && let Some(typeset) = self.typeset.recv().await
        {
            self.take(typeset);
        }
        self.screen.paint(&std::mem::take(&mut self.finished), Live::default())
    }

    /// `Some` is the exit code.
    async fn do_terminal_actions(&mut self) -> io::Result<Option<u8>> {
        for action in std::mem::take(&mut self.app.state.terminal_actions) {
            match action {
                TerminalAction::Quit(code) => return Ok(Some(code)),
                TerminalAction::Bell if self.setup.has_bell => self.screen.write("\x07")?,
                TerminalAction::Bell => {}
                TerminalAction::Clear => {
                    self.screen.paint(&std::mem::take(&mut self.finished), Live::default())?;
                    self.screen.clear()?;
                }
                TerminalAction::ScanFiles(cwd) => drop(self.scans.spawn_blocking(move || Files::scan(&cwd))),
                TerminalAction::Copy(text) => {
                    // This sequence reaches the clipboard across ssh, in terminals that allow it.
                    self.screen
                        .write(&format!("\x1b]52;c;{}\x07", base64::engine::general_purpose::STANDARD.encode(&text)))?;
                    tokio::task::spawn_blocking(move || desktop::copy(&text));
                }
                TerminalAction::Suspend => {
                    self.screen.release()?;
                    desktop::suspend();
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
        self.send_pieces();
        Ok(None)
    }

    /// `Some` if a signal ends the chat meanwhile. Ctrl-C is the editor's business.
    async fn edit_draft(&mut self) -> Option<Signal> {
        let (draft, setup) = (self.app.composer.text(), &self.setup);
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
