//! An EPUB book, which is a zip of web pages and a list that gives their order.

use super::package::{Package, resolve};
use super::{Fault, Reading};
use crate::agent::readers::{Section, html};

pub const CONTAINER: &str = "META-INF/container.xml";

pub fn read(package: &mut Package) -> Result<Reading, Fault> {
    let container = package.required(CONTAINER)?;
    let part = container.find("rootfile").and_then(|it| it.attribute("full-path")).unwrap_or("the list of chapters");
    let book = package.required(part)?;
    let folder = part.rsplit_once('/').map_or("", |(folder, _)| folder);
    let encrypted = package.optional(Some("META-INF/encryption.xml"))?;
    let encrypted: Vec<&str> = encrypted.all("CipherReference").iter().filter_map(|it| it.attribute("URI")).collect();

    let about = ["title", "creator", "description"].into_iter().flat_map(|name| book.all(name));
    let about: Vec<String> = about.map(|field| field.all_text().trim().to_owned()).collect();
    let mut sections = vec![Section::new(None, &about.join("\n\n"))];
    let items = book.all("item");
    for (number, entry) in (1..).zip(book.all("itemref")) {
        let missing = || Fault::broken(format!("part {number} of the book is missing"));
        let item = items.iter().find(|item| item.attribute("id") == entry.attribute("idref"));
        let part = resolve(folder, item.and_then(|item| item.attribute("href")).ok_or_else(missing)?);
        if encrypted.contains(&&*part) {
            return Err(Fault::Foreign("protected against copying".into()));
        }
        // An HTML parser would take the rest of the page for the content of an XHTML `<title/>` or `<script/>`.
        let page = package.text(&part)?.ok_or_else(missing)?;
        let body = page.find("<body").map_or(&*page, |start| &page[start..]);
        sections.push(Section::new(Some(format!("part {number}")), &html::read(body)?.markdown()));
    }
    Ok(sections.into())
}
