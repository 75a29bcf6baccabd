//! Translates the characters of symbol fonts, which draw a tick box or a Greek letter for an ordinary code.

/// Each entry is a first code, and the characters from that code on.
type Codes = &'static [(u8, &'static str)];

#[rustfmt::skip]
const WINGDINGS: Codes = &[
    (0x28, "☎"), (0x2a, "✉"), (0x4a, "☺😐☹"), (0x6c, "●○■☐☐☐☐◆◆◆❖◆☒"), (0x80, "⓪①②③④⑤⑥⑦⑧⑨⑩⓿❶❷❸❹❺❻❼❽❾❿"),
    (0x9e, "·•▪○○○◉◎○▪☐"), (0xab, "★"), (0xd8, "➢"), (0xdf, "←→↑↓"), (0xe7, "←→↑↓"), (0xef, "⇦⇨⇧⇩"), (0xfb, "✗✓☒☑"),
];
const WINGDINGS_2: Codes = &[(0x2a, "☐"), (0x4f, "✗✓☒☑☒☒"), (0x69, "⓪①②③④⑤⑥⑦⑧⑨⑩"), (0x97, "●●○"), (0xa2, "■☐")];
const ZAPF_DINGBATS: Codes = &[(0x33, "✓✓✗✗✗✗"), (0x6c, "●○■☐☐☐☐")];
const WEBDINGS: Codes = &[(0x61, "✓"), (0x63, "☐"), (0x67, "■"), (0x72, "✗")];
#[rustfmt::skip]
const SYMBOL: Codes = &[
    (0x21, "!∀#∃%&∋()∗+,-./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_‾αβχδεφγηιϕκλμνοπθρστυϖωξψζ{|}∼"),
    (0xa2, "′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…"), (0xc4, "⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓"), (0xe5, "∑"), (0xf2, "∫"),
];

fn codes_of(font: &str) -> Option<Codes> {
    let font = font.to_lowercase().replace([' ', '-'], "");
    match font.rsplit('+').next()? {
        name if name.starts_with("wingdings2") => Some(WINGDINGS_2),
        name if name.starts_with("wingdings3") => Some(&[]),
        name if name.starts_with("wingdings") => Some(WINGDINGS),
        name if name.starts_with("webdings") => Some(WEBDINGS),
        "zapfdingbats" => Some(ZAPF_DINGBATS),
        "symbol" | "symbolmt" => Some(SYMBOL),
        _ => None,
    }
}

/// The code of a symbol is stored as it is, or in Unicode's private area from U+F000.
fn code_of(character: char) -> Option<u8> {
    u8::try_from(u32::from(character).checked_sub(0xf000).unwrap_or(character.into())).ok()
}

/// What a symbol font draws for this character, if that is known.
pub fn lookup(font: &str, character: char) -> Option<char> {
    let code = code_of(character)?;
    codes_of(font)?.iter().find_map(|(first, drawn)| drawn.chars().nth(code.checked_sub(*first)?.into()))
}

/// The text that is seen when `text` is drawn in this font. A symbol that is not known is named by its code.
pub fn translate(font: &str, text: &str) -> String {
    if codes_of(font).is_none() {
        return text.to_owned();
    }
    let seen = |character| match (lookup(font, character), code_of(character)) {
        (Some(drawn), _) => drawn.to_string(),
        (None, Some(b' ')) => " ".to_owned(),
        (None, Some(code @ b'!'..)) => format!("[symbol {code:02X} of {font}]"),
        (None, _) => character.to_string(),
    };
    text.chars().map(seen).collect()
}

/// As [`translate`], where the font draws only the characters of the private area.
pub fn translate_private(font: &str, text: &str) -> String {
    let seen = |c: char| if c >= '\u{f000}' { translate(font, &c.to_string()) } else { c.to_string() };
    text.chars().map(seen).collect()
}

/// The start of a list's item in Markdown. A bullet that is a tick or a box says something, so it is kept.
pub fn bullet(font: &str, text: &str) -> String {
    let drawn = text.chars().next().map(|character| lookup(font, character).unwrap_or(character));
    drawn.filter(|drawn| "☐☑☒✓✗".contains(*drawn)).map_or("-".to_owned(), |drawn| format!("- {drawn}"))
}
