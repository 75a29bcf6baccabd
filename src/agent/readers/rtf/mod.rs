//! Rich Text Format, with its tracked changes accepted. The crates for it read no tables, or drop superscripts.

mod tokens;

use std::collections::HashMap;

use encoding_rs::Encoding;

use super::reading::{TRACKED_CHANGES, heading, join, page_margin, picture, plain, unread};
use super::rich_text::{Marks, RichText, Script};
use super::table::Table;
use super::{Fault, Reading, symbols};
use tokens::{Token, Tokens};

const MAX_DEPTH: usize = 256;
/// The groups that hold no text of the document, apart from those that start with `\*`.
const NOT_TEXT: &str = "colortbl stylesheet info nonshppict nonesttables sn sv shprslt xe tc";
/// The groups that start with `\*` and hold text or a picture.
const TEXT_AFTER_STAR: &str = "shppict shpinst footnote annotation formfield nesttableprops";

#[derive(Clone, Copy, Default, PartialEq)]
enum Target {
    #[default]
    Text,
    FontTable,
    /// A page's header or footer.
    Margin,
    Nothing,
}

/// The formatting, which lasts until its group closes.
#[derive(Clone, Copy, Default)]
struct State {
    target: Target,
    font: i32,
    marks: Marks,
    is_hidden: bool,
    is_deleted: bool,
    is_in_table: bool,
    is_in_note: bool,
    heading_level: Option<usize>,
    /// How many characters follow each `\u`, for programs that do not know Unicode.
    fallback_length: usize,
}

#[derive(Default)]
struct Font {
    name: String,
    encoding: Option<&'static Encoding>,
}

#[derive(Default)]
struct Parser {
    state: State,
    fonts: HashMap<i32, Font>,
    encoding: Option<&'static Encoding>,
    /// Text that is not decoded yet, since a character may take several bytes or two UTF-16 units.
    bytes: Vec<u8>,
    units: Vec<u16>,
    fallback_left: usize,
    paragraph: RichText,
    cells: Vec<String>,
    /// The right edge of each cell of the row.
    edges: Vec<i32>,
    table: Table,
    rows: usize,
    blocks: Vec<String>,
    margins: Vec<(&'static str, String)>,
    is_tick_box: bool,
    is_tracked: bool,
}

pub fn read(bytes: &[u8]) -> Result<Reading, Fault> {
    let mut parser = Parser { state: State { fallback_length: 1, ..State::default() }, ..Parser::default() };
    let (mut outer, mut follows_star) = (Vec::<State>::new(), false);
    for token in Tokens(bytes) {
        if !matches!(token, Token::Byte(_) | Token::Control(b"u" | b"uc", _)) {
            parser.flush();
            parser.fallback_left = 0;
        }
        match token {
            Token::Open if outer.len() == MAX_DEPTH => {
                return Err(Fault::broken(format!("more than {MAX_DEPTH} levels")));
            }
            Token::Open => outer.push(parser.state),
            Token::Close => parser.close_group(outer.pop()),
            _ if parser.state.target == Target::Nothing => {}
            Token::Byte(_) if parser.fallback_left > 0 => parser.fallback_left -= 1,
            Token::Byte(byte) => parser.add_byte(byte),
            Token::Control(b"*", _) => follows_star = true,
            Token::Control(word, number) => {
                let word = str::from_utf8(word).unwrap_or_default();
                let is_among = |list: &str| list.split(' ').any(|known| known == word);
                let is_skipped = std::mem::take(&mut follows_star) && !is_among(TEXT_AFTER_STAR);
                parser.control(word, number);
                if is_skipped || is_among(NOT_TEXT) {
                    parser.state.target = Target::Nothing;
                }
            }
        }
    }

    parser.flush();
    parser.state.is_in_table = false;
    parser.end_paragraph();
    let note = parser.is_tracked.then(|| TRACKED_CHANGES.to_owned());
    parser.margins.dedup();
    let margins = parser.margins.iter().filter_map(|(kind, text)| page_margin(kind, text));
    let mut reading = Reading::whole(&join(note.into_iter().chain(parser.blocks).chain(margins)));
    reading.warning = (!outer.is_empty()).then(|| "it is cut short. Get another copy".to_owned());
    if reading.is_only_pictures() { Err(Fault::Scanned) } else { Ok(reading) }
}

impl Parser {
    fn control(&mut self, word: &str, number: Option<i32>) {
        let (is_on, number) = (number != Some(0), number.unwrap_or(0));
        let state = &mut self.state;
        match word {
            "header" | "headerl" | "headerr" | "headerf" | "footer" | "footerl" | "footerr" | "footerf" => {
                state.target = Target::Margin;
                self.margins.push((if word.starts_with('h') { "header" } else { "footer" }, String::new()));
            }
            "par" | "cell" | "row" if state.target == Target::Margin => self.add(" "),
            "ansicpg" => self.encoding = u16::try_from(number).ok().and_then(codepage::to_encoding),
            "fonttbl" => state.target = Target::FontTable,
            "f" | "deff" => state.font = number,
            "fcharset" => self.fonts.entry(state.font).or_default().encoding = encoding_of_charset(number),
            "uc" => state.fallback_length = number.clamp(0, 8) as usize,
            "u" => self.add_unit(number as u16),

            "plain" => (state.marks, state.is_hidden, state.is_deleted) = (Marks::default(), false, false),
            "super" | "up" if is_on => state.marks.script = Script::Super,
            "sub" | "dn" if is_on => state.marks.script = Script::Sub,
            "super" | "sub" | "up" | "dn" | "nosupersub" => state.marks.script = Script::Normal,
            "strike" | "striked" => state.marks.is_struck = is_on,
            "v" => state.is_hidden = is_on,
            "deleted" => (state.is_deleted, self.is_tracked) = (is_on, true),
            "revised" => self.is_tracked = true,

            "pard" => (state.is_in_table, state.heading_level) = (false, None),
            "intbl" => state.is_in_table = true,
            "outlinelevel" => state.heading_level = (0..9).contains(&number).then(|| number as usize + 1),
            "par" | "sect" | "page" => self.end_paragraph(),
            "trowd" => self.edges.clear(),
            "cellx" => self.edges.push(number),
            "cell" => self.cells.push(std::mem::take(&mut self.paragraph).finish()),
            "row" => self.end_row(),

            "footnote" | "annotation" if !state.is_in_note => {
                state.is_in_note = true;
                self.paragraph.push(" [note: ");
            }
            "pict" => self.replace_group(&picture(None)),
            "object" => self.replace_group(&unread("embedded object")),
            "mmath" => self.replace_group(&unread("equation")),
            "fftype" => self.is_tick_box = number == 1,
            "ffres" if self.is_tick_box => self.add(if number == 1 { "☑" } else { "☐" }),
            _ => self.add(character(word)),
        }
    }

    fn close_group(&mut self, outer: Option<State>) {
        let outer = outer.unwrap_or(self.state);
        if self.state.is_in_note && !outer.is_in_note {
            self.paragraph.push("]");
        }
        self.state = outer;
    }

    fn replace_group(&mut self, text: &str) {
        self.add(text);
        self.state.target = Target::Nothing;
    }

    fn add_byte(&mut self, byte: u8) {
        if !self.units.is_empty() {
            self.flush();
        }
        self.bytes.push(byte);
    }

    fn add_unit(&mut self, unit: u16) {
        if !self.bytes.is_empty() {
            self.flush();
        }
        self.units.push(unit);
        self.fallback_left = self.state.fallback_length;
    }

    fn flush(&mut self) {
        if self.bytes.is_empty() && self.units.is_empty() {
            return;
        }
        let font = self.fonts.entry(self.state.font).or_default();
        let encoding = font.encoding.or(self.encoding).unwrap_or(encoding_rs::WINDOWS_1252);
        let text =
            encoding.decode_without_bom_handling(&self.bytes).0.into_owned() + &String::from_utf16_lossy(&self.units);
        self.bytes.clear();
        self.units.clear();
        if self.state.target == Target::FontTable {
            font.name += text.trim_end_matches(';');
        } else {
            let seen = symbols::translate(&font.name, &text);
            self.add(&seen);
        }
    }

    fn add(&mut self, text: &str) {
        match (self.state.target, self.margins.last_mut()) {
            _ if self.state.is_hidden || self.state.is_deleted => {}
            (Target::Text, _) => self.paragraph.push_marked(text, self.state.marks),
            (Target::Margin, Some((_, margin))) => *margin += text,
            _ => {}
        }
    }

    fn end_paragraph(&mut self) {
        if self.state.is_in_table || self.state.is_in_note {
            return self.add(if self.state.is_in_note { " " } else { "\n" });
        }
        self.end_row();
        self.blocks.push(std::mem::take(&mut self.table).markdown());
        let text = std::mem::take(&mut self.paragraph).finish();
        let level = self.state.heading_level.filter(|_| !text.trim().is_empty());
        self.blocks.push(level.map_or_else(|| plain(&text), |level| heading(level, &text)));
    }

    /// A cell's column is its left edge, in steps of five points, so a wide cell leaves the next one in its place.
    fn end_row(&mut self) {
        let mut column = 0;
        for (index, text) in std::mem::take(&mut self.cells).iter().enumerate() {
            self.table.set(self.rows, column, text);
            column = (self.edges.get(index).map_or(0, |edge| edge.max(&0) / 100) as usize).max(column + 1);
        }
        self.rows += 1;
    }
}

/// The text that a control word stands for, which is empty for all that only format.
fn character(word: &str) -> &'static str {
    match word {
        "line" | "nestrow" => "\n",
        "tab" | "nestcell" => "\t",
        "~" | "enspace" | "emspace" => " ",
        "_" => "-",
        "endash" => "–",
        "emdash" => "—",
        "bullet" => "•",
        "lquote" => "‘",
        "rquote" => "’",
        "ldblquote" => "“",
        "rdblquote" => "”",
        _ => "",
    }
}

/// `None` for the default character set, which is the document's own code page.
fn encoding_of_charset(charset: i32) -> Option<&'static Encoding> {
    codepage::to_encoding(match charset {
        2 => 1252,
        77 => 10_000,
        128 => 932,
        129 => 949,
        134 => 936,
        136 => 950,
        161 => 1253,
        162 => 1254,
        163 => 1258,
        177 => 1255,
        178 => 1256,
        186 => 1257,
        204 => 1251,
        222 => 874,
        238 => 1250,
        _ => return None,
    })
}
