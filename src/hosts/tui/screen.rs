//! Controls the terminal: raw mode, the alternate screen, and restoring both however the program ends.

use std::io::{self, Stdout, Write};

use crossterm::terminal;
use ratatui::Terminal;
use ratatui::backend::CrosstermBackend;
use ratatui::layout::Rect;

use super::painter::{LiveArea, Painter};
use super::theme::Row;
use super::wrap::truncate;
use crate::config::Environment;

/// Ends a synchronised update and bracketed paste; restores autowrap, the cursor and the style.
const RESET: &str = "\x1b[?2026l\x1b[?2004l\x1b[?7h\x1b[?25h\x1b[0m";

pub struct Screen {
    pub width: usize,
    pub height: usize,
    painter: Painter,
    alternate: Option<Terminal<CrosstermBackend<Stdout>>>,
}

impl Screen {
    pub fn take(env: &Environment) -> io::Result<Self> {
        // xterm and the Linux console cut long rows; inside them, tmux and screen rewrap.
        let term = env.get("TERM").unwrap_or_default();
        let truncates_rows = term == "linux"
            || (term.starts_with("xterm") && env.get("XTERM_VERSION").is_some() && env.get("TMUX").is_none());
        let mut screen = Self {
            width: 0,
            height: 0,
            painter: Painter::new(env.get("NO_COLOR").is_none(), !truncates_rows),
            alternate: None,
        };
        let previous_hook = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            restore();
            previous_hook(panic);
        }));
        screen.resume()?;
        Ok(screen)
    }

    pub fn resume(&mut self) -> io::Result<()> {
        terminal::enable_raw_mode()?;
        self.measure();
        self.write("\x1b[?2004h")
    }

    /// Removes the live rows and gives the terminal back, until [`Self::resume`].
    pub fn release(&mut self) -> io::Result<()> {
        let erased = self.paint(&[], LiveArea::default());
        restore();
        erased
    }

    /// Reads the terminal's size. A serial line or a bare pty reports none, so there is a default.
    pub fn measure(&mut self) {
        // Windows has only the second call, which on Unix may start a program.
        let size = terminal::window_size().map(|size| (size.columns, size.rows)).or_else(|_| terminal::size());
        let (columns, rows) = size.ok().filter(|(columns, rows)| *columns > 0 && *rows > 0).unwrap_or((80, 24));
        (self.width, self.height) = (columns.into(), rows.into());
    }

    pub fn paint(&mut self, finished: &[Row], live: LiveArea) -> io::Result<()> {
        if self.alternate.take().is_some() {
            self.write("\x1b[?1049l")?;
        }
        let frame = self.painter.frame(finished, live, (self.width, self.height));
        self.write(&frame)
    }

    pub fn paint_overlay(&mut self, rows: &[Row], cursor: Option<(usize, usize)>) -> io::Result<()> {
        let mut alternate = match self.alternate.take() {
            Some(alternate) => alternate,
            None => {
                self.paint(&[], LiveArea::default())?;
                self.write("\x1b[?1049h\x1b[2J")?;
                Terminal::new(CrosstermBackend::new(io::stdout()))?
            }
        };
        let drawn = alternate.draw(|frame| {
            let area = frame.area();
            for (y, row) in (0..area.height).zip(rows) {
                let mut row = truncate(row, area.width.into());
                if !self.painter.has_colour {
                    for span in &mut row.spans {
                        span.style.fg = None;
                    }
                }
                frame.render_widget(row, Rect { y, height: 1, ..area });
            }
            if let Some((y, x)) = cursor {
                frame.set_cursor_position((x.min(area.width.into()) as u16, y as u16));
            }
        });
        let drawn = drawn.map(drop);
        self.alternate = Some(alternate);
        drawn
    }

    /// Empties what is in view, and leaves the scrollback alone.
    pub fn clear(&mut self) -> io::Result<()> {
        self.paint(&[], LiveArea::default())?;
        self.write("\x1b[H\x1b[2J")
    }

    pub fn write(&mut self, bytes: &str) -> io::Result<()> {
        let mut stdout = io::stdout().lock();
        stdout.write_all(bytes.as_bytes()).and_then(|()| stdout.flush())
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        let _ = self.release();
    }
}

fn restore() {
    let mut stdout = io::stdout();
    let _ = stdout.write_all(RESET.as_bytes()).and_then(|()| stdout.flush());
    let _ = terminal::disable_raw_mode();
}
