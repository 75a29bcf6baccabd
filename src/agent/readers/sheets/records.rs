//! Finds what calamine does not report of a binary workbook: each cell's number format, and the hidden rows and
//! columns. The records and their fields are those of Microsoft's specifications MS-XLS and MS-XLSB.

use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;

use super::Format;
use crate::agent::readers::{Fault, Package};
use crate::system::text::Decoder;

mod xls {
    pub const FORMULA: u32 = 0x06;
    pub const END: u32 = 0x0a;
    pub const COLUMNS: u32 = 0x7d;
    pub const SHEET: u32 = 0x85;
    pub const SHORT_NUMBERS: u32 = 0xbd;
    pub const STYLE: u32 = 0xe0;
    pub const NUMBER: u32 = 0x203;
    pub const ROW: u32 = 0x208;
    pub const SHORT_NUMBER: u32 = 0x27e;
    pub const FORMAT: u32 = 0x41e;
    pub const BEGIN: u32 = 0x809;
    pub const EXCEL_97: u32 = 0x600;
}

mod xlsb {
    pub const ROW: u32 = 0;
    pub const SHORT_NUMBER: u32 = 2;
    pub const NUMBER: u32 = 5;
    pub const FORMULA: u32 = 9;
    pub const FORMAT: u32 = 44;
    pub const STYLE: u32 = 47;
    pub const COLUMNS: u32 = 60;
    pub const SHEET: u32 = 156;
    pub const BEGIN_CELL_STYLES: u32 = 617;
}

pub struct Appearance {
    /// The number format of each style.
    pub formats: Vec<Format>,
    /// By the sheet's index.
    pub sheets: HashMap<usize, SheetAppearance>,
}

#[derive(Default)]
pub struct SheetAppearance {
    /// The style of each number, by its row and column from 0.
    pub styles: HashMap<(u32, u32), usize>,
    /// These two count from 1.
    pub hidden_rows: HashSet<usize>,
    pub hidden_columns: Vec<RangeInclusive<usize>>,
}

#[derive(Clone, Copy)]
struct Record<'a> {
    kind: u32,
    body: &'a [u8],
}

impl<'a> Record<'a> {
    fn from(self, offset: usize) -> &'a [u8] {
        self.body.get(offset..).unwrap_or_default()
    }

    /// A little-endian number. Bytes past the record's end count as 0.
    fn number(self, offset: usize, bytes: usize) -> u32 {
        self.from(offset).iter().take(bytes).rev().fold(0, |number, byte| number << 8 | u32::from(*byte))
    }

    fn index(self, offset: usize, bytes: usize) -> usize {
        self.number(offset, bytes) as usize
    }

    /// A text of the newer format, which is a count and then UTF-16.
    fn counted_text(self, offset: usize) -> String {
        utf16(self.from(offset + 4), self.index(offset, 4))
    }
}

fn utf16(bytes: &[u8], count: usize) -> String {
    let bytes = bytes.get(..count.saturating_mul(2)).unwrap_or(bytes);
    encoding_rs::UTF_16LE.decode_without_bom_handling(bytes).0.into_owned()
}

fn formats(ids: &[u32], codes: &HashMap<u32, String>, is_1904: bool) -> Vec<Format> {
    ids.iter().map(|id| Format::with_id(*id, codes.get(id).map(String::as_str), is_1904)).collect()
}

/// The records of the workbook or sheet that starts here, without those of the charts inside it.
fn xls_records(mut rest: &[u8]) -> impl Iterator<Item = Record<'_>> {
    let mut depth = 0;
    std::iter::from_fn(move || {
        loop {
            let head = Record { kind: 0, body: rest.get(..4)? };
            let (body, after) = rest[4..].split_at_checked(head.index(2, 2))?;
            rest = after;
            let kind = head.number(0, 2);
            depth += i32::from(kind == xls::BEGIN) - i32::from(kind == xls::END);
            match depth {
                ..=0 => return None,
                1 => return Some(Record { kind, body }),
                _ => {}
            }
        }
    })
}

pub fn of_xls(stream: &[u8], is_1904: bool) -> Appearance {
    let (mut ids, mut codes, mut sheets) = (Vec::new(), HashMap::new(), HashMap::new());
    let mut is_excel_97 = true;
    for record in xls_records(stream) {
        match record.kind {
            xls::BEGIN => is_excel_97 = record.number(0, 2) >= xls::EXCEL_97,
            xls::STYLE => ids.push(record.number(2, 2)),
            xls::FORMAT => {
                let code = match (is_excel_97, record.number(4, 1) & 1) {
                    (false, _) => Decoder::default().decode(record.from(3)),
                    (true, 0) => encoding_rs::mem::decode_latin1(record.from(5)).into_owned(),
                    (true, _) => utf16(record.from(5), record.index(2, 2)),
                };
                codes.insert(record.number(0, 2), code);
            }
            xls::SHEET => {
                let sheet = stream.get(record.index(0, 4)..).unwrap_or_default();
                sheets.insert(sheets.len(), of_xls_sheet(sheet));
            }
            _ => {}
        }
    }
    Appearance { formats: formats(&ids, &codes, is_1904), sheets }
}

fn of_xls_sheet(stream: &[u8]) -> SheetAppearance {
    let mut sheet = SheetAppearance::default();
    for record in xls_records(stream) {
        let (row, column) = (record.number(0, 2), record.number(2, 2));
        match record.kind {
            xls::NUMBER | xls::SHORT_NUMBER | xls::FORMULA => {
                sheet.styles.insert((row, column), record.index(4, 2));
            }
            xls::SHORT_NUMBERS => {
                for (body, column) in record.from(4).chunks_exact(6).zip(column..) {
                    sheet.styles.insert((row, column), Record { body, ..record }.index(0, 2));
                }
            }
            xls::ROW if record.number(12, 1) & 0x20 != 0 => {
                sheet.hidden_rows.insert(row as usize + 1);
            }
            xls::COLUMNS if record.number(8, 1) & 1 != 0 => {
                sheet.hidden_columns.push(record.index(0, 2) + 1..=record.index(2, 2) + 1);
            }
            _ => {}
        }
    }
    sheet
}

/// A record's kind and its length each have seven bits to a byte, and the eighth says that another byte follows.
fn xlsb_records(mut rest: &[u8]) -> impl Iterator<Item = Record<'_>> {
    fn take_number(rest: &mut &[u8]) -> Option<u32> {
        let length = rest.iter().take(4).position(|byte| byte & 0x80 == 0)? + 1;
        let bytes = rest.split_off(..length)?;
        Some(bytes.iter().rev().fold(0, |number, byte| number << 7 | u32::from(byte & 0x7f)))
    }
    std::iter::from_fn(move || {
        let (kind, length) = (take_number(&mut rest)?, take_number(&mut rest)?);
        Some(Record { kind, body: rest.split_off(..length as usize)? })
    })
}

pub struct XlsbParts {
    styles: Vec<u8>,
    sheets: HashMap<usize, SheetAppearance>,
}

impl XlsbParts {
    pub fn unpack(package: &mut Package, part: &str) -> Result<Self, Fault> {
        let links = package.links(part)?;
        let mut unpack =
            |part: Option<&str>| Ok::<_, Fault>(package.bytes(part.unwrap_or_default())?.unwrap_or_default());
        unpack(links.of_kind("sharedStrings").next())?;
        let styles = unpack(links.of_kind("styles").next())?;

        let mut sheets = HashMap::new();
        for record in xlsb_records(&unpack(Some(part))?).filter(|record| record.kind == xlsb::SHEET) {
            let sheet = unpack(links.target(Some(&record.counted_text(8))))?;
            sheets.insert(sheets.len(), of_xlsb_sheet(&sheet));
        }
        Ok(Self { styles, sheets })
    }

    pub fn appearance(self, is_1904: bool) -> Appearance {
        let (mut ids, mut codes) = (Vec::new(), HashMap::new());
        for record in xlsb_records(&self.styles) {
            match record.kind {
                xlsb::FORMAT => drop(codes.insert(record.number(0, 2), record.counted_text(2))),
                // The styles before this record are named styles, to which no cell refers.
                xlsb::BEGIN_CELL_STYLES => ids.clear(),
                xlsb::STYLE => ids.push(record.number(2, 2)),
                _ => {}
            }
        }
        Appearance { formats: formats(&ids, &codes, is_1904), sheets: self.sheets }
    }
}

fn of_xlsb_sheet(part: &[u8]) -> SheetAppearance {
    let (mut sheet, mut row) = (SheetAppearance::default(), 0);
    for record in xlsb_records(part) {
        match record.kind {
            xlsb::ROW => {
                row = record.number(0, 4);
                sheet.hidden_rows.extend((record.number(11, 1) & 0x10 != 0).then_some(row as usize + 1));
            }
            xlsb::NUMBER | xlsb::SHORT_NUMBER | xlsb::FORMULA => {
                sheet.styles.insert((row, record.number(0, 4)), record.index(4, 3));
            }
            xlsb::COLUMNS if record.number(16, 1) & 1 != 0 => {
                sheet.hidden_columns.push(record.index(0, 4) + 1..=record.index(4, 4) + 1);
            }
            _ => {}
        }
    }
    sheet
}
