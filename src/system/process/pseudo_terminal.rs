//! The text that the screen of a command's pseudo-terminal shows.

use std::num::NonZeroU16;

pub const ROWS: NonZeroU16 = NonZeroU16::new(30).unwrap();
pub const COLUMNS: NonZeroU16 = NonZeroU16::new(120).unwrap();
/// How many of the rows that have scrolled off the screen are kept between two reports.
const SCROLLBACK_ROWS: usize = 1000;

pub struct TerminalScreen(vt100::Parser<Replies>);

/// What a terminal would send back. Line editors wait for it before they draw their prompt.
#[derive(Default)]
struct Replies(String);

impl vt100::Callbacks for Replies {
    fn unhandled_csi(
        &mut self,
        screen: &mut vt100::Screen,
        prefix: Option<u8>,
        _: Option<u8>,
        values: &[&[u16]],
        kind: char,
    ) {
        match (prefix, values, kind) {
            (None, [[6]], 'n') => {
                let (row, column) = screen.cursor_position();
                self.0 += &format!("\x1b[{};{}R", row + 1, column + 1);
            }
            (None, _, 'c') => self.0 += "\x1b[?1;2c",
            _ => {}
        }
    }
}

impl TerminalScreen {
    pub fn new() -> Self {
        Self(vt100::Parser::new_with_callbacks(ROWS, COLUMNS, SCROLLBACK_ROWS, Replies::default()))
    }

    /// Returns the answers to any queries in this output.
    pub fn push(&mut self, bytes: &[u8]) -> String {
        self.0.process(bytes);
        std::mem::take(&mut self.0.callbacks_mut().0)
    }

    pub fn visible(&self) -> String {
        self.0.screen().contents().trim_end().to_owned()
    }

    /// Returns the rows that have scrolled off since the last call, and then the screen.
    pub fn take(&mut self) -> String {
        let screen = self.0.screen_mut();
        let scrolled = screen.scrollback_len();
        let mut text = if scrolled < SCROLLBACK_ROWS { "" } else { "[Earlier lines are cut.]\n" }.to_owned();
        for distance in (1..=scrolled).rev() {
            screen.set_scrollback(distance);
            text.extend(screen.rows(0, COLUMNS.get()).next());
            text += if screen.row_wrapped(0) { "" } else { "\n" };
        }
        screen.set_scrollback(0);
        screen.clear_scrollback();
        text + &self.visible()
    }

    /// Whether the program wants the arrow keys in their other form, as most full-screen programs do.
    pub fn has_application_cursor(&self) -> bool {
        self.0.screen().application_cursor()
    }
}

/// What a terminal sends for a key such as `enter`, `up`, `ctrl-c` or `q`.
pub fn key_sequence(name: &str, has_application_cursor: bool) -> Option<String> {
    if name.chars().count() == 1 {
        return Some(name.to_owned());
    }
    let cursor = |letter: char| format!("\x1b{}{letter}", if has_application_cursor { 'O' } else { '[' });
    Some(match name.to_lowercase().replace('+', "-").as_str() {
        "enter" | "return" => "\r".to_owned(),
        "tab" => "\t".to_owned(),
        "space" => " ".to_owned(),
        "esc" | "escape" => "\x1b".to_owned(),
        "backspace" => "\x7f".to_owned(),
        "pageup" => "\x1b[5~".to_owned(),
        "pagedown" => "\x1b[6~".to_owned(),
        "up" => cursor('A'),
        "down" => cursor('B'),
        "right" => cursor('C'),
        "left" => cursor('D'),
        "home" => cursor('H'),
        "end" => cursor('F'),
        name => match name.strip_prefix("ctrl-").or(name.strip_prefix("c-"))?.as_bytes() {
            [letter @ b'a'..=b'z'] => char::from(letter - b'a' + 1).to_string(),
            _ => return None,
        },
    })
}
