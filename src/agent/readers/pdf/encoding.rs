//! What the 256 codes of a simple font stand for, when the font has no map to Unicode.

use hayro_syntax::object::{Array, Dict, Name, Object, Stream};
use read_fonts::ps::cff::CffFontRef;
use read_fonts::ps::type1::Type1Font;
use read_fonts::ps::{PredefinedEncoding, agl};

/// The letters of the Symbol font, from `A` and from `a`.
const GREEK: [(u8, &str); 2] = [(b'A', "ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ"), (b'a', "αβχδεφγηιϕκλμνοπθρστυϖωξψζ")];

/// The text of each code, which is empty where it is not known.
pub fn simple(font: &Dict<'_>, descriptor: &Dict<'_>, name: &str) -> Vec<String> {
    let changes = font.get::<Dict<'_>>("Encoding").unwrap_or_default();
    let base = font.get::<Name<'_>>("Encoding").or_else(|| changes.get("BaseEncoding"));
    let legacy = |encoding: &'static encoding_rs::Encoding| {
        each(|code| encoding.decode_without_bom_handling(&[code]).0.replace(char::is_control, ""))
    };
    let is_symbolic = descriptor.get::<u32>("Flags").is_some_and(|flags| flags & 4 != 0);
    let mut texts = match base.as_deref() {
        _ if name.contains("dingbats") || name.contains("wingdings") => {
            each(|code| if code == b' ' { " " } else { "•" }.into())
        }
        Some(b"WinAnsiEncoding") => {
            let mut texts = legacy(encoding_rs::WINDOWS_1252);
            texts[0x7f] = "•".to_owned();
            texts
        }
        Some(b"MacRomanEncoding") => legacy(encoding_rs::MACINTOSH),
        _ => built_in(descriptor).unwrap_or_else(|| match name {
            "symbol" => each(symbol),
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

fn symbol(code: u8) -> String {
    let letter = GREEK.iter().find_map(|(first, letters)| letters.chars().nth(code.checked_sub(*first)?.into()));
    let sign =
        [0xa3, 0xae, 0xb0, 0xb1, 0xb3, 0xb4, 0xb7, 0xb9].iter().zip("≤→°±≥×•≠".chars()).find(|(it, _)| **it == code);
    let ascii = (b' '..=b'?').contains(&code).then_some(char::from(code));
    letter.or(sign.map(|(_, sign)| sign)).or(ascii).map(String::from).unwrap_or_default()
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
