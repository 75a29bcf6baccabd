//! Chooses the reader of a compound file: an older Office file, an Outlook message, or an Office file with a password.

use office_oxide::DocumentFormat;

use super::compound_file::CompoundFile;
use super::{Fault, Reading, mail, old_office, sheets};
use crate::system::text::Decoder;

pub fn read(bytes: &[u8], decoder: Decoder, shows_formulas: bool) -> Result<Reading, Fault> {
    let mut file = CompoundFile::open(bytes)?;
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
