//! Word, Excel, PowerPoint, OpenDocument and EPUB files, which are all zips of XML.

mod chart;
mod deck;
mod drawing;
mod epub;
mod equation;
mod list_numbers;
mod open_document;
mod package;
mod shape_text;
mod word;
mod workbook;
mod xml;

use super::{Fault, Reading, UnpackBudget, sheets};
pub use list_numbers::spell;
pub use package::Package;
pub use xml::Element;

pub fn read(bytes: Vec<u8>, allowance: UnpackBudget, shows_formulas: bool) -> Result<Reading, Fault> {
    let mut package = Package::open(bytes, allowance)?;
    if package.has(epub::CONTAINER) {
        return epub::read(&mut package);
    }
    let manifest = package.text("META-INF/manifest.xml")?.unwrap_or_default();
    if manifest.contains("encryption-data") {
        return Err(Fault::Encrypted);
    }

    let named = package.links("")?.of_kind("officeDocument").next().map(str::to_owned);
    let usual = ["word/document.xml", "xl/workbook.xml", "xl/workbook.bin", "ppt/presentation.xml", "content.xml"];
    let main = named.into_iter().chain(usual.map(str::to_owned)).find(|part| package.has(part));
    let main = main.ok_or_else(|| Fault::broken("it is a zip with no document in it"))?;
    if main.ends_with(".bin") {
        return sheets::binary::read_xlsb(&package.file(), &mut package, &main, shows_formulas);
    }

    let root = package.required(&main)?;
    let reading = match &*root.name {
        "document" => word::read(&mut package, &main, &root),
        "workbook" => return workbook::read(&mut package, &main, &root, shows_formulas),
        "presentation" => deck::read(&mut package, &main, &root),
        "document-content" => open_document::read(&root, package.allowance, shows_formulas),
        _ => Err(Fault::Foreign("not a text, a workbook or a deck".into())),
    }?;
    if reading.is_only_pictures() { Err(Fault::Scanned) } else { Ok(reading) }
}
