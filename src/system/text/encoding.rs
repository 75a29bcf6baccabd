//! Bytes to text and back. Every byte that a person or a program wrote becomes text here.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, GB18030, GBK, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

/// The detector reads this far past the first non-ASCII byte, which bounds its cost on big files.
const SAMPLE_BYTES: usize = 32 * 1024;

/// Up to this many non-ASCII bytes are too few to tell legacy encodings apart.
const SHORT_BYTES: usize = 16;

/// Decodes text of unknown encoding. Short legacy text is ambiguous, so it leans to one region.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Decoder {
    region: [u8; 2],
}

impl Default for Decoder {
    fn default() -> Self {
        Self { region: *b"cn" }
    }
}

impl From<Decoder> for String {
    fn from(decoder: Decoder) -> Self {
        decoder.region.map(char::from).iter().collect()
    }
}

impl TryFrom<String> for Decoder {
    type Error = String;

    fn try_from(region: String) -> Result<Self, String> {
        match region.to_ascii_lowercase().as_bytes() {
            &[a @ b'a'..=b'z', b @ b'a'..=b'z'] => Ok(Self { region: [a, b] }),
            _ => Err(format!("\"{region}\" is not a two-letter country code such as cn, tw, jp or de")),
        }
    }
}

impl Decoder {
    pub fn decode(self, bytes: &[u8]) -> String {
        self.open(bytes).text
    }

    /// Decodes, and remembers how to write the text back.
    pub fn open(self, bytes: &[u8]) -> Document {
        let (text, encoding, _) = self.guess(bytes).decode(bytes);
        let mut document = Document { text: text.into_owned(), encoding, bom: Encoding::for_bom(bytes).is_some() };
        // The GBK decoder also reads GB18030's four-byte characters, which only GB18030 writes.
        if encoding == GBK && document.encode_fragment(&document.text).is_none() {
            document.encoding = GB18030;
        }
        document
    }

    /// The detector decides, apart from two cases in which it is known to be wrong. No detector that builds
    /// without a C++ runtime gets both right.
    fn guess(self, bytes: &[u8]) -> &'static Encoding {
        let sample = &bytes[..bytes.len().min(Encoding::ascii_valid_up_to(bytes) + SAMPLE_BYTES)];
        // The detector rules UTF-8 out at the first invalid byte.
        if is_mostly_utf8(sample) {
            return UTF_8;
        }
        let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
        detector.feed(sample, false);
        let unbiased = detector.guess(None, Utf8Detection::Allow);
        // Without the region it takes 你好 in GBK for Korean. With it, it takes a whole page of Big5 for GBK.
        let is_short = sample.iter().filter(|byte| !byte.is_ascii()).count() <= SHORT_BYTES;
        if is_short && unbiased != WINDOWS_1252 {
            detector.guess(Some(&self.region), Utf8Detection::Allow)
        } else {
            unbiased
        }
    }
}

/// Text in a legacy encoding forms a valid UTF-8 character only by chance, far less often than an invalid one.
fn is_mostly_utf8(sample: &[u8]) -> bool {
    let mut valid = 0;
    let mut invalid = 0;
    for chunk in sample.utf8_chunks() {
        valid += chunk.valid().chars().filter(|c| !c.is_ascii()).count();
        invalid += usize::from(!chunk.invalid().is_empty());
    }
    valid >= 3 * invalid
}

/// Whether the bytes are data rather than text. UTF-16 text has zero bytes too, but after a mark.
pub fn is_binary(bytes: &[u8]) -> bool {
    Encoding::for_bom(bytes).is_none() && bytes[..bytes.len().min(8192)].contains(&0)
}

/// Text together with the way its file spells it.
#[derive(Clone, Debug)]
pub struct Document {
    pub text: String,
    encoding: &'static Encoding,
    bom: bool,
}

impl Default for Document {
    fn default() -> Self {
        Self { text: String::new(), encoding: UTF_8, bom: false }
    }
}

impl Document {
    pub fn into_utf8(self) -> Self {
        Self { encoding: UTF_8, ..self }
    }

    pub fn encoding_name(&self) -> &'static str {
        self.encoding.name()
    }

    /// A whole file that holds `text`, or `None` if the encoding lacks one of its characters.
    pub fn encode(&self, text: &str) -> Option<Vec<u8>> {
        let mut bytes = self.encode_fragment(if self.bom { "\u{feff}" } else { "" })?;
        bytes.extend(self.encode_fragment(text)?);
        Some(bytes)
    }

    /// Like [`Self::encode`], with no byte order mark.
    pub fn encode_fragment(&self, text: &str) -> Option<Vec<u8>> {
        if self.encoding == UTF_16LE {
            Some(text.encode_utf16().flat_map(u16::to_le_bytes).collect())
        } else if self.encoding == UTF_16BE {
            Some(text.encode_utf16().flat_map(u16::to_be_bytes).collect())
        } else {
            let (bytes, _, unmappable) = self.encoding.encode(text);
            (!unmappable).then(|| bytes.into_owned())
        }
    }

    /// `text` with the line ending that most of this document's lines have.
    pub fn with_line_endings(&self, text: &str) -> String {
        let crlf = self.text.matches("\r\n").count();
        if crlf * 2 > self.text.matches('\n').count() {
            text.replace("\r\n", "\n").replace('\n', "\r\n")
        } else {
            text.to_owned()
        }
    }
}
