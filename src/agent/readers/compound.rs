//! The container of older Office files, of Outlook's messages, and of newer Office files that have a password.

use std::io::{Cursor, Read};

use office_oxide::DocumentFormat;

use super::{Fault, Reading, mail, old_office, sheets};
use crate::system::text::Decoder;

pub struct CompoundFile<'a>(cfb::CompoundFile<Cursor<&'a [u8]>>);

impl CompoundFile<'_> {
    pub fn stream(&mut self, path: &str) -> Option<Vec<u8>> {
        let mut bytes = Vec::new();
        self.0.open_stream(path).ok()?.read_to_end(&mut bytes).ok()?;
        Some(bytes)
    }

    /// The names of the streams and folders at its top.
    pub fn names(&self) -> Vec<String> {
        self.0.read_root_storage().map(|entry| entry.name().to_owned()).collect()
    }
}

pub fn read(bytes: &[u8], decoder: Decoder, shows_formulas: bool) -> Result<Reading, Fault> {
    let mut file = CompoundFile(cfb::CompoundFile::open(Cursor::new(bytes)).map_err(Fault::broken)?);
    let names = file.names();
    let has = |start: &str| names.iter().any(|name| name.starts_with(start));
    if has("EncryptedPackage") {
        Err(Fault::Encrypted)
    } else if has("WordDocument") {
        old_office::read(bytes, DocumentFormat::Doc)
    } else if has("PowerPoint Document") {
        old_office::read(bytes, DocumentFormat::Ppt)
    } else if let Some(stream) = file.stream("Workbook").or_else(|| file.stream("Book")) {
        sheets::binary::read_xls(bytes, &stream, shows_formulas)
    } else if has(mail::OUTLOOK_PROPERTY) {
        mail::read_outlook(&mut file, decoder)
    } else {
        Err(Fault::Old)
    }
}
