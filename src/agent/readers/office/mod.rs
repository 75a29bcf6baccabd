//! Word, Excel, PowerPoint and OpenDocument files, which are all zips of XML.

mod alt_text;
mod deck;
mod list_numbers;
mod number_format;
mod open_document;
mod package;
mod word;
mod workbook;
mod xml;

use super::{Fault, Reading, UnpackBudget};
pub use package::Package;
pub use xml::Element;

pub fn read(bytes: Vec<u8>, allowance: UnpackBudget) -> Result<Reading, Fault> {
    let mut package = Package::open(bytes, allowance)?;
    let manifest = package.text("META-INF/manifest.xml")?.unwrap_or_default();
    if manifest.contains("encryption-data") {
        return Err(Fault::Encrypted);
    }

    let named = package.links("")?.of_kind("officeDocument").next().map(str::to_owned);
    let usual = ["word/document.xml", "xl/workbook.xml", "ppt/presentation.xml", "content.xml"].map(str::to_owned);
    let main = named.into_iter().chain(usual).find(|part| package.has(part));
    let main = main.ok_or_else(|| Fault::broken("it is a zip with no document in it"))?;
    if main.ends_with(".bin") {
        return Err(Fault::Old);
    }

    let root = package.required(&main)?;
    let reading = match &*root.name {
        "document" => word::read(&mut package, &main, &root),
        "workbook" => workbook::read(&mut package, &main, &root),
        "presentation" => deck::read(&mut package, &main, &root),
        "document-content" => open_document::read(&root, package.allowance),
        _ => Err(Fault::Foreign("not a text, a workbook or a deck".into())),
    }?;

    let is_pictures = reading.is_empty() && ["blip", "imagedata", "image"].iter().any(|name| root.find(name).is_some());
    if is_pictures { Err(Fault::Scanned) } else { Ok(reading) }
}

/// Says why a compound file cannot be read. The names of its streams are in UTF-16.
pub fn compound_file_fault(bytes: &[u8]) -> Fault {
    let name: Vec<u8> = "EncryptedPackage".encode_utf16().flat_map(u16::to_le_bytes).collect();
    if memchr::memmem::find(bytes, &name).is_some() { Fault::Encrypted } else { Fault::Old }
}
