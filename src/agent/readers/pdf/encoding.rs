//! What the 256 codes of a simple font stand for, when the font has no map to Unicode.

use hayro_syntax::object::{Array, Dict, Name, Object, Stream};
use read_fonts::ps::cff::CffFontRef;
use read_fonts::ps::type1::Type1Font;
use read_fonts::ps::{PredefinedEncoding, agl};

use crate::agent::readers::symbols;

/// The text of each code, which is empty where it is not known.
pub fn simple(font: &Dict<'_>, descriptor: &Dict<'_>, name: &str) -> Vec<String> {
    let changes = font.get::<Dict<'_>>("Encoding").unwrap_or_default();
    let base = font.get::<Name<'_>>("Encoding").or_else(|| changes.get("BaseEncoding"));
    let legacy = |encoding: &'static encoding_rs::Encoding| {
        each(|code| encoding.decode_without_bom_handling(&[code]).0.replace(char::is_control, ""))
    };
    let is_symbolic = descriptor.get::<u32>("Flags").is_some_and(|flags| flags & 4 != 0);
    let symbol = |code: u8, unknown: &str| match symbols::lookup(name, code.into()) {
        Some(drawn) => drawn.to_string(),
        None => if code == b' ' { " " } else { unknown }.to_owned(),
    };
    let mut texts = match base.as_deref() {
        _ if name.contains("dingbats") || name.contains("wingdings") => each(|code| symbol(code, "•")),
        Some(b"WinAnsiEncoding") => {
            let mut texts = legacy(encoding_rs::WINDOWS_1252);
            texts[0x7f] = "•".to_owned();
            texts
        }
        Some(b"MacRomanEncoding") => legacy(encoding_rs::MACINTOSH),
        _ => built_in(descriptor).unwrap_or_else(|| match name {
            "symbol" => each(|code| symbol(code, "")),
            // Its codes are only the order in which the glyphs were first used.
            _ if is_symbolic && descriptor.contains_key("FontFile2") => each(|_| String::new()),
            _ => each(|code| named(PredefinedEncoding::Standard.name(code))),
        }),
    };
    let mut code = 0;
    for item in changes.get::<Array<'_>>("Differences").unwrap_or_default().iter::<Object<'_>>() {
        match item {
            Object::Number(number) => code = number.as_i64() as usize,
            Object::Name(glyph) if code < texts.len() => {
                // TeX's bitmap fonts name each glyph after its code.
                let is_its_code = glyph.as_str() == format!("a{code}") && (32..127).contains(&code);
                texts[code] =
                    if is_its_code && name.is_empty() { char::from(code as u8).into() } else { named(glyph.as_str()) };
                code += 1;
            }
            _ => {}
        }
    }
    texts
}

fn each(text: impl Fn(u8) -> String) -> Vec<String> {
    (0..=u8::MAX).map(text).collect()
}

fn named(glyph: &str) -> String {
    agl::name_to_chars(glyph).collect()
}

/// The encoding inside an embedded font.
fn built_in(descriptor: &Dict<'_>) -> Option<Vec<String>> {
    if let Some(program) = descriptor.get::<Stream<'_>>("FontFile") {
        let font = Type1Font::new(&program.decoded().ok()?).ok()?;
        let encoding = font.encoding()?;
        return Some(each(|code| named(encoding.glyph_name(code).unwrap_or_default())));
    }
    let program = descriptor.get::<Stream<'_>>("FontFile3")?.decoded().ok()?;
    let font = CffFontRef::new_cff(&program, 0, None).ok()?;
    let encoding = font.encoding()?;
    let glyph = |code| font.string(encoding.charset().string_id(encoding.map(code)?)?);
    Some(each(|code| named(&String::from_utf8_lossy(glyph(code).unwrap_or_default()))))
}
