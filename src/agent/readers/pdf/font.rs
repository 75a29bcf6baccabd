//! A font, as far as reading needs it: how a string splits into codes, and each code's text and width.

use std::cell::OnceCell;
use std::collections::HashMap;

use hayro_cmap::{BfString, CMap, CMapName, CidFamily, WritingMode, load_embedded};
use hayro_syntax::object::{self, Array, Dict, Name, Object, Stream};
use unicode_normalization::UnicodeNormalization;

use super::encoding;
use crate::agent::readers::symbols;

/// The widths of printable ASCII in the two standard fonts that a file may use without listing them.
#[rustfmt::skip]
const HELVETICA: [u16; 95] = [
    278, 278, 355, 556, 556, 889, 667, 191, 333, 333, 389, 584, 278, 333, 278, 278, 556, 556, 556, 556, 556, 556, 556,
    556, 556, 556, 278, 278, 584, 584, 584, 556, 1015, 667, 667, 722, 722, 667, 611, 778, 722, 278, 500, 667, 556, 833,
    722, 778, 667, 778, 722, 667, 611, 722, 667, 944, 667, 667, 611, 278, 278, 278, 469, 556, 333, 556, 556, 500, 556,
    556, 278, 556, 556, 222, 222, 500, 222, 833, 556, 556, 556, 556, 333, 500, 278, 556, 500, 722, 500, 500, 500, 334,
    260, 334, 584,
];
#[rustfmt::skip]
const TIMES: [u16; 95] = [
    250, 333, 408, 500, 500, 833, 778, 180, 333, 333, 500, 564, 250, 333, 250, 278, 500, 500, 500, 500, 500, 500, 500,
    500, 500, 500, 278, 278, 564, 564, 564, 444, 921, 722, 667, 667, 722, 611, 556, 722, 722, 333, 389, 722, 611, 889,
    722, 722, 556, 722, 667, 556, 611, 722, 722, 944, 722, 722, 611, 333, 278, 333, 469, 500, 333, 444, 500, 444, 500,
    444, 333, 500, 500, 278, 278, 500, 278, 778, 500, 500, 500, 500, 333, 389, 278, 500, 500, 722, 500, 500, 444, 480,
    200, 480, 541,
];
/// A radical, then the character that shares its glyph. Unicode does not equate these, and writers mix them up.
const RADICALS: &str =
    "⺠民⻁虎⻄西⻅见⻆角⻉贝⻋车⻓长⻔门⻘青⻙韦⻚页⻛风⻜飞⻝食⻢马⻣骨⻤鬼⻥鱼⻦鸟⻧卤⻨麦⻩黄⻬齐⻮齿⻰龙";

pub struct Glyph {
    /// The text that the glyph stands for. It is empty if the font does not say.
    pub text: String,
    /// The width as a fraction of the font's size.
    pub width: f64,
}

pub struct Font<'a> {
    dict: Dict<'a>,
    descriptor: Dict<'a>,
    /// In lower case.
    name: String,
    to_unicode: Option<CMap>,
    /// Only a composite font has one. It maps codes to CIDs.
    cids: Option<CMap>,
    /// Glyph widths in thousandths of the font's size, keyed by CID or, in a simple font, by code.
    widths: HashMap<u32, f64>,
    texts_by_code: OnceCell<Vec<String>>,
    texts_by_cid: OnceCell<Option<CMap>>,
    known: HashMap<u32, Glyph>,
    pub is_code: bool,
    pub is_vertical: bool,
}

impl<'a> Font<'a> {
    pub fn new(outer: Dict<'a>) -> Self {
        let inner = outer.get::<Array<'a>>("DescendantFonts").and_then(|fonts| fonts.iter::<Dict<'a>>().next());
        let cids = inner.as_ref().map(|_| cmap(&outer, "Encoding").unwrap_or_else(CMap::identity_h));
        let to_unicode = cmap(&outer, "ToUnicode");
        let dict = inner.unwrap_or(outer);
        let name = dict.get::<Name<'_>>("BaseFont").map(|name| name.as_str().to_lowercase()).unwrap_or_default();
        Self {
            descriptor: dict.get("FontDescriptor").unwrap_or_default(),
            is_code: ["mono", "courier", "consol", "menlo", "cmtt", "sftt", "nimbusmon"]
                .iter()
                .any(|it| name.contains(it))
                && !name.contains("monotype"),
            is_vertical: cids.as_ref().is_some_and(|it| it.metadata().writing_mode == Some(WritingMode::Vertical)),
            widths: if cids.is_some() { cid_widths(&dict) } else { simple_widths(&dict) },
            texts_by_code: OnceCell::new(),
            texts_by_cid: OnceCell::new(),
            known: HashMap::new(),
            dict,
            name,
            to_unicode,
            cids,
        }
    }

    /// The first glyph of a string that is not empty, and how many bytes it takes.
    pub fn next(&mut self, bytes: &[u8]) -> (&Glyph, usize) {
        let code_of = |length: usize| bytes[..length].iter().fold(0, |code, byte| code << 8 | u32::from(*byte));
        let (length, cid) = self.cids.as_ref().map_or((1, None), |cids| {
            let found = |length| Some((length, Some(cids.lookup_cid_code(code_of(length), length as u8)?)));
            (1..=bytes.len().min(4)).find_map(found).unwrap_or((bytes.len().min(2), Some(0)))
        });
        let code = code_of(length);
        if !self.known.contains_key(&code) {
            let text = self.text(code, cid);
            self.known.insert(code, Glyph { width: self.width(code, cid, &text) / 1000.0, text });
        }
        (&self.known[&code], length)
    }

    fn text(&self, code: u32, cid: Option<u32>) -> String {
        let text = self.to_unicode.as_ref().and_then(|map| lookup(map, code)).or_else(|| match cid {
            Some(cid) => lookup(self.texts_by_cid.get_or_init(|| self.collection()).as_ref()?, cid),
            None => {
                let texts =
                    self.texts_by_code.get_or_init(|| encoding::simple(&self.dict, &self.descriptor, &self.name));
                texts.get(code as usize).cloned()
            }
        });
        let searchable = |c: char| match c {
            _ if cid.is_none()
                && let Some(sign) = self.mathematical_sign(code, c) =>
            {
                sign.to_owned()
            }
            // Ligatures, and radicals that stand for whole characters.
            '\u{fb00}'..='\u{fb06}' | '\u{2f00}'..='\u{2fdf}' => c.nfkc().collect(),
            '\u{2e80}'..='\u{2eff}' => RADICALS.chars().skip_while(|it| *it != c).nth(1).unwrap_or(c).to_string(),
            '\u{f020}'..='\u{f0ff}' if let Some(drawn) = symbols::lookup(&self.name, c) => drawn.to_string(),
            '\u{f0a7}' | '\u{f0b7}' | '\u{f06c}' | '\u{f0d8}' | '\u{f0fc}' => "•".to_owned(),
            '\u{ad}' => "-".to_owned(),
            c if c.is_whitespace() => " ".to_owned(),
            c if c.is_control() || c == char::REPLACEMENT_CHARACTER || c == '\u{ffff}' => String::new(),
            c => c.to_string(),
        };
        text.unwrap_or_default().chars().map(searchable).collect()
    }

    /// The symbol fonts of many journals give their signs the names of letters and digits, so that -5 would read as 25.
    /// A digit that is as wide as an operator, in a font of a few glyphs, is such a sign, and is left unread.
    fn mathematical_sign(&self, code: u32, named: char) -> Option<&'static str> {
        let has_few_glyphs = || self.widths.values().filter(|width| **width > 0.0).count() <= 8;
        let is_wide = self.widths.get(&code).is_some_and(|width| (770.0..840.0).contains(width));
        let is_of_journal = self.name.rsplit('+').next().is_some_and(|name| name.starts_with("adv"));
        match named {
            '1'..='9' | ',' | '.' if is_wide && has_few_glyphs() => Some(""),
            'þ' if is_wide && is_of_journal => Some("+"),
            '¼' if is_wide && is_of_journal => Some("="),
            'ð' if is_of_journal && has_few_glyphs() => Some("("),
            'Þ' if is_of_journal && has_few_glyphs() => Some(")"),
            _ => None,
        }
    }

    /// Adobe's table for the Chinese, Japanese or Korean collection that the font follows.
    fn collection(&self) -> Option<CMap> {
        let of_encoding =
            self.cids.as_ref()?.metadata().character_collection.as_ref().and_then(|it| it.family.ucs2_cmap());
        let of_font = || {
            let info = self.dict.get::<Dict<'_>>("CIDSystemInfo")?;
            let word = |key: &str| info.get::<object::String<'_>>(key);
            CidFamily::from_registry_ordering(&word("Registry")?, &word("Ordering")?).ucs2_cmap()
        };
        CMap::parse(load_embedded(of_encoding.or_else(of_font)?)?, load_embedded)
    }

    fn width(&self, code: u32, cid: Option<u32>, text: &str) -> f64 {
        match (self.widths.get(&cid.unwrap_or(code)), cid) {
            _ if self.is_vertical => 1000.0,
            (Some(width), _) => *width,
            (None, Some(_)) => self.dict.get("DW").unwrap_or(1000.0),
            (None, None) if !self.widths.is_empty() => self.descriptor.get("MissingWidth").unwrap_or(0.0),
            (None, None) if self.is_code => 600.0,
            (None, None) => {
                let table = if self.name.contains("times") { &TIMES } else { &HELVETICA };
                let width = text.nfd().next().and_then(|c| table.get((c as usize).checked_sub(32)?));
                f64::from(*width.unwrap_or(&556)) * if self.name.contains("bold") { 1.07 } else { 1.0 }
            }
        }
    }
}

fn cmap(font: &Dict<'_>, key: &str) -> Option<CMap> {
    let Some(name) = font.get::<Name<'_>>(key) else {
        return CMap::parse(&font.get::<Stream<'_>>(key)?.decoded().ok()?, load_embedded);
    };
    match CMapName::from_bytes(&name) {
        // These need no unpacking of the bundled tables.
        CMapName::IdentityH => Some(CMap::identity_h()),
        CMapName::IdentityV => Some(CMap::identity_v()),
        name => CMap::parse(load_embedded(name)?, load_embedded),
    }
}

fn lookup(map: &CMap, code: u32) -> Option<String> {
    match map.lookup_bf_string(code) {
        Some(BfString::Char('\0')) => None,
        Some(BfString::Char(c)) => Some(c.to_string()),
        Some(BfString::String(text)) => Some(text),
        // Some writers give the identity as their map, and mean that the codes are Unicode.
        None => map.lookup_cid_code(code, 2).and_then(char::from_u32).map(String::from),
    }
}

fn simple_widths(font: &Dict<'_>) -> HashMap<u32, f64> {
    let scale = font.get::<[f64; 6]>("FontMatrix").map_or(1.0, |matrix| matrix[0].abs() * 1000.0);
    let widths = font.get::<Array<'_>>("Widths").unwrap_or_default();
    (font.get("FirstChar").unwrap_or(0)..256).zip(widths.iter::<f64>().map(|width| width * scale)).collect()
}

/// The list mixes `first [widths…]` and `first last width`.
fn cid_widths(font: &Dict<'_>) -> HashMap<u32, f64> {
    let (mut widths, mut numbers) = (HashMap::new(), Vec::new());
    for item in font.get::<Array<'_>>("W").unwrap_or_default().iter::<Object<'_>>() {
        match (item, &numbers[..]) {
            (Object::Array(list), &[first]) => widths.extend((first..=0xffff).zip(list.iter::<f64>())),
            (Object::Number(width), &[first, last]) => widths.extend((first..=last).map(|cid| (cid, width.as_f64()))),
            (Object::Number(cid), _) => {
                numbers.push(cid.as_i64().clamp(0, 0xffff) as u32);
                continue;
            }
            _ => {}
        }
        numbers.clear();
    }
    widths
}
